//! The names of the people, statuses and objects that a list of events refers to.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use futures_util::future::try_join_all;
use serde_json::json;

use super::{direct_chats, show};
use crate::Result;
use crate::input::name::Named;
use crate::model::{Doc, any_of, class};
use crate::workspace::{Find, People, Workflows, Workspace};

/// The ids of objects to load, by class.
#[derive(Default)]
pub(super) struct Wanted(BTreeMap<String, BTreeSet<String>>);

impl Wanted {
    pub(super) fn add(&mut self, class: &str, id: &str) {
        if !class.is_empty() && !id.is_empty() {
            self.0.entry(class.to_owned()).or_default().insert(id.to_owned());
        }
    }

    /// The objects by id, with one query for each class.
    pub(super) async fn load(&self, workspace: &Workspace) -> Result<HashMap<String, Doc>> {
        let finds = self.0.iter().map(|(class, ids)| {
            let query = json!({"_id": any_of(ids.iter().map(String::as_str))});
            workspace.find(Find::new(class, query).with_archived())
        });
        let found = try_join_all(finds).await?.into_iter().flatten();
        Ok(found.map(|doc| (doc.id().to_owned(), doc)).collect())
    }
}

pub(super) struct Names {
    pub(super) people: Arc<People>,
    pub(super) workflows: Arc<Workflows>,
    pub(super) objects: HashMap<String, Doc>,
}

impl Names {
    /// `authors` may include people who are not members.
    pub(super) async fn load(
        workspace: &Workspace,
        wanted: &Wanted,
        authors: BTreeSet<&str>,
    ) -> Result<Self> {
        let (people, workflows, objects) =
            tokio::try_join!(workspace.people(), workspace.workflows(), wanted.load(workspace))?;
        let authors = authors.into_iter().filter(|id| !id.starts_with("core:account:"));
        let people = people.including(workspace, authors.collect()).await?;
        Ok(Self { people, workflows, objects })
    }

    pub(super) fn status<'a>(&'a self, id: &'a str) -> &'a str {
        self.workflows.status(id).map_or(id, |status| &status.name)
    }

    /// The shortest name of the object `id`: an issue's identifier, or else its title.
    pub(super) fn short(&self, id: &str) -> String {
        match self.objects.get(id) {
            Some(issue) if !issue.text("identifier").is_empty() => {
                issue.text("identifier").to_owned()
            }
            Some(doc) => hawser_core::suggest::excerpt(doc.name()),
            None => "one that is deleted or hidden".to_owned(),
        }
    }

    /// `doc` at the start of a row, with what the next call needs to name it.
    pub(super) fn heading(&self, doc: &Doc) -> String {
        let title = show::summary(doc.name());
        match doc.class() {
            class::CHANNEL => format!("#{title}"),
            class::DIRECT_MESSAGE => {
                format!("{} · id {}", direct_chats::title(&self.people, doc), doc.id())
            }
            _ if !doc.text("identifier").is_empty() => {
                format!("{} {title}", doc.text("identifier"))
            }
            _ => format!("{} · id {}", doc.described(), doc.id()),
        }
    }
}
