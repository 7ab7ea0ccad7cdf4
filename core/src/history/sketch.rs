//! Tells of most keys that they have no history, with no lock and no keyed hash.
//!
//! So a few histories cost the writes to other keys little. A name that is taken for another's only goes the long way.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const BITS: u32 = 10;

/// How many histories have a name in each bucket. Its clones share the counts.
#[derive(Clone)]
pub struct Sketch(Arc<[AtomicU32; 1 << BITS]>);

impl Default for Sketch {
    fn default() -> Self {
        Self(Arc::new([const { AtomicU32::new(0) }; 1 << BITS]))
    }
}

impl Sketch {
    #[inline]
    pub fn may_have(&self, name: &[u8]) -> bool {
        self.bucket(name).load(Relaxed) > 0
    }

    pub fn add(&self, name: &[u8]) {
        self.bucket(name).fetch_add(1, Relaxed);
    }

    pub fn remove(&self, name: &[u8]) {
        self.bucket(name).fetch_sub(1, Relaxed);
    }

    pub fn clear(&self) {
        self.0.iter().for_each(|count| count.store(0, Relaxed));
    }

    /// Names mostly differ at their ends, so only those are read.
    #[inline]
    fn bucket(&self, name: &[u8]) -> &AtomicU32 {
        let word = match (name.first_chunk(), name.last_chunk()) {
            (Some(&first), Some(&last)) => {
                u64::from_le_bytes(first).rotate_left(29) ^ u64::from_be_bytes(last)
            }
            _ => name.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        &self.0[(word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BITS)) as usize]
    }
}

#[test]
fn it_has_each_name_for_as_long_as_that_is_there_and_few_others() {
    for name in [|n| format!("k{n}"), |n| format!("room:{n}"), |n| format!("user:{n}:timeline")] {
        let (sketch, names) =
            (Sketch::default(), Vec::from_iter((0..1000).map(name).map(String::into_bytes)));
        names.iter().for_each(|name| sketch.add(name));
        names[20..].iter().for_each(|name| sketch.remove(name));
        assert!(names[..20].iter().all(|name| sketch.may_have(name)));
        assert!(names[20..].iter().filter(|name| sketch.may_have(name)).count() < 50);
    }
}
