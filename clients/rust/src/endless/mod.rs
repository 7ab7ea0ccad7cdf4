//! Says when a reader without an end reads: at a notice, after a wait in the server, or at each poll.

mod options;

use std::collections::VecDeque;
use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use flume::{Receiver, Sender};
use redis::{Cmd, ToRedisArgs};
use zpage_core::request::Keyword;

pub use self::options::FollowOptions;
use crate::call::Call;
use crate::error::{Fault, Result};
use crate::link::Link;
use crate::notices::{Hearing, Subscription};
use crate::reader::Reader;
use crate::transport::Transport;

const FIRST_BACKOFF: Duration = Duration::from_millis(50);
const LONGEST_BACKOFF: Duration = Duration::from_secs(2);
/// A reader polls for this long after a wait has failed.
const REST: Duration = Duration::from_secs(10);
/// A reader that hears nothing reads after this many polls all the same, since a notice can be lost.
const IDLE_POLLS: u32 = 100;
const SHORTEST_IDLE: Duration = Duration::from_secs(1);
const LONGEST_IDLE: Duration = Duration::from_secs(10);
const SHORTEST_GAP: Duration = Duration::from_millis(1);
/// Without the module a read costs the server far more, so a busy key is read at most this often.
const BUSY_GAP: Duration = Duration::from_millis(20);

/// What the notices say of a reader's keys since its last turn.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Hint {
    None,
    Written,
    Quiet,
}

/// A follower, a watcher or a reader of changes. It always reads over the pager's connection, and a notice or a wait
/// only says when.
pub(crate) trait Source<T: Transport>: Sized + Send {
    type Page: Send;
    /// Whether it reads at most once in a poll.
    const IS_PACED: bool = false;

    fn new(reader: &Reader<T>, given: Call, settings: &FollowOptions) -> Result<Self, Fault>;

    /// The call as it is sent, with plain cursors.
    fn call(&self) -> &Call;

    /// Says whether to take another turn at once. It can leave pages even if it fails.
    fn turn(
        &mut self,
        reader: &Reader<T>,
        hint: Hint,
        pages: &mut VecDeque<Self::Page>,
    ) -> impl Future<Output = Result<bool, Fault>> + Send;

    /// Gives a page the cursors that the application gets.
    fn present(&self, reader: &Reader<T>, page: Self::Page) -> Result<Self::Page, Fault>;

    /// It reads when any of these is written.
    fn keys(&self) -> Vec<Vec<u8>> {
        self.call().keys.clone()
    }

    /// Whether it has work left for the next poll, even if nothing is written.
    fn owes_turn(&self) -> bool {
        false
    }

    /// It is `None` if no one node can tell when there is a page.
    fn waiting(&self) -> Option<Cmd> {
        None
    }
}

/// Ends the iterator of `follow`, `watch` or `changes` from any thread.
#[derive(Clone, Debug, Default)]
pub struct Stopper {
    is_stopped: Arc<AtomicBool>,
    /// The reader may be waiting for either of two channels.
    alarms: Vec<Sender<()>>,
}

impl Stopper {
    /// The iterator ends after its current request, which takes at most a second as a rule.
    pub fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
        self.alarms.iter().for_each(|alarm| _ = alarm.try_send(()));
    }

    fn is_stopped(&self) -> bool {
        self.is_stopped.load(Relaxed)
    }
}

pub(crate) struct Pacer<T: Transport, S: Source<T>> {
    pub stopper: Stopper,
    /// Only the stopper sends anything here.
    stop: Receiver<()>,
    reader: Reader<T>,
    source: S,
    settings: FollowOptions,
    /// These pages have been read, and not yet handed out.
    pages: VecDeque<S::Page>,
    subscription: Subscription,
    waiter: Option<Link<T>>,
    wait_failed_at: Option<Instant>,
    /// It is `None` while the reader has not asked for a notice.
    hearing: Option<Hearing>,
    /// It is `None` unless the reader has heard nothing for all the time that it listened.
    idle_since: Option<Instant>,
    /// The reader has caught up in the turn that it began then, and must pause before the next.
    caught_up_at: Option<Instant>,
    hint: Hint,
    has_given: bool,
    gap: Duration,
    backoff: Duration,
}

impl<T: Transport, S: Source<T>> Pacer<T, S> {
    pub fn new(reader: &Reader<T>, keys: impl ToRedisArgs, settings: FollowOptions) -> Result<Self> {
        let (mut reader, given) = (reader.clone(), Call::new(keys, settings.options.clone()));
        reader.ways.link = reader.ways.link.for_endless();
        given.first_key()?;
        let source = S::new(&reader, given, &settings)?;
        let subscription = reader.notices.subscribe(source.keys(), reader.ways.link.is_cluster());
        let (alarm, stop) = flume::bounded(1);
        Ok(Self {
            stopper: Stopper { is_stopped: Arc::default(), alarms: vec![alarm, subscription.ringer.clone()] },
            stop,
            reader,
            source,
            settings,
            pages: VecDeque::new(),
            subscription,
            waiter: None,
            wait_failed_at: None,
            hearing: None,
            idle_since: None,
            caught_up_at: None,
            hint: Hint::None,
            has_given: false,
            gap: Duration::ZERO,
            backoff: FIRST_BACKOFF,
        })
    }

    /// The next page, as `convert` makes it. An error ends the reader.
    pub async fn next<P>(&mut self, convert: fn(S::Page) -> Result<P>) -> Option<Result<P>> {
        while !self.stopper.is_stopped() {
            let outcome = match (self.pages.pop_front(), self.caught_up_at) {
                (Some(page), _) => self.source.present(&self.reader, page),
                (None, Some(turned_at)) => {
                    self.pause(turned_at).await;
                    continue;
                }
                // What was read before a failure comes first. The failure will recur.
                (None, None) => match self.take_turn().await {
                    Err(fault) if self.pages.is_empty() => Err(fault),
                    _ => continue,
                },
            };
            let outcome = outcome.map_err(Into::into).and_then(convert);
            if outcome.is_err() {
                self.stopper.stop();
            }
            return Some(outcome);
        }
        None
    }

    /// It fails only with an error that ends the reader.
    async fn take_turn(&mut self) -> Result<(), Fault> {
        let turned_at = Instant::now();
        let outcome = self.source.turn(&self.reader, self.hint, &mut self.pages).await;
        self.has_given |= !self.pages.is_empty();
        match outcome {
            Ok(has_more) => {
                (self.caught_up_at, self.backoff) = ((!has_more).then_some(turned_at), FIRST_BACKOFF);
                self.hint = if self.hint == Hint::Written { Hint::Quiet } else { self.hint };
            }
            // To fix `$` at a later time would lose what came meanwhile.
            Err(fault) if fault.will_recur() || self.source.call().starts_at_dollar() => return Err(fault),
            Err(fault) => {
                if let Some(listener) = &self.settings.on_retry {
                    listener(&fault.into());
                }
                T::receive(&self.stop, self.backoff.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
                self.backoff = LONGEST_BACKOFF.min(2 * self.backoff);
                // Another node may have the keys by now.
                (self.hint, self.hearing, self.idle_since) = (Hint::None, None, None);
            }
        }
        Ok(())
    }

    async fn pause(&mut self, turned_at: Instant) {
        let (has_given, poll) = (take(&mut self.has_given), self.settings.poll);
        if let Some(since) =
            self.idle_since.take().filter(|_| has_given && !self.source.call().reads_values())
        {
            self.subscription.doubt(&self.reader.ways.link, since);
        }
        self.hint = if self.hearing == Some(Hearing::Told) { self.listen().await } else { Hint::None };
        let polls = match self.hearing {
            Some(Hearing::Denied) => !self.wait().await,
            hearing => hearing == Some(Hearing::Failed),
        };

        let elapsed = turned_at.elapsed();
        self.gap = if polls || S::IS_PACED {
            poll
        } else if elapsed > self.gap.saturating_mul(2).saturating_add(5 * SHORTEST_GAP)
            || has_given && self.source.waiting().is_some()
        {
            Duration::ZERO
        } else {
            // A stream of writes slows it down, at most to its poll, and only a little if they give it pages.
            let longest = if has_given { poll.min(BUSY_GAP) } else { poll };
            longest.min(self.gap.saturating_mul(2).saturating_add(SHORTEST_GAP))
        };
        if self.gap > elapsed && !self.stopper.is_stopped() {
            T::receive(&self.stop, self.gap - elapsed).await;
        }
        // Nothing is written when an entry falls due.
        let asks = !self.source.call().has(Keyword::Due) && !self.stopper.is_stopped();
        self.hearing =
            Some(if asks { self.subscription.ask(&self.reader.ways.link).await } else { Hearing::Denied });
        self.caught_up_at = None;
    }

    async fn listen(&mut self) -> Hint {
        let (now, owes_turn, poll) = (Instant::now(), self.source.owes_turn(), self.settings.poll);
        let idle = poll.saturating_mul(IDLE_POLLS).clamp(SHORTEST_IDLE, LONGEST_IDLE);
        let time = if owes_turn { poll } else { idle.mul_f64(1.0 + fastrand::f64() / 2.0) };
        self.waiter = None;
        if T::receive(&self.subscription.bell, time).await.is_some() {
            return Hint::Written;
        }
        self.idle_since = (!owes_turn).then_some(now);
        Hint::Quiet
    }

    /// Says whether it has waited in the server, on a connection of its own.
    async fn wait(&mut self) -> bool {
        let (Some(command), Some(target)) = (self.source.waiting(), &self.reader.target) else {
            return false;
        };
        if self.wait_failed_at.is_some_and(|then| then.elapsed() < REST) {
            return false;
        }
        let waiter =
            self.waiter.get_or_insert_with(|| self.reader.ways.link.for_waiting(T::new(target.clone())));
        let has_waited = waiter.send(&command, &self.source.call().keys[0], false).await.is_ok();
        self.wait_failed_at = (!has_waited).then(Instant::now);
        has_waited
    }
}

/// Refuses what only a follower takes.
pub(crate) fn refuse_backlog(settings: &FollowOptions) -> Result<(), Fault> {
    settings.backlog.map_or(Ok(()), |_| Err(Fault::refusal("syntax error, backlog is only for follow")))
}
