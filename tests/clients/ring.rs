//! go-redis's ring, whose shards are servers that know nothing of each other.

use harness::{Cmd, Launch, Server, stable_entries, wait_until};
use model::Traits;
use serde_json::{Value, json};

use crate::adapter::{Adapter, assert_error, has_error, merged};
use crate::store::{Store, spread};
use crate::suite::Package;

/// Only the driver knows which shard has a key, so writes go through an adapter too.
struct Ring {
    shards: [Server; 2],
    writer: std::cell::RefCell<Adapter>,
}

fn connect(shards: &[Server], changes: Value) -> Adapter {
    let ports: Vec<u16> = shards.iter().map(Server::port).collect();
    Adapter::at_port("go_redis", 0, merged(json!({"ring": ports}), changes))
}

impl Ring {
    fn start() -> Self {
        let shards = [Launch::default(), Launch::without_module()].map(|launch| launch.tcp().start());
        Self { writer: connect(&shards, json!({})).into(), shards }
    }
}

impl Store for Ring {
    fn clear(&self) {
        self.shards.iter().for_each(Store::clear);
    }

    fn write(&self, command: &Cmd) {
        let word = |arg| match arg {
            redis::Arg::<&[u8]>::Simple(bytes) => bytes.iter().map(|&byte| char::from(byte)).collect(),
            _ => String::new(),
        };
        let words: Vec<String> = command.args_iter().map(word).collect();
        assert_eq!(self.writer.borrow_mut().exchange(&json!({"do": "write", "keys": words})), json!({}));
    }
}

#[test]
fn go_refuses_a_merge_over_shards_unless_it_goes_across_slots() {
    let (mut ring, keys) = (Ring::start(), ["a", "b", "c", "d", "e", "f"]);
    let members = spread(&ring, &keys, &stable_entries(18));
    assert!(ring.shards.iter().all(|shard| shard.client().get::<u8>("DBSIZE") > 0));
    let mut adapter = connect(&ring.shards, json!({}));
    assert_error(&adapter.ask("page", &keys, json!({})), "AcrossSlots");
    assert_error(&adapter.ask("page", &["a"], json!({"get": ["name:*"]})), "AcrossSlots");
    for key in keys {
        assert_eq!(adapter.ask("snapshot", &[key], json!({"copy": true})), json!({"size": 3}));
        assert_eq!(adapter.ask("frozen items", &[], json!({}))["items"], adapter.page(key)["items"]);
        adapter.ask("leave", &[], json!({}));
    }

    let (mut plain, mut adapter) = (adapter, connect(&ring.shards, json!({"acrossSlots": true})));
    assert_eq!(adapter.ask("items", &keys, json!({"count": 4}))["items"], json!(members));
    // A ring gives the keys of a dead shard to the others, where they would read as empty.
    ring.shards[1].kill();
    wait_until("the ring has given the shard up", || {
        let answer = adapter.ask("page", &keys, json!({}));
        answer["error"].as_str().unwrap_or_else(|| panic!("{answer}")).contains("shard of the ring is down")
    });
    wait_until("so has that of a pager with default settings", || {
        keys.iter().all(|key| has_error(&plain.page(key), "shard of the ring is down"))
    });
}

#[test]
fn go_gives_the_pages_of_one_server() {
    let ring = Ring::start();
    let tested = connect(&ring.shards, json!({"acrossSlots": true}));
    Package::new(&ring, tested, Traits { lacks_globs_on_values: true, ..Traits::default() }).check();
}
