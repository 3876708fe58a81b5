//! What an edit replaces. These types are also the stored form of the undo log.

use hawser_core::JsonObject;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::edit::{Edit, Operation};
use crate::Result;
use crate::markup::Node;
use crate::model::{Doc, MODEL_SPACE, class};
use crate::workspace::{Find, Workspace};

/// The classes whose objects can be made again after a removal. With others, such as issues, messages
/// and files, Huly deletes their history or their bytes, and would name the wrong author.
const RESTORABLE: [&str; 9] = [
    class::LABEL,
    class::LABEL_USE,
    class::MILESTONE,
    class::COMPONENT,
    class::TIME_REPORT,
    class::REACTION,
    class::TODO,
    class::PROJECT_TODO,
    class::WORK_SLOT,
];

/// One change to one object.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Change {
    pub(crate) class: String,
    pub(crate) id: String,
    /// The object in words, for when it is gone.
    pub(crate) name: String,
    pub(crate) kind: ChangeKind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ChangeKind {
    Created {
        /// The new object's attributes and place.
        fields: JsonObject,
    },
    Set(FieldChange),
    Pushed {
        field: String,
        item: Value,
    },
    Pulled {
        field: String,
        item: Value,
    },
    Text(TextChange),
    Removed {
        fields: JsonObject,
    },
    /// A change that cannot be taken back, and so neither can its call.
    Permanent {
        /// What it did, to follow "It".
        what: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FieldChange {
    pub(crate) mixin: Option<String>,
    pub(crate) field: String,
    pub(crate) before: Value,
    pub(crate) after: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TextChange {
    pub(crate) attribute: String,
    /// The old markup as Huly stores it. Empty for the text of a new object.
    pub(crate) before: String,
    /// The new text's [`Workspace::text_digest`].
    pub(crate) after: String,
}

impl Change {
    pub(super) fn new(doc: &Doc, kind: ChangeKind) -> Self {
        Self { class: doc.class().to_owned(), id: doc.id().to_owned(), name: doc.described(), kind }
    }

    pub(super) fn permanent(doc: &Doc, what: String) -> Self {
        Self::new(doc, ChangeKind::Permanent { what })
    }

    pub(super) fn is_permanent(&self) -> bool {
        matches!(self.kind, ChangeKind::Permanent { .. })
    }

    fn removed(doc: &Doc) -> Self {
        Self::new(doc, ChangeKind::Removed { fields: doc.0.clone() })
    }

    fn set(doc: &Doc, mixin: Option<&str>, field: &str, after: &Value) -> Self {
        let change = FieldChange {
            mixin: mixin.map(str::to_owned),
            field: field.to_owned(),
            before: doc.get_in(mixin, field).clone(),
            after: after.clone(),
        };
        Self::new(doc, ChangeKind::Set(change))
    }
}

impl Workspace {
    /// A hash that is equal for texts that read the same, whatever defaults the collaborator has
    /// filled in.
    pub(crate) fn text_digest(&self, markup: &Node) -> String {
        hex::encode(Sha256::digest(self.markdown(markup)))
    }

    /// The changes that `edit` will make.
    pub(super) async fn changes_of(&self, Edit { doc, operation }: &Edit) -> Result<Vec<Change>> {
        let permanent = |what: String| Ok(vec![Change::permanent(doc, what)]);
        match operation {
            // Issues that this account cannot see may have taken a new status.
            _ if doc.space() == MODEL_SPACE => {
                permanent("changed the workspace's workflows".into())
            }
            Operation::Create { attributes } => {
                let mut new = doc.clone();
                new.0.extend(attributes.clone());
                Ok(vec![Change::new(&new, ChangeKind::Created { fields: new.0.clone() })])
            }
            Operation::Set { fields, .. } if fields.contains_key("space") => {
                permanent(format!("moved {} to another space", doc.described()))
            }
            Operation::Set { mixin, fields } => Ok(Vec::from_iter(
                fields
                    .iter()
                    .map(|(field, after)| Change::set(doc, mixin.as_deref(), field, after)),
            )),
            Operation::Push { field, item } if doc.list(field).contains(item) => Ok(Vec::new()),
            Operation::Push { field, item } => {
                let kind = ChangeKind::Pushed { field: field.clone(), item: item.clone() };
                Ok(vec![Change::new(doc, kind)])
            }
            Operation::Pull { field, id } => {
                let item = doc.list(field).iter().find(|it| *it == id || it["_id"] == *id);
                let kind =
                    item.cloned().map(|item| ChangeKind::Pulled { field: field.clone(), item });
                Ok(Vec::from_iter(kind.map(|kind| Change::new(doc, kind))))
            }
            Operation::Remove if !RESTORABLE.contains(&doc.class()) => {
                permanent(format!("deleted {} for good", doc.described()))
            }
            Operation::Remove => {
                let mut changes = self.side_effects_of_removing(doc).await?;
                changes.push(Change::removed(doc));
                Ok(changes)
            }
        }
    }

    /// What the server's triggers change when `doc` is removed.
    async fn side_effects_of_removing(&self, doc: &Doc) -> Result<Vec<Change>> {
        let pointing = |class: &str, field: &str| {
            self.find(Find::new(class, json!({field: doc.id()})).with_archived())
        };
        Ok(match doc.class() {
            class::LABEL => {
                pointing(class::LABEL_USE, "tag").await?.iter().map(Change::removed).collect()
            }
            class::COMPONENT => (pointing(class::ISSUE, "component").await?.iter())
                .map(|issue| Change::set(issue, None, "component", &Value::Null))
                .collect(),
            _ => Vec::new(),
        })
    }
}
