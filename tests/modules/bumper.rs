//! Rescores a member through the module API, which raises no keyspace event.

use redis_module::alloc::RedisAlloc;
use redis_module::{Context, RedisResult, RedisString, RedisValue, raw, redis_module};

#[allow(unsafe_code)]
fn bump(ctx: &Context, args: Vec<RedisString>) -> RedisResult {
    let key = raw::open_key(ctx.ctx, args[1].inner, raw::KeyMode::WRITE);
    // SAFETY: the key is open for writing, and the member is live.
    unsafe {
        raw::RedisModule_ZsetIncrby.unwrap()(
            key,
            100.0,
            args[2].inner,
            std::ptr::null_mut(),
            std::ptr::null_mut(),
        )
    };
    raw::close_key(key);
    Ok(RedisValue::Null)
}

redis_module! {
    name: "bumper",
    version: 1,
    allocator: (RedisAlloc, RedisAlloc),
    data_types: [],
    commands: [["bumper.bump", bump, "write", 1, 1, 1, ""], ["bump", bump, "write", 1, 1, 1, ""]],
}
