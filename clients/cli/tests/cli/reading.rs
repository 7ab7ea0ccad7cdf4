//! `page`, `cursor`, `tail` and the help.

use std::io::{BufRead, BufReader};

use harness::{Entry, Launch, wait_until};

use crate::{entries_of, on, refused, shell, success, zpage};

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
    refused(&mut on(&server, "page k --cursor junk"), "invalid cursor");
}

#[test]
fn a_cursor_is_shown_without_a_server() {
    let shown = success(zpage("cursor").arg(format!(" {}\n", Entry::new(1.5, "ann").cursor(true))));
    assert_eq!(shown, "score      1.5\nmember     ann\ndirection  highest first\n");
    assert!(success(&mut zpage("cursor 0")).starts_with("No position"));
    refused(&mut zpage("cursor AY8lyvAbXhLRPI--hNSO63ex"), "may be a sealed one");
}

#[test]
fn a_tail_gets_late_entries_outlives_a_restart_and_ends_with_its_pipe() {
    for (launch, words) in [(Launch::default(), "tail k"), (Launch::without_module(), "tail k --from-start")]
    {
        let mut server = launch.tcp().config("appendonly yes\nappendfsync always").start();
        server.client().run("ZADD k 5 old");
        let mut tail = on(&server, words).spawn().unwrap();
        let mut lines = BufReader::new(tail.stdout.take().unwrap()).lines();
        let mut expect = |member: &str| {
            assert_eq!(entries_of(&lines.next().unwrap().unwrap())[0].member, member.as_bytes())
        };
        wait_until("it has caught up", || {
            server.client().calls("zcount") + server.client().calls("zpage") > 2
        });
        if words.ends_with("start") {
            expect("old");
        }
        for (write, member) in [("ZADD k 9 new", "new"), ("ZADD k 7 late", "late")] {
            server.client().run(write);
            expect(member);
        }
        server.kill_and_restart();
        server.client().run("ZADD k 10 after");
        expect("after");
        drop(lines);
        server.client().run("ZADD k 11 unread");
        assert!(tail.wait().unwrap().success());
    }
}

#[test]
fn there_is_help_and_completion() {
    assert!(success(&mut zpage("--help")).starts_with("Exports, tails and pages"));
    let help = success(&mut zpage("export --help"));
    assert!(help.starts_with("Write out keys") && help.contains("-h, --host"), "{help}");
    success(&mut shell(
        "source <($ZPAGE completions bash) && complete -p zpage && $ZPAGE completions fish | grep -c resume",
    ));
}
