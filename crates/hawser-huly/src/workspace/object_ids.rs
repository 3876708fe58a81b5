//! Loading many objects of several classes by their ids.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use futures_util::future::try_join_all;
use serde_json::json;

use super::{Find, Workspace};
use crate::Result;
use crate::model::{Doc, any_of};

/// The ids of objects to load, by class.
#[derive(Default)]
pub(crate) struct ObjectIds(BTreeMap<String, BTreeSet<String>>);

impl<'a> FromIterator<(&'a str, &'a str)> for ObjectIds {
    fn from_iter<Pairs: IntoIterator<Item = (&'a str, &'a str)>>(pairs: Pairs) -> Self {
        let mut ids = Self::default();
        pairs.into_iter().for_each(|(class, id)| ids.add(class, id));
        ids
    }
}

impl ObjectIds {
    /// Adds an object, unless its class or id is empty.
    pub(crate) fn add(&mut self, class: &str, id: &str) {
        if !class.is_empty() && !id.is_empty() {
            self.0.entry(class.to_owned()).or_default().insert(id.to_owned());
        }
    }

    /// Those that exist, by id, archived ones included. Each class takes a query.
    pub(crate) async fn load(&self, workspace: &Workspace) -> Result<HashMap<String, Doc>> {
        run(workspace, self.finds().collect()).await
    }

    /// As [`Self::load`], with only these fields.
    pub(crate) async fn load_fields(
        &self,
        workspace: &Workspace,
        fields: &[&str],
    ) -> Result<HashMap<String, Doc>> {
        run(workspace, self.finds().map(|find| find.fields(fields)).collect()).await
    }

    fn finds(&self) -> impl Iterator<Item = Find> {
        self.0.iter().map(|(class, ids)| {
            Find::new(class, json!({"_id": any_of(ids.iter().map(String::as_str))})).with_archived()
        })
    }
}

async fn run(workspace: &Workspace, finds: Vec<Find>) -> Result<HashMap<String, Doc>> {
    let found = try_join_all(finds.into_iter().map(|find| workspace.find_every(find))).await?;
    Ok(found.into_iter().flatten().map(|doc| (doc.id().to_owned(), doc)).collect())
}
