//! Statuses, and the task types that say which of them an issue may have.

use hawser_core::ToolError;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{CustomField, Find, Workspace};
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

impl Status {
    pub(crate) fn is_open(&self) -> bool {
        self.category < Category::Done
    }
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
    pub(crate) custom_fields: Vec<CustomField>,
}

impl Workflows {
    pub(crate) async fn load(workspace: Workspace) -> Result<Self> {
        let (statuses, task_types, attributes) = tokio::try_join!(
            workspace.find(Find::new(class::STATUS, json!({}))),
            workspace.find(Find::new(class::TASK_TYPE, json!({}))),
            workspace.find(Find::new(class::ATTRIBUTE, json!({"isCustom": true}))),
        )?;
        let custom_fields = CustomField::load(&workspace, attributes, &task_types).await?;
        let status = |doc: &Doc| Status {
            id: doc.id().to_owned(),
            name: doc.text("name").to_owned(),
            category: (Category::ALL.into_iter().find(|it| it.id() == doc.text("category")))
                .unwrap_or(Category::Backlog),
        };
        Ok(Self { statuses: statuses.iter().map(status).collect(), task_types, custom_fields })
    }

    pub(crate) fn status(&self, id: &str) -> Option<&Status> {
        self.statuses.iter().find(|status| status.id == id)
    }

    /// The kinds of issue that people create, as opposed to those that an integration brings.
    pub(crate) fn issue_kinds(&self) -> impl Iterator<Item = &Doc> {
        self.task_types.iter().filter(|kind| kind.text("descriptor") == "tracker:descriptors:Issue")
    }

    pub(crate) fn is_in_a_workflow(&self, status: &Status) -> bool {
        self.task_types.iter().any(|kind| kind.ids("statuses").contains(&status.id.as_str()))
    }

    /// Whether `issue` is still to be done. One with an unknown status is.
    pub(crate) fn is_open(&self, issue: &Doc) -> bool {
        self.status(issue.text("status")).is_none_or(Status::is_open)
    }

    /// The task types of `project`, or of all projects.
    pub(crate) fn kinds_of(&self, project: Option<&Doc>) -> Vec<Doc> {
        let is_own = |kind: &&Doc| project.is_none_or(|it| kind.text("parent") == it.text("type"));
        self.issue_kinds().filter(is_own).cloned().collect()
    }

    pub(crate) fn kind_name<'a>(&'a self, id: &'a str) -> &'a str {
        self.task_types.iter().find(|kind| kind.id() == id).map_or(id, |kind| kind.text("name"))
    }

    /// The task type of a new issue that names none: the project's first or, if that lacks `status`,
    /// the one that has it.
    pub(crate) fn kind_for(
        &self,
        project: &Doc,
        is_sub_issue: bool,
        status: Option<&str>,
    ) -> Result<Doc> {
        let unfit = if is_sub_issue { "task" } else { "subtask" };
        let mut kinds = self.kinds_of(Some(project));
        kinds.sort_by_key(|kind| kind.text("kind") == unfit);
        let first = kinds.first().cloned().ok_or_else(|| {
            let project = project.text("identifier");
            ToolError::invalid_state(format!("The type of project {project} has no kind of issue."))
        })?;
        let Some(status) = status else { return Ok(first) };
        name::all("status", status, &self.of_project(project))?;
        kinds.retain(|kind| self.pick(kind.id(), status).is_ok());
        match kinds.as_slice() {
            [only] => Ok(only.clone()),
            [one, ..] if one.id() != first.id() => {
                let names: Vec<_> = kinds.iter().map(|kind| kind.text("name")).collect();
                Err(ToolError::validation(format!(
                    "The task types {} all have the status '{status}'. Give a 'taskType'.",
                    names.join(", ")
                )))
            }
            _ => Ok(first),
        }
    }

    /// The status of a new issue that names none.
    pub(crate) fn first_status(&self, project: &Doc, kind: &str) -> Result<Status> {
        let statuses = self.of_kind(kind);
        let default = statuses.iter().find(|it| it.id == project.text("defaultIssueStatus"));
        let status = default.or(statuses.first()).cloned();
        status.ok_or_else(|| ToolError::invalid_state("The project has no statuses."))
    }

    /// The custom fields that an issue of any of `kinds` has.
    pub(crate) fn fields_of(&self, kinds: &[Doc]) -> Vec<CustomField> {
        let has = |mixin: &String| kinds.iter().any(|kind| kind.text("targetClass") == mixin);
        self.custom_fields.iter().filter(|it| it.mixin.as_ref().is_none_or(has)).cloned().collect()
    }

    pub(crate) fn fields_of_kind(&self, kind: &str) -> Vec<CustomField> {
        let own = self.task_types.iter().find(|it| it.id() == kind);
        self.fields_of(own.map_or(&[], std::slice::from_ref))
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
