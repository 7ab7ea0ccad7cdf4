//! A server for waiters: it blocks them, offers them the keys that are signalled, and has one timer.

use std::collections::BTreeSet;
use std::mem;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use model::{Bytes, Entry, Reply, Stored, cursor_entry, cursor_json};
use zpage_core::wait::{Ticket, TimerChange, TimerLook, WaiterRegistry};

use crate::memory::{Client, Host, Primary, Work, data, words};

#[derive(Default)]
pub struct Server {
    pub primary: Primary,
    /// Whether its calls get the primary's history.
    pub has_history: bool,
    pub registry: WaiterRegistry,
    pub is_cluster: bool,
    pub is_importing: bool,
    pub is_denied: bool,
    /// When the timer goes off.
    pub timer: Option<Duration>,
    pub cost: Cost,
    callers: Vec<Caller>,
    signalled: BTreeSet<Bytes>,
}

/// What the waiters have cost so far.
#[derive(Debug, Default)]
pub struct Cost {
    pub looks: usize,
    pub timers: usize,
    pub examined: usize,
    pub work: Work,
}

struct Caller {
    argv: Vec<Bytes>,
    keys: BTreeSet<Bytes>,
    /// `None` once it has its reply.
    ticket: Option<Ticket>,
    reply: String,
    page: Option<Reply>,
}

impl Caller {
    fn set_outcome(&mut self, outcome: Result<Option<Reply>, String>) {
        self.page = outcome.clone().ok().flatten();
        self.reply = show(outcome);
    }
}

impl Deref for Server {
    type Target = Primary;

    fn deref(&self) -> &Primary {
        &self.primary
    }
}

impl DerefMut for Server {
    fn deref_mut(&mut self) -> &mut Primary {
        &mut self.primary
    }
}

impl Server {
    pub fn with(keys: &[&str]) -> Self {
        let mut primary = Primary::default();
        primary.data = data(keys);
        Self { primary, ..Self::default() }
    }

    pub fn with_history(primary: Primary) -> Self {
        Self { primary, has_history: true, ..Self::default() }
    }

    /// Returns the caller's number.
    pub fn call(&mut self, line: &str) -> usize {
        let (argv, mut keys) = (words(line), BTreeSet::new());
        self.announce(&argv);
        self.look_up(&argv);
        let outcome = self.with_host(|host, registry| {
            host.attempt(&argv, |call, command| {
                let parked = registry.start(call, command, 0)?;
                keys.extend(parked.iter().flat_map(|parked| &parked.keys).map(|key| key.to_vec()));
                Ok(parked.map(|parked| parked.ticket))
            })
        });
        let ticket = outcome.as_ref().ok().and_then(|&(ticket, _)| ticket);
        let mut caller = Caller { argv, keys, ticket, reply: String::new(), page: None };
        caller.set_outcome(outcome.map(|(_, reply)| reply));
        self.callers.push(caller);
        self.set_timer();
        self.callers.len() - 1
    }

    /// The caller's reply with the entry at its cursor in place of that, or else `waits`.
    pub fn reply(&self, caller: usize) -> &str {
        &self.callers[caller].reply
    }

    /// The caller's reply as it came, or its error. `None` while it waits.
    pub fn outcome(&self, caller: usize) -> Option<Result<Reply, String>> {
        let Caller { ticket, reply, page, .. } = &self.callers[caller];
        ticket.is_none().then(|| page.clone().ok_or(reply.clone()))
    }

    /// Serves the waiters after commands that were sent to the primary itself, with no time passing.
    pub fn serve_waiters(&mut self) {
        for key in mem::take(&mut self.primary.written) {
            self.registry.on_write(0, &key);
            self.signalled.insert(key);
        }
        self.offer_signalled_keys();
        let mut turns = 0..100;
        while self.histories.has_alerts() || self.timer.is_some_and(|time| time <= self.now) {
            turns.next().expect("the waiters come to rest");
            self.history().take_alerts(|database, key| self.registry.on_alert(database, key));
            self.set_timer();
            self.timer.is_some().then(|| self.fire_timer());
        }
    }

    /// Lets time pass, a sweep at a time, with the renewals of the waiters' moments.
    pub fn pass(&mut self, seconds: u64) {
        for _ in 0..seconds {
            if self.histories.is_renewal_due(self.now) {
                self.registry.renew_moments(self.history(), self.now);
            }
            self.wait(1);
            self.serve_waiters();
        }
    }

    /// Runs lines such as `ZADD k 1 a` as one transaction.
    pub fn write(&mut self, lines: &[&str]) {
        self.write_without_offers(lines);
        self.offer_signalled_keys();
    }

    /// Creates a key as `RENAME` does: the server will offer it, but raises no event.
    pub fn create(&mut self, line: &str) {
        let made = data(&[line]).0;
        self.signalled.extend(made.keys().cloned());
        self.data.0.extend(made);
    }

    /// Runs the start of a transaction.
    pub fn write_without_offers(&mut self, lines: &[&str]) {
        for (key, mut value) in data(lines).0 {
            if let Stored::SortedSet(new) = &mut value {
                let is_kept = |old: &&Entry| new.iter().all(|entry| entry.member != old.member);
                let kept: Vec<Entry> = self.data.entries(&key).iter().filter(is_kept).cloned().collect();
                new.extend(kept);
            }
            if self.registry.on_write(0, &key) {
                self.signalled.insert(key.clone());
            }
            self.data.put(key, value);
        }
    }

    /// Replaces all keys, as a replica's full resync does.
    pub fn load(&mut self, keys: &[&str]) {
        self.data = data(keys);
        self.registry.on_new_data();
        self.set_timer();
        self.run_until(self.now.as_millis() as u64);
    }

    /// Lets the clock run to this time, with the timer going off on the way.
    pub fn run_until(&mut self, millis: u64) {
        let end = Duration::from_millis(millis);
        while self.timer.is_some_and(|time| time <= end) {
            self.fire_timer();
        }
        self.now = end;
    }

    /// Runs one turn of the event loop in which the timer goes off.
    pub fn fire_timer(&mut self) {
        self.now = self.now.max(self.timer.take().unwrap());
        self.registry.on_timer(self.now);
        while let Some(TimerLook { ticket, keys, .. }) = self.registry.next_timer_look() {
            self.cost.looks += 1;
            let argv = Vec::from_iter(keys.iter().map(|key| key.to_vec()));
            self.look_up(&argv);
            let looked =
                self.with_host(|host, registry| host.run(&argv, |call| registry.look_on_timer(ticket, call)));
            if !looked.unwrap().0 {
                self.registry.on_serve(ticket);
                self.time_out(self.callers.iter().position(|caller| caller.ticket == Some(ticket)).unwrap());
            }
        }
        self.set_timer();
    }

    pub fn time_out(&mut self, caller: usize) -> &str {
        let (ticket, argv) = (self.callers[caller].ticket.take().unwrap(), self.callers[caller].argv.clone());
        let outcome = if self.registry.needs_last_look(ticket) {
            self.cost.looks += 1;
            self.look_up(&argv);
            self.with_host(|host, registry| host.attempt(&argv, |call, _| registry.finish(ticket, call)))
                .map(|((), reply)| reply)
        } else {
            let mut client = Client::new(false, false);
            let outcome = self.registry.give_up(
                ticket,
                &mut client,
                &self.limits,
                self.has_history.then(|| self.history()),
                self.now,
                || self.is_denied,
            );
            outcome.map(|()| Some(client.finish())).map_err(|error| error.to_string())
        };
        self.callers[caller].set_outcome(outcome);
        self.set_timer();
        self.reply(caller)
    }

    fn offer_signalled_keys(&mut self) {
        for key in mem::take(&mut self.signalled) {
            for caller in 0..self.callers.len() {
                let Caller { ticket: Some(ticket), keys, argv, .. } = &self.callers[caller] else { continue };
                if keys.contains(&key)
                    && self.data.0.contains_key(&key)
                    && self.registry.on_offer(*ticket, 0, &key)
                {
                    let (ticket, argv) = (*ticket, argv.clone());
                    self.cost.looks += 1;
                    self.look_up(&argv);
                    let outcome = self.with_host(|host, registry| {
                        host.attempt(&argv, |call, _| registry.wake(ticket, call))
                    });
                    self.callers[caller].ticket = matches!(outcome, Ok((false, _))).then_some(ticket);
                    self.callers[caller].set_outcome(outcome.map(|(_, reply)| reply));
                    self.set_timer();
                }
            }
        }
        self.set_timer();
    }

    fn set_timer(&mut self) {
        match self.registry.timer_change(|| self.now) {
            TimerChange::Keep => {}
            TimerChange::Stop => self.timer = None,
            TimerChange::Set(delay) => {
                self.cost.timers += 1;
                self.timer = Some(self.now + delay);
            }
        }
    }

    fn with_host<T>(&mut self, body: impl FnOnce(&mut Host, &WaiterRegistry) -> T) -> T {
        let Self { has_history, is_cluster, is_importing, is_denied, .. } = *self;
        let work = mem::take(&mut self.cost.work);
        let usual = self.primary.host();
        let histories = usual.histories.filter(|_| has_history);
        let mut host = Host { histories, is_cluster, is_importing, is_denied, work, ..usual };
        let outcome = body(&mut host, &self.registry);
        self.cost.examined += host.stats.examined;
        self.cost.work = host.work;
        outcome
    }
}

fn show(outcome: Result<Option<Reply>, String>) -> String {
    let reply = match outcome {
        Ok(Some(reply)) => reply,
        Ok(None) => return "waits".into(),
        Err(error) => return error,
    };
    let [cursor, rest @ ..] = reply.parts() else { unreachable!() };
    let fields = Some(cursor.text()).filter(|&text| text != "0").map(cursor_json);
    let at = fields.filter(|fields| fields["v"] != 3).map(|fields| cursor_entry(&fields));
    format!("{} {rest:?}", at.map_or("0".into(), |entry| format!("{entry:?}")))
}
