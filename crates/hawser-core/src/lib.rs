//! What every Hawser service and front end shares: the [`Registry`] in which tools are declared,
//! the [`Catalogue`] that every call passes through, the argument check, the caller's [`Grant`],
//! the error envelope, the [`guard`] with its [`journal`], and the rules for outbound [`http`].
//!
//! This crate is internal to Hawser and has no stable API.

mod about;
mod argument;
mod call;
mod catalogue;
mod check;
mod context;
pub mod environment;
mod error;
pub mod files;
mod grant;
pub mod guard;
pub mod http;
pub mod journal;
mod output;
pub mod random;
mod reach;
mod registry;
pub mod retry;
mod schema;
pub mod spreadsheet;
pub mod suggest;
pub mod text;
pub mod time;
mod tool;

pub use about::{About, Effect};
pub use argument::{Amount, ExactNumber, FilePath, Id, Listens, Runs};
pub use call::{Answer, Call, Progress, Question};
pub use catalogue::{CallError, Catalogue, Entry, Naming, Selection, Service};
pub use check::{Fault, Rejection};
pub use context::{Access, Context, Handler, NoArguments, Request};
pub use error::{ErrorCode, ToolError};
pub use grant::Grant;
pub use output::{Format, Image, Json, List, ListItem, Markdown, Output, SparseJson};
pub use reach::Reach;
pub use registry::Registry;
pub use schema::Schema;
pub use tool::Tool;

/// A JSON object, with its keys in the order they were written.
pub type JsonObject = serde_json::Map<String, serde_json::Value>;
