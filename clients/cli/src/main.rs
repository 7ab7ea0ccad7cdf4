//! The command-line tool. Data goes to stdout, and all else to stderr.

mod mistake;
mod text;
mod time;

mod connect;
mod format;
mod query;
mod stored;

mod stream;

mod changes;
mod cursor;
mod export;
mod page;
mod tail;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::{ArgAction, CommandFactory, Parser, Subcommand};

/// These are the flags that mend some errors, by the starts of those.
const REMEDIES: [(&str, &str); 3] = [
    ("zpage needs the native way", ": add --way native"),
    ("invalid peer certificate: certificate not valid for name", ": give such a name to --sni"),
    ("received fatal alert: CertificateRequired", ": add --cert and --key"),
];

/// Exports, mirrors, tails and pages the sorted sets of Redis and Valkey.
///
/// It works with the zpage module and without. The exit status is 0 on success, 2 for a mistake in the arguments, and
/// 1 for any other failure.
#[derive(Parser)]
#[command(name = "zpage", version, disable_help_flag = true)]
struct Arguments {
    #[command(subcommand)]
    action: Action,
    /// Print help
    #[arg(long, global = true, action = ArgAction::HelpLong)]
    help: Option<bool>,
    #[command(flatten)]
    server: connect::Server,
}

#[derive(Subcommand)]
enum Action {
    /// Write out keys as they were at one moment
    Export(export::Export),
    /// Print a key, and then each change to it, removals too
    Changes(changes::Changes),
    /// Print entries as they arrive, late ones included
    Tail(tail::Tail),
    /// Show one page as a table, and the command for the next
    Page(page::Page),
    /// Show what a cursor holds
    Cursor { cursor: String },
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

fn run(arguments: Arguments) -> anyhow::Result<()> {
    match arguments.action {
        Action::Export(export) => export.run(&arguments.server),
        Action::Changes(changes) => changes.run(&arguments.server),
        Action::Tail(tail) => tail.run(&arguments.server),
        Action::Page(page) => page.run(&arguments.server),
        Action::Cursor { cursor } => cursor::show(&cursor),
        Action::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "zpage", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
    }
}

fn main() -> ExitCode {
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => return refuse(&error),
    };
    match run(arguments) {
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_none_or(|error| error.kind() != ErrorKind::BrokenPipe) =>
        {
            let is_cause = |start| error.chain().any(|cause| cause.to_string().starts_with(start));
            let remedy = REMEDIES.iter().find(|(start, _)| is_cause(start)).map_or("", |(_, remedy)| remedy);
            text::report(&format!("{error:#}{remedy}"));
            if mistake::is_mistake(&error) { ExitCode::from(2) } else { ExitCode::FAILURE }
        }
        // The reader of the output may have had enough.
        _ => ExitCode::SUCCESS,
    }
}

/// Clap's message has the cause in its first paragraph, and can quote the user's control characters.
fn refuse(error: &clap::Error) -> ExitCode {
    let message = error.to_string();
    let Some(cause) = message.strip_prefix("error: ").and_then(|rest| rest.split("\n\n").next()) else {
        error.exit()
    };
    text::report(&format!("{} (see --help)", Vec::from_iter(cause.split_whitespace()).join(" ")));
    ExitCode::from(2)
}
