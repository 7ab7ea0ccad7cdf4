//! Arguments that are refused, and the most that are not.

use model::{Data, Entry};

use crate::memory::Host;

fn ask(call: &str) -> String {
    Host::new(&Data::default()).ask(call)
}

#[test]
fn an_error_names_its_cause() {
    let [forward, rev] = [false, true].map(|rev| Entry::new(1.0, "a").cursor(rev));
    for (call, cause) in [
        ("ZPAGE k REV rev", "REV is given twice"),
        ("ZPAGE k MIN", "MIN needs a value"),
        ("ZPAGE k WHERE * EQ", "WHERE needs a pattern, a test and an operand"),
        ("ZPAGE k (5", "a score goes after MIN or MAX"),
        (&format!("ZPAGE k {forward}"), "a cursor after CURSOR"),
        ("ZPAGE k AMONG -1", "value is not an integer"),
        ("ZPAGE k EXCEPT 2 a", "syntax error, the number after EXCEPT is more"),
        ("ZPAGE k WHERE * AMONG 9223372036854775807 a", "syntax error, the number after AMONG is more"),
        ("ZPAGE k SIDEWAYS", "unknown option 'SIDEWAYS'"),
        ("ZPAGE k DISTINCT", "DISTINCT cannot be used with ZPAGE"),
        ("ZMPAGE 2 k j AROUND a", "AROUND cannot be used with ZMPAGE"),
        ("ZMPAGE 2 k j WITHRANKS", "WITHRANKS cannot be used with ZMPAGE"),
        ("BZPAGE k 0 PIN", "PIN cannot be used with BZPAGE"),
        (&format!("ZPAGE k CURSOR {rev}"), "add REV"),
        (&format!("ZPAGE k REV CURSOR {forward}"), "drop REV"),
    ] {
        let error = ask(call);
        assert!(error.starts_with("ERR") && error.contains(cause), "{call}: {error}");
    }
}

#[test]
fn a_fixed_limit_is_reached_and_not_passed() {
    type Options = fn(usize) -> String;
    let limits: [(usize, Options, &str); 8] = [
        (64, |n| "GET * ".repeat(n), "at most 64 times"),
        (1024, |n| format!("GET {}", "*".repeat(n)), "at most 1024 bytes"),
        (1024, |n| format!("MATCH {}", "*".repeat(n)), "at most 1024 bytes"),
        (16, |n| "AMONG 0 ".repeat(n), "at most 16 filters"),
        (
            100_000,
            |n| format!("WHERE * EXCEPT 1 a AMONG {} {}", n - 1, "a ".repeat(n - 1)),
            "zpage.max-scan (100000)",
        ),
        (16, |n| "IN x ".repeat(n), "at most 16 filters"),
        (16, |n| "IN x ".repeat(n - 3) + &"WHERE * EQ x ".repeat(3), "at most 16 filters"),
        (16, |n| "IN x ".repeat(n - 3) + "MATCH * PREFIX a DISTINCT", "at most 16 filters"),
    ];
    for (limit, options, cause) in limits {
        let ask = |n| ask(&format!("ZMPAGE 1 k {}", options(n)));
        assert_eq!(ask(limit), "['0', []]");
        assert!(ask(limit + 1).contains(cause) && ask(limit + 2).contains(cause), "{cause}");
    }
}

#[test]
fn bad_numbers_and_conflicts_are_named() {
    for (call, cause) in [
        ("ZPAGE k COUNT 0", "count should be greater than 0"),
        ("ZMPAGE 3 a b", "numkeys"),
        ("ZPAGE k REV BEFORE 0 COUNT 1 CURSOR 0", "CURSOR cannot be used with BEFORE"),
        ("ZPAGE k CURSOR 0 FOLLOW PIN", "PIN cannot be used with FOLLOW"),
        ("BZPAGE k -0.5", "timeout is negative"),
        ("BZPAGE k 1e16", "timeout is out of range"),
        ("BZPAGE k soon", "timeout is not a float"),
        // It stops at the filter that is one too many, and does not read on.
        (&format!("ZPAGE k {} SIDEWAYS", "IN x ".repeat(17)), "at most 16 filters"),
    ] {
        let error = ask(call);
        assert!(error.starts_with("ERR") && error.contains(cause), "{call}: {error}");
    }
}
