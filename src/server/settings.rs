//! The limits in force, and their place in `CONFIG`.

use std::ffi::{c_char, c_int, c_longlong, c_void};
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use redis_module::raw::{self, RedisModuleString};

use super::OK;
use super::context::{Context, c_string};
use crate::limits::{Limits, Setting};

static VALUES: [AtomicUsize; Setting::ALL.len()] = [const { AtomicUsize::new(0) }; Setting::ALL.len()];

pub fn current() -> Limits {
    Limits(Setting::ALL.map(|setting| VALUES[setting as usize].load(Relaxed)))
}

/// Puts the module's arguments in force, and then any `zpage.*` directives.
///
/// The arguments are registered as the defaults. So a value from `CONFIG SET` that differs from them
/// is written by `CONFIG REWRITE`, and wins over them at the next start.
pub fn register(ctx: Context, defaults: &Limits) -> Result<(), String> {
    // Set on every load, since a static can survive `MODULE UNLOAD`.
    for setting in Setting::ALL {
        VALUES[setting as usize].store(defaults[setting], Relaxed);
    }
    if !has_api!(RedisModule_RegisterNumericConfig) {
        return Ok(());
    }
    for setting in Setting::ALL {
        let name = c_string(setting.name());
        // SAFETY: the context is live, the server copies the name, and the callbacks get the static
        // that they expect.
        let status = unsafe {
            api!(RedisModule_RegisterNumericConfig(
                ctx.as_ptr(),
                name.as_ptr(),
                defaults[setting] as c_longlong,
                raw::REDISMODULE_CONFIG_DEFAULT,
                *Setting::VALUES.start() as c_longlong,
                *Setting::VALUES.end() as c_longlong,
                Some(get),
                Some(set),
                None,
                ptr::from_ref(&VALUES[setting as usize]).cast_mut().cast(),
            ))
        };
        if status != OK {
            return Err(format!("the server refused the setting {setting}"));
        }
    }
    // SAFETY: the context is live, and this server has module settings.
    match unsafe { api!(RedisModule_LoadConfigs(ctx.as_ptr())) } {
        OK => Ok(()),
        _ => Err("a zpage.* setting has a bad value, see the line above".to_owned()),
    }
}

unsafe extern "C" fn get(_name: *const c_char, value: *mut c_void) -> c_longlong {
    // SAFETY: `register` gave the server one of `VALUES`.
    unsafe { &*value.cast::<AtomicUsize>() }.load(Relaxed) as c_longlong
}

unsafe extern "C" fn set(
    _name: *const c_char,
    new: c_longlong,
    value: *mut c_void,
    _error: *mut *mut RedisModuleString,
) -> c_int {
    // SAFETY: `register` gave the server one of `VALUES`, and the bounds that it has held `new` to.
    unsafe { &*value.cast::<AtomicUsize>() }.store(new as usize, Relaxed);
    OK
}
