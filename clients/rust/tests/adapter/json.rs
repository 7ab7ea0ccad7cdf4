//! Between the exchange's JSON and the crate's types. A string stands for bytes, one for each character.

use std::time::Duration;

use serde_json::{Value, json};
use zpage_client::{
    ChangesPage, Due, Error, FollowOptions, Item, Options, Page, Position, SnapshotOptions, Where,
};

pub fn bytes(text: &Value) -> Vec<u8> {
    text.as_str().unwrap_or_default().chars().map(|byte| byte as u8).collect()
}

/// One text stands for a list of one.
pub fn list(texts: &Value) -> Vec<Vec<u8>> {
    texts.as_array().map_or_else(|| vec![bytes(texts)], |texts| texts.iter().map(bytes).collect())
}

fn text(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

/// A score, and whether it is an exclusive bound. What is no score becomes NaN.
fn bound(value: &Value) -> (f64, bool) {
    let text = value.as_str().map_or(value.to_string(), Into::into);
    (text.trim_start_matches('(').parse().unwrap_or(f64::NAN), text.starts_with('('))
}

pub fn options(given: &Value) -> Options {
    given.as_object().unwrap().iter().fold(Options::new(), |options, (name, value)| {
        // The types allow no negative amount, and zero is refused in the same words.
        let amount = value.as_u64().unwrap_or(0);
        match (name.as_str(), bound(value)) {
            ("cursor", _) => options.cursor(value.as_str()),
            ("before", _) => options.before(value.as_str()),
            ("until", _) => options.until(value.as_str()),
            ("asOf", _) => options.as_of(value.as_str()),
            ("around", _) => options.around(bytes(value)),
            ("offset", _) => options.offset(amount),
            ("count", _) => options.count(amount as usize),
            ("maxScan", _) => options.max_scan(amount as usize),
            ("lag", _) => options.lag(Duration::from_millis(amount)),
            ("min", (score, false)) => options.min(score),
            ("min", (score, true)) => options.above(score),
            ("max", (score, false)) => options.max(score),
            ("max", (score, true)) => options.below(score),
            ("rev", _) => options.rev(),
            ("pin", _) => options.pin(),
            ("snapshot", _) => options.snapshot(),
            ("withRanks", _) => options.with_ranks(),
            ("withCursors", _) => options.with_cursors(),
            ("withKeys", _) => options.with_keys(),
            ("withInfo", _) => options.with_info(),
            ("distinct", _) => options.distinct(),
            ("disjoint", _) => options.disjoint(),
            ("follow", _) => options.follow(),
            ("inOrder", _) => options.in_order(),
            ("match", _) => options.match_(bytes(value)),
            ("prefix", _) => options.prefix(bytes(value)),
            ("scope", _) => options.scope(bytes(value)),
            ("among", _) => options.among(list(value)),
            ("except", _) => options.except(list(value)),
            ("get", _) => list(value).into_iter().fold(options, Options::get),
            ("in", _) => list(value).into_iter().fold(options, Options::in_),
            ("notIn", _) => list(value).into_iter().fold(options, Options::not_in),
            ("where", _) => {
                let conditions = value.as_array().unwrap().iter();
                conditions
                    .fold(options, |options, each| options.where_(bytes(&each[0]), test(&each[1], &each[2])))
            }
            ("due", _) if value == "S" => options.due(Due::Seconds),
            ("due", _) => options.due(if value == "MS" { Due::Milliseconds } else { Due::Microseconds }),
            ("withScores" | "backlog" | "poll" | "lookBack", _) => options,
            _ => panic!("no option {name}"),
        }
    })
}

fn test(name: &Value, operand: &Value) -> Where {
    match (name.as_str().unwrap(), bound(operand)) {
        ("EQ", _) => Where::eq(bytes(operand)),
        ("NE", _) => Where::ne(bytes(operand)),
        ("MIN", (number, false)) => Where::min(number),
        ("MIN", (number, true)) => Where::above(number),
        ("MAX", (number, false)) => Where::max(number),
        ("MAX", (number, true)) => Where::below(number),
        ("MATCH", _) => Where::match_(bytes(operand)),
        ("AMONG", _) => Where::among(list(operand)),
        ("EXCEPT", _) => Where::except(list(operand)),
        ("IN", _) => Where::in_(bytes(operand)),
        _ => Where::not_in(bytes(operand)),
    }
}

pub fn follow_options(given: &Value) -> FollowOptions {
    given.as_object().unwrap().iter().fold(options(given).into(), |options, (name, value)| {
        match (name.as_str(), value.as_u64()) {
            ("backlog", Some(entries)) => options.backlog(entries as usize),
            ("poll", Some(ms)) => options.poll(Duration::from_millis(ms)),
            ("lookBack", Some(ms)) => options.look_back(Duration::from_millis(ms)),
            _ => options,
        }
    })
}

pub fn snapshot_options(given: &Value) -> SnapshotOptions {
    given.as_object().unwrap().iter().fold(SnapshotOptions::new(), |options, (name, value)| {
        match name.as_str() {
            "min" => options.min(bound(value).0),
            "max" => options.max(bound(value).0),
            "ttl" => options.ttl(Duration::from_secs(value.as_u64().unwrap())),
            _ => options.copy(),
        }
    })
}

/// The other packages give a score only when asked to.
pub fn item(item: &Item<Vec<u8>>, options: &Value) -> Value {
    json!({
        "member": text(&item.member),
        "score": (options["withScores"] == true).then(|| format!("{:?}", item.score)),
        "rank": item.rank,
        "cursor": item.cursor,
        "keys": Vec::from_iter(item.keys.iter().map(|key| text(key))),
        "values": Vec::from_iter(item.values.iter().map(|value| value.as_deref().map(text))),
    })
}

pub fn page(page: &Page<Vec<u8>>, options: &Value) -> Value {
    let info = page.info.as_ref().map(|info| {
        json!({
            "total": info.total, "offset": info.offset, "first": info.first, "last": info.last,
            "hasPrev": info.has_prev, "hasNext": info.has_next,
        })
    });
    json!({"items": Vec::from_iter(page.items.iter().map(|each| item(each, options))), "cursor": page.cursor, "info": info, "gap": page.gap.then_some(true)})
}

pub fn changes(page: ChangesPage<Vec<u8>>) -> Value {
    let items = page.items.iter().map(|row| {
        let values = Vec::from_iter(row.values.iter().map(|value| value.as_deref().map(text)));
        json!({"member": text(&row.member), "score": row.score.map(|score| format!("{score:?}")), "values": values})
    });
    json!({"items": Vec::from_iter(items), "cursor": page.cursor, "reset": page.reset, "caughtUp": page.caught_up})
}

pub fn error(error: Error) -> Value {
    let kind = match error {
        Error::InvalidCursor(_) => Some("invalidCursor"),
        Error::InvalidCall(_) => Some("invalidCall"),
        Error::SnapshotLost(_) => Some("snapshotLost"),
        _ => None,
    };
    json!({"error": error.to_string(), "kind": kind})
}

pub fn of_position(at: Position) -> Value {
    let number = |score| format!("{score:?}");
    json!({"score": number(at.score), "member": text(&at.member), "rev": at.rev, "pin": at.pin.map(number)})
}

pub fn position(fields: &Value) -> Position {
    let mut position = Position::new(bound(&fields["score"]).0, bytes(&fields["member"]));
    (position.rev, position.pin) = (fields["rev"].as_bool(), fields.get("pin").map(|pin| bound(pin).0));
    position
}
