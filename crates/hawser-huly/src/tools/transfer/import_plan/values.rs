//! What a row's status, priority, assignee and other cells mean in the project.

use std::collections::{BTreeMap, HashMap};

use hawser_core::{ErrorCode, ToolError, suggest};

use super::Planner;
use crate::Result;
use crate::import::{self, Row};
use crate::input::{date, name};
use crate::model::Doc;
use crate::tools::issues::choices::Part;
use crate::tools::issues::fields::{Priority, Setting};
use crate::tools::issues::table::Column;
use crate::tools::show;
use crate::workspace::{Category, CustomField, Person, Status, ValueKind};

impl Planner<'_> {
    pub(super) fn kind_by_status(&self, row: &Row, is_sub_issue: bool) -> Result<Doc> {
        let status = self.replaced("status", &row.status);
        let is_known =
            name::all("status", status, &self.workflows.of_project(self.project)).is_ok();
        self.workflows.kind_for(self.project, is_sub_issue, is_known.then_some(status))
    }

    /// The status of that name, or else the first in the category that the row's words mean.
    pub(super) fn status(&mut self, row: &Row, kind: &str) -> Result<Status> {
        let given = self.replaced("status", &row.status);
        let named = match given {
            "" => return self.workflows.first_status(self.project, kind),
            _ if self.replacement("status", &row.status).is_some() => {
                return self.workflows.pick(kind, given);
            }
            _ => self.workflows.pick(kind, given),
        };
        let category = match &named {
            Ok(status) => Some(status.category),
            Err(error) if error.code != ErrorCode::NotFound => return named,
            Err(_) => import::category_named(given)
                .or_else(|| import::category_named(&row.status_category)),
        };
        // Jira closes an issue that will not be done under the same status, with a resolution.
        let is_dropped = category == Some(Category::Done)
            && import::category_named(&row.resolution) == Some(Category::Cancelled);
        let category = if is_dropped {
            Some(Category::Cancelled)
        } else {
            category.filter(|_| named.is_err())
        };
        let Some(status) =
            self.workflows.of_kind(kind).into_iter().find(|it| Some(it.category) == category)
        else {
            return named;
        };
        let resolution = show::when(is_dropped, &row.resolution);
        self.note(
            "Statuses",
            &format!("{given}{} → {}", show::tagged(" with resolution", resolution), status.name),
        );
        Ok(status)
    }

    pub(super) fn priority(&mut self, row: &Row) -> Result<Option<Setting>> {
        let given = self.replaced("priority", &row.priority);
        if given.is_empty() {
            return Ok(None);
        }
        let names: Vec<String> = (0..5).map(Priority::name).collect();
        let unknown = || {
            ToolError::validation(suggest::unknown(
                "priority",
                given,
                names.iter().map(String::as_str),
            ))
        };
        let setting = Setting::priority(import::priority_named(given).ok_or_else(unknown)?);
        if name::all("priority", given, &names).is_err() {
            self.note("Priorities", &format!("{given} → {}", setting.shown));
        }
        Ok(Some(setting))
    }

    /// The member that the row names by email or by whole words. The start of a name is not enough
    /// here: a file's Dan need not be this workspace's Daniel.
    pub(super) fn assignee(&mut self, row: &Row) -> Result<Option<Person>> {
        let given = self.replaced("assignee", &row.assignee);
        if ["", "unassigned", "none"].contains(&name::fold(given).as_str()) {
            return Ok(None);
        } else if self.replacement("assignee", &row.assignee).is_some() {
            return self.people.pick(given).cloned().map(Some);
        }
        let words = |name: &str| -> Vec<String> {
            name::fold(&name.replace(',', " ")).split(' ').map(str::to_owned).collect()
        };
        let is_exact = |person: &Person| {
            given.contains('@') || words(given).iter().all(|it| words(&person.name).contains(it))
        };
        match self.people.pick(given) {
            Ok(person) if is_exact(person) => Ok(Some(person.clone())),
            Err(error) if error.code != ErrorCode::NotFound => Err(error),
            _ => {
                self.note("Not members, so their issues are unassigned", given);
                Ok(None)
            }
        }
    }

    pub(super) async fn parts(
        &mut self,
        row: &Row,
        milestone_dates: &HashMap<String, i64>,
    ) -> Result<Vec<Setting>> {
        let mut settings = Vec::new();
        let component = row.components.first().map_or("", |it| self.replaced("component", it));
        if !component.is_empty() {
            settings.push(Setting::part(
                Column::Component,
                &self.choices.ensure(Part::Component, component, 0).await?,
            ));
        }
        if row.components.len() > 1 {
            self.note("Lines that keep only the first of their components", &row.line.to_string());
        }
        let milestone = self.replaced("milestone", &row.milestone);
        if !milestone.is_empty() {
            let target_date =
                milestone_dates.get(&name::fold(milestone)).copied().unwrap_or_else(date::now);
            let milestone = self.choices.ensure(Part::Milestone, milestone, target_date).await?;
            settings.push(Setting::part(Column::Milestone, &milestone));
        }
        Ok(settings)
    }

    pub(super) async fn custom_fields(&mut self, row: &Row, kind: &str) -> Result<Vec<Setting>> {
        let fields = self.workflows.fields_of_kind(kind);
        let mut texts: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
        for (column, cell) in row.others.iter().filter(|_| !self.project_fields.is_empty()) {
            texts
                .entry(*column)
                .or_default()
                .push(self.replaced(&self.sheet.other_columns[*column], cell));
        }
        let mut settings = Vec::new();
        for (column, cells) in texts {
            let header = &self.sheet.other_columns[column];
            match name::existing(header, &fields) {
                Some(field) if field.is_read_only => {}
                Some(field) => match self.custom_setting(field, &cells.join(", ")).await {
                    Err(error) if error.is_retryable => return Err(error),
                    outcome => settings.extend(self.problems.check(row.line, outcome)),
                },
                None if name::existing(header, &self.project_fields).is_some() => {
                    self.note("Values left out of rows whose task type lacks", header);
                }
                None => {}
            }
        }
        Ok(settings)
    }

    async fn custom_setting(&mut self, field: &CustomField, text: &str) -> Result<Setting> {
        let text = match field.kind {
            ValueKind::Date if !text.is_empty() => {
                date::minute(&self.sheet.dates.read(&field.label, text)?.into())
            }
            _ => text.to_owned(),
        };
        let key = (field.attribute.clone(), text);
        if let Some(known) = self.custom_settings.get(&key) {
            return known.clone();
        }
        let setting = Setting::custom(self.workspace, field, &key.1).await;
        self.custom_settings.insert(key, setting.clone());
        setting
    }
}
