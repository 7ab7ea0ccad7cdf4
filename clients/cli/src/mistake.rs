//! The errors that lie in the arguments, and so end with status 2.

use std::fmt::{self, Display, Formatter};

use zpage_client::Error;

#[derive(Debug)]
struct Mistake(String);

impl Display for Mistake {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Mistake {}

pub fn mistake<T>(cause: impl Display) -> anyhow::Result<T> {
    Err(Mistake(cause.to_string()).into())
}

pub fn is_mistake(error: &anyhow::Error) -> bool {
    error.is::<Mistake>()
        || matches!(error.downcast_ref(), Some(Error::InvalidCall(_) | Error::InvalidCursor(_)))
}
