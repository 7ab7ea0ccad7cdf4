//! What `COMMAND DOCS` and `COMMAND INFO` show. The syntax comes from the parser's own tables.

use zpage_core::request::{Command, Keyword, Operand, TESTS, UNITS};

use crate::api::{Arg, ArgKind, Spec};

pub fn spec(command: Command) -> Spec {
    let (has_numkeys, is_blocking) = (command.numkeys_at().is_some(), command.timeout_at().is_some());
    Spec {
        name: command.name(),
        summary: match command {
            Command::Zpage => c"Returns a page of a sorted set, and a cursor that continues exactly after it.",
            Command::Zmpage => {
                c"Returns a page of several sorted sets merged in order, and a cursor that continues exactly after it."
            }
            Command::Bzpage => c"Returns the next page of a sorted set. Blocks until there is one otherwise.",
            Command::Bzmpage => {
                c"Returns the next page of several sorted sets merged in order. Blocks until there is one otherwise."
            }
        },
        complexity: if has_numkeys {
            c"O(K*log(N)+M*log(K)) with K being the number of keys, N the number of elements in the largest sorted set and M the number of elements returned, counted once for each key that holds them. With filters or OFFSET, M is the number examined, which MAXSCAN limits."
        } else {
            c"O(log(N)+M) with N being the number of elements in the sorted set and M the number of elements returned. With filters, M is the number examined, which MAXSCAN limits."
        },
        since: if is_blocking { c"0.2.0" } else { c"0.1.0" },
        categories: if is_blocking { c"read sortedset slow blocking" } else { c"read sortedset slow" },
        // A reply can depend on the clock or on history, so it must not be cached.
        tips: c"nondeterministic_output",
        is_blocking,
        arity: command.arity(),
        first_key: command.first_key(),
        has_numkeys,
        args: arguments(command),
    }
}

fn arguments(command: Command) -> Vec<Arg> {
    let fixed = (1..command.arity()).map(|at| match Some(at) {
        at if at == command.timeout_at() => arg("timeout", ArgKind::Double),
        at if at == command.numkeys_at() => arg("numkeys", ArgKind::Integer),
        _ => Arg { is_repeatable: command.numkeys_at().is_some(), ..arg("key", ArgKind::Key) },
    });
    let (starts, others): (Vec<Keyword>, Vec<Keyword>) =
        Keyword::of(command).partition(|word| word.is_start());
    let start = arg("start", ArgKind::OneOf(starts.into_iter().map(option).collect()));
    let options = [start].into_iter().chain(others.into_iter().map(option));
    fixed.chain(options.map(|option| Arg { is_optional: true, ..option })).collect()
}

fn option(word: Keyword) -> Arg {
    Arg { is_repeatable: word.is_repeatable(), ..with_token(word.name(), word.operand()) }
}

fn with_token(token: &'static str, operand: Operand) -> Arg {
    let operand = match operand {
        Operand::Nothing => arg(token, ArgKind::Token),
        Operand::Text(name) => arg(name, ArgKind::String),
        Operand::Integer(name) => arg(name, ArgKind::Integer),
        Operand::List(name) => {
            let items = Arg { is_repeatable: true, ..arg(name, ArgKind::String) };
            arg(token, ArgKind::Block(vec![arg(&format!("num{name}s"), ArgKind::Integer), items]))
        }
        Operand::Pattern => arg("pattern", ArgKind::Pattern),
        Operand::Condition => {
            let tests = TESTS.map(|(test, operand)| with_token(test, operand));
            let parts = vec![arg("pattern", ArgKind::Pattern), arg("test", ArgKind::OneOf(tests.into()))];
            arg("condition", ArgKind::Block(parts))
        }
        Operand::Unit => {
            let units = UNITS.map(|(unit, _)| Arg { token: Some(unit), ..arg(unit, ArgKind::Token) });
            arg("unit", ArgKind::OneOf(units.into()))
        }
    };
    Arg { token: Some(token), ..operand }
}

fn arg(name: &str, kind: ArgKind) -> Arg {
    Arg { name: name.to_ascii_lowercase(), token: None, kind, is_optional: false, is_repeatable: false }
}
