//! The filters that choose issues, for a list, its totals or an export.

use std::collections::HashSet;

use hawser_core::Id;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::custom_values::{self, CustomValue};
use super::fields::Priority;
use crate::Result;
use crate::input::date;
use crate::input::name::{self, is_none};
use crate::model::{Doc, NO_PARENT_ISSUE, any_of, class};
use crate::tools::tracker::labels;
use crate::workspace::{CustomField, Find, ValueKind, Workspace};

/// The range of dates that a query can compare. PostgreSQL compares a stored date as text, which
/// works among numbers of 13 digits.
const COMPARABLE_DATES: (i64, i64) = (1_000_000_000_000, 9_999_999_999_999);

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    Open,
    Closed,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Filter {
    /// Omit for all your projects
    project_identifier: Option<Id>,
    /// One, or several with commas
    status: Option<Id>,
    state: Option<State>,
    priority: Option<Priority>,
    /// A person, or `none`
    assignee: Option<Id>,
    creator: Option<Id>,
    /// A label, or `none`
    label: Option<Id>,
    /// A milestone, or `none`
    milestone: Option<Id>,
    /// A component, or `none`
    component: Option<Id>,
    task_type: Option<Id>,
    /// An issue, or `none` for the top level
    parent: Option<Id>,
    /// Whether an open issue blocks it
    blocked: Option<bool>,
    /// Inclusive; `none` for no due date
    due_before: Option<Id>,
    /// Inclusive
    due_after: Option<Id>,
    /// A date, `yesterday`, or a time ago such as `24h`
    modified_after: Option<Id>,
    modified_before: Option<Id>,
    created_after: Option<Id>,
    created_before: Option<Id>,
    custom_fields: Option<Vec<CustomValue>>,
}

/// The issues that pass a filter.
pub(crate) struct Selection {
    pub(crate) project: Option<Doc>,
    pub(crate) find: Find,
}

impl Selection {
    /// `LAMP` or `your projects`.
    pub(crate) fn place(&self) -> &str {
        self.project.as_ref().map_or("your projects", |project| project.text("identifier"))
    }

    /// All that is in the project, or in every project.
    fn all_of(&self, class: &str) -> Find {
        let query = self.project.as_ref().map_or(json!({}), |it| json!({"space": it.id()}));
        Find::new(class, query)
    }

    /// Narrows the selection to `ids`. Huly has no `$or`, and no join that could do this.
    fn keep<'a>(&mut self, ids: impl IntoIterator<Item = &'a str>) {
        let mut ids: HashSet<&str> = ids.into_iter().collect();
        if let Some(earlier) = self.find.query["_id"]["$in"].as_array() {
            let earlier: HashSet<&str> = earlier.iter().filter_map(Value::as_str).collect();
            ids.retain(|id| earlier.contains(id));
        }
        self.find.query["_id"]["$in"] = Vec::from_iter(ids).into();
    }

    fn leave_out<'a>(&mut self, ids: impl IntoIterator<Item = &'a str>) {
        let mut all = self.find.query["_id"]["$nin"].as_array().cloned().unwrap_or_default();
        all.extend(ids.into_iter().map(Value::from));
        if !all.is_empty() {
            self.find.query["_id"]["$nin"] = all.into();
        }
    }
}

/// The condition for the times from the argument `after` to the argument `before`, if either is set.
pub(crate) fn time_range(
    [after, before]: [(&str, Option<&str>); 2],
    is_past: bool,
) -> Result<Option<Value>> {
    let (earliest, latest) = COMPARABLE_DATES;
    let mut range = Value::Null;
    if let (argument, Some(text)) = after {
        let read = if is_past { date::parse_since } else { date::parse };
        range["$gte"] = read(argument, text)?.clamp(earliest, latest).into();
    }
    if let (argument, Some(text)) = before {
        let read = if is_past { date::parse_until } else { date::parse_end };
        range["$lte"] = read(argument, text)?.clamp(earliest, latest).into();
    }
    Ok(Some(range).filter(Value::is_object))
}

impl Filter {
    pub(crate) async fn select(&self, workspace: &Workspace) -> Result<Selection> {
        let project = match &self.project_identifier {
            Some(given) => Some(workspace.project(given).await?),
            None => None,
        };
        let mut selection = Selection { project, find: Find::new(class::ISSUE, json!({})) };
        selection.find = selection.all_of(class::ISSUE);
        let query = &mut selection.find.query;
        if let Some(priority) = self.priority {
            query["priority"] = (priority as i64).into();
        }
        self.by_time(query)?;
        self.by_people(workspace, query).await?;
        match &self.parent {
            Some(given) if is_none(given) => query["attachedTo"] = NO_PARENT_ISSUE.into(),
            Some(given) => query["attachedTo"] = workspace.issue(given).await?.id().into(),
            None => {}
        }
        self.by_workflow(workspace, &mut selection).await?;
        self.by_parts(workspace, &mut selection).await?;
        self.by_label(workspace, &mut selection).await?;
        self.by_blockers(workspace, &mut selection).await?;
        for wanted in self.custom_fields.iter().flatten() {
            by_custom_field(workspace, wanted, &mut selection).await?;
        }
        Ok(selection)
    }

    fn by_time(&self, query: &mut Value) -> Result<()> {
        let due = [("dueAfter", &self.due_after), ("dueBefore", &self.due_before)];
        let modified =
            [("modifiedAfter", &self.modified_after), ("modifiedBefore", &self.modified_before)];
        let created =
            [("createdAfter", &self.created_after), ("createdBefore", &self.created_before)];
        for (attribute, bounds) in
            [("dueDate", due), ("modifiedOn", modified), ("createdOn", created)]
        {
            let bounds = bounds.map(|(argument, given)| (argument, given.as_deref()));
            let is_due = attribute == "dueDate";
            if is_due && matches!(bounds, [(_, None), (_, Some(given))] if is_none(given)) {
                query[attribute] = Value::Null;
            } else if let Some(range) = time_range(bounds, !is_due)? {
                query[attribute] = range;
            }
        }
        Ok(())
    }

    async fn by_people(&self, workspace: &Workspace, query: &mut Value) -> Result<()> {
        let people = workspace.people().await?;
        match &self.assignee {
            Some(given) if is_none(given) => query["assignee"] = Value::Null,
            Some(given) => query["assignee"] = people.pick(given)?.id.as_str().into(),
            None => {}
        }
        if let Some(given) = &self.creator {
            query["createdBy"] = any_of(people.pick(given)?.social_ids.iter().map(String::as_str));
        }
        Ok(())
    }

    async fn by_workflow(&self, workspace: &Workspace, selection: &mut Selection) -> Result<()> {
        let workflows = workspace.workflows().await?;
        let project = selection.project.as_ref();
        if let Some(given) = &self.task_type {
            let kinds = workflows.kinds_of(project);
            let meant = name::all("task type", given, &kinds)?;
            selection.find.query["kind"] = any_of(meant.into_iter().map(Doc::id));
        }
        if self.status.is_none() && self.state.is_none() {
            return Ok(());
        }
        let known = project.map_or(workflows.statuses.clone(), |it| workflows.of_project(it));
        let mut statuses = match &self.status {
            Some(given) => name::all("status", given, &known).or_else(|_| {
                let each = given.split(',').map(|part| name::all("status", part.trim(), &known));
                each.collect::<Result<Vec<_>>>().map(|found| found.concat())
            })?,
            None => workflows.statuses.iter().collect(),
        };
        statuses.retain(|it| self.state.is_none_or(|state| it.is_open() == (state == State::Open)));
        selection.find.query["status"] = any_of(statuses.iter().map(|status| status.id.as_str()));
        Ok(())
    }

    /// Across projects, a name stands for the milestones or components of that name in each.
    async fn by_parts(&self, workspace: &Workspace, selection: &mut Selection) -> Result<()> {
        for (attribute, class, given) in [
            ("milestone", class::MILESTONE, &self.milestone),
            ("component", class::COMPONENT, &self.component),
        ] {
            selection.find.query[attribute] = match given {
                None => continue,
                Some(given) if is_none(given) => Value::Null,
                Some(given) => {
                    let all = workspace.find(selection.all_of(class).fields(&["label"])).await?;
                    any_of(name::all(attribute, given, &all)?.into_iter().map(Doc::id))
                }
            };
        }
        Ok(())
    }

    async fn by_label(&self, workspace: &Workspace, selection: &mut Selection) -> Result<()> {
        let Some(given) = &self.label else { return Ok(()) };
        let mut uses = selection.all_of(class::LABEL_USE).fields(&["attachedTo"]);
        if !is_none(given) {
            uses = uses.and("tag", labels::any_named(workspace, given).await?);
        }
        let uses = workspace.find(uses).await?;
        let labelled = uses.iter().map(|it| it.text("attachedTo"));
        if is_none(given) {
            selection.leave_out(labelled)
        } else {
            selection.keep(labelled)
        }
        Ok(())
    }

    async fn by_blockers(&self, workspace: &Workspace, selection: &mut Selection) -> Result<()> {
        let Some(is_wanted) = self.blocked else { return Ok(()) };
        let linked = selection.all_of(class::ISSUE).and("blockedBy", json!({"$exists": true}));
        let linked = workspace.find(linked.fields(&["blockedBy"])).await?;
        let query = json!({"_id": any_of(linked.iter().flat_map(|it| it.ids("blockedBy")))});
        let blockers = workspace.find(Find::new(class::ISSUE, query).fields(&["status"])).await?;
        let workflows = workspace.workflows().await?;
        let open: HashSet<&str> =
            blockers.iter().filter(|it| workflows.is_open(it)).map(Doc::id).collect();
        let is_blocked = |it: &&Doc| it.ids("blockedBy").iter().any(|id| open.contains(id));
        let blocked = linked.iter().filter(is_blocked).map(Doc::id);
        if is_wanted {
            selection.keep(blocked)
        } else {
            selection.leave_out(blocked)
        }
        Ok(())
    }
}

/// Compares here and not in the query, since each task type stores its field of that name elsewhere.
async fn by_custom_field(
    workspace: &Workspace,
    wanted: &CustomValue,
    selection: &mut Selection,
) -> Result<()> {
    let workflows = workspace.workflows().await?;
    let known = workflows.fields_of(&workflows.kinds_of(selection.project.as_ref()));
    let fields = name::all("custom field", &wanted.name, &known)?;
    let attributes: Vec<_> = fields.iter().map(|field| field.stored_under()).collect();
    let issues = workspace.find_every(selection.find.clone().fields(&attributes)).await?;
    if wanted.value.trim().is_empty() || is_none(wanted.value.trim()) {
        let is_empty =
            |issue: &&Doc| fields.iter().all(|it| it.items_in(issue).iter().all(|it| it == ""));
        selection.keep(issues.iter().filter(is_empty).map(Doc::id));
        return Ok(());
    }
    let mut values = Vec::new();
    let mut refusal = None;
    for field in fields {
        match custom_values::parse(workspace, field, &wanted.value).await {
            Ok((value, _)) => values.push((field, value)),
            Err(error) => refusal = Some(error),
        }
    }
    if let Some(error) = refusal.filter(|_| values.is_empty()) {
        return Err(error);
    }
    let passes = |issue: &&Doc| values.iter().any(|(field, value)| has_value(issue, field, value));
    selection.keep(issues.iter().filter(passes).map(Doc::id));
    Ok(())
}

/// Whether the field holds `wanted` or, for a list, each item of it.
fn has_value(issue: &Doc, field: &CustomField, wanted: &Value) -> bool {
    let is_like = |own: &Value, wanted: &Value| match (own.as_str(), wanted.as_str()) {
        (Some(own), Some(wanted)) => name::fold(own) == name::fold(wanted),
        _ if field.kind == ValueKind::Date => date::day(own) == date::day(wanted),
        _ => own == wanted,
    };
    let own = field.items_in(issue);
    let items = wanted.as_array().map_or(std::slice::from_ref(wanted), Vec::as_slice);
    // A box that was never ticked has no value.
    *wanted == false && own.is_empty()
        || items.iter().all(|item| own.iter().any(|own| is_like(own, item)))
}
