//! What history can ask of the server in memory at any time. That server sets it before it tells history of anything.

use std::cell::Cell;
use std::time::Duration;

use zpage_core::history::{Gauges, Tally};

use super::clock;

#[derive(Clone, Copy, Default)]
pub struct Readings {
    pub now: Duration,
    pub memory_share: f32,
    pub is_paused: bool,
    /// It is that of every other module's command.
    pub tally: Tally,
}

thread_local! {
    pub static READINGS: Cell<Readings> = Cell::default();
}

pub const TALLY_NANOS: usize = 50_000;

pub struct SetGauges;

impl Gauges for SetGauges {
    fn now(&self) -> Duration {
        READINGS.get().now
    }

    fn thread_time(&self) -> Duration {
        clock::read()
    }

    fn memory_share(&self) -> f32 {
        READINGS.get().memory_share
    }

    fn is_paused(&self) -> bool {
        READINGS.get().is_paused
    }

    fn tally(&self, _: &[u8]) -> Tally {
        clock::pass(TALLY_NANOS);
        READINGS.get().tally
    }
}
