//! A venue's reply to a write.

use serde_json::Value;

use crate::model::fields::Fields;

/// The venue's reply to a write.
pub(crate) struct Reply {
    /// The venue's own object.
    pub(crate) body: Value,
    /// Whether the reply was lost, and `body` is the matching object that a read found.
    pub(crate) is_recovered: bool,
}

impl Reply {
    pub(super) fn answered(body: Value) -> Self {
        Self { body, is_recovered: false }
    }

    pub(super) fn recovered(body: Value) -> Self {
        Self { body, is_recovered: true }
    }

    /// The account's id, from the field that names the object's author. A recovered object could
    /// be a stranger's, so it gives none.
    pub(crate) fn author(&self, key: &str) -> Option<&str> {
        self.body.optional_text(key).filter(|_| !self.is_recovered)
    }
}
