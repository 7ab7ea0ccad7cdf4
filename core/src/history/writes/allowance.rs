//! The time that history may take from the server.
//!
//! Reading the thread's clock is a system call, which would double the cost of a small write. So work is charged by
//! an estimate, which also tells beforehand whether it will fit. A long piece of work reads the clock as well, and
//! is charged what it really takes if that is more.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::error::Loss;
use crate::history::policy::Policy;
use crate::history::server::{ClientId, Gauges};

/// To note an entry, and later to compare and record it.
pub const ENTRY_NANOS: u64 = 500;
/// To compare an entry again.
pub const LOOK_UP_NANOS: u64 = 200;
/// To step past an entry.
pub const STEP_NANOS: u64 = 25;
/// Work up to this much reads no clock, and is done for any command. It is about 16 entries.
const SMALL_NANOS: u64 = 10_000;
const NANOS_PER_READING: u64 = 500_000;

/// Commands that do not run may waste this much at first, and then a fiftieth of the time that passes.
const FIRST_WASTE: Duration = Duration::from_millis(100);
const WASTE_SHARE: u32 = 50;

#[inline]
pub fn entry_nanos(member: &[u8]) -> u64 {
    ENTRY_NANOS + member.len() as u64
}

/// What history has added to the command, the transaction or the expiry cycle that is running.
#[derive(Default)]
pub struct Allowance {
    spent: u64,
}

impl Allowance {
    /// Whether so much is spent that the next command must start afresh. Less is carried over, which spares most
    /// commands the question of whether they are part of another.
    #[inline]
    pub fn needs_renewal(&self, policy: &Policy) -> bool {
        self.spent > policy.max_nanos / 64
    }

    /// Whether so much is spent that it must be renewed even if no command comes, for the next expiry cycle.
    #[inline]
    pub fn is_low(&self, policy: &Policy) -> bool {
        self.spent > policy.max_nanos / 4
    }

    pub fn renew(&mut self) {
        self.spent = 0;
    }

    /// Charges for work that is about to be done, unless it would not fit.
    pub fn take(&mut self, nanos: u64, policy: &Policy) -> Result<(), Loss> {
        self.spent = Some(self.spent + nanos).filter(|&spent| spent <= policy.max_nanos).ok_or(Loss::Time)?;
        Ok(())
    }

    /// Starts a piece of work.
    #[inline]
    pub fn meter(&self, policy: &Policy, gauges: &'static dyn Gauges) -> Meter {
        let most = policy.max_nanos.saturating_sub(self.spent);
        Meter { gauges, most, cause: Loss::Time, spent: 0, next_reading: SMALL_NANOS, started: None }
    }

    /// Ends a piece of work, and returns what it took by the clock. That is nothing for a small one.
    #[inline]
    pub fn charge(&mut self, meter: Meter) -> Duration {
        let measured = meter.elapsed();
        self.spent += meter.spent.max(measured.as_nanos() as u64);
        measured
    }
}

/// One piece of work.
pub struct Meter {
    gauges: &'static dyn Gauges,
    most: u64,
    /// This is why it may take no more than `most`.
    cause: Loss,
    spent: u64,
    next_reading: u64,
    started: Option<Duration>,
}

impl Meter {
    /// Allows only a small piece of work.
    pub fn throttle(&mut self) {
        (self.most, self.cause) = (self.most.min(SMALL_NANOS), Loss::Throttled);
    }

    /// Fails if this much more would not fit.
    #[inline]
    pub fn check(&self, nanos: u64) -> Result<(), Loss> {
        if self.spent + nanos <= self.most { Ok(()) } else { Err(self.cause) }
    }

    /// The same, and charges for it if it does.
    #[inline]
    pub fn take(&mut self, nanos: u64) -> Result<(), Loss> {
        self.check(nanos)?;
        self.spent += nanos;
        if self.spent > self.next_reading {
            self.spent = self.spent.max(self.elapsed().as_nanos() as u64);
            self.started.get_or_insert_with(|| self.gauges.thread_time());
            self.next_reading = self.spent + NANOS_PER_READING;
        }
        Ok(())
    }

    #[inline]
    fn elapsed(&self) -> Duration {
        self.started.map_or(Duration::ZERO, |started| self.gauges.thread_time().saturating_sub(started))
    }
}

/// The time that was spent on commands which then did not run.
///
/// A client that has wasted some may use only the first half of what is allowed. So a flood from one connection leaves
/// the other half, and the removals of other clients are still read ahead for.
#[derive(Default)]
pub struct Waste {
    /// It falls as time passes.
    debt: Duration,
    /// The debt was last lowered at this time.
    since: Duration,
    wasters: BTreeSet<ClientId>,
}

impl Waste {
    /// Whether more time may be risked on a command of this client. `None` stands for any that has wasted some.
    pub fn allows(&mut self, client: Option<ClientId>, gauges: &dyn Gauges) -> bool {
        if !self.debt.is_zero() {
            self.pay_off(gauges.now());
        }
        let is_waster = client.is_none_or(|client| self.wasters.contains(&client));
        self.debt < if is_waster { FIRST_WASTE / 2 } else { FIRST_WASTE }
    }

    pub fn add(&mut self, time: Duration, client: Option<ClientId>, gauges: &dyn Gauges) {
        self.pay_off(gauges.now());
        self.debt += time;
        // Each has cost some microseconds, so this many have nearly used up the allowance for all.
        if self.wasters.len() < 1024 {
            self.wasters.extend(client);
        }
    }

    fn pay_off(&mut self, now: Duration) {
        let passed = now.saturating_sub(std::mem::replace(&mut self.since, now));
        self.debt = self.debt.saturating_sub(passed / WASTE_SHARE);
        if self.debt.is_zero() {
            self.wasters = BTreeSet::new();
        }
    }
}
