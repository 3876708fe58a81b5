//! Labels, which belong to the workspace, and their use on issues.

use hawser_core::{About, Effect, Id, Reach};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::field_changes::FieldChanges;
use crate::Result;
use crate::input::{colour, name};
use crate::model::{Doc, any_of, class};
use crate::tools::show::{self, Paged, row};
use crate::tools::{Registry, toolset};
use crate::workspace::{Find, Workspace};
use crate::write::{Action, Step, Writer};

pub(crate) fn register(registry: &mut Registry) {
    registry.add(LIST_LABELS, list_labels);
    registry.add(CREATE_LABEL, create_label);
    registry.add(UPDATE_LABEL, update_label);
    registry.add(ADD_LABEL, add_label);
    registry.add(REMOVE_LABEL, remove_label);
}

pub(crate) fn all() -> Find {
    Find::new(class::LABEL, json!({"targetClass": class::ISSUE})).ascending("title")
}

/// The condition for the id of any label that `given` names. Two can have one title.
pub(crate) async fn any_named(workspace: &Workspace, given: &str) -> Result<Value> {
    let labels = workspace.find(all()).await?;
    Ok(any_of(name::all("label", given, &labels)?.into_iter().map(Doc::id)))
}

/// The uses of `label` that this account can see and change, which leaves out archived projects.
pub(crate) async fn uses(workspace: &Workspace, label: &Doc) -> Result<Vec<Doc>> {
    workspace.find_every(Find::new(class::LABEL_USE, json!({"tag": label.id()}))).await
}

/// The step that puts a label on an issue, unless it is there.
pub(crate) fn attach(writer: &Writer, issue: &Doc, label: &Doc) -> Step {
    let key = format!("{}{}", issue.id(), label.id());
    let new = writer.new_attached(class::LABEL_USE, &key, issue, "labels");
    let attributes =
        json!({"tag": label.id(), "title": label.text("title"), "color": label.integer("color")});
    Step::create(&new, attributes)
        .unless(Find::attached(class::LABEL_USE, issue).and("tag", label.id()))
}

/// The `known` label or else a new one with this title, and whether this call made it.
pub(crate) async fn ensure(
    writer: &Writer,
    known: Option<&Doc>,
    title: &str,
    colour: Option<&str>,
) -> Result<(Doc, bool)> {
    let colour = colour::choose(colour, title)?;
    let new = writer.new_object(class::LABEL, title, "core:space:Workspace");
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
    let address = writer.url_line(&label);
    Ok(format!("{}\n{}{address}", show::created_or_found("label", is_new), label_row(&label)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Update {
    label_name: Id,
    /// The new title
    title: Option<Id>,
    /// Hex; the nearest of Huly's colours is used
    color: Option<Id>,
}

const UPDATE_LABEL: About = About {
    name: "update_label",
    toolset: toolset::PLANNING,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Renames or recolours a label, on every issue that has it too.",
};

async fn update_label(writer: Writer, input: Update) -> Result<String> {
    let labels = writer.find(all()).await?;
    let label = writer.pick_for_update("label", &input.label_name, &labels)?;
    let mut changes = FieldChanges::of(&label);
    if let Some(title) = &input.title {
        changes.rename("title", title, &labels)?;
    }
    if let Some(hex) = &input.color {
        let place = colour::choose(Some(hex), "")?;
        changes.set("color", "color", place, |it| colour::shown(it.as_i64().unwrap_or_default()));
    }
    // Each use has a copy of the title and colour. The copies go first, so that a call that is cut
    // off can be made again under the old title.
    writer.may(Action::Update, &label).await?;
    let copied = changes.fields();
    if !copied.is_empty() {
        let uses = uses(&writer, &label).await?;
        writer
            .apply_all(uses.iter().map(|it| Step::update(it, copied.clone().into())).collect())
            .await?;
    }
    changes.apply(&writer).await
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
    writer.may(Action::Update, &issue).await?;
    let meant = name::all("label", &input.label_name, &labels).unwrap_or_default();
    let (label, is_new) = ensure(&writer, meant.first().copied(), &input.label_name, None).await?;
    let identifier = issue.text("identifier");
    let title = label.text("title");
    Ok(match writer.apply(attach(&writer, &issue, &label)).await? {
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
    let (issue, labels) =
        tokio::try_join!(writer.issue(&input.identifier), any_named(&writer, &input.label_name))?;
    let uses = writer.find(Find::attached(class::LABEL_USE, &issue).and("tag", labels)).await?;
    for label_use in &uses {
        writer.apply(Step::remove(label_use)).await?;
    }
    let identifier = issue.text("identifier");
    Ok(match uses.first() {
        Some(label) => format!("Removed the label '{}' from {identifier}.", label.text("title")),
        None => format!("{identifier} does not have the label '{}'.", input.label_name),
    })
}
