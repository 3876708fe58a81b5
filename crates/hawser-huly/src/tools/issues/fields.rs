//! The fields that creating, updating and bulk updating an issue all set.

use hawser_core::{Id, JsonObject, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::choices::{Choices, Part};
use super::custom_values::{self, CustomValue};
use super::table::{Column, Table};
use crate::Result;
use crate::input::name::{self, Named};
use crate::input::{date, number};
use crate::model::Doc;
use crate::tools::show;
use crate::workspace::{CustomField, Person, Status, Workspace};
use crate::write::Step;

// In the order of the numbers that Huly stores.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[expect(clippy::enum_variant_names, reason = "these are the names that callers send")]
pub(crate) enum Priority {
    NoPriority,
    Urgent,
    High,
    Medium,
    Low,
}

impl Priority {
    pub(crate) fn name(stored: i64) -> String {
        let all = [Self::Urgent, Self::High, Self::Medium, Self::Low];
        format!("{:?}", all.into_iter().find(|it| *it as i64 == stored).unwrap_or(Self::NoPriority))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Fields {
    pub(crate) status_name: Option<Id>,
    priority: Option<Priority>,
    due_date: Option<Id>,
    assignee: Option<Id>,
    component_label: Option<Id>,
    milestone_label: Option<Id>,
    /// Hours
    #[schemars(range(min = 0))]
    estimation: Option<f64>,
    /// get_project lists them
    custom_fields: Option<Vec<CustomValue>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Clearable {
    DueDate,
    Assignee,
    ComponentLabel,
    MilestoneLabel,
    Estimation,
    Description,
    Labels,
}

impl Clearable {
    /// The setting that empties it, for those that are plain attributes.
    fn setting(self) -> Option<Setting> {
        let (column, empty) = match self {
            Self::DueDate => (Column::DueDate, Value::Null),
            Self::Assignee => (Column::Assignee, Value::Null),
            Self::ComponentLabel => (Column::Component, Value::Null),
            Self::MilestoneLabel => (Column::Milestone, Value::Null),
            Self::Estimation => (Column::Estimation, 0.into()),
            Self::Description | Self::Labels => return None,
        };
        Some(Setting::new(column, empty, ""))
    }
}

/// One field's new value.
#[derive(Clone)]
pub(crate) struct Setting {
    pub(crate) column: Column,
    pub(crate) value: Value,
    /// The value as a person would say it. Empty for no value.
    pub(crate) shown: String,
}

impl Setting {
    pub(crate) fn new(column: Column, value: impl Into<Value>, shown: &str) -> Self {
        Self { column, value: value.into(), shown: shown.to_owned() }
    }

    pub(crate) fn status(status: &Status) -> Self {
        Self::new(Column::Status, status.id.as_str(), &status.name)
    }

    pub(crate) fn priority(stored: i64) -> Self {
        Self::new(Column::Priority, stored, &Priority::name(stored))
    }

    pub(crate) fn assignee(person: &Person) -> Self {
        Self::new(Column::Assignee, person.id.as_str(), &person.name)
    }

    pub(crate) fn due_date(moment: i64) -> Self {
        Self::new(Column::DueDate, moment, &date::day_or_minute(&moment.into()))
    }

    pub(crate) fn estimation(hours: f64) -> Self {
        Self::new(Column::Estimation, number::stored(hours), &number::hours(hours))
    }

    /// The setting of `column` to a component or milestone.
    pub(crate) fn part(column: Column, part: &Doc) -> Self {
        Self::new(column, part.id(), part.text("label"))
    }

    pub(crate) async fn custom(
        workspace: &Workspace,
        field: &CustomField,
        text: &str,
    ) -> Result<Self> {
        if field.is_read_only {
            return Err(ToolError::validation(format!("The field {} is read-only.", field.label)));
        }
        let (value, shown) = custom_values::parse(workspace, field, text).await?;
        Ok(Self { column: Column::Custom(vec![field.clone()]), value, shown })
    }

    /// The mixin that holds the value, if any, and its attribute.
    fn place(&self) -> (Option<&str>, &str) {
        match &self.column {
            Column::Custom(fields) => {
                fields.first().map_or((None, ""), |it| (it.mixin.as_deref(), &it.attribute))
            }
            built_in => (None, built_in.attribute()),
        }
    }

    pub(crate) fn would_change(&self, issue: &Doc) -> bool {
        let (mixin, attribute) = self.place();
        let old = issue.get_in(mixin, attribute);
        *old != self.value && (old.as_f64() != self.value.as_f64() || !self.value.is_number())
    }

    /// `priority High`, or nothing for no value.
    pub(crate) fn described(&self) -> String {
        show::tagged(self.column.name(), &show::summary(&self.shown))
    }

    /// `priority Urgent → Low`.
    pub(crate) fn as_change_of(&self, issue: &Doc, table: &Table) -> String {
        let old = match self.column {
            Column::Estimation => number::hours(issue.number("estimation")),
            Column::Title => format!("'{}'", issue.text("title")),
            _ => table.cell(&self.column, issue),
        };
        show::change(self.column.name(), &old, &self.shown)
    }

    /// The values of those `settings` that are stored in `mixin`, or in the issue itself.
    pub(crate) fn attributes(settings: &[Self], mixin: Option<&str>) -> JsonObject {
        let own = settings.iter().filter(|setting| setting.place().0 == mixin);
        own.map(|setting| (setting.place().1.to_owned(), setting.value.clone())).collect()
    }

    /// The step that sets the custom fields of the issue's task type, if `settings` have any.
    pub(crate) fn mixin_step(settings: &[Self], issue: &Doc) -> Option<Step> {
        let mixin = settings.iter().find_map(|setting| setting.place().0)?;
        Some(Step::mixin(issue, mixin, Self::attributes(settings, Some(mixin)).into()))
    }
}

impl Fields {
    /// The settings that mean the same in every project.
    pub(crate) async fn common(
        &self,
        workspace: &Workspace,
        clear: &[Clearable],
    ) -> Result<Vec<Setting>> {
        let mut settings = Vec::new();
        settings.extend(self.priority.map(|priority| Setting::priority(priority as i64)));
        if let Some(text) = &self.due_date {
            settings.push(Setting::due_date(date::parse("dueDate", text)?));
        }
        match &self.assignee {
            Some(given) if name::is_none(given) => {
                settings.extend(Clearable::Assignee.setting());
            }
            Some(given) => settings.push(Setting::assignee(workspace.people().await?.pick(given)?)),
            None => {}
        }
        settings.extend(self.estimation.map(Setting::estimation));
        for cleared in clear.iter().filter_map(|field| field.setting()) {
            let is_set = match cleared.column {
                Column::Component => self.component_label.is_some(),
                Column::Milestone => self.milestone_label.is_some(),
                _ => settings
                    .iter()
                    .any(|it| it.column == cleared.column && it.value != cleared.value),
            };
            if is_set {
                return Err(set_and_cleared(cleared.column.name()));
            }
            settings.retain(|setting| setting.column != cleared.column);
            settings.push(cleared);
        }
        Ok(settings)
    }

    /// The settings that depend on an issue's project and task type.
    pub(crate) async fn local(&self, choices: &Choices, kind: &str) -> Result<Vec<Setting>> {
        let workflows = choices.workspace.workflows().await?;
        let mut settings = Vec::new();
        if let Some(given) = &self.status_name {
            settings.push(Setting::status(&workflows.pick(kind, given)?));
        }
        if let Some(given) = &self.component_label {
            settings.push(Setting::part(
                Column::Component,
                &choices.pick(Part::Component, given).await?,
            ));
        }
        if let Some(given) = &self.milestone_label {
            settings.push(Setting::part(
                Column::Milestone,
                &choices.pick(Part::Milestone, given).await?,
            ));
        }
        let known = workflows.fields_of_kind(kind);
        for given in self.custom_fields.iter().flatten() {
            let field = name::pick("custom field", &given.name, &known)?;
            let setting = Setting::custom(&choices.workspace, field, &given.value).await?;
            if settings.iter().any(|earlier| earlier.column == setting.column) {
                return Err(ToolError::validation(format!(
                    "The field {} is given twice.",
                    field.label
                )));
            }
            settings.push(setting);
        }
        Ok(settings)
    }
}

pub(crate) fn set_and_cleared(attribute: &str) -> ToolError {
    ToolError::validation(format!("The {attribute} cannot be both set and cleared."))
}
