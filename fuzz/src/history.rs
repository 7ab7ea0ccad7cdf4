//! History reads the arguments of commands that the server has yet to check.

// This is the core's own server in memory, of which only a part is needed.
#[allow(dead_code, unused_imports)]
#[path = "../../core/tests/core/memory/mod.rs"]
mod memory;

use memory::{Primary, data, words};

/// Takes commands on separate lines, of which none is run. So each must leave a snapshot whole, unless it is of
/// another module.
pub fn check_history(input: &[u8]) {
    let keys = ["ZADD k 1 a 1 b 2 c 3 d inf e", "ZADD j 0 a 0 b 0 c"];
    let mut server = Primary::new(data(&keys), "max-scan 4 max-history-bytes 100000");
    let first = server.call(&words("ZMPAGE 2 k j SNAPSHOT COUNT 1")).unwrap();
    let next = words(&format!("ZMPAGE 2 k j SNAPSHOT CURSOR {}", first.parts()[0].text()));
    let expected = server.call(&next);
    for line in input.split(|&byte| byte == b'\n') {
        server.announce(&Vec::from_iter(super::words(line).map(Vec::from)));
        assert!(server.histories.size().is_some_and(|(_, bytes)| bytes <= 100_000));
    }
    let reply = server.call(&next);
    assert!(reply == expected || reply.unwrap_err().contains("another module"));
}
