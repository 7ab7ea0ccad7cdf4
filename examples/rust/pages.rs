//! Iterate over a sorted set with the `redis` crate.
//!
//! Usage: cargo run --example pages URL KEY

use redis::{Client, Connection, RedisResult};

/// The pages of a whole walk. It ends after an error.
fn zpages(connection: &mut Connection, key: &str) -> impl Iterator<Item = RedisResult<Vec<String>>> {
    let mut cursor = Some("0".to_owned());
    std::iter::from_fn(move || {
        let reply = redis::cmd("ZPAGE")
            .arg(key)
            .arg("CURSOR")
            .arg(cursor.take()?)
            .arg("COUNT")
            .arg(100)
            .query(connection);
        Some(reply.map(|(next, members): (String, Vec<String>)| {
            cursor = (next != "0").then_some(next);
            members
        }))
    })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().collect();
    let [_, url, key] = args.as_slice() else { return Err("usage: pages URL KEY".into()) };
    let mut connection = Client::open(url.as_str())?.get_connection()?;
    for page in zpages(&mut connection, key) {
        for member in page? {
            println!("{member}");
        }
    }
    Ok(())
}
