//! The iterators that have no end.

use std::fmt::{self, Debug, Formatter};
use std::marker::PhantomData;

use redis::FromRedisValue;

use super::connections::Connections;
use super::run;
use crate::changes::{ChangesPage, ReadingChanges};
use crate::endless::{Pacer, Stopper};
use crate::error::Result;
use crate::follow::Following;
use crate::page::Page;
use crate::watch::Watching;

macro_rules! endless_iterator {
    ($(#[$doc:meta])* $name:ident, $source:ty, $page:ident) => {
        $(#[$doc])*
        /// Its `next` blocks until there is a page.
        #[must_use]
        pub struct $name<M = String>(pub(super) Pacer<Connections, $source>, pub(super) PhantomData<fn() -> M>);

        impl<M> $name<M> {
            /// A handle by which another thread can end the iteration.
            pub fn stopper(&self) -> Stopper {
                self.0.stopper.clone()
            }
        }

        impl<M: FromRedisValue> Iterator for $name<M> {
            type Item = Result<$page<M>>;

            fn next(&mut self) -> Option<Self::Item> {
                run(self.0.next($page::with_members))
            }
        }

        impl<M> Debug for $name<M> {
            fn fmt(&self, f: &mut Formatter) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}

endless_iterator!(
    /// The iterator of [`Pager::follow`](super::Pager::follow).
    Follower, Following<Connections>, Page
);
endless_iterator!(
    /// The iterator of [`Pager::watch`](super::Pager::watch).
    Watcher, Watching, Page
);
endless_iterator!(
    /// The iterator of [`Pager::changes`](super::Pager::changes).
    Changes, ReadingChanges, ChangesPage
);
