//! The fields that creating, updating and bulk updating an issue all set.

use hawser_core::{Id, JsonObject, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::Result;
use crate::input::{date, name};
use crate::model::class;
use crate::workspace::Workspace;

// In the order of the numbers that Huly stores.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[expect(clippy::enum_variant_names, reason = "these are the names that callers send")]
pub(super) enum Priority {
    NoPriority,
    Urgent,
    High,
    Medium,
    Low,
}

impl Priority {
    pub(super) fn name(stored: i64) -> String {
        let all = [Self::Urgent, Self::High, Self::Medium, Self::Low];
        format!("{:?}", all.into_iter().find(|it| *it as i64 == stored).unwrap_or(Self::NoPriority))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Fields {
    status_name: Option<Id>,
    priority: Option<Priority>,
    due_date: Option<Id>,
    assignee: Option<Id>,
    component_label: Option<Id>,
    milestone_label: Option<Id>,
    /// Hours
    #[schemars(range(min = 0))]
    estimation: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) enum Clearable {
    DueDate,
    Assignee,
    ComponentLabel,
    MilestoneLabel,
    Estimation,
    Description,
}

impl Clearable {
    /// The attribute, and its value when empty.
    fn stored(self) -> (&'static str, Value) {
        match self {
            Self::DueDate => ("dueDate", Value::Null),
            Self::Assignee => ("assignee", Value::Null),
            Self::ComponentLabel => ("component", Value::Null),
            Self::MilestoneLabel => ("milestone", Value::Null),
            Self::Estimation => ("estimation", 0.into()),
            Self::Description => ("description", Value::Null),
        }
    }
}

/// One attribute's new value.
#[derive(Clone)]
pub(super) struct Setting {
    pub(super) attribute: &'static str,
    pub(super) value: Value,
    /// The value as a person would say it.
    shown: String,
}

impl Setting {
    pub(super) fn new(attribute: &'static str, value: impl Into<Value>, shown: &str) -> Self {
        Self { attribute, value: value.into(), shown: shown.to_owned() }
    }

    pub(super) fn described(&self) -> String {
        format!("{} {}", self.attribute, self.shown)
    }

    pub(super) fn attributes(settings: &[Self]) -> JsonObject {
        settings.iter().map(|it| (it.attribute.to_owned(), it.value.clone())).collect()
    }
}

impl Fields {
    /// The settings that mean the same in every project.
    pub(super) async fn common(
        &self,
        workspace: &Workspace,
        clear: &[Clearable],
    ) -> Result<Vec<Setting>> {
        let mut settings = Vec::new();
        if let Some(priority) = self.priority {
            settings.push(Setting::new("priority", priority as i64, &format!("{priority:?}")));
        }
        if let Some(text) = &self.due_date {
            let moment = date::parse("dueDate", text)?;
            settings.push(Setting::new("dueDate", moment, &date::day(&moment.into())));
        }
        if let Some(given) = &self.assignee {
            let people = workspace.people().await?;
            let person = people.pick(given)?;
            settings.push(Setting::new("assignee", person.id.as_str(), &person.name));
        }
        if let Some(hours) = self.estimation {
            settings.push(Setting::new("estimation", hours, &format!("{hours} h")));
        }
        let is_set = |field| match field {
            Clearable::DueDate => self.due_date.is_some(),
            Clearable::Assignee => self.assignee.is_some(),
            Clearable::ComponentLabel => self.component_label.is_some(),
            Clearable::MilestoneLabel => self.milestone_label.is_some(),
            Clearable::Estimation => self.estimation.is_some(),
            Clearable::Description => false,
        };
        for field in clear.iter().copied().filter(|field| *field != Clearable::Description) {
            let (attribute, empty) = field.stored();
            if is_set(field) {
                return Err(set_and_cleared(attribute));
            }
            settings.push(Setting::new(attribute, empty, "cleared"));
        }
        Ok(settings)
    }

    /// The settings that depend on an issue's project and kind.
    pub(super) async fn local(
        &self,
        workspace: &Workspace,
        project: &str,
        kind: &str,
    ) -> Result<Vec<Setting>> {
        let status = async {
            let Some(given) = &self.status_name else { return Ok(None) };
            let status = workspace.workflows().await?.pick(kind, given)?;
            Ok(Some(Setting::new("status", status.id, &status.name)))
        };
        let (status, component, milestone) = tokio::try_join!(
            status,
            part(workspace, project, "component", self.component_label.as_deref()),
            part(workspace, project, "milestone", self.milestone_label.as_deref()),
        )?;
        Ok([status, component, milestone].into_iter().flatten().collect())
    }
}

/// The project's `component` or `milestone` that `given` names.
pub(super) async fn part(
    workspace: &Workspace,
    project: &str,
    attribute: &'static str,
    given: Option<&str>,
) -> Result<Option<Setting>> {
    let Some(given) = given else { return Ok(None) };
    let class = if attribute == "component" { class::COMPONENT } else { class::MILESTONE };
    let all = workspace.parts(class, project).await?;
    let part = name::pick(attribute, given, &all)?;
    Ok(Some(Setting::new(attribute, part.id(), part.text("label"))))
}

pub(super) fn set_and_cleared(attribute: &str) -> ToolError {
    ToolError::validation(format!("The {attribute} cannot be both set and cleared."))
}
