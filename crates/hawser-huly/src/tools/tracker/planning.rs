//! A project's milestones and components.

use hawser_core::{About, Effect, Id, Reach};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;
use crate::input::{date, name};
use crate::model::{Doc, class};
use crate::tools::show::{self, Paged, row};
use crate::tools::text::draft::TextDraft;
use crate::tools::{Registry, toolset};
use crate::workspace::{Find, Workspace};
use crate::write::{Action, Writer};

pub(crate) fn register(registry: &mut Registry) {
    registry.add(LIST_MILESTONES, list_milestones);
    registry.add(CREATE_MILESTONE, create_milestone);
    registry.add(LIST_COMPONENTS, list_components);
    registry.add(CREATE_COMPONENT, create_component);
}

impl Workspace {
    /// A project's milestones or components.
    pub(crate) async fn parts(&self, class: &str, project: &str) -> Result<Vec<Doc>> {
        self.find(Find::new(class, json!({"space": project})).ascending("label")).await
    }
}

/// Creates a milestone or component unless the project has one with its label, and gives whichever
/// is there.
pub(crate) async fn create_part(writer: &Writer, new: Doc, label: &str, own: Value) -> Result<Doc> {
    let empty = writer.markup("")?.to_stored();
    let mut attributes =
        Doc::from(json!({"label": label, "description": empty, "comments": 0, "attachments": 0}));
    attributes.0.extend(Doc::from(own).0);
    let duplicate = Find::new(new.class(), json!({"space": new.space(), "label": label}));
    writer.create_unique(new, attributes.0.into(), duplicate).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct List {
    project_identifier: Id,
    #[serde(flatten)]
    paged: Paged,
}

// In the order of the numbers that Huly stores.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub(crate) enum MilestoneStatus {
    Planned,
    InProgress,
    Completed,
    Canceled,
}

impl MilestoneStatus {
    pub(crate) fn name(stored: &Value) -> String {
        let all = [Self::Planned, Self::InProgress, Self::Completed, Self::Canceled];
        let own = all.into_iter().find(|status| *stored == *status as i64);
        own.map(|status| format!("{status:?}")).unwrap_or_default()
    }
}

fn milestone_row(workspace: &Workspace, milestone: &Doc) -> String {
    row([
        milestone.text("label"),
        &MilestoneStatus::name(milestone.get("status")),
        &show::tagged("target", &date::day_or_minute(milestone.get("targetDate"))),
        &show::tagged("id", milestone.id()),
        &show::summary(&workspace.inline_text(milestone, "description")),
        &workspace.web_address(milestone),
    ])
}

const LIST_MILESTONES: About = About {
    name: "list_milestones",
    toolset: toolset::PROJECTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists a project's milestones with status and target date.",
};

async fn list_milestones(workspace: Workspace, input: List) -> Result<String> {
    let project = workspace.project(&input.project_identifier).await?;
    let mut all = workspace.parts(class::MILESTONE, project.id()).await?;
    all.sort_by_key(|milestone| milestone.integer("targetDate"));
    input.paged.list(
        &format!("Milestones in {}", project.text("identifier")),
        all.iter().map(|milestone| milestone_row(&workspace, milestone)),
    )
}

async fn component_rows(workspace: &Workspace, components: &[Doc]) -> Result<Vec<String>> {
    let leads = components.iter().map(|component| component.text("lead")).collect();
    let people = workspace.people().await?.including(workspace, leads).await?;
    let describe = |it: &Doc| {
        let lead = show::tagged("lead", people.name(it.text("lead")));
        let description = show::summary(&workspace.inline_text(it, "description"));
        row([
            it.text("label"),
            &lead,
            &show::tagged("id", it.id()),
            &description,
            &workspace.web_address(it),
        ])
    };
    Ok(components.iter().map(describe).collect())
}

const LIST_COMPONENTS: About = About {
    name: "list_components",
    toolset: toolset::PROJECTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists a project's components with their leads.",
};

async fn list_components(workspace: Workspace, input: List) -> Result<String> {
    let project = workspace.project(&input.project_identifier).await?;
    let rows =
        component_rows(&workspace, &workspace.parts(class::COMPONENT, project.id()).await?).await?;
    input.paged.list(&format!("Components in {}", project.text("identifier")), rows)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NewPart {
    project_identifier: Id,
    label: Id,
    description: Option<String>,
}

impl NewPart {
    /// Creates the part unless it is there, and says which.
    async fn create(&self, writer: &Writer, class: &str, mut attributes: Value) -> Result<String> {
        let text =
            TextDraft::plain(writer, self.description.as_deref().unwrap_or_default()).await?;
        attributes["description"] = text.markup.to_stored().into();
        let project = writer.project(&self.project_identifier).await?;
        let new = writer.new_object(class, "", project.id());
        writer.may(Action::Create, &new).await?;
        let part = match name::existing(&self.label, &writer.parts(class, project.id()).await?) {
            Some(part) => part.clone(),
            None => create_part(writer, new.clone(), &self.label, attributes).await?,
        };
        let project = project.text("identifier");
        let row = match class {
            class::MILESTONE => milestone_row(writer, &part),
            _ => component_rows(writer, std::slice::from_ref(&part)).await?.concat(),
        };
        Ok(if part.id() == new.id() {
            format!("Created in {project}:\n{row}{}", text.remarks())
        } else {
            format!("Nothing changed: it already exists in {project}:\n{row}")
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NewMilestone {
    #[serde(flatten)]
    part: NewPart,
    target_date: Id,
    #[schemars(extend("default" = "Planned"))]
    status: Option<MilestoneStatus>,
}

const CREATE_MILESTONE: About = About {
    name: "create_milestone",
    toolset: toolset::PROJECTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Adds a milestone to a project, unless it has one with that label.",
};

async fn create_milestone(writer: Writer, input: NewMilestone) -> Result<String> {
    let attributes = json!({
        "targetDate": date::parse("targetDate", &input.target_date)?,
        "status": input.status.unwrap_or(MilestoneStatus::Planned) as i64,
    });
    input.part.create(&writer, class::MILESTONE, attributes).await
}

#[derive(Deserialize, JsonSchema)]
struct NewComponent {
    #[serde(flatten)]
    part: NewPart,
    /// A person
    lead: Option<Id>,
}

const CREATE_COMPONENT: About = About {
    name: "create_component",
    toolset: toolset::PROJECTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Adds a component to a project, unless it has one with that label.",
};

async fn create_component(writer: Writer, input: NewComponent) -> Result<String> {
    let people = writer.people().await?;
    let lead = input.lead.map(|lead| people.pick(&lead)).transpose()?;
    let attributes = json!({"lead": lead.map(|person| &person.id)});
    input.part.create(&writer, class::COMPONENT, attributes).await
}
