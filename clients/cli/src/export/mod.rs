//! `zpage export`

mod file;
mod source;

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::mpsc;
use std::{mem, thread};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};

use self::file::{PartialFile, Progress};
use self::source::{Page, Source};
use crate::connect::{Pager, Server};
use crate::format::{Format, Formatter};
use crate::query::Query;

/// Such a page holds the server for about a millisecond.
const PAGE_ENTRIES: usize = 2000;

#[derive(clap::Args)]
pub struct Export {
    /// Write to this file, which appears only when it is whole
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Go on with the export to FILE that was interrupted, or start it if there is none
    #[arg(long, requires = "output")]
    resume: bool,
    /// Read the keys as they change. An entry whose score changes meanwhile can be missed or written twice
    #[arg(long, conflicts_with = "copy")]
    live: bool,
    /// Read a copy of one key, for a server without history. Making it holds the server, and takes memory
    #[arg(long)]
    copy: bool,
    /// Highest score first
    #[arg(long)]
    rev: bool,
    /// The entries to ask for in one call
    #[arg(long, value_name = "ENTRIES", default_value_t = PAGE_ENTRIES)]
    count: usize,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    query: Query,
}

impl Export {
    pub fn run(self, server: &Server) -> Result<()> {
        let pager = server.connect()?;
        let Some(path) = &self.output else {
            let is_for_terminal = io::stdout().is_terminal();
            return self.stream(&pager, io::stdout().lock(), is_for_terminal);
        };
        // A device or a pipe must not be replaced by a file.
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            let device = File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
            return self.stream(&pager, &device, device.is_terminal());
        }
        // The lines depend on all of these, so a resumed export must have the same.
        let job =
            format!("{} {:?}", server.name()?, (self.live, self.copy, self.rev, self.format, &self.query));
        let (mut file, progress) = PartialFile::open(path, job, self.resume)?;
        let source = Source::open(&pager, &self, &progress)?;
        match self.write(&source, progress, false, |lines, progress| file.append(lines, progress)) {
            Ok(()) => file.finish(),
            Err(error) => Err(source.after_failure(error, file.can_resume())),
        }
    }

    fn stream(&self, pager: &Pager, mut out: impl Write, is_for_terminal: bool) -> Result<()> {
        let source = Source::open(pager, self, &Progress::default())?;
        self.write(&source, Progress::default(), is_for_terminal, |lines, _| {
            out.write_all(lines).context("cannot write the output")
        })?;
        out.flush().context("cannot write the output")
    }

    /// One thread reads the next page while this one formats and writes the last.
    fn write(
        &self,
        source: &Source,
        mut progress: Progress,
        is_for_terminal: bool,
        mut append: impl FnMut(&[u8], &Progress) -> Result<()>,
    ) -> Result<()> {
        let formatter = Formatter { format: self.format, is_for_terminal };
        let mut header =
            if progress.cursor.is_none() { formatter.header(&self.query.patterns())? } else { Vec::new() };
        // The bar would mix with the lines.
        let bar = if is_for_terminal { ProgressBar::hidden() } else { ProgressBar::no_length() };
        let (start, wants_total) = (progress.cursor.clone(), progress.total.is_none() && !bar.is_hidden());
        progress.copy_key = source.copy_key();
        thread::scope(|scope| {
            let (sender, pages) = mpsc::sync_channel::<Result<Page>>(1);
            scope.spawn(move || source.pages(start, wants_total).try_for_each(|page| sender.send(page).ok()));
            for (index, page) in pages.into_iter().enumerate() {
                let page = page?;
                progress.total = progress.total.or(page.info.and_then(|info| info.total));
                progress.entries += page.items.len() as u64;
                progress.cursor = page.cursor;
                append(&[mem::take(&mut header), formatter.lines(&page.items)?].concat(), &progress)?;
                show(&bar, &progress, index == 0)?;
            }
            anyhow::Ok(())
        })?;
        bar.finish();
        Ok(())
    }
}

fn show(bar: &ProgressBar, progress: &Progress, is_first: bool) -> Result<()> {
    bar.set_position(progress.entries);
    if is_first {
        let template = match progress.total {
            Some(_) => "{wide_bar} {human_pos} of {human_len}, {per_sec:0}, {eta} left",
            None => "{spinner} {human_pos}, {per_sec:0}",
        };
        progress.total.into_iter().for_each(|total| bar.set_length(total));
        bar.set_style(ProgressStyle::with_template(template)?);
        // What an earlier run wrote says nothing about the rate.
        bar.reset_eta();
    }
    Ok(())
}
