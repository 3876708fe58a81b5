//! Statuses, and the task types that say which of them an issue may have.

use hawser_core::ToolError;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Find, Workspace};
use crate::Result;
use crate::input::name::{self, Named};
use crate::model::{Doc, class};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
pub(crate) enum Category {
    Backlog,
    Todo,
    InProgress,
    Done,
    Cancelled,
}

impl Category {
    pub(crate) const ALL: [Self; 5] =
        [Self::Backlog, Self::Todo, Self::InProgress, Self::Done, Self::Cancelled];

    pub(crate) fn id(self) -> &'static str {
        match self {
            Self::Backlog => "task:statusCategory:UnStarted",
            Self::Todo => "task:statusCategory:ToDo",
            Self::InProgress => "task:statusCategory:Active",
            Self::Done => "task:statusCategory:Won",
            Self::Cancelled => "task:statusCategory:Lost",
        }
    }
}

#[derive(Clone)]
pub(crate) struct Status {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) category: Category,
}

impl Named for Status {
    fn id(&self) -> &str {
        &self.id
    }

    fn name(&self) -> &str {
        &self.name
    }
}

pub(crate) struct Workflows {
    pub(crate) statuses: Vec<Status>,
    task_types: Vec<Doc>,
}

impl Workflows {
    pub(crate) async fn load(workspace: Workspace) -> Result<Self> {
        let (statuses, task_types) = tokio::try_join!(
            workspace.find(Find::new(class::STATUS, json!({}))),
            workspace.find(Find::new(class::TASK_TYPE, json!({}))),
        )?;
        let status = |doc: &Doc| Status {
            id: doc.id().to_owned(),
            name: doc.text("name").to_owned(),
            category: (Category::ALL.into_iter().find(|it| it.id() == doc.text("category")))
                .unwrap_or(Category::Backlog),
        };
        Ok(Self { statuses: statuses.iter().map(status).collect(), task_types })
    }

    pub(crate) fn status(&self, id: &str) -> Option<&Status> {
        self.statuses.iter().find(|status| status.id == id)
    }

    /// The kinds of issue that people create, as opposed to those that an integration brings.
    pub(crate) fn issue_kinds(&self) -> impl Iterator<Item = &Doc> {
        self.task_types.iter().filter(|kind| kind.text("descriptor") == "tracker:descriptors:Issue")
    }

    /// The kind of a new issue in `project`.
    pub(crate) fn kind_for(&self, project: &Doc, is_sub_issue: bool) -> Result<&Doc> {
        let unfit = if is_sub_issue { "task" } else { "subtask" };
        let own = self.issue_kinds().filter(|kind| kind.text("parent") == project.text("type"));
        own.min_by_key(|kind| kind.text("kind") == unfit).ok_or_else(|| {
            let project = project.text("identifier");
            ToolError::invalid_state(format!("The type of project {project} has no kind of issue."))
        })
    }

    /// The statuses that an issue of `kind` may have, in the order of its workflow.
    pub(crate) fn of_kind(&self, kind: &str) -> Vec<Status> {
        self.of(|task_type| task_type.id() == kind)
    }

    pub(crate) fn of_project(&self, project: &Doc) -> Vec<Status> {
        self.of(|task_type| task_type.text("parent") == project.text("type"))
    }

    fn of(&self, is_wanted: impl Fn(&&Doc) -> bool) -> Vec<Status> {
        let mut statuses: Vec<Status> = Vec::new();
        for id in self.task_types.iter().filter(is_wanted).flat_map(|kind| kind.ids("statuses")) {
            if statuses.iter().all(|known| known.id != id) {
                statuses.extend(self.status(id).cloned());
            }
        }
        statuses
    }

    pub(crate) fn pick(&self, kind: &str, given: &str) -> Result<Status> {
        name::pick("status", given, &self.of_kind(kind)).cloned()
    }
}
