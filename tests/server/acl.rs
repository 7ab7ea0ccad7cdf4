//! Nobody reads through zpage what they could not read directly.

use std::collections::HashSet;

use harness::{Client, Launch, Server, Value, Way, command, is_at_least, parse};

use crate::details::{Rows, has_get, rows};

/// Has a read-only function `call`, which runs its arguments as a command.
pub const LIBRARY: &str = "#!lua name=test
redis.register_function{function_name='call', flags={'no-writes'}, callback=function(_, args) return redis.pcall(unpack(args)) end}";

fn start(way: Way) -> Server {
    let server = Launch::by(way).start();
    let mut admin = server.client();
    admin.run("ZADD feed 1 a 2 b");
    admin.run("ZADD private 1 p");
    admin.run("MSET post:a first post:b second secret:a hidden");
    admin.run("HSET user:a name ann");
    admin.run("SADD seen a");
    admin.run("SADD secret:set a");
    admin.run("HSET secret:hash a x");
    if is_at_least(7, 0) {
        admin.send::<Value>(command("FUNCTION LOAD").arg(LIBRARY));
    }
    server
}

fn login(server: &Server, rules: &str) -> Client {
    let mut setuser = command("ACL SETUSER reader reset on nopass");
    server.client().send::<()>(setuser.arg(rules.split(", ").collect::<Vec<_>>()));
    let mut client = server.client();
    client.run("AUTH reader any");
    client
}

/// The reply to `call` directly and in `MULTI`, and for the module from a script and from a function.
fn by_every_route(client: &mut Client, call: &str) -> Vec<Result<Value, String>> {
    let direct = client.try_send(&command(call));
    let multi = client.try_send_in_multi(&command(call));
    if client.way == Way::Script {
        return vec![direct, multi];
    }
    let words: Vec<&str> = call.split(' ').collect();
    let script =
        client.try_send(command("EVAL_RO").arg("return redis.pcall(unpack(ARGV))").arg(0).arg(&words));
    vec![direct, multi, script, client.try_send(command("FCALL_RO call 0").arg(&words))]
}

#[test]
fn every_paged_key_is_checked() {
    let server = start(Way::Module);
    let mut client = login(&server, "+@all, ~feed, ~missing");
    assert_eq!(client.get::<(String, Vec<String>)>("ZMPAGE 2 feed missing").1, ["a", "b"]);
    for call in
        ["ZPAGE private", "ZMPAGE 1 private", "ZMPAGE 2 feed private", "ZMPAGE 3 private feed feed COUNT 1"]
    {
        assert!(client.error(call).starts_with("NOPERM"), "{call}");
    }
    // No spelling of numkeys gets a key past the check.
    for numkeys in [
        "+2",
        "02",
        "2.0",
        "0x2",
        "-1",
        "0",
        "3",
        "4294967298",
        "9223372036854775807",
        "18446744073709551618",
    ] {
        let error = client.error(&format!("ZMPAGE {numkeys} feed private"));
        assert!(error.starts_with("ERR") || error.starts_with("NOPERM"), "{numkeys}: {error}");
    }
}

#[test]
fn the_commands_and_read_access_to_the_keys_are_enough() {
    let server = start(Way::Module);
    let keys = if is_at_least(7, 0) { "%R~*" } else { "~*" };
    let mut client = login(&server, &format!("+zpage, +zmpage, {keys}"));
    assert_eq!(client.get::<(String, Vec<String>)>("ZPAGE feed OFFSET 1").1, ["b"]);
    assert_eq!(client.get::<(String, Vec<String>)>("ZMPAGE 2 feed private").1, ["a", "p", "b"]);
}

fn get_reads_what_the_user_may_read(way: Way) {
    let server = start(way);
    let expected = rows(&[&[Some("a"), Some("first"), Some("ann")], &[Some("b"), Some("second"), None]]);
    for rules in [
        "+@all, %R~feed, %R~post:*, %R~user:*",
        "+@all, -mget, ~*",
        "+@all, -get, ~*",
        "+@all, ~feed, ~user:*, (+get ~post:a), (+get ~post:b)",
    ] {
        for reply in by_every_route(&mut login(&server, rules), "ZPAGE feed GET post:* GET user:*->name") {
            assert_eq!(parse::<(String, Rows)>(reply.unwrap()).1, expected, "{rules}");
        }
    }
}

fn a_score_is_read_by_whichever_command_is_allowed(way: Way) {
    let server = start(way);
    if has_get(&server) {
        for rules in ["+@all, -zscore, ~*", "+@all, -zmscore, ~*"] {
            let page: (String, Rows) = login(&server, rules).get("ZPAGE feed MAX 1 GET feed->*");
            assert_eq!(page.1, rows(&[&[Some("a"), Some("1")]]), "{rules}");
        }
    }
}

fn get_fails_whole_on_what_the_user_may_not_read(way: Way) {
    let server = start(way);
    for (rules, patterns) in [
        ("+@all, ~feed, ~post:*", "GET post:* GET secret:*"),
        ("+@all, ~feed, ~post:*", "GET user:*->name"),
        ("+@all, ~feed, ~post:*", "GET absent:*"),
        ("+@all, ~feed, ~post:a", "GET post:*"),
        ("+@all, ~feed, %W~post:*", "GET post:*"),
        ("+@all, -@string, ~*", "GET post:*"),
        ("+@all, -@hash, ~*", "GET user:*->name"),
        ("+@all, -zscore, -zmscore, ~*", "GET private->*"),
        ("+@all, ~feed", "GET private->*"),
    ] {
        for call in ["ZPAGE feed", "ZMPAGE 1 feed"] {
            for reply in by_every_route(&mut login(&server, rules), &format!("{call} {patterns}")) {
                let error = reply.unwrap_err();
                assert!(error.starts_with("NOPERM GET is denied"), "{rules}, {patterns}: {error}");
            }
        }
    }
}

fn a_filter_tells_nothing_of_a_key_that_the_user_may_not_read(way: Way) {
    let server = start(way);
    let mut rule_sets = vec!["+@all, ~feed, ~empty, ~post:*"];
    rule_sets.extend(is_at_least(7, 0).then_some("+@all, ~feed, ~empty, ~post:*, %W~secret:*, %W~private"));
    for rules in rule_sets {
        let mut client = login(&server, rules);
        for filter in ["IN", "NOTIN", "WHERE post:* IN", "WHERE post:* NOTIN"] {
            let calls = ["secret:set", "private", "secret:a", "secret:none"]
                .into_iter()
                .flat_map(|key| ["feed", "empty"].map(|paged| format!("ZPAGE {paged} {filter} {key}")));
            let errors: HashSet<String> =
                calls.flat_map(|call| by_every_route(&mut client, &call)).map(Result::unwrap_err).collect();
            assert!(
                errors.len() == 1 && errors.iter().all(|error| error.starts_with("NOPERM")),
                "{errors:?}"
            );
        }
        for filter in ["WHERE secret:* EQ hidden", "WHERE secret:*->f NE x", "WHERE secret:hash->* EQ x"] {
            assert!(
                client.error(&format!("ZPAGE feed {filter}")).starts_with("NOPERM WHERE is denied"),
                "{filter}"
            );
        }
    }
}

fn a_reader_may_use_every_option(way: Way) {
    let server = start(way);
    let rules = match way {
        Way::Module => "+zpage, +smismember, +zmscore, +hget, %R~*",
        Way::Script if is_at_least(7, 0) => "+evalsha_ro, +@read, +time, %R~*",
        Way::Script => "+evalsha, +@read, +time, ~*",
    };
    let mut client = login(&server, rules);
    let call = "ZPAGE feed IN seen NOTIN private WHERE user:*->name EQ ann GET secret:hash->* DUE S MATCH a";
    assert_eq!(client.get::<(String, Rows)>(call).1, rows(&[&[Some("a"), Some("x")]]));
}

both_ways!(
    a_score_is_read_by_whichever_command_is_allowed,
    get_reads_what_the_user_may_read: both_need_7,
    get_fails_whole_on_what_the_user_may_not_read: both_need_7,
    a_filter_tells_nothing_of_a_key_that_the_user_may_not_read: module_needs_7,
    a_reader_may_use_every_option: module_needs_7,
);
