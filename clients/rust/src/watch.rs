//! Gives one page, and gives it again whenever it differs.

use std::collections::VecDeque;

use zpage_core::request::Keyword;

use crate::call::Call;
use crate::endless::{FollowOptions, Hint, Source, refuse_backlog};
use crate::error::{Fault, Result};
use crate::page::RawPage;
use crate::reader::Reader;
use crate::transport::Transport;

pub(crate) struct Watching {
    given: Call,
    call: Call,
    shown: Option<RawPage>,
}

impl<T: Transport> Source<T> for Watching {
    type Page = RawPage;
    const IS_PACED: bool = true;

    fn new(reader: &Reader<T>, given: Call, settings: &FollowOptions) -> Result<Self, Fault> {
        refuse_backlog(settings)?;
        if given.has(Keyword::Follow) || given.has(Keyword::Snapshot) {
            return Err(Fault::refusal(
                "syntax error, watch shows the keys as they are, so it takes neither follow nor snapshot",
            ));
        }
        // A replica that lags would hide what a notice tells of.
        Ok(Self { call: Call { on_primary: true, ..reader.open(&given)?.into_owned() }, given, shown: None })
    }

    fn call(&self) -> &Call {
        &self.call
    }

    async fn turn(
        &mut self,
        reader: &Reader<T>,
        _: Hint,
        pages: &mut VecDeque<RawPage>,
    ) -> Result<bool, Fault> {
        let page = reader.ways.serve(&self.call).await?;
        let differs = |shown: RawPage| RawPage { way: page.way, ..shown } != page;
        if self.shown.replace(page.clone()).is_none_or(differs) {
            pages.push_back(page);
        }
        Ok(false)
    }

    fn present(&self, reader: &Reader<T>, page: RawPage) -> Result<RawPage, Fault> {
        reader.present(page, &self.given)
    }

    fn keys(&self) -> Vec<Vec<u8>> {
        self.call.named_keys().cloned().collect()
    }
}
