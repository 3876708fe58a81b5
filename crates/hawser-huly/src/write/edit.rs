//! What a step means to do, in the form that the rules judge and the undo log records.

use hawser_core::JsonObject;
use serde_json::Value;

use crate::model::Doc;

/// One operation on one object.
#[derive(Clone)]
pub(super) struct Edit {
    /// The object as it was read. For a creation, only its id, class and place.
    pub(super) doc: Doc,
    pub(super) operation: Operation,
}

#[derive(Clone)]
pub(super) enum Operation {
    Create {
        attributes: JsonObject,
    },
    /// Sets plain fields of the object, or of one of its mixins.
    Set {
        mixin: Option<String>,
        fields: JsonObject,
    },
    Push {
        field: String,
        item: Value,
    },
    Pull {
        field: String,
        id: String,
    },
    Remove,
}
