//! Holds a pager that cuts its own pages to the module, on the model's seeded data and calls.

use fastrand::Rng;
use harness::{Cmd, Launch, Server, model_reply};
use model::{Bytes, Data, Reply, Subject};
use serde_json::{Value, json};

use crate::adapter::{Adapter, assert_error, drop_moments, merged};

/// The servers that the pager under test reads.
pub trait Store {
    fn clear(&self);
    fn write(&self, command: &Cmd);
}

impl Store for Server {
    fn clear(&self) {
        self.client().run("FLUSHALL");
    }

    fn write(&self, command: &Cmd) {
        self.client().try_send(command).unwrap();
    }
}

pub struct Comparison<'a> {
    store: &'a dyn Store,
    tested: Adapter,
    /// It changes a call into one that the pager under test can serve.
    adapt: fn(&mut Value),
    server: Server,
    reference: Adapter,
}

impl<'a> Comparison<'a> {
    pub fn new(driver: &str, store: &'a dyn Store, tested: Adapter, adapt: fn(&mut Value)) -> Self {
        let server = Launch::default().tcp().start();
        let reference = Adapter::start(driver, &server, json!({"text": false}));
        Self { store, tested, adapt, server, reference }
    }

    fn compare(&mut self, mut call: Value) {
        (self.adapt)(&mut call);
        let budget = call["options"].as_object_mut().unwrap().remove("maxScan");
        // A budget is spent in other places than on one server, so only whole walks are the same.
        call["do"] = if budget.is_some() { "items" } else { "page" }.into();
        // A pager that merges by itself adds up its keys' counts.
        call["options"]["disjoint"] = true.into();
        let mut expected = self.reference.exchange(&call);
        if let Some(budget) = &budget {
            call["options"] = merged(call["options"].take(), json!({"maxScan": budget}));
        }
        let mut answer = self.tested.exchange(&call);
        if budget.is_some() && answer["error"].is_string() && expected["error"].is_null() {
            assert!(
                ["offset", "around"].iter().any(|name| !call["options"][name].is_null()),
                "{call}: {answer}"
            );
            return assert_error(&answer, "MAXSCAN");
        }
        let filters = ["match", "prefix", "in", "notIn", "among", "except", "where", "distinct"];
        let has = |name: &str| !call["options"][name].is_null();
        let is_filtered_follower = has("follow") && filters.into_iter().any(has);
        for each in [&mut answer, &mut expected] {
            each.as_object_mut().unwrap().remove("way");
            drop_moments(each);
            // Past an entry that has failed, such a pager's cursor stands on it, and the module's in a gap.
            if is_filtered_follower {
                each.as_object_mut().unwrap().remove("cursor");
            }
        }
        assert_eq!(answer, expected, "{call}");
    }
}

impl Subject for Comparison<'_> {
    fn load(&mut self, data: &Data, _: &mut Rng) {
        self.server.clear();
        self.store.clear();
        data.0.iter().for_each(|(key, value)| self.write(&value.command(key)));
    }

    fn write(&mut self, argv: &[Bytes]) {
        let write = Cmd::new().arg(placed(argv)).take();
        self.server.write(&write);
        self.store.write(&write);
    }

    fn call(&mut self, _: &Data, argv: &[Bytes]) -> Result<Reply, String> {
        let argv = placed(argv);
        self.compare(call_of(&argv));
        self.server.client().try_send(Cmd::new().arg(argv)).map(model_reply).map(with_models_keys)
    }

    fn is_resp3(&self) -> bool {
        false
    }

    fn reads_other_keys(&self) -> bool {
        self.server.reads_other_keys()
    }
}

/// These keys of the model move to the slot of `k0`, so that some lanes are merges and have filters of their own.
const MOVED_KEYS: [(&str, &str); 2] = [("k3", "{k0}3"), ("few", "{k0}few")];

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

/// A command as an adapter takes it.
fn call_of(argv: &[Bytes]) -> Value {
    let mut words = argv.iter().map(|word| word.iter().map(|&byte| char::from(byte)).collect::<String>());
    let keys = if words.next().unwrap() == "ZPAGE" { vec![words.next().unwrap()] } else { list(&mut words) };
    let mut options = json!({});
    while let Some(word) = words.next() {
        let name = camel_case(&word);
        let value = match name.as_str() {
            "cursor" | "before" | "around" | "until" | "min" | "max" | "due" | "match" | "prefix" => {
                words.next().into()
            }
            // Node's numbers end at 2^53, and this offset is as far past the end.
            "offset" | "count" | "lag" | "maxScan" => {
                words.next().unwrap().parse::<u64>().unwrap().min(999).into()
            }
            "among" | "except" => list(&mut words).into(),
            "get" | "in" | "notIn" => appended(&options[&name], words.next().into()),
            "where" => {
                let (pattern, test) = (words.next(), words.next().unwrap());
                let is_list = test == "AMONG" || test == "EXCEPT";
                let operand: Value = if is_list { list(&mut words).into() } else { words.next().into() };
                appended(&options[&name], json!([pattern, test, operand]))
            }
            _ => true.into(),
        };
        options[name] = value;
    }
    json!({"keys": keys, "options": options})
}

fn list(words: &mut impl Iterator<Item = String>) -> Vec<String> {
    let len = words.next().unwrap().parse().unwrap();
    words.take(len).collect()
}

fn appended(list: &Value, item: Value) -> Value {
    list.as_array().into_iter().flatten().cloned().chain([item]).collect()
}

fn camel_case(word: &str) -> String {
    let split =
        ["WITH", "NOT", "MAX", "IN"].into_iter().find_map(|head| Some((head, word.strip_prefix(head)?)));
    match split {
        Some((head, tail)) if !tail.is_empty() => {
            head.to_lowercase() + &tail[..1] + &tail[1..].to_lowercase()
        }
        _ => word.to_lowercase(),
    }
}
