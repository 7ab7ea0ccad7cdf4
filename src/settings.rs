//! The limits in force, and their place in `CONFIG`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use zpage_core::limits::{Limits, Setting};

use crate::api::Loader;

static VALUES: [AtomicUsize; Setting::ALL.len()] = [const { AtomicUsize::new(0) }; Setting::ALL.len()];

pub fn current() -> Limits {
    Limits(Setting::ALL.map(|setting| VALUES[setting as usize].load(Relaxed)))
}

/// Puts the module's arguments in force, and then any `zpage.*` directives.
///
/// The arguments are registered as the defaults. So a value from `CONFIG SET` that differs from them
/// is written by `CONFIG REWRITE`, and wins over them at the next start.
pub fn register(loader: &Loader, defaults: &Limits) -> Result<(), String> {
    for setting in Setting::ALL {
        let value = &VALUES[setting as usize];
        value.store(defaults[setting], Relaxed);
        if loader.has_settings() && !loader.add_setting(setting.name(), setting.values(), value) {
            return Err(format!("the server refused the setting {setting}"));
        }
    }
    if loader.has_settings() && !loader.load_settings() {
        return Err("a zpage.* setting has a bad value, see the line above".to_owned());
    }
    Ok(())
}
