//! What the server says about the module: `COMMAND`, `ACL CAT`, `MODULE LIST`, `INFO` and the log.

use std::collections::HashMap;

use harness::{Entry, Server, Value, is_at_least, parse};

type Map = HashMap<String, Value>;

fn field<T: harness::FromRedisValue>(map: &Map, name: &str) -> T {
    parse(map[name].clone())
}

#[test]
fn command_info_has_the_arity_flags_and_read_only_keys() {
    let server = Server::start();
    for (name, arity) in [("zpage", -2), ("zmpage", -3), ("bzpage", -3), ("bzmpage", -4)] {
        let (has_movable_keys, is_blocking) = (name.contains('m'), name.starts_with('b'));
        let info = server.client().get::<Vec<Vec<Value>>>(&format!("COMMAND INFO {name}")).remove(0);
        let flags: Vec<String> = parse(info[2].clone());
        let has = |flag: &str| flags.iter().any(|found| found == flag);
        assert_eq!(
            [has("readonly"), has("write"), has("fast"), has("movablekeys")],
            [true, false, false, has_movable_keys]
        );

        if is_at_least(7, 0) {
            assert_eq!((&info[1], has("blocking")), (&Value::Int(arity), is_blocking));
            assert_eq!(parse::<Vec<String>>(info[7].clone()), ["nondeterministic_output"]);
            let [spec]: [Map; 1] = parse(info[8].clone());
            assert_eq!(field::<Vec<String>>(&spec, "flags"), ["RO", "access"]);
        }
        if is_at_least(7, 2) {
            let categories = &["@read", "@sortedset", "@slow", "@blocking"][..3 + usize::from(is_blocking)];
            assert_eq!(parse::<Vec<String>>(info[6].clone()), categories);
        }
    }
}

#[test]
fn the_server_finds_the_keys_of_every_command() {
    let server = Server::start();
    for (call, keys) in [
        ("ZPAGE a IN b", &["a"][..]),
        ("ZMPAGE 2 a b NOTIN c", &["a", "b"]),
        ("BZPAGE a 1 COUNT 2", &["a"]),
        ("BZMPAGE 1 2 a b REV", &["a", "b"]),
    ] {
        assert_eq!(server.client().get::<Vec<String>>(&format!("COMMAND GETKEYS {call}")), keys);
    }
}

#[test]
fn a_user_with_the_read_category_may_page_where_modules_have_categories() {
    let server = Server::start();
    let mut client = server.client();
    client.run("ACL SETUSER reader on nopass ~* +@read");
    client.run("AUTH reader any");
    for call in ["ZPAGE k", "ZMPAGE 1 k"] {
        assert_eq!(client.try_send(&harness::command(call)).is_ok(), is_at_least(7, 2));
    }
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn redis_cli_has_help_for_every_command() {
    let server = Server::start();
    let filters = "[WITHKEYS] [GET pattern [GET pattern ...]] [WITHINFO] [MATCH glob] [PREFIX bytes] \
        [IN key [IN key ...]] [NOTIN key [NOTIN key ...]] [AMONG nummembers member [member ...] ";
    for (name, since, start, end) in [
        (
            "ZPAGE",
            "0.1.0",
            "key [CURSOR cursor|BEFORE cursor|AROUND member] [UNTIL cursor] [OFFSET offset] [COUNT count] [REV] \
             [MIN score] [MAX score] [PIN] [SNAPSHOT] [ASOF cursor] [WITHSCORES] [WITHRANKS] [WITHCURSORS] ",
            "...]] [MAXSCAN entries] [FOLLOW] [INORDER] [DUE S|MS|US] [LAG milliseconds] [CHANGES]",
        ),
        (
            "ZMPAGE",
            "0.1.0",
            "numkeys key [key ...] [CURSOR cursor|BEFORE cursor] [UNTIL cursor] [OFFSET offset] [COUNT count] [REV] \
             [MIN score] [MAX score] [PIN] [SNAPSHOT] [ASOF cursor] [WITHSCORES] [WITHCURSORS] ",
            "[DISTINCT] [DISJOINT] [MAXSCAN entries]",
        ),
        (
            "BZPAGE",
            "0.2.0",
            "key timeout [CURSOR cursor|BEFORE cursor] [COUNT count]",
            "EQ value|NE value|MIN number",
        ),
        (
            "BZMPAGE",
            "0.2.0",
            "timeout numkeys key [key ...] [CURSOR cursor|BEFORE cursor] [COUNT count]",
            "[DISTINCT]",
        ),
    ] {
        let help = String::from_utf8(server.cli().args(["HELP", name]).output().unwrap().stdout).unwrap();
        assert!([start, filters, end, "Returns "].iter().all(|part| help.contains(part)), "{help}");

        let (_, docs): (String, Map) = server.client().get(&format!("COMMAND DOCS {name}"));
        assert!(field::<String>(&docs, "complexity").starts_with("O("));
        assert_eq!(field::<String>(&docs, "since"), since);
    }
}

#[test]
fn the_module_list_and_the_log_show_the_version() {
    let server = Server::start();
    let version = env!("CARGO_PKG_VERSION");
    let modules: Vec<Map> = server.client().get("MODULE LIST");
    let zpage = modules.iter().find(|module| field::<String>(module, "name") == "zpage").unwrap();
    assert_eq!(
        field::<u32>(zpage, "ver"),
        version.split('.').fold(0, |number, part| number * 100 + part.parse::<u32>().unwrap())
    );
    assert!(server.log().contains(&format!("zpage {version} is ready")));
}

#[test]
fn info_counts_pages_entries_refusals_and_each_kind_of_seek() {
    let server = Server::start();
    let mut client = server.client();
    let tie: Vec<Entry> = (0..100).map(|n| Entry::new(1.0, format!("{n:02}"))).collect();
    client.add("tie", &tie);
    client.add("mixed", tie.iter().chain([&Entry::new(2.0, "z")]));
    let [present, gone] = ["50", "50+"].map(|member| Entry::new(1.0, member).cursor(false));

    for (times, call) in [
        (1, "mixed".into()),
        (2, format!("tie CURSOR {gone}")),
        (3, format!("mixed CURSOR {present}")),
        (4, format!("mixed CURSOR {gone}")),
    ] {
        for _ in 0..times {
            client.run(&format!("ZPAGE {call} COUNT 5"));
        }
    }
    client.run("ZPAGE mixed MATCH none MAXSCAN 7");
    client.run("ZPAGE mixed MATCH none MAX 1 COUNT 100");
    client.error("ZPAGE tie CURSOR junk");
    client.error("ZPAGE tie COUNT junk");

    let info: String = client.get("INFO zpage");
    assert_eq!(
        info.trim().replace("\r\n", " "),
        "# zpage zpage_pages:12 zpage_entries:50 zpage_refused_cursors:1 zpage_seeks_scan:4 zpage_seeks_lex:2 \
         zpage_seeks_rank:5 zpage_seeks_search:4 zpage_panics:0 zpage_examined:107 zpage_out_of_budget:1 \
         zpage_waiters:0 zpage_waits:0 zpage_wakes:0 zpage_out_of_time:0 zpage_history_keys:0 \
         zpage_history_bytes:0 zpage_history_lost:0 zpage_history_refused:0"
    );
}
