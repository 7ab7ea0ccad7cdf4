//! `changes`, and a copy that it keeps in step.

use std::fs;
use std::process::{Child, Stdio};

use fastrand::Rng;
use harness::{Client, Cluster, Entry, Launch, Server, Way, command, entries, stable_entries, wait_until};
use tempfile::TempDir;

use crate::{Running, mistaken, on, refused, server_with};

#[test]
#[ignore = "needs history"]
fn a_listing_and_a_removal_in_each_format() {
    let server = server_with(Launch::default(), &[Entry::new(1.0, "a"), Entry::new(2.0, "=b")]);
    let mut json = Running::start(&mut on(&server, "changes k --max 5"));
    let mut csv = Running::start(&mut on(&server, "changes k --format CSV --get v:*"));
    json.expect(&[r#"{"reset":true}"#, r#"{"member":"a","score":1.0}"#, r#"{"member":"=b","score":2.0}"#]);
    csv.expect(&["change,member,score,v:*", "reset,,,", "set,a,1,", "set,'=b,2,"]);
    server.client().run_all(&["MULTI", "ZREM k a", "ZADD k 9 =b", "EXEC"]);
    json.expect(&[r#"{"member":"a","score":null}"#, r#"{"member":"=b","score":null}"#]);
    csv.expect(&["remove,a,,", "set,'=b,9,"]);
    assert_eq!([json.kill(), csv.kill()], ["", ""]);
}

#[test]
fn what_it_cannot_do_is_refused() {
    let server = Launch::without_module().tcp().start();
    refused(&mut on(&server, "changes k"), "needs the module: tail and page --watch");
    mistaken(&mut on(&server, "changes a b"), "changes takes one key");
    mistaken(&mut on(&server, "changes k --into copy"), "--into needs --format resp");
}

/// The tool, and the `redis-cli` that it feeds.
struct Mirror([Child; 2]);

impl Mirror {
    fn start(from: &Server, to: &Server, dir: &TempDir) -> Self {
        let mut tool = on(from, "changes {b}k --format resp --into copy --count 100 --state state");
        let mut tool = tool.current_dir(dir).stderr(Stdio::null()).spawn().unwrap();
        let loader = to.cli().arg("--pipe").stdin(tool.stdout.take().unwrap()).stdout(Stdio::null()).spawn();
        Self([tool, loader.unwrap()])
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        _ = self.0[0].kill();
        self.0.iter_mut().for_each(|process| _ = process.wait());
    }
}

fn write_at_random(client: &mut Client, key: &str, random: &mut Rng) {
    for _ in 0..random.usize(100..400) {
        let (member, score) = (random.u16(..500), random.f64());
        client.run(&if random.bool() {
            format!("ZREM {key} m{member}")
        } else {
            format!("ZADD {key} {score} m{member}")
        });
    }
}

#[test]
#[ignore = "needs history"]
fn a_pipe_mirrors_a_key_through_kills_a_rebuild_and_a_failover() {
    let (mut cluster, target, dir) =
        (Cluster::start(Way::Module), Launch::default().start(), TempDir::new().unwrap());
    let (replica, mut client, mut random) =
        (cluster.add_known_replica("{b}"), cluster.nodes[0].client(), Rng::with_seed(1));
    let all = |client: &mut Client, key: &str| {
        entries(client.send(&command(&format!("ZRANGE {key} 0 -1 WITHSCORES"))))
    };
    let await_copy = |client: &mut Client| {
        wait_until("the keys are equal", || all(client, "{b}k") == all(&mut target.client(), "copy"));
    };
    client.add("{b}k", &stable_entries(3000));
    target.client().run("ZADD copy 1 stale");
    for _ in 0..8 {
        let _mirror = Mirror::start(&cluster.nodes[0], &target, &dir);
        wait_until("it has kept a cursor", || fs::exists(dir.path().join("state")).unwrap());
        write_at_random(&mut client, "{b}k", &mut random);
    }
    let _mirror = Mirror::start(&cluster.nodes[0], &target, &dir);
    await_copy(&mut client);
    assert_eq!(target.client().calls("del"), 1);

    write_at_random(&mut client, "{b}new", &mut random);
    client.run("RENAME {b}new {b}k");
    await_copy(&mut client);
    cluster.nodes[0].kill();
    replica.client().run("CLUSTER FAILOVER TAKEOVER");
    write_at_random(&mut replica.client(), "{b}k", &mut random);
    await_copy(&mut replica.client());
}
