//! Teamspaces, and the tree of documents in each.

use std::collections::{HashMap, HashSet};

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::Result;
use crate::input::name;
use crate::model::{Doc, NO_PARENT_DOCUMENT, ROOT_SPACE, class};
use crate::tools::search::{self, Search};
use crate::tools::show::{self, Paged, row};
use crate::tools::text::draft::{Files, Sources};
use crate::tools::{Registry, toolset};
use crate::workspace::{Find, Workspace};
use crate::write::{Action, Step, Writer};

pub(crate) fn register(registry: &mut Registry) {
    registry.add(LIST_TEAMSPACES, list_teamspaces);
    registry.add(CREATE_TEAMSPACE, create_teamspace);
    registry.add(LIST_DOCUMENTS, list_documents);
    registry.add(SEARCH_DOCUMENTS, search_documents);
    registry.add(CREATE_DOCUMENT, create_document);
    registry.add(RENAME_DOCUMENT, rename_document);
    registry.add(MOVE_DOCUMENT, move_document);
    registry.add(DELETE_DOCUMENT, delete_document);
}

async fn teamspace(workspace: &Workspace, given: &str) -> Result<Doc> {
    let all = workspace.spaces(class::TEAMSPACE, true).await?;
    workspace.as_member("teamspace", name::pick("teamspace", given, &all)?.clone())
}

const LIST_TEAMSPACES: About = About {
    name: "list_teamspaces",
    toolset: toolset::DOCUMENTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the teamspaces, which hold documents.",
};

async fn list_teamspaces(workspace: Workspace, paged: Paged) -> Result<String> {
    let all = workspace.spaces(class::TEAMSPACE, false).await?;
    let rows = all.iter().map(|it| {
        let description = show::summary(it.text("description"));
        row([
            it.text("name"),
            &show::tagged("id", it.id()),
            &workspace.space_flags(it),
            &description,
            &workspace.web_address(it),
        ])
    });
    paged.list("Teamspaces", rows)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NewTeamspace {
    name: Id,
    description: Option<String>,
    #[serde(default)]
    is_private: bool,
}

const CREATE_TEAMSPACE: About = About {
    name: "create_teamspace",
    toolset: toolset::DOCUMENTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Creates a teamspace with you as its owner.",
};

async fn create_teamspace(writer: Writer, input: NewTeamspace) -> Result<String> {
    let new = writer.new_object(class::TEAMSPACE, "", ROOT_SPACE);
    let own = json!({
        "description": input.description.unwrap_or_default(),
        "type": "document:spaceType:DefaultTeamspaceType",
    });
    writer.apply(Step::create(&new, writer.new_space(&input.name, input.is_private, own))).await?;
    writer.apply(Step::mixin(&new, "document:mixin:DefaultTeamspaceTypeData", json!({}))).await?;
    let address = writer.url_line(&new);
    Ok(format!("Created the teamspace {} · id {}{address}", input.name, new.id()))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct List {
    teamspace_id: Id,
    #[serde(flatten)]
    paged: Paged,
}

const LIST_DOCUMENTS: About = About {
    name: "list_documents",
    toolset: toolset::DOCUMENTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Shows a teamspace's documents as a tree, with their ids.",
};

async fn list_documents(workspace: Workspace, input: List) -> Result<String> {
    let teamspace = teamspace(&workspace, &input.teamspace_id).await?;
    let find = Find::new(class::DOCUMENT, json!({"space": teamspace.id()}));
    let mut all = workspace.find(find.fields(&["title", "parent", "rank", "snapshots"])).await?;
    all.sort_by(|left, right| {
        (left.text("rank"), left.id()).cmp(&(right.text("rank"), right.id()))
    });
    let rows = in_tree_order(&all).into_iter().map(|(depth, it)| {
        let snapshots = show::count(it.integer("snapshots"), "snapshot");
        "  ".repeat(depth) + &row([it.text("title"), &show::tagged("id", it.id()), &snapshots])
    });
    input.paged.list(&format!("Documents in {}", teamspace.text("name")), rows)
}

/// Each document once, with its depth. Those whose parent is gone come last.
fn in_tree_order(all: &[Doc]) -> Vec<(usize, &Doc)> {
    let mut children: HashMap<&str, Vec<&Doc>> = HashMap::new();
    for document in all {
        children.entry(document.text("parent")).or_default().push(document);
    }
    let roots = children.remove(NO_PARENT_DOCUMENT).unwrap_or_default();
    let mut stack: Vec<_> =
        roots.into_iter().chain(all).rev().map(|document| (0, document)).collect();
    let mut ordered = Vec::new();
    let mut seen = HashSet::new();
    while let Some((depth, document)) = stack.pop() {
        if seen.insert(document.id()) {
            ordered.push((depth, document));
            let below = children.remove(document.id()).unwrap_or_default();
            stack.extend(below.into_iter().rev().map(|child| (depth + 1, child)));
        }
    }
    ordered
}

const SEARCH_DOCUMENTS: About = About {
    name: "search_documents",
    toolset: toolset::DOCUMENTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Finds documents by words in their title or text.",
};

async fn search_documents(workspace: Workspace, input: Search) -> Result<String> {
    let all = Find::new(class::DOCUMENT, json!({})).fields(&["title", "space"]);
    let (found, teamspaces) = tokio::try_join!(
        search::run(&workspace, &input, all),
        workspace.spaces(class::TEAMSPACE, true)
    )?;
    let describe = |it: &Doc| {
        let home = teamspaces
            .iter()
            .find(|space| space.id() == it.space())
            .map_or("", |space| space.text("name"));
        row([it.text("title"), &show::tagged("id", it.id()), &show::tagged("in", home)])
    };
    Ok(found.shown("Documents", &Vec::from_iter(found.rows.iter().map(describe))))
}

/// The id to store as the parent of a document in `space`.
async fn parent_in(workspace: &Workspace, space: &str, given: Option<&str>) -> Result<String> {
    let Some(given) = given else { return Ok(NO_PARENT_DOCUMENT.to_owned()) };
    let parent = workspace.document(given).await?;
    if parent.space() != space {
        let title = parent.text("title");
        return Err(ToolError::validation(format!(
            "The parent '{title}' is in another teamspace."
        )));
    }
    Ok(parent.id().to_owned())
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Create {
    teamspace_id: Id,
    title: Id,
    parent_id: Option<Id>,
    markdown: Option<String>,
    #[serde(flatten)]
    files: Files,
}

const CREATE_DOCUMENT: About = About {
    name: "create_document",
    toolset: toolset::DOCUMENTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Creates a document, under another if `parentId` is given.",
};

async fn create_document(writer: Writer, input: Create) -> Result<String> {
    let sources = Sources { files: Some(&input.files), ..Sources::default() };
    let mut draft = writer.draft(input.markdown.as_deref().unwrap_or_default(), sources).await?;
    let teamspace = teamspace(&writer, &input.teamspace_id).await?;
    let new = writer.new_object(class::DOCUMENT, "", teamspace.id());
    writer.may(Action::Create, &new).await?;
    let attributes = json!({
        "title": *input.title,
        "parent": parent_in(&writer, teamspace.id(), input.parent_id.as_deref()).await?,
        "rank": writer.last_rank(&new).await?,
        "content": writer.create_text(&new, "content", &draft.markup).await?,
        "attachments": 0, "embeddings": 0, "labels": 0, "comments": 0, "references": 0,
    });
    draft.upload(&writer).await?;
    writer.apply(Step::create(&new, attributes)).await?;
    draft.attach(&writer, &new).await?;
    Ok(format!(
        "Created the document {} in {} · id {}{}{}",
        input.title,
        teamspace.text("name"),
        new.id(),
        writer.url_line(&new),
        draft.remarks()
    ))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Rename {
    document_id: Id,
    title: Id,
}

const RENAME_DOCUMENT: About = About {
    name: "rename_document",
    toolset: toolset::DOCUMENTS,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Changes a document's title.",
};

async fn rename_document(writer: Writer, input: Rename) -> Result<String> {
    let document = writer.document(&input.document_id).await?;
    writer.apply(Step::update(&document, json!({"title": *input.title}))).await?;
    Ok(format!("Renamed '{}' to '{}' · id {}", document.text("title"), input.title, document.id()))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Move {
    document_id: Id,
    parent_id: Option<Id>,
}

const MOVE_DOCUMENT: About = About {
    name: "move_document",
    toolset: toolset::DOCUMENTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Moves a document under another in its teamspace, or to the top if no parent is \
        given.",
};

async fn move_document(writer: Writer, input: Move) -> Result<String> {
    let _edit_lock = writer.shared.edit_lock.lock().await;
    let document = writer.document(&input.document_id).await?;
    let (parent, below) = tokio::try_join!(
        parent_in(&writer, document.space(), input.parent_id.as_deref()),
        writer.descendants(&document, class::DOCUMENT, "parent"),
    )?;
    if below.iter().chain([&document]).any(|it| it.id() == parent) {
        return Err(ToolError::validation("A document cannot go under itself or one below it."));
    }
    if document.text("parent") != parent {
        let siblings =
            Find::new(class::DOCUMENT, json!({"space": document.space(), "parent": parent}));
        let fields = json!({"parent": parent, "rank": writer.rank_after(siblings).await?});
        writer.apply(Step::update(&document, fields)).await?;
    }
    let place = if input.parent_id.is_some() {
        format!("under {parent}")
    } else {
        "at the top level".to_owned()
    };
    Ok(format!("'{}' is {place} · id {}", document.text("title"), document.id()))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Delete {
    document_id: Id,
}

const DELETE_DOCUMENT: About = About {
    name: "delete_document",
    toolset: toolset::DOCUMENTS,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Deletes a document with all the documents below it. Only its creator or a \
        workspace owner may. This cannot be undone.",
};

async fn delete_document(writer: Writer, input: Delete) -> Result<String> {
    let document = writer.document(&input.document_id).await?;
    let below = writer.descendants(&document, class::DOCUMENT, "parent").await?;
    let others = show::also_deleted([
        show::counted_list(&below, "child document", "title"),
        show::total(&document, &below, "comments", "comment"),
        show::total(&document, &below, "attachments", "attachment"),
    ]);
    let result =
        format!("Deleted the document {} · id {}\n{others}", document.text("title"), document.id());
    writer.remove(&document, result).await
}
