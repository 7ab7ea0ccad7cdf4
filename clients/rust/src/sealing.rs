//! Sealed cursors, which show nothing and cannot be changed. docs/sealed-cursors.md has the format.

use std::collections::HashMap;
use std::fmt::{self, Debug, Formatter};
use std::sync::Arc;

use aes_gcm::aead::{Aead, Payload};
use aes_gcm::{Aes256Gcm, KeyInit};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::{Hmac, Mac};
use sha2::{Digest, Sha256};
use zpage_core::cursor;
use zpage_core::error::CursorFault;
use zpage_core::limits::{Limits, Setting};
use zpage_core::moment::Moment;
use zpage_core::request::Keyword;

use crate::call::Call;
use crate::error::{Error, Fault, Result};
use crate::page::RawPage;
use crate::position::Position;

/// Format 1 is format 2 without a list or a moment.
const FORMAT: u8 = 2;
/// This one is format 2 with a digest.
const DIGEST_FORMAT: u8 = 3;
const CHANGES_FORMAT: u8 = 4;
const KEY_LABEL: &[u8] = b"zpage sealed cursor 1";
const SHORTEST_SECRET: usize = 32;
const NONCE_BYTES: usize = 12;
const LIST_BYTES: usize = 7;
const REV: u8 = 1;
const HAS_PIN: u8 = 2;
const EITHER_DIRECTION: u8 = 4;
const HAS_LIST: u8 = 8;
const HAS_MOMENT: u8 = 16;
const HAS_DIGEST: u8 = 32;

/// The start of the hash of the key that a cursor belongs to.
type List = [u8; LIST_BYTES];

/// The secrets of sealed cursors. The first seals, and any opens.
///
/// ```
/// # let server = harness::Launch::default().tcp().start();
/// # let url = format!("redis://127.0.0.1:{}", server.port());
/// # server.client().run("ZADD feed 1 a 2 b 2 c");
/// # use zpage_client::*;
/// # let pager = Pager::new(redis::Client::open(url)?);
/// let pager = pager.sealed(Secrets::new(["a random secret of 32 bytes or more"])?);
/// let cursor = pager.page("feed", Options::new().count(1))?.cursor;
/// let elsewhere = pager.page("inbox", Options::new().cursor(cursor));
/// assert!(matches!(elsewhere, Err(Error::InvalidCursor(_))));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Secrets(Arc<[Aes256Gcm]>);

impl Secrets {
    /// Fails unless there is a secret, and each has at least 32 bytes.
    pub fn new(secrets: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Self> {
        let cipher = |secret: &[u8]| {
            let mac = <Hmac<Sha256> as Mac>::new_from_slice(secret)
                .ok()
                .filter(|_| secret.len() >= SHORTEST_SECRET)?;
            Some(Aes256Gcm::new(&mac.chain_update(KEY_LABEL).finalize().into_bytes()))
        };
        let ciphers: Option<Arc<[_]>> = secrets.into_iter().map(|secret| cipher(secret.as_ref())).collect();
        ciphers.filter(|ciphers| !ciphers.is_empty()).map(Self).ok_or_else(|| {
            Error::InvalidCall(format!(
                "sealing needs a secret, and each must have at least {SHORTEST_SECRET} bytes"
            ))
        })
    }

    /// The sealed cursor of a position. The scope may be empty.
    pub fn seal(&self, position: &Position, scope: impl AsRef<[u8]>) -> Result<String> {
        position.encode()?;
        Ok(self.seal_for(position, scope.as_ref(), None)?)
    }

    /// Reads a sealed cursor of any list. It gives `None` for one that stands for no position.
    pub fn open(&self, cursor: &str, scope: impl AsRef<[u8]>) -> Result<Option<Position>> {
        Ok(self.open_for(cursor.as_bytes(), scope.as_ref(), None)?)
    }

    /// Puts plain cursors in place of the call's.
    pub(crate) fn open_call(&self, call: &mut Call) -> Result<(), Fault> {
        for option in [Keyword::Cursor, Keyword::Before, Keyword::Until, Keyword::AsOf] {
            let Some(text) = call.options.value(option).filter(|text| text.trim_ascii() != b"$") else {
                continue;
            };
            let Some(position) = self.open_for(text, &call.options.scope, list_of(call))? else { continue };
            match position.rev.filter(|&rev| option != Keyword::AsOf && rev != call.has(Keyword::Rev)) {
                Some(rev) => {
                    return Err(invalid(if rev { CursorFault::NeedsRev } else { CursorFault::NeedsNoRev }));
                }
                None => call.options.set(option, position.encode()?),
            }
        }
        Ok(())
    }

    /// A position is sealed once for a page. A follower that has not moved keeps its own cursor.
    pub(crate) fn seal_page(&self, page: &mut RawPage, call: &Call) -> Result<(), Fault> {
        let (scope, list, mut known) = (&call.options.scope, list_of(call), HashMap::new());
        let place = |position: &Position| Position { rev: None, pin: None, ..position.clone() }.encode();
        if call.has(Keyword::Follow)
            && !call.is_from_now()
            && let Some(start) = self.open_for(call.start(), scope, list)?
        {
            for start in [Position { digest: None, ..start.clone() }, start] {
                known.insert(place(&start)?, String::from_utf8_lossy(call.start()).into_owned());
            }
        }
        for cursor in page.cursors_mut() {
            let Some(position) = Position::decode(cursor.as_bytes())? else { continue };
            let place = place(&position)?;
            *cursor = known.remove(&place).map_or_else(|| self.seal_for(&position, scope, list), Ok)?;
            known.insert(place, cursor.clone());
        }
        Ok(())
    }

    /// The server has bound such a cursor to its key already.
    pub(crate) fn seal_changes(&self, plain: &str, call: &Call) -> Result<String, Fault> {
        self.encrypt(CHANGES_FORMAT, plain.as_bytes(), &call.options.scope)
    }

    pub(crate) fn open_changes(&self, mut call: Call) -> Result<Call, Fault> {
        if !matches!(call.start().trim_ascii(), b"" | b"0" | b"$") {
            let plain = self.decrypt(call.start(), &call.options.scope, true)?;
            call.options.set(call.start_option(), plain);
        }
        Ok(call)
    }

    fn encrypt(&self, format: u8, msg: &[u8], scope: &[u8]) -> Result<String, Fault> {
        let mut nonce = [0; NONCE_BYTES];
        getrandom::fill(&mut nonce).map_err(Fault::refusal)?;
        let payload = Payload { msg, aad: &[&[format], scope].concat() };
        let sealed = self.0[0].encrypt(&nonce.into(), payload).map_err(Fault::refusal)?;
        Ok(URL_SAFE_NO_PAD.encode([&[format][..], &nonce, &sealed].concat()))
    }

    fn decrypt(&self, text: &[u8], scope: &[u8], is_of_changes: bool) -> Result<Vec<u8>, Fault> {
        let fits = text.len() <= 2 * Limits::default()[Setting::MaxCursorBytes];
        let data = fits.then(|| URL_SAFE_NO_PAD.decode(text).ok()).flatten().ok_or_else(unreadable)?;
        let [format @ 1..=CHANGES_FORMAT, rest @ ..] = &data[..] else { return Err(unreadable()) };
        let (nonce, msg) = rest.split_first_chunk::<NONCE_BYTES>().ok_or_else(unreadable)?;
        if is_of_changes != (*format == CHANGES_FORMAT) {
            return Err(invalid(format_args!(
                "it was {}made with CHANGES",
                if is_of_changes { "not " } else { "" }
            )));
        }
        let aad = &[&[*format], scope].concat();
        let plain = self.0.iter().find_map(|cipher| cipher.decrypt(nonce.into(), Payload { msg, aad }).ok());
        plain.ok_or_else(|| invalid("it was changed, or sealed with another secret or scope"))
    }

    fn seal_for(&self, position: &Position, scope: &[u8], list: Option<List>) -> Result<String, Fault> {
        self.encrypt(
            if position.digest.is_some() { DIGEST_FORMAT } else { FORMAT },
            &pack(position, list),
            scope,
        )
    }

    fn open_for(&self, text: &[u8], scope: &[u8], list: Option<List>) -> Result<Option<Position>, Fault> {
        if matches!(text.trim_ascii(), b"" | b"0") {
            return Ok(None);
        }
        let plain = self.decrypt(text, scope, false)?;
        match unpack(&plain).ok_or_else(unreadable)? {
            (_, Some(owner)) if list.is_some_and(|list| list != owner) => {
                Err(invalid("it belongs to another list"))
            }
            (position, _) => Ok(Some(position)),
        }
    }
}

impl Debug for Secrets {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

fn unreadable() -> Fault {
    invalid("it is not a sealed cursor that this release can read")
}

fn invalid(cause: impl fmt::Display) -> Fault {
    Fault::refusal(format_args!("invalid cursor, {cause}"))
}

/// A merge belongs to no list, as its keys may change. A scope takes the place of the list.
fn list_of(call: &Call) -> Option<List> {
    let key = call
        .keys
        .first()
        .filter(|&key| call.options.scope.is_empty() && call.keys.iter().all(|each| each == key))?;
    Sha256::digest(key).first_chunk().copied()
}

fn pack(position: &Position, list: Option<List>) -> Vec<u8> {
    let mut data = vec![position.rev.map_or(EITHER_DIRECTION, |rev| if rev { REV } else { 0 })];
    data.extend(position.score.to_be_bytes());
    if let Some(pin) = position.pin {
        data[0] |= HAS_PIN;
        data.extend(pin.to_be_bytes());
    }
    if let Some(list) = list {
        data[0] |= HAS_LIST;
        data.extend(list);
    }
    if let Some(moment) = position.moment.map(|moment| moment.to_string()) {
        data[0] |= HAS_MOMENT;
        data.push(moment.len() as u8);
        data.extend(moment.bytes());
    }
    if let Some(digest) = position.digest {
        data[0] |= HAS_DIGEST;
        data.extend(digest);
    }
    data.extend(&position.member);
    data
}

fn unpack(mut data: &[u8]) -> Option<(Position, Option<List>)> {
    let flags = *data.split_off_first()?;
    let number = |data: &mut &[u8]| Some(f64::from_be_bytes(data.split_off(..8)?.try_into().ok()?));
    let score = number(&mut data)?;
    let pin = if flags & HAS_PIN == 0 { None } else { Some(number(&mut data)?) };
    let list =
        if flags & HAS_LIST == 0 { None } else { Some(data.split_off(..LIST_BYTES)?.try_into().ok()?) };
    let mut moment = None;
    if flags & HAS_MOMENT != 0 {
        let length = usize::from(*data.split_off_first()?);
        moment = Some(Moment::parse(str::from_utf8(data.split_off(..length)?).ok()?)?);
    }
    let digest = match flags & HAS_DIGEST {
        0 => None,
        _ => Some(data.split_off(..size_of::<cursor::Digest>())?.try_into().ok()?),
    };
    let rev = (flags & EITHER_DIRECTION == 0).then_some(flags & REV != 0);
    Some((Position { score, member: data.into(), rev, pin, moment, digest }, list))
}
