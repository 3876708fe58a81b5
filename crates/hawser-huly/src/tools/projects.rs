//! Projects.

use hawser_core::{About, Effect, Id, Reach, ToolError, suggest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::show::{self, Paged, row};
use super::{Registry, toolset};
use crate::Result;
use crate::model::{ROOT_SPACE, class};
use crate::workspace::{Find, Workspace};
use crate::write::{Step, Writer};

const CLASSIC_TYPE: &str = "tracker:ids:ClassingProjectType";

pub(super) fn register(registry: &mut Registry) {
    registry.add(LIST_PROJECTS, list_projects);
    registry.add(GET_PROJECT, get_project);
    registry.add(CREATE_PROJECT, create_project);
}

const LIST_PROJECTS: About = About {
    name: "list_projects",
    toolset: toolset::PROJECTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the tracker's projects with their identifiers.",
};

async fn list_projects(workspace: Workspace, paged: Paged) -> Result<String> {
    let projects = workspace.spaces(class::PROJECT, false).await?;
    let rows = projects.iter().map(|it| {
        let description = show::summary(it.text("description"));
        row([it.text("identifier"), it.text("name"), &workspace.space_flags(it), &description])
    });
    paged.list("Projects", rows)
}

#[derive(Deserialize, JsonSchema)]
struct Get {
    identifier: Id,
}

const GET_PROJECT: About = About {
    name: "get_project",
    toolset: toolset::PROJECTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Shows a project and the statuses that its issues can have.",
};

async fn get_project(workspace: Workspace, input: Get) -> Result<String> {
    let (project, workflows) =
        tokio::try_join!(workspace.any_project(&input.identifier), workspace.workflows())?;
    let statuses = workflows.of_project(&project);
    let default = workflows.status(project.text("defaultIssueStatus"));
    Ok(show::record(
        &format!("{}: {}", project.text("identifier"), project.text("name")),
        &[
            ("Description", project.text("description")),
            ("Issues created", &project.integer("sequence").to_string()),
            ("Statuses", &show::joined(statuses.iter().map(|status| &status.name))),
            ("Default status", default.map_or("", |status| &status.name)),
            ("Members", &project.list("members").len().to_string()),
            ("Note", &workspace.space_flags(&project)),
        ],
    ))
}

#[derive(Deserialize, JsonSchema)]
struct Create {
    name: Id,
    /// Up to 5 letters, the PROJ of PROJ-12
    identifier: Id,
    description: Option<String>,
}

const CREATE_PROJECT: About = About {
    name: "create_project",
    toolset: toolset::PROJECTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Creates a public project with you as its owner.",
};

async fn create_project(writer: Writer, input: Create) -> Result<String> {
    let identifier = input.identifier.to_ascii_uppercase();
    let is_valid = identifier.len() <= 5
        && identifier.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && identifier.chars().all(|letter| letter.is_ascii_alphanumeric());
    if !is_valid {
        return Err(ToolError::validation(format!(
            "'identifier' must be 1 to 5 letters A to Z (digits may follow the first), not '{}'.",
            suggest::excerpt(&input.identifier)
        )));
    }
    let workflows = writer.workflows().await?;
    let own = json!({
        "identifier": identifier,
        "description": input.description.unwrap_or_default(),
        "sequence": 0,
        "type": CLASSIC_TYPE,
        "defaultIssueStatus": workflows.of_kind("tracker:taskTypes:Issue").first().map_or("", |it| &it.id),
        "defaultTimeReportDay": "PreviousWorkDay",
    });
    let new = writer.new_object(class::PROJECT, "", ROOT_SPACE);
    let duplicate = Find::new(class::PROJECT, json!({"identifier": identifier}));
    // The condition alone would overlook an archived project.
    let is_taken = writer
        .find_one(duplicate.clone().with_archived())
        .await?
        .is_some_and(|it| it.id() != new.id());
    let create = Step::create(&new, writer.new_space(&input.name, false, own)).unless(duplicate);
    if is_taken || !writer.apply(create).await? {
        return Err(ToolError::invalid_state(format!(
            "The identifier {identifier} is already taken."
        ))
        .hint("Choose another, or use that project."));
    }
    writer.apply(Step::mixin(&new, "tracker:mixin:ClassicProjectTypeData", json!({}))).await?;
    Ok(format!("Created project {identifier}: {}", input.name))
}
