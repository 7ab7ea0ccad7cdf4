//! The globs of `ZSCAN`, matched in one pass over the text.
//!
//! The server's matcher is not in its API, and backtracks. This one keeps a bit for each number of
//! the glob's steps that can have been matched so far, so no glob makes it read a byte twice.

use std::convert::Infallible;
use std::ops::RangeInclusive;

use crate::budget::Budget;
use crate::error::{Result, Syntax};
use crate::limits::MAX_PATTERN_BYTES;

/// A test of one text is not interrupted before this much work, which covers any member that fits in a
/// cursor by default.
const WORK_PER_PART: usize = 16 << 20;

/// A compiled glob. A *step* is what matches one byte: a literal, a `?` or a class.
#[derive(Debug, PartialEq)]
pub struct Glob {
    steps: usize,
    /// For each 64 steps, what they accept.
    blocks: Vec<StepBlock>,
    bytes_per_part: usize,
}

#[derive(Clone, Debug, PartialEq)]
struct StepBlock {
    /// For each byte, the states that it can enter from the one before.
    enters: [u64; 256],
    /// The states that a `*` follows, which last whatever comes.
    stars: u64,
}

impl Glob {
    /// Any bytes within the limit are a glob, as they are for the server.
    pub fn parse(mut text: &[u8]) -> Result<Self, Syntax> {
        if text.len() > MAX_PATTERN_BYTES {
            return Err(Syntax::LongPattern("MATCH"));
        }
        let blocks = vec![StepBlock { enters: [0; 256], stars: 0 }; text.len() / 64 + 1];
        let mut glob = Self { steps: 0, bytes_per_part: WORK_PER_PART / blocks.len(), blocks };
        loop {
            text = match text {
                [] => break,
                [b'*', rest @ ..] => {
                    glob.blocks[glob.steps / 64].stars |= 1 << (glob.steps % 64);
                    rest
                }
                [b'[', rest @ ..] => glob.add_class(rest),
                [b'?', rest @ ..] => {
                    glob.add_step(0..=u8::MAX);
                    rest
                }
                [b'\\', byte, rest @ ..] | [byte, rest @ ..] => {
                    glob.add_step([*byte]);
                    rest
                }
            };
        }
        glob.blocks.truncate(glob.steps / 64 + 1);
        Ok(glob)
    }

    /// Whether all of `text` matches.
    pub fn matches(&self, text: &[u8]) -> bool {
        let Ok(is_match) = self.matches_in_parts(text, || Ok::<(), Infallible>(()));
        is_match
    }

    /// The same, but in a very long text it stops if the call's time runs out.
    pub(crate) fn matches_within(&self, text: &[u8], budget: &Budget) -> Result<bool> {
        self.matches_in_parts(text, || budget.begin(WORK_PER_PART))
    }

    #[inline]
    fn matches_in_parts<E>(&self, text: &[u8], may_go_on: impl Fn() -> Result<(), E>) -> Result<bool, E> {
        let mut states = [0; MAX_PATTERN_BYTES / 64 + 1];
        let states = &mut states[..self.blocks.len()];
        states[0] = 1;
        let (last, goal) = (self.steps / 64, 1_u64 << (self.steps % 64));
        for (index, part) in text.chunks(self.bytes_per_part).enumerate() {
            if index > 0 {
                may_go_on()?;
            }
            for &byte in part {
                if states[last] & self.blocks[last].stars & goal != 0 {
                    return Ok(true);
                }
                let (mut carry, mut alive) = (0, 0);
                for (state, block) in states.iter_mut().zip(&self.blocks) {
                    let next = (*state << 1 | carry) & block.enters[usize::from(byte)] | *state & block.stars;
                    (carry, *state) = (*state >> 63, next);
                    alive |= next;
                }
                if alive == 0 {
                    return Ok(false);
                }
            }
        }
        Ok(states[last] & goal != 0)
    }

    /// The work for each byte of a text, where a short glob takes 1.
    pub(crate) fn weight(&self) -> usize {
        self.blocks.len()
    }

    /// Reads what follows a `[`, and returns what follows the class.
    fn add_class<'t>(&mut self, text: &'t [u8]) -> &'t [u8] {
        let (is_negated, mut text) = text.strip_prefix(b"^").map_or((false, text), |rest| (true, rest));
        let mut is_listed = [false; 256];
        let rest = loop {
            let bytes: RangeInclusive<u8>;
            (bytes, text) = match text {
                [b'\\', byte, rest @ ..] => (*byte..=*byte, rest),
                [b']', rest @ ..] | rest @ [] => break rest,
                [from, b'-', to, rest @ ..] => (*from.min(to)..=*from.max(to), rest),
                [byte, rest @ ..] => (*byte..=*byte, rest),
            };
            bytes.for_each(|byte| is_listed[usize::from(byte)] = true);
        };
        self.add_step((0..=u8::MAX).filter(|&byte| is_listed[usize::from(byte)] != is_negated));
        rest
    }

    fn add_step(&mut self, accepted: impl IntoIterator<Item = u8>) {
        self.steps += 1;
        for byte in accepted {
            self.blocks[self.steps / 64].enters[usize::from(byte)] |= 1 << (self.steps % 64);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(glob: &str, text: &str) -> bool {
        Glob::parse(glob.as_bytes()).unwrap().matches(text.as_bytes())
    }

    #[test]
    fn the_servers_corner_cases_hold() {
        for (glob, hit, miss) in [
            ("", "", "a"),
            ("**a*", "a", ""),
            ("[z-a]", "m", "-"),
            ("[!a]", "!", "b"),
            ("[^]", "]", ""),
            ("[ab", "b", "[ab"),
            ("[a-]", "^", "-"),
            (r"[\]]", "]", r"\"),
            (r"\*\", r"*\", r"a\"),
        ] {
            assert!(matches(glob, hit) && !matches(glob, miss), "{glob}");
        }
        assert!(!matches("[]", "]"));
    }

    #[test]
    fn random_globs_match_as_the_models_do() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut bytes = |from: &[u8]| -> Vec<u8> {
            (0..random.usize(..7)).map(|_| *random.choice(from).unwrap()).collect()
        };
        for _ in 0..20_000 {
            let (glob, text) = (bytes(b"ab***?[]^-\\\xff"), bytes(b"aab]-\\\xff"));
            assert_eq!(Glob::parse(&glob).unwrap().matches(&text), model::glob_matches(&glob, &text));
        }
    }

    #[test]
    fn a_long_glob_that_would_backtrack_reads_its_text_once() {
        let glob = format!("{}b", "a*".repeat(511));
        assert!(!matches(&glob, &"a".repeat(10_000)));
        assert!(matches(&glob, &format!("{}b", "a".repeat(511))));
        assert!(!matches(&glob, &format!("{}b", "a".repeat(510))));
        assert!(matches(&"?".repeat(1024), &"a".repeat(1024)));
        assert_eq!(Glob::parse(&[b'?'; 1025]), Err(Syntax::LongPattern("MATCH")));
    }
}
