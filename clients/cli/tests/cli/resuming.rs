//! An export to a file that is interrupted.

use std::fs;
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::Duration;

use harness::{Launch, Server, stable_entries, wait_until};
use tempfile::TempDir;

use crate::{assert_fails, entries_of, mistaken, on, refused, server_with, shell, success};

const LEN: usize = 50_000;

struct Trial {
    server: Server,
    dir: TempDir,
    words: &'static str,
}

impl Trial {
    fn new(launch: Launch, words: &'static str) -> Self {
        Self { server: server_with(launch, &stable_entries(LEN)), dir: TempDir::new().unwrap(), words }
    }

    fn export(&self, more: &str) -> Command {
        let mut export = on(&self.server, &format!("{} -o out {more}", self.words));
        export.current_dir(&self.dir);
        export
    }

    /// An export that has saved a checkpoint, and is far from its end.
    fn under_way(&self) -> Child {
        let export = self.export("--count 1").spawn().unwrap();
        wait_until("it has a checkpoint", || self.files().contains(&"out.part.json".into()));
        export
    }

    fn files(&self) -> Vec<String> {
        fs::read_dir(&self.dir)
            .unwrap()
            .map(|file| file.unwrap().file_name().into_string().unwrap())
            .collect()
    }

    fn assert_resumes(&self) {
        assert!(!self.files().contains(&"out".into()));
        success(&mut self.export("--resume"));
        assert!(entries_of(&fs::read_to_string(self.dir.path().join("out")).unwrap()) == stable_entries(LEN));
        assert_eq!(self.files(), ["out"]);
    }
}

fn kill(mut export: Child) {
    export.kill().unwrap();
    assert_eq!(export.wait().unwrap().code(), None, "it was still running");
}

fn check_kills(trial: Trial) {
    kill(trial.under_way());
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..25 {
        trial.server.client().run_all(&[
            "ZPOPMAX k 9",
            "ZPOPMIN k 9",
            &format!("ZADD k {round}00 new{round}"),
        ]);
        let export = trial.export("--resume --count 1").spawn().unwrap();
        sleep(Duration::from_micros(random.u64(..1 << 17) >> random.u8(..5)));
        kill(export);
    }
    trial.assert_resumes();
    assert_eq!(trial.server.client().get::<usize>("DBSIZE"), 1);
}

#[test]
#[ignore = "needs history"]
fn a_snapshot_goes_on_after_a_kill_at_any_point() {
    check_kills(Trial::new(Launch::default(), "export k"));
}

#[test]
fn a_copy_goes_on_after_a_kill_at_any_point() {
    check_kills(Trial::new(Launch::without_module(), "export k --copy"));
}

#[test]
#[ignore = "needs history"]
fn a_lost_snapshot_or_copy_is_not_resumed() {
    for words in ["export k", "export k --copy"] {
        let trial = Trial::new(Launch::default(), words);
        kill(trial.under_way());
        trial.server.client().run("FLUSHALL");
        trial.server.client().add("k", &stable_entries(LEN));
        refused(&mut trial.export("--resume"), "start again, without --resume");
        assert!(!trial.files().contains(&"out".into()));
        success(&mut trial.export("--count 5000"));
        assert_eq!(trial.files(), ["out"]);
    }
}

#[test]
fn a_full_disk_is_a_failure_that_can_be_resumed() {
    let trial = Trial::new(Launch::default(), "export k --copy");
    // With the signal ignored, a write past this size is cut short and fails, as on a full disk.
    let line =
        format!("trap '' XFSZ; ulimit -f 500; $ZPAGE -p {} export k --copy -o out", trial.server.port());
    refused(shell(&line).current_dir(&trial.dir), "File too large (os error 27); add --resume");
    trial.server.client().run("DEL k");
    trial.assert_resumes();
}

#[test]
fn a_lost_connection_is_a_failure_that_can_be_resumed() {
    let mut trial = Trial::new(Launch::default(), "export k --live");
    trial.server.client().run("SAVE");
    let export = trial.under_way();
    trial.server.kill();
    assert_fails(export.wait_with_output().unwrap(), "add --resume");
    trial.server.kill_and_restart();
    trial.assert_resumes();
}

#[test]
fn only_the_same_export_is_resumed_and_by_one_process() {
    let trial = Trial::new(Launch::default(), "export k --live");
    let export = trial.under_way();
    refused(&mut trial.export("--resume"), "another export is writing");
    kill(export);
    for change in ["--rev", "--min 5", "--format csv", "-n 1", "other"] {
        mistaken(&mut trial.export(&format!("--resume {change}")), "another server, key or option");
    }
    fs::write(trial.dir.path().join("out.part"), "").unwrap();
    refused(&mut trial.export("--resume"), "has lost lines");
    fs::write(trial.dir.path().join("out.part.json"), r#"{"job":"127.0.0.1:6379/0 (true)","bytes":0}"#)
        .unwrap();
    refused(&mut trial.export("--resume"), "not in a format that this release reads: start again");
}

#[test]
fn a_resumed_csv_has_one_header_and_the_old_file_stays_until_then() {
    let trial = Trial::new(Launch::default(), "export k --live --format csv");
    let out = trial.dir.path().join("out");
    fs::write(&out, "old").unwrap();
    kill(trial.under_way());
    assert_eq!(fs::read_to_string(&out).unwrap(), "old");
    success(&mut trial.export("--resume"));
    assert!(fs::read_to_string(&out).unwrap() == success(&mut on(&trial.server, trial.words)));
}
