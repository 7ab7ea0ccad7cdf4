//! Describes a command to the server, for `COMMAND DOCS`, `COMMAND INFO` and the hints of `redis-cli`.

use std::ffi::{CStr, CString, c_char, c_int};
use std::{mem, ptr};

use redis_module::raw::{self, RedisModuleCommand, RedisModuleCommandArg, RedisModuleCommandKeySpec};

use super::command::KEY_FLAGS;
use super::string::c_string;

/// A command that only reads.
pub struct Spec {
    pub name: &'static str,
    pub summary: &'static CStr,
    pub complexity: &'static CStr,
    pub since: &'static CStr,
    /// Its ACL categories, parted by spaces.
    pub categories: &'static CStr,
    /// Its tips for clients and proxies, parted by spaces.
    pub tips: &'static CStr,
    pub is_blocking: bool,
    /// The fewest arguments, its name included.
    pub arity: usize,
    pub first_key: usize,
    /// Whether a number of keys comes just before the first.
    pub has_numkeys: bool,
    pub args: Vec<Arg>,
}

pub struct Arg {
    pub name: String,
    pub token: Option<&'static str>,
    pub kind: ArgKind,
    pub is_optional: bool,
    /// With its token, if it has one.
    pub is_repeatable: bool,
}

pub enum ArgKind {
    Token,
    String,
    Integer,
    Double,
    Key,
    Pattern,
    OneOf(Vec<Arg>),
    Block(Vec<Arg>),
}

/// # Safety
/// `handle` is a command of this module.
pub(super) unsafe fn describe(handle: *mut RedisModuleCommand, spec: &Spec) -> c_int {
    let mut arena = Arena::default();
    let mut key_specs = [key_spec(spec), zeroed_key_spec()];
    let info = raw::RedisModuleCommandInfo {
        version: &raw::RedisModuleCommandInfoVersion {
            version: 1,
            sizeof_historyentry: size_of::<raw::RedisModuleCommandHistoryEntry>(),
            sizeof_keyspec: size_of::<RedisModuleCommandKeySpec>(),
            sizeof_arg: size_of::<RedisModuleCommandArg>(),
        },
        summary: spec.summary.as_ptr(),
        complexity: spec.complexity.as_ptr(),
        since: spec.since.as_ptr(),
        history: ptr::null_mut(),
        tips: spec.tips.as_ptr(),
        arity: -(spec.arity as c_int),
        key_specs: key_specs.as_mut_ptr(),
        args: arena.list(&spec.args),
    };
    // SAFETY: all that `info` points to lives until this returns, and the server copies it.
    unsafe { api!(RedisModule_SetCommandInfo(handle, &info)) }
}

fn key_spec(spec: &Spec) -> RedisModuleCommandKeySpec {
    let mut keys = zeroed_key_spec();
    keys.flags = KEY_FLAGS.into();
    keys.begin_search_type = raw::RedisModuleKeySpecBeginSearchType_REDISMODULE_KSPEC_BS_INDEX;
    keys.bs.index.pos = (spec.first_key - usize::from(spec.has_numkeys)) as c_int;
    // With no way to find keys given, the argument at that index is the one key.
    if spec.has_numkeys {
        keys.find_keys_type = raw::RedisModuleKeySpecFindKeysType_REDISMODULE_KSPEC_FK_KEYNUM;
        keys.fk.keynum.firstkey = 1;
        keys.fk.keynum.keystep = 1;
    }
    keys
}

/// Also what ends a list of them.
fn zeroed_key_spec() -> RedisModuleCommandKeySpec {
    // SAFETY: it is integers and pointers, for which zero is valid.
    unsafe { mem::zeroed() }
}

/// Also what ends a list of them.
fn zeroed_arg() -> RedisModuleCommandArg {
    // SAFETY: it is integers and pointers, for which zero is valid.
    unsafe { mem::zeroed() }
}

/// Owns what a description points to.
#[derive(Default)]
struct Arena {
    strings: Vec<CString>,
    lists: Vec<Vec<RedisModuleCommandArg>>,
}

impl Arena {
    fn list(&mut self, args: &[Arg]) -> *mut RedisModuleCommandArg {
        let mut list: Vec<RedisModuleCommandArg> =
            args.iter().map(|arg| self.arg(arg)).chain([zeroed_arg()]).collect();
        let start = list.as_mut_ptr();
        self.lists.push(list);
        start
    }

    fn arg(&mut self, arg: &Arg) -> RedisModuleCommandArg {
        let flag = |is_set: bool, flag: u32| if is_set { flag as c_int } else { 0 };
        RedisModuleCommandArg {
            name: self.string(&arg.name),
            token: arg.token.map_or(ptr::null(), |token| self.string(token)),
            type_: match arg.kind {
                ArgKind::Token => raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_PURE_TOKEN,
                ArgKind::String => raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_STRING,
                ArgKind::Integer => raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_INTEGER,
                ArgKind::Double => raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_DOUBLE,
                ArgKind::Key => raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_KEY,
                ArgKind::Pattern => raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_PATTERN,
                ArgKind::OneOf(_) => raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_ONEOF,
                ArgKind::Block(_) => raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_BLOCK,
            },
            key_spec_index: if matches!(arg.kind, ArgKind::Key) { 0 } else { -1 },
            flags: flag(arg.is_optional, raw::REDISMODULE_CMD_ARG_OPTIONAL)
                | flag(arg.is_repeatable, raw::REDISMODULE_CMD_ARG_MULTIPLE)
                | flag(arg.is_repeatable && arg.token.is_some(), raw::REDISMODULE_CMD_ARG_MULTIPLE_TOKEN),
            subargs: match &arg.kind {
                ArgKind::OneOf(parts) | ArgKind::Block(parts) => self.list(parts),
                _ => ptr::null_mut(),
            },
            ..zeroed_arg()
        }
    }

    fn string(&mut self, text: &str) -> *const c_char {
        self.strings.push(c_string(text));
        self.strings[self.strings.len() - 1].as_ptr()
    }
}
