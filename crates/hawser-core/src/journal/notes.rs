//! The journal's own notes, which belong to no caller or service.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{Scope, Transaction};
use crate::ToolError;

pub(super) fn read<T: DeserializeOwned>(
    tx: &mut dyn Transaction,
    key: &str,
) -> Result<Option<T>, ToolError> {
    tx.note("", &Scope::JOURNAL, key)?.map(serde_json::from_value).transpose().map_err(|cause| {
        ToolError::internal(format!("The journal's note '{key}' is damaged: {cause}."))
    })
}

pub(super) fn save(
    tx: &mut dyn Transaction,
    key: &str,
    note: &impl Serialize,
) -> Result<(), ToolError> {
    tx.save_note("", &Scope::JOURNAL, key, &json!(note))
}
