//! Changing milestones and components, and moving their issues on.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::field_changes::FieldChanges;
use super::planning::MilestoneStatus;
use crate::Result;
use crate::input::{date, name};
use crate::markup::Node;
use crate::model::{Doc, class};
use crate::tools::issues::choices::Part;
use crate::tools::text::draft::Sources;
use crate::tools::{Registry, show, toolset};
use crate::workspace::{Find, Workspace};
use crate::write::{Action, Step, Writer};

pub(crate) fn register(registry: &mut Registry) {
    registry.add(UPDATE_MILESTONE, update_milestone);
    registry.add(UPDATE_COMPONENT, update_component);
}

/// The issues that have a milestone or component.
pub(crate) async fn issues_of(workspace: &Workspace, kind: Part, part: &Doc) -> Result<Vec<Doc>> {
    let query = json!({"space": part.space(), kind.noun(): part.id()});
    let mut issues = workspace.find_every(Find::new(class::ISSUE, query)).await?;
    issues.sort_by_key(|issue| issue.integer("number"));
    Ok(issues)
}

/// The steps that give `issues` another milestone or component, or none.
pub(crate) fn reassign(issues: &[Doc], kind: Part, to: Option<&Doc>) -> Vec<Step> {
    issues.iter().map(|issue| Step::update(issue, json!({kind.noun(): to.map(Doc::id)}))).collect()
}

/// The part among `all` that takes over the issues of `old`. `none` names none.
pub(crate) fn successor<'a>(
    kind: Part,
    given: &str,
    all: &'a [Doc],
    old: &Doc,
) -> Result<Option<&'a Doc>> {
    if name::is_none(given) {
        return Ok(None);
    }
    let successor = name::pick(kind.noun(), given, all)?;
    if successor.id() == old.id() {
        return Err(ToolError::validation(format!(
            "The issues must go to another {}.",
            kind.noun()
        )));
    }
    Ok(Some(successor))
}

/// `2 issues → milestone Summer`, or nothing for no issues.
pub(crate) fn reassignment(issues: &[Doc], noun: &str, kind: Part, to: Option<&Doc>) -> String {
    let place = to.map_or(format!("no {}", kind.noun()), |to| {
        format!("{} {}", kind.noun(), to.text("label"))
    });
    let text = format!("\n{} → {place}", show::counted_list(issues, noun, "identifier"));
    show::when(!issues.is_empty(), &text).to_owned()
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PartUpdate {
    project_identifier: Id,
    label: Id,
    new_label: Option<Id>,
    description: Option<String>,
}

impl PartUpdate {
    /// The changes that milestones and components share, and all of that kind in the project.
    async fn begin(&self, writer: &Writer, kind: Part) -> Result<(FieldChanges, Vec<Doc>)> {
        let project = writer.project(&self.project_identifier).await?;
        let all = writer.parts(kind.class(), project.id()).await?;
        let part = writer.pick_for_update(kind.noun(), &self.label, &all)?;
        writer.may(Action::Update, &part).await?;
        let mut changes = FieldChanges::of(&part);
        if let Some(label) = &self.new_label {
            changes.rename("label", label, &all)?;
        }
        if let Some(text) = &self.description {
            let before = Node::from_value(part.get("description"));
            let sources = Sources { before: Some(&before), ..Sources::default() };
            let draft = writer.draft(text, sources).await?;
            if writer.markdown(&draft.markup) != writer.markdown(&before) {
                changes.replace("description", &draft);
            }
        }
        Ok((changes, all))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct MilestoneUpdate {
    #[serde(flatten)]
    part: PartUpdate,
    target_date: Option<Id>,
    status: Option<MilestoneStatus>,
    /// Another milestone, or `none`
    move_open_issues_to: Option<Id>,
    /// Only say what would change
    dry_run: Option<bool>,
}

const UPDATE_MILESTONE: About = About {
    name: "update_milestone",
    toolset: toolset::PLANNING,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Changes a milestone. To close a sprint, set `status` and `moveOpenIssuesTo`.",
};

async fn update_milestone(writer: Writer, input: MilestoneUpdate) -> Result<String> {
    let kind = Part::Milestone;
    let (mut changes, all) = input.part.begin(&writer, kind).await?;
    if let Some(text) = &input.target_date {
        changes.set(
            "targetDate",
            "targetDate",
            date::parse("targetDate", text)?,
            date::day_or_minute,
        );
    }
    if let Some(status) = input.status {
        changes.set("status", "status", status as i64, MilestoneStatus::name);
    }
    let mut open = Vec::new();
    let mut next = None;
    if let Some(given) = &input.move_open_issues_to {
        next = successor(kind, given, &all, changes.doc())?;
        let workflows = writer.workflows().await?;
        open = issues_of(&writer, kind, changes.doc()).await?;
        open.retain(|issue| workflows.is_open(issue));
    }
    let moved = reassignment(&open, "open issue", kind, next);
    if input.dry_run == Some(true) {
        return Ok(format!("{}{}{moved}", show::DRY_RUN, changes.described("Would update")));
    }
    writer.apply_all(reassign(&open, kind, next)).await?;
    Ok(changes.apply(&writer).await? + &moved)
}

#[derive(Deserialize, JsonSchema)]
struct ComponentUpdate {
    #[serde(flatten)]
    part: PartUpdate,
    /// A person, or `none`
    lead: Option<Id>,
}

const UPDATE_COMPONENT: About = About {
    name: "update_component",
    toolset: toolset::PLANNING,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Changes a component's label, description or lead.",
};

async fn update_component(writer: Writer, input: ComponentUpdate) -> Result<String> {
    let (mut changes, _) = input.part.begin(&writer, Part::Component).await?;
    if let Some(given) = &input.lead {
        changes.set_person("lead", given, &*writer.people().await?)?;
    }
    changes.apply(&writer).await
}
