//! What the two pagers share: their settings, and the path from a call to its page.

use std::borrow::Cow;
use std::time::Duration;

use zpage_core::request::Keyword;

use crate::call::Call;
use crate::error::{Fault, Result};
use crate::page::RawPage;
use crate::position;
#[cfg(feature = "sealed")]
use crate::sealing::Secrets;
use crate::transport::{DEFAULT_TIMEOUT, Target, Transport};
use crate::ways::Ways;

#[derive(Clone)]
pub(crate) struct Reader<T> {
    pub target: Target,
    pub ways: Ways<T>,
    #[cfg(feature = "sealed")]
    pub secrets: Option<Secrets>,
}

impl<T: Transport> Reader<T> {
    pub fn new(target: Target) -> Self {
        Self {
            ways: Ways::new(T::new(target.clone(), DEFAULT_TIMEOUT), target.is_cluster()),
            target,
            #[cfg(feature = "sealed")]
            secrets: None,
        }
    }

    pub fn set_timeout(&mut self, timeout: Duration) {
        self.ways.transport = T::new(self.target.clone(), timeout);
    }

    pub async fn page(&self, call: &Call) -> Result<RawPage, Fault> {
        let opened = self.open(call)?;
        let mut page = self.ways.serve(&opened).await?;
        if call.has(Keyword::Follow) && !call.has(Keyword::InOrder) && !call.is_from_now() {
            let end = position::decode(page.cursor.as_deref().unwrap_or_default().as_bytes())?;
            page.gap = position::has_gap(position::decode(opened.start())?.as_ref(), end.as_ref());
        }
        self.present(page, call)
    }

    /// Returns the call with its sealed cursors opened.
    pub fn open<'c>(&self, call: &'c Call) -> Result<Cow<'c, Call>, Fault> {
        #[cfg(feature = "sealed")]
        if let Some(secrets) = &self.secrets {
            let mut opened = call.clone();
            return secrets.open_call(&mut opened).map(|()| Cow::Owned(opened));
        } else if !call.options.scope.is_empty() {
            return Err(Fault::refusal(
                "syntax error, a scope needs secrets, as only a sealed cursor can be bound to it",
            ));
        }
        Ok(Cow::Borrowed(call))
    }

    /// The page with the cursors that the application gets.
    pub fn present(&self, mut page: RawPage, call: &Call) -> Result<RawPage, Fault> {
        #[cfg(feature = "sealed")]
        if let Some(secrets) = &self.secrets {
            secrets.seal_page(&mut page, call)?;
        }
        if call.has(Keyword::Follow) {
            page.cursor.get_or_insert_with(|| "0".into());
        }
        Ok(page)
    }
}
