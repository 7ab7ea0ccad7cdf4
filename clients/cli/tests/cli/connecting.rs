//! The ways to reach a server.

use harness::{Cluster, Launch, Server, Way, free_port, stable_entries};
use tempfile::TempDir;

use crate::{entries_of, mistaken, on, refused, shell, success, zpage};

#[test]
fn by_socket_url_or_host_and_in_any_database() {
    let server = Launch::default().tcp().start();
    let (mut client, port) = (server.client(), server.port());
    client.run("SELECT 3");
    client.add("k", &stable_entries(3));
    let socket = format!("-s {} -n 3", server.socket().display());
    for words in [socket, format!("-u redis://127.0.0.1:{port}/3"), format!("-h localhost -p {port} -n 3")] {
        assert_eq!(entries_of(&success(&mut zpage(&format!("export k --live {words}")))), stable_entries(3));
    }
    refused(&mut zpage(&format!("page k -p {}", free_port())), "cannot connect to 127.0.0.1:");
    refused(&mut on(&server, "page k -n 99"), "out of range");
    mistaken(&mut zpage("page k -u localhost"), "cannot read the URL");
}

#[test]
fn a_cluster_is_found_from_any_node() {
    for way in [Way::Module, Way::Script] {
        let (cluster, entries) = (Cluster::start(way), stable_entries(3000));
        cluster.nodes[2].client().add("{a}old", &entries[..2000]);
        cluster.nodes[2].client().add("{a}new", &entries[1000..]);
        let export = |words: &str| entries_of(&success(&mut on(&cluster.nodes[0], words)));
        assert!(export("export {a}new {a}old --live") == entries);
        assert!(export("export {a}old --copy -c") == entries[..2000]);
        assert_eq!(cluster.redirections(), 0);
        refused(&mut on(&cluster.nodes[0], "page {a}old {b}"), "CROSSSLOT");
    }
}

#[test]
fn a_proxy_that_hangs_up_needs_the_native_way() {
    let server = Launch::without_module().tcp().start();
    server.client().add("k", &stable_entries(50));
    let port = harness::hanging_up_on(&["HELLO", "CLIENT", "ZPAGE", "EVALSHA_RO"], &server);
    refused(&mut zpage(&format!("export k --live -p {port}")), "add --way native");
    let lines = success(&mut zpage(&format!("export k --live --count 7 -p {port} --way native")));
    assert_eq!(entries_of(&lines), stable_entries(50));
}

/// The server's certificate is for 127.0.0.1 and `db.test`. It gives the directory of the files, and the port.
fn server_with_tls(config: &str) -> (Server, TempDir, u16) {
    let (dir, port) = (TempDir::new().unwrap(), free_port());
    let make = "exec 2>/dev/null; new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
        signed='-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE'
        $new -subj /CN=ca -keyout ca.key -out ca.crt && $new -subj /CN=other -keyout other.key -out other.crt &&
        $new -subj /CN=ann -keyout ann.key -out ann.crt $signed && cat ann.crt ann.key >ann.pem &&
        $new -subj /CN=server -keyout server.key -out server.crt $signed -addext subjectAltName=IP:127.0.0.1,DNS:db.test";
    success(shell(make).current_dir(&dir));
    let files = format!(
        "tls-cert-file {0}/server.crt\ntls-key-file {0}/server.key\ntls-ca-cert-file {0}/ca.crt",
        dir.path().display()
    );
    (
        Launch::default().config(&format!("bind 127.0.0.1\ntls-port {port}\n{files}\n{config}")).start(),
        dir,
        port,
    )
}

#[test]
fn with_a_client_certificate_and_under_another_name() {
    let (server, dir, port) = server_with_tls("");
    server.client().add("k", &stable_entries(3));
    let export = |words: &str| {
        let mut export = zpage(&format!("export k --live -p {port} --tls {words}"));
        export.current_dir(&dir);
        export
    };
    for words in [
        "--cacert ca.crt --cert ann.crt --key ann.key",
        "--cacert ca.crt --cert ann.pem -h localhost --sni db.test",
        "--insecure --cert ann.pem -h localhost",
        "--insecure --cert ann.pem --sni any.test",
    ] {
        assert_eq!(entries_of(&success(&mut export(words))), stable_entries(3), "{words}");
    }
    refused(&mut export("--cacert ca.crt"), "cannot connect");
    refused(&mut export("--cacert ca.crt --cert ann.pem -h localhost"), "give such a name to --sni");
    refused(&mut export("--cacert ca.crt --cert ann.pem --sni wrong.test"), "not valid for name");
    refused(&mut export("--cacert other.crt --cert ann.pem --sni db.test"), "certificate");
    mistaken(&mut export("--key ann.key"), "--cert");
}

#[test]
fn with_tls_and_a_user_who_may_only_read() {
    let (server, dir, port) = server_with_tls("tls-auth-clients no");
    server.client().add("k", &stable_entries(3));
    server
        .client()
        .run_all(&["ACL SETUSER ann on >s3cret ~k +@read +zpage", "ACL SETUSER default resetpass >other"]);
    let export = |words: &str, password: &str| {
        let mut export = zpage(&format!("export --live {words}"));
        export.current_dir(&dir).env("REDISCLI_AUTH", password);
        export
    };
    let ann = format!("-p {port} --tls --user ann --cacert");
    for words in [format!("k {ann} ca.crt"), format!("k -u rediss://ann@127.0.0.1:{port} --cacert ca.crt")] {
        assert_eq!(entries_of(&success(&mut export(&words, "s3cret"))), stable_entries(3));
    }
    refused(&mut export(&format!("k {ann} ca.crt"), "wrong"), "WRONGPASS");
    refused(&mut export(&format!("k {ann} ca.crt"), ""), "WRONGPASS");
    refused(&mut export(&format!("k -p {port} --cacert ca.crt"), ""), "NOAUTH");
    refused(&mut export(&format!("k {ann} other.crt"), "s3cret"), "certificate");
    refused(&mut export(&format!("k {ann} missing.crt"), "s3cret"), "cannot read missing.crt");
    refused(&mut export(&format!("secret {ann} ca.crt"), "s3cret"), "NOPERM");
}
