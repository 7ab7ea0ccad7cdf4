//! `zpage tail`

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use zpage_client::FollowOptions;

use crate::connect::Server;
use crate::format::{Format, Formatter};
use crate::query::Query;
use crate::text::report;

const PAGE_ENTRIES: usize = 500;

#[derive(clap::Args)]
pub struct Tail {
    /// First print the entries that are there
    #[arg(long)]
    from_start: bool,
    /// The entries to ask for in one call
    #[arg(long, value_name = "ENTRIES", default_value_t = PAGE_ENTRIES)]
    count: usize,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    query: Query,
}

impl Tail {
    pub fn run(self, server: &Server) -> Result<()> {
        let options = self.query.options()?.count(self.count).cursor(if self.from_start { "0" } else { "$" });
        let options =
            FollowOptions::new(options).on_retry(|error| report(&format!("trying again after: {error}")));
        let (pages, mut out) = (server.connect()?.follow(self.query.keys(), options)?, io::stdout().lock());
        let formatter = Formatter { format: self.format, is_for_terminal: out.is_terminal() };
        out.write_all(&formatter.header(&self.query.patterns())?)?;
        for page in pages {
            out.write_all(&formatter.lines(&page?.items)?)?;
            out.flush()?;
        }
        Ok(())
    }
}
