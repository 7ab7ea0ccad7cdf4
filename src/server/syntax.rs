//! The parser's table of options, in the form that `COMMAND DOCS` and the hints of `redis-cli` use.

use std::ffi::{CString, c_char, c_int};
use std::mem;

use redis_module::raw::{
    self, RedisModuleCommandArg, RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_INTEGER as INTEGER,
    RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_KEY as KEY,
    RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_ONEOF as ONEOF,
    RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_PATTERN as PATTERN,
    RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_PURE_TOKEN as PURE_TOKEN,
    RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_STRING as STRING,
};

use super::context::c_string;
use crate::request::{Command, Operand, Word};

/// Builds the description of the arguments, and owns what that points to.
#[derive(Default)]
pub struct Arena {
    strings: Vec<CString>,
    lists: Vec<Vec<RedisModuleCommandArg>>,
}

impl Arena {
    /// The list lives as long as `self`.
    pub fn arguments(&mut self, command: Command) -> *mut RedisModuleCommandArg {
        let key = self.arg("key", KEY, 0);
        let key = RedisModuleCommandArg { key_spec_index: 0, ..key };
        let mut args = match command {
            Command::Zpage => vec![key],
            Command::Zmpage => vec![
                self.arg("numkeys", INTEGER, 0),
                RedisModuleCommandArg { flags: raw::REDISMODULE_CMD_ARG_MULTIPLE as c_int, ..key },
            ],
        };
        let (starts, others): (Vec<Word>, Vec<Word>) = Word::of(command).partition(|word| word.is_start());
        let starts = starts.into_iter().map(|word| self.option(word, 0)).collect();
        let one_of = self.arg("start", ONEOF, raw::REDISMODULE_CMD_ARG_OPTIONAL);
        args.push(RedisModuleCommandArg { subargs: self.list(starts), ..one_of });
        args.extend(others.into_iter().map(|word| self.option(word, raw::REDISMODULE_CMD_ARG_OPTIONAL)));
        self.list(args)
    }

    fn option(&mut self, word: Word, mut flags: u32) -> RedisModuleCommandArg {
        let (name, kind) = match word.operand() {
            None => (word.name(), PURE_TOKEN),
            Some(Operand::Text(name)) => (name, STRING),
            Some(Operand::Integer) => (word.name(), INTEGER),
            Some(Operand::Pattern) => {
                flags |= raw::REDISMODULE_CMD_ARG_MULTIPLE | raw::REDISMODULE_CMD_ARG_MULTIPLE_TOKEN;
                ("pattern", PATTERN)
            }
        };
        RedisModuleCommandArg {
            token: self.string(word.name()),
            ..self.arg(&name.to_ascii_lowercase(), kind, flags)
        }
    }

    fn arg(&mut self, name: &str, kind: raw::RedisModuleCommandArgType, flags: u32) -> RedisModuleCommandArg {
        RedisModuleCommandArg {
            name: self.string(name),
            type_: kind,
            key_spec_index: -1,
            flags: flags as c_int,
            ..Self::end()
        }
    }

    fn string(&mut self, text: &str) -> *const c_char {
        self.strings.push(c_string(text));
        self.strings[self.strings.len() - 1].as_ptr()
    }

    fn list(&mut self, mut args: Vec<RedisModuleCommandArg>) -> *mut RedisModuleCommandArg {
        args.push(Self::end());
        let start = args.as_mut_ptr();
        self.lists.push(args);
        start
    }

    fn end() -> RedisModuleCommandArg {
        // SAFETY: it is integers and pointers, for which zero is valid.
        unsafe { mem::zeroed() }
    }
}
