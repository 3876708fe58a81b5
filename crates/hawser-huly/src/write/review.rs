//! What happens to an edit before it is sent: it is held to the rules, and what it replaces is read.

use hawser_core::{ErrorCode, ToolError};

use super::edit::{Edit, Operation};
use super::{Action, Change, ChangeKind, TextChange, Writer};
use crate::Result;
use crate::markup::Node;
use crate::model::{Doc, MODEL_SPACE};
use crate::workspace::Find;

impl Writer {
    /// Refuses `edits` if any breaks a rule, and otherwise gives the changes that they will make.
    pub(super) async fn review(&self, edits: &[Edit]) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for Edit { doc, operation } in edits {
            let is_creation = matches!(operation, Operation::Create { .. });
            let is_new = is_creation || self.has_created(doc);
            let doc = if is_new { doc.clone() } else { self.whole(doc).await? };
            let edit = Edit { doc, operation: operation.clone() };
            if is_creation || !is_new {
                self.check(&edit).await?;
            }
            if is_creation {
                self.state.created.lock().insert(edit.doc.id().to_owned());
            }
            changes.extend(self.changes_of(&edit).await?);
        }
        Ok(changes)
    }

    /// As [`Self::review`], for the replacement of a text.
    pub(super) async fn review_text(
        &self,
        doc: &Doc,
        attribute: &str,
        markup: &Node,
    ) -> Result<Change> {
        let doc = self.whole(doc).await?;
        self.may(Action::Update, &doc).await?;
        self.may_edit_text(&doc)?;
        match self.text(&doc, attribute).await {
            Ok(before) => Ok(self.text_change(&doc, attribute, before.to_stored(), markup)),
            Err(error) if error.code == ErrorCode::NotFound => {
                let what = format!("replaced a text of {} that could not be read", doc.described());
                Ok(Change::permanent(&doc, what))
            }
            Err(error) => Err(error),
        }
    }

    pub(super) fn text_change(
        &self,
        doc: &Doc,
        attribute: &str,
        before: String,
        after: &Node,
    ) -> Change {
        let attribute = attribute.to_owned();
        let text = TextChange { attribute, before, after: self.text_digest(after) };
        Change::new(doc, ChangeKind::Text(text))
    }

    fn has_created(&self, doc: &Doc) -> bool {
        self.state.created.lock().contains(doc.id())
    }

    /// `doc` with all its fields. One that was read in part is read again, or the fields that it
    /// lacks would be recorded as having been empty.
    async fn whole(&self, doc: &Doc) -> Result<Doc> {
        let has_all =
            ["space", "modifiedBy", "modifiedOn"].iter().all(|it| doc.0.contains_key(*it));
        if has_all || doc.space() == MODEL_SPACE {
            return Ok(doc.clone());
        }
        let found = self.find_one(Find::by_id(doc.class(), doc.id()).with_archived()).await?;
        found.ok_or_else(|| {
            ToolError::new(ErrorCode::NotFound, format!("Someone has deleted {}.", doc.described()))
        })
    }
}
