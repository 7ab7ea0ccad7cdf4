//! What a key's history keeps for its followers, besides the log.

use std::time::Duration;

use super::leases::Leases;
use super::log::Edit;
use super::name::Name;
use crate::moment::Tick;
use crate::order::{Direction, Entry, Score};

/// Which changes a follower needs. Each of these includes those before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Interest {
    /// The entries that land behind it.
    #[default]
    Arrivals,
    /// Also the entries that go from behind it, by which a merge tells that an entry has only changed keys.
    Removals,
}

#[derive(Default)]
pub struct Followers {
    /// Every arrival after this tick is in the log. It is the oldest moment that is held.
    floor: Tick,
    /// The same for removals. It is never below `floor`.
    removals_floor: Tick,
    leases: Leases,
    /// The furthest positions that followers were given, going up and going down. Only an entry behind one can be late.
    reach: [Option<(Score, Name)>; 2],
    /// The widest of any follower of late.
    interest: Interest,
    /// The second in which a follower last needed more than arrivals.
    interest_used: u32,
    /// A call may be waiting, which must be told of a loss.
    has_waiter: bool,
}

impl Followers {
    pub fn bytes(&self) -> usize {
        let reach = self.reach.iter().flatten().map(|(_, member)| Name::heap_bytes(member.len()));
        self.leases.bytes() + reach.sum::<usize>()
    }

    pub fn floor(&self) -> Tick {
        self.floor
    }

    pub fn removals_floor(&self) -> Tick {
        self.removals_floor
    }

    /// The oldest moment that one of them has used of late. `None` if there is no follower.
    pub fn oldest(&self) -> Option<Tick> {
        self.leases.oldest()
    }

    pub fn oldest_use(&self) -> Option<Duration> {
        self.leases.oldest_use()
    }

    pub fn interest(&self) -> Interest {
        self.interest
    }

    #[inline]
    pub fn need(&self, edit: Edit) -> bool {
        let is_behind = |score: Option<Score>| {
            score.is_some_and(|score| self.is_behind(Entry { score, member: edit.member }))
        };
        match self.interest {
            Interest::Arrivals => is_behind(edit.new),
            Interest::Removals => is_behind(edit.new) || is_behind(edit.old),
        }
    }

    /// Keeps the changes after `tick`.
    pub fn renew(&mut self, tick: Tick, interest: Interest, now: Duration, retention: Duration) {
        self.leases.renew(tick, now, retention);
        if interest > Interest::Arrivals {
            (self.interest, self.interest_used) = (self.interest.max(interest), now.as_secs() as u32);
        }
    }

    /// Notes that a follower stands at `position`.
    pub fn extend_reach(&mut self, position: Entry, travel: Direction) {
        let reach = &mut self.reach[travel.pick(0, 1)];
        if reach.as_ref().is_none_or(|reach| travel.compare(entry(reach), position).is_lt()) {
            *reach = Some((position.score, position.member.into()));
        }
    }

    pub fn add_waiter(&mut self) {
        self.has_waiter = true;
    }

    /// Whether a call may be waiting. One that waits on says so again when it has looked.
    pub fn take_waiter(&mut self) -> bool {
        std::mem::take(&mut self.has_waiter)
    }

    /// Forgets the followers that were last seen before this time. Their reach stays, so that what the others keep
    /// in the log still serves one that comes back.
    pub fn expire(&mut self, before: Duration) {
        self.leases.expire(before);
        if u64::from(self.interest_used) < before.as_secs() || self.oldest().is_none() {
            self.interest = Interest::Arrivals;
        }
    }

    pub fn lose_before(&mut self, tick: Tick) {
        self.floor = self.floor.max(tick);
        self.lose_removals_before(tick);
    }

    pub fn lose_removals_before(&mut self, tick: Tick) {
        self.removals_floor = self.removals_floor.max(tick);
    }

    #[inline]
    fn is_behind(&self, other: Entry) -> bool {
        let [highest, lowest] = self.reach.each_ref().map(|reach| reach.as_ref().map(entry));
        highest.is_some_and(|highest| other <= highest) || lowest.is_some_and(|lowest| other >= lowest)
    }
}

fn entry((score, member): &(Score, Name)) -> Entry<'_> {
    Entry { score: *score, member }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RETENTION: Duration = Duration::from_secs(160);

    fn at(score: f64, member: &[u8]) -> Entry<'_> {
        Entry { score: Score::new(score).unwrap(), member }
    }

    #[test]
    fn an_entry_is_behind_up_to_the_reach_in_either_direction() {
        for (travel, behind, ahead) in [(Direction::Ascending, 4.0, 6.0), (Direction::Descending, 6.0, 4.0)] {
            let mut followers = Followers::default();
            followers.extend_reach(at(5.0, b"m"), travel);
            assert_eq!(
                [behind, 5.0, ahead].map(|score| followers.is_behind(at(score, b"m"))),
                [true, true, false]
            );
        }
    }

    #[test]
    fn removals_are_kept_only_while_a_follower_asks_for_them() {
        let (mut followers, second) = (Followers::default(), Duration::from_secs);
        followers.renew(1, Interest::Removals, second(10), RETENTION);
        followers.renew(2, Interest::Arrivals, second(100), RETENTION);
        for (before, interest) in
            [(9, Interest::Removals), (10, Interest::Removals), (11, Interest::Arrivals)]
        {
            followers.expire(second(before));
            assert!(followers.interest() == interest, "{before}");
        }
    }

    #[test]
    fn a_waiter_is_taken_once() {
        let mut followers = Followers::default();
        followers.add_waiter();
        assert_eq!([followers.take_waiter(), followers.take_waiter()], [true, false]);
    }

    #[test]
    fn its_leases_and_its_reach_are_counted() {
        let mut followers = Followers::default();
        followers.renew(1, Interest::Arrivals, Duration::ZERO, RETENTION);
        followers.extend_reach(at(5.0, &[0; 1000]), Direction::Ascending);
        assert!((1016..1200).contains(&followers.bytes()), "{}", followers.bytes());
    }
}
