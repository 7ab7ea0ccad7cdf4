//! Whether what a reader has got is right.

use std::time::Duration;

use model::{Reply, cursor_json};

use super::{Kind, items, merged};
use crate::chaos::{Chaos, RETENTION};

impl Chaos {
    pub(super) fn judge(&mut self, at: usize, reply: Result<Reply, String>) {
        println!("  {:?}", reply.as_ref().map(|reply| &reply.parts()[1]));
        let reader = &mut self.readers[at];
        reader.is_excused |= self.server.now > reader.used + Duration::from_secs(RETENTION);
        match reader.kind {
            Kind::Snapshot(_) => self.judge_snapshot(at, reply),
            Kind::Follower(_) => self.judge_follower(at, &reply.unwrap()),
            Kind::Changes(_) => self.judge_changes(at, reply),
        }
        let reader = &mut self.readers[at];
        reader.used = self.server.now;
        let is_at_risk = |key: &&str| {
            self.spoilt.iter().any(|(other, excuse)| other == key && reader.minds(*excuse))
                || self.server.expired.0.contains_key(key.as_bytes())
        };
        reader.is_excused |= reader.keys.iter().any(is_at_risk);
    }

    fn judge_snapshot(&mut self, at: usize, reply: Result<Reply, String>) {
        let may_lose = self.readers[at].may_lose(self);
        let reader = &mut self.readers[at];
        let Kind::Snapshot(copy) = &mut reader.kind else { unreachable!() };
        match reply {
            Ok(reply) if reader.cursor.is_none() => {
                *copy = merged(&self.server.data, &reader.keys).into_iter().collect();
                if reader.is_rev {
                    copy.reverse();
                }
                assert_eq!(items(&reply), copy[..copy.len().min(1)]);
                reader.cursor = Some(reply.parts()[0].text().into()).filter(|cursor| cursor != "0");
                reader.is_excused = false;
            }
            Ok(reply) => {
                assert_eq!(items(&reply), *copy, "snapshot {at} is wrong");
                self.count("exact page");
            }
            Err(error) => {
                assert!(
                    error.starts_with("ERR snapshot lost") || error.starts_with("ERR SNAPSHOT needs history")
                );
                assert!(
                    may_lose || reader.cursor.is_none() && !self.spoilt.is_empty(),
                    "snapshot {at}: {error}"
                );
                // Now and then it asks again, to see that it stays lost or is exact.
                reader.cursor.take_if(|_| self.random.bool());
                reader.is_excused = true;
                self.count("lost snapshot");
            }
        }
    }

    fn judge_changes(&mut self, at: usize, reply: Result<Reply, String>) {
        let may_lose = self.readers[at].may_lose(self);
        let reader = &mut self.readers[at];
        let Kind::Changes(mirror) = &mut reader.kind else { unreachable!() };
        let has_waited = reader.waiting.take().is_some();
        match reply {
            Ok(reply) => {
                let removals = mirror.apply(&reply, self.server.data.entries(reader.keys[0]));
                reader.is_excused &= reader.cursor.is_some() || has_waited;
                reader.cursor = Some(reply.parts()[0].text().into());
                (0..removals).for_each(|_| self.count("removal"));
            }
            Err(error) => {
                assert!(
                    error.starts_with("ERR history lost") || error.starts_with("ERR CHANGES needs history")
                );
                assert!(may_lose || reader.cursor.is_none() && !self.spoilt.is_empty(), "copy {at}: {error}");
                if reader.cursor.take_if(|_| self.random.bool()).is_some() {
                    mirror.start_again();
                }
                reader.is_excused = true;
                self.count("lost copy");
            }
        }
    }

    fn judge_follower(&mut self, at: usize, reply: &Reply) {
        let has_waited = self.readers[at].waiting.take().is_some();
        let (reader, next, page) = (&self.readers[at], reply.parts()[0].text(), items(reply));
        let fields = if next == "0" { Default::default() } else { cursor_json(next) };
        let has_gap = fields["gap"] == true;
        assert!(!has_gap || reader.may_lose(self), "follower {at} has a gap without cause");
        let had_no_moment = reader.has_no_moment();
        assert!(!had_no_moment || self.tightness.memory);
        let Kind::Follower(follower) = &reader.kind else { unreachable!() };
        let forgiven =
            follower.owed.iter().filter(|item| (has_gap || had_no_moment) && reader.is_behind(item));
        let forgiven = Vec::from_iter(forgiven.cloned());
        let late = page.iter().filter(|item| reader.is_behind(item)).count();

        let reader = &mut self.readers[at];
        let Kind::Follower(follower) = &mut reader.kind else { unreachable!() };
        for item in forgiven {
            follower.allowed.extend(follower.owed.take(&item));
            follower.had.insert(item);
        }
        // On a replica, an expired key's entries go only when the primary says so.
        let hidden = merged(&self.server.expired, &reader.keys);
        follower.had.retain(|item| follower.held.contains(item) || hidden.contains(item));
        for item in page {
            assert!(follower.held.contains(&item), "follower {at} got {item:?}, which is not there");
            let is_due = follower.owed.remove(&item) | follower.allowed.remove(&item);
            assert!(is_due || has_gap, "follower {at} got {item:?} again");
            follower.had.insert(item);
        }
        // One that is new or has caught up is owed everything from here on.
        if reader.cursor.as_deref().is_none_or(|cursor| cursor == "0" || cursor == next && !has_waited) {
            reader.is_excused = false;
        }
        reader.cursor = Some(next.into());
        (0..late).for_each(|_| self.count("late entry"));
        (0..usize::from(has_gap)).for_each(|_| self.count("gap"));
    }
}
