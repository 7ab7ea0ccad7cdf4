//! The filters of a request.

use super::number::bound;
use crate::error::{Result, Syntax};
use crate::glob::Glob;
use crate::order::{Direction, Span};
use crate::pattern::Pattern;
use crate::quoted::Quoted;

/// The tests of `WHERE`, each with the name of its operand. [`Test::parse`] reads them.
pub const TESTS: [(&str, &str); 7] = [
    ("EQ", "value"),
    ("NE", "value"),
    ("MIN", "number"),
    ("MAX", "number"),
    ("MATCH", "glob"),
    ("IN", "key"),
    ("NOTIN", "key"),
];

#[derive(Debug, Default, PartialEq)]
pub struct Filters {
    pub prefix: Option<Prefix>,
    pub glob: Option<Glob>,
    pub memberships: Vec<Membership>,
    pub is_distinct: bool,
    pub conditions: Vec<Condition>,
}

impl Filters {
    pub fn len(&self) -> usize {
        let singles = [self.prefix.is_some(), self.glob.is_some(), self.is_distinct];
        self.memberships.len() + self.conditions.len() + singles.into_iter().map(usize::from).sum::<usize>()
    }
}

#[derive(Debug, PartialEq)]
pub struct Prefix {
    pub bytes: Vec<u8>,
    /// The lowest member above all that have the prefix, if there is one.
    pub end: Option<Vec<u8>>,
}

impl Prefix {
    pub fn new(bytes: &[u8]) -> Self {
        let end = bytes
            .iter()
            .rposition(|&byte| byte < u8::MAX)
            .map(|at| [&bytes[..at], &[bytes[at] + 1]].concat());
        Self { bytes: bytes.to_vec(), end }
    }
}

/// `IN key` or `NOTIN key`.
#[derive(Debug, PartialEq)]
pub struct Membership {
    pub key: Vec<u8>,
    pub is_in: bool,
}

/// One `WHERE`.
#[derive(Debug, PartialEq)]
pub struct Condition {
    pub pattern: Pattern,
    pub test: Test,
}

#[derive(Debug, PartialEq)]
pub enum Test {
    Equal(Vec<u8>),
    NotEqual(Vec<u8>),
    /// `MIN` or `MAX`.
    Within(Span<'static>),
    Match(Glob),
    Member(Membership),
}

impl Test {
    pub fn parse(name: &[u8], operand: &[u8]) -> Result<Self> {
        let known = TESTS.iter().find(|(known, _)| name.eq_ignore_ascii_case(known.as_bytes()));
        let within = |option: &'static str, inward: Direction| -> Result<Self> {
            Ok(Self::Within(Span::ALL.past(bound(option, operand, inward)?, inward)))
        };
        match known.map(|&(known, _)| known) {
            Some("EQ") => Ok(Self::Equal(operand.to_vec())),
            Some("NE") => Ok(Self::NotEqual(operand.to_vec())),
            Some("MIN") => within("WHERE MIN", Direction::Ascending),
            Some("MAX") => within("WHERE MAX", Direction::Descending),
            Some("MATCH") => Ok(Self::Match(Glob::parse(operand)?)),
            Some("IN") => Ok(Self::Member(Membership { key: operand.to_vec(), is_in: true })),
            Some("NOTIN") => Ok(Self::Member(Membership { key: operand.to_vec(), is_in: false })),
            _ => {
                let tests = "EQ, NE, MIN, MAX, MATCH, IN or NOTIN after its pattern";
                Err(Syntax::NotOneOf("WHERE", tests, Quoted::new(name)).into())
            }
        }
    }
}
