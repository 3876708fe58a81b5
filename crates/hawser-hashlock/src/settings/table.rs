//! Reads one table of the configuration, with the same messages as for a tool's arguments.

use std::fmt::Display;

use hawser_core::{Fault, Schema};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A fault in the `[hashlock]` section.
#[derive(Debug)]
pub struct ConfigFault {
    /// The key at fault, such as `hashlock.limits.ETH.per_day`.
    pub path: String,
    /// The whole message.
    pub message: String,
}

/// What was read, or the faults of the first table that has any.
pub(super) type Result<T> = std::result::Result<T, Vec<ConfigFault>>;

/// The fault of `key` in the table `[place]`, or of the table itself if `key` is empty.
pub(super) fn fault(place: &str, key: &str, problem: impl Display) -> Vec<ConfigFault> {
    let problem = problem.to_string();
    vec![ConfigFault {
        path: format!("{place}.{key}").trim_end_matches('.').to_owned(),
        message: format!("In [{place}]: {}.", problem.trim_end_matches('.')),
    }]
}

/// Reads the table `[place]`. `open_tables` are those inside it whose keys the user chooses: the
/// check knows fixed keys only, so their entries are passed on for the caller to read.
pub(super) fn read_table<T: DeserializeOwned + JsonSchema>(
    place: &str,
    mut table: Value,
    open_tables: &[&str],
) -> Result<T> {
    let mut open = Vec::new();
    for name in open_tables {
        if let Some(Value::Object(entries)) = table.get_mut(name) {
            open.push(((*name).to_owned(), Value::Object(std::mem::take(entries))));
        }
    }
    let mut checked = Schema::of::<T>().check(table).map_err(|faults| {
        faults.iter().flat_map(|it: &Fault| fault(place, &it.path, it)).collect::<Vec<_>>()
    })?;
    checked.extend(open);
    serde_json::from_value(checked.into()).map_err(|cause| fault(place, "", cause))
}
