//! `zpage changes`

use std::io::{self, IsTerminal};

use anyhow::{Result, anyhow};
use zpage_client::Error;

use crate::connect::Server;
use crate::format::{Columns, Format};
use crate::mistake::mistake;
use crate::query::Query;
use crate::stream::{State, Stream, reporting_retries, say_what_is_awaited, stop_when_unread};

/// Such a page holds the server for about a millisecond.
const PAGE_ROWS: usize = 2000;

#[derive(clap::Args)]
#[command(mut_arg("keys", |keys| keys.help("The one sorted set. With the format resp its copy is deleted first, so pipe to another server or add --into")))]
pub struct Changes {
    #[command(flatten)]
    state: State,
    /// The rows to ask for in one call
    #[arg(long, value_name = "ROWS", default_value_t = PAGE_ROWS)]
    count: usize,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    query: Query,
}

impl Changes {
    pub fn run(self, server: &Server) -> Result<()> {
        let Self { state, count, format, mut query } = self;
        let formatter =
            format.formatter(&query, Columns::default(), None, io::stdout().is_terminal())?.of_changes();
        let mut stream = Stream::open(state, "changes", server, &mut query, &formatter)?;
        let [key] = query.keys()[..] else { return mistake("changes takes one key") };
        let (options, pager) = (query.options()?.count(count).cursor(stream.cursor()), server.connect()?);
        say_what_is_awaited(&pager, server, &query)?;
        let pages = pager.changes(key, reporting_retries(options))?;
        stop_when_unread(pages.stopper());
        for page in pages {
            let page = page.map_err(explained)?;
            stream.write(&formatter.changes(page.reset, &page.items)?, page.cursor)?;
        }
        Ok(())
    }
}

fn explained(error: Error) -> anyhow::Error {
    match error {
        Error::NoChanges(cause) => anyhow!("{cause}: tail and page --watch work on any server"),
        other => other.into(),
    }
}
