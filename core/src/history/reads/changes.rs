//! Keeps a key's changes for a reader with `CHANGES`, and signs its cursors.
//!
//! Every change after an open snapshot is in the log. So such a reader holds a snapshot at its moment, opens the next
//! at each call, and never reads either. To the write side it is one more reader of snapshots.

use std::hash::Hasher;
use std::iter;
use std::time::Duration;

use chacha20::ChaCha20;
use chacha20::cipher::{KeyIvInit, StreamCipher};

use super::keys::{KeyNames, Signed, Unavailable};
use crate::cursor::{ChangesCursor, Listing};
use crate::error::{Error, Loss, Result};
use crate::history::histories::Histories;
use crate::history::key::{Contents, KeyHistory, Log, Timeline};
use crate::history::lock::Guard;
use crate::history::store::Id;
use crate::host::SortedSet;
use crate::moment::{Moment, Tick};
use crate::order::{Direction, Entry, Position, Score};

/// A reader's hold on its key's history. No key may be looked up while this lives.
pub struct Changes<'h> {
    guard: Guard<'h>,
    id: Id,
}

impl Changes<'_> {
    pub fn log(&self) -> &Log {
        self.guard.store().get(self.id).expect("nothing is shed while the lock is held").log()
    }
}

impl Histories {
    /// Starts a walk at the present, and returns its tick. `live` is the one key, if that exists.
    pub(crate) fn start_changes(
        &self,
        key: KeyNames<impl AsRef<[u8]>>,
        live: Option<&impl SortedSet>,
        now: Duration,
    ) -> Result<Tick, Unavailable> {
        self.open_snapshot(key, |_| live, now).map(|moment| moment.tick)
    }

    /// Brings the key's history up to date, and fails unless that has every change after `tick`.
    pub(crate) fn changes_after(
        &self,
        key: KeyNames<impl AsRef<[u8]>>,
        live: Option<&impl SortedSet>,
        tick: Tick,
        (waits, now): (bool, Duration),
    ) -> Result<Changes<'_>, Loss> {
        let mut guard = self.lock.take().ok_or(Loss::Reentered)?;
        guard.store_mut().set_time(now);
        let id = guard.store().find(key.database, key.names[0].as_ref()).ok_or(Loss::Forgotten)?;
        guard.clear_suspicion(iter::once(id));
        guard.recorder.sync_for_reader(id, live);
        let retention = guard.store().policy.retention;
        let hold = |history: &mut KeyHistory, timeline: &mut Timeline| {
            history.check_changes_after(tick)?;
            if let Contents::Hidden(..) = history.contents() {
                return Err(Loss::Hidden);
            }
            history.open_snapshot(timeline);
            history.renew_snapshot(tick, now, retention);
            if waits {
                history.followers.add_waiter();
            }
            Ok(())
        };
        guard.store_mut().read(id, hold).unwrap_or(Err(Loss::Forgotten))?;
        Ok(Changes { guard, id })
    }

    /// Keeps the changes after `tick` for a reader that waits.
    pub(crate) fn renew_changes(&self, key: KeyNames<impl AsRef<[u8]>>, tick: Tick, now: Duration) {
        if let Some(retention) = self.retention() {
            self.use_each(key, |history, _| history.renew_snapshot(tick, now, retention));
        }
    }

    /// The cursor of a reader that has had the changes up to `tick`, and whose listing goes on after an entry.
    pub(crate) fn changes_cursor(
        &self,
        key: KeyNames<impl AsRef<[u8]>>,
        tick: Tick,
        listed: Option<(Entry, Direction)>,
    ) -> ChangesCursor {
        let mut listing = listed.map(|(Entry { score, member }, display)| Listing {
            display,
            position: [&score.get().to_le_bytes(), member].concat(),
        });
        let signature = self.sign_changes(key, tick, listing.as_ref());
        listing.iter_mut().for_each(|listing| self.apply_cipher(signature, tick, &mut listing.position));
        ChangesCursor { moment: Moment { process: self.process, tick, signature: Some(signature) }, listing }
    }

    /// The tick of a cursor that this server has made for the key, and where its listing goes on.
    pub(crate) fn open_changes_cursor(
        &self,
        key: KeyNames<impl AsRef<[u8]>>,
        cursor: &ChangesCursor,
    ) -> Result<(Tick, Option<Position>)> {
        let (Moment { process, tick, signature }, mut listing) = (cursor.moment, cursor.listing.clone());
        let signature =
            signature.filter(|_| process == self.process).ok_or(Error::HistoryLost(Loss::OtherProcess))?;
        listing.iter_mut().for_each(|listing| self.apply_cipher(signature, tick, &mut listing.position));
        if signature != self.sign_changes(key, tick, listing.as_ref()) {
            return Err(Error::HistoryLost(Loss::OtherKeys));
        }
        let position = |listing: Listing| {
            let (score, member) = listing.position.split_first_chunk()?;
            Some(Position { score: Score::new(f64::from_le_bytes(*score))?, member: member.to_vec() })
        };
        Ok((tick, listing.and_then(position)))
    }

    fn sign_changes(&self, key: KeyNames<impl AsRef<[u8]>>, tick: Tick, listing: Option<&Listing>) -> u64 {
        let mut hasher = self.signer(Signed::Changes, key, tick);
        if let Some(Listing { display, position }) = listing {
            hasher.write_u8(*display as u8);
            hasher.write(position);
        }
        hasher.finish()
    }

    /// The signature covers the plain bytes, so it serves as their nonce.
    fn apply_cipher(&self, signature: u64, tick: Tick, bytes: &mut [u8]) {
        let mut nonce = [0; 12];
        nonce[..8].copy_from_slice(&signature.to_le_bytes());
        nonce[8..].copy_from_slice(&(tick as u32).to_le_bytes());
        ChaCha20::new(&self.cipher_key.into(), &nonce.into()).apply_keystream(bytes);
    }
}
