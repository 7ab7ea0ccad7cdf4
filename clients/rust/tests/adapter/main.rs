//! Does what tests/clients asks on standard input. docs/development.md describes the exchange.

mod json;

use std::sync::{Arc, Mutex};
use std::time::Instant;
use std::{io, thread};

use futures_util::{StreamExt, TryStreamExt};
use redis::cluster::ClusterClient;
use redis::cluster_read_routing::RandomReplicaStrategy;
use redis::sentinel::{SentinelClient, SentinelServerType};
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use zpage_client::{
    AsyncPager, AsyncSnapshot, Page, Pager, Position, Result, Secrets, Snapshot, Target, Way,
};

type Bytes = Vec<u8>;

enum Either<B, A> {
    Blocking(B),
    Tokio(A),
}

use Either::{Blocking, Tokio};

/// Calls a method that both pagers, or both snapshots, have. With `all` it collects the walk.
macro_rules! either {
    ($adapter:ident, $it:expr, all $($call:tt)*) => {
        match $it {
            Blocking(it) => it.$($call)*.collect::<Result<Vec<_>>>(),
            Tokio(it) => $adapter.runtime.block_on(it.$($call)*.try_collect()),
        }
    };
    ($adapter:ident, $it:expr, $($call:tt)*) => {
        match $it {
            Blocking(it) => it.$($call)*,
            Tokio(it) => $adapter.runtime.block_on(it.$($call)*),
        }
    };
}

macro_rules! configured {
    ($pager:ident, $target:expr, $setup:expr, $secrets:expr) => {{
        let mut pager = $pager::new($target).members();
        let ways = [("module", Way::Module), ("script", Way::Script), ("native", Way::Native)];
        if let Some((_, way)) = ways.into_iter().find(|(name, _)| $setup["way"] == *name) {
            pager = pager.pinned(way);
        }
        pager = if $setup["replicas"] == true { pager.read_from_replicas() } else { pager };
        $secrets.into_iter().fold(pager, $pager::sealed)
    }};
}

#[derive(Default)]
struct Followed {
    pages: Vec<Value>,
    items: Vec<Value>,
    error: Option<Value>,
}

struct Adapter {
    url: String,
    runtime: Runtime,
    secrets: Option<Secrets>,
    pager: Either<Pager<Bytes>, AsyncPager<Bytes>>,
    frozen: Option<Either<Snapshot<Bytes>, AsyncSnapshot<Bytes>>>,
    followed: Arc<Mutex<Followed>>,
    cancel: Option<Box<dyn FnOnce()>>,
}

fn target(url: &str, setup: &Value) -> Result<Target> {
    Ok(if setup["sentinel"] == true {
        SentinelClient::build(vec![url], String::from("main"), None, SentinelServerType::Master)?.into()
    } else if setup["cluster"] == true {
        let client = ClusterClient::builder([url]).retries(4).min_retry_wait(10).max_retry_wait(100);
        let reads_replicas = setup["replicas"] == true;
        if reads_replicas { client.read_routing_strategy(RandomReplicaStrategy) } else { client }
            .build()?
            .into()
    } else {
        redis::Client::open(url)?.into()
    })
}

impl Adapter {
    fn new(setup: &Value) -> Result<Self> {
        let url = format!("redis://127.0.0.1:{}?protocol=resp{}", setup["port"], setup["protocol"]);
        let texts = setup["secrets"].as_array().map(|secrets| secrets.iter().flat_map(Value::as_str));
        let (secrets, target) = (texts.map(Secrets::new).transpose()?, target(&url, setup)?);
        let pager = if setup["driver"] == "rust_tokio" {
            Tokio(configured!(AsyncPager, target, setup, secrets.clone()))
        } else {
            Blocking(configured!(Pager, target, setup, secrets.clone()))
        };
        let runtime = Runtime::new().unwrap();
        Ok(Self { url, runtime, secrets, pager, frozen: None, followed: Arc::default(), cancel: None })
    }

    fn page(&self, call: &Value) -> Result<Page<Bytes>> {
        either!(self, &self.pager, page(json::list(&call["keys"]), json::options(&call["options"])))
    }

    fn perform(&mut self, request: &Value) -> Result<Value> {
        let (keys, given) = (json::list(&request["keys"]), &request["options"]);
        let items = |items: Vec<_>| json!({"items": Vec::from_iter(items.iter().map(|item| json::item(item, given)))});
        let (scope, frozen) = (json::bytes(&given["scope"]), self.frozen.as_ref());
        Ok(match request["do"].as_str().unwrap() {
            "page" => {
                let page = self.page(request)?;
                let mut answer = json::page(&page, given);
                answer["way"] = format!("{:?}", page.way).to_lowercase().into();
                answer
            }
            "pages" => {
                let pages = either!(self, &self.pager, all pages(keys, json::options(given)))?;
                json!({"pages": Vec::from_iter(pages.iter().map(|page| json::page(page, given)))})
            }
            "items" => items(either!(self, &self.pager, all items(keys, json::options(given)))?),
            // The crate has no batch, but these calls still test its pages.
            "batch" => {
                let result = |call| {
                    self.page(call).map_or_else(json::error, |page| json::page(&page, &call["options"]))
                };
                json!({"results": Vec::from_iter(request["calls"].as_array().unwrap().iter().map(result))})
            }
            "time" => self.time(request)?,
            "follow" => self.follow(keys, given.clone())?,
            "followed" => {
                let (followed, from) = (self.followed.lock().unwrap(), request["from"].as_u64().unwrap_or(0));
                followed.error.clone().unwrap_or_else(|| json!({"items": followed.items[from as usize..]}))
            }
            "followed pages" => {
                let followed = self.followed.lock().unwrap();
                followed.error.clone().unwrap_or_else(|| json!({"pages": followed.pages}))
            }
            "cancel" => self.cancel.take().map(|cancel| cancel()).map(|()| json!({})).unwrap(),
            "snapshot" => {
                let options = json::snapshot_options(given);
                let frozen = match &self.pager {
                    Blocking(pager) => Blocking(pager.snapshot(&keys[0], options)?),
                    Tokio(pager) => Tokio(self.runtime.block_on(pager.snapshot(&keys[0], options))?),
                };
                match self.frozen.insert(frozen) {
                    Blocking(frozen) => json!({"size": frozen.size()}),
                    Tokio(frozen) => json!({"size": frozen.size()}),
                }
            }
            "frozen page" => json::page(&either!(self, frozen.unwrap(), page(json::options(given)))?, given),
            "frozen items" => items(either!(self, frozen.unwrap(), all items(json::options(given)))?),
            "leave" => {
                if let Some(Tokio(frozen)) = self.frozen.take() {
                    self.runtime.block_on(frozen.close());
                }
                json!({"error": request.get("failing").map(|_| "the application failed")})
            }
            "read position" => {
                let cursor = given["cursor"].as_str().unwrap();
                let read = self
                    .secrets
                    .as_ref()
                    .map_or_else(|| Position::from_cursor(cursor), |secrets| secrets.open(cursor, scope));
                read?.map_or(json!({}), json::of_position)
            }
            _ => {
                let at = json::position(&request["position"]);
                json!({"cursor": self.secrets.as_ref().map_or_else(|| at.to_cursor(), |secrets| secrets.seal(&at, scope))?})
            }
        })
    }

    fn time(&self, request: &Value) -> Result<Value> {
        let (options, times) = (json::options(&request["options"]), request["times"].as_u64().unwrap());
        let (key, mut own) =
            (request["keys"][0].as_str().unwrap(), redis::Client::open(&*self.url)?.get_connection()?);
        let start = Instant::now();
        for _ in 0..times {
            if let Some(score) = request["zrangeFrom"].as_str() {
                let zrange = (key, score, "inf", "BYSCORE", "LIMIT", 0, 20, "WITHSCORES");
                redis::cmd("ZRANGE").arg(zrange).query::<Vec<(Bytes, f64)>>(&mut own)?;
            } else {
                drop(either!(self, &self.pager, page(key, options.clone()))?);
            }
        }
        Ok(json!({"seconds": start.elapsed().as_secs_f64()}))
    }

    fn follow(&mut self, keys: Vec<Bytes>, given: Value) -> Result<Value> {
        self.followed = Arc::default();
        let (followed, options) = (self.followed.clone(), json::follow_options(&given));
        let take = move |page: Result<Page<Bytes>>| match page {
            Ok(page) => {
                let mut followed = followed.lock().unwrap();
                followed.items.extend(page.items.iter().map(|item| json::item(item, &given)));
                followed.pages.push(json::page(&page, &given));
            }
            Err(error) => followed.lock().unwrap().error = Some(json::error(error)),
        };
        self.cancel = Some(match &self.pager {
            Blocking(pager) => {
                let pages = pager.follow(keys, options)?;
                let (stopper, thread) = (pages.stopper(), thread::spawn(|| pages.for_each(take)));
                Box::new(move || {
                    stopper.stop();
                    thread.join().unwrap();
                })
            }
            Tokio(pager) => {
                let task = self.runtime.spawn(pager.follow(keys, options)?.map(take).collect::<()>());
                Box::new(move || task.abort())
            }
        });
        Ok(json!({}))
    }
}

fn main() {
    let mut requests = io::stdin().lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let mut adapter = match Adapter::new(&requests.next().unwrap()) {
        Ok(adapter) => adapter,
        Err(error) => return println!("{}", json::error(error)),
    };
    println!("{}", json!({"lacks": ["keyPrefix", "keep", "acrossSlots"]}));
    for request in requests {
        println!("{}", adapter.perform(&request).unwrap_or_else(json::error));
    }
}
