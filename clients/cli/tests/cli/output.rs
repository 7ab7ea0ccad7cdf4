//! A member's bytes and a score's bits, in a file, a spreadsheet and a terminal.

use harness::{Entry, Launch, Server, command, entries, stable_entries};

use crate::{entries_of, mistaken, on, server_with, shell, success};

const MEMBERS: [&[u8]; 11] = [
    b"=1+1",
    b" @cmd",
    b"-2+3",
    b"\t+4",
    br#"{"id":1,"t":"x"}"#,
    b"a,\r\nb\n",
    br#"\"\\x41\"#,
    b"",
    b"\0\x07\xffa",
    b"\x1b]0;title\x07",
    "\u{9b}2J\u{7f}\u{202e}é".as_bytes(),
];

/// Also gives the entries as the server has them.
fn awkward_server(launch: Launch) -> (Server, Vec<Entry>) {
    let scores =
        [f64::NEG_INFINITY, -5.0, -0.0, 5e-324, 0.1 + 0.2, 1.0, 2.0, 3.0, 1e21, f64::MAX, f64::INFINITY];
    let given =
        Vec::from_iter(scores.into_iter().zip(MEMBERS).map(|(score, member)| Entry::new(score, member)));
    // A small key would store -0 as 0.
    let server = server_with(launch.config("zset-max-ziplist-entries 0"), &given);
    let stored = entries(server.client().send(&command("ZRANGE k 0 -1 WITHSCORES")));
    assert_eq!(stored, given);
    (server, stored)
}

fn bits(entries: &[Entry]) -> Vec<(u64, &[u8])> {
    entries.iter().map(|entry| (entry.score.to_bits(), &entry.member[..])).collect()
}

fn cells(server: &Server, words: &str) -> Vec<[Vec<u8>; 2]> {
    let output = on(server, words).output().unwrap().stdout;
    let records = csv::Reader::from_reader(&output[..]).into_byte_records();
    records.map(Result::unwrap).map(|record| [record[0].into(), record[1].into()]).collect()
}

/// What a command writes to a terminal, on both of its outputs.
pub fn on_a_terminal(server: &Server, words: &str) -> String {
    let line = format!("script -qec 'stty cols 100 rows 30; $ZPAGE -p {} {words}' /dev/null", server.port());
    success(shell(&line).env("TERM", "xterm")).replace("\r\n", "\n")
}

#[test]
fn json_and_raw_csv_read_back_to_the_same_bytes_and_bits() {
    for launch in [Launch::default(), Launch::without_module()] {
        let (server, stored) = awkward_server(launch);
        assert_eq!(bits(&entries_of(&success(&mut on(&server, "export k --live --count 2")))), bits(&stored));
        let rows = cells(&server, "export k --live --format csv --raw").into_iter();
        let read =
            rows.map(|[member, score]| Entry::new(str::from_utf8(&score).unwrap().parse().unwrap(), member));
        assert_eq!(bits(&Vec::from_iter(read)), bits(&stored));
    }
}

#[test]
fn redis_cli_loads_an_export_with_the_same_bytes_and_bits() {
    let ((server, stored), dir) = (awkward_server(Launch::default()), tempfile::TempDir::new().unwrap());
    let target = Launch::default().config("zset-max-ziplist-entries 0").start();
    success(on(&server, "export k --live --into copy -o k.RESP").current_dir(&dir));
    let commands = std::fs::File::open(dir.path().join("k.RESP")).unwrap();
    assert!(target.cli().arg("--pipe").stdin(commands).output().unwrap().status.success());
    assert_eq!(bits(&entries(target.client().send(&command("ZRANGE copy 0 -1 WITHSCORES")))), bits(&stored));

    success(on(&server, "export k --live -o k.csv").current_dir(&dir));
    assert!(std::fs::read(dir.path().join("k.csv")).unwrap().starts_with(b"member,score\n"));
    mistaken(&mut on(&server, "export k other --format resp"), "needs --into");
    mistaken(&mut on(&server, "export k --format resp --ranks"), "only members and scores");
    assert!(on_a_terminal(&server, "export k --format resp || true").contains("not for a terminal"));
}

#[test]
fn a_cell_that_a_spreadsheet_would_run_stays_text() {
    let rows = cells(&awkward_server(Launch::default()).0, "export k --live --format csv");
    for (index, (row, member)) in rows.iter().zip(MEMBERS).enumerate() {
        assert_eq!(row[0], [if index < 4 { &b"'"[..] } else { b"" }, member].concat());
    }
    assert_eq!([&rows[0][1][..], &rows[1][1], &rows[10][1]], [&b"-inf"[..], b"-5", b"inf"]);
}

#[test]
fn no_control_character_reaches_a_terminal() {
    let (server, stored) = awkward_server(Launch::default());
    let cursor = format!("cursor {}", stored[10].cursor(false));
    for words in ["export k --live", "export k --live --format csv --raw", "page k", &cursor] {
        let shown = on_a_terminal(&server, words);
        assert!(shown.contains('é') && !shown.contains('\u{202e}'), "{shown:?}");
        assert!(!shown.replace('\n', "").contains(char::is_control), "{shown:?}");
    }
    assert_eq!(bits(&entries_of(&on_a_terminal(&server, "export k --live"))), bits(&stored));
}

#[test]
fn a_terminal_gets_a_bar() {
    let server = server_with(Launch::default(), &stable_entries(5000));
    let shown = on_a_terminal(&server, "export k --live >/dev/null");
    assert!(
        shown.contains("5,000 of 5,000") && shown.contains("/s, ") && shown.contains(" left"),
        "{shown:?}"
    );
}
