//! `RELAY command args...` runs a command as another module might: with no user attached.

use redis_module::alloc::RedisAlloc;
use redis_module::{Context, RedisError, RedisResult, RedisString, redis_module};

fn relay(ctx: &Context, argv: Vec<RedisString>) -> RedisResult {
    let [_, command, args @ ..] = argv.as_slice() else { return Err(RedisError::WrongArity) };
    ctx.call(command.try_as_str()?, args.iter().collect::<Vec<_>>().as_slice())
}

redis_module! {
    name: "relay",
    version: 1,
    allocator: (RedisAlloc, RedisAlloc),
    data_types: [],
    commands: [["relay", relay, "", 0, 0, 0, ""]],
}
