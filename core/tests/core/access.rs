//! The rules for the keys that a call reads and does not declare.

use model::Data;
use zpage_core::host::Read;

use crate::memory::{Host, data};

fn keys() -> Data {
    data(&[
        "ZADD {t}k 1 a 2 b",
        "SADD {t}set a",
        "ZADD {t}zset 5 b",
        "HSET {t}hash a x",
        "SET {t}s:a y",
        "HSET t a z",
    ])
}

#[test]
fn an_old_server_refuses_what_needs_an_acl_check() {
    let data = keys();
    for (call, named) in [
        ("ZPAGE none GET *", "GET"),
        ("ZPAGE none IN x", "IN"),
        ("ZPAGE none NOTIN x", "NOTIN"),
        ("ZPAGE none WHERE * EQ x", "WHERE"),
        ("BZPAGE {t}k 0", "BZPAGE"),
    ] {
        assert!(
            Host { is_old: true, ..Host::new(&data) }
                .ask(call)
                .starts_with(&format!("ERR {named} needs Redis 7.0"))
        );
    }
}

#[test]
fn a_denied_key_gives_one_error_whatever_it_holds() {
    let data = keys();
    let mut host = Host { allows: |_, _| false, ..Host::new(&data) };
    let error = host.ask("ZPAGE none IN missing");
    assert!(error.starts_with("NOPERM IN is denied"));
    for key in ["{t}set", "{t}zset", "{t}hash"] {
        assert_eq!(host.ask(&format!("ZPAGE none IN {key}")), error);
    }
    assert!(host.ask("ZPAGE none WHERE * NOTIN missing").starts_with("NOPERM WHERE is denied"));
    assert!(Host::new(&data).ask("ZPAGE none IN {t}hash").starts_with("WRONGTYPE"));
}

#[test]
fn the_command_that_tests_a_key_of_that_type_is_enough() {
    let data = keys();
    let mut host = Host { allows: |read, _| read == Read::Smismember, ..Host::new(&data) };
    assert_eq!(host.ask("ZPAGE {t}k IN {t}set NOTIN missing"), "['0', ['a']]");
    assert!(host.ask("ZPAGE {t}k IN {t}zset").starts_with("NOPERM"));
    host.allows = |read, _| read == Read::Zmscore;
    assert_eq!(host.ask("ZPAGE {t}k IN {t}zset NOTIN missing"), "['0', ['b']]");
    assert!(host.ask("ZPAGE {t}k IN {t}set").starts_with("NOPERM"));
    host.allows = |read, _| read == Read::Get;
    assert_eq!(host.ask("ZPAGE {t}k GET {t}s:*"), "['0', [['a', 'y'], ['b', nil]]]");
}

#[test]
fn a_shared_hash_that_may_not_be_read_does_not_show_that_it_exists() {
    let data = keys();
    let mut host = Host { allows: |_, key| key != b"{t}hash", ..Host::new(&data) };
    assert_eq!(host.ask("ZPAGE {t}k GET {t}hash->*"), "['0', [['a', nil], ['b', nil]]]");
    host.allows = |read, _| read != Read::Hget;
    assert!(host.ask("ZPAGE {t}k GET {t}hash->*").starts_with("NOPERM"));
    assert_eq!(host.ask("ZPAGE {t}k GET {t}set->*"), "['0', [['a', nil], ['b', nil]]]");
}

#[test]
fn other_keys_keep_to_the_slot() {
    let data = keys();
    let mut host = Host { is_cluster: true, ..Host::new(&data) };
    assert_eq!(host.ask("ZPAGE {t}k IN {t}set GET t->* GET {t}s:*"), "['0', [['a', 'z', 'y']]]");
    for (options, start) in [
        ("NOTIN {u}set", "CROSSSLOT"),
        ("WHERE {t}s:* IN {u}set", "CROSSSLOT"),
        ("WHERE s:* EQ x", "ERR WHERE pattern may leave"),
        ("GET {u}hash->*", "ERR GET pattern may leave"),
    ] {
        assert!(host.ask(&format!("ZPAGE {{t}}k {options}")).starts_with(start), "{options}");
    }
    assert!(host.ask("ZPAGE {u}k GET t->*").starts_with("ERR GET pattern may leave"));
}

#[test]
fn a_key_that_has_yet_to_arrive_is_never_empty() {
    let data = keys();
    let mut host = Host { is_cluster: true, is_importing: true, ..Host::new(&data) };
    assert_eq!(host.ask("ZPAGE {t}k NOTIN {t}zset WHERE {t}s:* EQ y GET {t}hash->*"), "['0', [['a', 'x']]]");
    for options in ["NOTIN {t}away", "MIN 2 WHERE {t}s:* NE y", "GET {t}away->*", "GET {t}h:*->f"] {
        assert!(host.ask(&format!("ZPAGE {{t}}k {options}")).starts_with("TRYAGAIN"), "{options}");
    }
}

#[test]
fn a_score_is_read_by_either_command_and_is_never_nil_for_a_caller_who_may_know_better() {
    let (data, call) = (keys(), "ZPAGE {t}k GET {t}zset->*");
    let ask = |allows| Host { allows, ..Host::new(&data) }.ask(call);
    assert_eq!(ask(|read, _| read == Read::Zmscore), "['0', [['a', nil], ['b', '5']]]");
    assert_eq!(ask(|read, _| read == Read::Zscore), "['0', [['a', nil], ['b', '5']]]");
    assert!(ask(|read, _| matches!(read, Read::Mget | Read::Hget)).starts_with("NOPERM"));
    assert!(ask(|read, _| matches!(read, Read::Mget | Read::Type)).starts_with("NOPERM"));
    assert_eq!(ask(|_, key| key != b"{t}zset"), "['0', [['a', nil], ['b', nil]]]");
}

#[test]
fn a_list_needs_no_access_to_any_key() {
    let data = keys();
    let mut host = Host { is_old: true, is_cluster: true, allows: |_, _| false, ..Host::new(&data) };
    assert_eq!(host.ask("ZPAGE {t}k AMONG 3 a b REV EXCEPT 1 a"), "['0', ['b']]");
}

#[test]
fn only_a_lack_of_access_makes_a_call_try_another_command() {
    let data = keys();
    for (broken, options) in [
        (Read::Mget, "GET {t}s:*"),
        (Read::Zmscore, "GET {t}zset->*"),
        (Read::Hget, "GET {t}set->*"),
        (Read::Smismember, "NOTIN missing"),
        (Read::Smembers, "IN {t}set"),
    ] {
        let error = Host { broken: Some(broken), ..Host::new(&data) }.ask(&format!("ZPAGE {{t}}k {options}"));
        assert!(error.starts_with("ERR zpage called"), "{options}: {error}");
    }
    let mut host = Host { missing: Some(Read::Smembers), ..Host::new(&data) };
    assert_eq!(host.ask("ZPAGE {t}k IN {t}set"), "['0', ['a']]");
}

#[test]
fn only_a_cluster_asks_whether_an_absent_key_is_on_its_way() {
    let data = keys();
    for (is_cluster, options, is_asked) in [
        (false, "GET {t}s:*", false),
        (true, "MAX 1 GET {t}s:*", false),
        (true, "GET {t}s:*", true),
        // The page is empty, so only the key of the pattern itself is asked about.
        (true, "MAX 0 GET {t}away->*", true),
    ] {
        let mut host = Host { is_cluster, broken: Some(Read::Exists), ..Host::new(&data) };
        assert_eq!(host.ask(&format!("ZPAGE {{t}}k {options}")).starts_with("ERR"), is_asked, "{options}");
    }
}

#[test]
fn an_operand_of_eq_is_no_glob() {
    assert_eq!(Host::new(&keys()).ask("ZPAGE {t}k WHERE {t}s:* EQ ?"), "['0', []]");
}
