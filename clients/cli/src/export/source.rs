//! Where an export's pages come from: the server's snapshot, a copy, or the live keys.

use std::iter::from_fn;
use std::thread;

use anyhow::{Result, anyhow};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use zpage_client::{Error, Options, Snapshot, SnapshotOptions};

use super::Export;
use super::file::Progress;
use crate::connect::Pager;
use crate::mistake::mistake;
use crate::query::{Bound, Query};

const CHOICE: &str = "add --copy to export a copy, which takes server memory, or --live to export the keys as they change, \
    which can miss or repeat an entry whose score changes";

pub type Page = zpage_client::Page<Vec<u8>>;

pub struct Source<'a> {
    pager: &'a Pager,
    query: &'a Query,
    options: Options,
    is_live: bool,
    copy: Option<Snapshot<Vec<u8>>>,
}

impl<'a> Source<'a> {
    pub fn open(pager: &'a Pager, export: &'a Export, progress: &Progress) -> Result<Self> {
        let mut options = export.columns.add_to(export.query.options()?.count(export.count));
        options = if export.rev { options.rev() } else { options };
        options = if export.live || export.copy { options } else { options.snapshot() };
        let mut source = Self { pager, query: &export.query, options, is_live: export.live, copy: None };
        // A snapshot outlasts its keys, so a resumed export needs none.
        if progress.cursor.is_none() {
            export.query.check_keys(pager, "does not exist")?;
        }
        if export.copy {
            let [key] = export.query.keys()[..] else {
                return mistake("--copy takes one key: for several, use --live or a server with history");
            };
            let copying =
                progress.copy_key.iter().cloned().fold(range_of(export)?.copy(), SnapshotOptions::resume);
            source.copy = Some(pager.snapshot(key, copying).map_err(explained)?);
        }
        Ok(source)
    }

    /// An export that cannot be resumed removes its copy even if it is interrupted.
    pub fn open_for_once(pager: &'a Pager, export: &'a Export) -> Result<Self> {
        let signals = export.copy.then(|| Signals::new([SIGINT, SIGTERM])).transpose()?;
        let source = Self::open(pager, export, &Progress::default())?;
        if let Some((mut signals, copy_key)) = signals.zip(source.copy_key()) {
            let second_handle =
                pager.snapshot(export.query.keys()[0], SnapshotOptions::new().resume(copy_key))?;
            thread::spawn(move || {
                let signal = signals.forever().next();
                drop(second_handle);
                signal.map(emulate_default_handler)
            });
        }
        Ok(source)
    }

    pub fn copy_key(&self) -> Option<Vec<u8>> {
        self.copy.as_ref()?.copy_key().map(Into::into)
    }

    /// The pages after the cursor `start`, the empty ones too. An error ends them.
    pub fn pages(&self, start: Option<String>, wants_total: bool) -> impl Iterator<Item = Result<Page>> {
        let first = self.options.clone().cursor(start);
        let mut next = Some(if wants_total { first.with_info() } else { first });
        from_fn(move || {
            let page = self.page(next.take()?);
            let cursor = page.as_ref().ok().and_then(|page| page.cursor.as_ref());
            next = cursor.map(|cursor| self.options.clone().cursor(cursor));
            Some(page)
        })
    }

    /// Says how to go on, and leaves any copy there for that.
    pub fn after_failure(self, error: anyhow::Error, can_resume: bool) -> anyhow::Error {
        if !can_resume
            || !(error.is::<std::io::Error>() || matches!(error.downcast_ref(), Some(Error::Redis(_))))
        {
            return error;
        }
        // The copy expires by itself.
        std::mem::forget(self.copy);
        anyhow!("{error:#}; add --resume to go on")
    }

    fn page(&self, options: Options) -> Result<Page> {
        let page = match &self.copy {
            Some(copy) => copy.page(options),
            None => self.pager.page(self.query.keys(), options),
        };
        let page = page.map_err(explained)?;
        // The walk of a key that has been deleted or evicted just ends.
        if self.is_live && page.is_done() {
            self.query.check_keys(self.pager, "is gone, so the export is incomplete")?;
        }
        Ok(page)
    }
}

fn range_of(export: &Export) -> Result<SnapshotOptions> {
    let (min, max) = export.query.bounds()?;
    let options = match min {
        Bound::Inclusive(score) => SnapshotOptions::new().min(score),
        Bound::Exclusive(score) => SnapshotOptions::new().above(score),
    };
    Ok(match max {
        Bound::Inclusive(score) => options.max(score),
        Bound::Exclusive(score) => options.below(score),
    })
}

fn explained(error: Error) -> anyhow::Error {
    match error {
        Error::NoHistory(cause) => anyhow!("{cause}: {CHOICE}"),
        Error::SnapshotLost(cause) => anyhow!("{cause}: start again, without --resume"),
        other => other.into(),
    }
}
