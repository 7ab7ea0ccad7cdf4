//! Large calls, and the costliest that the default limits allow.

use harness::{Entry, Value, command, entries, is_at_least, parse};

use crate::contenders::items;
use crate::data::{Formula, Members, Ties};
use crate::meter::{Meter, Tape, median, print_header, print_row};

const KEYS: usize = 1024;
const COUNT: usize = 10_000;
const LEN: usize = COUNT + 2000;

/// Copies `set` into `keys` keys, and gives `numkeys` and their names.
fn copies(meter: &mut Meter, name: &str, keys: usize, set: &[Entry]) -> String {
    meter.client.add(&format!("{name}0"), set);
    (1..keys).for_each(|key| _ = meter.client.run(&format!("COPY {name}0 {name}{key}")));
    (0..keys).fold(keys.to_string(), |list, key| format!("{list} {name}{key}"))
}

fn random_set(len: usize, ties: Ties) -> Vec<Entry> {
    let formula = Formula::new(len, ties, Members::Random);
    (0..len).map(|index| formula.entry(index)).collect()
}

pub fn large(meter: &mut Meter) {
    print_header(&["First call; second call", "First, ms", "Second, × that"]);
    let row = |meter: &mut Meter, label: &str, tapes: [Tape; 2]| {
        let [first, second] = meter.compare(tapes);
        print_row(label, [first.micros / 1000.0, second.ratio]);
        meter.client.run("FLUSHALL SYNC");
    };

    let set = random_set(COUNT, Ties::Of(2500));
    let keys = copies(meter, "k", 200, &set);
    let union = meter.record(&[()], |server, ()| {
        assert_eq!(entries(server.run(&format!("ZUNION {keys} AGGREGATE MIN WITHSCORES"))), set);
    });
    let merge = meter.record(&[()], |server, ()| {
        assert_eq!(entries(items(server.run(&format!("ZMPAGE {keys} COUNT {COUNT} WITHSCORES")))), set);
    });
    row(meter, "`ZUNION` of 200 equal keys of 10,000, in ties of 2,500; `ZMPAGE` of it all", [union, merge]);

    meter.client.run("CONFIG SET zset-max-ziplist-entries 100000");
    let tapes = [2000, 8000].map(|len| {
        let set = random_set(len, Ties::AllButEnds);
        let keys = copies(meter, &format!("k{len}:"), 20, &set);
        meter.record(&[()], |server, ()| {
            let call = format!("ZMPAGE {keys} CURSOR {} COUNT {len} WITHSCORES", set[100].cursor(false));
            assert_eq!(entries(items(server.run(&call))), set[101..]);
        })
    });
    row(meter, "`ZMPAGE` of a tie in 20 listpacks of 2,000; of 8,000", tapes);
    meter.client.run("CONFIG SET zset-max-ziplist-entries 128");

    if is_at_least(7, 0) {
        let tapes = [100_000, 1_000_000].map(|size| {
            for member in 0..200 {
                meter.client.run(&format!("ZADD k 0 {member}"));
                meter.client.send::<()>(command(&format!("SET {size}:{member}")).arg(vec![b'x'; size]));
            }
            meter.record(&[()], |server, ()| {
                let rows: Vec<Vec<Vec<u8>>> =
                    parse(items(server.run(&format!("ZPAGE k COUNT 200 GET {size}:*"))));
                assert_eq!(rows.iter().map(|row| row[1].len()).sum::<usize>(), size * 200);
            })
        });
        row(meter, "`GET` of 200 values of 100 KB; of 1 MB", tapes);
    }
}

/// With the limit, the figure is the longest of three calls, and includes sending any reply.
fn worst_row(meter: &mut Meter, label: &str, tape: Tape) {
    let unlimited = median((0..3).map(|_| meter.time(&tape, 1)));
    let limited = is_at_least(7, 0).then(|| {
        meter.client.run("CONFIG SET zpage.max-call-ms 250");
        let longest = (0..3).map(|_| meter.time(&tape, 1)).fold(0.0, f64::max);
        meter.client.run("CONFIG SET zpage.max-call-ms 0");
        longest
    });
    print_row(label, [unlimited].into_iter().chain(limited).map(|micros| micros / 1000.0));
}

pub fn worst(meter: &mut Meter) {
    // Every key holds the same entries, and the cursors stand deep in a tie where no member is.
    let formula = Formula::new(LEN, Ties::AllButEnds, Members::Skewed);
    let set: Vec<Entry> = (0..LEN).map(|index| formula.entry(index)).collect();
    let merge = format!("ZMPAGE {}", copies(meter, "k", KEYS, &set));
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
    let gets: String = (0..64).map(|field| format!(" GET h:*->f{field}")).collect();

    print_header(&["Call", "With `max-call-ms 0`, ms", "By default, ms"]);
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
        if call.contains(" GET ") && !is_at_least(7, 0) {
            continue;
        }
        let tape = meter.record(&[()], |server, ()| {
            let rows: Vec<Vec<Value>> = parse(items(server.run(&format!("{call} COUNT {count}"))));
            let members = rows.into_iter().map(|mut row| parse::<Vec<u8>>(row.swap_remove(0)));
            assert!(members.eq(set[1000..1000 + count].iter().map(|entry| entry.member.clone())));
        });
        worst_row(meter, label, tape);
    }
    let set = random_set(100_020, Ties::Of(1));
    let call = format!("ZMPAGE {} OFFSET 99999 MAXSCAN 100000 WITHSCORES", copies(meter, "j", 32, &set));
    let tape =
        meter.record(&[()], |server, ()| assert_eq!(entries(items(server.run(&call))), set[99_999..][..20]));
    worst_row(meter, "`OFFSET 99999` in a merge of 32 equal keys", tape);
    meter.client.run("FLUSHALL SYNC");
    if is_at_least(7, 0) {
        worst_filters(meter);
        meter.client.run("FLUSHALL SYNC");
        worst_values(meter);
    }
}

/// Every entry passes all filters but the last, so that each runs until the budget is out.
fn worst_filters(meter: &mut Meter) {
    let set = random_set(110_000, Ties::AllButEnds);
    meter.client.add("k", &set);
    meter.client.run("SADD allowed value");
    for Entry { member, .. } in &set {
        meter.client.run(&format!("HSET h:{} f value", member.escape_ascii()));
    }
    let long: Vec<Entry> =
        (0..1000).map(|n| Entry::new(n.into(), format!("{n}{}", "a".repeat(700_000)))).collect();
    long.chunks(100).for_each(|chunk| meter.client.add("long", chunk));
    meter.client.add("short", &set[..1000]);
    for Entry { member, .. } in &set[..1000] {
        meter.client.send::<()>(command(&format!("SET v:{}", member.escape_ascii())).arg(&long[0].member));
    }

    let conditions = format!("{} WHERE h:*->f NOTIN allowed", "WHERE h:*->f IN allowed ".repeat(15));
    let glob = format!("*{}b*", "a".repeat(1000));
    for (label, call) in [
        ("16 `WHERE`s that read hashes, and no entry passes", format!("ZPAGE k {conditions}")),
        ("the same, with `MAXSCAN 100000`", format!("ZPAGE k {conditions} MAXSCAN 100000")),
        ("a `MATCH` of 1 KB on members of 700 KB", format!("ZPAGE long MATCH {glob}")),
        ("a `WHERE` on values of 700 KB", "ZPAGE short WHERE v:* EQ b".into()),
    ] {
        let tape = meter.record(&[()], |server, ()| {
            let (cursor, page): (String, Vec<Value>) = parse(server.run(&call));
            assert!(cursor != "0" && page.is_empty());
        });
        worst_row(meter, label, tape);
    }
}

fn worst_values(meter: &mut Meter) {
    meter.client.run("ZADD one 1 a");
    meter.client.send::<()>(command("SET v:a").arg(vec![b'a'; 50_000_000]));
    let conditions = format!("WHERE v:* MATCH *{} ", "a".repeat(1000)).repeat(16);
    let tape = meter.record(&[()], |server, ()| {
        assert_eq!(parse::<Vec<String>>(items(server.run(&format!("ZPAGE one {conditions}")))), ["a"]);
    });
    worst_row(meter, "16 `WHERE`s with a `MATCH` of 1 KB, on one value of 50 MB", tape);

    // The reply would be 12.8 GB, so the last value is one that the caller may not read.
    for member in 0..1000 {
        meter.client.run(&format!("ZADD many {member} {member}"));
        meter.client.send::<()>(command(&format!("SET v:{member}")).arg(vec![b'x'; 200_000]));
    }
    meter.client.run("ACL SETUSER default resetkeys ~many ~v:*");
    let call = format!("ZPAGE many COUNT 1000 {} GET denied:*", "GET v:* ".repeat(63));
    let tape = meter.record(&[()], |server, ()| assert!(server.error(&call).starts_with("NOPERM")));
    worst_row(meter, "64 `GET`s of 200 KB for 1,000 entries, up to the start of the reply", tape);
}
