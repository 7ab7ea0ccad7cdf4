//! `zpage page`

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};

use anyhow::Result;
use comfy_table::{Table, presets};
use shell_quote::Bash;
use zpage_client::Options;

use crate::connect::Server;
use crate::format::Item;
use crate::query::Query;
use crate::text::{printable, score};

/// These flags say where a page starts, so the command for the next page has none of them.
const START_FLAGS: [&str; 4] = ["--cursor", "--before", "--around", "--offset"];

#[derive(clap::Args)]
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
    /// Show each entry's rank in its key, from 0
    #[arg(long)]
    ranks: bool,
    /// See the keys as they were at the first page. It needs a server with history
    #[arg(long)]
    snapshot: bool,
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
        options = if self.ranks { options.with_ranks() } else { options };
        options = if self.snapshot { options.snapshot() } else { options };
        let (page, mut out) = (server.connect()?.page(self.query.keys(), options)?, io::stdout().lock());

        writeln!(out, "{}\n", self.table(&page.items).trim_fmt())?;
        let flag = if self.before.as_ref().is_some_and(|cursor| !cursor.is_empty()) {
            "--before"
        } else {
            "--cursor"
        };
        match page.cursor {
            Some(cursor) => writeln!(out, "Next page: {}", command_with(flag, &cursor))?,
            None => writeln!(out, "No more pages.")?,
        }
        Ok(())
    }

    fn table(&self, items: &[Item]) -> Table {
        let (mut table, patterns) = (Table::new(), self.query.patterns().into_iter().map(printable));
        let names = self.ranks.then_some("rank").into_iter().chain(["member", "score"]).map(String::from);
        table.load_preset(presets::NOTHING).set_header(names.chain(patterns));
        table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
        for item in items {
            let values = item.values.iter().map(|value| value.as_deref().map_or("(nil)".into(), printable));
            let rank = item.rank.map(|rank| rank.to_string());
            table.add_row(rank.into_iter().chain([printable(&item.member), score(item.score)]).chain(values));
        }
        table
    }
}

/// This process's own command line, with another start.
fn command_with(flag: &str, cursor: &str) -> String {
    let (mut given, mut words) = (env::args_os().map(OsString::into_encoded_bytes), Vec::new());
    while let Some(word) = given.next().filter(|word| word != b"--") {
        match START_FLAGS.iter().find_map(|flag| word.strip_prefix(flag.as_bytes())) {
            Some(b"") => _ = given.next(),
            Some(_) => {}
            None => words.push(without_password(word)),
        }
    }
    words.extend([flag.into(), cursor.into()]);
    let keys = Vec::from_iter(given);
    words.extend((!keys.is_empty()).then(|| "--".into()).into_iter().chain(keys));
    Vec::from_iter(words.iter().map(|word| String::from_utf8_lossy(&Bash::quote_vec(word)).into_owned()))
        .join(" ")
}

/// A command that is printed gets pasted into tickets and chats.
fn without_password(word: Vec<u8>) -> Vec<u8> {
    let text = String::from_utf8_lossy(&word);
    let bare = text.find("redis").and_then(|at| {
        let mut url = redis::parse_redis_url(text[at..].trim()).filter(|url| url.password().is_some())?;
        url.set_password(None).ok().map(|()| format!("{}{url}", &text[..at]))
    });
    bare.map_or(word, String::into_bytes)
}
