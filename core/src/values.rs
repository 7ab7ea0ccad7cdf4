//! A list of byte strings and nils in one buffer.

use crate::error::Result;

/// Offsets have 32 bits, so the code that fills it must keep it far below 4 GB.
#[derive(Default)]
pub struct Values {
    bytes: Vec<u8>,
    /// Where each value ends, and whether it is nil.
    ends: Vec<(u32, bool)>,
}

impl Values {
    /// What a value takes besides its bytes.
    pub const OVERHEAD: usize = size_of::<(u32, bool)>();

    pub fn with_capacity(values: usize, bytes_each: usize) -> Self {
        Self { bytes: Vec::with_capacity(values * bytes_each), ends: Vec::with_capacity(values) }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    /// The memory that it takes.
    pub fn held(&self) -> usize {
        self.bytes() + self.len() * Self::OVERHEAD
    }

    pub fn reserve(&mut self, bytes: usize) {
        self.bytes.reserve(bytes);
    }

    #[inline]
    pub fn push(&mut self, value: Option<&[u8]>) {
        self.bytes.extend_from_slice(value.unwrap_or_default());
        self.end_value(value.is_none());
    }

    /// Pushes what `write` appends.
    #[inline]
    pub fn push_with(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        write(&mut self.bytes)?;
        self.end_value(false);
        Ok(())
    }

    pub fn push_joined(&mut self, parts: &[&[u8]]) -> &[u8] {
        let start = self.bytes.len();
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
        self.end_value(false);
        &self.bytes[start..]
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&[u8]> {
        let &(end, is_nil) = self.ends.get(index)?;
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before].0);
        (!is_nil).then(|| &self.bytes[start as usize..end as usize])
    }

    /// The values that are not nil.
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> + Clone {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    #[inline]
    fn end_value(&mut self, is_nil: bool) {
        self.ends.push((self.bytes.len().try_into().expect("its size is bounded"), is_nil));
    }
}
