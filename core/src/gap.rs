//! Positions that name no entry.
//!
//! A cursor is a score and a member, and whoever holds one can read both. When a walk stops on an entry that the
//! caller must not see, its cursor stands in a gap near that entry. The empty member is the lowest of a tie, so a
//! cursor that holds it stands between two scores. Inside a tie there is only a prefix of a member to stand on.

use crate::order::{Direction, Entry, Position, Score};

/// Where a walk stands before it meets the tie at `score`. There is no such position above infinity.
///
/// Going up, this is past the tie's empty member, so the walk must have examined that if it exists.
pub fn before_tie(score: Score, travel: Direction) -> Option<Position> {
    let score = travel.pick(Some(score), score.next_up())?;
    Some(Position { score, member: Vec::new() })
}

/// Where a walk stands when it has passed the tie at `score`, and has yet to meet `next`.
pub fn after_tie(score: Score, next: Entry, travel: Direction) -> Option<Position> {
    let position = before_tie(score, travel.reversed())?;
    travel.compare(position.entry(), next).is_lt().then_some(position)
}

/// The shortest prefix that lies between two entries of one tie. It is the higher one's whole member only
/// if nothing shorter tells them apart.
pub fn within_tie(a: Entry, b: Entry) -> Position {
    let (low, high) = (a.min(b), a.max(b));
    let len = high.member.len().min(shared_prefix(low.member, high.member) + 1);
    Position { score: high.score, member: high.member[..len].to_vec() }
}

pub fn shared_prefix(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::order::Direction::{Ascending, Descending};
    use crate::order::tests::entry;

    #[test]
    fn a_prefix_is_as_short_as_it_can_be() {
        for (low, high, prefix) in
            [("ann", "bob", "b"), ("an", "anna", "ann"), ("a1", "a2", "a2"), ("x", "x", "x")]
        {
            let [low, high] = [low, high].map(|member| entry(1.0, member.as_bytes()));
            assert_eq!(within_tie(low, high).member, prefix.as_bytes());
            assert_eq!(within_tie(high, low).member, prefix.as_bytes());
        }
    }

    #[test]
    fn the_gap_after_a_tie_never_passes_the_next_entry() {
        let (one, above) = (entry(1.0, b"").score, 1.0_f64.next_up());
        assert_eq!(after_tie(one, entry(above, b"a"), Ascending).unwrap().entry(), entry(above, b""));
        assert_eq!(after_tie(one, entry(above, b""), Ascending), None);
        assert_eq!(after_tie(one, entry(0.5, b""), Descending).unwrap().entry(), entry(1.0, b""));
        assert_eq!(before_tie(Score::MAX, Descending), None);
    }
}
