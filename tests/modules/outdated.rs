//! Stands in for a release of zpage that has no lists and no `WITHKEYS`. Its every page is the member `x`.

use redis_module::alloc::RedisAlloc;
use redis_module::{Context, RedisError, RedisResult, RedisString, RedisValue, redis_module};

fn zpage(_: &Context, args: Vec<RedisString>) -> RedisResult {
    let words: Vec<String> = args.iter().map(RedisString::to_string_lossy).collect();
    match words.iter().position(|word| ["AMONG", "EXCEPT", "WITHKEYS"].contains(&word.as_str())) {
        Some(at) if words[at - 2] == "WHERE" => Err(RedisError::Str(
            "ERR syntax error, WHERE takes EQ, NE, MIN, MAX, MATCH, IN or NOTIN after its pattern",
        )),
        Some(at) => Err(RedisError::String(format!("ERR syntax error, unknown option '{}'", words[at]))),
        None => Ok(RedisValue::Array(vec!["0".into(), vec!["x"].into()])),
    }
}

redis_module! {
    name: "zpage",
    version: 1,
    allocator: (RedisAlloc, RedisAlloc),
    data_types: [],
    commands: [["zpage", zpage, "readonly", 1, 1, 1, ""]],
}
