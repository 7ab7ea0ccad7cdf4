//! Tells for which clients a command filter may look up a key.
//!
//! A look-up asks whether a client with `CLIENT NO-TOUCH` is running `TOUCH`. In a filter the client has no command
//! yet, and older servers follow that null pointer. The module API does not show the flag, but `CLIENT LIST` does.
//! Its answer for a client holds until that client sends `NO-TOUCH`, which the filter sees.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::call::{CallFlags, CallReply, Query};
use super::context::{Context, is_connected, server_version};
use super::guard::Shared;
use super::string::OwnedStr;

/// Redis 8.6 and Valkey 9.0 are the first that are known to have the fix, and no Valkey lies between them.
static IS_PRONE: LazyLock<bool> = LazyLock::new(|| server_version() < Some([8, 6, 0]));
static CLEARED: Shared<Cleared> = Shared::new(Cleared { clients: BTreeSet::new(), prune_at: 0 });

/// The clients that are known not to have the flag.
struct Cleared {
    clients: BTreeSet<u64>,
    /// Those that have disconnected are dropped when there are this many.
    prune_at: usize,
}

#[inline]
pub(super) fn is_prone() -> bool {
    *IS_PRONE
}

/// Notes that a client has sent a command which may set its flag.
pub(super) fn forget(client: u64) {
    CLEARED.lock().clients.remove(&client);
}

/// Without the filter, any client can set its flag unseen.
pub(super) fn forget_all() {
    CLEARED.lock().clients.clear();
}

/// Whether a key may be looked up while this client's command is in the filter.
///
/// # Safety
/// No key is open.
pub(super) unsafe fn allows_look_up(ctx: Context, client: u64) -> bool {
    // The call of a script or of a module is part of a command that is already running.
    if !is_prone() || CLEARED.lock().clients.contains(&client) || !is_connected(client) {
        return true;
    } else if ctx.is_in_script() {
        // The server is about to answer `BUSY`, and no other command may run meanwhile.
        return false;
    }
    let args = [OwnedStr::new(b"LIST"), OwnedStr::new(b"ID"), OwnedStr::from_index(client as usize)];
    // SAFETY: the caller's promise. With these words the command only reads.
    let reply = unsafe { CallReply::of(ctx, CallFlags::Plain, Query::Client, OwnedStr::as_strs(&args)) };
    let Ok(reply) = reply else { return false };
    let mut fields = reply.resp().split(|&byte| byte == b' ');
    let Some(flags) = fields.find_map(|field| field.strip_prefix(b"flags=")) else { return false };
    // A client in `MULTI` may have queued the command that sets the flag.
    if !flags.contains(&b'T') && !flags.contains(&b'x') {
        CLEARED.lock().add(client);
    }
    !flags.contains(&b'T')
}

impl Cleared {
    fn add(&mut self, client: u64) {
        if self.clients.len() >= self.prune_at {
            self.clients.retain(|&client| is_connected(client));
            self.prune_at = 2 * self.clients.len() + 64;
        }
        self.clients.insert(client);
    }
}
