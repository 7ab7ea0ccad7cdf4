//! A member or the name of a key, as history holds it.

use std::hash::{BuildHasher, Hasher, RandomState};
use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use crate::history::policy::allocated;

const INLINE: usize = 22;

/// Most names are short, and take no allocation. The copies of a long one share their bytes.
#[derive(Clone)]
pub enum Name {
    Short(u8, [u8; INLINE]),
    Long(Arc<[u8]>),
}

impl Name {
    /// The memory that a name of this length takes outside itself.
    #[inline]
    pub fn heap_bytes(len: usize) -> usize {
        if len <= INLINE { 0 } else { allocated(2 * size_of::<usize>() + len) }
    }
}

impl From<&[u8]> for Name {
    #[inline]
    fn from(bytes: &[u8]) -> Self {
        let mut inline = [0; INLINE];
        match inline.get_mut(..bytes.len()) {
            Some(start) => start.copy_from_slice(bytes),
            None => return Self::Long(bytes.into()),
        }
        Self::Short(bytes.len() as u8, inline)
    }
}

impl Deref for Name {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Short(len, bytes) => &bytes[..usize::from(*len)],
            Self::Long(bytes) => bytes,
        }
    }
}

/// Clients choose the names, so the hash has a secret key.
#[inline]
pub fn hash(name: &[u8]) -> u32 {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    let mut hasher = KEY.build_hasher();
    hasher.write(name);
    hasher.finish() as u32
}

/// A hash table takes its bits from both ends of a hash.
#[inline]
pub fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
