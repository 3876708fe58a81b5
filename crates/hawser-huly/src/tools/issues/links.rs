//! Links between issues: relations, blockers, parents and documents.

use std::collections::{HashMap, HashSet};

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;
use crate::model::{Doc, NO_PARENT_ISSUE, any_of, class};
use crate::tools::{Registry, toolset};
use crate::workspace::Find;
use crate::write::{Step, Writer};

pub(crate) fn register(registry: &mut Registry) {
    registry.add(ADD_RELATION, add_relation);
    registry.add(ADD_BLOCKED_BY, add_blocked_by);
    registry.add(LINK_DOCUMENT, link_document);
    registry.add(REMOVE_RELATION, remove_relation);
    registry.add(SET_PARENT, set_parent);
}

/// The `parents` of a child of `parent`: nearest first.
pub(crate) fn ancestors_of_child(parent: &Doc) -> Vec<Value> {
    let nearest = json!({
        "parentId": parent.id(),
        "parentTitle": parent.text("title"),
        "identifier": parent.text("identifier"),
        "space": parent.space(),
    });
    [nearest].into_iter().chain(parent.list("parents").iter().cloned()).collect()
}

/// Brings `parents` up to date in every issue below one that has moved or has a new title. The
/// server means to, but on PostgreSQL its query for them finds nothing.
pub(crate) async fn update_ancestors(writer: &Writer, changed: &Doc) -> Result<()> {
    let below = writer.descendants(changed, class::ISSUE, "attachedTo").await?;
    if below.is_empty() {
        return Ok(());
    }
    let root = writer.require("issue", changed.id(), Find::new(class::ISSUE, json!({}))).await?;
    let mut lines = HashMap::from([(root.id().to_owned(), ancestors_of_child(&root))]);
    let mut updates = Vec::new();
    for mut issue in below {
        let line = Value::from(lines.get(issue.text("attachedTo")).cloned().unwrap_or_default());
        if *issue.get("parents") != line {
            updates.push(Step::update(&issue, json!({"parents": line})).bookkeeping());
        }
        issue.0.insert("parents".to_owned(), line);
        lines.insert(issue.id().to_owned(), ancestors_of_child(&issue));
    }
    writer.apply_all(updates).await
}

async fn two_issues(writer: &Writer, first: &str, second: &str) -> Result<(Doc, Doc)> {
    let (first, second) = tokio::try_join!(writer.issue(first), writer.issue(second))?;
    if first.id() == second.id() {
        return Err(ToolError::validation(format!(
            "{} cannot be linked to itself.",
            first.text("identifier")
        )));
    }
    Ok((first, second))
}

/// Adds a link. Returns `false` if `from` had it already.
pub(crate) async fn add(writer: &Writer, from: &Doc, field: &str, to: &Doc) -> Result<bool> {
    if from.ids(field).contains(&to.id()) {
        return Ok(false);
    }
    // The server cannot push onto a null, though it can onto a missing field.
    if from.0.get(field).is_some_and(|list| !list.is_array()) {
        writer.apply(Step::update(from, json!({field: []})).bookkeeping()).await?;
    }
    writer.apply(Step::push(from, field, to.reference(), None)).await
}

/// Refuses a blocker that itself waits for `issue`, directly or through others.
async fn refuse_blocking_cycle(writer: &Writer, issue: &Doc, blocker: &Doc) -> Result<()> {
    let mut seen = HashSet::new();
    let mut level = vec![blocker.clone()];
    while !level.is_empty() {
        if let Some(waiting) = level.iter().find(|it| it.ids("blockedBy").contains(&issue.id())) {
            let [issue, blocker, waiting] =
                [issue, blocker, waiting].map(|it| it.text("identifier"));
            let through =
                if waiting == blocker { String::new() } else { format!(" through {waiting}") };
            return Err(ToolError::validation(format!(
                "{issue} already blocks {blocker}{through}, so each would wait for the other."
            ))
            .hint("Remove that link first, with remove_relation."));
        }
        let next = level.iter().flat_map(|it| it.ids("blockedBy"));
        let query = json!({"_id": any_of(next.filter(|id| seen.insert((*id).to_owned())))});
        level = writer
            .find(Find::new(class::ISSUE, query).fields(&["identifier", "blockedBy"]))
            .await?;
    }
    Ok(())
}

/// Removes a link. Returns `false` if `from` had no such link.
async fn take(writer: &Writer, from: &Doc, field: &str, to: &Doc) -> Result<bool> {
    Ok(from.ids(field).contains(&to.id()) && writer.apply(Step::pull(from, field, to.id())).await?)
}

fn link_result(issue: &Doc, is_new: bool, link: &str, other: &str) -> String {
    format!(
        "{} is {} {link} {other}.",
        issue.text("identifier"),
        if is_new { "now" } else { "already" }
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Relate {
    identifier: Id,
    related_to: Id,
}

const ADD_RELATION: About = About {
    name: "add_relation",
    toolset: toolset::ISSUES,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Marks two issues as related to each other.",
};

async fn add_relation(writer: Writer, input: Relate) -> Result<String> {
    let (issue, other) = two_issues(&writer, &input.identifier, &input.related_to).await?;
    let is_new = add(&writer, &issue, "relations", &other).await?
        | add(&writer, &other, "relations", &issue).await?;
    Ok(link_result(&issue, is_new, "related to", other.text("identifier")))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Block {
    identifier: Id,
    blocked_by: Id,
}

const ADD_BLOCKED_BY: About = About {
    name: "add_blocked_by",
    toolset: toolset::ISSUES,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Marks an issue as blocked by another.",
};

async fn add_blocked_by(writer: Writer, input: Block) -> Result<String> {
    let _edit_lock = writer.shared.edit_lock.lock().await;
    let (issue, blocker) = two_issues(&writer, &input.identifier, &input.blocked_by).await?;
    if !issue.ids("blockedBy").contains(&blocker.id()) {
        refuse_blocking_cycle(&writer, &issue, &blocker).await?;
    }
    let is_new = add(&writer, &issue, "blockedBy", &blocker).await?;
    Ok(link_result(&issue, is_new, "blocked by", blocker.text("identifier")))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct LinkDocument {
    identifier: Id,
    document_id: Id,
}

const LINK_DOCUMENT: About = About {
    name: "link_document",
    toolset: toolset::ISSUES,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Links a document to an issue.",
};

async fn link_document(writer: Writer, input: LinkDocument) -> Result<String> {
    let (issue, document) =
        tokio::try_join!(writer.issue(&input.identifier), writer.document(&input.document_id))?;
    let is_new = add(&writer, &issue, "relations", &document).await?;
    Ok(link_result(
        &issue,
        is_new,
        "linked to the document",
        &format!("'{}'", document.text("title")),
    ))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Unlink {
    identifier: Id,
    related_to: Option<Id>,
    blocked_by: Option<Id>,
    document_id: Option<Id>,
}

const REMOVE_RELATION: About = About {
    name: "remove_relation",
    toolset: toolset::ISSUES,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Undoes add_relation, add_blocked_by or link_document. Give one of the three.",
};

async fn remove_relation(writer: Writer, input: Unlink) -> Result<String> {
    let (link, field, other) = match (&input.related_to, &input.blocked_by, &input.document_id) {
        (Some(given), None, None) => ("related to", "relations", writer.issue(given).await?),
        (None, Some(given), None) => ("blocked by", "blockedBy", writer.issue(given).await?),
        (None, None, Some(given)) => ("linked to", "relations", writer.document(given).await?),
        _ => {
            return Err(ToolError::validation(
                "Give exactly one of 'relatedTo', 'blockedBy' and 'documentId'.",
            ));
        }
    };
    let issue = writer.issue(&input.identifier).await?;
    let mut was_linked = take(&writer, &issue, field, &other).await?;
    if input.related_to.is_some() {
        was_linked |= take(&writer, &other, field, &issue).await?;
    }
    let name = other.get("identifier").as_str().unwrap_or(other.text("title"));
    Ok(format!(
        "{} is {} {link} {name}.",
        issue.text("identifier"),
        if was_linked { "no longer" } else { "not" }
    ))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SetParent {
    identifier: Id,
    parent_identifier: Option<Id>,
}

const SET_PARENT: About = About {
    name: "set_parent",
    toolset: toolset::ISSUES,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Makes an issue a sub-issue of another, or top-level if no parent is given.",
};

async fn set_parent(writer: Writer, input: SetParent) -> Result<String> {
    let _edit_lock = writer.shared.edit_lock.lock().await;
    let (issue, parent) = match &input.parent_identifier {
        Some(given) => {
            two_issues(&writer, &input.identifier, given).await.map(|(a, b)| (a, Some(b)))?
        }
        None => (writer.issue(&input.identifier).await?, None),
    };
    let identifier = issue.text("identifier");
    let target = parent.as_ref().map_or(NO_PARENT_ISSUE, Doc::id);
    let below = writer.descendants(&issue, class::ISSUE, "attachedTo").await?;
    // Checked here, because Huly's server accepts a cycle.
    if below.iter().any(|it| it.id() == target) {
        return Err(ToolError::validation(format!(
            "That issue is below {identifier}, so it cannot be its parent."
        )));
    }
    let is_moved = issue.text("attachedTo") != target;
    if is_moved {
        reattach(&writer, &issue, target).await?;
    }
    if !below.is_empty() {
        update_ancestors(&writer, &issue).await?;
    }
    let place = parent.map_or("a top-level issue, with no parent".to_owned(), |parent| {
        format!("a sub-issue of {}", parent.text("identifier"))
    });
    if !is_moved {
        return Ok(format!("{identifier} is already {place}."));
    }
    let old_parent = issue.get("parents")[0]["identifier"].as_str();
    let before = old_parent.map(|name| format!("\nIts parent was {name}.")).unwrap_or_default();
    Ok(format!("{identifier} is now {place}.{before}"))
}

/// Puts `issue` last among the sub-issues of `parent`, which may be [`NO_PARENT_ISSUE`].
pub(crate) async fn reattach(writer: &Writer, issue: &Doc, parent: &str) -> Result<()> {
    let mut siblings = Find::new(class::ISSUE, json!({"attachedTo": parent}));
    if parent == NO_PARENT_ISSUE {
        siblings = siblings.and("space", issue.space());
    }
    let fields = json!({"attachedTo": parent, "rank": writer.rank_after(siblings).await?});
    // The server takes one off the old parent's counter each time it sees this.
    let unmoved = Find::by_id(class::ISSUE, issue.id()).and("attachedTo", issue.text("attachedTo"));
    if writer.apply(Step::update(issue, fields).provided(unmoved)).await? {
        return Ok(());
    }
    let identifier = issue.text("identifier");
    Err(ToolError::invalid_state(format!("Someone has just moved or deleted {identifier}.")))
}
