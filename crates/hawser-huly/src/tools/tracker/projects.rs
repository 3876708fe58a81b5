//! Projects.

use hawser_core::{About, Effect, Id, Reach, ToolError, suggest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::field_changes::FieldChanges;
use crate::Result;
use crate::input::name;
use crate::model::{Doc, ROOT_SPACE, class};
use crate::tools::show::{self, Paged, row};
use crate::tools::{Registry, space_members, toolset};
use crate::workspace::{CustomField, Find, Workflows, Workspace};
use crate::write::{Step, Writer};

const CLASSIC_TYPE: &str = "tracker:ids:ClassingProjectType";

pub(crate) fn register(registry: &mut Registry) {
    registry.add(LIST_PROJECTS, list_projects);
    registry.add(GET_PROJECT, get_project);
    registry.add(CREATE_PROJECT, create_project);
    registry.add(UPDATE_PROJECT, update_project);
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct List {
    include_archived: Option<bool>,
    #[serde(flatten)]
    paged: Paged,
}

const LIST_PROJECTS: About = About {
    name: "list_projects",
    toolset: toolset::PROJECTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the tracker's projects with their identifiers.",
};

async fn list_projects(workspace: Workspace, input: List) -> Result<String> {
    let projects = workspace.spaces(class::PROJECT, input.include_archived == Some(true)).await?;
    let rows = projects.iter().map(|it| {
        let description = show::summary(it.text("description"));
        row([
            it.text("identifier"),
            it.text("name"),
            &workspace.space_flags(it),
            &description,
            &workspace.web_address(it),
        ])
    });
    input.paged.list("Projects", rows)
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
    description: "Shows a project: its defaults, members, and the task types, statuses and custom \
        fields that its issues can have.",
};

async fn get_project(workspace: Workspace, input: Get) -> Result<String> {
    let (project, workflows, people) = tokio::try_join!(
        workspace.any_project(&input.identifier),
        workspace.workflows(),
        workspace.people()
    )?;
    let statuses =
        |kind: &Doc| show::joined(workflows.of_kind(kind.id()).iter().map(|it| &it.name));
    let fields = |kind: &Doc| {
        let fields = workflows.fields_of_kind(kind.id());
        fields.iter().map(CustomField::described).collect::<Vec<_>>().join("; ")
    };
    let kinds = workflows.kinds_of(Some(&project));
    let (only, by_type) = match kinds.as_slice() {
        [only] => (only.clone(), Vec::new()),
        several => {
            let describe = |kind: &Doc| {
                row([
                    kind.text("name"),
                    &show::tagged("statuses", &statuses(kind)),
                    &show::tagged("custom fields", &fields(kind)),
                ])
            };
            (Doc::default(), several.iter().map(describe).collect())
        }
    };
    let named = |list| {
        let names: Vec<_> =
            project.ids(list).into_iter().map(|account| people.name(account)).collect();
        show::when(!names.is_empty(), &suggest::list(&names)).to_owned()
    };
    let default = workflows.status(project.text("defaultIssueStatus"));
    let record = show::record(
        &format!("{}: {}", project.text("identifier"), project.text("name")),
        &[
            ("Description", project.text("description")),
            ("Issues created", &project.integer("sequence").to_string()),
            ("Statuses", &show::joined(workflows.of_project(&project).iter().map(|it| &it.name))),
            ("Custom fields", show::when(by_type.is_empty(), &fields(&only))),
            ("Default status", default.map_or("", |status| &status.name)),
            ("Default assignee", people.name(project.text("defaultAssignee"))),
            ("Members", &project.list("members").len().to_string()),
            ("People", &named("members")),
            ("Owners", &named("owners")),
            ("Note", &workspace.space_flags(&project)),
            ("URL", &workspace.web_address(&project)),
        ],
    );
    Ok(record + &show::section("Task types", &show::first_rows(&by_type)))
}

/// The settings that a new project and a change share.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Settings {
    description: Option<String>,
    /// Hidden from all but its members
    is_private: Option<bool>,
    /// For new issues: a person, or `none`
    default_assignee: Option<Id>,
    /// For new issues
    default_status: Option<Id>,
}

impl Settings {
    async fn changes(
        &self,
        writer: &Writer,
        project: &Doc,
        workflows: &Workflows,
    ) -> Result<FieldChanges> {
        let mut changes = FieldChanges::of(project);
        if let Some(text) = &self.description {
            changes.set_text("description", text);
        }
        if let Some(is_private) = self.is_private {
            changes.set_flag("private", is_private);
        }
        if let Some(given) = &self.default_assignee {
            changes.set_person("defaultAssignee", given, &*writer.people().await?)?;
        }
        if let Some(given) = &self.default_status {
            let statuses = workflows.of_project(project);
            let named = |id: &Value| {
                id.as_str()
                    .and_then(|id| workflows.status(id))
                    .map(|it| it.name.clone())
                    .unwrap_or_default()
            };
            let status = name::pick("status", given, &statuses)?;
            changes.set("defaultStatus", "defaultIssueStatus", status.id.as_str(), named);
        }
        Ok(changes)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Create {
    name: Id,
    /// Up to 5 letters, the PROJ of PROJ-12
    identifier: Id,
    #[serde(flatten)]
    settings: Settings,
    /// People, besides you
    members: Option<Vec<Id>>,
    /// Default: the classic one
    project_type: Option<Id>,
}

/// The id of the tracker's project type that `given` names, and of the mixin that its projects have.
async fn project_type(writer: &Writer, given: Option<&str>) -> Result<[String; 2]> {
    let Some(given) = given else {
        return Ok([CLASSIC_TYPE, "tracker:mixin:ClassicProjectTypeData"].map(str::to_owned));
    };
    let query = json!({"descriptor": "tracker:descriptors:ProjectType"});
    let all = writer.find(Find::new(class::PROJECT_TYPE, query)).await?;
    let meant = name::pick("project type", given, &all)?;
    Ok([meant.id(), meant.text("targetClass")].map(str::to_owned))
}

const CREATE_PROJECT: About = About {
    name: "create_project",
    toolset: toolset::PROJECTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Creates a project with you as its owner. It is public unless `isPrivate` is set.",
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
    let (workflows, people, [project_type, mixin]) = tokio::try_join!(
        writer.workflows(),
        writer.people(),
        project_type(&writer, input.project_type.as_deref())
    )?;
    let mut members = space_members::accounts(&people, input.members.as_deref())?;
    members.retain(|account| *account != writer.me.account);
    members.insert(0, writer.me.account.clone());
    let mut own = Doc::from(json!({
        "identifier": identifier,
        "sequence": 0,
        "type": project_type,
        "members": members,
        "defaultTimeReportDay": "PreviousWorkDay",
    }));
    let first_status = workflows.of_project(&own).first().map(|status| status.id.clone());
    own.0.insert("defaultIssueStatus".to_owned(), first_status.unwrap_or_default().into());
    own.0.extend(input.settings.changes(&writer, &own, &workflows).await?.fields());
    let new = writer.new_object(class::PROJECT, "", ROOT_SPACE);
    let duplicate = Find::new(class::PROJECT, json!({"identifier": identifier}));
    // The condition alone would overlook an archived project.
    let is_taken = writer
        .find_one(duplicate.clone().with_archived())
        .await?
        .is_some_and(|it| it.id() != new.id());
    let create =
        Step::create(&new, writer.new_space(&input.name, false, own.0.into())).unless(duplicate);
    if is_taken || !writer.apply(create).await? {
        return Err(ToolError::invalid_state(format!(
            "The identifier {identifier} is already taken."
        ))
        .hint("Choose another, or use that project."));
    }
    writer.apply(Step::mixin(&new, &mixin, json!({}))).await?;
    let address = writer.url_line(&new);
    Ok(format!("Created project {identifier}: {}{address}", input.name))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Update {
    identifier: Id,
    name: Option<Id>,
    #[serde(flatten)]
    settings: Settings,
    /// An archived project is hidden and read-only; false restores it
    is_archived: Option<bool>,
}

const UPDATE_PROJECT: About = About {
    name: "update_project",
    toolset: toolset::PLANNING,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Changes a project's name, privacy or defaults, or archives it. Only its owners or \
        an owner of the workspace may.",
};

async fn update_project(writer: Writer, input: Update) -> Result<String> {
    let (project, workflows) =
        tokio::try_join!(writer.any_project(&input.identifier), writer.workflows())?;
    if input.settings.is_private == Some(true) && project.list("members").is_empty() {
        return Err(ToolError::invalid_state(
            "A project without members cannot be private: nobody could see it.",
        ));
    }
    let mut changes = input.settings.changes(&writer, &project, &workflows).await?;
    if let Some(name) = &input.name {
        changes.set_text("name", name);
    }
    let mut steps = Vec::from_iter(changes.step());
    if let Some(is_archived) = input.is_archived.filter(|it| *it != project.flag("archived")) {
        // A step of its own, since the web app has another rule for archiving than for editing.
        steps.push(Step::update(&project, json!({"archived": is_archived})));
        changes.set_flag("archived", is_archived);
    }
    writer.apply_all(steps).await?;
    Ok(changes.described("Updated"))
}
