//! The issue or document that a tool for comments, files or history is about.

use hawser_core::{Id, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Result;
use crate::model::Doc;
use crate::workspace::Workspace;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Target {
    /// An issue
    identifier: Option<Id>,
    /// Or a document
    document_id: Option<Id>,
}

impl Target {
    pub(crate) async fn find(&self, workspace: &Workspace) -> Result<Option<Doc>> {
        match (&self.identifier, &self.document_id) {
            (Some(issue), None) => workspace.issue(issue).await.map(Some),
            (None, Some(document)) => workspace.document(document).await.map(Some),
            (None, None) => Ok(None),
            (Some(_), Some(_)) => {
                Err(ToolError::validation("Give 'identifier' or 'documentId', not both."))
            }
        }
    }

    pub(crate) async fn require(&self, workspace: &Workspace) -> Result<Doc> {
        self.find(workspace).await?.ok_or_else(|| {
            ToolError::validation("'identifier' is required, or 'documentId' for a document.")
        })
    }
}
