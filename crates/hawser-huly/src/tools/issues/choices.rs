//! The labels, components and milestones that an issue can name, and those that a call will create.

use std::collections::HashMap;

use hawser_core::{Id, ToolError, suggest};
use serde_json::json;
use tokio::sync::OnceCell;

use crate::Result;
use crate::input::name::{self, Named};
use crate::model::{Doc, class};
use crate::tools::tracker::{labels, planning};
use crate::workspace::Workspace;
use crate::write::Writer;

/// The most labels, components and milestones that one call creates.
const MAX_MISSING: usize = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Label,
    Component,
    Milestone,
}

impl Part {
    /// Its name in results. For a component or milestone, that is also the attribute.
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Label => "label",
            Self::Component => "component",
            Self::Milestone => "milestone",
        }
    }

    pub(crate) fn class(self) -> &'static str {
        match self {
            Self::Label => class::LABEL,
            Self::Component => class::COMPONENT,
            Self::Milestone => class::MILESTONE,
        }
    }
}

/// What the issues of one project can name. Each list is fetched when it is first needed.
pub(crate) struct Choices {
    pub(crate) workspace: Workspace,
    project: String,
    stored: [OnceCell<Vec<Doc>>; 3],
    /// What [`Self::ensure`] has answered, by folded name.
    ensured: HashMap<(Part, String), Doc>,
    /// What is yet to be created, each under a provisional id.
    missing: Vec<(Part, Doc)>,
}

impl Choices {
    pub(crate) fn new(workspace: &Workspace, project: &str) -> Self {
        Self {
            workspace: workspace.clone(),
            project: project.to_owned(),
            stored: Default::default(),
            ensured: HashMap::new(),
            missing: Vec::new(),
        }
    }

    async fn stored(&self, part: Part) -> Result<&Vec<Doc>> {
        let load = || async {
            match part {
                Part::Label => self.workspace.find(labels::all()).await,
                _ => self.workspace.parts(part.class(), &self.project).await,
            }
        };
        self.stored[part as usize].get_or_try_init(load).await
    }

    pub(crate) async fn pick(&self, part: Part, given: &str) -> Result<Doc> {
        match self.ensured.get(&(part, name::fold(given))) {
            Some(known) => Ok(known.clone()),
            None => name::pick(part.noun(), given, self.stored(part).await?).cloned(),
        }
    }

    /// The labels that `names` name, each once.
    pub(crate) async fn labels(&self, names: Option<&[Id]>) -> Result<Vec<Doc>> {
        let mut picked: Vec<Doc> = Vec::new();
        for given in names.unwrap_or_default() {
            let label = self.pick(Part::Label, given).await?;
            if picked.iter().all(|known| known.id() != label.id()) {
                picked.push(label);
            }
        }
        Ok(picked)
    }

    /// The part of this name. A missing one gets a provisional id, and [`Self::create_missing`]
    /// creates it. Only a milestone uses `target_date`.
    pub(crate) async fn ensure(&mut self, part: Part, name: &str, target_date: i64) -> Result<Doc> {
        let key = (part, name::fold(name));
        if let Some(known) = self.ensured.get(&key) {
            return Ok(known.clone());
        }
        let doc = name::existing(name, self.stored(part).await?).cloned().unwrap_or_else(|| {
            let id = format!("provisional-{}", self.missing.len());
            let new = Doc::from(
                json!({"_id": id, "label": name, "title": name, "targetDate": target_date}),
            );
            self.missing.push((part, new.clone()));
            new
        });
        if self.missing.len() > MAX_MISSING {
            return Err(ToolError::validation(format!(
                "One call creates up to {MAX_MISSING} labels, components and milestones."
            )));
        }
        self.ensured.insert(key, doc.clone());
        Ok(doc)
    }

    pub(crate) fn missing_count(&self) -> usize {
        self.missing.len()
    }

    /// `New labels: bug, ui` for each kind of which some are missing.
    pub(crate) fn described_missing(&self) -> Vec<String> {
        let describe = |part: Part| {
            let own = self.missing.iter().filter(|(kind, _)| *kind == part);
            let names: Vec<_> = own.map(|(_, doc)| suggest::excerpt(doc.name())).collect();
            (!names.is_empty()).then(|| format!("New {}s: {}", part.noun(), suggest::list(&names)))
        };
        [Part::Label, Part::Component, Part::Milestone].into_iter().filter_map(describe).collect()
    }

    /// Creates what is missing. Gives each stored object by its provisional id.
    pub(crate) async fn create_missing(&self, writer: &Writer) -> Result<HashMap<String, Doc>> {
        let mut created = HashMap::new();
        for (part, planned) in &self.missing {
            let name = planned.name();
            let new = writer.new_object(part.class(), name, &self.project);
            let stored = match part {
                Part::Label => labels::ensure(writer, None, name, None).await?.0,
                Part::Component => {
                    planning::create_part(writer, new, name, json!({"lead": null})).await?
                }
                Part::Milestone => {
                    let own = json!({"targetDate": planned.get("targetDate"), "status": 0});
                    planning::create_part(writer, new, name, own).await?
                }
            };
            created.insert(planned.id().to_owned(), stored);
        }
        Ok(created)
    }
}
