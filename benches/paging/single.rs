//! Plain `ZPAGE`, against the baseline and the alternatives.

use crate::contenders::Task;
use crate::data::{Formula, Members, Set, Ties};
use crate::meter::{Meter, PIPELINE, print_header, print_row};

pub const MILLION: usize = 1_000_000;

/// The cheapest seek and the costliest.
pub const EXTREMES: [(&str, Ties); 2] = [("no ties", Ties::Of(1)), ("huge tie", Ties::AllButEnds)];

pub fn ties(meter: &mut Meter) {
    print_header(&["Ties, cursor's member", "Baseline µs", "ZPAGE", "Script", "Client-side", "LIMIT offset"]);
    for (name, ties) in [
        ("none", Ties::Of(1)),
        ("of 10", Ties::Of(10)),
        ("of 1,000", Ties::Of(1000)),
        ("one, the whole key", Ties::Of(MILLION)),
        ("one, between two other scores", Ties::AllButEnds),
    ] {
        let set = Set::load(&mut meter.client, MILLION, ties);
        for (state, places) in [("present", &set.present), ("gone", &set.gone)] {
            let task = Task::new(&set, places);
            let tapes = [Task::baseline, Task::zpage, Task::script, Task::client_side, Task::limit_offset]
                .map(|record| record(task, meter));
            let [baseline, others @ ..] = meter.compare(tapes);
            print_row(
                &format!("{name}; {state}"),
                [baseline.micros].into_iter().chain(others.map(|cost| cost.ratio)),
            );
        }
    }
}

pub fn shapes(meter: &mut Meter) {
    print_header(&COLUMNS);
    for (name, ties) in EXTREMES {
        let set = Set::load(&mut meter.client, MILLION, ties);
        let task = Task::new(&set, &set.present);
        present_and_gone(meter, &format!("`REV`, {name}"), Task { rev: true, ..task });
        present_and_gone(meter, &format!("`COUNT 1000`, {name}"), Task { count: 1000, ..task });
        for (label, pipeline) in [("no pipeline", 1), ("pipeline of 100", 100)] {
            meter.pipeline = pipeline;
            present_and_gone(meter, &format!("{label}, {name}"), task);
        }
        meter.pipeline = PIPELINE;
    }
    let set = Set::load_formula(&mut meter.client, Formula::new(MILLION, Ties::AllButEnds, Members::Skewed));
    present_and_gone(meter, "skewed members, huge tie", Task::new(&set, &set.present));
    for (name, ties) in [("no ties", Ties::Of(1)), ("ties of 50", Ties::Of(50))] {
        let set = Set::load(&mut meter.client, 100, ties);
        present_and_gone(meter, &format!("key of 100 entries, {name}"), Task::new(&set, &set.present));
    }
}

/// Each pipeline repeats one cursor, so that the cost is instructions and not cache misses.
pub fn cached(meter: &mut Meter) {
    meter.pipeline = 32;
    print_header(&COLUMNS);
    let plain = [("", "ZPAGE k", 20)];
    for (name, ties, members, calls) in [
        (
            "no ties",
            Ties::Of(1),
            Members::Random,
            &[plain[0], (", `WITHCURSORS`", "ZPAGE k WITHCURSORS", 20)][..],
        ),
        ("ties of 10", Ties::Of(10), Members::Random, &plain),
        ("huge tie", Ties::AllButEnds, Members::Random, &[plain[0], (", `COUNT 1000`", "ZPAGE k", 1000)]),
        ("huge tie, numbered members", Ties::AllButEnds, Members::Numbered, &plain),
        ("huge tie, numbered with leading zeros", Ties::AllButEnds, Members::Padded, &plain),
        ("huge tie, skewed members", Ties::AllButEnds, Members::Skewed, &plain),
    ] {
        let set = Set::load_formula(&mut meter.client, Formula::new(MILLION, ties, members));
        let [present, gone] = [&set.present, &set.gone]
            .map(|places| -> Vec<usize> { places[..10].iter().flat_map(|&at| [at; 32]).collect() });
        for &(options, call, count) in calls {
            let task = Task { count, ..Task::new(&set, &present) };
            let tapes = [
                task.baseline(meter),
                task.call(meter, call),
                Task { places: &gone, ..task }.call(meter, call),
            ];
            let [baseline, present, gone] = meter.compare(tapes);
            print_row(&format!("{name}{options}"), [baseline.micros, present.ratio, gone.ratio]);
        }
    }
}

pub fn growth(meter: &mut Meter) {
    print_header(&COLUMNS);
    for (name, ties) in EXTREMES {
        for (size, len) in [("100,000", MILLION / 10), ("1,000,000", MILLION), ("10,000,000", MILLION * 10)] {
            let set = Set::load(&mut meter.client, len, ties);
            present_and_gone(meter, &format!("{size} entries, {name}"), Task::new(&set, &set.present));
        }
    }
}

const COLUMNS: [&str; 4] = ["Page", "Baseline µs", "Member present", "Member gone"];

fn present_and_gone(meter: &mut Meter, label: &str, task: Task) {
    let tapes =
        [task.baseline(meter), task.zpage(meter), Task { places: &task.set.gone, ..task }.zpage(meter)];
    let [baseline, present, gone] = meter.compare(tapes);
    print_row(label, [baseline.micros, present.ratio, gone.ratio]);
}
