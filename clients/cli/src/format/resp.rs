//! Commands that make another key follow the rows.

use super::Row;
use crate::text;

/// A command of this many rows holds the server for well under a millisecond.
const ROWS_OF_A_COMMAND: usize = 200;

pub fn commands<'a>(reset: bool, rows: impl Iterator<Item = Row<'a>>, key: &[u8]) -> Vec<u8> {
    let (mut commands, rows) = (redis::pipe(), Vec::from_iter(rows));
    if reset {
        commands.del(key);
    }
    let runs = rows.chunk_by(|row, next| row.score.is_some() == next.score.is_some());
    for run in runs.flat_map(|run| run.chunks(ROWS_OF_A_COMMAND)) {
        commands.cmd(if run[0].score.is_some() { "ZADD" } else { "ZREM" }).arg(key);
        for row in run {
            commands.arg(row.score.map(text::score)).arg(row.member);
        }
    }
    commands.get_packed_pipeline()
}
