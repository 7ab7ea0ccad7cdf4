//! `zpage page`

mod next;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use comfy_table::{Table, presets};
use zpage_client::Options;

use crate::connect::{Pager, Server};
use crate::format::{Columns, Format, Item};
use crate::query::Query;
use crate::stream::{reporting_retries, stop_when_unread};
use crate::text::{printable, score};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(clap::Args)]
#[command(mut_arg("kind", |kind| kind.help("Write the entries in this format, and not as a table")))]
pub struct Page {
    /// Start after this cursor
    #[arg(long)]
    cursor: Option<String>,
    /// Page backwards from this cursor, or from the end if it is 0
    #[arg(long, value_name = "CURSOR")]
    before: Option<String>,
    /// Put this member in the middle of the page
    #[arg(long, value_name = "MEMBER")]
    around: Option<OsString>,
    /// First skip this many entries
    #[arg(long, value_name = "ENTRIES")]
    offset: Option<u64>,
    /// The page size
    #[arg(long, value_name = "ENTRIES", default_value_t = 20)]
    count: usize,
    /// Highest score first
    #[arg(long)]
    rev: bool,
    /// See the keys as they were at the first page. It needs a server with history
    #[arg(long)]
    snapshot: bool,
    /// Show the table again whenever it differs
    #[arg(long, conflicts_with_all = ["snapshot", "kind", "into"])]
    watch: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    query: Query,
}

impl Page {
    pub fn run(self, server: &Server) -> Result<()> {
        let mut options =
            self.query.options()?.count(self.count).cursor(self.cursor.as_ref()).before(self.before.as_ref());
        options = self.offset.into_iter().fold(options, Options::offset);
        options = self.around.iter().map(|member| member.as_encoded_bytes()).fold(options, Options::around);
        options = if self.rev { options.rev() } else { options };
        options = self.columns.add_to(options);
        options = if self.snapshot { options.snapshot() } else { options };
        let is_terminal = io::stdout().is_terminal();
        let formatter = self.format.formatter(&self.query, self.columns, None, is_terminal)?;
        let pager = server.connect()?;
        if self.watch {
            return self.show_each(&pager, options, is_terminal);
        }
        let page = pager.page(self.query.keys(), options)?;
        // A snapshot outlasts its keys.
        if !(self.snapshot && (self.cursor.is_some() || self.before.is_some())) {
            self.query.check_keys(&pager, "does not exist")?;
        }

        let is_backward = self.before.as_ref().is_some_and(|cursor| !cursor.is_empty());
        let flag = if is_backward { "--before" } else { "--cursor" };
        let advice = page.cursor.map_or("No more pages.".into(), |cursor| next::advice(flag, &cursor));
        if self.format.is_given() {
            io::stdout().write_all(&[formatter.header()?, formatter.entries(&page.items)?].concat())?;
            io::stdout().flush()?;
            return Ok(writeln!(io::stderr(), "{advice}")?);
        }
        Ok(writeln!(io::stdout(), "{}\n\n{advice}", self.table(&page.items))?)
    }

    fn show_each(&self, pager: &Pager, options: Options, is_terminal: bool) -> Result<()> {
        let pages = pager.watch(self.query.keys(), reporting_retries(options))?;
        stop_when_unread(pages.stopper());
        let mut shown = String::new();
        for page in pages {
            // A page can differ in what the table does not show, such as its cursor.
            let table = self.table(&page?.items);
            if table != shown {
                writeln!(io::stdout(), "{}{table}\n", if is_terminal { CLEAR_SCREEN } else { "" })?;
                shown = table;
            }
        }
        Ok(())
    }

    fn table(&self, items: &[Item]) -> String {
        let (Columns { keys, ranks }, unit) = (self.columns, self.query.time());
        let names =
            [("rank", ranks), ("member", true), ("score", true), ("time", unit.is_some()), ("keys", keys)];
        let names = names.into_iter().filter(|(_, is_there)| *is_there).map(|(name, _)| name.into());
        let mut table = Table::new();
        table
            .load_preset(presets::NOTHING)
            .set_header(names.chain(self.query.patterns().into_iter().map(printable)));
        table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
        for item in items {
            let cells = [
                item.rank.map(|rank| rank.to_string()),
                Some(printable(&item.member)),
                Some(score(item.score)),
                unit.map(|unit| unit.date(item.score)),
                keys.then(|| printable(&item.keys.join(&b' '))),
            ];
            let values = item.values.iter().map(|value| value.as_deref().map_or("(nil)".into(), printable));
            table.add_row(cells.into_iter().flatten().chain(values));
        }
        table.trim_fmt()
    }
}
