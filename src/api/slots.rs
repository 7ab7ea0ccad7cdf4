//! The events by which a server tells that whole slots come or go. Their keys then need not raise events of their own.
//!
//! Redis has them from 8.4 and Valkey from 9.0, with different data under the same numbers.

use std::ffi::{c_char, c_int, c_void};
use std::ops::RangeInclusive;
use std::slice;

use redis_module::raw;

use super::context::valkey_function;

const VALKEY_MIGRATION: u64 = 19;
/// An import has started, failed or ended, or an export has ended.
const VALKEY_STAGES: [u64; 4] = [0, 2, 4, 5];
const REDIS_STAGES: [u64; 4] = [
    raw::REDISMODULE_SUBEVENT_CLUSTER_SLOT_MIGRATION_IMPORT_STARTED,
    raw::REDISMODULE_SUBEVENT_CLUSTER_SLOT_MIGRATION_IMPORT_FAILED,
    raw::REDISMODULE_SUBEVENT_CLUSTER_SLOT_MIGRATION_IMPORT_COMPLETED,
    raw::REDISMODULE_SUBEVENT_CLUSTER_SLOT_MIGRATION_MIGRATE_COMPLETED,
];

/// The first version of `ValkeyModuleAtomicSlotMigrationInfo`, which the crate's bindings lack.
#[repr(C)]
struct ValkeyMigration {
    version: u64,
    job_name: [c_char; 41],
    ranges: *const [c_int; 2],
    len: u32,
}

/// The IDs of this server's events. One that is too old refuses them.
pub(super) fn events() -> &'static [u64] {
    match is_valkey() {
        true => &[VALKEY_MIGRATION],
        false => &[
            raw::REDISMODULE_EVENT_CLUSTER_SLOT_MIGRATION,
            raw::REDISMODULE_EVENT_CLUSTER_SLOT_MIGRATION_TRIM,
        ],
    }
}

/// The slots whose keys may be replaced at this stage.
///
/// # Safety
/// `id` is one of [`events`], and `data` is what the server has passed with it.
pub(super) unsafe fn affected(id: u64, stage: u64, data: *const c_void) -> Vec<RangeInclusive<u16>> {
    // SAFETY: the caller's promise. Each of these arrays has as many ranges as it says.
    unsafe {
        let slots = match id {
            _ if is_valkey() => {
                let ValkeyMigration { ranges, len, .. } = *data.cast();
                let is_affected = VALKEY_STAGES.contains(&stage) && len > 0;
                let ranges = if is_affected { slice::from_raw_parts(ranges, len as usize) } else { &[] };
                return ranges.iter().map(|&[first, last]| first as u16..=last as u16).collect();
            }
            raw::REDISMODULE_EVENT_CLUSTER_SLOT_MIGRATION_TRIM => {
                (*data.cast::<raw::RedisModuleClusterSlotMigrationTrimInfo>()).slots
            }
            _ if REDIS_STAGES.contains(&stage) => {
                (*data.cast::<raw::RedisModuleClusterSlotMigrationInfo>()).slots
            }
            _ => return Vec::new(),
        };
        let ranges = slots.as_ref().map_or(&[][..], |slots| slots.ranges.as_slice(slots.num_ranges as usize));
        ranges.iter().map(|range| range.start..=range.end).collect()
    }
}

fn is_valkey() -> bool {
    // SAFETY: the function of that name has that type.
    unsafe { valkey_function::<unsafe extern "C" fn() -> c_int>(c"ValkeyModule_GetModuleOptionsAll") }
        .is_some()
}
