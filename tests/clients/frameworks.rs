//! Relay connections through real GraphQL servers, and a Spring Boot application.

use harness::{Entry, Launch};
use serde_json::{Value, json};

use crate::adapter::{Adapter, program, versions};

/// Null arguments are left out.
fn connection(adapter: &mut Adapter, options: &Value, arguments: &Value) -> Value {
    let given = arguments.as_object().unwrap().iter().filter(|(_, value)| !value.is_null());
    let given: Vec<String> = given.map(|(name, value)| format!("{name}: {value}")).collect();
    let arguments = if given.is_empty() { String::new() } else { format!("({})", given.join(", ")) };
    let fields = "edges { node cursor } pageInfo { hasPreviousPage hasNextPage startCursor endCursor }";
    let query = format!("{{ posts{arguments} {{ {fields} }} }}");
    let mut answer =
        adapter.exchange(&json!({"do": "graphql", "keys": ["k"], "options": options, "query": query}));
    if answer["errors"].is_null() { answer["data"]["posts"].take() } else { answer }
}

/// The connection that the Relay specification's algorithms give.
fn specified(edges: &[Value], first: Option<usize>, last: Option<usize>) -> Value {
    let shown = &edges[..first.unwrap_or(usize::MAX).min(edges.len())];
    let shown = &shown[shown.len().saturating_sub(last.unwrap_or(usize::MAX))..];
    let mut info = json!({
        "hasPreviousPage": last.is_some_and(|last| edges.len() > last),
        "hasNextPage": first.is_some_and(|first| edges.len() > first),
    });
    if let (Some(start), Some(end)) = (shown.first(), shown.last()) {
        (info["startCursor"], info["endCursor"]) = (start["cursor"].clone(), end["cursor"].clone());
    }
    json!({"edges": shown, "pageInfo": info})
}

fn a_connection_meets_the_relay_specification(driver: &str) {
    let server = Launch::default().tcp().start();
    let members = ["a", "b", "c", "d", "e"];
    server.client().add("k", &members.map(|member| Entry::new(1.0, member)));
    let mut adapter = Adapter::start(driver, &server, json!({}));
    let page = adapter.ask("page", &["k"], json!({"withCursors": true}));
    let edge = |at: usize| json!({"node": members[at], "cursor": page["items"][at]["cursor"]});
    let edges: Vec<Value> = (0..members.len()).map(edge).collect();
    let sizes = [None, Some(0), Some(1), Some(2), Some(3), Some(5), Some(9)];
    for (after, before) in
        [(None, None), (Some(0), None), (None, Some(4)), (Some(0), Some(4)), (Some(4), None)]
    {
        let between = &edges[after.map_or(0, |at| at + 1)..before.unwrap_or(edges.len())];
        let [after, before] = [after, before].map(|at| at.map(|at| &edges[at]["cursor"]));
        for (first, last) in sizes.into_iter().flat_map(|first| sizes.map(|last| (first, last))) {
            let arguments = json!({"first": first, "last": last, "after": after, "before": before});
            assert_eq!(
                connection(&mut adapter, &json!({}), &arguments),
                specified(between, first, last),
                "{arguments}"
            );
        }
    }
    for (arguments, cause) in
        [(json!({"first": -1}), "negative"), (json!({"after": "junk"}), "invalid cursor")]
    {
        assert!(connection(&mut adapter, &json!({}), &arguments)["errors"].to_string().contains(cause));
    }
}

fn a_connection_gets_past_pages_that_a_filter_leaves_empty(driver: &str) {
    let server = Launch::default().tcp().start();
    server.client().add("k", &(0..30).map(|n| Entry::new(f64::from(n), format!("p{n}"))).collect::<Vec<_>>());
    let mut adapter =
        Adapter::start(driver, &server, json!({"secrets": ["a secret of thirty-two bytes or more"]}));
    let ways = [
        (["first", "after", "hasNextPage", "endCursor"], ["p7", "p17", "p27"]),
        (["last", "before", "hasPreviousPage", "startCursor"], ["p27", "p17", "p7"]),
    ];
    for ([size, from, has_more, edge], expected) in ways {
        let (mut arguments, mut nodes) = (json!({size: 2}), Vec::new());
        let has_ended = (0..20).any(|_| {
            let page = connection(&mut adapter, &json!({"match": "*7", "maxScan": 3}), &arguments);
            nodes.extend(page["edges"].as_array().unwrap().iter().map(|edge| edge["node"].clone()));
            arguments[from] = page["pageInfo"][edge].clone();
            page["pageInfo"][has_more] == false
        });
        assert!(has_ended);
        assert_eq!(nodes, expected);
    }
}

fn a_connection_has_a_total_count_if_that_is_asked_for_and_known(driver: &str) {
    let server = Launch::default().tcp().start();
    server.client().run("ZADD k 1 a 2 b 3 c");
    let mut adapter = Adapter::start(driver, &server, json!({}));
    for (options, total) in [
        (json!({"totalCount": true}), json!(3)),
        (json!({"totalCount": true, "match": "c", "maxScan": 2}), Value::Null),
        (json!({}), Value::Null),
    ] {
        let query = "{ posts(first: 1) { totalCount } }";
        let answer =
            adapter.exchange(&json!({"do": "graphql", "keys": ["k"], "options": options, "query": query}));
        assert!(answer["errors"].is_null() && answer["data"]["posts"]["totalCount"] == total, "{answer}");
    }
}

fn a_connection_stays_in_its_snapshot(driver: &str) {
    let server = Launch::default().tcp().start();
    server.client().run("ZADD k 1 a 2 b 3 c");
    let (mut adapter, options) = (Adapter::start(driver, &server, json!({})), json!({"snapshot": true}));
    let after = connection(&mut adapter, &options, &json!({"first": 1}))["pageInfo"]["endCursor"].take();
    server.client().run("ZADD k 0 b 9 a");
    for (size, node) in [("first", "b"), ("last", "c")] {
        let page = connection(&mut adapter, &options, &json!({size: 1, "after": after}));
        assert_eq!(page["edges"][0]["node"], node, "{page}");
    }
}

for_drivers!([python_redis, python_asyncio, node_ioredis]:
    a_connection_has_a_total_count_if_that_is_asked_for_and_known,
    #[ignore = "needs history"]
    a_connection_stays_in_its_snapshot,
    a_connection_meets_the_relay_specification,
    a_connection_gets_past_pages_that_a_filter_leaves_empty,
);

fn spring_application(subject: &str) -> Vec<String> {
    let server = Launch::default().tcp().start();
    let output = program("java-run")
        .args(["zpage.SpringApplicationExample", subject, &server.port().to_string()])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect()
}

#[test]
fn java_is_right_with_springs_serializers_or_names_the_one_that_it_refuses() {
    let values = "[p1[text 1, 10, town 1], p2[text 2, 20, town 2]]";
    let json = [values, "[p2[]]", "[p2[]]", "PREFIX refused for GenericJackson2JsonRedisSerializer"];
    let refused = |what: &str| format!("{what} refused for JdkSerializationRedisSerializer");
    let jdk = [values, "[p2[]]", &refused("WHERE MIN"), &refused("PREFIX")];
    let objects = ["[Post[id=2][], Post[id=3][]]", &refused("a pattern")];
    let mixed = [
        "[2[20, Post[id=2]]]",
        "RedisSystemException",
        "ERR count should be greater than 0",
        "2",
        "[2[], 1[]]",
    ];
    assert_eq!(spring_application("serializers"), [&json[..], &jdk, &objects, &mixed].concat());
}

#[test]
fn java_pages_a_reactive_template_and_removes_its_snapshots() {
    assert_eq!(spring_application("reactive"), ["[p0[], p1[]]", "[p1, p2, p3, p4]", "p1"]);
}

#[test]
fn java_scrolls_windows_both_ways_and_under_a_filter() {
    assert_ne!(versions(), "oldest", "Spring Boot 2.7 has no Window");
    assert_eq!(
        spring_application("windows"),
        ["[p2, p3] true", "[p0, p1] false", "[p28, p29] true", "[p7, p17, p27]"]
    );
}

#[test]
#[ignore = "needs history"]
fn java_windows_stay_in_their_snapshot() {
    assert_eq!(spring_application("snapshot windows"), ["[p2, p3] false", "[p0, p1] false"]);
}
