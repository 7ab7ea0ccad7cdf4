//! A clock that only the host's work moves, at a nanosecond for each byte, so that no test is timed.

use std::cell::Cell;
use std::time::Duration;

pub const ENTRY_NANOS: usize = 100;
pub const COMMAND_NANOS: usize = 1000;

thread_local! {
    static ELAPSED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    static READINGS: Cell<usize> = const { Cell::new(0) };
    static READING_NANOS: Cell<usize> = const { Cell::new(0) };
}

pub fn pass(nanos: usize) {
    ELAPSED.set(ELAPSED.get() + Duration::from_nanos(nanos as u64));
}

pub fn read() -> Duration {
    READINGS.set(READINGS.get() + 1);
    pass(READING_NANOS.get());
    ELAPSED.get()
}

/// The time that `body` takes, and how often it reads the clock.
pub fn measure(body: impl FnOnce()) -> (Duration, usize) {
    let (elapsed, readings) = (ELAPSED.get(), READINGS.get());
    body();
    (ELAPSED.get() - elapsed, READINGS.get() - readings)
}

/// Has each reading of the clock take this long, for work that the host does not see.
pub fn with_readings_of<T>(nanos: usize, body: impl FnOnce() -> T) -> T {
    READING_NANOS.set(nanos);
    let outcome = body();
    READING_NANOS.set(0);
    outcome
}
