//! Tests against real servers, one subject a file.

mod exactness;
mod failures;
mod model;
mod property;
mod settings;
mod transcripts;
