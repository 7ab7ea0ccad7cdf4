//! `zpage tail`

use std::io::{self, IsTerminal};

use anyhow::Result;
use zpage_client::Position;

use crate::connect::Server;
use crate::format::{Columns, Format};
use crate::query::Query;
use crate::stream::{State, Stream, reporting_retries, say_what_is_awaited, stop_when_unread};
use crate::text::report;

const PAGE_ENTRIES: usize = 500;
const NO_HISTORY: &str = "this server keeps no history, so an entry can be missed that lands behind the last 100 while the tail is stopped";
const GAP: &str =
    "there is a gap: a late entry may have been missed, and the next lines may repeat earlier ones";

#[derive(clap::Args)]
pub struct Tail {
    /// First print the entries that are there
    #[arg(long, conflicts_with = "backlog")]
    from_start: bool,
    /// First print this many of the newest entries
    #[arg(long, value_name = "ENTRIES", default_value_t = 0)]
    backlog: usize,
    /// Print each entry when the server's clock reaches its score
    #[arg(long, requires = "time")]
    due: bool,
    #[command(flatten)]
    state: State,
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

impl Tail {
    pub fn run(self, server: &Server) -> Result<()> {
        let Self { from_start, backlog, due, state, count, format, columns, mut query } = self;
        let formatter = format.formatter(&query, columns, None, io::stdout().is_terminal())?;
        let mut stream =
            Stream::open(state, if due { "tail --due" } else { "tail" }, server, &mut query, &formatter)?;
        let mut options = columns.add_to(query.options()?.count(count));
        if let Some(unit) = query.time().filter(|_| due) {
            options = options.due(unit.due());
        }
        let pager = server.connect()?;
        say_what_is_awaited(&pager, server, &query)?;

        let end = pager.page(query.keys(), options.clone().follow().cursor("$"))?.cursor.unwrap_or_default();
        if stream.is_kept() && Position::from_cursor(&end)?.is_none_or(|end| end.moment.is_none()) {
            report(NO_HISTORY);
        }
        let newest = || pager.items(query.keys(), options.clone().rev().count(1)).next().transpose();
        let starts_with_backlog = stream.cursor().is_empty() && backlog > 0 && newest()?.is_some();
        // The start is kept at once, or a kill before the first line would move it.
        if stream.cursor().is_empty() && !starts_with_backlog {
            stream.write(&[], if from_start { "0".into() } else { end })?;
        }
        let options = reporting_retries(options.cursor(stream.cursor()));
        let pages = pager
            .follow(query.keys(), if starts_with_backlog { options.backlog(backlog) } else { options })?;
        stop_when_unread(pages.stopper());
        for page in pages {
            let page = page?;
            if page.gap {
                report(GAP);
            }
            stream.write(&formatter.entries(&page.items)?, page.cursor.unwrap_or_default())?;
        }
        Ok(())
    }
}
