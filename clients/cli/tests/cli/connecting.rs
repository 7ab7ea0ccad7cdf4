//! The ways to reach a server.

use harness::{Cluster, Launch, Way, free_port, stable_entries};
use tempfile::TempDir;

use crate::{entries_of, on, refused, shell, success, zpage};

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
    refused(&mut zpage("page k -u localhost"), "cannot read the URL");
}

#[test]
fn a_cluster_is_found_from_any_node() {
    for way in [Way::Module, Way::Script] {
        let (cluster, entries) = (Cluster::start(way), stable_entries(3000));
        cluster.nodes[2].client().add("{a}old", &entries[..2000]);
        cluster.nodes[2].client().add("{a}new", &entries[1000..]);
        let export = |words: &str| entries_of(&success(&mut on(&cluster.nodes[0], words)));
        assert!(export("export {a}new {a}old --live") == entries);
        assert!(export("export {a}old --copy") == entries[..2000]);
        assert_eq!(cluster.redirections(), 0);
        refused(&mut on(&cluster.nodes[0], "page {a}old {b}"), "CROSSSLOT");
    }
}

#[test]
fn with_tls_and_a_user_who_may_only_read() {
    let (dir, port) = (TempDir::new().unwrap(), free_port());
    let make = "exec 2>/dev/null; new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
        $new -subj /CN=ca -keyout ca.key -out ca.crt && $new -subj /CN=other -keyout other.key -out other.crt &&
        $new -subj /CN=server -keyout server.key -out server.crt -CA ca.crt -CAkey ca.key \
            -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
    success(shell(make).current_dir(&dir));
    let config = format!(
        "bind 127.0.0.1\ntls-port {port}\ntls-auth-clients no\ntls-cert-file {0}/server.crt\ntls-key-file {0}/server.key",
        dir.path().display()
    );
    let server = Launch::default().config(&config).start();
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
