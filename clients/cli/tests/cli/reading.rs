//! `page`, `cursor` and the help.

use harness::{Entry, Launch};

use crate::{Running, mistaken, on, refused, shell, success, zpage};

#[test]
fn a_page_ends_with_the_command_for_the_next() {
    let server = Launch::default().tcp().start();
    server.client().run_all(&["ZADD -it's 1 a 2 b 2.5 c 4 d 5 e", "ACL SETUSER ann on >s3cret ~* +@all"]);
    let words = format!(
        "page -u redis://ann:s3cret@127.0.0.1:{} --offset=1 --count 2 --rev --ranks -- -it's",
        server.port()
    );
    let first = success(&mut zpage(&words));
    let (table, next) = first.split_once("\n\nNext page: ").unwrap();
    assert_eq!(table, "rank  member  score\n1     d       4\n2     c       2.5");
    assert!(!next.contains("s3cret"), "{next}");
    let second = success(shell(next).env("REDISCLI_AUTH", "s3cret"));
    assert_eq!(second, "rank  member  score\n3     b       2\n4     a       1\n\nNo more pages.\n");

    let around = success(&mut on(&server, "page --around c --count 1 -- -it's"));
    assert!(around.contains("\nc  ") && !around.contains("--around"), "{around}");
    assert!(success(&mut on(&server, "page --before 0 --count 1 -- -it's")).contains("--before eyJ"));
    mistaken(&mut on(&server, "page k --cursor junk"), "invalid cursor");
    refused(&mut on(&server, "page typo"), "the key 'typo' does not exist");
}

#[test]
fn a_cursor_is_shown_without_a_server() {
    let shown = success(zpage("cursor").arg(format!(" {}\n", Entry::new(1.5, "ann").cursor(true))));
    assert_eq!(shown, "score      1.5\nmember     ann\ndirection  highest first\n");
    assert!(success(&mut zpage("cursor 0")).starts_with("No position"));
    mistaken(&mut zpage("cursor AY8lyvAbXhLRPI--hNSO63ex"), "may be a sealed one");
}

#[test]
fn no_way_to_give_a_password_shows_it_in_the_next_command() {
    let server = Launch::default().tcp().start();
    server.client().run_all(&["ZADD k 1 a 2 b", "ACL SETUSER ann on >s3cret ~* +@all"]);
    let (port, socket) = (server.port(), server.socket().display());
    let flags = ["-a s3cret", "-as3cret", "-ca s3cret", "--pass s3cret", "--pass=s3cret"]
        .map(|flag| format!("-p {port} --user ann {flag}"));
    let urls = [
        format!("-uredis://ann:s3cret@127.0.0.1:{port}"),
        format!("--url=unix://{socket}?user=ann&pass=s3cret"),
    ];
    for words in flags.into_iter().chain(urls) {
        let first = success(&mut zpage(&format!("page k --count 1 {words}")));
        let next = first.split_once("Next page: ").unwrap().1;
        assert!(!next.contains("s3cret") && next.contains("REDISCLI_AUTH"), "{next}");
        assert!(success(shell(next).env("REDISCLI_AUTH", "s3cret")).contains("\nb  "));
    }
}

#[test]
fn scores_that_are_times_are_bounded_and_shown_by_date() {
    let server = Launch::default().tcp().start();
    server.client().run("ZADD k 1600000000 old 1700000000 a 1700003600.25 b 9e9 far inf never");
    let page = |words: &str| on(&server, &format!("page k {words}"));
    assert_eq!(
        success(&mut page("--time s --min 2023-11-14 --max NOW --keys")),
        "member  score          time                     keys\n\
         a       1700000000     2023-11-14T22:13:20Z     k\n\
         b       1700003600.25  2023-11-14T23:13:20.25Z  k\n\nNo more pages.\n"
    );
    let rows =
        page("--time S --min (2023-11-15T00:13:20+02:00 --max 9e9 --format csv --ranks").output().unwrap();
    assert_eq!(
        String::from_utf8(rows.stdout).unwrap(),
        "member,score,rank\nb,1700003600.25,2\nfar,9000000000,3\n"
    );
    assert_eq!(rows.stderr, b"No more pages.\n");
    mistaken(&mut page("--min 2023-11-14"), "with --time");
    mistaken(&mut page("--time s --min 2023-13-01"), "a date such as");
    mistaken(&mut page("--time s --min 2023-11-14[Asia/Tokyo]"), "a date such as");
}

#[test]
fn a_watched_table_is_shown_again_when_it_differs() {
    let server = Launch::without_module().tcp().start();
    server.client().run("ZADD k 9 ann 8 bob");
    let mut watch = Running::start(&mut on(&server, "page k --watch --rev --count 1"));
    watch.expect(&["member  score", "ann     9", ""]);
    server.client().run("ZREM k ann");
    watch.expect(&["member  score", "bob     8", ""]);
    drop(watch.lines);
    assert!(watch.process.wait().unwrap().success());
}

#[test]
fn there_is_help_and_completion() {
    assert!(success(&mut zpage("--help")).starts_with("Exports, mirrors, tails and pages"));
    let help = success(&mut zpage("export --help"));
    assert!(help.starts_with("Write out keys") && help.contains("-h, --host"), "{help}");
    success(&mut shell(
        "source <($ZPAGE completions bash) && complete -p zpage && $ZPAGE completions fish | grep -c resume",
    ));
}
