//! Does what tests/clients asks on standard input. Its adapter.rs describes the exchange.

mod json;

use std::future::pending;
use std::sync::{Arc, Mutex, mpsc};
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
    ($pager:ident, $made:expr, $url:expr, $setup:expr, $secrets:expr) => {{
        let mut pager = $made.members();
        if $setup["cluster"] == true && $setup["notices"] != false || $setup["notices"] == true {
            pager = pager.notices_from(redis::Client::open($url)?);
        }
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
    cancels: Vec<Box<dyn FnOnce()>>,
}

fn target(url: &str, setup: &Value) -> Result<Target> {
    Ok(if setup["sentinel"] == true {
        SentinelClient::build(vec![url], String::from("main"), None, SentinelServerType::Master)?.into()
    } else if setup["cluster"] == true {
        let client = ClusterClient::builder([url]).min_retry_wait(10).max_retry_wait(100);
        let reads_replicas = setup["replicas"] == true;
        if reads_replicas { client.read_routing_strategy(RandomReplicaStrategy) } else { client }
            .build()?
            .into()
    } else {
        redis::Client::open(url)?.into()
    })
}

/// `own` names the kind of connection that the application has, if it gives the pager no client.
fn blocking_pager(own: Option<&str>, url: &str, target: Target) -> Result<Pager> {
    let client = redis::Client::open(url)?;
    Ok(match own {
        None => Pager::new(target),
        Some("pool") => Pager::with_pool(move || client.get_connection()),
        Some("cluster") => Pager::with_connection(ClusterClient::new([url])?.get_connection()?),
        Some(_) => Pager::with_connection(client.get_connection()?),
    })
}

async fn async_pager(own: Option<&str>, url: &str, target: Target) -> Result<AsyncPager> {
    let client = redis::Client::open(url)?;
    Ok(match own {
        None => AsyncPager::new(target),
        Some("pool") => AsyncPager::with_pool(move || {
            let client = client.clone();
            async move { client.get_multiplexed_async_connection().await }
        }),
        Some("cluster") => AsyncPager::new(ClusterClient::new([url])?.get_async_connection().await?),
        Some("manager") => AsyncPager::new(client.get_connection_manager().await?),
        Some(_) => AsyncPager::new(client.get_multiplexed_async_connection().await?),
    })
}

impl Adapter {
    fn new(setup: &Value) -> Result<Self> {
        let url = format!("redis://127.0.0.1:{}?protocol=resp{}", setup["port"], setup["protocol"]);
        let texts = setup["secrets"].as_array().map(|secrets| secrets.iter().flat_map(Value::as_str));
        let (secrets, target) = (texts.map(Secrets::new).transpose()?, target(&url, setup)?);
        let (runtime, own) = (Runtime::new().unwrap(), setup["connection"].as_str());
        let pager = if setup["driver"] == "rust_tokio" {
            Tokio(configured!(
                AsyncPager,
                runtime.block_on(async_pager(own, &url, target))?,
                &*url,
                setup,
                secrets.clone()
            ))
        } else {
            Blocking(configured!(Pager, blocking_pager(own, &url, target)?, &*url, setup, secrets.clone()))
        };
        Ok(Self { url, runtime, secrets, pager, frozen: None, followed: Arc::default(), cancels: Vec::new() })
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
            "batch" => {
                let calls = request["calls"].as_array().unwrap();
                let made =
                    calls.iter().map(|call| (json::list(&call["keys"]), json::options(&call["options"])));
                let results = either!(self, &self.pager, batch(made)).into_iter().zip(calls);
                let result = |(page, call): (Result<_>, &Value)| {
                    page.map_or_else(json::error, |page| json::page(&page, &call["options"]))
                };
                json!({"results": Vec::from_iter(results.map(result))})
            }
            "time" => self.time(request)?,
            "changes" if keys.len() > 1 => {
                json!({"error": "a call of changes has one key, or it does not compile"})
            }
            action @ ("follow" | "watch" | "changes") => {
                self.followed = Arc::default();
                for own in keys.chunks(if request["each"] == true { 1 } else { keys.len() }) {
                    self.start_reader(action, own, given.clone())?;
                }
                json!({})
            }
            "followed" => {
                let (followed, from) = (self.followed.lock().unwrap(), request["from"].as_u64().unwrap_or(0));
                followed.error.clone().unwrap_or_else(|| json!({"items": followed.items[from as usize..]}))
            }
            "followed pages" => {
                let followed = self.followed.lock().unwrap();
                followed.error.clone().unwrap_or_else(|| json!({"pages": followed.pages}))
            }
            "cancel" => {
                self.cancels.drain(..).for_each(|cancel| cancel());
                json!({})
            }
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

    fn start_reader(&mut self, action: &str, keys: &[Bytes], given: Value) -> Result<()> {
        let (options, page) = (json::follow_options(&given), move |page| json::page(&page, &given));
        let followed = self.followed.clone();
        macro_rules! start {
            ($pager:ident, $run:ident) => {
                match action {
                    "follow" => $run!($pager.follow(keys, options)?, page),
                    "watch" => $run!($pager.watch(keys, options)?, page),
                    _ => $run!($pager.changes(&keys[0], options)?, json::changes),
                }
            };
        }
        macro_rules! in_thread {
            ($pages:expr, $to_json:expr) => {{
                let (mut pages, (resume, stalled)) = ($pages, mpsc::channel::<()>());
                let stopper = pages.stopper();
                let thread = thread::spawn(move || {
                    _ = pages.any(|page| followed.lock().unwrap().take(page.map($to_json.clone())));
                    _ = stalled.recv();
                });
                Box::new(move || {
                    stopper.stop();
                    drop(resume);
                    thread.join().unwrap();
                }) as Box<dyn FnOnce()>
            }};
        }
        macro_rules! in_task {
            ($pages:expr, $to_json:expr) => {{
                let mut pages = $pages.map_ok($to_json);
                let task = self.runtime.spawn(async move {
                    while pages.next().await.is_some_and(|page| !followed.lock().unwrap().take(page)) {}
                    pending::<()>().await
                });
                Box::new(move || task.abort()) as Box<dyn FnOnce()>
            }};
        }
        let cancel = match &self.pager {
            Blocking(pager) => start!(pager, in_thread),
            Tokio(pager) => start!(pager, in_task),
        };
        self.cancels.push(cancel);
        Ok(())
    }
}

impl Followed {
    /// Says whether the consumer stalls here.
    fn take(&mut self, page: Result<Value>) -> bool {
        let Ok(page) = page.map_err(|error| self.error = Some(json::error(error))) else { return false };
        let stalls = page["items"][0]["member"] == "stall";
        self.items.extend(page["items"].as_array().unwrap().clone());
        self.pages.push(page);
        stalls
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
