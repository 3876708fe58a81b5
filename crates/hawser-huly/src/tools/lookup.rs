//! Finds the project, issue or document that a caller named.

use hawser_core::{ErrorCode, ToolError, suggest};
use serde_json::json;

use crate::Result;
use crate::input::{link, name};
use crate::model::{Doc, any_of, class};
use crate::workspace::{Find, Workspace};

impl Workspace {
    /// The project with this identifier, or else this name or id. It may be archived, and not be
    /// the caller's.
    pub(super) async fn any_project(&self, given: &str) -> Result<Doc> {
        let all = self.find(Find::new(class::PROJECT, json!({})).with_archived()).await?;
        let identifiers = || all.iter().map(|project| project.text("identifier"));
        let exact = identifiers().any(|identifier| identifier == given);
        let is_meant = |project: &&Doc| match project.text("identifier") {
            own if exact => own == given,
            own => name::fold(own) == name::fold(given),
        };
        match all.iter().filter(is_meant).collect::<Vec<_>>().as_slice() {
            [only] => Ok((*only).clone()),
            [] => name::pick("project", given, &all).cloned().map_err(|error| match error.code {
                ErrorCode::NotFound => ToolError {
                    message: suggest::unknown("project", given, identifiers()),
                    ..error
                },
                _ => error,
            }),
            several => Err(name::ambiguous("project", given, several)),
        }
    }

    /// A project whose contents this account can see.
    pub(super) async fn project(&self, given: &str) -> Result<Doc> {
        self.as_member("project", self.any_project(given).await?)
    }

    pub(super) async fn issue(&self, given: &str) -> Result<Doc> {
        let name = link::issue(given, self.slug())?;
        let field = if name.contains('-') { "identifier" } else { "_id" };
        let found =
            self.find(Find::new(class::ISSUE, json!({field: name})).with_archived()).await?;
        match found.as_slice() {
            [only] => return Ok(only.clone()),
            [] => {}
            several => return Err(name::ambiguous("issue", &name, &Vec::from_iter(several))),
        }
        if let Some((project, _)) = name.split_once('-') {
            match self.project(project).await {
                Err(error) if error.code == ErrorCode::NotFound => {
                    return Err(self.no_such_issue(&name).hint(error.message));
                }
                other => other?,
            };
        }
        Err(self.no_such_issue(&name))
    }

    pub(super) fn no_such_issue(&self, name: &str) -> ToolError {
        let message = format!("There is no issue {} in {}.", suggest::excerpt(name), self.slug());
        ToolError::new(ErrorCode::NotFound, message)
            .hint("Name an issue as PROJ-12, or use search_issues.")
    }

    pub(super) async fn document(&self, given: &str) -> Result<Doc> {
        let id = link::document(given, self.slug())?;
        let found = self.require("document", &id, Find::new(class::DOCUMENT, json!({}))).await;
        found.map_err(|error| match error.code {
            ErrorCode::NotFound => {
                error.hint("Check the id, and that this account has joined its teamspace.")
            }
            _ => error,
        })
    }

    /// All below `root`, level by level, where `field` holds an object's parent.
    pub(super) async fn descendants(
        &self,
        root: &Doc,
        class: &str,
        field: &str,
    ) -> Result<Vec<Doc>> {
        let mut all = vec![root.clone()];
        let mut level = 0;
        while level < all.len() {
            let parents = any_of(all[level..].iter().map(Doc::id));
            let mut children =
                self.find(Find::new(class, json!({field: parents})).with_archived()).await?;
            // Other clients can leave a cycle behind.
            children.retain(|child| all.iter().all(|known| known.id() != child.id()));
            level = all.len();
            all.extend(children);
        }
        Ok(all.split_off(1))
    }
}
