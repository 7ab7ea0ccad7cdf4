//! The commands behave as built-in reads do, wherever those can run.

use harness::{
    Client, Entry, Launch, Protocol, Server, Value, Way, command, deep_tie, is_at_least, module, parse,
    wait_until,
};

use crate::acl::LIBRARY;

/// Fills `k`, and gives calls that all return its member `51`, by each kind of seek that calls commands.
fn calls(client: &mut Client) -> [String; 3] {
    let set = deep_tie(100);
    client.add("k", &set);
    let [present, gone] = ["50", "50+"].map(|member| Entry::new(1.0, member).cursor(false));
    [
        format!("ZPAGE k COUNT 1 CURSOR {present}"),
        format!("ZPAGE k COUNT 1 CURSOR {gone}"),
        format!("ZMPAGE 2 k none COUNT 1 CURSOR {gone}"),
    ]
}

#[track_caller]
fn assert_page(reply: Result<Value, String>) {
    assert_eq!(parse::<(String, Vec<String>)>(reply.unwrap()).1, ["51"]);
}

#[track_caller]
fn assert_pages(client: &mut Client, calls: &[String]) {
    calls.iter().for_each(|call| assert_page(client.try_send(&command(call))));
}

/// A primary, and a replica that has caught up with it.
pub fn replica_of(launch: Launch, way: Way) -> (Server, Server) {
    let primary = launch.tcp().config("repl-ping-replica-period 3600").start();
    let replica = Launch::by(way).config(&format!("replicaof 127.0.0.1 {}", primary.port())).start();
    replica.await_primary();
    (primary, replica)
}

#[test]
fn in_transactions_scripts_and_functions() {
    let server = Server::start();
    let mut client = server.client();
    let calls = calls(&mut client);
    let script = "return redis.call(unpack(ARGV))";
    let mut runners = vec![command("EVAL").arg(script).arg(0).clone()];
    if is_at_least(7, 0) {
        client.send::<Value>(command("FUNCTION LOAD").arg(LIBRARY));
        runners.extend([command("EVAL_RO").arg(script).arg(0).clone(), command("FCALL_RO call 0")]);
    }
    for &protocol in server.protocols() {
        let mut client = server.client_in(protocol);
        for call in &calls {
            assert_page(client.try_send_in_multi(&command(call)));
            for runner in &runners {
                assert_page(client.try_send(runner.clone().arg(call.split(' ').collect::<Vec<_>>())));
            }
        }
    }
}

#[test]
fn a_script_gets_the_protocol_that_it_set_and_not_its_callers() {
    let server = Server::start();
    let [call, ..] = calls(&mut server.client());
    for &caller in server.protocols() {
        for (version, &protocol) in (2..).zip(server.protocols()) {
            let script = format!("redis.setresp({version}) return #redis.call(unpack(ARGV))[2]");
            let args: Vec<&str> = call.split(' ').chain(["WITHSCORES"]).collect();
            let items: usize = server.client_in(caller).send(command("EVAL").arg(script).arg(0).arg(args));
            assert_eq!(items, if protocol == Protocol::Resp2 { 2 } else { 1 });
        }
    }
}

fn at_maxmemory(way: Way) {
    let server = Launch::by(way).start();
    let mut client = server.client();
    let calls = calls(&mut client);
    client.run("CONFIG SET maxmemory 1");
    assert!(client.error("SET a b").starts_with("OOM"));
    assert_pages(&mut client, &calls);
}

fn on_a_replica_and_with_nothing_sent_to_it_or_to_the_aof(way: Way) {
    let (primary, replica) = replica_of(Launch::by(way).config("appendonly yes\nappendfsync always"), way);
    let mut client = primary.client();
    let calls = calls(&mut client);
    let written = |client: &mut Client| {
        [("replication", "master_repl_offset"), ("persistence", "aof_current_size")]
            .map(|(section, field)| client.info::<u64>(section, field))
    };

    let before = written(&mut client);
    assert!(before.iter().all(|&bytes| bytes > 1000));
    assert_pages(&mut client, &calls);
    assert_page(client.try_send_in_multi(&command(&calls[1])));
    if is_at_least(7, 0) {
        client.run("ZPAGE k PIN WITHINFO GET s:* GET h:*->f");
    }
    assert_eq!(written(&mut client), before);

    let mut reader = replica.client();
    wait_until("the replica has the key", || reader.get("EXISTS k"));
    assert!(reader.error("SET a b").starts_with("READONLY"));
    assert_pages(&mut reader, &calls);
}

#[test]
fn client_side_caching_tracks_the_keys_that_were_read() {
    let server = Server::start();
    let mut writer = server.client();
    writer.run("ZADD k 1 a");
    let mut cases =
        vec![("ZPAGE k", "ZINCRBY k 1 a", &["k"][..]), ("ZMPAGE 2 k new", "ZADD new 1 a", &["new"])];
    if is_at_least(7, 0) {
        let has_it = is_at_least(7, 2);
        cases.push(("ZPAGE k GET s:*", "SET s:a x", if has_it { &["s:a"] } else { &[] }));
        cases.push(("ZPAGE k NOTIN seen", "SADD seen b", if has_it { &["seen"] } else { &[] }));
        cases.push(("ZPAGE k IN seen", "SADD seen c", if has_it { &["seen"] } else { &[] }));
        cases.push(("ZPAGE k WHERE w:* EQ x", "SET w:a x", if has_it { &["w:a"] } else { &[] }));
        cases.push(("ZPAGE k GET all->*", "HSET all a x", if has_it { &["all"] } else { &[] }));
        cases.push(("ZPAGE k GET h:*->f", "HSET h:a f x", if has_it { &["h:a"] } else { &[] }));
    }
    for (read, write, invalidated) in cases {
        let mut cacher = server.client_in(Protocol::Resp3);
        let pushes = cacher.pushes();
        cacher.run("CLIENT TRACKING on");
        cacher.run(read);
        writer.run(write);
        cacher.run("PING");
        let keys: Vec<String> =
            pushes.try_iter().flat_map(|mut push| parse::<Vec<String>>(push.data.remove(0))).collect();
        assert_eq!(keys, invalidated, "{read}");
    }
}

#[test]
fn it_loads_into_a_running_server_and_refuses_to_be_unloaded() {
    let launch = Launch::without_module();
    let server = launch.config(if is_at_least(7, 0) { "enable-module-command local" } else { "" }).start();
    let mut client = server.client();
    let mut load = |args: &[&str]| client.try_send(command("MODULE LOAD").arg(module().to_str()).arg(args));
    assert!(load(&["max-count", "0"]).is_err());
    load(&["max-count", "1"]).unwrap();

    let calls = calls(&mut client);
    assert!(client.error("MODULE UNLOAD zpage").starts_with("ERR Error unloading module"));
    assert!(
        server.log().contains("zpage refuses to be unloaded, as unloading a module can crash the server")
    );
    assert_pages(&mut client, &calls);
}

#[test]
fn data_saved_with_the_module_opens_without_it() {
    for config in ["", "appendonly yes\nappendfsync always"] {
        let mut server = Launch::default().config(config).start();
        let mut client = server.client();
        let calls = calls(&mut client);
        assert_pages(&mut client, &calls);
        client.run("SAVE");
        let saved = client.run("ZRANGE k 0 -1 WITHSCORES");

        server.edit_config(|config| config.replace("loadmodule", "#"));
        server.kill_and_restart();
        assert!(server.client().error("ZPAGE k").starts_with("ERR unknown command"));
        assert_eq!(server.client().run("ZRANGE k 0 -1 WITHSCORES"), saved);
    }
}

both_ways!(at_maxmemory, on_a_replica_and_with_nothing_sent_to_it_or_to_the_aof,);
