//! Splits a call's arguments into its options, by the table.

use std::slice;

use super::command::Command;
use super::filter::{Condition, Filters, MemberList, Membership, Source, Test};
use super::number::integer;
use super::table::{Keyword, Operand, TESTS};
use crate::error::{Result, Syntax};
use crate::limits::{Limits, MAX_FILTERS, MAX_PATTERNS, Setting};
use crate::pattern::Pattern;
use crate::quoted::Quoted;

/// The options of one call.
pub struct Options<'a> {
    /// The [`Keyword::bit`] of each option that was given.
    given: u64,
    values: [&'a [u8]; Keyword::COUNT],
    pub patterns: Vec<Pattern>,
    /// Only the filters that can be repeated.
    pub filters: Filters,
}

/// The arguments that have yet to be read.
struct Arguments<'a, 'l, N> {
    rest: slice::Iter<'a, N>,
    limits: &'l Limits,
    listed_items: usize,
    listed_bytes: usize,
}

impl Default for Options<'_> {
    #[inline]
    fn default() -> Self {
        Self { given: 0, values: [b""; Keyword::COUNT], patterns: Vec::new(), filters: Filters::default() }
    }
}

impl<'a> Options<'a> {
    pub fn read(&mut self, command: Command, args: &'a [impl AsRef<[u8]>], limits: &Limits) -> Result<()> {
        let mut args = Arguments { rest: args.iter(), limits, listed_items: 0, listed_bytes: 0 };
        let mut conflicts = 0;
        while let Some(arg) = args.rest.next() {
            let word = Keyword::parse(arg.as_ref())?;
            if word == Keyword::Changes && !word.is_for(command) {
                return Err(Syntax::NotWithChanges(command.name(), "it takes one key").into());
            } else if !word.is_for(command) {
                return Err(Syntax::Conflict(word.name(), command.name()).into());
            }
            let value = if word.operand() == Operand::Nothing { b"" } else { args.operand_of(word)? };
            if word.is_repeatable() {
                self.add(word, value, &mut args)?;
            } else if self.has(word) {
                return Err(Syntax::Repeated(word.name()).into());
            } else {
                self.values[word as usize] = value;
                conflicts |= word.conflicts();
            }
            self.given |= word.bit();
        }
        if conflicts & self.given == 0 { Ok(()) } else { self.name_conflict() }
    }

    pub fn value(&self, word: Keyword) -> Option<&'a [u8]> {
        self.has(word).then(|| self.values[word as usize])
    }

    pub fn has(&self, word: Keyword) -> bool {
        self.given & word.bit() != 0
    }

    fn name_conflict(&self) -> Result<()> {
        let given = || Keyword::all().filter(|&word| self.has(word));
        if self.has(Keyword::Changes)
            && let Some((word, why)) = given().find_map(|word| Some((word, word.why_not_with_changes()?)))
        {
            return Err(Syntax::NotWithChanges(word.name(), why).into());
        }
        let mut pairs = given().flat_map(|first| given().map(move |second| (first, second)));
        match pairs.find(|(first, second)| first.conflicts() & second.bit() != 0) {
            Some((first, second)) => Err(Syntax::Conflict(first.name(), second.name()).into()),
            None => Ok(()),
        }
    }

    /// Reads an option that can be repeated. `value` is the first argument after its name.
    fn add(&mut self, word: Keyword, value: &[u8], args: &mut Arguments<impl AsRef<[u8]>>) -> Result<()> {
        let (test, operand) = match word {
            Keyword::Where => (args.operand_of(word)?, args.operand_of(word)?),
            _ => Default::default(),
        };
        match word {
            Keyword::Get if self.patterns.len() == MAX_PATTERNS => return Err(Syntax::TooManyPatterns.into()),
            Keyword::Get => self.patterns.push(Pattern::parse(word.name(), value)?),
            _ if self.filters.len() == MAX_FILTERS => return Err(Syntax::TooManyFilters.into()),
            Keyword::Where => {
                let pattern = Pattern::parse(word.name(), value)?;
                self.filters.conditions.push(Condition { pattern, test: args.test(test, operand)? });
            }
            _ => self.filters.memberships.push(args.membership(word.name(), value)?),
        }
        Ok(())
    }
}

impl<'a, N: AsRef<[u8]>> Arguments<'a, '_, N> {
    fn operand_of(&mut self, word: Keyword) -> Result<&'a [u8], Syntax> {
        let needs = if word == Keyword::Where { "a pattern, a test and an operand" } else { "a value" };
        self.rest.next().map(AsRef::as_ref).ok_or(Syntax::Needs(word.name(), needs))
    }

    fn test(&mut self, name: &[u8], operand: &[u8]) -> Result<Test> {
        match TESTS.iter().find(|(known, _)| name.eq_ignore_ascii_case(known.as_bytes())) {
            Some(&(name @ ("IN" | "NOTIN" | "AMONG" | "EXCEPT"), _)) => {
                self.membership(name, operand).map(Test::Member)
            }
            Some(&(name, _)) => Test::of_value(name, operand),
            None => {
                let tests = "EQ, NE, MIN, MAX, MATCH, IN, NOTIN, AMONG or EXCEPT after its pattern";
                Err(Syntax::NotOneOf("WHERE", tests, Quoted::new(name)).into())
            }
        }
    }

    /// `operand` is the key of `IN` or `NOTIN`, or the length of the list of `AMONG` or `EXCEPT`.
    fn membership(&mut self, name: &'static str, operand: &[u8]) -> Result<Membership> {
        let source = match name {
            "IN" | "NOTIN" => Source::Key(operand.to_vec()),
            _ => Source::List(self.list(name, integer(name, operand)?)?),
        };
        Ok(Membership { source, is_in: matches!(name, "IN" | "AMONG") })
    }

    /// Checks the list's size before it copies anything.
    fn list(&mut self, name: &'static str, len: usize) -> Result<MemberList> {
        let (items, rest) = self.rest.as_slice().split_at_checked(len).ok_or(Syntax::TooFewItems(name))?;
        self.rest = rest.iter();
        self.listed_items =
            self.limits.check(Setting::MaxScan, "the length of the lists", self.listed_items + len)?;
        let bytes = self.listed_bytes + items.iter().map(|item| item.as_ref().len()).sum::<usize>();
        self.listed_bytes = self.limits.check(Setting::MaxPageBytes, "the memory for the lists", bytes)?;
        Ok(items.iter().map(|item| item.as_ref().into()).collect())
    }
}
