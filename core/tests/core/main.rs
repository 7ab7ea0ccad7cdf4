//! Tests of whole calls, on keys in memory.

mod access;
mod bounds;
mod changes;
mod chaos;
mod charges;
mod filter_budget;
mod history;
mod history_bounds;
mod history_decoys;
mod history_edges;
mod history_room;
mod history_work;
mod late;
mod memory;
mod property;
mod refusals;
mod simulation;
mod snapshots;
mod time;
mod waiting;
mod waiting_edges;
mod waiting_work;
mod work;
