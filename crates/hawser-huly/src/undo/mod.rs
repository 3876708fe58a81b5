//! Takes a write back, from the changes in its undo log.
//!
//! Each change is compared with what is there now, and is taken back only if nobody has changed it
//! since. An undo is therefore harmless to repeat, and finishes one that was cut off. Its own steps
//! are held to the same rules as any other write's.

mod creations;
mod plan;
mod removals;
mod report;
mod updates;

use std::collections::HashMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use hawser_core::{ErrorCode, ToolError};
pub(crate) use plan::{Created, Plan, Updated};
pub(crate) use report::{Report, named};
use serde_json::Value;
pub(crate) use updates::{ACCOMPANYING, field_name};

use crate::Result;
use crate::model::Doc;
use crate::workspace::{ObjectIds, Workspace};
use crate::write::{Change, Writer};

/// How many objects are worked on at once.
const CONCURRENCY: usize = 8;

/// Takes back `changes`, which are in the order in which they were made.
pub(crate) async fn run(writer: &Writer, changes: Vec<Change>) -> Result<Report> {
    let plan = Plan::of(changes)?;
    let mut report = Report::default();
    // Locked, so that two undos at once do not both delete or restore an object.
    let _edit_lock = writer.shared.edit_lock.lock().await;
    // In this order, an update may point to a restored object again, and stops pointing to a new one.
    removals::restore(writer, &plan.removed, &mut report).await?;
    updates::revert(writer, &plan.updated, &mut report).await?;
    creations::remove(writer, &plan.created, &mut report).await?;
    Ok(report)
}

/// The objects that still exist among these classes and ids, by id.
async fn load(workspace: &Workspace, objects: Vec<(&str, &str)>) -> Result<HashMap<String, Doc>> {
    ObjectIds::from_iter(objects).load(workspace).await
}

/// The class and id of the object that `doc` is attached to. Both are empty if there is none.
pub(crate) fn parent_of(doc: &Doc) -> (&str, &str) {
    (doc.text("attachedToClass"), doc.text("attachedTo"))
}

/// The results of `tasks`, in order.
async fn concurrently<T>(tasks: Vec<impl Future<Output = Result<T>>>) -> Result<Vec<T>> {
    stream::iter(tasks).buffered(CONCURRENCY).try_collect().await
}

/// The words of a refusal that concerns one object. Any other error ends the undo.
fn refusal(error: ToolError) -> Result<String> {
    match error.code {
        ErrorCode::InvalidState | ErrorCode::Unauthorized | ErrorCode::NotFound => {
            Ok(error.message)
        }
        _ => Err(error),
    }
}

/// Whether two stored values mean the same. Huly's clients write "nothing" in several ways, and a
/// whole number with or without a fraction.
pub(crate) fn is_same(left: &Value, right: &Value) -> bool {
    let is_empty = |value: &Value| match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(|field| is_same(field, &Value::Null)),
        Value::Bool(_) | Value::Number(_) => false,
    };
    left == right
        || left.is_number() && left.as_f64() == right.as_f64()
        || is_empty(left) && is_empty(right)
}
