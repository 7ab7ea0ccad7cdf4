//! The server and its commands as history sees them.

use std::ops::Range;

use zpage_core::history::{Arguments, ClientId, Nesting, Observed};
use zpage_core::host::Database;

use super::resp::{RespReader, Value};
use super::set::Set;
use crate::api::{CallReply, Incoming, Inspector, OwnedStr};

pub struct Inspected<'a>(pub Inspector<'a>);

impl<'a> Observed for Inspected<'a> {
    type Set<'k> = Set<'k, 'a>;

    #[inline]
    fn can_read(&mut self) -> bool {
        self.0.can_read()
    }

    #[inline]
    fn peek<T>(
        &mut self,
        database: Database,
        key: &[u8],
        body: impl FnOnce(Option<&mut Set<'_, 'a>>) -> T,
    ) -> T {
        self.0.with_zset(database, key, |zset| body(zset.map(Set).as_mut()))
    }

    fn list(
        &mut self,
        client: ClientId,
        database: Database,
        key: &[u8],
        ranks: Range<usize>,
    ) -> Option<Vec<Vec<u8>>> {
        let reply = self.0.is_untracked(client).then(|| self.0.zrange(database, key, ranks))??;
        Some(texts(&reply)).filter(|members| !members.is_empty())
    }

    fn module_commands(&mut self) -> Vec<Vec<u8>> {
        self.0.module_commands(b"zpage", texts)
    }

    #[inline]
    fn nesting(&self) -> Nesting {
        let [in_exec, in_script] = self.0.nesting();
        Nesting { in_exec, in_script }
    }

    fn is_connected(&self, client: ClientId) -> bool {
        self.0.is_connected(client)
    }

    fn is_queueing(&self, client: ClientId) -> bool {
        self.0.is_queueing(client)
    }

    fn written_keys(&self, command: &impl Arguments) -> Vec<usize> {
        self.0.written_keys(&Vec::from_iter((0..command.count()).map(|at| OwnedStr::new(command.get(at)))))
    }
}

fn texts(reply: &CallReply) -> Vec<Vec<u8>> {
    let text = |value| if let Value::Text(text) = value { Some(text.to_vec()) } else { None };
    RespReader(reply.resp()).filter_map(text).collect()
}

impl Arguments for Incoming<'_> {
    #[inline]
    fn count(&self) -> usize {
        Incoming::count(self)
    }

    #[inline]
    fn get(&self, index: usize) -> &[u8] {
        self.arg(index).unwrap_or_default()
    }
}
