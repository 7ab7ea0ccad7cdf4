//! Tells the server about the commands.

use super::context::Context;
use super::{OK, commands};

pub fn register(ctx: Context) -> Result<(), String> {
    // SAFETY: the context is live, and the server copies the strings.
    let status = unsafe {
        api!(RedisModule_CreateCommand(
            ctx.as_ptr(),
            c"zpage".as_ptr(),
            Some(commands::zpage),
            c"readonly".as_ptr(),
            1,
            1,
            1
        ))
    };
    if status == OK { Ok(()) } else { Err("the command name zpage is taken".to_owned()) }
}
