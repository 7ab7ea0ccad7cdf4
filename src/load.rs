//! What happens when the server loads the library.

use std::ffi::{CStr, c_int};

use zpage_core::limits::Limits;

use crate::api::{self, Context, Counter, Loader, Module, Replacement, ServerEvents, Str};
use crate::{commands, history, settings, stats, waiting};

/// By version, since what is needed is a command's option and no function of the API.
const OLDEST_SERVER: [u8; 3] = [6, 2, 0];
/// Before it, a command that a module calls moves the clock, so that an open key can expire.
const OLDEST_SAFE_SERVER: [u8; 3] = [6, 2, 5];

pub struct Zpage;

impl Module for Zpage {
    const NAME: &'static CStr = c"zpage";
    /// 1.2.3 is 10203.
    const VERSION: c_int = number(env!("CARGO_PKG_VERSION_MAJOR")) * 10_000
        + number(env!("CARGO_PKG_VERSION_MINOR")) * 100
        + number(env!("CARGO_PKG_VERSION_PATCH"));
    const COUNTERS: &'static [&'static Counter] = &stats::ALL;

    fn update_counters() {
        history::update_counters();
    }

    fn load(loader: &Loader, args: &[Str]) -> Result<(), String> {
        let version = server_version();
        if version < Some(OLDEST_SERVER) {
            return Err("this server is too old, zpage needs ZRANGE REV from Redis 6.2 or later".to_owned());
        } else if version < Some(OLDEST_SAFE_SERVER) {
            return Err(
                "this server can crash if a key expires while it is paged, upgrade to Redis 6.2.5 or later"
                    .to_owned(),
            );
        }
        let limits = Limits::from_module_args(args)?;
        loader.declare_stateless();
        commands::register(loader)?;
        settings::register(loader, &limits)?;
        history::load(waiting::on_alerts);
        history::configure(loader.ctx);
        loader.log(c"notice", concat!("zpage ", env!("CARGO_PKG_VERSION"), " is ready"));
        Ok(())
    }
}

impl ServerEvents for Zpage {
    type Observer = history::Callbacks;

    fn on_new_data(ctx: Context, replacement: &Replacement) {
        history::on_new_data(replacement);
        if matches!(replacement, Replacement::Swap(_) | Replacement::Loaded) {
            waiting::on_new_data(ctx);
        }
    }

    fn on_config(ctx: Context) {
        history::configure(ctx);
    }

    fn on_module_change() {
        history::on_module_change();
    }
}

fn server_version() -> Option<[u8; 3]> {
    #[cfg(feature = "panic-probe")]
    if let Ok(version) = std::env::var("ZPAGE_SERVER_VERSION") {
        return version.split('.').flat_map(str::parse).collect::<Vec<u8>>().try_into().ok();
    }
    api::server_version()
}

const fn number(text: &str) -> c_int {
    match c_int::from_str_radix(text, 10) {
        Ok(number) => number,
        Err(_) => panic!("a part of the version is not a number"),
    }
}
