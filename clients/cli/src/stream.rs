//! What the actions without an end share: their output, their state, and their end.

use std::fs::Permissions;
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::thread;

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use serde::{Deserialize, Serialize};
use serde_json::json;
use zpage_client::{FollowOptions, Options, Stopper};

use crate::connect::{Pager, Server};
use crate::format::Formatter;
use crate::query::{Query, exists};
use crate::stored::{Stored, cannot_write};
use crate::text::{printable, report};

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct State {
    /// Keep the cursor in this file, and go on from it if it is there. A kill can repeat a line, and loses none
    #[arg(long = "state", value_name = "FILE")]
    path: Option<PathBuf>,
}

#[derive(Deserialize, Serialize)]
struct Place {
    cursor: String,
}

/// Writes lines, and only then the cursor that comes after them.
pub struct Stream {
    path: Option<PathBuf>,
    stored: Stored<Place>,
    /// It is empty once it is written, and for a job that goes on.
    header: Vec<u8>,
}

impl Stream {
    /// The server is no part of the job, so that it can go on after a failover.
    pub fn open(
        state: State,
        action: &str,
        server: &Server,
        query: &mut Query,
        formatter: &Formatter,
    ) -> Result<Self> {
        let job = json!({
            "action": action, "db": server.db()?, "entries": query.description(), "output": formatter.description(),
        });
        let read = |path: &PathBuf| Stored::read(path, &job, "remove it to start again");
        let (stored, header) = match state.path.as_ref().map(read).transpose()?.flatten() {
            Some(stored) => (stored, Vec::new()),
            None => (Stored::new(job, query.now, Place { cursor: String::new() }), formatter.header()?),
        };
        query.now = stored.now()?;
        Ok(Self { path: state.path, stored, header })
    }

    pub fn is_kept(&self) -> bool {
        self.path.is_some()
    }

    /// It is empty for a new job.
    pub fn cursor(&self) -> &str {
        &self.stored.place.cursor
    }

    pub fn write(&mut self, lines: &[u8], cursor: String) -> Result<()> {
        let mut out = io::stdout().lock();
        out.write_all(&[&std::mem::take(&mut self.header), lines].concat())?;
        out.flush()?;
        self.stored.place.cursor = cursor;
        let Some(path) = &self.path else { return Ok(()) };
        // A cursor shows a member.
        self.stored.write(path, Permissions::from_mode(0o600), false).with_context(|| cannot_write(path))
    }
}

pub fn reporting_retries(options: Options) -> FollowOptions {
    FollowOptions::new(options).on_retry(|error| report(&format!("trying again after: {error}")))
}

/// A quiet key gives no write that could fail.
pub fn stop_when_unread(stopper: Stopper) {
    thread::spawn(move || {
        let out = io::stdout();
        let mut watched = [PollFd::new(&out, PollFlags::empty())];
        if retry_on_intr(|| poll(&mut watched, None)).is_ok()
            && watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
        {
            stopper.stop();
        }
    });
}

/// A mistyped key or database would look just like a quiet one.
pub fn say_what_is_awaited(pager: &Pager, server: &Server, query: &Query) -> Result<()> {
    for key in query.keys().into_iter().filter(|_| io::stderr().is_terminal()) {
        let state = if exists(pager, key)? { "exists" } else { "does not exist yet" };
        report(&format!(
            "waiting on the key '{}' in database {}, which {state}",
            printable(key),
            server.db()?
        ));
    }
    Ok(())
}
