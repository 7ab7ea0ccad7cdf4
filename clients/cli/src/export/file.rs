//! An export's file, which gets its name only when it is whole.
//!
//! The lines go to `FILE.part`. Now and then they are synced, and a checkpoint then takes the place of the last one in
//! `FILE.part.json`. So a checkpoint never counts lines that a crash has lost, and lines beyond it are dropped.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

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

#[derive(Deserialize, Serialize)]
struct Checkpoint {
    job: String,
    bytes: u64,
    progress: Progress,
}

pub struct PartialFile {
    file: File,
    path: PathBuf,
    job: String,
    saved_at: Option<Instant>,
}

impl PartialFile {
    pub fn open(path: &Path, job: String, resumes: bool) -> Result<(Self, Progress)> {
        // A link stays, and the file that it names is replaced.
        let path = path.canonicalize().unwrap_or(path.into());
        let part = beside(&path, ".part");
        let file =
            File::options().create(true).append(true).open(&part).with_context(|| cannot_write(&part))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("another export is writing {}", part.display()),
            locked => locked.with_context(|| format!("cannot lock {}", part.display()))?,
        }
        // Whoever may not read the file that is replaced may not read the new one either.
        if let Ok(existing) = path.metadata()
            && !existing.permissions().readonly()
        {
            file.set_permissions(existing.permissions()).with_context(|| cannot_write(&part))?;
        }
        let checkpoint = if resumes { read_checkpoint(&path)? } else { None };
        let (bytes, progress) = match checkpoint {
            Some(checkpoint) => {
                ensure!(
                    checkpoint.job == job,
                    "{} is of another server, key or option: start again, without --resume",
                    part.display()
                );
                ensure!(
                    checkpoint.bytes <= file.metadata()?.len(),
                    "{} has lost lines: start again, without --resume",
                    part.display()
                );
                (checkpoint.bytes, checkpoint.progress)
            }
            None => remove_checkpoint(&path).map(|()| Default::default())?,
        };
        file.set_len(bytes).with_context(|| cannot_write(&part))?;
        Ok((Self { file, path, job, saved_at: None }, progress))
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
        fs::rename(beside(&self.path, ".part"), &self.path).with_context(|| cannot_write(&self.path))
    }

    fn save(&self, progress: &Progress) -> io::Result<()> {
        self.file.sync_data()?;
        let checkpoint = Checkpoint {
            job: self.job.clone(),
            bytes: self.file.metadata()?.len(),
            progress: progress.clone(),
        };
        let draft = beside(&self.path, ".part.json.new");
        let mut file = File::create(&draft)?;
        file.set_permissions(self.file.metadata()?.permissions())?;
        file.write_all(&serde_json::to_vec(&checkpoint)?)?;
        file.sync_data()?;
        fs::rename(draft, beside(&self.path, ".part.json"))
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

fn read_checkpoint(path: &Path) -> Result<Option<Checkpoint>> {
    let file = beside(path, ".part.json");
    let unreadable = || format!("cannot read {}", file.display());
    match fs::read(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        json => serde_json::from_slice(&json.with_context(unreadable)?).with_context(unreadable),
    }
}

fn remove_checkpoint(path: &Path) -> Result<()> {
    let file = beside(path, ".part.json");
    match fs::remove_file(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", file.display())),
    }
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
