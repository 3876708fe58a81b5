//! Issue statuses, which the whole workspace shares.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::Result;
use crate::input::{colour, name};
use crate::model::{Doc, MODEL_SPACE, class};
use crate::tools::show::{self, Paged, row};
use crate::tools::{Registry, toolset};
use crate::workspace::{Category, Find, Status, Workflows, Workspace};
use crate::write::{Action, Step, Writer};

pub(crate) fn register(registry: &mut Registry) {
    registry.add(LIST_ISSUE_STATUSES, list_issue_statuses);
    registry.add(CREATE_ISSUE_STATUS, create_issue_status);
}

const LIST_ISSUE_STATUSES: About = About {
    name: "list_issue_statuses",
    toolset: toolset::PROJECTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists every issue status in the workspace with its category.",
};

async fn list_issue_statuses(workspace: Workspace, paged: Paged) -> Result<String> {
    let workflows = workspace.workflows().await?;
    let mut statuses = workflows.statuses.clone();
    statuses.sort_by_key(|status| status.category);
    let describe = |status: &Status| {
        status_row(status) + show::when(!workflows.is_in_a_workflow(status), " · in no workflow")
    };
    paged.list("Statuses", statuses.iter().map(describe))
}

fn status_row(status: &Status) -> String {
    row([&status.name, &format!("category {:?}", status.category), &show::tagged("id", &status.id)])
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Create {
    name: Id,
    category: Category,
    /// Hex; the nearest of Huly's colours is used
    color: Option<Id>,
    /// Adds it only to the task types of this name
    task_type: Option<Id>,
}

const CREATE_ISSUE_STATUS: About = About {
    name: "create_issue_status",
    toolset: toolset::PROJECTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Adds a status to the issue workflow of every project in the workspace. Only an owner \
        or maintainer may. This cannot be undone, though delete_from_tracker removes an unused status.",
};

async fn create_issue_status(writer: Writer, input: Create) -> Result<String> {
    let colour = colour::choose(input.color.as_deref(), &input.name)?;
    let workflows = writer.workflows().await?;
    let new = writer.new_object(class::STATUS, "", MODEL_SPACE);
    let all_kinds = workflows.kinds_of(None);
    let kinds = match &input.task_type {
        Some(given) => name::all("task type", given, &all_kinds)?,
        None => all_kinds.iter().collect(),
    };
    let status = match name::existing(&input.name, &workflows.statuses) {
        Some(other) if other.category != input.category => {
            return Ok(format!(
                "Nothing changed: it already exists, in another category.\n{}",
                status_row(other)
            ));
        }
        Some(status) => status.clone(),
        None => {
            let attributes = json!({
                "ofAttribute": "tracker:attribute:IssueStatus",
                "name": *input.name,
                "category": input.category.id(),
                "color": colour,
            });
            let duplicate = Find::new(
                class::STATUS,
                json!({"name": *input.name, "category": input.category.id()}),
            );
            let id =
                writer.create_unique(new.clone(), attributes, duplicate).await?.id().to_owned();
            Status { id, name: input.name.to_string(), category: input.category }
        }
    };
    // A status that no workflow names can be given to no issue.
    let project_types = writer.find(Find::new(class::PROJECT_TYPE, json!({}))).await?;
    for kind in kinds {
        add_to_workflow(&writer, &workflows, kind, &status, status.id.as_str().into()).await?;
        for owner in project_types.iter().filter(|owner| owner.id() == kind.text("parent")) {
            add_to_workflow(
                &writer,
                &workflows,
                owner,
                &status,
                json!({"_id": status.id, "taskType": kind.id()}),
            )
            .await?;
        }
    }
    let outcome = if status.id == new.id() { "Created" } else { "It already exists" };
    let users =
        input.task_type.map_or("every project".to_owned(), |name| format!("the task type {name}"));
    Ok(format!("{outcome}, and {users} can use it.\n{}", status_row(&status)))
}

/// Puts `entry` into the `statuses` of `owner`, after the last of the same or an earlier category.
async fn add_to_workflow(
    writer: &Writer,
    workflows: &Workflows,
    owner: &Doc,
    status: &Status,
    entry: serde_json::Value,
) -> Result<()> {
    if !owner.list("statuses").contains(&entry) {
        let precedes =
            |id: &&str| workflows.status(id).is_some_and(|it| it.category <= status.category);
        let position = owner.ids("statuses").iter().rposition(precedes).map_or(0, |last| last + 1);
        writer.apply(Step::push(owner, "statuses", entry, Some(position))).await?;
    }
    Ok(())
}

/// Takes a status out of every workflow. As in the web app, its object stays, so an issue that this
/// account cannot see keeps a status with a name.
pub(crate) async fn remove(writer: &Writer, given: &str, is_dry_run: bool) -> Result<String> {
    writer.may(Action::Update, &writer.new_object(class::STATUS, "", MODEL_SPACE)).await?;
    let workflows = writer.workflows().await?;
    let mut in_use = workflows.statuses.clone();
    in_use.retain(|status| workflows.is_in_a_workflow(status));
    let status = name::pick("status", given, &in_use)?;
    let has_it = |owner: &Doc| owner.ids("statuses").contains(&status.id.as_str());
    let mut owners = workflows.kinds_of(None);
    owners.retain(has_it);
    let is_last = |kind: &&Doc| {
        workflows
            .of_kind(kind.id())
            .iter()
            .all(|it| it.id == status.id || it.category != status.category)
    };
    if let Some(kind) = owners.iter().find(is_last) {
        return Err(ToolError::invalid_state(format!(
            "'{}' is the only status of the category {:?} that the task type {} has.",
            status.name,
            status.category,
            kind.text("name")
        )));
    }
    let holders = Find::new(class::ISSUE, json!({"status": status.id})).fields(&["identifier"]);
    let ((first, count), project_types) = tokio::try_join!(
        writer.find_counted(holders.with_archived().limit(1)),
        writer.find(Find::new(class::PROJECT_TYPE, json!({})))
    )?;
    if let Some(issue) = first.first() {
        let issues = show::count(count as i64, "issue");
        let message =
            format!("The status '{}' is on {issues}, such as {}.", status.name, issue.described());
        return Err(ToolError::invalid_state(message).hint("Give them another status first."));
    } else if is_dry_run {
        return Ok(format!(
            "{}Would take the status '{}' out of every workflow.",
            show::DRY_RUN,
            status.name
        ));
    }
    // The task types go last, since they are how a second try finds the status.
    for owner in project_types.iter().filter(|owner| has_it(owner)).chain(&owners) {
        writer.apply(Step::pull(owner, "statuses", &status.id)).await?;
    }
    Ok(format!("Took the status '{}' out of every workflow.", status.name))
}
