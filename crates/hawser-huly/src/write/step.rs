//! Transactions, each with the query that shows whether it has happened.

use serde_json::{Value, json};

use crate::model::Doc;
use crate::workspace::Find;

/// A fact about the workspace: that a query finds something, or that it finds nothing.
#[derive(Clone)]
pub(super) struct Fact {
    pub(super) find: Find,
    pub(super) exists: bool,
}

/// One change. Huly applies a repeated transaction twice, so each step either is harmless to
/// repeat or carries a condition that its own success makes false.
pub(crate) struct Step {
    tx: Value,
    /// What holds once it is done.
    pub(super) proof: Option<Fact>,
    /// What the server checks, under a lock, before it applies the transaction.
    condition: Option<Fact>,
}

impl Step {
    fn on(doc: &Doc, kind: &str, field: &str, content: Value) -> Self {
        let mut tx = json!({
            "_class": format!("core:class:{kind}"),
            "objectId": doc.id(),
            "objectClass": doc.class(),
            "objectSpace": doc.space(),
        });
        // On the transaction itself, these keep the parent's counter right.
        for name in ["attachedTo", "attachedToClass", "collection"] {
            if !doc.text(name).is_empty() {
                tx[name] = doc.text(name).into();
            }
        }
        if !content.is_null() {
            tx[field] = content;
        }
        Self { tx, proof: None, condition: None }
    }

    fn proven_by(self, find: Find, exists: bool) -> Self {
        Self { proof: Some(Fact { find, exists }), ..self }
    }

    /// Applies only if the result is not there yet.
    fn once(self) -> Self {
        let condition = self.proof.clone().map(|fact| Fact { exists: !fact.exists, ..fact });
        Self { condition, ..self }
    }

    /// Creates `new`. The database refuses a second object with its id.
    pub(crate) fn create(new: &Doc, attributes: Value) -> Self {
        Self::on(new, "TxCreateDoc", "attributes", attributes).proven_by(itself(new), true)
    }

    /// Sets plain fields. Operators must not be among them: Huly would drop those silently.
    pub(crate) fn update(doc: &Doc, fields: Value) -> Self {
        let proof = fields
            .as_object()
            .into_iter()
            .flatten()
            .try_fold(itself(doc), |find, (name, value)| {
                (!value.is_array()).then(|| find.and(name, value.clone()))
            });
        let step = Self::on(doc, "TxUpdateDoc", "operations", fields);
        Self { proof: proof.map(|find| Fact { find, exists: true }), ..step }
    }

    /// Several plain updates in one request.
    pub(crate) fn together(updates: Vec<Self>) -> Self {
        let tx = envelope(updates.into_iter().map(|update| update.tx).collect());
        Self { tx, proof: None, condition: None }
    }

    pub(crate) fn remove(doc: &Doc) -> Self {
        Self::on(doc, "TxRemoveDoc", "", Value::Null).proven_by(itself(doc), false).once()
    }

    pub(crate) fn mixin(doc: &Doc, mixin: &str, attributes: Value) -> Self {
        let mut step = Self::on(doc, "TxMixin", "attributes", attributes);
        step.tx["mixin"] = mixin.into();
        step
    }

    /// Adds `item` to a list, at `position` or else at its end, unless it is there.
    pub(crate) fn push(doc: &Doc, field: &str, item: Value, position: Option<usize>) -> Self {
        let pushed = position.map_or(item.clone(), |at| json!({"$each": [item], "$position": at}));
        Self::on(doc, "TxUpdateDoc", "operations", json!({"$push": {field: pushed}}))
            .proven_by(itself(doc).and(field, item), true)
            .once()
    }

    /// Takes every reference to the object `id` out of a list.
    pub(crate) fn pull(doc: &Doc, field: &str, id: &str) -> Self {
        Self::on(doc, "TxUpdateDoc", "operations", json!({"$pull": {field: {"_id": id}}}))
    }

    /// Adds one to a counter and has the server answer with the object.
    pub(super) fn increment(doc: &Doc, field: &str) -> Self {
        let mut step = Self::on(doc, "TxUpdateDoc", "operations", json!({"$inc": {field: 1}}));
        step.tx["retrieve"] = true.into();
        step
    }

    /// The transaction under its condition, without ids, author and time.
    pub(super) fn to_send(&self) -> Value {
        let Some(Fact { find, exists }) = &self.condition else { return self.tx.clone() };
        let mut guarded = envelope(vec![self.tx.clone()]);
        // Without a scope, Huly ignores the conditions.
        guarded["scope"] = format!("{}{}", find.class, find.query).into();
        guarded[if *exists { "match" } else { "notMatch" }] =
            json!([{"_class": find.class, "query": find.query}]);
        guarded
    }

    /// Applies only while `find` finds nothing.
    pub(crate) fn unless(self, find: Find) -> Self {
        Self { condition: Some(Fact { find, exists: false }), ..self }
    }

    /// Applies only while `find` finds something.
    pub(crate) fn provided(self, find: Find) -> Self {
        Self { condition: Some(Fact { find, exists: true }), ..self }
    }
}

/// Wraps `txes`, with no conditions yet. It is no transaction: a failure undoes nothing.
fn envelope(txes: Vec<Value>) -> Value {
    let space = txes.first().map(|first| &first["objectSpace"]);
    json!({"_class": "core:class:TxApplyIf", "objectSpace": space, "match": [], "notMatch": [], "txes": txes})
}

fn itself(doc: &Doc) -> Find {
    Find::by_id(doc.class(), doc.id())
}
