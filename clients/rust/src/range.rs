//! The scores that a walk may return.

use zpage_core::order::{Direction, Score};
use zpage_core::request::Keyword;

use crate::options::{Options, bound};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bound {
    pub score: f64,
    pub is_exclusive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Range {
    pub low: Bound,
    pub high: Bound,
}

impl Bound {
    pub const fn inclusive(score: f64) -> Self {
        Self { score, is_exclusive: false }
    }

    pub const fn exclusive(score: f64) -> Self {
        Self { score, is_exclusive: true }
    }

    /// What is no score stays NaN, which a server then refuses.
    fn parse(text: &[u8]) -> Self {
        let number = text.strip_prefix(b"(");
        let score = Score::parse(number.unwrap_or(text)).map_or(f64::NAN, Score::get);
        Self { score, is_exclusive: number.is_some() }
    }
}

impl Range {
    pub const ALL: Self =
        Self { low: Bound::inclusive(f64::NEG_INFINITY), high: Bound::inclusive(f64::INFINITY) };
    pub const NOTHING: Self = Self { low: Bound::exclusive(f64::INFINITY), ..Self::ALL };

    pub fn of(options: &Options) -> Self {
        let end = |option, usual| options.value(option).map_or(usual, Bound::parse);
        Self { low: end(Keyword::Min, Self::ALL.low), high: end(Keyword::Max, Self::ALL.high) }
    }

    /// The low and the high end, as a command takes them.
    pub fn bounds(self) -> [String; 2] {
        [self.low, self.high].map(|end| bound(end.score, end.is_exclusive))
    }

    /// Whether a walk in `direction` passes `score` before it reaches the range.
    pub fn starts_after(self, score: f64, direction: Direction) -> bool {
        let start = direction.pick(self.low, self.high);
        direction.pick(score < start.score, score > start.score) || start.is_exclusive && score == start.score
    }

    /// Leaves out the scores that a walk passes before it reaches `score`.
    pub fn starting_at(self, score: f64, direction: Direction) -> Self {
        let start = Bound::inclusive(score);
        self.within(direction.pick(Self { low: start, ..Self::ALL }, Self { high: start, ..Self::ALL }))
    }

    pub fn within(self, other: Self) -> Self {
        Self {
            low: if other.starts_after(self.low.score, Direction::Ascending) { other.low } else { self.low },
            high: if other.starts_after(self.high.score, Direction::Descending) {
                other.high
            } else {
                self.high
            },
        }
    }

    /// Narrows the bounds of `options` to this range.
    pub fn narrow(self, options: &mut Options) {
        let [low, high] = Self::of(options).within(self).bounds();
        options.set(Keyword::Min, low);
        options.set(Keyword::Max, high);
    }
}
