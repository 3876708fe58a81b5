//! What the tracker's triggers do when an object changes or goes.

use serde_json::Value;

use super::model::{STATUS_CATEGORIES, class};
use super::store::Store;
use super::{fields, status, text};

impl Store {
    /// Runs before `tx` updates an object. The server cannot push onto a stored null.
    pub(super) fn before_tracker_update(&mut self, tx: &Value) -> Result<(), Value> {
        let id = text(tx, "objectId");
        let operations = &tx["operations"];
        let Some(object) = self.get(id).cloned() else { return Ok(()) };
        if fields(&operations["$push"]).any(|(field, _)| object.get(field) == Some(&Value::Null)) {
            let mut error = status("UnknownError");
            error["params"]["message"] = "Cannot read properties of null (reading 'push')".into();
            return Err(error);
        }
        if let Some(hours) =
            operations["value"].as_f64().filter(|_| object["_class"] == class::TIME_REPORT)
        {
            let old = object["value"].as_f64().unwrap_or_default();
            self.count(text(tx, "attachedTo"), "reportedTime", hours - old);
        }
        // An object takes its own collections to another space, sub-issues too, but not theirs.
        if operations["space"].is_string() {
            let attached = self.objects.iter_mut().filter(|it| it["attachedTo"] == id);
            for own in attached.filter(|it| it["space"] == object["space"]) {
                own["space"] = operations["space"].clone();
            }
        }
        Ok(())
    }

    /// Runs after `tx` has created or updated an object. An issue that has never been closed has no
    /// `isDone` until its status changes.
    pub(super) fn mark_if_done(&mut self, tx: &Value) {
        let is_update = tx["operations"]["status"].is_string();
        let status = text(&tx[if is_update { "operations" } else { "attributes" }], "status");
        let is_closed = |status: &Value| STATUS_CATEGORIES[3..].contains(&text(status, "category"));
        let is_done = self.get(status).is_some_and(is_closed);
        if let Some(issue) = self.get_mut(text(tx, "objectId")).filter(|_| is_done || is_update) {
            issue["isDone"] = is_done.into();
        }
    }

    /// Runs before the object `id` is removed. A removed milestone stays in its issues.
    pub(super) fn before_tracker_removal(&mut self, id: &str) {
        let Some(object) = self.get(id).cloned() else { return };
        match text(&object, "_class") {
            class::TIME_REPORT => {
                let hours = object["value"].as_f64().unwrap_or_default();
                self.count(text(&object, "attachedTo"), "reportedTime", -hours);
            }
            class::PROJECT => self.objects.retain(|it| it["space"] != id),
            _ => {}
        }
    }
}
