//! Each kind of work is charged at about its cost. A little of it leaves the clock alone, and much of it starts it.

use model::{Data, Entry, Stored};

use crate::bounds::{long_members, with_values};
use crate::memory::{clock, words};
use crate::time::{equal_keys, timed};
use crate::work::{tied, with_key};

/// It makes the keys and the call for an amount of work.
type Kind = fn(usize) -> (Data, String);

fn with_set(len: usize) -> Data {
    let mut data = with_key(tied(2000, 1));
    data.put("in", Stored::Set((0..len).map(|n| n.to_string().into()).collect()));
    data
}

fn in_a_deep_tie(len: usize) -> (Data, String) {
    (with_key(tied(len + 100, len + 99)), format!("ZPAGE k OFFSET 50 COUNT {len}"))
}

fn merge(keys: usize, len: usize, options: &str) -> (Data, String) {
    let (data, call) = equal_keys(keys, len);
    (data, format!("{call} {options}"))
}

#[test]
fn the_clock_starts_only_past_the_work_of_an_ordinary_page() {
    let kinds: [(&str, usize, usize, Kind); 17] = [
        ("scanned entries", 1500, 3000, |n| (with_key(tied(n, 1)), format!("ZPAGE k COUNT {n}"))),
        ("listed entries", 1100, 3000, in_a_deep_tie),
        ("cursors", 700, 1500, |n| (with_key(tied(n, 1)), format!("ZPAGE k COUNT {n} WITHCURSORS"))),
        ("long cursors", 30, 100, |n| (long_members(1, n, 1000), "ZPAGE k0 COUNT 100 WITHCURSORS".into())),
        ("values", 150, 400, |n| (with_values(n, 10), format!("ZPAGE k COUNT {n} GET s:*"))),
        ("long values", 15, 40, |n| (with_values(n, 10_000), format!("ZPAGE k COUNT {n} GET s:*"))),
        ("long names", 8, 20, |n| (long_members(1, n, 10_000), "ZPAGE k0 COUNT 100 GET s:*".into())),
        ("fields", 150, 400, |n| (with_values(n, 10), format!("ZPAGE k COUNT {n} GET h:*->f"))),
        ("long names of hashes", 8, 20, |n| {
            (long_members(1, n, 10_000), "ZPAGE k0 COUNT 100 GET h:*->f".into())
        }),
        ("scores", 700, 1500, |n| (with_key(tied(n, 1)), format!("ZPAGE k COUNT {n} GET k->*"))),
        ("seeks", 150, 400, |n| merge(n, 1, "")),
        ("long seeks", 5, 40, |n| {
            merge(n, 1, &format!("CURSOR {}", Entry::new(5.0, "x".repeat(10_000)).cursor(false)))
        }),
        ("merged entries", 100, 400, |n| merge(10, n, "COUNT 1000")),
        ("DISTINCT", 40, 120, |n| merge(10, n, "COUNT 1000 DISTINCT")),
        ("tests of a key", 500, 1400, |n| (with_key(tied(n, 1)), "ZPAGE k NOTIN k".into())),
        ("a listed set", 400, 1000, |n| (with_set(n), "ZPAGE k IN in WITHINFO".into())),
        ("looked-up members", 400, 900, |n| {
            let members: String = (0..n).map(|n| format!(" {n:06}")).collect();
            (with_key(tied(2000, 1)), format!("ZPAGE k WITHINFO AMONG {n}{members}"))
        }),
    ];
    let wrong = kinds.into_iter().filter_map(|(name, little, much, kind)| {
        let readings = [little, much].map(|amount| {
            let (data, call) = kind(amount);
            clock::measure(|| _ = timed(&data).call(&words(&call)).unwrap()).1
        });
        (readings[0] > 0 || readings[1] == 0).then(|| format!("{name}: {readings:?}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}
