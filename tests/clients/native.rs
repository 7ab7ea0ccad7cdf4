//! Plain pages from classic reads.

use harness::{Entry, Launch, Way, stable_entries, with_writers};
use serde_json::{Value, json};

use crate::adapter::{Adapter, assert_error, normalize_cursors};

const PLAIN_OPTIONS: [&str; 9] =
    ["cursor", "before", "until", "count", "rev", "min", "max", "pin", "withScores"];

pub fn is_plain(call: &Value) -> bool {
    // With one key, a pager leaves `distinct` out.
    let is_plain = |name: &String| PLAIN_OPTIONS.contains(&name.as_str()) || name == "distinct";
    call["keys"].as_array().unwrap().len() == 1 && call["options"].as_object().unwrap().keys().all(is_plain)
}

fn text_is_in_byte_order_and_every_score_is_kept(driver: &str) {
    let server = Launch::default().tcp().start();
    // UTF-16 would put the first two the other way round. JSON writers differ on the others.
    let members = [
        "\u{ff5e}",
        "\u{1f600}",
        "\u{2028}\u{2029}",
        "\\u2028",
        "<&>\u{7f}",
        "\u{8}\u{c}\u{1f}/",
        "\u{fffd}",
    ];
    let mut entries = members.map(|member| Entry::new(1.0, member)).to_vec();
    let mut random = fastrand::Rng::with_seed(1);
    let round =
        (-9..24).flat_map(|power| [format!("1e{power}"), format!("-2.5e{power}"), format!("2e{power}")]);
    let scores =
        round.map(|text| text.parse().unwrap()).chain((0..200).map(|_| f64::from_bits(random.u64(..))));
    entries.extend(
        scores.filter(|score| !score.is_nan()).zip(0..).map(|(score, n)| Entry::new(score, n.to_string())),
    );
    server.client().add("k", &entries);

    let [native, module] = ["native", "module"].map(|way| {
        let mut adapter = Adapter::start(driver, &server, json!({"way": way}));
        let mut pages = adapter.ask("pages", &["k"], json!({"count": 1, "withScores": true}));
        normalize_cursors(&mut pages);
        pages
    });
    assert_eq!(module["pages"].as_array().unwrap().len(), entries.len());
    for at in 0..=entries.len() {
        assert_eq!(native["pages"][at], module["pages"][at]);
    }
}

fn a_page_is_one_zrange_and_only_a_long_tie_goes_to_the_script(driver: &str) {
    let server = Launch::by(Way::Script).tcp().start();
    let (mut client, mut adapter, entries) =
        (server.client(), Adapter::start(driver, &server, json!({})), stable_entries(400));
    client.add("k", &entries);
    let mut way_after = |at: usize| {
        let page = adapter.ask("page", &["k"], json!({"cursor": entries[at].cursor(false)}));
        assert_eq!(page["items"][0], str::from_utf8(&entries[at + 1].member).unwrap());
        page["way"].clone()
    };
    assert!((90..200).all(|at| way_after(at) == "native"));
    assert_eq!(client.calls("zrange"), 110);
    assert_eq!(way_after(300), "script");
}

fn pinned_it_is_exact_under_writes_with_classic_reads_alone(driver: &str) {
    let server = Launch::without_module().tcp().start();
    let (mut client, mut adapter) =
        (server.client(), Adapter::start(driver, &server, json!({"way": "native"})));
    let stable = stable_entries(4000);
    client.add("k", &stable);
    with_writers(&server, &["k"], stable.len(), || {
        let walk = adapter.ask("items", &["k"], json!({"count": 37}));
        let members = walk["items"]
            .as_array()
            .unwrap_or_else(|| panic!("{walk}"))
            .iter()
            .map(|item| item.as_str().unwrap());
        assert!(
            members
                .filter(|member| !member.ends_with('+'))
                .map(str::as_bytes)
                .eq(stable.iter().map(|entry| &entry.member))
        );
    });
    // By now no connection greets the server with commands that it may not know.
    client.run("CONFIG RESETSTAT");
    assert!(adapter.ask("items", &["k"], json!({"count": 37}))["items"].is_array());
    assert_error(&adapter.ask("page", &["k"], json!({"withRanks": true})), "cannot serve WITHRANKS");
    assert_error(&adapter.ask("page", &["k", "j"], json!({})), "cannot serve several keys");
    assert!(!client.get::<String>("INFO commandstats").contains("eval"));
    assert!(!client.get::<String>("INFO errorstats").contains("errorstat_ERR"));
}

every_language!(
    text_is_in_byte_order_and_every_score_is_kept,
    a_page_is_one_zrange_and_only_a_long_tie_goes_to_the_script,
    pinned_it_is_exact_under_writes_with_classic_reads_alone,
);
