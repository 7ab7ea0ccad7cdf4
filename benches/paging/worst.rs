//! The dearest calls that the default limits allow, on short members and values.

use harness::{Entry, Value, parse};

use crate::contenders::items;
use crate::data::{Formula, Members, Ties};
use crate::meter::{Meter, print_header, print_row};

const KEYS: usize = 1024;
const COUNT: usize = 10_000;
const LEN: usize = COUNT + 2000;

pub fn worst(meter: &mut Meter) {
    // Every key holds the same entries, and the cursors stand deep in a tie where no member is.
    let formula = Formula::new(LEN, Ties::AllButEnds, Members::Skewed);
    let set: Vec<Entry> = (0..LEN).map(|index| formula.entry(index)).collect();
    meter.client.add("k0", &set);
    for key in 1..KEYS {
        meter.client.run(&format!("COPY k0 k{key}"));
    }
    for Entry { member, .. } in &set {
        let fields: String = (0..64).map(|field| format!(" f{field} value")).collect();
        meter.client.run(&format!("HSET h:{}{fields}", member.escape_ascii()));
    }

    let cursor = |at: usize, padding: usize| {
        Entry::new(set[at].score, [set[at].member.clone(), vec![b'+'; padding]].concat()).cursor(false)
    };
    let window = |padding: usize| {
        format!(
            "CURSOR {} UNTIL {} MIN 1 MAX 2e12 WITHSCORES WITHCURSORS WITHINFO",
            cursor(999, padding),
            cursor(LEN - 500, padding)
        )
    };
    let (short, long) = (window(1), window(786_000));
    let merge = (0..KEYS).fold(format!("ZMPAGE {KEYS}"), |call, key| format!("{call} k{key}"));
    let gets: String = (0..64).map(|field| format!(" GET h:*->f{field}")).collect();

    print_header(&["Call", "ms"]);
    for (label, call, count) in [
        (
            "`ZPAGE COUNT 10000`, with scores, ranks, cursors and info",
            format!("ZPAGE k0 {short} WITHRANKS"),
            COUNT,
        ),
        ("the same, with 64 `GET`s of hash fields", format!("ZPAGE k0 {short} WITHRANKS {gets}"), COUNT),
        ("`ZMPAGE COUNT 20` on 1,024 keys, a search in each", format!("{merge} {short}"), 20),
        ("the same, with cursors of 1 MB", format!("{merge} {long}"), 20),
        ("`ZMPAGE COUNT 10000` on 1,024 keys that all hold the page", format!("{merge} {short}"), COUNT),
        ("all of these in one call", format!("{merge} {long} {gets}"), COUNT),
    ] {
        if call.contains(" GET ") && !harness::is_at_least(7, 0) {
            continue;
        }
        let tape = meter.record(&[()], |server, ()| {
            let rows: Vec<Vec<Value>> = parse(items(server.run(&format!("{call} COUNT {count}"))));
            let members = rows.into_iter().map(|mut row| parse::<Vec<u8>>(row.swap_remove(0)));
            assert!(members.eq(set[1000..1000 + count].iter().map(|entry| entry.member.clone())));
        });
        print_row(label, [meter.compare([tape])[0].micros / 1000.0]);
    }
}
