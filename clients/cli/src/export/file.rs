//! An export's file, which gets its name only when it is whole.
//!
//! The lines go to `FILE.part`. Now and then they are synced, and a checkpoint then takes the place of the last one in
//! `FILE.part.json`. So a checkpoint never counts lines that a crash has lost, and lines beyond it are dropped.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::stored::{Stored, beside, cannot_write};

const START_AGAIN: &str = "start again, without --resume";
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(1);

/// How far an export has come.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Progress {
    /// The next page starts here. It is `None` before the first page, and after the last.
    pub cursor: Option<String>,
    pub copy_key: Option<Vec<u8>>,
    pub entries: u64,
    pub total: Option<u64>,
}

#[derive(Default, Deserialize, Serialize)]
struct Checkpoint {
    bytes: u64,
    #[serde(flatten)]
    progress: Progress,
}

pub struct PartialFile {
    file: File,
    path: PathBuf,
    /// These are of the file that is replaced.
    permissions: Option<Permissions>,
    checkpoint: Stored<Checkpoint>,
    saved_at: Option<Instant>,
}

impl PartialFile {
    /// An export that is resumed sets `now` to that of its first run.
    pub fn open(path: &Path, job: Value, now: &mut Timestamp, resumes: bool) -> Result<(Self, Progress)> {
        // A link stays, and the file that it names is replaced.
        let path = path.canonicalize().unwrap_or(path.into());
        let (part, permissions) = (beside(&path, ".part"), path.metadata().ok().map(|old| old.permissions()));
        // Whoever may not read the file that is replaced may not read the new one either. Its owner must be able
        // to write it until it is whole.
        let mode = permissions.as_ref().map_or(0o666, |old| old.mode() | 0o600);
        let file = File::options()
            .create(true)
            .append(true)
            .mode(mode)
            .open(&part)
            .with_context(|| cannot_write(&part))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("another export is writing {}", part.display()),
            locked => locked.with_context(|| format!("cannot lock {}", part.display()))?,
        }
        if permissions.is_some() {
            file.set_permissions(Permissions::from_mode(mode)).with_context(|| cannot_write(&part))?;
        }
        let read =
            if resumes { Stored::read(&beside(&path, ".part.json"), &job, START_AGAIN)? } else { None };
        let checkpoint = match read {
            Some(checkpoint) => checkpoint,
            None => remove_checkpoint(&path).map(|()| Stored::new(job, *now, Checkpoint::default()))?,
        };
        let (bytes, progress) = (checkpoint.place.bytes, checkpoint.place.progress.clone());
        ensure!(bytes <= file.metadata()?.len(), "{} has lost lines: {START_AGAIN}", part.display());
        file.set_len(bytes).with_context(|| cannot_write(&part))?;
        *now = checkpoint.now()?;
        Ok((Self { file, path, permissions, checkpoint, saved_at: None }, progress))
    }

    /// Whether there is a checkpoint.
    pub fn can_resume(&self) -> bool {
        beside(&self.path, ".part.json").exists()
    }

    pub fn append(&mut self, lines: &[u8], progress: &Progress) -> Result<()> {
        self.file.write_all(lines).with_context(|| cannot_write(&self.path))?;
        if progress.cursor.is_some() && self.saved_at.is_none_or(|then| then.elapsed() >= CHECKPOINT_INTERVAL)
        {
            self.save(progress).with_context(|| cannot_write(&self.path))?;
            self.saved_at = Some(Instant::now());
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.file.sync_all().with_context(|| cannot_write(&self.path))?;
        remove_checkpoint(&self.path)?;
        if let Some(permissions) = self.permissions.clone() {
            self.file.set_permissions(permissions).with_context(|| cannot_write(&self.path))?;
        }
        fs::rename(beside(&self.path, ".part"), &self.path).with_context(|| cannot_write(&self.path))
    }

    fn save(&mut self, progress: &Progress) -> io::Result<()> {
        self.file.sync_data()?;
        let metadata = self.file.metadata()?;
        self.checkpoint.place = Checkpoint { bytes: metadata.len(), progress: progress.clone() };
        self.checkpoint.write(&beside(&self.path, ".part.json"), metadata.permissions(), true)
    }
}

impl Drop for PartialFile {
    /// An export that cannot be resumed leaves nothing behind. A finished one has been renamed by now.
    fn drop(&mut self) {
        if !self.can_resume() {
            _ = fs::remove_file(beside(&self.path, ".part"));
        }
        _ = fs::remove_file(beside(&self.path, ".part.json.new"));
    }
}

fn remove_checkpoint(path: &Path) -> Result<()> {
    let file = beside(path, ".part.json");
    match fs::remove_file(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", file.display())),
    }
}
