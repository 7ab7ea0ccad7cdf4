//! `ZMPAGE` and `GET`, against the round trips that they replace.

use harness::{Entry, Value, command, entries, parse};

use crate::contenders::{items, members_and_scores};
use crate::data::{Formula, Members, Set, Ties, places};
use crate::meter::{Meter, PIPELINE, Tape, print_header, print_row};
use crate::single::MILLION;

/// How entries are dealt out among keys. Either way, a page draws on about 20 of them.
#[derive(Clone, Copy)]
enum Deal {
    InTurn,
    AtRandom,
}

struct Keys {
    names: Vec<String>,
    formula: Formula,
    places: Vec<usize>,
}

impl Keys {
    fn load(meter: &mut Meter, keys: usize, each: usize, ties: Ties, deal: Deal) -> Self {
        let len = keys * each;
        let formula = Formula::new(len, ties, Members::Random);
        let names: Vec<String> = (0..keys).map(|key| format!("k{each}:{key}")).collect();
        let mut indexes: Vec<usize> = (0..len).collect();
        if let Deal::AtRandom = deal {
            fastrand::Rng::with_seed(0).shuffle(&mut indexes);
        }
        for (key, name) in names.iter().enumerate() {
            let dealt = indexes[key..].iter().step_by(keys).map(|&index| formula.entry(index));
            meter.client.add(name, &dealt.collect::<Vec<_>>());
        }
        Self { names, formula, places: places(len, 1)[..PIPELINE].to_vec() }
    }

    fn list(&self) -> String {
        format!("{} {}", self.names.len(), self.names.join(" "))
    }

    fn page_from(&self, start: usize) -> Vec<Entry> {
        (start..start + 20).map(|index| self.formula.entry(index)).collect()
    }

    fn zmpage(&self, meter: &mut Meter) -> Tape {
        self.zmpage_with(meter, "")
    }

    fn zmpage_with(&self, meter: &mut Meter, option: &str) -> Tape {
        meter.record(&self.places, |server, &at| {
            let cursor = self.formula.entry(at).cursor(false);
            let reply =
                server.run(&format!("ZMPAGE {} CURSOR {cursor} COUNT 20 WITHSCORES {option}", self.list()));
            assert_eq!(members_and_scores(reply), self.page_from(at + 1));
        })
    }

    /// The baseline on each key. On a tie it starts over, so it is held to that page.
    fn pipeline(&self, meter: &mut Meter) -> Tape {
        meter.record(&self.places, |server, &at| {
            let score = self.formula.entry(at).score;
            let range = |name: &String| {
                entries(server.run(&format!("ZRANGE {name} {score} +inf BYSCORE LIMIT 0 20 WITHSCORES")))
            };
            let mut merged: Vec<Entry> = self.names.iter().flat_map(range).collect();
            merged.sort_by(|a, b| a.order(b, false));
            assert_eq!(merged[..20], self.page_from(self.formula.tie_start(at, false)));
        })
    }

    fn union(&self, meter: &mut Meter) -> Tape {
        meter.record(&self.places[..1], |server, &at| {
            server.run(&format!("ZUNIONSTORE union {}", self.list()));
            let page = entries(server.run(&format!("ZRANGE union {} {} WITHSCORES", at + 1, at + 20)));
            assert_eq!(page, self.page_from(at + 1));
        })
    }
}

pub fn merge(meter: &mut Meter) {
    print_header(&["Keys × entries", "A ZRANGE per key, µs", "ZMPAGE, × that", "ZUNIONSTORE, × that"]);
    for (label, keys, each, ties, deal) in [
        ("100 × 10,000", 100, 10_000, Ties::Of(1), Deal::InTurn),
        ("1,000 × 1,000", 1000, 1000, Ties::Of(1), Deal::InTurn),
        ("100 × 10,000, each one tie", 100, 10_000, Ties::Of(MILLION), Deal::InTurn),
        ("100 × 10,000, in ties of 2,500", 100, 10_000, Ties::Of(MILLION / 4), Deal::InTurn),
        ("the same, dealt at random", 100, 10_000, Ties::Of(MILLION / 4), Deal::AtRandom),
    ] {
        let keys = Keys::load(meter, keys, each, ties, deal);
        // The union is so slow that it would leave the others few rounds.
        let tapes = [keys.pipeline(meter), keys.zmpage(meter)];
        let [pipeline, zmpage] = meter.compare(tapes);
        let tapes = [keys.pipeline(meter), keys.union(meter)];
        print_row(label, [pipeline.micros, zmpage.ratio, meter.compare(tapes)[1].ratio]);
        meter.client.run("FLUSHALL SYNC");
    }

    println!();
    print_header(&["Growth", "100 × 10,000, µs", "100 × 100,000, × that"]);
    let sizes = [10_000, 100_000].map(|each| Keys::load(meter, 100, each, Ties::Of(1), Deal::InTurn));
    let tapes = sizes.each_ref().map(|keys| keys.zmpage(meter));
    let [small, large] = meter.compare(tapes);
    print_row("ZMPAGE", [small.micros, large.ratio]);

    println!();
    meter.client.run("FLUSHALL SYNC");
    print_header(&["Keys × entries", "ZMPAGE, µs", "With `WITHKEYS`, × that"]);
    let keys = Keys::load(meter, 10, 100_000, Ties::Of(1), Deal::AtRandom);
    let tapes = ["", "WITHKEYS"].map(|option| keys.zmpage_with(meter, option));
    let [plain, with_keys] = meter.compare(tapes);
    print_row("10 × 100,000", [plain.micros, with_keys.ratio]);
}

pub fn get(meter: &mut Meter) {
    let set = Set::load(&mut meter.client, MILLION, Ties::Of(1));
    if let Err(error) = meter.client.try_send(&command("ZPAGE k GET *")) {
        return println!("{error}");
    }
    let value = |member: &str| member.repeat(5);
    let page = |at: usize| -> Vec<String> {
        set.after(at, 20, false).iter().map(|entry| entry.member.escape_ascii().to_string()).collect()
    };
    for member in set.present.iter().flat_map(|&at| page(at)) {
        meter.client.run(&format!("SET s:{member} {}", value(&member)));
        meter.client.run(&format!("HSET h:{member} f {}", value(&member)));
    }

    print_header(&["Details of 95 bytes", "ZPAGE, then the reads, µs", "ZPAGE with GET, × that"]);
    for (label, pattern) in [("Strings, by one `MGET`", "s:*"), ("Hash fields, by 20 `HGET`", "h:*->f")] {
        let zpage = |at: usize| format!("ZPAGE k CURSOR {} COUNT 20", set.entry(at).cursor(false));
        let apart = meter.record(&set.present, |server, &at| {
            let members: Vec<String> = parse(items(server.run(&zpage(at))));
            let values = match pattern {
                "s:*" => server.run(&format!("MGET s:{}", members.join(" s:"))),
                _ => Value::Array(
                    members.iter().map(|member| server.run(&format!("HGET h:{member} f"))).collect(),
                ),
            };
            assert_eq!(
                parse::<Vec<String>>(values),
                page(at).iter().map(|member| value(member)).collect::<Vec<_>>()
            );
        });
        let together = meter.record(&set.present, |server, &at| {
            let rows: Vec<Vec<String>> = parse(items(server.run(&format!("{} GET {pattern}", zpage(at)))));
            assert_eq!(
                rows,
                page(at).into_iter().map(|member| vec![member.clone(), value(&member)]).collect::<Vec<_>>()
            );
        });
        let [apart, together] = meter.compare([apart, together]);
        print_row(label, [apart.micros, together.ratio]);
    }
}
