//! `zpage export`

mod file;
mod source;

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;
use std::{mem, thread};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use self::file::{PartialFile, Progress};
use self::source::{Page, Source};
use crate::connect::{Pager, Server};
use crate::format::{Columns, Format, Formatter};
use crate::query::Query;
use crate::stored::cannot_write;

/// Such a page holds the server for about a millisecond.
const PAGE_ENTRIES: usize = 2000;
/// One command makes the whole copy.
const COPY_TIMEOUT: Duration = Duration::from_secs(30);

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
    columns: Columns,
    #[command(flatten)]
    query: Query,
}

impl Export {
    pub fn run(mut self, server: &Server) -> Result<()> {
        // A mistake in the arguments comes before any failure of the server.
        _ = self.query.options()?;
        let Some(path) = self.output.clone() else { return self.stream(server, io::stdout().lock()) };
        // A device or a pipe must not be replaced by a file.
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            return self.stream(server, File::create(&path).with_context(|| cannot_write(&path))?);
        }
        let (formatter, pager) = (self.formatter(false)?, self.connect(server)?);
        // The lines depend on all of these, so a resumed export must have the same.
        let job = json!({
            "action": "export", "server": server.name()?, "live": self.live, "copy": self.copy, "rev": self.rev,
            "entries": self.query.description(), "output": formatter.description(),
        });
        let (mut file, progress) = PartialFile::open(&path, job, &mut self.query.now, self.resume)?;
        let source = Source::open(&pager, &self, &progress)?;
        match Self::write(&source, progress, &formatter, |lines, progress| file.append(lines, progress)) {
            Ok(()) => file.finish(),
            Err(error) => Err(source.after_failure(error, file.can_resume())),
        }
    }

    fn formatter(&self, is_for_terminal: bool) -> Result<Formatter> {
        self.format.formatter(&self.query, self.columns, self.output.as_deref(), is_for_terminal)
    }

    fn connect(&self, server: &Server) -> Result<Pager> {
        server.connect().map(|pager| if self.copy { pager.timeout(COPY_TIMEOUT) } else { pager })
    }

    fn stream(&self, server: &Server, mut out: impl Write + IsTerminal) -> Result<()> {
        let (formatter, pager) = (self.formatter(out.is_terminal())?, self.connect(server)?);
        let source = Source::open_for_once(&pager, self)?;
        Self::write(&source, Progress::default(), &formatter, |lines, _| {
            out.write_all(lines).context("cannot write the output")
        })?;
        out.flush().context("cannot write the output")
    }

    /// One thread reads the next page while this one formats and writes the last.
    fn write(
        source: &Source,
        mut progress: Progress,
        formatter: &Formatter,
        mut append: impl FnMut(&[u8], &Progress) -> Result<()>,
    ) -> Result<()> {
        let mut header = if progress.cursor.is_none() { formatter.header()? } else { Vec::new() };
        // The bar would mix with the lines.
        let bar = if formatter.is_for_terminal { ProgressBar::hidden() } else { ProgressBar::no_length() };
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
                append(&[mem::take(&mut header), formatter.entries(&page.items)?].concat(), &progress)?;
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
