//! Shows a page, a filtered page and a follower. Then pages a feed full of ties while it is written
//! to, and counts what each method gets wrong.

use std::collections::HashMap;
use std::thread;
use std::time::Duration;

use harness::{Client, Entry, Server, Value, entries};

const POSTS: usize = 2000;
const POSTS_A_SECOND: usize = 8;
const COUNT: usize = 20;

fn main() {
    let server = Server::start();
    println!("{}, with zpage loaded.\n", Server::describe());
    show_paging(&server);
    show_filter(&server);
    show_follower(&server);
    race(&mut server.client());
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

/// A way to page, newest first, and where it has got to.
enum Method {
    Offset(usize),
    ScoreOnly(f64),
    Zpage(String),
}

impl Method {
    /// The next page, and whether it is the last.
    fn next_page(&mut self, client: &mut Client) -> (Vec<Entry>, bool) {
        let page = match self {
            Self::Offset(offset) => {
                let page = entries(
                    client.run(&format!("ZRANGE timeline {offset} {} REV WITHSCORES", *offset + COUNT - 1)),
                );
                *offset += COUNT;
                page
            }
            Self::ScoreOnly(score) => {
                let page =
                    entries(client.run(&format!(
                        "ZRANGE timeline ({score} -inf BYSCORE REV LIMIT 0 {COUNT} WITHSCORES"
                    )));
                *score = page.last().map_or(*score, |last| last.score);
                page
            }
            Self::Zpage(cursor) => {
                let (next, items): (String, Value) =
                    client.get(&format!("ZPAGE timeline CURSOR {cursor} COUNT {COUNT} REV WITHSCORES"));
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

/// Three readers take a page each, then a writer adds and deletes posts, until all are done.
fn race(client: &mut Client) {
    let mut random = fastrand::Rng::new();
    let mut stayed: Vec<Entry> = (0..POSTS).map(post).collect();
    client.add("timeline", &stayed);
    let mut readers = [
        ("offset", Method::Offset(0)),
        ("score-only cursor", Method::ScoreOnly(f64::INFINITY)),
        ("ZPAGE", Method::Zpage("0".into())),
    ]
    .map(|(name, method)| Reader { name, method, times_seen: HashMap::new(), is_done: false });

    let mut posted = POSTS;
    while readers.iter().any(|reader| !reader.is_done) {
        for reader in readers.iter_mut().filter(|reader| !reader.is_done) {
            let page;
            (page, reader.is_done) = reader.method.next_page(client);
            for entry in page {
                *reader.times_seen.entry(entry.member).or_default() += 1;
            }
        }
        for _ in 0..random.usize(..4) {
            client.add("timeline", [&post(posted)]);
            posted += 1;
        }
        for _ in 0..random.usize(..4) {
            let deleted = stayed.swap_remove(random.usize(..stayed.len()));
            client.run(&format!("ZREM timeline {}", deleted.member.escape_ascii()));
        }
    }

    println!(
        "# Now {POSTS} posts, {POSTS_A_SECOND} to a second, read in pages of {COUNT} by three methods side by side."
    );
    println!("# Between pages, {} posts were added and {} deleted.", posted - POSTS, POSTS - stayed.len());
    println!("# Of the {} that were there throughout:\n", stayed.len());
    println!("{:<20}{:>6}{:>10}", "", "lost", "repeated");
    for Reader { name, times_seen, .. } in readers {
        let times = || stayed.iter().map(|entry| times_seen.get(&entry.member).copied().unwrap_or(0));
        let (lost, repeated) =
            (times().filter(|&times| times == 0).count(), times().filter(|&times| times > 1).count());
        println!("{name:<20}{lost:>6}{repeated:>10}");
    }
}
