//! Between the model's commands and replies, and an adapter's JSON.

use model::{Bytes, Reply, cursor_json, json_cursor};
use serde_json::{Value, json};

use crate::adapter::normal_cursor_fields;

/// A command as an adapter takes it.
pub fn call_of(argv: &[Bytes]) -> Value {
    let mut words = argv.iter().map(|word| word.iter().map(|&byte| char::from(byte)).collect::<String>());
    let keys = if words.next().unwrap() == "ZPAGE" { vec![words.next().unwrap()] } else { list(&mut words) };
    let mut options = json!({});
    while let Some(word) = words.next() {
        let name = camel_case(&word);
        let value = match name.as_str() {
            "cursor" | "before" | "asOf" | "around" | "until" | "min" | "max" | "due" | "match"
            | "prefix" => words.next().into(),
            // Node's numbers end at 2^53, and this offset is as far past the end and the budget.
            "offset" | "count" | "lag" | "maxScan" => {
                words.next().unwrap().parse::<u64>().unwrap().min(999_999).into()
            }
            "among" | "except" => list(&mut words).into(),
            "get" | "in" | "notIn" => appended(&options[&name], words.next().into()),
            "where" => {
                let (pattern, test) = (words.next(), words.next().unwrap());
                let is_list = test == "AMONG" || test == "EXCEPT";
                let operand: Value = if is_list { list(&mut words).into() } else { words.next().into() };
                appended(&options[&name], json!([pattern, test, operand]))
            }
            _ => true.into(),
        };
        options[name] = value;
    }
    json!({"keys": keys, "options": options})
}

fn list(words: &mut impl Iterator<Item = String>) -> Vec<String> {
    let len = words.next().unwrap().parse().unwrap();
    words.take(len).collect()
}

fn appended(list: &Value, item: Value) -> Value {
    list.as_array().into_iter().flatten().cloned().chain([item]).collect()
}

fn camel_case(word: &str) -> String {
    let split = ["WITH", "NOT", "MAX", "IN", "AS"]
        .into_iter()
        .find_map(|head| Some((head, word.strip_prefix(head)?)));
    match split {
        Some((head, tail)) if !tail.is_empty() => {
            head.to_lowercase() + &tail[..1] + &tail[1..].to_lowercase()
        }
        _ => word.to_lowercase(),
    }
}

/// An adapter's answer as the module would give it in RESP3.
pub fn reply_of(answer: &Value) -> Result<Reply, String> {
    if let Some(error) = answer["error"].as_str() {
        return Err(format!("ERR {}", in_the_modules_words(error)));
    }
    let items = answer["items"].as_array().unwrap().iter().map(item_of).collect();
    let mut parts =
        vec![cursor_of(&answer["cursor"]).unwrap_or(Reply::Bytes("0".into())), Reply::List(items)];
    if let info @ Value::Object(_) = &answer["info"] {
        let count = |name: &str| info[name].as_i64().map_or(Reply::Nil, Reply::Integer);
        let cursor = |name: &str| cursor_of(&info[name]).unwrap_or(Reply::Nil);
        let flag = |name: &str| Reply::Integer(info[name].as_bool().unwrap().into());
        let fields = [
            ("total", count("total")),
            ("offset", count("offset")),
            ("first", cursor("first")),
            ("last", cursor("last")),
            ("has_prev", flag("hasPrev")),
            ("has_next", flag("hasNext")),
        ];
        parts.push(Reply::Map(
            fields.into_iter().flat_map(|(name, value)| [Reply::Bytes(name.into()), value]).collect(),
        ));
    }
    Ok(Reply::List(parts))
}

/// A package names options as its language does.
fn in_the_modules_words(error: &str) -> String {
    let word = |word: &str| match word.replace('_', "").to_uppercase() {
        name if name == "MAXSCAN" => name,
        _ => word.to_owned(),
    };
    let text = Vec::from_iter(error.split(' ').map(word)).join(" ");
    text.replace("add snapshot", "add SNAPSHOT").replace("add Snapshot", "add SNAPSHOT")
}

fn bytes_of(text: &Value) -> Reply {
    text.as_str().map_or(Reply::Nil, |text| Reply::Bytes(text.chars().map(|byte| byte as u8).collect()))
}

fn cursor_of(text: &Value) -> Option<Reply> {
    let fields = normal_cursor_fields(cursor_json(text.as_str().filter(|&text| text != "0")?));
    Some(Reply::Bytes(json_cursor(&fields).into()))
}

fn item_of(item: &Value) -> Reply {
    if item.is_string() {
        return bytes_of(item);
    }
    let mut parts = vec![bytes_of(&item["member"])];
    parts.extend(item["score"].as_str().map(|score| Reply::Score(score.parse().unwrap())));
    parts.extend(item["rank"].as_i64().map(Reply::Integer));
    parts.extend(cursor_of(&item["cursor"]));
    parts.extend(item["keys"].as_array().map(|keys| Reply::List(keys.iter().map(bytes_of).collect())));
    parts.extend(item["values"].as_array().into_iter().flatten().map(bytes_of));
    Reply::List(parts)
}
