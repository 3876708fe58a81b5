//! A section of the file that its service reads for itself.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

/// The section as it was written. It may hold credentials, so it is never printed.
#[derive(Clone, Default, PartialEq, Deserialize, JsonSchema)]
pub struct Section {
    #[serde(skip)]
    written: Value,
}

impl Section {
    /// Takes the section out of `file`, whose check knows nothing of its keys.
    pub(super) fn take(file: &mut Value, name: &str) -> Self {
        Self { written: file.get_mut(name).map(Value::take).unwrap_or_default() }
    }

    /// The section as JSON, or `null` where the file has none.
    pub fn written(&self) -> Value {
        self.written.clone()
    }
}

impl fmt::Debug for Section {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Section")
    }
}
