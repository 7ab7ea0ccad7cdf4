//! Server CPU for a page, beside what people do without zpage. Prints Markdown.
//!
//! Arguments pick sections by name. docs/benchmark.md gives the method.

mod changes;
mod contenders;
mod data;
mod filters;
mod history;
mod merged;
mod meter;
mod options;
mod scale;
mod single;
mod waiting;
mod worst;

use harness::{Launch, Server};

use meter::Meter;

type Section = fn(&mut Meter);

const SECTIONS: [(&str, Section); 15] = [
    ("ties", single::ties),
    ("cached", single::cached),
    ("shapes", single::shapes),
    ("growth", single::growth),
    ("options", options::options),
    ("merge", merged::merge),
    ("get", merged::get),
    ("filters", filters::filters),
    ("waiting", waiting::waiting),
    ("snapshots", history::snapshots),
    ("late", history::late),
    ("changes", changes::changes),
    ("scale", scale::scale),
    ("large", worst::large),
    ("worst", worst::worst),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let names = SECTIONS.map(|(name, _)| name);
    assert!(wanted.iter().all(|name| names.contains(&name.as_str())), "the sections are {names:?}");

    println!("{}", Server::describe());
    for (name, section) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            // The time limit would cut short the calls that are measured for being slow.
            let args = if matches!(name, "large" | "worst") { "max-call-ms 0" } else { "" };
            // Rehashing after a bulk load would be charged to whoever is being timed.
            let server = Launch::with_module_args(args).config("activerehashing no").start();
            println!("\n### {name}\n");
            section(&mut Meter::new(&server));
        }
    }
}
