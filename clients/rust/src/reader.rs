//! What the two pagers share: their settings, and the path from a call to its page.

use std::borrow::Cow;
use std::fmt::{self, Debug, Formatter};

use zpage_core::request::Keyword;

use crate::call::Call;
use crate::error::{Fault, Result};
use crate::link::Link;
use crate::notices::Notices;
use crate::page::RawPage;
use crate::position;
#[cfg(feature = "sealed")]
use crate::sealing::Secrets;
use crate::target::Target;
use crate::transport::Transport;
use crate::ways::Ways;

#[derive(Clone)]
pub(crate) struct Reader<T> {
    /// It is `None` if the pager has only the application's connection, and so can open no other.
    pub target: Option<Target>,
    pub notices: Notices,
    pub ways: Ways<T>,
    #[cfg(feature = "sealed")]
    pub secrets: Option<Secrets>,
}

impl<T: Transport> Reader<T> {
    pub fn new(target: Target) -> Self {
        let over = Self::over(T::new(target.clone()), target.is_cluster());
        Self { notices: Notices::new(Some(target.clone())), target: Some(target), ..over }
    }

    pub fn over(transport: T, is_cluster: bool) -> Self {
        Self {
            target: None,
            notices: Notices::new(None),
            ways: Ways::new(Link::new(transport, is_cluster)),
            #[cfg(feature = "sealed")]
            secrets: None,
        }
    }

    pub fn set_notices(&mut self, client: redis::Client) {
        self.notices = Notices::new(Some(client.clone().into()));
        // A reader can wait on such a connection too, unless its keys may be on another node.
        if !self.ways.link.is_cluster() {
            self.target.get_or_insert(client.into());
        }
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

    /// The same for a call with `CHANGES`.
    pub fn open_changes(&self, call: Call) -> Result<Call, Fault> {
        #[cfg(feature = "sealed")]
        if let Some(secrets) = &self.secrets {
            return secrets.open_changes(call);
        }
        self.open(&call).map(Cow::into_owned)
    }

    #[cfg_attr(not(feature = "sealed"), expect(unused_variables))]
    pub fn present_changes(&self, cursor: String, call: &Call) -> Result<String, Fault> {
        #[cfg(feature = "sealed")]
        if let Some(secrets) = &self.secrets {
            return secrets.seal_changes(&cursor, call);
        }
        Ok(cursor)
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

/// It shows neither a password nor a secret.
impl<T> Debug for Reader<T> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Ways { pinned, reads_replicas, link, .. } = &self.ways;
        f.debug_struct("Settings")
            .field("pinned", pinned)
            .field("reads_replicas", reads_replicas)
            .field("timeout", &link.timeout)
            .finish_non_exhaustive()
    }
}
