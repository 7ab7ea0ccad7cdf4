//! What the client packages and the command-line tool cost. Prints Markdown.

#[allow(dead_code)]
#[path = "../../tests/clients/adapter.rs"]
mod adapter;
mod export;
mod mirror;
mod rooms;

use harness::{Client, Cluster, Entry, Launch, Server, Way, repository};
use serde_json::{Value, json};

use adapter::{Adapter, merged, program};

const DRIVERS: [&str; 5] = ["python_redis", "node_ioredis", "go_redis", "java_lettuce", "rust_blocking"];
const ENTRIES: usize = 100_000;
const PAGES: usize = 500;
const ROUNDS: usize = 21;

fn load(server: &Server, tie: usize) -> Vec<Entry> {
    let entry = |n: usize| Entry::new((1_700_000_000_000 + n / tie * 1000) as f64, format!("post:{n:014}"));
    let entries: Vec<Entry> = (0..ENTRIES).map(entry).collect();
    server.client().add("k", &entries);
    entries
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The seconds that the application takes for `PAGES` pages.
fn time(adapter: &mut Adapter, options: &Value) -> f64 {
    seconds(adapter, json!({"options": options}))
}

fn seconds(adapter: &mut Adapter, request: Value) -> f64 {
    let answer = adapter.exchange(&merged(json!({"do": "time", "keys": ["k"], "times": PAGES}), request));
    answer["seconds"].as_f64().unwrap_or_else(|| panic!("{answer}"))
}

/// The first's microseconds for a page, and the second's multiple of that.
fn compare(mut round: impl FnMut() -> [f64; 2]) -> (f64, f64) {
    // The first half lets the compilers of Java and Node warm up.
    let rounds = Vec::from_iter((0..4 * ROUNDS).map(|_| round())).split_off(2 * ROUNDS);
    let micros = median(rounds.iter().map(|[first, _]| first * 1e6 / PAGES as f64).collect());
    (micros, median(rounds.iter().map(|[first, second]| second / first).collect()))
}

fn page() {
    println!("| Driver | Its `ZRANGE`, µs | A page from the module, × that | Without the module, × that |");
    println!("|---|--:|--:|--:|");
    let servers = [Launch::default(), Launch::without_module()].map(|launch| launch.tcp().start());
    let middle = servers.each_ref().map(|server| load(server, 1).swap_remove(ENTRIES / 2));
    let zrange = json!({"zrangeFrom": middle[0].score.to_string()});
    let options = json!({"cursor": middle[0].cursor(false), "withScores": true});
    for driver in DRIVERS {
        let [(micros, module), (_, native)] = servers.each_ref().map(|server| {
            let mut adapter = Adapter::start(driver, server, json!({}));
            compare(|| [seconds(&mut adapter, zrange.clone()), time(&mut adapter, &options)])
        });
        println!("| {driver} | {micros:.0} | {module:.2} | {native:.2} |");
    }
}

/// For one page: the server's microseconds inside commands, and how often it reads from a socket.
fn server_cost(client: &mut Client, command: &str, work: impl FnOnce()) -> (f64, f64) {
    client.run("CONFIG RESETSTAT");
    work();
    let reads: f64 = client.info("stats", "total_reads_processed");
    let stats: String = client.info("commandstats", &format!("cmdstat_{command}"));
    let micros: f64 =
        stats.split(',').find_map(|field| field.strip_prefix("usec=")).unwrap().parse().unwrap();
    (micros / PAGES as f64, reads / PAGES as f64)
}

fn native() {
    println!(
        "| Ties | Bare `ZRANGE`, µs | Native, × that | Its round trips | Script, × that |\n|---|--:|--:|--:|--:|"
    );
    for tie in [1, 10] {
        let server = Launch::without_module().tcp().start();
        let (entries, mut client, mut bare) = (load(&server, tie), server.client(), server.client());
        let [mut native, mut script] =
            [None, Some("script")].map(|way| Adapter::start("go_redis", &server, json!({"way": way})));
        let rounds: Vec<[f64; 4]> = (0..ROUNDS)
            .map(|round| {
                let at = &entries[ENTRIES / 2 + round];
                let options = json!({"cursor": at.cursor(false), "withScores": true});
                assert_eq!(native.ask("page", &["k"], options.clone())["way"], "native");
                let zrange = format!("ZRANGE k {} +inf BYSCORE LIMIT 0 20 WITHSCORES", at.score);
                let (base, _) =
                    server_cost(&mut client, "zrange", || (0..PAGES).for_each(|_| drop(bare.run(&zrange))));
                let (micros, trips) = server_cost(&mut client, "zrange", || _ = time(&mut native, &options));
                let (scripted, _) =
                    server_cost(&mut client, "evalsha_ro", || _ = time(&mut script, &options));
                [base, micros / base, trips, scripted / base]
            })
            .collect();
        let [base, native, trips, script] =
            [0, 1, 2, 3].map(|at| median(rounds.iter().map(|round| round[at]).collect()));
        let ties = if tie == 1 { "none" } else { "of 10" };
        println!("| {ties} | {base:.1} | {native:.2} | {trips:.1} | {script:.1} |");
    }
}

fn sealing() {
    println!("| Driver | Plain cursors, µs | Sealed, × that |\n|---|--:|--:|");
    let server = Launch::default().tcp().start();
    load(&server, 1);
    for driver in DRIVERS {
        let mut pagers = [None, Some(["a secret of thirty-two bytes or more"])].map(|secrets| {
            let mut adapter = Adapter::start(driver, &server, json!({"secrets": secrets}));
            let first = adapter.ask("page", &["k"], json!({"offset": ENTRIES / 2}));
            (adapter, json!({"withScores": true, "cursor": first["cursor"]}))
        });
        let (micros, ratio) = compare(|| pagers.each_mut().map(|(adapter, options)| time(adapter, options)));
        println!("| {driver} | {micros:.0} | {ratio:.2} |");
    }
}

fn in_python(file: &str, server: &Server) {
    let mut python = program("python-run");
    python.arg(repository().join("benches/clients").join(file)).arg(server.port().to_string());
    assert!(python.status().unwrap().success());
}

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    println!("{}", Server::describe());
    let sections: [(&str, fn()); 8] = [
        ("page", page),
        ("native", native),
        ("sealing", sealing),
        ("across-slots", || in_python("across_slots.py", &Cluster::start(Way::Module).nodes[0])),
        ("look-back", || in_python("look_back.py", &Launch::without_module().tcp().start())),
        ("rooms", rooms::rooms),
        ("export", export::export),
        ("mirror", mirror::mirror),
    ];
    for (name, section) in sections {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n### {name}\n");
            section();
        }
    }
}
