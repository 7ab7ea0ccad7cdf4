//! The files from which a job goes on. docs/cli.md has their format.

use std::fs::{self, File, Permissions};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::mistake::mistake;

const FORMAT: u64 = 1;

/// A job's description and the place that it has reached.
#[derive(Deserialize, Serialize)]
pub struct Stored<P> {
    format: u64,
    job: Value,
    /// This is the time that `now` in a bound stands for, in microseconds.
    now: i64,
    #[serde(flatten)]
    pub place: P,
}

impl<P: DeserializeOwned + Serialize> Stored<P> {
    pub fn new(job: Value, now: Timestamp, place: P) -> Self {
        Self { format: FORMAT, job, now: now.as_microsecond(), place }
    }

    /// It is `None` if there is no such file. One of another job is refused, with this remedy.
    pub fn read(path: &Path, job: &Value, remedy: &str) -> Result<Option<Self>> {
        let unreadable = || format!("cannot read {}", path.display());
        let fields: Value = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            json => serde_json::from_slice(&json.with_context(unreadable)?).with_context(unreadable)?,
        };
        if fields["format"] != FORMAT {
            bail!("{} is not in a format that this release reads: {remedy}", path.display());
        } else if fields["job"] != *job {
            return mistake(format!("{} is of another server, key or option: {remedy}", path.display()));
        }
        serde_json::from_value(fields).with_context(unreadable)
    }

    pub fn now(&self) -> Result<Timestamp> {
        Ok(Timestamp::from_microsecond(self.now)?)
    }

    /// A draft takes the file's place, so that a kill leaves the old file or the new.
    pub fn write(&self, path: &Path, permissions: Permissions, syncs: bool) -> std::io::Result<()> {
        let draft = beside(path, ".new");
        let mut file = File::create(&draft)?;
        file.set_permissions(permissions)?;
        file.write_all(&serde_json::to_vec(self)?)?;
        if syncs {
            file.sync_data()?;
        }
        fs::rename(draft, path)
    }
}

pub fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
