//! Finds the project, issue or document that a caller named.

use std::collections::HashSet;

use hawser_core::{ErrorCode, ToolError, suggest};
use serde_json::json;

use crate::Result;
use crate::input::{link, name};
use crate::model::{Doc, any_of, class};
use crate::workspace::{Find, Workspace};

impl Workspace {
    /// The project with this identifier, or else this name or id. It may be archived, and not be
    /// the caller's.
    pub(crate) async fn any_project(&self, given: &str) -> Result<Doc> {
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
    pub(crate) async fn project(&self, given: &str) -> Result<Doc> {
        self.as_member("project", self.any_project(given).await?)
    }

    pub(crate) async fn issue(&self, given: &str) -> Result<Doc> {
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

    pub(crate) fn no_such_issue(&self, name: &str) -> ToolError {
        let message = format!("There is no issue {} in {}.", suggest::excerpt(name), self.slug());
        ToolError::new(ErrorCode::NotFound, message)
            .hint("Name an issue as PROJ-12, or use search_issues.")
    }

    /// The document with this id or URL, or else the only one with this title.
    pub(crate) async fn document(&self, given: &str) -> Result<Doc> {
        let id = link::document(given, self.slug())?;
        if let Some(document) = self.find_one(Find::by_id(class::DOCUMENT, &id)).await? {
            return Ok(document);
        }
        let title = json!({"title": {"$like": name::literal(&id)}});
        let mut found = self.find(Find::new(class::DOCUMENT, title)).await?;
        if found.len() > 1 {
            let teamspaces = self.spaces(class::TEAMSPACE, false).await?;
            let describe = |document: &Doc| {
                let home = teamspaces.iter().find(|space| space.id() == document.space());
                format!("{} in {}", document.id(), home.map_or("a teamspace", |it| it.text("name")))
            };
            let each = suggest::list(&Vec::from_iter(found.iter().map(describe)));
            let title = suggest::excerpt(given);
            return Err(ToolError::validation(format!("The document '{title}' could be {each}."))
                .hint("Give the id in place of the title."));
        }
        found.pop().ok_or_else(|| {
            let (id, workspace) = (suggest::excerpt(&id), self.slug());
            ToolError::new(
                ErrorCode::NotFound,
                format!("No document has the id or title '{id}' in {workspace}."),
            )
            .hint("Use search_documents, and check that this account has joined its teamspace.")
        })
    }

    /// All below `root`, level by level, where `field` holds an object's parent.
    pub(crate) async fn descendants(
        &self,
        root: &Doc,
        class: &str,
        field: &str,
    ) -> Result<Vec<Doc>> {
        let mut all = vec![root.clone()];
        let mut seen = HashSet::from([root.id().to_owned()]);
        let mut level = 0;
        while level < all.len() {
            let parents = any_of(all[level..].iter().map(Doc::id));
            let mut children =
                self.find(Find::new(class, json!({field: parents})).with_archived()).await?;
            // Other clients can leave a cycle behind.
            children.retain(|child| seen.insert(child.id().to_owned()));
            level = all.len();
            all.extend(children);
        }
        Ok(all.split_off(1))
    }
}
