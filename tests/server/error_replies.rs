//! What goes wrong inside a call becomes an error, and the server lives on.

use harness::{Client, Launch, Value, Way, command, deep_tie, is_at_least};

use crate::details::{Rows, rows};

/// Fills `k`, and gives a cursor that only a bisection finds.
fn deep_cursor(client: &mut Client) -> String {
    let set = deep_tie(100);
    client.add("k", &set);
    set[50].cursor(false)
}

fn a_command_that_was_renamed_away_is_named(way: Way) {
    for (name, remove_member) in [("ZRANK", false), ("ZRANGE", false), ("ZCOUNT", true)] {
        let server = Launch::by(way).config(&format!("rename-command {name} \"\"")).start();
        let mut client = server.client();
        let cursor = deep_cursor(&mut client);
        if remove_member {
            client.run("ZREM k 50");
        }
        assert_eq!(
            client.error(&format!("ZPAGE k CURSOR {cursor}")),
            format!("ERR zpage needs the {name} command, which is renamed or disabled on this server")
        );
    }
}

#[test]
fn another_command_under_a_needed_name_is_an_error() {
    let server = Launch::default().config("rename-command ZRANGE \"\"\nrename-command MGET ZRANGE").start();
    let mut client = server.client();
    let cursor = deep_cursor(&mut client);
    assert_eq!(
        client.error(&format!("ZPAGE k CURSOR {cursor}")),
        "ERR zpage called ZRANGE and got no usable reply"
    );
}

fn a_key_of_any_other_type_is_wrongtype_to_page_and_nil_to_get(way: Way) {
    let server = Launch::by(way).start();
    let mut client = server.client();
    let mut makers = vec!["SET k v", "RPUSH k v", "SADD k v", "HSET k f v", "XADD k * f v"];
    if is_at_least(8, 8) {
        // A type that the redis-module crate does not know.
        makers.push("ARSET k 0 v");
    }
    client.run("ZADD names 1 k");
    for maker in makers {
        client.run("DEL k");
        client.run(maker);
        assert_eq!(
            client.error("ZPAGE k"),
            "WRONGTYPE Operation against a key holding the wrong kind of value"
        );
        if server.reads_other_keys() {
            let (_, page): (String, Rows) = client.get("ZPAGE names GET *");
            assert_eq!(page, rows(&[&[Some("k"), maker.strip_prefix("SET k ")]]), "{maker}");
        }
    }
}

fn huge_bad_arguments_get_short_errors(way: Way) {
    let server = Launch::by(way).start();
    let mut client = server.client();
    let junk = "一\r\n\0".repeat(500_000);
    for option in ["", "CURSOR", "COUNT", "MIN"] {
        let error = client.try_send(command(&format!("ZPAGE k {option}")).arg(&junk)).unwrap_err();
        assert!(error.starts_with("ERR ") && error.len() < 200 && error.is_ascii(), "{error}");
    }
    assert_eq!(client.run("PING"), Value::SimpleString("PONG".into()));
}

both_ways!(
    a_command_that_was_renamed_away_is_named,
    a_key_of_any_other_type_is_wrongtype_to_page_and_nil_to_get,
    huge_bad_arguments_get_short_errors,
);
