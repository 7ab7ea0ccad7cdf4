//! `zpage cursor`

use std::io::{self, Write};

use anyhow::{Context, Result};
use zpage_client::Position;

use crate::text::{printable, score};

pub fn show(cursor: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    let read =
        Position::from_cursor(cursor).context("it is no plain cursor, though it may be a sealed one")?;
    let Some(position) = read else {
        return Ok(writeln!(out, "No position: it starts a walk, or says that one has ended.")?);
    };
    writeln!(out, "score      {}", score(position.score))?;
    writeln!(out, "member     {}", printable(&position.member))?;
    let direction = position.rev.map_or("either", |rev| if rev { "highest first" } else { "lowest first" });
    writeln!(out, "direction  {direction}")?;
    if let Some(pin) = position.pin {
        writeln!(out, "pin        {}", score(pin))?;
    }
    if let Some(moment) = position.moment {
        writeln!(out, "{:11}{moment}", if moment.is_snapshot() { "snapshot" } else { "moment" })?;
    }
    Ok(())
}
