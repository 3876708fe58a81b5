//! Reads objects of any class, by what the workspace's own model says about it.

mod filter;
mod privacy;
mod schema;
mod secrets;
mod values;

pub(crate) use filter::Condition;
pub(crate) use privacy::Privacy;
use schema::FieldType;
pub(crate) use schema::{Class, Classes, Field, Fields};
pub(crate) use secrets::is_readable;
pub(crate) use values::Values;
