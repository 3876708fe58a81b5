//! Issue statuses, which the whole workspace shares.

use hawser_core::{About, Effect, Id, Reach};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::show::{self, Paged, row};
use super::{Registry, toolset};
use crate::Result;
use crate::input::{colour, name};
use crate::model::{Doc, MODEL_SPACE, class};
use crate::workspace::{Category, Find, Status, Workflows, Workspace};
use crate::write::{Step, Writer};

pub(super) fn register(registry: &mut Registry) {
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
    let mut statuses = workspace.workflows().await?.statuses.clone();
    statuses.sort_by_key(|status| status.category);
    paged.list("Statuses", statuses.iter().map(status_row))
}

fn status_row(status: &Status) -> String {
    row([&status.name, &format!("category {:?}", status.category), &show::tagged("id", &status.id)])
}

#[derive(Deserialize, JsonSchema)]
struct Create {
    name: Id,
    category: Category,
    /// Hex; the nearest of Huly's colours is used
    color: Option<Id>,
}

const CREATE_ISSUE_STATUS: About = About {
    name: "create_issue_status",
    toolset: toolset::PROJECTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Adds a status to the issue workflow of every project in the workspace.",
};

async fn create_issue_status(writer: Writer, input: Create) -> Result<String> {
    let colour = colour::choose(input.color.as_deref(), &input.name)?;
    let workflows = writer.workflows().await?;
    let new = writer.new_object(class::STATUS, "", MODEL_SPACE);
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
    for kind in workflows.issue_kinds() {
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
    Ok(format!("{outcome}, and every project can use it.\n{}", status_row(&status)))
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
