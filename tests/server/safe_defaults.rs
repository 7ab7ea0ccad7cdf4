//! Calls that must be neither refused, wrong nor telling, with no option to make them so.

use harness::{Entry, Launch, Value, Way, command, cursor_json, parse};

fn numbered(len: u32) -> Vec<Entry> {
    (0..len).map(|n| Entry::new(n.into(), format!("p{n}"))).collect()
}

fn a_cursor_holds_no_member_that_a_filter_hid(way: Way) {
    let server = Launch::by(way).start();
    let mut client = server.client();
    client.run("ZADD feed 1 a 2 private");
    for options in ["FOLLOW CURSOR $", "FOLLOW", "FOLLOW REV BEFORE $", "REV MAXSCAN 1 MATCH a"] {
        let filter = if options.contains("MATCH") { "" } else { "AMONG 1 a" };
        let (cursor, _): (String, Value) = client.get(&format!("ZPAGE feed {filter} {options}"));
        assert_eq!(cursor_json(&cursor)["member"], "", "{options}");
    }
}

fn a_tie_that_outlasts_the_budget_shows_only_prefixes(way: Way) {
    let server = Launch::by(way).start();
    let mut client = server.client();
    client.add("k", &Vec::from_iter((0..1000).map(|n| Entry::new(1.0, format!("{n:03}:secret")))));
    for (rev, found) in [("", "999:secret"), ("REV", "000:secret")] {
        let (mut cursor, mut calls) = ("0".to_owned(), 0);
        let page = loop {
            let page: Vec<String>;
            (cursor, page) = client.get(&format!("ZPAGE k {rev} MATCH {found} MAXSCAN 100 CURSOR {cursor}"));
            if cursor == "0" {
                break page;
            }
            assert!(cursor_json(&cursor)["member"].as_str().unwrap().len() <= 3);
            calls += 1;
        };
        assert!(page == [found] && calls <= 20, "{calls}");
    }
}

fn a_jump_under_a_filter_is_refused_only_for_its_work(way: Way) {
    let server = Launch::by(way).start();
    let mut client = server.client();
    client.add("board", &numbered(20_000));
    let around = "ZPAGE board AROUND p9000 COUNT 3 EXCEPT 2 p8999 p9001 MAXSCAN";
    assert_eq!(client.get::<(String, Vec<String>)>(&format!("{around} 5")).1, ["p8998", "p9000", "p9002"]);
    assert!(client.error(&format!("{around} 4")).starts_with("ERR AROUND needs more than MAXSCAN (4)"));
    assert_eq!(
        client.get::<(String, Vec<String>)>("ZPAGE board MATCH *7 OFFSET 20 COUNT 2").1,
        ["p207", "p217"]
    );
    assert!(
        client.error("ZPAGE board MATCH *7 OFFSET 1000").starts_with("ERR OFFSET needs more than MAXSCAN")
    );
}

fn a_merges_total_is_right_or_nil(way: Way) {
    let server = Launch::by(way).start();
    let mut client = server.client();
    for line in ["ZADD a 1 x 2 y", "ZADD b 2 y", "ZADD c 3 z 4 w"] {
        client.run(line);
    }
    for (call, total) in [
        ("a b", Some(2)),
        ("a b MAXSCAN 2", None),
        ("a c MAXSCAN 1", Some(4)),
        ("a b MAXSCAN 1 DISJOINT", Some(3)),
    ] {
        let (_, _, info): (Value, Value, Vec<Value>) = client.get(&format!("ZMPAGE 2 {call} WITHINFO"));
        assert_eq!(parse::<Option<usize>>(info[1].clone()), total, "{call}");
    }
}

fn a_long_key_name_is_not_repeated_past_the_memory_limit(way: Way) {
    let server = Launch::by(way).start();
    let (mut client, name) = (server.client(), "k".repeat(100_000));
    client.add(&name, &numbered(10_000));
    let refusal =
        client.try_send(command("ZPAGE").arg(&name).arg(&["COUNT", "10000", "WITHKEYS"])).unwrap_err();
    assert!(refusal.contains("exceeds zpage.max-"), "{refusal}");
    assert!(client.info::<usize>("memory", "used_memory_peak") < 50 << 20);
}

both_ways!(
    a_cursor_holds_no_member_that_a_filter_hid,
    a_tie_that_outlasts_the_budget_shows_only_prefixes,
    a_jump_under_a_filter_is_refused_only_for_its_work,
    a_merges_total_is_right_or_nil,
    a_long_key_name_is_not_repeated_past_the_memory_limit,
);
