//! Reads objects of any class, by what the workspace's own model says about it.

mod condition;
mod privacy;
mod schema;
mod secrets;
mod selection;
mod values;

use schema::FieldType;
pub(crate) use schema::{Class, Classes, Field, Fields};
pub(crate) use secrets::is_readable;
pub(crate) use selection::Selection;
pub(crate) use values::Values;
