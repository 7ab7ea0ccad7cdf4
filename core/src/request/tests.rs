use super::number::integer;
use super::*;
use crate::order::Place;

fn parse_with(line: &'static str, limits: &Limits) -> Result<Request> {
    let args: Vec<&str> = ["ZPAGE"].into_iter().chain(line.split(' ')).collect();
    Request::parse(Command::Zpage, &args, limits).map(|(_, request)| request)
}

fn parse(line: &'static str) -> Request {
    parse_with(line, &Limits::default()).unwrap()
}

#[test]
fn options_come_in_any_order_and_case() {
    assert_eq!(parse("k COUNT 5 REV MIN 1 WITHSCORES"), parse("k withScores min 1 rev Count 5"));
    assert_eq!(parse("k"), parse("k CURSOR 0 COUNT 20 MIN -inf MAX +inf"));
}

#[test]
fn a_key_or_a_value_is_never_read_as_an_option() {
    assert_eq!(parse("k AROUND REV").start, Start::Around { member: b"REV".into(), pin: false });
    assert_eq!(parse("REV").display, Direction::Ascending);
}

#[test]
fn min_is_the_low_bound_in_both_directions() {
    let bounds = parse("k MIN (1.5 MAX 1e12").bounds;
    assert_eq!((bounds.low.score.get(), bounds.low.place), (1.5, Place::AboveTie));
    assert_eq!((bounds.high.score.get(), bounds.high.place), (1e12, Place::AboveTie));
    assert_eq!(parse("k MIN (1.5 MAX 1e12 REV").bounds, bounds);
}

#[test]
fn the_default_count_is_held_to_the_limit() {
    let limits = Limits::from_module_args(&["max-count", "5"]).unwrap();
    assert_eq!(parse_with("k", &limits).unwrap().count, 5);
}

#[test]
fn integers_are_read_as_the_server_reads_them() {
    for (text, value) in [("0", 0), ("-7", -7), ("9223372036854775807", i64::MAX)] {
        assert_eq!(integer("COUNT", text.as_bytes()), Ok(value));
    }
    for text in ["", "-", "+1", "01", "-0", " 1", "1.0", "1e3", "9223372036854775808"] {
        assert!(integer::<i64>("COUNT", text.as_bytes()).is_err(), "{text:?}");
    }
}

#[test]
fn numkeys_alone_says_where_the_keys_end() {
    let argv = ["ZMPAGE", "2", "REV", "COUNT", "REV"];
    let (keys, request) = Request::parse(Command::Zmpage, &argv, &Limits::default()).unwrap();
    assert_eq!((keys, request.display), (2..4, Direction::Descending));
}

#[test]
fn a_timeout_is_rounded_up_to_a_millisecond() {
    for (text, millis) in [("0", 0), ("0.0001", 1), ("2.5", 2500)] {
        assert_eq!(number::timeout(text.as_bytes()), Ok(Duration::from_millis(millis)));
    }
}

#[test]
fn three_options_say_where_a_page_starts() {
    let starts: Vec<&str> = Keyword::all().filter(|word| word.is_start()).map(Keyword::name).collect();
    assert_eq!(starts, ["CURSOR", "BEFORE", "AROUND"]);
}
