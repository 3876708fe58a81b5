//! What every Hawser service and front end shares: the [`Tool`] record, the [`Catalogue`] that
//! every call passes through, the argument check and the error envelope.
//!
//! This crate is internal to Hawser and has no stable API.

mod argument;
mod call;
mod catalogue;
mod check;
pub mod environment;
mod error;
mod schema;
pub mod suggest;
mod tool;

pub use argument::{ExactNumber, FilePath, Id};
pub use call::{Call, Progress};
pub use catalogue::{CallError, Catalogue, Entry, Naming, Selection, Service};
pub use check::Fault;
pub use error::{ErrorCode, ToolError};
pub use schema::Schema;
pub use tool::{About, Effect, Output, Tool};

/// A JSON object, with its keys in the order they were written.
pub type JsonObject = serde_json::Map<String, serde_json::Value>;
