//! The filters of a request.

use std::collections::HashSet;

use super::number::bound;
use crate::error::Result;
use crate::glob::Glob;
use crate::order::{Direction, Span};
use crate::pattern::Pattern;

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

/// `IN`, `NOTIN`, `AMONG` or `EXCEPT`.
#[derive(Debug, PartialEq)]
pub struct Membership {
    pub source: Source,
    pub is_in: bool,
}

/// Where the members of a [`Membership`] are.
#[derive(Debug, PartialEq)]
pub enum Source {
    Key(Vec<u8>),
    List(MemberList),
}

pub type MemberList = HashSet<Box<[u8]>>;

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
    /// Reads a test that is no [`Membership`], by its name in the table.
    pub fn of_value(name: &str, operand: &[u8]) -> Result<Self> {
        let within = |option: &'static str, inward: Direction| -> Result<Self> {
            Ok(Self::Within(Span::ALL.past(bound(option, operand, inward)?, inward)))
        };
        match name {
            "EQ" => Ok(Self::Equal(operand.to_vec())),
            "NE" => Ok(Self::NotEqual(operand.to_vec())),
            "MIN" => within("WHERE MIN", Direction::Ascending),
            "MAX" => within("WHERE MAX", Direction::Descending),
            _ => Ok(Self::Match(Glob::parse(operand)?)),
        }
    }
}
