//! Filtered pages, beside what people do without them.

use harness::{Entry, Value, command, entries, is_at_least, parse, script_call};

use crate::contenders::items;
use crate::data::{Set, Ties};
use crate::meter::{Meter, Recorder, Tape, print_header, print_row};
use crate::single::MILLION;

pub fn filters(meter: &mut Meter) {
    if !is_at_least(7, 0) {
        return println!("Most filters need Redis 7.0.");
    }
    print_header(&["Filter", "Beside", "That, µs", "ZPAGE, × that", "Script, × that"]);
    let set = Set::load(&mut meter.client, MILLION, Ties::Of(1));
    walks(meter, &set);
    friends(meter, &set);
    distinct(meter, &set);
    prefix(meter);
}

fn text(entry: &Entry) -> String {
    entry.member.escape_ascii().to_string()
}

/// Whether an entry is among one in `every`, by its random digits.
fn is_one_in(every: u64, entry: &Entry) -> bool {
    u64::from_str_radix(&text(entry)[8..15], 16).unwrap().is_multiple_of(every)
}

fn add_set(meter: &mut Meter, key: &str, members: impl Iterator<Item = Entry>) {
    for chunk in members.map(|entry| entry.member).collect::<Vec<_>>().chunks(10_000) {
        meter.client.send::<Value>(command("SADD").arg(key).arg(chunk));
    }
}

/// `fetch` is given the words before the keys: the module's, and then the script's.
fn row<T>(
    meter: &mut Meter,
    label: &str,
    beside: Tape,
    places: &[T],
    fetch: impl Fn(&mut Recorder, &str, &T),
) {
    let name = if label.contains("DISTINCT") { "ZMPAGE" } else { "ZPAGE" };
    let script = format!("{} {}", script_call(), if name == "ZPAGE" { "1" } else { "" });
    let [module, script] =
        [name, &script].map(|call| meter.record(places, |server, at| fetch(server, call, at)));
    let [beside, module, script] = meter.compare([beside, module, script]);
    print_row(label, [beside.micros, module.ratio, script.ratio]);
}

/// Beside a client that knows beforehand how many entries it needs, and reads only those.
fn walks(meter: &mut Meter, set: &Set) {
    for every in [2, 100] {
        let members = (0..set.len).map(|index| set.entry(index)).filter(|entry| is_one_in(every, entry));
        add_set(meter, &format!("s{every}"), members);
    }
    for entry in set.present.iter().flat_map(|&at| set.after(at, 200, false)) {
        meter.client.run(&format!("SET v:{} {}", text(&entry), u8::from(is_one_in(2, &entry))));
    }
    for (label, filter, every, test, prefix) in [
        ("`IN`, half pass | `ZRANGE` and `SMISMEMBER`", "IN s2", 2, "SMISMEMBER s2", ""),
        ("`IN`, 1% pass | the same", "IN s100", 100, "SMISMEMBER s100", ""),
        ("`WHERE`, half pass | `ZRANGE` and `MGET`", "WHERE v:* EQ 1", 2, "MGET", "v:"),
        ("`MATCH`, 1 in 16 pass | `ZRANGE`", "MATCH *0????", 16, "", ""),
    ] {
        let needed = |&at: &usize| {
            let mut read = set.after(at, every as usize * 60, false);
            let passing = read.iter().enumerate().filter(|(_, entry)| is_one_in(every, entry));
            let (indexes, page): (Vec<usize>, Vec<Entry>) =
                passing.take(20).map(|(n, e)| (n, e.clone())).unzip();
            read.truncate(indexes[19] + 1);
            (set.entry(at), read, page)
        };
        let places: Vec<_> = set.present.iter().map(needed).collect();
        let beside = meter.record(&places, |server, (from, read, _)| {
            let range = format!("ZRANGE k ({} +inf BYSCORE LIMIT 0 {} WITHSCORES", from.score, read.len());
            assert_eq!(&entries(server.run(&range)), read);
            if !test.is_empty() {
                let args: String = read.iter().map(|entry| format!(" {prefix}{}", text(entry))).collect();
                assert_eq!(parse::<Vec<u64>>(server.run(&format!("{test}{args}"))).iter().sum::<u64>(), 20);
            }
        });
        row(meter, label, beside, &places, |server, call, (from, _, page)| {
            let reply = server.run(&format!("{call} k CURSOR {} {filter} WITHSCORES", from.cursor(false)));
            assert_eq!(&entries(items(reply)), page);
        });
    }
}

fn friends(meter: &mut Meter, set: &Set) {
    let places: Vec<(usize, Vec<Entry>)> =
        (0..16).map(|n| (n, set.take((n * 97..).step_by(4900), 200))).collect();
    for (n, friends) in &places {
        add_set(meter, &format!("friends{n}"), friends.iter().cloned());
    }
    let beside = meter.record(&places, |server, (n, friends)| {
        assert_eq!(&entries(server.run(&format!("ZINTER 2 k friends{n} WEIGHTS 1 0 WITHSCORES"))), friends);
    });
    row(meter, "`IN`, 200 friends | `ZINTER`", beside, &places, |server, call, (n, friends)| {
        assert_eq!(entries(items(server.run(&format!("{call} k IN friends{n} WITHSCORES")))), friends[..20]);
    });
    let in_set = meter.record(&places, |server, (n, friends)| {
        assert_eq!(entries(items(server.run(&format!("ZPAGE k IN friends{n} WITHSCORES")))), friends[..20]);
    });
    row(meter, "`AMONG`, 200 friends | `ZPAGE` with `IN`", in_set, &places, |server, call, (_, friends)| {
        let list = friends.iter().map(text).collect::<Vec<_>>().join(" ");
        assert_eq!(
            entries(items(server.run(&format!("{call} k AMONG 200 {list} WITHSCORES")))),
            friends[..20]
        );
    });
}

/// Ten feeds of 1,000, each of which reposts half of the next one later on.
fn distinct(meter: &mut Meter, set: &Set) {
    let posts = set.take(0..set.len, 10_000);
    let mut keys = "10".to_owned();
    for feed in 0..10 {
        let reposts: Vec<Entry> = posts
            .iter()
            .skip(feed + 1)
            .step_by(20)
            .map(|post| Entry::new(post.score + 5.5, &*post.member))
            .collect();
        meter.client.add(&format!("f{feed}"), posts.iter().skip(feed).step_by(10).chain(&reposts));
        keys += &format!(" f{feed}");
    }
    let beside = meter.record(&[5000], |server, &at| {
        server.run(&format!("ZUNIONSTORE union {keys} AGGREGATE MIN"));
        let page = server.run(&format!("ZRANGE union {} {} WITHSCORES", at + 1, at + 20));
        assert_eq!(entries(page), posts[at + 1..][..20]);
    });
    let places: Vec<usize> = (2500..7500).step_by(101).collect();
    row(meter, "`DISTINCT`, 10 keys of 1,500 | `ZUNIONSTORE`", beside, &places, |server, call, &at| {
        let reply =
            server.run(&format!("{call} {keys} DISTINCT CURSOR {} WITHSCORES", posts[at].cursor(false)));
        assert_eq!(entries(items(reply)), posts[at + 1..][..20]);
    });
}

fn prefix(meter: &mut Meter) {
    let set = Set::load(&mut meter.client, MILLION, Ties::Of(MILLION));
    let with_page = |&at: &usize| {
        let prefix = text(&set.entry(at))[..6].to_owned();
        let first = (0..at).rfind(|&index| !text(&set.entry(index)).starts_with(&prefix)).unwrap() + 1;
        (prefix, set.take(first.., 20).iter().map(text).collect())
    };
    let places: Vec<(String, Vec<String>)> = set.present.iter().map(with_page).collect();
    let beside = meter.record(&places, |server, (prefix, page)| {
        let reply = server.run(&format!("ZRANGE k [{prefix} ({prefix}~ BYLEX LIMIT 0 20"));
        assert_eq!(&parse::<Vec<String>>(reply), page);
    });
    row(meter, "`PREFIX`, one score | `ZRANGE BYLEX`", beside, &places, |server, call, (prefix, page)| {
        assert_eq!(&parse::<Vec<String>>(items(server.run(&format!("{call} k PREFIX {prefix}")))), page);
    });
}
