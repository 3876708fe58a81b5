//! The names of the people, statuses and objects that a list of events refers to.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::Result;
use crate::input::name::Named;
use crate::model::{Doc, class};
use crate::tools::chat::direct_chats;
use crate::tools::show;
use crate::workspace::{ObjectIds, People, Workflows, Workspace};

pub(crate) struct Names {
    pub(crate) people: Arc<People>,
    pub(crate) workflows: Arc<Workflows>,
    pub(crate) objects: HashMap<String, Doc>,
}

impl Names {
    /// `authors` may include people who are not members.
    pub(crate) async fn load(
        workspace: &Workspace,
        wanted: &ObjectIds,
        authors: BTreeSet<&str>,
    ) -> Result<Self> {
        let (people, workflows, objects) =
            tokio::try_join!(workspace.people(), workspace.workflows(), wanted.load(workspace))?;
        let authors = authors.into_iter().filter(|id| !id.starts_with("core:account:"));
        let people = people.including(workspace, authors.collect()).await?;
        Ok(Self { people, workflows, objects })
    }

    pub(crate) fn status<'a>(&'a self, id: &'a str) -> &'a str {
        self.workflows.status(id).map_or(id, |status| &status.name)
    }

    /// The shortest name of the object `id`: an issue's identifier, or else its title.
    pub(crate) fn short(&self, id: &str) -> String {
        match self.objects.get(id) {
            Some(issue) if !issue.text("identifier").is_empty() => {
                issue.text("identifier").to_owned()
            }
            Some(doc) => hawser_core::suggest::excerpt(doc.name()),
            None => "one that is deleted or hidden".to_owned(),
        }
    }

    /// `doc` at the start of a row, with what the next call needs to name it.
    pub(crate) fn heading(&self, doc: &Doc) -> String {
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
