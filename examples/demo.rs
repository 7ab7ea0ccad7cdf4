//! Shows a page, a filtered page and a follower. Then pages a feed full of ties while it is written
//! to, and counts what each method gets wrong. Where the server has history, it does the same with a leaderboard.

use std::collections::HashMap;
use std::thread;
use std::time::Duration;

use harness::{Client, Entry, Server, Value, entries, is_at_least};

const POSTS: usize = 2000;
const POSTS_A_SECOND: usize = 8;
const PLAYERS: usize = 2000;
const COUNT: usize = 20;

fn main() {
    let server = Server::start();
    println!("{}, with zpage loaded.\n", Server::describe());
    show_paging(&server);
    show_filter(&server);
    show_follower(&server);
    race(&mut server.client());
    if is_at_least(7, 2) {
        race_on_a_leaderboard(&mut server.client());
    }
}

/// Shows a command as `redis-cli` runs it, and returns the first string of its reply.
fn show(server: &Server, line: &str) -> String {
    println!("> {line}");
    let output = server.cli().arg("--no-raw").args(line.split(' ')).output().expect("redis-cli runs");
    let output = String::from_utf8(output.stdout).unwrap();
    println!("{output}");
    output.split('"').nth(1).unwrap_or_default().into()
}

fn show_paging(server: &Server) {
    println!("# Five posts, four of them in the same second. Read the newest two.");
    show(server, "ZADD feed 100 post:1 101 post:2 101 post:3 101 post:4 101 post:5");
    let cursor = show(server, "ZPAGE feed CURSOR 0 COUNT 2 REV");
    println!("# A new post arrives, and the one that the cursor stands on is deleted.");
    show(server, "ZADD feed 102 post:6");
    show(server, "ZREM feed post:4");
    println!("# The next page goes on in the middle of the tie all the same.");
    show(server, &format!("ZPAGE feed CURSOR {cursor} COUNT 2 REV"));
}

fn show_filter(server: &Server) {
    if server.reads_other_keys() {
        println!("# A filtered page: the newest two that the reader has not seen.");
        show(server, "SADD seen post:6 post:3");
        show(server, "ZPAGE feed COUNT 2 REV NOTIN seen");
    } else {
        println!("# A filtered page: the newest two with an odd number.");
        show(server, "ZPAGE feed COUNT 2 REV MATCH *[13579]");
    }
}

fn show_follower(server: &Server) {
    println!("# A follower starts from now.");
    let cursor = show(server, "ZPAGE feed FOLLOW CURSOR $");
    let post = || server.client().run("ZADD feed 103 post:7");
    if server.reads_other_keys() {
        println!("# It waits. A second later, another client adds post:7.");
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(Duration::from_secs(1));
                post()
            });
            show(server, &format!("BZPAGE feed 10 CURSOR {cursor}"));
        });
    } else {
        println!("# Another client adds post:7. This server cannot wait, so the follower polls.");
        post();
        show(server, &format!("ZPAGE feed FOLLOW CURSOR {cursor}"));
    }
}

/// A method of paging, newest first, and where it has got to.
enum Method {
    Offset(usize),
    ScoreOnly(f64),
    /// It has more options, and a cursor.
    Zpage(&'static str, String),
}

impl Method {
    /// The next page, and whether it is the last.
    fn next_page(&mut self, client: &mut Client, key: &str) -> (Vec<Entry>, bool) {
        let page = match self {
            Self::Offset(offset) => {
                let page = entries(
                    client.run(&format!("ZRANGE {key} {offset} {} REV WITHSCORES", *offset + COUNT - 1)),
                );
                *offset += COUNT;
                page
            }
            Self::ScoreOnly(score) => {
                let page = entries(
                    client.run(&format!("ZRANGE {key} ({score} -inf BYSCORE REV LIMIT 0 {COUNT} WITHSCORES")),
                );
                *score = page.last().map_or(*score, |last| last.score);
                page
            }
            Self::Zpage(options, cursor) => {
                let (next, items): (String, Value) = client
                    .get(&format!("ZPAGE {key} CURSOR {cursor} COUNT {COUNT} REV WITHSCORES {options}"));
                *cursor = next;
                return (entries(items), cursor == "0");
            }
        };
        let is_last = page.len() < COUNT;
        (page, is_last)
    }
}

struct Reader {
    name: &'static str,
    method: Method,
    times_seen: HashMap<Vec<u8>, usize>,
    is_done: bool,
}

fn post(number: usize) -> Entry {
    Entry::new((number / POSTS_A_SECOND) as f64, format!("post:{number:05}"))
}

/// The readers take a page each, and then `write` runs, until all are done.
fn read_side_by_side(
    client: &mut Client,
    key: &str,
    methods: [(&'static str, Method); 3],
    mut write: impl FnMut(&mut Client),
) -> [Reader; 3] {
    let mut readers =
        methods.map(|(name, method)| Reader { name, method, times_seen: HashMap::new(), is_done: false });
    while readers.iter().any(|reader| !reader.is_done) {
        for reader in readers.iter_mut().filter(|reader| !reader.is_done) {
            let page;
            (page, reader.is_done) = reader.method.next_page(client, key);
            for entry in page {
                *reader.times_seen.entry(entry.member).or_default() += 1;
            }
        }
        write(client);
    }
    readers
}

fn print_faults(readers: [Reader; 3], stayed: &[Entry]) {
    println!("{:<20}{:>6}{:>10}", "", "lost", "repeated");
    for Reader { name, times_seen, .. } in readers {
        let times = || stayed.iter().map(|entry| times_seen.get(&entry.member).copied().unwrap_or(0));
        let (lost, repeated) =
            (times().filter(|&times| times == 0).count(), times().filter(|&times| times > 1).count());
        println!("{name:<20}{lost:>6}{repeated:>10}");
    }
}

/// A writer adds and deletes posts.
fn race(client: &mut Client) {
    let (mut random, mut posted) = (fastrand::Rng::new(), POSTS);
    let mut stayed: Vec<Entry> = (0..POSTS).map(post).collect();
    client.add("timeline", &stayed);
    let methods = [
        ("offset", Method::Offset(0)),
        ("score-only cursor", Method::ScoreOnly(f64::INFINITY)),
        ("ZPAGE", Method::Zpage("", "0".into())),
    ];
    let readers = read_side_by_side(client, "timeline", methods, |client| {
        for _ in 0..random.usize(..4) {
            client.add("timeline", [&post(posted)]);
            posted += 1;
        }
        for _ in 0..random.usize(..4) {
            let deleted = stayed.swap_remove(random.usize(..stayed.len()));
            client.run(&format!("ZREM timeline {}", deleted.member.escape_ascii()));
        }
    });
    println!(
        "# Now {POSTS} posts, {POSTS_A_SECOND} to a second, read in pages of {COUNT} by three methods side by side."
    );
    println!("# Between pages, {} posts were added and {} deleted.", posted - POSTS, POSTS - stayed.len());
    println!("# Of the {} that were there throughout:\n", stayed.len());
    print_faults(readers, &stayed);
}

/// Players win and lose points.
fn race_on_a_leaderboard(client: &mut Client) {
    let (mut random, mut changes) = (fastrand::Rng::new(), 0);
    let players: Vec<Entry> = (0..PLAYERS).map(|n| Entry::new(n as f64, format!("player:{n}"))).collect();
    client.add("board", &players);
    let methods = [
        ("offset", Method::Offset(0)),
        ("ZPAGE", Method::Zpage("", "0".into())),
        ("ZPAGE SNAPSHOT", Method::Zpage("SNAPSHOT", "0".into())),
    ];
    let readers = read_side_by_side(client, "board", methods, |client| {
        for _ in 0..10 {
            client.run(&format!(
                "ZINCRBY board {} player:{}",
                random.i32(-300..600),
                random.usize(..PLAYERS)
            ));
            changes += 1;
        }
    });
    println!(
        "\n# And a leaderboard of {PLAYERS} players, whose scores changed {changes} times between pages:\n"
    );
    print_faults(readers, &players);
}
