//! The changes of a write, summed up for each object.

use std::collections::HashMap;

use hawser_core::ToolError;
use serde_json::{Value, json};

use crate::Result;
use crate::model::Doc;
use crate::write::{Change, ChangeKind, FieldChange, TextChange};

/// The objects that a write touched, each list in the order in which it first did.
#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) created: Vec<Created>,
    pub(crate) updated: Vec<Updated>,
    pub(crate) removed: Vec<Doc>,
}

/// A new object as the write left it.
pub(crate) struct Created {
    pub(crate) doc: Doc,
    pub(crate) texts: Vec<TextChange>,
}

/// An object that was there before and after the write.
#[derive(Default)]
pub(crate) struct Updated {
    pub(crate) class: String,
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) fields: Vec<FieldChange>,
    pub(crate) items: Vec<ItemChange>,
    pub(crate) texts: Vec<TextChange>,
}

/// An item that was put into a list or taken out of it.
pub(crate) struct ItemChange {
    pub(crate) field: String,
    pub(crate) item: Value,
    pub(crate) was_added: bool,
}

/// All that happened to one object.
#[derive(Default)]
struct History {
    created: Option<Doc>,
    updated: Updated,
    removed: Option<Doc>,
}

impl Plan {
    pub(crate) fn of(changes: Vec<Change>) -> Result<Self> {
        let mut histories: Vec<History> = Vec::new();
        let mut places = HashMap::new();
        for Change { class, id, name, kind } in changes {
            let place = *places.entry(id.clone()).or_insert_with(|| {
                let updated = Updated { class, id, name, ..Updated::default() };
                histories.push(History { updated, ..History::default() });
                histories.len() - 1
            });
            histories[place].add(kind)?;
        }
        let mut plan = Self::default();
        for History { created, mut updated, removed } in histories {
            match (created, removed) {
                (Some(_), Some(_)) => {}
                (Some(doc), None) => plan.created.push(Created::new(doc, updated)),
                (None, Some(mut doc)) => {
                    for change in &updated.fields {
                        set(&mut doc, change, &change.before);
                    }
                    plan.removed.push(doc);
                }
                (None, None) => {
                    // The text of an object whose creation then failed.
                    updated.texts.retain(|text| !text.before.is_empty());
                    if !updated.is_empty() {
                        plan.updated.push(updated);
                    }
                }
            }
        }
        Ok(plan)
    }
}

impl History {
    /// Where a repeated call recorded a change twice, the first old value and the last new one count.
    fn add(&mut self, kind: ChangeKind) -> Result<()> {
        let Updated { fields, items, texts, .. } = &mut self.updated;
        match kind {
            ChangeKind::Created { fields } => self.created = Some(Doc(fields)),
            ChangeKind::Removed { fields } => self.removed = Some(Doc(fields)),
            ChangeKind::Set(new) => {
                match fields.iter_mut().find(|it| it.mixin == new.mixin && it.field == new.field) {
                    Some(known) => known.after = new.after,
                    None => fields.push(new),
                }
            }
            ChangeKind::Text(new) => {
                match texts.iter_mut().find(|it| it.attribute == new.attribute) {
                    Some(known) => known.after = new.after,
                    None => texts.push(new),
                }
            }
            ChangeKind::Pushed { field, item } => {
                add_item(items, ItemChange { field, item, was_added: true });
            }
            ChangeKind::Pulled { field, item } => {
                add_item(items, ItemChange { field, item, was_added: false });
            }
            ChangeKind::Permanent { what } => {
                let message = format!("That write cannot be undone: it {what}.");
                return Err(ToolError::invalid_state(message).hint("Tell the user."));
            }
        }
        Ok(())
    }
}

fn add_item(items: &mut Vec<ItemChange>, new: ItemChange) {
    match items.iter().position(|it| it.field == new.field && it.item == new.item) {
        Some(known) if items[known].was_added != new.was_added => drop(items.remove(known)),
        Some(_) => {}
        None => items.push(new),
    }
}

impl Updated {
    fn is_empty(&self) -> bool {
        self.fields.is_empty() && self.items.is_empty() && self.texts.is_empty()
    }
}

impl Created {
    fn new(mut doc: Doc, later: Updated) -> Self {
        for change in &later.fields {
            set(&mut doc, change, &change.after);
        }
        for change in later.items.into_iter().filter(|change| change.was_added) {
            let list = [doc.list(&change.field), &[change.item]].concat();
            doc.0.insert(change.field, list.into());
        }
        Self { doc, texts: later.texts }
    }
}

/// Gives the field of `change` this `value` in `doc`.
fn set(doc: &mut Doc, change: &FieldChange, value: &Value) {
    let fields = match &change.mixin {
        Some(mixin) => doc.0.entry(mixin).or_insert_with(|| json!({})).as_object_mut(),
        None => Some(&mut doc.0),
    };
    if let Some(fields) = fields {
        fields.insert(change.field.clone(), value.clone());
    }
}
