//! What a module can do while the server loads it.

use std::ffi::{CStr, c_char, c_int, c_longlong, c_void};
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{panic, ptr};

use redis_module::raw::{self, RedisModuleCtx, RedisModuleInfoCtx, RedisModuleString};

use super::command::{Handler, dispatch};
use super::context::{Context, log, valkey_function};
use super::events::ServerEvents;
use super::guard::{Counter, guarded};
use super::string::{Str, c_string};
use super::syntax::{Spec, describe};
use super::{ERR, OK, events};

pub trait Module: ServerEvents {
    const NAME: &'static CStr;
    /// As `MODULE LIST` shows it.
    const VERSION: c_int;
    /// Its section of `INFO`.
    const COUNTERS: &'static [&'static Counter];

    /// Brings those counters up to date that are worked out only when they are asked for. It must not allocate.
    fn update_counters();

    /// The error is a line for the log.
    fn load(loader: &Loader, args: &[Str]) -> Result<(), String>;
}

/// Defines the functions by which the server loads a [`Module`], and tries to unload it.
macro_rules! export_module {
    ($module:ty) => {
        /// # Safety
        /// Only the server calls this.
        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn RedisModule_OnLoad(
            ctx: *mut redis_module::raw::RedisModuleCtx,
            argv: *mut *mut redis_module::raw::RedisModuleString,
            argc: std::ffi::c_int,
        ) -> std::ffi::c_int {
            // SAFETY: they come from the server.
            unsafe { $crate::api::on_load::<$module>(ctx, argv, argc) }
        }

        /// The server calls this at `MODULE UNLOAD`.
        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        pub extern "C" fn RedisModule_OnUnload(_: *mut redis_module::raw::RedisModuleCtx) -> std::ffi::c_int {
            $crate::api::on_unload::<$module>()
        }
    };
}
pub(crate) use export_module;

/// # Safety
/// They are what the server passed to `RedisModule_OnLoad`.
pub unsafe fn on_load<M: Module>(
    ctx: *mut RedisModuleCtx,
    argv: *mut *mut RedisModuleString,
    argc: c_int,
) -> c_int {
    // SAFETY: the context is live. This comes first because it also sets up the allocator.
    if unsafe {
        raw::Export_RedisModule_Init(ctx, M::NAME.as_ptr(), M::VERSION, raw::REDISMODULE_APIVER_1 as c_int)
    } != OK
    {
        return ERR;
    }
    // SAFETY: the server keeps the context and the arguments alive until this returns.
    let (ctx, args) = unsafe { (Context::new(ctx), Str::from_argv(argv, argc)) };
    // The hook is this library's alone: other Rust modules have their own copy of the standard library.
    panic::set_hook(Box::new(|info| log(None, c"warning", &format!("{} {info}", M::NAME.to_string_lossy()))));
    match guarded(|| M::load(&Loader { ctx }, args)) {
        Some(Ok(())) => {
            events::watch_server::<M>(ctx);
            // SAFETY: the context is live.
            unsafe { api!(RedisModule_RegisterInfoFunc(ctx.as_ptr(), Some(report::<M>))) };
            return OK;
        }
        Some(Err(cause)) => ctx.log(c"warning", &format!("Cannot load: {cause}")),
        None => {}
    }
    ERR
}

/// Refuses. The servers keep pointers to a module's commands in ACL rules, transactions and clients, and follow
/// them after it is gone.
pub fn on_unload<M: Module>() -> c_int {
    let name = M::NAME.to_string_lossy();
    let cause = "as unloading a module can crash the server. To remove it, restart the server without it.";
    guarded(|| log(None, c"warning", &format!("{name} refuses to be unloaded, {cause}")));
    ERR
}

pub struct Loader<'a> {
    pub ctx: Context<'a>,
}

impl Loader<'_> {
    pub fn log(&self, level: &CStr, line: &str) {
        self.ctx.log(level, line);
    }

    /// Tells the server that the module keeps no data of its own. Without this, the server turns off
    /// `repl-diskless-load swapdb`, and Valkey its atomic slot migration and forkless saves.
    pub fn declare_stateless(&self) {
        const VALKEY_OPTIONS: c_int = 1 << 5 | 1 << 6;
        // Redis may give these bits another meaning, so they are asked for under Valkey's own name.
        // SAFETY: the function of that name has that type, and the context is live.
        unsafe {
            let known_to_valkey =
                valkey_function::<unsafe extern "C" fn() -> c_int>(c"ValkeyModule_GetModuleOptionsAll");
            let of_valkey = known_to_valkey.map_or(0, |known| known() & VALKEY_OPTIONS);
            let options = raw::REDISMODULE_OPTIONS_HANDLE_REPL_ASYNC_LOAD as c_int | of_valkey;
            api!(RedisModule_SetModuleOptions(self.ctx.as_ptr(), options));
        }
    }

    pub fn add_command<H: Handler>(&self, spec: &Spec) -> Result<(), String> {
        let check = |status: c_int, what: &str| match status {
            OK => Ok(()),
            _ => Err(format!("the server refused the {what} of {}", spec.name)),
        };
        // Redis 6.2 takes no description and knows no flag for blocking. 7.0 has no categories for modules.
        let can_describe = has_api!(RedisModule_SetCommandInfo);
        let flags = c_string(&format!(
            "readonly{}{}",
            if spec.has_numkeys { " getkeys-api" } else { "" },
            if spec.is_blocking && can_describe { " blocking" } else { "" },
        ));
        // With `numkeys` it needs a first key too: Redis 6.2 skips the ACL's key check without one.
        let (ctx, name, key) =
            (self.ctx.as_ptr(), c_string(&spec.name.to_ascii_lowercase()), spec.first_key as c_int);
        // SAFETY: the context is live, the server copies the strings, and the handle is of the command
        // that has just been created.
        unsafe {
            check(
                api!(RedisModule_CreateCommand(
                    ctx,
                    name.as_ptr(),
                    Some(dispatch::<H>),
                    flags.as_ptr(),
                    key,
                    key,
                    1
                )),
                "name",
            )?;
            if can_describe {
                let handle = api!(RedisModule_GetCommand(ctx, name.as_ptr()));
                check(describe(handle, spec), "description")?;
                if let Some(set_categories) = raw::RedisModule_SetCommandACLCategories {
                    check(set_categories(handle, spec.categories.as_ptr()), "ACL categories")?;
                }
            }
        }
        Ok(())
    }

    /// Whether the server has settings for modules.
    pub fn has_settings(&self) -> bool {
        has_api!(RedisModule_RegisterNumericConfig)
    }

    /// Makes `value` a setting, whose default is what it holds now. Says whether the server took it.
    pub fn add_setting(
        &self,
        name: &str,
        values: RangeInclusive<usize>,
        value: &'static AtomicUsize,
    ) -> bool {
        // SAFETY: the context is live, the server copies the name, and the callbacks get the static
        // that they expect.
        OK == unsafe {
            api!(RedisModule_RegisterNumericConfig(
                self.ctx.as_ptr(),
                c_string(name).as_ptr(),
                value.load(Relaxed) as c_longlong,
                raw::REDISMODULE_CONFIG_DEFAULT,
                *values.start() as c_longlong,
                *values.end() as c_longlong,
                Some(get_setting),
                Some(set_setting),
                None,
                ptr::from_ref(value).cast_mut().cast(),
            ))
        }
    }

    /// Applies the directives of `redis.conf` to the settings. Says whether all were good.
    pub fn load_settings(&self) -> bool {
        // SAFETY: the context is live.
        OK == unsafe { api!(RedisModule_LoadConfigs(self.ctx.as_ptr())) }
    }
}

unsafe extern "C" fn get_setting(_name: *const c_char, value: *mut c_void) -> c_longlong {
    // SAFETY: `add_setting` gave the server a static of this type.
    unsafe { &*value.cast::<AtomicUsize>() }.load(Relaxed) as c_longlong
}

unsafe extern "C" fn set_setting(
    _name: *const c_char,
    new: c_longlong,
    value: *mut c_void,
    _error: *mut *mut RedisModuleString,
) -> c_int {
    // SAFETY: `add_setting` gave the server a static of this type.
    unsafe { &*value.cast::<AtomicUsize>() }.store(new as usize, Relaxed);
    OK
}

/// Allocates nothing, since the server also calls it for a crash report.
unsafe extern "C" fn report<M: Module>(info: *mut RedisModuleInfoCtx, _for_crash_report: c_int) {
    guarded(M::update_counters);
    // SAFETY: `info` is live during this call. A section with no name takes the module's.
    unsafe { api!(RedisModule_InfoAddSection(info, c"".as_ptr())) };
    for counter in M::COUNTERS {
        // SAFETY: `info` is live, and the server copies the name.
        unsafe { api!(RedisModule_InfoAddFieldULongLong(info, counter.name.as_ptr(), counter.get() as u64)) };
    }
}
