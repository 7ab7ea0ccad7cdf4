//! A call that moves on with each page that it gives.

use std::borrow::Cow;

use redis::FromRedisValue;

use crate::call::Call;
use crate::error::Result;
use crate::frozen::Frozen;
use crate::page::{Item, Page};
use crate::reader::Reader;
use crate::transport::Transport;

pub(crate) struct Walk<'a, T: Clone> {
    reader: Cow<'a, Reader<T>>,
    frozen: Option<&'a Frozen>,
    call: Call,
    has_ended: bool,
}

impl<'a, T: Transport> Walk<'a, T> {
    pub fn new(reader: &'a Reader<T>, frozen: Option<&'a Frozen>, call: Call) -> Self {
        Self { reader: Cow::Borrowed(reader), frozen, call, has_ended: false }
    }

    /// A walk that can outlive its pager.
    pub fn detached(reader: &Reader<T>, call: Call) -> Self {
        Self { reader: Cow::Owned(reader.clone()), frozen: None, call, has_ended: false }
    }

    /// The page at which the walk stands.
    pub async fn page<M: FromRedisValue>(&self) -> Result<Page<M>> {
        match self.frozen {
            Some(frozen) => frozen.page(&self.reader, &self.call).await?.with_members(),
            None => self.reader.page(&self.call).await?.with_members(),
        }
    }

    /// The next page that is not empty. An error ends the walk.
    pub async fn next_page<M: FromRedisValue>(&mut self) -> Option<Result<Page<M>>> {
        while !self.has_ended {
            let page = self.page().await;
            self.has_ended = !page.as_ref().is_ok_and(|page| self.call.advance(page.cursor.as_deref()));
            if !page.as_ref().is_ok_and(|page| page.items.is_empty()) {
                return Some(page);
            }
        }
        None
    }

    /// The items of the next page in the order of the walk, or its error.
    pub async fn next_items<M: FromRedisValue>(
        &mut self,
    ) -> Option<impl Iterator<Item = Result<Item<M>>> + use<M, T>> {
        let (mut items, error) = match self.next_page().await? {
            Ok(page) => (page.items, None),
            Err(error) => (Vec::new(), Some(Err(error))),
        };
        self.call.reorder(&mut items);
        Some(items.into_iter().map(Ok).chain(error))
    }
}
