//! A proxy that closes the connection on a command that it does not know, as twemproxy does.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;

use crate::Server;

/// Gives the port of a proxy that does not know these commands.
pub fn hanging_up_on(unknown: &'static [&str], server: &Server) -> u16 {
    let (listener, server_port) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.port());
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            thread::spawn(move || relay(client, TcpStream::connect(("127.0.0.1", server_port))?, unknown));
        }
    });
    port
}

fn relay(mut client: TcpStream, mut server: TcpStream, unknown: &[&str]) -> io::Result<()> {
    let (mut from, mut to, mut buffer) = (server.try_clone()?, client.try_clone()?, [0; 4096]);
    thread::spawn(move || io::copy(&mut from, &mut to));
    loop {
        let len = client.read(&mut buffer)?;
        let text = String::from_utf8_lossy(&buffer[..len]).to_uppercase();
        if len == 0 || text.lines().any(|word| unknown.contains(&word)) {
            return client.shutdown(Shutdown::Both).and(server.shutdown(Shutdown::Both));
        }
        server.write_all(&buffer[..len])?;
    }
}
