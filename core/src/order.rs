//! The one definition of the order: by score, then by the member's bytes.
//!
//! Bounds and cursors both become a [`Cut`], a gap between entries. A cut never equals an entry, so
//! nothing past this file asks whether an end is inclusive.

use std::cmp::Ordering;

/// A score: any `f64` but NaN. `-0` ties with `0`, as it does in the server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score(f64);

impl Score {
    /// Minus infinity.
    pub const MIN: Self = Self(f64::NEG_INFINITY);
    /// Infinity.
    pub const MAX: Self = Self(f64::INFINITY);

    /// `None` for NaN.
    pub fn new(value: f64) -> Option<Self> {
        (!value.is_nan()).then_some(Self(value))
    }

    /// Reads decimal text or an infinity.
    pub fn parse(text: &[u8]) -> Option<Self> {
        Self::new(str::from_utf8(text).ok()?.parse().ok()?)
    }

    /// The number.
    pub fn get(self) -> f64 {
        self.0
    }

    /// The lowest score above this one. There is none above infinity.
    pub(crate) fn next_up(self) -> Option<Self> {
        // Adding zero makes 0 of the -0 that follows the highest negative number.
        (self != Self::MAX).then(|| Self(self.0.next_up() + 0.0))
    }

    /// The score, if it is an integer that every formatter of floats writes as plain digits. Most
    /// are, and digits are much cheaper to write.
    #[inline]
    pub fn as_integer(self) -> Option<i64> {
        let integer = self.0 as i64;
        // The bits are compared, so that `-0` does not count as an integer.
        (self.0.abs() < 1e15 && (integer as f64).to_bits() == self.0.to_bits()).then_some(integer)
    }
}

impl Eq for Score {}

impl Ord for Score {
    fn cmp(&self, other: &Self) -> Ordering {
        // `total_cmp` would put -0 below 0, and the server does not.
        self.0.partial_cmp(&other.0).unwrap_or(Ordering::Equal)
    }
}

impl PartialOrd for Score {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A member at a score. Entries with one score form a *tie*.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry<'a> {
    /// What it sorts by first.
    pub score: Score,
    /// What it sorts by within its tie.
    pub member: &'a [u8],
}

/// An entry that owns its member, and need not be in any set: where a walk stands.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub(crate) score: Score,
    pub(crate) member: Vec<u8>,
}

impl Position {
    /// The entry at this position.
    pub fn entry(&self) -> Entry<'_> {
        Entry { score: self.score, member: &self.member }
    }
}

impl From<Entry<'_>> for Position {
    fn from(entry: Entry) -> Self {
        Self { score: entry.score, member: entry.member.to_vec() }
    }
}

/// A direction through the order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the lowest entry up.
    Ascending,
    /// From the highest entry down.
    Descending,
}

impl Direction {
    /// The direction that `REV`, or its absence, stands for.
    pub fn from_rev(rev: bool) -> Self {
        if rev { Self::Descending } else { Self::Ascending }
    }

    /// The other direction.
    pub fn reversed(self) -> Self {
        self.pick(Self::Descending, Self::Ascending)
    }

    /// The side of an entry or a tie on which a walk stands once it has passed it.
    pub fn far_side(self) -> Side {
        self.pick(Side::Above, Side::Below)
    }

    /// The value that applies in this direction.
    pub fn pick<T>(self, ascending: T, descending: T) -> T {
        match self {
            Self::Ascending => ascending,
            Self::Descending => descending,
        }
    }

    /// `Less` if a walk in this direction meets `a` before `b`.
    pub fn compare<T: Ord>(self, a: T, b: T) -> Ordering {
        let ascending = a.cmp(&b);
        self.pick(ascending, ascending.reverse())
    }
}

/// One side of a member or of a tie, in ascending order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    /// Towards the lower entries.
    Below,
    /// Towards the higher entries.
    Above,
}

/// Where a cut lies among the entries of its score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place<'a> {
    BelowTie,
    /// Next to where this member is, or would be.
    Beside(&'a [u8], Side),
    AboveTie,
}

/// A gap in the order. Every possible entry is either below it or above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cut<'a> {
    pub score: Score,
    pub place: Place<'a>,
}

impl<'a> Cut<'a> {
    /// The gap that a walk in `direction` stands in once it has passed `entry`.
    pub fn after(entry: Entry<'a>, direction: Direction) -> Self {
        let place = Place::Beside(entry.member, direction.far_side());
        Self { score: entry.score, place }
    }

    pub fn before(entry: Entry<'a>, direction: Direction) -> Self {
        Self::after(entry, direction.reversed())
    }

    /// The gap that a walk in `direction` stands in just before it meets `score`.
    pub fn before_tie(score: Score, direction: Direction) -> Self {
        Self { score, place: direction.pick(Place::BelowTie, Place::AboveTie) }
    }

    pub fn beside_tie(score: Score, side: Side) -> Self {
        Self { score, place: if side == Side::Below { Place::BelowTie } else { Place::AboveTie } }
    }

    pub fn after_tie(score: Score, direction: Direction) -> Self {
        Self::before_tie(score, direction.reversed())
    }

    /// Whether a walk in `direction` meets this cut before it meets `entry`.
    #[inline]
    pub fn precedes(self, entry: Entry, direction: Direction) -> bool {
        // This is the order of cuts, spelt out because a scan asks this of every entry.
        let is_below_entry = if self.score == entry.score {
            self.place <= Place::Beside(entry.member, Side::Below)
        } else {
            self.score.0 < entry.score.0
        };
        is_below_entry == (direction == Direction::Ascending)
    }
}

/// The entries between two cuts. There are none if the cuts cross.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span<'a> {
    pub low: Cut<'a>,
    pub high: Cut<'a>,
}

impl<'a> Span<'a> {
    pub const ALL: Self = Self {
        low: Cut { score: Score::MIN, place: Place::BelowTie },
        high: Cut { score: Score::MAX, place: Place::AboveTie },
    };

    /// The entries that have this score.
    pub fn tie(score: Score) -> Self {
        Self { low: Cut { score, place: Place::BelowTie }, high: Cut { score, place: Place::AboveTie } }
    }

    /// The entries that are in both spans.
    pub fn within(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    pub fn start(self, direction: Direction) -> Cut<'a> {
        direction.pick(self.low, self.high)
    }

    pub fn end(self, direction: Direction) -> Cut<'a> {
        direction.pick(self.high, self.low)
    }

    pub fn contains(self, entry: Entry) -> bool {
        self.low.precedes(entry, Direction::Ascending) && self.high.precedes(entry, Direction::Descending)
    }

    /// What is left of the span past `cut`. This can only narrow it.
    pub fn past(self, cut: Cut<'a>, direction: Direction) -> Self {
        match direction {
            Direction::Ascending => Self { low: self.low.max(cut), ..self },
            Direction::Descending => Self { high: self.high.min(cut), ..self },
        }
    }

    /// What is left of the span for a walk that stands at `position`, if it stands anywhere.
    pub fn after(self, position: Option<&'a Position>, direction: Direction) -> Self {
        position.map_or(self, |position| self.past(Cut::after(position.entry(), direction), direction))
    }

    /// What is left of the span short of `cut`.
    pub fn until(self, cut: Cut<'a>, direction: Direction) -> Self {
        self.past(cut, direction.reversed())
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::Direction::{Ascending, Descending};
    use super::*;

    pub fn entry(score: f64, member: &[u8]) -> Entry<'_> {
        Entry { score: Score(score), member }
    }

    #[test]
    fn entries_sort_by_score_then_bytes() {
        let sorted = [
            entry(f64::NEG_INFINITY, b"z"),
            entry(0.0, b""),
            entry(0.0, b"10"),
            entry(-0.0, b"9"),
            entry(0.0, b"\xff"),
            entry(5e-324, b"a"),
            entry(f64::INFINITY, b"a"),
        ];
        assert!(sorted.is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn scores_are_decimal_text_or_infinities() {
        for (text, value) in
            [("1.5", 1.5), ("1e12", 1e12), ("+inf", f64::INFINITY), ("-INF", f64::NEG_INFINITY)]
        {
            assert_eq!(Score::parse(text.as_bytes()), Some(Score(value)));
        }
        for text in ["", " 1", "1 ", "nan", "0x10", "1,5", "1\0"] {
            assert_eq!(Score::parse(text.as_bytes()), None, "{text:?}");
        }
    }

    #[test]
    fn only_small_whole_scores_are_integers() {
        for (score, integer) in [(0.0, Some(0)), (-7.0, Some(-7)), (1e15 - 1.0, Some(999_999_999_999_999))] {
            assert_eq!(Score(score).as_integer(), integer);
        }
        for score in [-0.0, 0.5, 1e15, -1e15, f64::INFINITY] {
            assert_eq!(Score(score).as_integer(), None);
        }
    }

    #[test]
    fn a_cut_parts_the_entries_it_has_passed_from_the_rest() {
        let entries =
            [entry(1.0, b"z"), entry(2.0, b"a"), entry(2.0, b"b"), entry(2.0, b"c"), entry(3.0, b"a")];
        for (cut, below) in [
            (Span::ALL.low, 0),
            (Cut::before_tie(Score(2.0), Ascending), 1),
            (Cut::after(entry(2.0, b"b"), Descending), 2),
            (Cut::after(entry(2.0, b"b"), Ascending), 3),
            (Cut::after(entry(2.0, b"bb"), Descending), 3),
            (Cut::after_tie(Score(2.0), Ascending), 4),
            (Span::ALL.high, 5),
        ] {
            for (index, &entry) in entries.iter().enumerate() {
                assert_eq!(cut.precedes(entry, Ascending), index >= below, "{cut:?} {entry:?}");
                assert_eq!(cut.precedes(entry, Descending), index < below, "{cut:?} {entry:?}");
            }
        }
    }

    #[test]
    fn a_cut_outside_a_span_does_not_widen_it() {
        let span =
            Span { low: Cut::before_tie(Score(1.0), Ascending), high: Cut::after_tie(Score(2.0), Ascending) };
        assert_eq!(span.past(Cut::after(entry(0.0, b"a"), Ascending), Ascending), span);
        assert_eq!(span.past(Cut::after(entry(3.0, b"a"), Descending), Descending), span);
    }
}
