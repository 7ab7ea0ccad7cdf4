//! Which histories give way when there is no room for another.

use model::cursor_json;
use zpage_core::error::Loss;
use zpage_core::history::MaxMemory;

use crate::history::{WHOLE, open, rest};
use crate::memory::{Primary, words};
use crate::snapshots::{board, page};

const LIMIT: usize = 20_000;

/// A server with the key `k`, and with rooms that have one entry each.
fn with_rooms() -> Primary {
    let mut server = board(20, &format!("max-history-bytes {LIMIT}"));
    (0..100).for_each(|room| server.write(&format!("ZADD room{room} 5 first")));
    server
}

/// A new follower's cursor, if the key has a history.
fn follow(server: &mut Primary, key: &str) -> Option<String> {
    Some(page(server, &format!("ZPAGE {key} FOLLOW")).0)
        .filter(|cursor| cursor_json(cursor)["moment"].is_string())
}

/// Follows rooms until one gets no history.
fn fill(server: &mut Primary, rooms: std::ops::Range<usize>) -> Vec<String> {
    rooms.map_while(|room| follow(server, &format!("room{room}"))).collect()
}

fn has_gap(server: &mut Primary, room: usize, cursor: &str) -> bool {
    cursor_json(&page(server, &format!("ZPAGE room{room} FOLLOW CURSOR {cursor}")).0)["gap"] == true
}

#[test]
fn histories_in_use_take_half_of_the_limit_and_then_no_new_one_starts() {
    let mut server = with_rooms();
    let cursors = fill(&mut server, 0..100);
    assert!((LIMIT * 9 / 20..=LIMIT / 2).contains(&server.history_bytes()), "{}", server.history_bytes());
    server.wait(60);
    assert_eq!(follow(&mut server, "room99"), None);
    let refusal = server.call(&words("ZPAGE k SNAPSHOT")).unwrap_err();
    assert!(refusal.starts_with("ERR SNAPSHOT needs history") && refusal.contains("zpage.max-history-bytes"));
    assert!(cursors.iter().enumerate().all(|(room, cursor)| !has_gap(&mut server, room, cursor)));
}

#[test]
fn after_a_minute_those_that_were_unused_the_longest_give_way() {
    let mut server = with_rooms();
    let cursors = fill(&mut server, 0..100);
    for room in (0..cursors.len()).rev() {
        server.wait(1);
        assert!(!has_gap(&mut server, room, &cursors[room]));
    }
    server.wait(61);
    assert_eq!(fill(&mut server, 90..93).len(), 3);
    let gaps =
        Vec::from_iter(cursors.iter().enumerate().map(|(room, cursor)| has_gap(&mut server, room, cursor)));
    assert_eq!(gaps.iter().position(|&has_gap| has_gap), Some(cursors.len() - 3));
}

#[test]
fn histories_of_missing_keys_give_way_at_once_and_those_with_changes_last() {
    let mut server = with_rooms();
    let cursor = open(&mut server);
    server.write("DEL k");
    let room = follow(&mut server, "room0").unwrap();
    server.wait(1);
    (0..500).for_each(|key| _ = page(&mut server, &format!("ZPAGE missing{key} SNAPSHOT")));
    assert!(!has_gap(&mut server, 0, &room));
    assert_eq!(rest(&mut server, &cursor), WHOLE);

    let rooms = fill(&mut server, 1..100).len();
    assert!(rest(&mut server, &cursor).starts_with("ERR snapshot lost"));
    assert_eq!(server.histories.size().unwrap().0, 1 + rooms);
}

#[test]
fn a_call_gets_a_history_for_all_its_keys_or_for_none_and_none_of_its_own_gives_way() {
    let mut server = with_rooms();
    let rooms = fill(&mut server, 0..100).len();
    server.wait(61);
    let merge = |rooms: std::ops::Range<usize>| {
        format!(
            "ZMPAGE {} {}FOLLOW",
            rooms.len(),
            String::from_iter(rooms.map(|room| format!("room{room} ")))
        )
    };
    let has_moment =
        |server: &mut Primary, call: &str| cursor_json(&page(server, call).0)["moment"].is_string();
    assert!(!has_moment(&mut server, &merge(0..rooms + 1)));
    assert_eq!(server.histories.size().unwrap().0, rooms);
    assert!(has_moment(&mut server, &merge(1..rooms + 1)));
    assert_eq!(server.histories.size().unwrap().0, rooms);
}

#[test]
fn history_gives_way_before_the_command_that_finds_the_server_full() {
    let mut server = board(2000, "");
    let max = MaxMemory { bytes: 10_000_000, is_cache: false };
    server.memory = Some((max, 0));
    server.configure("");
    let cursor = open(&mut server);
    server.write("ZPOPMAX k 1900");
    server.announce(&words("PING"));
    let held = server.history_bytes();

    server.memory = Some((max, max.bytes - 2 * held - 1000));
    server.announce(&words("SET x 1"));
    assert_eq!((server.history_bytes(), &*rest(&mut server, &cursor)), (held, WHOLE));
    server.memory = Some((max, max.bytes - held));
    server.announce(&words("SET x 1"));
    assert!(server.history_bytes() <= held / 2);
    assert!(rest(&mut server, &cursor).contains("maxmemory"));
}

#[test]
fn under_a_lower_limit_the_histories_that_may_give_way_keep_to_half_of_it() {
    let mut server = with_rooms();
    fill(&mut server, 0..100);
    server.wait(61);
    server.configure(&format!("max-history-bytes {}", LIMIT * 3 / 5));
    assert!((LIMIT / 4..=LIMIT * 3 / 10).contains(&server.history_bytes()), "{}", server.history_bytes());
}

#[test]
fn a_full_history_has_room_for_the_forecast_of_a_write() {
    let mut server = board(20, "max-history-bytes 100000");
    for n in 0..300 {
        open(&mut server);
        server.write(&format!("ZADD k 99 {n:0500}"));
    }
    let cursor = open(&mut server);
    server.write(&format!("ZADD k 99 {:04000}", 0));
    assert_eq!(rest(&mut server, &cursor), WHOLE);
}

#[test]
fn a_history_whose_snapshots_are_lost_gives_way_at_once() {
    let mut server = with_rooms();
    let has_room = |room: &usize| server.call(&words(&format!("ZPAGE room{room} SNAPSHOT"))).is_ok();
    assert!((0..100).take_while(has_room).count() < 90);
    server.histories.on_new_data(Loss::Swapped, |_, _| true);
    assert_eq!(fill(&mut server, 90..100).len(), 10);
}
