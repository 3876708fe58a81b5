//! A project's milestones and components.

use hawser_core::{About, Effect, Id, Reach};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::show::{self, Paged, row};
use super::{Registry, spaces, toolset};
use crate::Result;
use crate::input::{date, name};
use crate::model::{Doc, class};
use crate::workspace::{Find, Workspace};
use crate::write::Writer;

pub(super) fn register(registry: &mut Registry) {
    registry.add(LIST_MILESTONES, list_milestones);
    registry.add(CREATE_MILESTONE, create_milestone);
    registry.add(LIST_COMPONENTS, list_components);
    registry.add(CREATE_COMPONENT, create_component);
}

impl Workspace {
    /// A project's milestones or components.
    pub(super) async fn parts(&self, class: &str, project: &str) -> Result<Vec<Doc>> {
        self.find(Find::new(class, json!({"space": project})).ascending("label")).await
    }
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
enum MilestoneStatus {
    Planned,
    InProgress,
    Completed,
    Canceled,
}

fn milestone_row(milestone: &Doc) -> String {
    let stages = [
        MilestoneStatus::Planned,
        MilestoneStatus::InProgress,
        MilestoneStatus::Completed,
        MilestoneStatus::Canceled,
    ];
    let stage = stages.into_iter().find(|stage| *stage as i64 == milestone.integer("status"));
    let stage = stage.map(|stage| format!("{stage:?}")).unwrap_or_default();
    let target = show::tagged("target", &date::day(milestone.get("targetDate")));
    row([milestone.text("label"), &stage, &target, &show::tagged("id", milestone.id())])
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
        all.iter().map(milestone_row),
    )
}

async fn component_rows(workspace: &Workspace, components: &[Doc]) -> Result<Vec<String>> {
    let leads = components.iter().map(|component| component.text("lead")).collect();
    let people = workspace.people().await?.including(workspace, leads).await?;
    let describe = |it: &Doc| {
        let lead = show::tagged("lead", people.name(it.text("lead")));
        let description = show::summary(&workspace.inline_text(it, "description"));
        row([it.text("label"), &lead, &show::tagged("id", it.id()), &description])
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
    /// A sentence on what happened, and the part that is there now.
    async fn create(
        &self,
        writer: &Writer,
        class: &str,
        mut attributes: Value,
    ) -> Result<(String, Doc)> {
        let description = writer.markup(self.description.as_deref().unwrap_or_default())?;
        attributes["label"] = (*self.label).into();
        attributes["description"] = description.to_stored().into();
        attributes["comments"] = 0.into();
        attributes["attachments"] = 0.into();
        let project = spaces::in_use(writer.project(&self.project_identifier).await?)?;
        let new = writer.new_object(class, "", project.id());
        let duplicate = Find::new(class, json!({"space": project.id(), "label": *self.label}));
        let part = match name::existing(&self.label, &writer.parts(class, project.id()).await?) {
            Some(part) => part.clone(),
            None => writer.create_unique(new.clone(), attributes, duplicate).await?,
        };
        let outcome = if part.id() == new.id() {
            "Created in"
        } else {
            "Nothing changed: it already exists in"
        };
        Ok((format!("{outcome} {}:", project.text("identifier")), part))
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
    let (outcome, milestone) = input.part.create(&writer, class::MILESTONE, attributes).await?;
    Ok(format!("{outcome}\n{}", milestone_row(&milestone)))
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
    let (outcome, component) = input.part.create(&writer, class::COMPONENT, attributes).await?;
    Ok(format!("{outcome}\n{}", component_rows(&writer, &[component]).await?.concat()))
}
