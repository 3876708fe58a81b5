//! Comments on issues, which are messages like those in a channel.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Registry, show, toolset};
use crate::Result;
use crate::input::date;
use crate::model::{Doc, class};
use crate::workspace::{Find, Page, Workspace};
use crate::write::{Step, Writer};

pub(super) fn register(registry: &mut Registry) {
    registry.add(LIST_COMMENTS, list_comments);
    registry.add(ADD_COMMENT, add_comment);
    registry.add(UPDATE_COMMENT, update_comment);
    registry.add(DELETE_COMMENT, delete_comment);
}

/// The newest messages on `parent` before `cursor`, and their text from oldest to newest.
pub(super) async fn messages(
    workspace: &Workspace,
    parent: &Doc,
    limit: usize,
    cursor: Option<&str>,
) -> Result<(Page, String)> {
    let find = Find::attached(class::MESSAGE, parent);
    let (mut page, people) =
        tokio::try_join!(workspace.page(find, "createdOn", limit, cursor), workspace.people())?;
    let people = people.including(workspace, page.rows.iter().map(author).collect()).await?;
    let describe = |message: &Doc| {
        let head = show::row([
            people.name(author(message)),
            &date::minute(message.get("createdOn")),
            &show::tagged("id", message.id()),
            show::when(message.integer("editedOn") > 0, "edited"),
            &show::count(message.integer("replies"), "thread message"),
            &show::count(message.integer("attachments"), "attachment"),
        ]);
        // Indented, so that no text can pass for another person's message.
        format!("{head}\n  {}", workspace.inline_text(message, "message").replace('\n', "\n  "))
    };
    let mut texts: Vec<_> = page.rows.iter().map(describe).collect();
    texts.truncate(show::fitting(&texts));
    page.rows.truncate(texts.len());
    texts.reverse();
    Ok((page, texts.join("\n")))
}

fn author(message: &Doc) -> &str {
    message.get("createdBy").as_str().unwrap_or(message.text("modifiedBy"))
}

/// The section of `get_issue`.
pub(super) async fn latest(workspace: &Workspace, issue: &Doc, most: usize) -> Result<String> {
    let (page, text) = messages(workspace, issue, most, None).await?;
    let rest = show::when(page.cursor().is_some(), "; list_comments gives the earlier ones");
    Ok(show::section(&format!("Comments ({}{rest})", page.total), &text))
}

/// The stored form of a message.
pub(super) fn body(workspace: &Workspace, markdown: &str) -> Result<String> {
    let markup = workspace.markup(markdown)?;
    if markup.is_blank() {
        return Err(ToolError::validation("'message' must not be empty."));
    }
    Ok(markup.to_stored())
}

/// Adds a message to a collection of `parent`, and gives its id.
pub(super) async fn post(
    writer: &Writer,
    parent: &Doc,
    collection: &str,
    markdown: &str,
) -> Result<String> {
    let new = writer.new_attached(class::MESSAGE, "", parent, collection);
    writer
        .apply(Step::create(&new, json!({"message": body(writer, markdown)?, "attachments": 0})))
        .await?;
    Ok(new.id().to_owned())
}

#[derive(Deserialize, JsonSchema)]
struct List {
    identifier: Id,
    #[serde(default = "show::limit::<20>")]
    #[schemars(range(min = 1, max = 100))]
    limit: usize,
    cursor: Option<Id>,
}

const LIST_COMMENTS: About = About {
    name: "list_comments",
    toolset: toolset::ISSUES,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Shows an issue's latest comments in time order, with authors and ids.",
};

async fn list_comments(workspace: Workspace, input: List) -> Result<String> {
    let issue = workspace.issue(&input.identifier).await?;
    let (page, text) = messages(&workspace, &issue, input.limit, input.cursor.as_deref()).await?;
    Ok(show::page(&format!("Comments on {}", issue.text("identifier")), &page, &text))
}

#[derive(Deserialize, JsonSchema)]
struct Add {
    identifier: Id,
    message: String,
}

const ADD_COMMENT: About = About {
    name: "add_comment",
    toolset: toolset::ISSUES,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Comments on an issue.",
};

async fn add_comment(writer: Writer, input: Add) -> Result<String> {
    let issue = writer.issue(&input.identifier).await?;
    let id = post(&writer, &issue, "comments", &input.message).await?;
    Ok(format!("Commented on {} · id {id}", issue.text("identifier")))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Comment {
    identifier: Id,
    comment_id: Id,
}

impl Comment {
    /// The comment, and its name for a result.
    async fn find(&self, workspace: &Workspace) -> Result<(Doc, String)> {
        let issue = workspace.issue(&self.identifier).await?;
        let kind = format!("comment on {}", issue.text("identifier"));
        let comment = workspace
            .require(&kind, &self.comment_id, Find::attached(class::MESSAGE, &issue))
            .await?;
        Ok((comment, format!("{kind} · id {}", self.comment_id)))
    }
}

#[derive(Deserialize, JsonSchema)]
struct Update {
    #[serde(flatten)]
    comment: Comment,
    message: String,
}

const UPDATE_COMMENT: About = About {
    name: "update_comment",
    toolset: toolset::ISSUES,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Replaces the text of one of your comments.",
};

async fn update_comment(writer: Writer, input: Update) -> Result<String> {
    let (comment, name) = input.comment.find(&writer).await?;
    // Huly's server would accept it, and show the new words under the other person's name.
    let by = author(&comment);
    if by != writer.me.social_id && writer.me.identities.iter().all(|own| own.id() != by) {
        return Err(ToolError::invalid_state(
            "Someone else wrote that comment, so it cannot be edited.",
        )
        .hint("Answer it with add_comment."));
    }
    let fields = json!({"message": body(&writer, &input.message)?, "editedOn": date::now()});
    writer.apply(Step::update(&comment, fields)).await?;
    Ok(format!("Updated the {name}"))
}

const DELETE_COMMENT: About = About {
    name: "delete_comment",
    toolset: toolset::ISSUES,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Deletes a comment for good, with its replies.",
};

async fn delete_comment(writer: Writer, input: Comment) -> Result<String> {
    let (comment, name) = input.find(&writer).await?;
    let others = show::also_deleted([
        show::count(comment.integer("replies"), "thread message"),
        show::count(comment.integer("attachments"), "attachment"),
    ]);
    writer.remove(&comment, format!("Deleted the {name}\n{others}")).await
}
