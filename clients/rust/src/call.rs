//! A call's keys and options, and the commands that it becomes.

use redis::{Cmd, ToRedisArgs};
use zpage_core::order::Direction;
use zpage_core::request::{Command, Keyword, Operand};

use crate::error::{Fault, Result};
use crate::options::Options;
use crate::transport::WAIT;

#[derive(Clone)]
pub(crate) struct Call {
    pub keys: Vec<Vec<u8>>,
    pub options: Options,
    pub on_primary: bool,
}

impl Call {
    pub fn new(keys: impl ToRedisArgs, mut options: Options) -> Self {
        let keys = keys.to_redis_args();
        if keys.len() == 1 {
            // One key holds no member twice, so the options for merges change nothing there.
            options.remove(&[Keyword::Distinct, Keyword::Disjoint]);
        }
        // Only the node that has opened a snapshot holds it.
        Self { keys, on_primary: options.has(Keyword::Snapshot), options }
    }

    pub fn has(&self, option: Keyword) -> bool {
        self.options.has(option)
    }

    pub fn first_key(&self) -> Result<&[u8], Fault> {
        let key =
            self.keys.first().ok_or_else(|| Fault::refusal("syntax error, zpage needs at least one key"))?;
        Ok(key)
    }

    pub fn start_option(&self) -> Keyword {
        if self.has(Keyword::Before) { Keyword::Before } else { Keyword::Cursor }
    }

    /// The cursor that the call starts from. It is empty if there is none.
    pub fn start(&self) -> &[u8] {
        self.options.value(self.start_option()).unwrap_or_default()
    }

    pub fn is_from_now(&self) -> bool {
        self.has(Keyword::Follow) && self.starts_at_dollar()
    }

    pub fn starts_at_dollar(&self) -> bool {
        self.start().trim_ascii() == b"$"
    }

    /// Whether a page depends on keys that only its members name.
    pub fn reads_values(&self) -> bool {
        self.options.repeated.iter().any(|(option, _)| matches!(option, Keyword::Get | Keyword::Where))
    }

    /// The direction in which the walk goes. With `BEFORE` that is against display order.
    pub fn travel(&self) -> Direction {
        Direction::from_rev(self.has(Keyword::Rev) != self.has(Keyword::Before))
    }

    /// Turns a page's items from display order into that of the walk, or back.
    pub fn reorder<T>(&self, items: &mut [T]) {
        if self.has(Keyword::Before) {
            items.reverse();
        }
    }

    /// Makes it the call for the next page. It is false if a reply's `cursor` leads no further.
    pub fn advance(&mut self, cursor: Option<&str>) -> bool {
        let Some(cursor) = cursor.filter(|cursor| cursor.as_bytes() != self.start()) else { return false };
        self.options.remove(&[Keyword::Around, Keyword::Offset]);
        self.options.set(self.start_option(), cursor);
        true
    }

    /// Whether it reads no key but the one that it pages, and those whose values it returns.
    pub fn has_one_key(&self) -> bool {
        let reads_a_key =
            |(option, _): &(Keyword, _)| matches!(option, Keyword::In | Keyword::NotIn | Keyword::Where);
        self.keys.len() == 1 && !self.options.repeated.iter().any(reads_a_key)
    }

    pub fn for_module(&self) -> Cmd {
        self.for_command(if self.keys.len() == 1 { Command::Zpage } else { Command::Zmpage })
    }

    pub fn for_waiting(&self) -> Cmd {
        let first = Self { options: self.options.clone().count(1), ..self.clone() };
        first.for_command(if self.keys.len() == 1 { Command::Bzpage } else { Command::Bzmpage })
    }

    /// The paged keys and those of the filters.
    pub fn named_keys(&self) -> impl Iterator<Item = &Vec<u8>> {
        let names_a_key =
            |word: &[u8]| [Keyword::In, Keyword::NotIn].iter().any(|test| test.name().as_bytes() == word);
        let of_filters = self.options.repeated.iter().filter_map(move |(option, words)| {
            let test = if *option == Keyword::Where { &words[1] } else { option.name().as_bytes() };
            words.last().filter(|_| names_a_key(test))
        });
        self.keys.iter().chain(of_filters)
    }

    /// It declares the filters' keys too, since some hosts let a script read no others.
    pub fn for_script(&self, name: &str, script: &str) -> Cmd {
        let (keys, mut command) = (Vec::from_iter(self.named_keys()), redis::cmd(name));
        command.arg(script).arg(keys.len()).arg(keys).arg("PAGED").arg(self.keys.len());
        self.with_options(command)
    }

    fn for_command(&self, name: Command) -> Cmd {
        let (mut command, is_merge) = (redis::cmd(name.name()), name.numkeys_at().is_some());
        let timeout = name.waits().then_some(WAIT.as_secs());
        if is_merge {
            command.arg(timeout).arg(self.keys.len()).arg(&self.keys);
        } else {
            command.arg(&self.keys).arg(timeout);
        }
        self.with_options(command)
    }

    fn with_options(&self, mut command: Cmd) -> Cmd {
        for (option, operand) in &self.options.single {
            command.arg(option.name()).arg((option.operand() != Operand::Nothing).then_some(operand));
        }
        for (option, words) in &self.options.repeated {
            command.arg(option.name()).arg(words);
        }
        command.arg(Keyword::WithScores.name());
        command
    }
}
