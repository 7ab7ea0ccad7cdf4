//! The one suite: every language against the independent model, with the same seeds.
//!
//! `SEEDS` asks for that many more, for a longer search.

use fastrand::Rng;
use harness::{Cluster, Cmd, Launch, Server, Way, command, entries};
use model::moving::{self, Moving};
use model::{Bytes, Data, Entry, Reply, Subject, Traits, suites};
use serde_json::{Value, json};

use crate::adapter::{Adapter, merged};
use crate::store::Store;
use crate::translation::{call_of, reply_of};

/// A seed's low bits pick the flags. These have each flag with and without `REV`, and the second has no merges.
const SEEDS: [u64; 3] = [0b110101, 0b101010, 0b100010];
/// These keys move to the slot of `k0`, so that some lanes are merges and have filters of their own.
const MOVED_KEYS: [(&str, &str); 2] = [("k3", "{k0}3"), ("few", "{k0}few")];

pub struct Package<'a, S> {
    store: &'a S,
    adapter: Adapter,
    traits: Traits,
}

impl<'a, S: Store> Package<'a, S> {
    pub fn new(store: &'a S, adapter: Adapter, traits: Traits) -> Self {
        Self { store, adapter, traits: Traits { assembles: true, ..traits } }
    }

    pub fn check(&mut self) {
        let more = std::env::var("SEEDS").map_or(0, |more| more.parse().unwrap());
        for seed in SEEDS.into_iter().chain(64..64 + more) {
            suites::every_combination_of_options_gives_the_models_reply(self, seed..seed + 1);
            suites::so_does_every_combination_with_filters(self, seed..seed + 1);
            suites::so_does_every_combination_that_follows(self, seed..seed + 1);
            suites::a_walk_under_writes_returns_what_stayed_put_once_and_in_order(self, seed..seed + 1);
        }
        suites::fixed_cursors_are_read_and_written(self, 0..1);
    }
}

impl<S: Store> Subject for Package<'_, S> {
    fn load(&mut self, data: &Data, _: &mut Rng) {
        self.store.clear();
        data.0.iter().for_each(|(key, value)| self.write(&value.command(key)));
    }

    fn write(&mut self, argv: &[Bytes]) {
        self.store.write(Cmd::new().arg(placed(argv)));
    }

    fn call(&mut self, _: &Data, argv: &[Bytes]) -> Result<Reply, String> {
        let mut call = merged(call_of(&placed(argv)), json!({"do": "page"}));
        if self.traits.always_filters {
            call["options"]["keep"] = "".into();
        }
        // With history, a follower would also get the entries that the model writes behind it.
        if call["options"]["follow"] == true {
            call["options"]["inOrder"] = true.into();
        }
        reply_of(&self.adapter.exchange(&call)).map(with_models_keys)
    }

    fn is_resp3(&self) -> bool {
        true
    }

    fn reads_other_keys(&self) -> bool {
        true
    }

    fn traits(&self) -> Traits {
        self.traits
    }
}

impl Moving for Package<'_, Server> {
    fn run(&mut self, commands: &[Vec<Bytes>], _: &mut Rng) {
        let mut client = self.store.client();
        commands.iter().for_each(|argv| drop(client.try_send(Cmd::new().arg(argv))));
    }

    fn entries(&mut self, key: &str) -> Vec<Entry> {
        self.store
            .client()
            .try_send(&command(&format!("ZRANGE {key} 0 -1 WITHSCORES")))
            .map_or(Vec::new(), entries)
    }
}

fn placed(argv: &[Bytes]) -> Vec<Bytes> {
    let new_name =
        |word: &Bytes| MOVED_KEYS.iter().find(|(old, _)| old.as_bytes() == word).map(|&(_, new)| new.into());
    argv.iter().map(|word| new_name(word).unwrap_or(word.clone())).collect()
}

fn with_models_keys(reply: Reply) -> Reply {
    match reply {
        Reply::List(parts) => Reply::List(parts.into_iter().map(with_models_keys).collect()),
        Reply::Bytes(name) if name == MOVED_KEYS[0].1.as_bytes() => Reply::Bytes(MOVED_KEYS[0].0.into()),
        other => other,
    }
}

fn connect(driver: &str, server: &Server, changes: Value) -> Adapter {
    Adapter::start(driver, server, merged(json!({"text": false}), changes))
}

fn check_server(driver: &str, way: Way, traits: Traits) {
    let server = Launch::by(way).tcp().start();
    Package::new(&server, connect(driver, &server, json!({})), traits).check();
}

fn check_cluster(driver: &str, cluster: &Cluster, way: Option<&str>, traits: Traits) {
    let adapter = connect(driver, &cluster.nodes[0], json!({"acrossSlots": true, "way": way}));
    Package::new(cluster, adapter, Traits { lacks_globs_on_values: true, ..traits }).check();
}

fn with_the_module(driver: &str) {
    check_server(driver, Way::Module, Traits::default());
}

fn without_the_module(driver: &str) {
    check_server(driver, Way::Script, Traits::default());
}

fn with_keep(driver: &str) {
    check_server(driver, Way::Module, Traits { always_filters: true, ..Traits::default() });
}

fn across_slots(driver: &str) {
    check_cluster(driver, &Cluster::of([Way::Module, Way::Module, Way::Script]), None, Traits::default());
}

fn across_slots_natively(driver: &str) {
    let traits = Traits { is_native: true, ..Traits::default() };
    check_cluster(driver, &Cluster::start(Way::Script), Some("native"), traits);
}

fn across_slots_under_tight_limits(driver: &str) {
    let cluster = Cluster::start(Way::Module);
    for node in &cluster.nodes {
        node.client().run("CONFIG SET zpage.max-count 50 zpage.max-scan 170");
    }
    check_cluster(driver, &cluster, None, Traits { limits: Some((50, 170)), ..Traits::default() });
}

fn a_snapshot_answers_as_a_copy_would(driver: &str) {
    let server = Launch::default().tcp().start();
    for always_filters in [false, true] {
        let traits = Traits { always_filters, ..Traits::default() };
        let mut package = Package::new(&server, connect(driver, &server, json!({})), traits);
        if !(always_filters && package.adapter.lacks("keep")) {
            moving::every_snapshot_answers_as_a_copy_would(&mut package, 0..2);
        }
    }
}

every_language!(with_the_module, without_the_module);
every_assembling_language!(with_keep, across_slots, across_slots_natively, across_slots_under_tight_limits,);
every_language!(
    #[ignore = "needs history"]
    a_snapshot_answers_as_a_copy_would
);
