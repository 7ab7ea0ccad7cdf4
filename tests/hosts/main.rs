//! The script on servers whose Lua is not quite Redis's. `make test-hosts` installs them.

mod lua54;

use std::ops::Range;

use fastrand::Rng;
use harness::{Cmd, OtherHost, Value, command, model_reply, parse, script};
use model::suites::Suite;
use model::{Bytes, Data, Reply, Subject};

/// Runs the script by `EVALSHA`.
struct Remote {
    host: OtherHost,
    name: String,
    sha: String,
}

impl Remote {
    fn start(name: &str) -> Self {
        let mut host = OtherHost::start(name);
        Self { sha: host.client.send(command("SCRIPT LOAD").arg(script())), name: name.into(), host }
    }
}

impl Subject for Remote {
    fn load(&mut self, data: &Data, _: &mut Rng) {
        self.host.client.run("FLUSHALL");
        data.0.iter().for_each(|(key, value)| self.write(&value.command(key)));
    }

    fn write(&mut self, argv: &[Bytes]) {
        self.host.client.send::<Value>(Cmd::new().arg(argv));
    }

    fn call(&mut self, _: &Data, argv: &[Bytes]) -> Result<Reply, String> {
        let (keys, options) = keys_and_options(argv);
        let mut call = command(&format!("EVALSHA {} {}", self.sha, keys.len()));
        self.host.client.try_send(call.arg(keys).arg(options)).map(model_reply)
    }

    // Kvrocks refuses a subnormal number, sorts -0 below 0, and its ZREVRANGE leaves out members at `inf`.
    fn takes_score(&self, score: f64) -> bool {
        let is_negative_zero = score == 0.0 && score.is_sign_negative();
        self.name != "kvrocks" || !(score.is_subnormal() || is_negative_zero || score == f64::INFINITY)
    }

    fn is_resp3(&self) -> bool {
        false
    }

    fn reads_other_keys(&self) -> bool {
        true
    }
}

/// Only with several keys does the script have the limits of a merge.
fn keys_and_options(argv: &[Bytes]) -> (Vec<Bytes>, &[Bytes]) {
    if argv[0] == b"ZPAGE" {
        return (argv[1..2].to_vec(), &argv[2..]);
    }
    let (keys, options) = argv[2..].split_at(str::from_utf8(&argv[1]).unwrap().parse().unwrap());
    (keys.iter().cycle().take(keys.len().max(2)).cloned().collect(), options)
}

/// These hosts are slow, so they get a few of the usual seeds.
fn few_of(seeds: u64) -> Range<u64> {
    60..60 + seeds.div_ceil(12)
}

fn a_long_list_and_a_long_cursor_work(name: &str) {
    let mut remote = Remote::start(name);
    let long = "x".repeat(20_000);
    remote.host.client.run(&format!("ZADD k 1 7 2 {long} 3 19999 4 unlisted"));
    let list: Vec<String> = (0..20_000).map(|n| n.to_string()).collect();
    let mut page = |options: &str, list: &[String]| -> (String, Vec<String>) {
        let mut call = command(&format!("EVALSHA {} 1 k {options}", remote.sha));
        parse(remote.host.client.try_send(call.arg(list)).unwrap())
    };
    assert_eq!(page("AMONG 20000", &list).1, ["7", "19999"]);
    let (cursor, _) = page("COUNT 2", &[]);
    assert_eq!(page(&format!("CURSOR {cursor} EXCEPT 20000"), &list).1, ["unlisted"]);
}

macro_rules! on_each_host {
    ($($host:ident),*) => {
        $(mod $host {
            model::test_every_suite!(|suite: super::Suite, seeds| {
                suite(&mut super::Remote::start(stringify!($host)), super::few_of(seeds))
            });

            #[test]
            fn a_long_list_and_a_long_cursor_work() {
                super::a_long_list_and_a_long_cursor_work(stringify!($host));
            }
        })*
    };
}

on_each_host!(kvrocks, fakeredis, miniredis);
