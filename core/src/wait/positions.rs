//! The positions of all waiters, so that a member is held once however many wait at it.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::order::Position;

#[derive(Default)]
pub struct SharedPositions(BTreeSet<Arc<Position>>);

impl SharedPositions {
    /// Replaces `position` by an equal one that is held already, or else holds it.
    pub fn share(&mut self, position: &mut Arc<Position>) {
        match self.0.get(&**position) {
            // The two zeros are equal scores, but a cursor keeps the sign that it came with.
            Some(held) if held.score.get().to_bits() == position.score.get().to_bits() => {
                *position = held.clone()
            }
            Some(_) => {}
            None => _ = self.0.insert(position.clone()),
        }
    }

    /// Puts a shared form of `new` in a place, and takes back the position that was there.
    pub fn replace(&mut self, place: &mut Option<Arc<Position>>, mut new: Arc<Position>) {
        self.share(&mut new);
        if let Some(old) = place.replace(new) {
            self.release(old);
        }
    }

    /// Takes back a position that was shared, and frees it if no other waiter has it.
    pub fn release(&mut self, position: Arc<Position>) {
        if Arc::strong_count(&position) == 2
            && self.0.get(&*position).is_some_and(|held| Arc::ptr_eq(held, &position))
        {
            self.0.remove(&*position);
        }
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|position| position.member.len()).sum()
    }
}
