//! Replays clients/spec/traces.json: faults that a proxy plants between two of a planner's reads.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use harness::{Cmd, Launch, Server, command, free_port, parse, repository, wait_until};
use redis::Parser;
use serde_json::{Value, json};

use crate::adapter::Adapter;
use crate::cases::{check, fill};
use crate::following::{NO_NOTICES, await_items};

/// The faults that have yet to strike.
type Faults = Arc<Mutex<Vec<Value>>>;

/// The bytes of one reply, so that it can be passed on as it came.
pub fn next_reply(server: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut reply = Vec::new();
    server.read_until(b'\n', &mut reply).ok()?;
    let (kind, rest) = reply.split_first()?;
    match (kind, str::from_utf8(rest).ok()?.trim().parse::<u64>()) {
        (b'$' | b'=', Ok(len)) => _ = server.take(len + 2).read_to_end(&mut reply).ok()?,
        (b'*' | b'~' | b'>' | b'%', Ok(len)) => {
            for _ in 0..if *kind == b'%' { 2 * len } else { len } {
                reply.extend(next_reply(server)?);
            }
        }
        _ => {}
    }
    Some(reply)
}

fn exchange(mut server: &TcpStream, command: &Cmd) -> Option<Vec<u8>> {
    server.write_all(&command.get_packed_command()).ok()?;
    next_reply(&mut BufReader::new(server))
}

/// The first fault strikes at a command that has all its words, once it has let `skip` of them pass.
fn strike(faults: &Faults, argv: &[Vec<u8>]) -> Option<Value> {
    let mut faults = faults.lock().unwrap();
    let has = |word: &str| argv.iter().any(|arg| arg.eq_ignore_ascii_case(word.as_bytes()));
    let fault = faults.first_mut().filter(|fault| fault["on"].as_str().unwrap().split(' ').all(has))?;
    let skip = fault["skip"].as_u64().unwrap_or(0);
    fault["skip"] = skip.saturating_sub(1).into();
    (skip == 0).then(|| faults.remove(0))
}

fn relay(mut client: TcpStream, server: TcpStream, faults: &Faults) -> Option<()> {
    let mut parser = Parser::new();
    client.set_nodelay(true).ok()?;
    loop {
        let argv: Vec<Vec<u8>> = parse(parser.parse_value(&client).ok()?);
        let fault = strike(faults, &argv).unwrap_or_default();
        for line in fault["first"].as_array().into_iter().flatten() {
            exchange(&server, &command(line.as_str()?))?;
        }
        let added = Vec::from_iter(fault["add"].as_str().into_iter().flat_map(|words| words.split(' ')));
        let reply = match fault["error"].as_str() {
            Some(error) => format!("-{error}\r\n").into(),
            None => exchange(&server, Cmd::new().arg(argv).arg(added))?,
        };
        client.write_all(&reply).ok()?;
    }
}

fn start_proxy(listener: TcpListener, server: &Server) -> Faults {
    let (faults, server_port) = (Faults::default(), server.port());
    let shared = faults.clone();
    thread::spawn(move || {
        for accepted in listener.incoming().flatten() {
            let faults = shared.clone();
            thread::spawn(move || {
                relay(accepted, TcpStream::connect(("127.0.0.1", server_port)).ok()?, &faults)
            });
        }
    });
    faults
}

fn every_trace_is_replayed(driver: &str) {
    // One node has all the slots, and tells its clients the proxy's address.
    let port = free_port();
    let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
    let config = format!("cluster-enabled yes\ncluster-announce-ip 127.0.0.1\ncluster-announce-port {port}");
    let server = Launch::default().tcp().config(&config).config(NO_NOTICES).start();
    let mut client = server.client();
    client.send::<()>(command("CLUSTER ADDSLOTS").arg(Vec::from_iter(0..16384)));
    wait_until("the cluster is up", || client.get::<String>("CLUSTER INFO").contains("cluster_state:ok"));
    replay("traces", driver, &server, listener, json!({"cluster": true, "acrossSlots": true}));
}

fn no_race_holds_a_late_entry_back(driver: &str) {
    let server = Launch::with_module_args("max-history-bytes 0").tcp().config(NO_NOTICES).start();
    replay("races", driver, &server, TcpListener::bind("127.0.0.1:0").unwrap(), json!({}));
}

fn replay(list: &str, driver: &str, server: &Server, listener: TcpListener, setup: Value) {
    let (mut client, port) = (server.client(), listener.local_addr().unwrap().port());
    let faults = start_proxy(listener, server);
    let mut adapter = Adapter::at_port(driver, port, setup.clone());
    let file = fs::read_to_string(repository().join("clients/spec/traces.json")).unwrap();
    let file: Value = serde_json::from_str(&file).unwrap();
    for trace in file[list].as_array().unwrap() {
        client.run("FLUSHALL");
        fill(&file, "", |command| client.try_send(command));
        *faults.lock().unwrap() = trace["faults"].as_array().unwrap().clone();
        if trace["do"] == "follow" {
            adapter.exchange(trace);
            await_items(&mut adapter, trace["expect"]["items"].clone());
            adapter.ask("cancel", &[], json!({}));
        } else {
            check(&mut adapter, trace, &setup);
        }
        assert_eq!(*faults.lock().unwrap(), [] as [Value; 0], "{}", trace["name"]);
    }
}

every_assembling_language!(every_trace_is_replayed);
every_language!(no_race_holds_a_late_entry_back);
