//! Finds the library under test, and builds it so that it is never stale.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// `ZPAGE_MODULE`, or else the release build.
pub fn module() -> &'static Path {
    static MODULE: LazyLock<PathBuf> = LazyLock::new(|| match env::var_os("ZPAGE_MODULE") {
        Some(path) => Path::new(&path).canonicalize().expect("ZPAGE_MODULE"),
        None => build(&["--release"]),
    });
    &MODULE
}

/// Runs `cargo build` with `args`, and returns the shared library that it made last.
pub fn build(args: &[&str]) -> PathBuf {
    let output = Command::new(env!("CARGO"))
        .args(["build", "--quiet", "--message-format=json-render-diagnostics"])
        .args(args)
        .current_dir(repository())
        .stderr(Stdio::inherit())
        .output()
        .expect("cargo runs");
    assert!(output.status.success(), "cargo build {args:?} failed");
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<serde_json::Value>()
        .map(Result::unwrap)
        .filter(|message| message["target"]["crate_types"][0] == "cdylib")
        .last()
        .and_then(|message| message["filenames"][0].as_str().map(PathBuf::from))
        .expect("cargo names the library")
}
