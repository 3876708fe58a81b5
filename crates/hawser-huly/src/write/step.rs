//! Transactions, each with the query that shows whether it has happened.

use serde_json::{Value, json};

use super::edit::{Edit, Operation};
use crate::model::Doc;
use crate::workspace::Find;

/// A statement about the workspace: that a query finds something, or that it finds nothing.
#[derive(Clone)]
pub(super) struct Condition {
    pub(super) find: Find,
    pub(super) exists: bool,
}

/// One change. Huly applies a repeated transaction twice, so each step either is harmless to
/// repeat or carries a condition that its own success makes false.
pub(crate) struct Step {
    tx: Value,
    /// What holds once it is done.
    pub(super) postcondition: Option<Condition>,
    /// What the server checks, under a lock, before it applies the transaction.
    condition: Option<Condition>,
    /// What it means to do, for the rules and the undo log.
    pub(super) edits: Vec<Edit>,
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
        Self { tx, postcondition: None, condition: None, edits: Vec::new() }
    }

    fn meaning(self, doc: &Doc, operation: Operation) -> Self {
        Self { edits: vec![Edit { doc: doc.clone(), operation }], ..self }
    }

    /// Leaves the step out of the rules and of the undo log. It is for what the web app keeps up by
    /// itself, such as the sidebar's entries and an issue's list of ancestors.
    pub(crate) fn bookkeeping(self) -> Self {
        Self { edits: Vec::new(), ..self }
    }

    fn with_postcondition(self, find: Find, exists: bool) -> Self {
        Self { postcondition: Some(Condition { find, exists }), ..self }
    }

    /// Applies only if the result is not there yet.
    fn unless_applied(self) -> Self {
        let condition = self
            .postcondition
            .clone()
            .map(|condition| Condition { exists: !condition.exists, ..condition });
        Self { condition, ..self }
    }

    /// Creates `new`. The database refuses a second object with its id.
    pub(crate) fn create(new: &Doc, attributes: Value) -> Self {
        let operation = Operation::Create { attributes: Doc::from(attributes.clone()).0 };
        Self::on(new, "TxCreateDoc", "attributes", attributes)
            .meaning(new, operation)
            .with_postcondition(find_itself(new), true)
    }

    /// Sets plain fields. Operators must not be among them: Huly would drop those silently.
    pub(crate) fn update(doc: &Doc, fields: Value) -> Self {
        let postcondition = fields
            .as_object()
            .into_iter()
            .flatten()
            .try_fold(find_itself(doc), |find, (name, value)| {
                (!value.is_array()).then(|| find.and(name, value.clone()))
            });
        let operation = Operation::Set { mixin: None, fields: Doc::from(fields.clone()).0 };
        let step = Self::on(doc, "TxUpdateDoc", "operations", fields).meaning(doc, operation);
        Self { postcondition: postcondition.map(|find| Condition { find, exists: true }), ..step }
    }

    /// This step and then `others` in one request, under this step's condition alone. It is done once
    /// the last of them is.
    pub(crate) fn followed_by(self, others: Vec<Self>) -> Self {
        let condition = self.condition.clone();
        let postcondition =
            others.iter().rev().chain([&self]).find_map(|it| it.postcondition.clone());
        let all = Self::together([self].into_iter().chain(others).collect());
        Self { condition, postcondition, ..all }
    }

    /// Whether it can be sent twice as it is: an update or a pull, with no condition.
    pub(super) fn is_unconditional(&self) -> bool {
        self.condition.is_none() && self.tx["_class"] == "core:class:TxUpdateDoc"
    }

    /// Several plain updates in one request.
    pub(super) fn together(updates: Vec<Self>) -> Self {
        let (txes, edits): (Vec<_>, Vec<_>) =
            updates.into_iter().map(|update| (update.tx, update.edits)).unzip();
        let edits = edits.into_iter().flatten().collect();
        Self { tx: apply_if(txes), postcondition: None, condition: None, edits }
    }

    pub(crate) fn remove(doc: &Doc) -> Self {
        Self::on(doc, "TxRemoveDoc", "", Value::Null)
            .meaning(doc, Operation::Remove)
            .with_postcondition(find_itself(doc), false)
            .unless_applied()
    }

    pub(crate) fn mixin(doc: &Doc, mixin: &str, attributes: Value) -> Self {
        let fields = Doc::from(attributes.clone()).0;
        let mut step = Self::on(doc, "TxMixin", "attributes", attributes)
            .meaning(doc, Operation::Set { mixin: Some(mixin.to_owned()), fields });
        step.tx["mixin"] = mixin.into();
        step
    }

    /// Adds `item` to a list, at `position` or else at its end, unless it is there.
    pub(crate) fn push(doc: &Doc, field: &str, item: Value, position: Option<usize>) -> Self {
        let pushed = position.map_or(item.clone(), |at| json!({"$each": [item], "$position": at}));
        Self::on(doc, "TxUpdateDoc", "operations", json!({"$push": {field: pushed}}))
            .meaning(doc, Operation::Push { field: field.to_owned(), item: item.clone() })
            .with_postcondition(find_itself(doc).and(field, item), true)
            .unless_applied()
    }

    /// Takes `id` out of a list of ids or of references.
    pub(crate) fn pull(doc: &Doc, field: &str, id: &str) -> Self {
        let is_plain = doc.list(field).iter().any(Value::is_string);
        let pattern = if is_plain { json!(id) } else { json!({"_id": id}) };
        Self::on(doc, "TxUpdateDoc", "operations", json!({"$pull": {field: pattern}}))
            .meaning(doc, Operation::Pull { field: field.to_owned(), id: id.to_owned() })
    }

    /// Adds one to a counter and has the server answer with the object.
    pub(super) fn increment(doc: &Doc, field: &str) -> Self {
        let mut step = Self::on(doc, "TxUpdateDoc", "operations", json!({"$inc": {field: 1}}));
        step.tx["retrieve"] = true.into();
        step
    }

    /// The transaction under its condition, without ids, author and time.
    pub(super) fn to_send(&self) -> Value {
        let Some(Condition { find, exists }) = &self.condition else { return self.tx.clone() };
        let is_batch = self.tx["txes"].is_array();
        let mut guarded = if is_batch { self.tx.clone() } else { apply_if(vec![self.tx.clone()]) };
        // Without a scope, Huly ignores the conditions.
        guarded["scope"] = format!("{}{}", find.class, find.query).into();
        guarded[if *exists { "match" } else { "notMatch" }] =
            json!([{"_class": find.class, "query": find.query}]);
        guarded
    }

    /// Applies only while `find` finds nothing.
    pub(crate) fn unless(self, find: Find) -> Self {
        Self { condition: Some(Condition { find, exists: false }), ..self }
    }

    /// Applies only while `find` finds something.
    pub(crate) fn provided(self, find: Find) -> Self {
        Self { condition: Some(Condition { find, exists: true }), ..self }
    }
}

/// Wraps `txes` in a `TxApplyIf` with no conditions yet. That is not atomic: a failure undoes
/// nothing.
fn apply_if(txes: Vec<Value>) -> Value {
    let space = txes.first().map(|first| &first["objectSpace"]);
    json!({"_class": "core:class:TxApplyIf", "objectSpace": space, "match": [], "notMatch": [], "txes": txes})
}

fn find_itself(doc: &Doc) -> Find {
    Find::by_id(doc.class(), doc.id())
}
