//! `GET`, apart from ACLs and clusters.

use harness::{Client, Launch, Server, Value, Way, command, deep_tie};

pub type Rows = Vec<Vec<Option<String>>>;

pub fn rows(rows: &[&[Option<&str>]]) -> Rows {
    rows.iter().map(|row| row.iter().map(|value| value.map(String::from)).collect()).collect()
}

/// For the module on Redis 6.2, asserts that `GET` is refused even for an empty page.
pub fn has_get(server: &Server) -> bool {
    let has_get = server.reads_other_keys();
    if !has_get {
        let error = server.client().error("ZPAGE missing GET *");
        assert_eq!(
            error,
            "ERR GET needs Redis 7.0 or later, as this server cannot check the caller's ACL for it"
        );
    }
    has_get
}

fn page(client: &mut Client, call: &str) -> Rows {
    client.get::<(String, Rows)>(call).1
}

fn values_line_up_with_their_members_however_the_page_was_found(way: Way) {
    let server = Launch::by(way).start();
    let mut client = server.client();
    let set = deep_tie(100);
    client.add("k", &set);
    client.run("ZADD other 9 z");
    client.run("MSET s:49 x s:51 y");
    client.run("HSET h:50 f z");

    let expected = rows(&[
        &[Some("49"), Some("x"), None],
        &[Some("50"), None, Some("z")],
        &[Some("51"), Some("y"), None],
    ]);
    let [after, before] = [48, 52].map(|at| set[at].cursor(false));
    for &protocol in server.protocols() {
        for start in [
            format!("ZPAGE k CURSOR {after}"),
            format!("ZPAGE k BEFORE {before}"),
            "ZPAGE k AROUND 50".into(),
            format!("ZMPAGE 2 k other BEFORE {before}"),
        ] {
            assert_eq!(
                page(&mut server.client_in(protocol), &format!("{start} COUNT 3 GET s:* GET h:*->f")),
                expected
            );
        }
    }
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn reading_changes_nothing() {
    let server = Server::start();
    let mut client = server.client();
    client.run("ZADD k 1 int 2 short");
    client.run("MSET s:int 12345 s:short abc");
    client.run("HSET h:int f 7");
    client.run("EXPIRE s:int 1000");
    let state = |client: &mut Client| {
        let keys = ["k", "s:int", "s:short", "h:int"].map(|key| {
            ["OBJECT ENCODING", "PEXPIRETIME", "DUMP"].map(|read| client.run(&format!("{read} {key}")))
        });
        (keys, client.run("DBSIZE"), client.info::<u64>("persistence", "rdb_changes_since_last_save"))
    };

    let before = state(&mut client);
    let expected = rows(&[&[Some("int"), Some("12345"), Some("7")], &[Some("short"), Some("abc"), None]]);
    assert_eq!(page(&mut client, "ZPAGE k GET s:* GET h:*->f"), expected);
    assert_eq!(state(&mut client), before);
}

fn strings_are_read_one_by_one_where_mget_is_renamed_away(way: Way) {
    let server = Launch::by(way).config("rename-command MGET \"\"\nrename-command HGET \"\"").start();
    let mut client = server.client();
    client.run("ZADD k 1 a 2 k");
    client.run("SET a x");
    assert_eq!(page(&mut client, "ZPAGE k GET *"), rows(&[&[Some("a"), Some("x")], &[Some("k"), None]]));
    assert!(client.error("ZPAGE k GET *->f").starts_with("ERR zpage needs the HGET command"));
}

fn patterns_are_limited_in_number_and_length(way: Way) {
    let server = Launch::by(way).start();
    let mut client = server.client();
    let call = |patterns: usize, bytes: usize| {
        command(&format!("ZPAGE k {}", format!("GET {} ", "*".repeat(bytes)).repeat(patterns)))
    };
    assert_eq!(
        client.try_send(&call(65, 1)).unwrap_err(),
        "ERR syntax error, GET can be given at most 64 times"
    );
    assert_eq!(
        client.try_send(&call(1, 1025)).unwrap_err(),
        "ERR syntax error, a GET pattern can have at most 1024 bytes"
    );
    if has_get(&server) {
        client.run("ZADD k 1 a");
        assert_eq!(client.send::<(String, Vec<Vec<Value>>)>(&call(64, 1024)).1[0].len(), 65);
    }
}

fn a_small_set_is_listed_and_not_scanned(way: Way) {
    let server = Launch::by(way).start();
    let mut client = server.client();
    client.add("k", &deep_tie(20_000));
    client.run("SADD few 00007 00009 absent");
    assert_eq!(client.get::<(String, Vec<String>)>("ZPAGE k IN few").1, ["00007", "00009"]);
    assert_eq!([client.calls("smembers"), client.calls("sscan")], [1, 0]);
}

both_ways!(
    a_small_set_is_listed_and_not_scanned: module_needs_7,
    values_line_up_with_their_members_however_the_page_was_found: module_needs_7,
    strings_are_read_one_by_one_where_mget_is_renamed_away: module_needs_7,
    patterns_are_limited_in_number_and_length,
);
