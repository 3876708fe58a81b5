//! What every Hawser service and front end shares: the [`Tool`] record, the [`Catalogue`] that
//! every call passes through, the argument check, the error envelope, the [`guard`] with its
//! [`journal`], and the rules for outbound [`http`].
//!
//! This crate is internal to Hawser and has no stable API.

mod argument;
mod call;
mod catalogue;
mod check;
mod confine;
pub mod encoding;
pub mod environment;
mod error;
pub mod guard;
pub mod http;
pub mod journal;
mod output;
pub mod random;
mod schema;
pub mod suggest;
mod tool;

pub use argument::{Amount, ExactNumber, FilePath, Id};
pub use call::{Answer, Call, Progress, Question};
pub use catalogue::{CallError, Catalogue, Entry, Naming, Selection, Service};
pub use check::Fault;
pub use error::{ErrorCode, ToolError};
pub use output::Output;
pub use schema::Schema;
pub use tool::{About, Effect, Tool};

/// A JSON object, with its keys in the order they were written.
pub type JsonObject = serde_json::Map<String, serde_json::Value>;
