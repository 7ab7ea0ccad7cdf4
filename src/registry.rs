//! The calls that wait.

use zpage_core::wait::WaiterRegistry;

pub static WAITERS: WaiterRegistry = WaiterRegistry::new();
