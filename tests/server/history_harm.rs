//! History does not harm its server, whatever its clients send.

use harness::Server;

use crate::history_writes::{open, read};
use crate::snapshots::players;
use crate::waiting::stat;

#[test]
#[ignore = "needs history"]
fn a_connection_with_no_touch_runs_its_commands() {
    let server = Server::start();
    let mut client = server.client();
    for switch_on in ["CLIENT NO-TOUCH ON", "MULTI; client no-touch on; ZADD k 8 p3; EXEC"] {
        for is_before_history in [true, false] {
            let mut untouching = server.client();
            let mut run = |lines: &str| lines.split("; ").for_each(|line| _ = untouching.run(line));
            run(if is_before_history { switch_on } else { "PING" });
            let cursor = open(&mut client, "k", 5);
            run("ZADD k 7 p2");
            run(switch_on);
            for lines in ["PING", "ZADD k 9 p1", "MULTI; ZPOPMAX k; EXEC"] {
                client.run_all(&["ZINCRBY k 1 p4", "MULTI", "ZINCRBY k 1 p4", "EXEC"]);
                run(lines);
            }
            match read(&mut client, "k", &cursor) {
                Ok(entries) => assert_eq!(entries, players(5)),
                Err(error) => assert!(error.starts_with("ERR snapshot lost"), "{error}"),
            }
            assert_eq!(client.get::<u8>("ZCARD k"), 5);
        }
    }
    assert_eq!(stat(&server, "panics"), 0);
}
