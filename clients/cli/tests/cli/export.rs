//! What an export holds, and when it is refused.

use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Output;

use harness::{Launch, Server, stable_entries};
use tempfile::TempDir;

use crate::{assert_ends, assert_fails, entries_of, mistaken, on, refused, server_with, shell, success};

/// These fill a pipe, so an export cannot end before it is read.
const MANY: usize = 30_000;

/// Runs the commands in the middle of an export.
fn export_across(server: &Server, words: &str, commands: &[&str]) -> Output {
    let (mut export, mut first) = (on(server, words).spawn().unwrap(), [0]);
    export.stdout.as_mut().unwrap().read_exact(&mut first).unwrap();
    server.client().run_all(commands);
    let mut output = export.wait_with_output().unwrap();
    output.stdout.insert(0, first[0]);
    output
}

fn check_that_no_write_shows(launch: Launch, words: &str) -> Server {
    let server = server_with(launch, &stable_entries(MANY));
    let writes = ["ZREMRANGEBYRANK k -500 -1", "ZADD k inf new", "CLIENT KILL TYPE normal"];
    let output = export_across(&server, words, &writes);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(entries_of(str::from_utf8(&output.stdout).unwrap()) == stable_entries(MANY));
    assert_eq!(server.client().get::<usize>("DBSIZE"), 1);
    server
}

#[test]
#[ignore = "needs history"]
fn a_snapshot_shows_no_write_and_writes_nothing() {
    assert_eq!(check_that_no_write_shows(Launch::default(), "export k").client().calls("eval"), 0);
}

#[test]
fn a_copy_shows_no_write_and_is_removed() {
    check_that_no_write_shows(Launch::without_module(), "export k --copy");
}

#[test]
#[ignore = "needs history"]
fn a_lost_snapshot_is_a_failure() {
    let server = server_with(Launch::default(), &stable_entries(MANY));
    assert_fails(export_across(&server, "export k", &["FLUSHALL"]), "snapshot lost");
}

#[test]
fn a_live_key_that_goes_away_is_a_failure() {
    let server = server_with(Launch::default(), &stable_entries(MANY));
    assert_fails(export_across(&server, "export k --live", &["DEL k"]), "the key 'k' is gone");
}

#[test]
fn a_mistake_is_named_in_one_line_and_leaves_no_file() {
    let (server, dir) = (server_with(Launch::without_module(), &stable_entries(5)), TempDir::new().unwrap());
    server.client().run_all(&["SET text x", "COPY k j"]);
    for (words, status, cause) in [
        ("k", 1, "add --copy to export a copy, which takes server memory, or --live to"),
        ("kk --live", 1, "the key 'kk' does not exist"),
        ("k \x1b[2J --live", 1, r"the key '\u{1b}[2J' does not exist"),
        ("text --copy", 1, "cannot read the key 'text': WRONGTYPE"),
        ("k j --copy", 2, "--copy takes one key"),
        ("k --copy --live", 2, "cannot be used with"),
        ("k --live --count 0", 2, "count should be greater than 0"),
        ("k --live --min nan", 2, "--min takes a score"),
        ("k --live --where h:* LIKE a", 2, "--where takes EQ"),
        ("k --live --where h:* MIN a", 2, "--where needs a number"),
        ("k --live --\x1b[2J", 2, "unexpected argument"),
        ("--live", 2, "<KEY>"),
    ] {
        assert_ends(
            on(&server, &format!("export -o out {words}")).current_dir(&dir).output().unwrap(),
            status,
            cause,
        );
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 0, "{words}");
    }
    mistaken(&mut on(&server, "export k --live --resume"), "--output");
}

#[test]
fn a_file_that_is_replaced_keeps_its_mode() {
    let (server, dir) = (server_with(Launch::default(), &stable_entries(5)), TempDir::new().unwrap());
    let out = dir.path().join("out");
    for mode in [0o664, 0o400] {
        fs::write(&out, "old").unwrap();
        fs::set_permissions(&out, PermissionsExt::from_mode(mode)).unwrap();
        success(on(&server, "export k --live -o").arg(&out));
        assert_eq!(out.metadata().unwrap().permissions().mode() & 0o777, mode);
        assert_eq!(entries_of(&fs::read_to_string(&out).unwrap()), stable_entries(5));
    }
}

#[test]
fn an_interrupt_removes_the_copy() {
    let server = server_with(Launch::without_module(), &stable_entries(MANY));
    for (name, number) in [("INT", 2), ("TERM", 15)] {
        let mut export = on(&server, "export k --copy").spawn().unwrap();
        export.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        assert_eq!(server.client().get::<usize>("DBSIZE"), 2);
        success(&mut shell(&format!("kill -{name} {}", export.id())));
        assert_eq!(export.wait().unwrap().signal(), Some(number));
        assert_eq!(server.client().get::<usize>("DBSIZE"), 1);
    }
}

#[test]
fn bounds_filters_and_values_are_flags() {
    for launch in [Launch::default(), Launch::without_module()] {
        let server = launch.tcp().start();
        let setup = ["ZADD k -1 a 2 b 3 c 4 d", "ZADD j 5 a", "SADD s b c", "HSET h:b n 7", "HSET h:c n 9"];
        server.client().run_all(&setup);
        for (words, members) in [
            ("--min (-1 --max 3", "bc"),
            ("--min -inf --max (3 --rev", "ba"),
            ("--match [ad] --count 1 --max-scan 2", "ad"),
            ("--prefix c", "c"),
            ("--prefix z", ""),
            ("--in s --except b", "c"),
            ("--not-in s --among a --among b", "a"),
            ("--where h:*->n min (7", "c"),
            ("j", "abcda"),
            ("j --distinct", "abcd"),
        ] {
            let entries = entries_of(&success(&mut on(&server, &format!("export k {words} --live"))));
            assert_eq!(
                Vec::from_iter(entries.into_iter().flat_map(|entry| entry.member)),
                members.as_bytes(),
                "{words}"
            );
        }
        let words = "export k --copy --max 2 --get h:*->n";
        let json = "{\"member\":\"a\",\"score\":-1.0,\"values\":[null]}\n{\"member\":\"b\",\"score\":2.0,\"values\":[\"7\"]}\n";
        assert_eq!(success(&mut on(&server, words)), json);
        assert_eq!(
            success(on(&server, words).args(["--format", "CSV"])),
            "member,score,h:*->n\na,-1,\nb,2,7\n"
        );
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly_and_a_full_device_does_not() {
    let server = server_with(Launch::default(), &stable_entries(MANY));
    let export = format!("$ZPAGE -p {} export k --copy", server.port());
    assert_eq!(entries_of(&success(&mut shell(&format!("{export} | head -n 1")))), stable_entries(MANY)[..1]);
    for output in [">/dev/full", "-o /dev/full"] {
        refused(&mut shell(&format!("{export} {output}")), "No space left");
    }
    assert_eq!(server.client().get::<usize>("DBSIZE"), 1);
}
