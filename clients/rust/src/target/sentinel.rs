//! Asks Sentinel for the primary, within a time limit.
//!
//! redis-rs checks the primary that Sentinel names with no limit, so one that hangs would hold the look-up for good.
//! The primary of the last look-up is therefore used unchecked for as long as Sentinel names it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use flume::Receiver;
use redis::sentinel::SentinelClient;
use redis::{Client, RedisResult};

#[derive(Clone)]
pub(crate) struct Sentinel(Arc<Mutex<State>>);

struct State {
    client: SentinelClient,
    primary: Option<Client>,
}

impl Sentinel {
    pub fn new(client: SentinelClient) -> Self {
        Self(Arc::new(Mutex::new(State { client, primary: None })))
    }

    /// Starts a look-up, whose caller need not wait for longer than `timeout`.
    pub fn look_up(&self, timeout: Duration) -> Receiver<RedisResult<Client>> {
        let ((sender, answer), state) = (flume::bounded(1), self.0.clone());
        thread::spawn(move || {
            // Behind a look-up that hangs, threads must not pile up.
            while !sender.is_disconnected() {
                if let Ok(mut state) = state.try_lock() {
                    _ = sender.send(state.primary(timeout));
                    return;
                }
                thread::sleep(Duration::from_millis(1));
            }
        });
        answer
    }
}

impl State {
    fn primary(&mut self, timeout: Duration) -> RedisResult<Client> {
        if let Some(last) = self.primary.clone()
            && self.is_named(&last, timeout)?
        {
            return Ok(last);
        }
        Ok(self.primary.insert(self.client.get_client()?).clone())
    }

    fn is_named(&mut self, primary: &Client, timeout: Duration) -> RedisResult<bool> {
        let mut sentinel = self.client.get_sentinel_client()?.get_connection_with_timeout(timeout)?;
        sentinel.set_read_timeout(Some(timeout))?;
        let named: Vec<HashMap<String, String>> =
            redis::cmd("SENTINEL").arg("MASTERS").query(&mut sentinel)?;
        let address =
            |fields: &HashMap<String, String>| Some(format!("{}:{}", fields.get("ip")?, fields.get("port")?));
        Ok(named
            .iter()
            .filter_map(address)
            .any(|named| named == primary.get_connection_info().addr().to_string()))
    }
}
