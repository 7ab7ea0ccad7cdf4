//! A reader of `CHANGES` in the simulation, which keeps a copy of a range.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use model::{Bytes, Entry, Reply};

pub struct Mirror {
    scores: RangeInclusive<i64>,
    copy: BTreeMap<Bytes, i64>,
}

impl Mirror {
    pub fn new(scores: RangeInclusive<i64>) -> Self {
        Self { scores, copy: BTreeMap::new() }
    }

    pub fn options(&self) -> String {
        format!("CHANGES WITHINFO MIN {} MAX {}", self.scores.start(), self.scores.end())
    }

    pub fn start_again(&mut self) {
        self.copy.clear();
    }

    pub fn is_copy_of(&self, key: &[Entry]) -> bool {
        self.copy == self.range(key)
    }

    /// Applies a page, which must show the `key` as it is now. Returns how many of its rows are removals.
    pub fn apply(&mut self, reply: &Reply, key: &[Entry]) -> usize {
        let (range, mut removals) = (self.range(key), 0);
        for row in reply.parts()[1].parts() {
            match row.parts() {
                [Reply::Bytes(member), Reply::Score(score)] => {
                    assert_eq!(range.get(member), Some(&(*score as i64)), "{row:?}");
                    self.copy.insert(member.clone(), *score as i64);
                }
                [Reply::Bytes(member), Reply::Nil] => {
                    assert!(!range.contains_key(member), "{row:?}");
                    removals += usize::from(self.copy.remove(member).is_some());
                }
                _ => panic!("{row:?}"),
            }
        }
        let has_next = reply.parts()[2].parts()[1] == Reply::Integer(1);
        assert!(has_next || self.copy == range, "the copy is {:?}, and the range {range:?}", self.copy);
        removals
    }

    fn range(&self, key: &[Entry]) -> BTreeMap<Bytes, i64> {
        let items = key.iter().map(|entry| (entry.member.clone(), entry.score as i64));
        items.filter(|(_, score)| self.scores.contains(score)).collect()
    }
}
