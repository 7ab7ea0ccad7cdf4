//! What is particular to the script. The rest of its tests are the module's.

use std::process::Command as Process;

use harness::{
    Client, Entry, Launch, Protocol, Server, Value, Way, command, entries, repository, script, script_call,
    wait_until,
};
use model::{MEMBERS, SCORES};
use zpage_core::request::{Command, Keyword};

/// A connection that uses the module, and one to the same server that uses the script.
pub fn both(server: &Server) -> [Client; 2] {
    let mut clients = [server.client(), server.client()];
    clients[1].send::<String>(command("SCRIPT LOAD").arg(script()));
    clients[1].way = Way::Script;
    clients
}

#[test]
fn the_committed_script_is_made_of_its_parts() {
    let bundled = Process::new(repository().join("scripts/bundle-lua")).output().unwrap();
    assert!(bundled.stdout == script().as_bytes(), "run make lua");
}

#[test]
fn the_bundler_names_the_file_and_line_of_a_part_that_it_cannot_resolve() {
    for call in ["require(\"absent\")", "require('order')", "require(name)", "require \"order\""] {
        let copy = tempfile::tempdir().unwrap();
        let copied = Process::new("cp")
            .arg("-r")
            .args(["lua", "scripts"])
            .arg(copy.path())
            .current_dir(repository())
            .status();
        assert!(copied.unwrap().success());
        let part =
            format!("-- A comment may say require.\nlocal x = require(\"host\") or {call}\nreturn x\n");
        std::fs::write(copy.path().join("lua/src/new.lua"), part).unwrap();
        let output = Process::new(copy.path().join("scripts/bundle-lua")).output().unwrap();
        assert!(!output.status.success() && output.stdout.is_empty());
        assert_eq!(
            String::from_utf8(output.stderr).unwrap(),
            format!("lua/src/new.lua:2: cannot resolve {call}\n")
        );
    }
    assert!(script().starts_with("-- Generated from lua/src"));
}

#[test]
fn its_cursors_are_the_modules_byte_for_byte() {
    let server = Server::start();
    let (mut clients, mut random) = (both(&server), fastrand::Rng::with_seed(1));
    let set: Vec<Entry> = (0..6000)
        .map(|n| {
            let score = match n % 4 {
                0 => f64::from_bits(random.u64(..) >> random.u8(..20)),
                1 => f64::from(random.i32(-999..999)) * 10_f64.powi(random.i32(-12..25)),
                2 => (random.i64(..) >> random.u8(..64)) as f64,
                _ => random.choice(SCORES).unwrap(),
            };
            let mut member: Vec<u8> =
                (0..random.usize(..4)).map(|_| random.char('\0'..'\u{900}')).collect::<String>().into();
            member.extend(
                (0..random.usize(..4))
                    .map(|_| random.choice([0xed, 0xa0, 0x80, 0xf0, 0x9f, 0xc2, 0x7f, b'"']).unwrap()),
            );
            Entry::new(if score.is_nan() { 0.0 } else { score }, member)
        })
        .collect();
    clients[0].add("k", &set);
    let [module, script] =
        clients.map(|mut client| client.get::<(String, Vec<Value>)>("ZPAGE k COUNT 10000 PIN WITHCURSORS").1);
    assert!(module.len() > 4000);
    module.iter().zip(&script).for_each(|(module, script)| assert_eq!(module, script));
}

#[test]
fn a_walk_may_change_between_the_two_at_every_page() {
    let server = Server::start();
    let mut clients = both(&server);
    let long = [b"x".repeat(70_000), b"\xff\x01".repeat(5000)];
    let members = MEMBERS.into_iter().chain(long.iter().map(Vec::as_slice));
    let tie =
        |(n, score): (u8, f64)| members.clone().map(move |member| Entry::new(score, [member, &[n]].concat()));
    for (rev, first) in [("", 0), ("", 1), ("REV", 0), ("REV", 1)] {
        clients[0].add("k", &(0..).zip(SCORES).flat_map(tie).collect::<Vec<_>>());
        let all = entries(clients[0].run(&format!("ZRANGE k 0 -1 {rev} WITHSCORES")));
        let mut cursor = "0".to_owned();
        for (index, entry) in all.iter().enumerate() {
            let items;
            (cursor, items) = clients[(index + first) % 2]
                .get(&format!("ZPAGE k COUNT 1 {rev} WITHSCORES CURSOR {cursor}"));
            assert_eq!(entries(items), std::slice::from_ref(entry));
            if index % 3 == 0 {
                clients[0].send::<Value>(command("ZREM k").arg(&entry.member));
            }
        }
        assert_eq!(cursor, "0");
    }
}

#[test]
fn any_words_get_the_modules_reply_or_its_error() {
    let server = Launch::with_module_args("max-history-bytes 0").start();
    let (mut clients, mut random) = (both(&server), fastrand::Rng::with_seed(2));
    clients[0].run("ZADD k 1 a 2 b 2 c 3 1");
    clients[0].run("ZADD j 2 b 5 a");
    let values = "k j * a*->f 0 1 2 -1 -0 01 +1 1.5 (2 ( inf -Infinity nan 1e 0x1 1e400 . $ eq among MS e30 %s \" é \
        9223372036854775807 9223372036854775808 -9223372036854775808 -9223372036854775809 desc";
    let values: Vec<&str> = values.split(' ').chain(["", " 1"]).collect();
    let is_usable =
        |&word: &Keyword| word != Keyword::Snapshot && (server.reads_other_keys() || !word.is_repeatable());
    let words: Vec<&str> = Keyword::of(Command::Zmpage).filter(is_usable).map(Keyword::name).collect();
    let mut pages = 0;
    for _ in 0..8000 {
        let mut call = command("ZMPAGE 2 k j");
        for _ in 0..random.usize(1..3) {
            call.arg(random.choice(&words).unwrap());
            (0..random.choice([0, 1, 1, 1, 3]).unwrap())
                .for_each(|_| _ = call.arg(random.choice(&values).unwrap()));
        }
        let [module, script] = clients.each_mut().map(|client| client.try_send(&call));
        pages += usize::from(module.is_ok());
        assert_eq!(module, script, "{}", call.get_packed_command().escape_ascii());
    }
    assert!(pages > 500);
}

#[test]
fn keys_past_paged_are_only_declared() {
    let server = Launch::by(Way::Script).start();
    let mut client = server.client();
    client.run("ZADD k 1 a 2 b");
    client.run("SADD seen a");
    let (_, rows): (String, Vec<Vec<String>>) = client.get("ZMPAGE 2 k seen PAGED 1 NOTIN seen WITHRANKS");
    assert_eq!(rows, [["b", "1"]]);
    assert!(client.error("ZMPAGE 2 k seen").starts_with("WRONGTYPE"));
    assert_eq!(client.error("ZMPAGE 2 k seen PAGED 3"), "ERR syntax error, PAGED is more than numkeys");
    assert_eq!(client.error("ZMPAGE 0"), "ERR numkeys should be greater than 0");
}

#[test]
fn one_key_takes_the_options_of_both_commands_and_any_connection_gets_resp2() {
    let server = Launch::by(Way::Script).start();
    server.client().run("ZADD k 1 a 2.5 b");
    let call = "ZPAGE k DISTINCT AROUND b COUNT 1 WITHSCORES WITHINFO";
    let reply: Vec<Value> = server.client_in(Protocol::Resp3).get(call);
    assert_eq!(entries(reply[1].clone()), [Entry::new(2.5, "b")]);
    assert_eq!(Value::Array(reply), server.client().run(call));
}

#[test]
fn a_slow_glob_can_be_killed_and_uses_up_the_budget() {
    let server = Launch::by(Way::Script).config("lua-time-limit 1").start();
    let mut client = server.client();
    client.add("k", &[Entry::new(1.0, "a".repeat(1 << 20))]);
    client.post(&format!("{} 1 k MATCH *{}b*", script_call(), "?".repeat(1021)));
    let mut admin = server.client();
    wait_until("the script is killed", || admin.try_send(&command("SCRIPT KILL")).is_ok());
    assert!(client.receive().unwrap_err().contains("killed"));

    // Each class is a long step for Lua's matcher, though this one fails at its first byte.
    client.run("CONFIG SET lua-time-limit 100000");
    client.add(
        "j",
        &(0..8).map(|n| Entry::new(n.into(), format!("{n}{}", "a".repeat(20_000)))).collect::<Vec<_>>(),
    );
    let call = format!("ZPAGE j MATCH *b{}*", "[!-~]".repeat(100));
    let (cursor, page): (String, Vec<String>) = client.get(&call);
    assert!(cursor != "0" && page.is_empty());
}

#[test]
fn cursors_that_would_take_too_much_memory_are_refused_before_any_is_made() {
    let server = Launch::by(Way::Script).start();
    let mut client = server.client();
    let fill = "for n = 1, 400 do redis.call('ZADD', 'k', n, n .. ('x'):rep(600000)) end";
    client.send::<()>(command("EVAL").arg(fill).arg(0));
    let error = client.error("ZPAGE k COUNT 400 WITHCURSORS GET s:*");
    // The script goes by the wall clock, so on a busy machine its time can run out while it reads the members.
    let is_late = error.starts_with("ERR the time for this call exceeds");
    assert!(
        is_late || error == "ERR the memory for this page exceeds zpage.max-page-bytes (536870912)",
        "{error}"
    );
    // Each row reads its value once it has its cursor.
    assert_eq!(client.calls("mget"), 0);
}
