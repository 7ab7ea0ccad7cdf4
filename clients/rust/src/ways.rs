//! Serves a call in the best way that its node has, and remembers what each node lacks.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use redis::{Cmd, Script, Value};
use zpage_core::request::Keyword;

use crate::call::Call;
use crate::error::{Fault, Kind, Result};
use crate::link::Link;
use crate::native::{self, Reads};
use crate::page::{RawPage, Way};
use crate::transport::{Address, Transport, lock};

const SCRIPT: &str = include_str!("../../../lua/zpage.lua");
static SHA: LazyLock<String> = LazyLock::new(|| Script::new(SCRIPT).get_hash().into());
/// After this a node is asked again, in case it has got the module.
const RECHECK: Duration = Duration::from_secs(60);

const HANGS_UP: &str = "zpage needs the native way pinned, as this host closes the connection on a command that it does \
    not know";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Attempt {
    Module,
    /// One `ZRANGE`, which fails to find a cursor that is deep in a tie.
    Listing,
    ReadOnlyScript,
    /// Redis 6.2 has no `EVALSHA_RO`.
    Script,
    Search,
}

type Lacks = HashMap<(Option<Address>, Attempt), Instant>;

#[derive(Clone)]
pub(crate) struct Ways<T> {
    pub link: Link<T>,
    pub pinned: Option<Way>,
    pub reads_replicas: bool,
    missing_until: Arc<Mutex<Lacks>>,
}

impl<T: Transport> Ways<T> {
    pub fn new(link: Link<T>) -> Self {
        Self { link, pinned: None, reads_replicas: false, missing_until: Arc::default() }
    }

    /// Serves a call that has plain cursors.
    pub async fn serve(&self, call: &Call) -> Result<RawPage, Fault> {
        // Redis does not tell a replica that a slot is migrating, so there a key that has left reads as empty.
        // A replica's page therefore counts only if it shows that every key was there.
        if self.reads_replicas && self.link.is_cluster() && !call.on_primary && call.has_one_key() {
            let page = self.serve_on(call, true).await?;
            // Classic reads are several commands, and the key may leave after the first.
            let may_end_early = page.way == Way::Native && page.is_done();
            if !(may_end_early
                || page.items.is_empty()
                || page.items.iter().any(|item| item.values.contains(&None)))
            {
                return Ok(page);
            }
        }
        self.serve_on(call, false).await
    }

    /// Sends a command to the primary of `key`.
    pub async fn ask(&self, key: &[u8], command: &Cmd) -> Result<Value, Fault> {
        Ok(self.link.send(command, key, false).await?)
    }

    async fn serve_on(&self, call: &Call, may_use_replica: bool) -> Result<RawPage, Fault> {
        let node = Node { link: &self.link, key: call.first_key()?, may_use_replica };
        let (attempts, name) = (self.attempts(call)?, || self.link.primary_of(node.key));
        let mut failure = None;
        for attempt in attempts {
            let is_missing = lock(&self.missing_until)
                .get(&(name(), *attempt))
                .is_some_and(|&until| Instant::now() < until);
            if is_missing && Some(attempt) != attempts.last() {
                continue;
            }
            match node.page(*attempt, call).await {
                Ok(Some(page)) => return Ok(page),
                Ok(None) => {}
                Err(fault) if fault.is(Kind::Unavailable) => {
                    lock(&self.missing_until).insert((name(), *attempt), Instant::now() + RECHECK);
                    failure = Some(fault);
                }
                Err(fault) if fault.is(Kind::OldServer) => failure = Some(fault),
                Err(fault) if attempts.len() > 1 && *attempt == Attempt::Module => {
                    return Err(if node.hangs_up(&fault).await { Fault::refusal(HANGS_UP) } else { fault });
                }
                Err(fault) => return Err(fault),
            }
        }
        Err(failure
            .filter(|_| !call.has(Keyword::Snapshot))
            .unwrap_or_else(|| Fault::refusal("SNAPSHOT needs the module")))
    }

    fn attempts(&self, call: &Call) -> Result<&'static [Attempt], Fault> {
        use Attempt::{Listing, Module, ReadOnlyScript, Script, Search};
        let needs_history = call.has(Keyword::Snapshot) && !call.has(Keyword::Follow);
        Ok(match (self.pinned, native::obstacle(call)) {
            (Some(Way::Module), _) => &[Module],
            (None, _) if needs_history => &[Module],
            _ if needs_history => &[],
            (None, None) => &[Module, Listing, ReadOnlyScript, Script, Search],
            (None, Some(_)) => &[Module, ReadOnlyScript, Script],
            (Some(Way::Script), _) => &[ReadOnlyScript, Script],
            (Some(Way::Native), None) => &[Search],
            (Some(Way::Native), Some(obstacle)) => {
                return Err(Fault::refusal(format_args!(
                    "syntax error, the native way cannot serve {obstacle}"
                )));
            }
        })
    }
}

/// The node that a call goes to.
struct Node<'a, T> {
    link: &'a Link<T>,
    key: &'a [u8],
    may_use_replica: bool,
}

impl<T: Transport> Node<'_, T> {
    async fn page(&self, attempt: Attempt, call: &Call) -> Result<Option<RawPage>, Fault> {
        let (reply, way) = match attempt {
            Attempt::Listing | Attempt::Search => {
                return native::page(self, call, attempt == Attempt::Search).await;
            }
            Attempt::Module => (self.read(call.for_module()).await?, Way::Module),
            Attempt::ReadOnlyScript => (self.run_script(call, "EVALSHA_RO", "EVAL_RO").await?, Way::Script),
            Attempt::Script => {
                let primary = Self { may_use_replica: false, ..*self };
                (primary.run_script(call, "EVALSHA", "EVAL").await?, Way::Script)
            }
        };
        RawPage::read(reply, &call.options, way).map(Some)
    }

    /// Some proxies do that. They answer a classic read on either side of it, which an outage does not.
    async fn hangs_up(&self, fault: &Fault) -> bool {
        let probe = |name| self.read(redis::cmd(name).arg(self.key).clone());
        fault.0.is_connection_dropped()
            && probe("ZCARD").await.is_ok()
            && probe("ZPAGE").await.is_err_and(|fault| fault.0.is_connection_dropped())
            && probe("ZCARD").await.is_ok()
    }

    async fn run_script(&self, call: &Call, by_hash: &str, by_text: &str) -> Result<Value, Fault> {
        match self.read(call.for_script(by_hash, &SHA)).await {
            // Unlike SCRIPT LOAD, this goes to the key's node, and a read-only user may run it.
            Err(fault) if fault.is(Kind::NoScript) => self.read(call.for_script(by_text, SCRIPT)).await,
            reply => reply,
        }
    }
}

impl<T: Transport> Reads for Node<'_, T> {
    async fn read(&self, command: Cmd) -> Result<Value, Fault> {
        Ok(self.link.send(&command, self.key, self.may_use_replica).await?)
    }
}
