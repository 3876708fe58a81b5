//! Labels, which belong to the workspace, and their use on issues.

use hawser_core::{About, Effect, Id, Reach};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::show::{self, Paged, row};
use super::{Registry, toolset};
use crate::Result;
use crate::input::{colour, name};
use crate::model::{Doc, any_of, class};
use crate::workspace::{Find, Workspace};
use crate::write::{Step, Writer};

pub(super) fn register(registry: &mut Registry) {
    registry.add(LIST_LABELS, list_labels);
    registry.add(CREATE_LABEL, create_label);
    registry.add(ADD_LABEL, add_label);
    registry.add(REMOVE_LABEL, remove_label);
}

fn all() -> Find {
    Find::new(class::LABEL, json!({"targetClass": class::ISSUE})).ascending("title")
}

pub(super) async fn pick_all(workspace: &Workspace, names: &[Id]) -> Result<Vec<Doc>> {
    let labels = if names.is_empty() { Vec::new() } else { workspace.find(all()).await? };
    let mut picked: Vec<Doc> = Vec::new();
    for given in names {
        let label = name::pick("label", given, &labels)?;
        if picked.iter().all(|known| known.id() != label.id()) {
            picked.push(label.clone());
        }
    }
    Ok(picked)
}

/// Every use of the label that `given` names, in `project` or anywhere.
pub(super) async fn uses(
    workspace: &Workspace,
    given: &str,
    project: Option<&Doc>,
) -> Result<Vec<Doc>> {
    let find = uses_of(workspace, given).await?.fields(&["attachedTo"]);
    workspace
        .find(project.into_iter().fold(find, |find, project| find.and("space", project.id())))
        .await
}

async fn uses_of(workspace: &Workspace, given: &str) -> Result<Find> {
    let labels = workspace.find(all()).await?;
    let meant = name::all("label", given, &labels)?;
    Ok(Find::new(class::LABEL_USE, json!({"tag": any_of(meant.into_iter().map(Doc::id))}))
        .with_archived())
}

/// Puts a label on an issue. Returns `false` if the issue had it already.
pub(super) async fn attach(writer: &Writer, issue: &Doc, label: &Doc) -> Result<bool> {
    let new = writer.new_attached(class::LABEL_USE, label.id(), issue, "labels");
    let attributes =
        json!({"tag": label.id(), "title": label.text("title"), "color": label.integer("color")});
    let duplicate = Find::attached(class::LABEL_USE, issue).and("tag", label.id());
    writer.apply(Step::create(&new, attributes).unless(duplicate)).await
}

/// The `known` label or else a new one with this title, and whether this call made it.
async fn ensure(
    writer: &Writer,
    known: Option<&Doc>,
    title: &str,
    colour: Option<&str>,
) -> Result<(Doc, bool)> {
    let colour = colour::choose(colour, title)?;
    let new = writer.new_object(class::LABEL, "", "core:space:Workspace");
    let label = match known {
        Some(label) => label.clone(),
        None => {
            let usual = writer
                .find_one(Find::by_id(class::LABEL_CATEGORY, "tracker:category:Other"))
                .await?;
            let attributes = json!({
                "title": title,
                "description": "",
                "targetClass": class::ISSUE,
                "color": colour,
                "category": usual.as_ref().map_or("tags:category:NoCategory", Doc::id),
            });
            writer.create_unique(new.clone(), attributes, all().and("title", title)).await?
        }
    };
    let is_new = label.id() == new.id();
    Ok((label, is_new))
}

fn label_row(label: &Doc) -> String {
    let colour = colour::shown(label.integer("color"));
    let uses = show::count(label.integer("refCount"), "use");
    row([label.text("title"), &colour, &uses, &show::tagged("id", label.id())])
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct List {
    #[expect(dead_code, reason = "accepted for the callers that send it")]
    project_identifier: Option<Id>,
    #[serde(flatten)]
    paged: Paged,
}

const LIST_LABELS: About = About {
    name: "list_labels",
    toolset: toolset::ISSUES,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the issue labels. All projects share them, so `projectIdentifier` has no \
        effect.",
};

async fn list_labels(workspace: Workspace, input: List) -> Result<String> {
    input.paged.list("Labels", workspace.find(all()).await?.iter().map(label_row))
}

#[derive(Deserialize, JsonSchema)]
struct Create {
    title: Id,
    /// Hex; the nearest of Huly's colours is used
    color: Option<Id>,
}

const CREATE_LABEL: About = About {
    name: "create_label",
    toolset: toolset::ISSUES,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Creates an issue label, unless one has that title.",
};

async fn create_label(writer: Writer, input: Create) -> Result<String> {
    let labels = writer.find(all()).await?;
    let known = name::existing(&input.title, &labels);
    let (label, is_new) = ensure(&writer, known, &input.title, input.color.as_deref()).await?;
    Ok(format!("{}\n{}", show::created_or_found("label", is_new), label_row(&label)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OnIssue {
    identifier: Id,
    label_name: Id,
}

const ADD_LABEL: About = About {
    name: "add_label",
    toolset: toolset::ISSUES,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Puts a label on an issue, creating the label if it is new.",
};

async fn add_label(writer: Writer, input: OnIssue) -> Result<String> {
    let (issue, labels) = tokio::try_join!(writer.issue(&input.identifier), writer.find(all()))?;
    let meant = name::all("label", &input.label_name, &labels).unwrap_or_default();
    let (label, is_new) = ensure(&writer, meant.first().copied(), &input.label_name, None).await?;
    let identifier = issue.text("identifier");
    let title = label.text("title");
    Ok(match attach(&writer, &issue, &label).await? {
        true => format!("Added the {}label '{title}' to {identifier}.", show::when(is_new, "new ")),
        false => format!("{identifier} already has the label '{title}'."),
    })
}

const REMOVE_LABEL: About = About {
    name: "remove_label",
    toolset: toolset::ISSUES,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Takes a label off an issue.",
};

async fn remove_label(writer: Writer, input: OnIssue) -> Result<String> {
    let (issue, uses) =
        tokio::try_join!(writer.issue(&input.identifier), uses_of(&writer, &input.label_name))?;
    let uses = writer.find(uses.and("attachedTo", issue.id())).await?;
    for label_use in &uses {
        writer.apply(Step::remove(label_use)).await?;
    }
    let identifier = issue.text("identifier");
    Ok(match uses.first() {
        Some(label) => format!("Removed the label '{}' from {identifier}.", label.text("title")),
        None => format!("{identifier} does not have the label '{}'.", input.label_name),
    })
}
