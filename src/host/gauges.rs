//! The server's clocks, its memory and its statistics.

use std::time::{Duration, SystemTime};

use rustix::time::ClockId;
use zpage_core::history::{Gauges, MaxMemory, Tally};

use crate::api::{self, InfoSection};

pub struct ServerGauges;

impl Gauges for ServerGauges {
    fn now(&self) -> Duration {
        unix_time()
    }

    fn thread_time(&self) -> Duration {
        thread_time()
    }

    fn memory_share(&self) -> f32 {
        api::memory_share()
    }

    fn is_paused(&self) -> bool {
        api::is_paused()
    }

    fn tally(&self, command: &[u8]) -> Tally {
        let section = InfoSection::new(c"commandstats");
        let count = |command: &str, name: &str| -> u64 {
            // The field has the command's name in the case in which its module has registered it.
            let field = |command: &str| section.field(&format!("cmdstat_{command}"));
            let mut pairs =
                field(command).or_else(|| field(&command.to_uppercase())).unwrap_or_default().split(',');
            pairs.find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')?.parse().ok()).unwrap_or(0)
        };
        let command = &*String::from_utf8_lossy(command);
        let refusals = count(command, "rejected_calls");
        // A command with subcommands is counted only by those, so nothing then shows that it has not run.
        let aborts =
            if refusals > 0 { count("exec", "rejected_calls") + count("exec", "failed_calls") } else { 0 };
        Tally { runs: count(command, "calls"), refusals: refusals + aborts }
    }
}

pub fn unix_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub fn thread_time() -> Duration {
    rustix::time::clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

pub fn max_memory() -> Option<MaxMemory> {
    let section = InfoSection::new(c"memory");
    let bytes = section.field("maxmemory")?.parse().ok().filter(|&bytes| bytes > 0)?;
    Some(MaxMemory { bytes, is_cache: section.field("maxmemory_policy")?.starts_with("allkeys") })
}
