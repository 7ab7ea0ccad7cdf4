//! Routing, hash tags and undeclared keys on a three-node cluster.

use harness::{Cluster, Value, Way, command, is_valkey, parse, wait_until};

use crate::details::{Rows, has_get, rows};

fn send(cluster: &Cluster, words: &str) -> Result<Value, String> {
    cluster.try_send(&command(words))
}

fn page(cluster: &Cluster, words: &str) -> Result<Rows, String> {
    send(cluster, words).map(|reply| parse::<(String, Rows)>(reply).1)
}

fn calls_are_routed_by_all_of_their_keys(way: Way) {
    let cluster = Cluster::start(way);
    send(&cluster, "ZADD {u}:jan 1 a").unwrap();
    send(&cluster, "ZADD {u}:feb 2 b").unwrap();
    for node in &cluster.nodes {
        for (call, members) in
            [("ZPAGE {u}:feb", &["b"][..]), ("ZMPAGE 2 {u}:feb {u}:jan COUNT 5", &["a", "b"])]
        {
            if node.port() == cluster.owner("{u}").port() {
                assert_eq!(node.client().get::<(String, Vec<String>)>(call).1, members);
            } else {
                assert!(node.client().error(call).starts_with("MOVED"));
            }
        }
        assert!(node.client().error("ZMPAGE 3 {u}:jan {u}:feb {v}:jan").starts_with("CROSSSLOT"));
    }
}

fn a_pattern_must_keep_to_the_slot(way: Way) {
    let cluster = Cluster::start(way);
    for pattern in ["post:*", "{v}:*", "*{u}", "{u*}", "{*}", "{}{u}*"] {
        for call in ["ZPAGE {u}:empty", "ZMPAGE 2 {u}:a {u}:b"] {
            let error = send(&cluster, &format!("{call} GET {{u}}:* GET {pattern}")).unwrap_err();
            assert!(error.starts_with("ERR GET pattern may leave the key's slot"), "{pattern}: {error}");
        }
    }

    // Another tag will do if the server maps it to the same slot, and a member's braces do nothing.
    let mut client = cluster.nodes[0].client();
    assert_eq!(client.run("CLUSTER KEYSLOT feed"), client.run("CLUSTER KEYSLOT t7228"));
    send(&cluster, "ZADD feed 1 {v} 2 }").unwrap();
    send(&cluster, "SET {t7228}:{v} x").unwrap();
    assert_eq!(
        page(&cluster, "ZPAGE feed GET {t7228}:*"),
        Ok(rows(&[&[Some("{v}"), Some("x")], &[Some("}"), None]]))
    );
}

fn get_never_gives_nil_for_a_value_on_the_other_side_of_a_migration(way: Way) {
    let cluster = Cluster::start(way);
    for (tag, make, pattern) in [("s", "SET {s}:a x", "{s}:*"), ("h", "HSET {h}:a f x", "{h}:*->f")] {
        let (feed, details) = (format!("{{{tag}}}:feed"), format!("{{{tag}}}:a"));
        let call = format!("ZPAGE {feed} GET {pattern}");
        let whole = Ok(rows(&[&[Some("a"), Some("x")]]));
        send(&cluster, &format!("ZADD {feed} 1 a")).unwrap();
        send(&cluster, make).unwrap();

        // The page is on the source and its details on the target, and then the other way round.
        for (first, second) in [(&details, &feed), (&feed, &details)] {
            let migration = cluster.migrate(&feed);
            assert_eq!(page(&cluster, &call), whole);

            migration.move_key(first);
            let script = format!("return redis.pcall('ZPAGE', KEYS[1], 'GET', '{pattern}')");
            let wrapped =
                (way == Way::Module).then(|| cluster.try_send(command("EVAL").arg(script).arg(1).arg(&feed)));
            for reply in wrapped.into_iter().chain([send(&cluster, &call)]) {
                assert_eq!(
                    reply.unwrap_err(),
                    "TRYAGAIN the slot is migrating, and a key may be on the other node"
                );
            }

            migration.move_key(second);
            assert_eq!(page(&cluster, &call), whole);
            migration.finish();
            assert_eq!(page(&cluster, &call), whole);
        }
    }
}

fn a_filter_keeps_to_the_slot_and_never_takes_a_key_that_has_moved_for_empty(way: Way) {
    let cluster = Cluster::start(way);
    // Some of these slots are on the same node.
    for filter in ["IN {v}", "NOTIN {w}:x", "IN plain", "WHERE {u}:* NOTIN {x}", "NOTIN {y}"] {
        assert!(
            send(&cluster, &format!("ZPAGE {{u}}:empty {filter}")).unwrap_err().starts_with("CROSSSLOT"),
            "{filter}"
        );
    }
    for filter in ["WHERE {v}:* EQ 1", "WHERE names->* EQ 1"] {
        assert!(
            send(&cluster, &format!("ZPAGE {{u}}:empty {filter}"))
                .unwrap_err()
                .starts_with("ERR WHERE pattern may")
        );
    }

    for write in ["ZADD {u}:feed 1 a 2 b", "SADD {u}:muted a", "HSET {u}:by a a b b", "MSET {u}:a 0 {u}:b 1"]
    {
        send(&cluster, write).unwrap();
    }
    let members = |filter: &str| {
        send(&cluster, &format!("ZPAGE {{u}}:feed {filter}"))
            .map(|page| parse::<(String, Vec<String>)>(page).1)
    };
    let others = ["{u}:muted", "{u}:by", "{u}:a", "{u}:b"];
    let filters =
        ["NOTIN {u}:muted", "WHERE {u}:by->* NOTIN {u}:muted", "WHERE {u}:by->* NE a", "WHERE {u}:* NE 0"];
    // The feed is on the source and the rest on the target, and then the other way round.
    for (first, second) in [(&others[..], &["{u}:feed"][..]), (&["{u}:feed"], &others)] {
        let migration = cluster.migrate("{u}");
        first.iter().for_each(|key| migration.move_key(key));
        for filter in filters {
            assert!(members(filter).unwrap_err().starts_with("TRYAGAIN"), "{filter}");
        }
        second.iter().for_each(|key| migration.move_key(key));
        filters.iter().for_each(|filter| assert_eq!(members(filter).unwrap(), ["b"]));
        migration.finish();
    }
    assert_eq!(members("NOTIN {u}:none").unwrap(), ["a", "b"]);
}

fn a_replica_serves_a_readonly_client_with_inner_commands_and_all(way: Way) {
    let cluster = Cluster::start(way);
    send(&cluster, "ZADD {u}:feed 1 a 2 b 3 c").unwrap();
    send(&cluster, "SET {u}:b x").unwrap();
    let replica = cluster.add_replica("{u}");
    let mut client = replica.client();
    assert!(client.error("ZPAGE {u}:feed").starts_with("MOVED"));

    client.run("READONLY");
    assert_eq!(client.get::<(String, Vec<String>)>("ZPAGE {u}:feed MIN 1 OFFSET 1").1, ["b", "c"]);
    if has_get(cluster.owner("missing")) {
        let expected = rows(&[&[Some("b"), Some("x")], &[Some("c"), None]]);
        assert_eq!(client.get::<(String, Rows)>("ZMPAGE 1 {u}:feed MIN 2 GET {u}:*").1, expected);
    }
}

fn a_replica_refuses_a_filter_during_a_migration_if_it_knows_of_that(way: Way) {
    let cluster = Cluster::start(way);
    send(&cluster, "ZADD {u}:feed 1 a 2 b").unwrap();
    send(&cluster, "SADD {u}:muted a").unwrap();
    let replica = cluster.add_replica("{u}");
    let mut client = replica.client();
    client.run("READONLY");
    cluster.migrate("{u}").move_key("{u}:muted");
    wait_until("the key has left the replica", || client.get::<usize>("DBSIZE") == 1);

    let reply = client.try_send(&command("ZPAGE {u}:feed NOTIN {u}:muted"));
    // Redis does not tell a replica of a migration.
    match is_valkey() {
        true => assert!(reply.unwrap_err().starts_with("TRYAGAIN")),
        false => assert_eq!(parse::<(String, Vec<String>)>(reply.unwrap()).1, ["a", "b"]),
    }
}

both_ways!(
    a_replica_refuses_a_filter_during_a_migration_if_it_knows_of_that: module_needs_7,
    calls_are_routed_by_all_of_their_keys,
    a_pattern_must_keep_to_the_slot: module_needs_7,
    get_never_gives_nil_for_a_value_on_the_other_side_of_a_migration: module_needs_7,
    a_filter_keeps_to_the_slot_and_never_takes_a_key_that_has_moved_for_empty: module_needs_7,
    a_replica_serves_a_readonly_client_with_inner_commands_and_all,
);
