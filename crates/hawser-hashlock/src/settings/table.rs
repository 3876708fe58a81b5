//! Reads one table of the configuration, with the same messages as for a tool's arguments.

use hawser_core::{Schema, ToolError};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Result;

/// Reads the table `[place]`. `open_tables` are those inside it whose keys the user chooses: the
/// check knows fixed keys only, so their entries are passed on for the caller to read.
pub(super) fn read_table<T: DeserializeOwned + JsonSchema>(
    place: &str,
    mut table: Value,
    open_tables: &[&str],
) -> Result<T> {
    let refuse = |problem: String| ToolError::validation(format!("In [{place}]: {problem}."));
    let mut open = Vec::new();
    for name in open_tables {
        if let Some(Value::Object(entries)) = table.get_mut(name) {
            open.push(((*name).to_owned(), Value::Object(std::mem::take(entries))));
        }
    }
    let mut checked = Schema::of::<T>().check(table).map_err(|faults| {
        refuse(faults.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))
    })?;
    checked.extend(open);
    serde_json::from_value(checked.into()).map_err(|cause| refuse(cause.to_string()))
}
