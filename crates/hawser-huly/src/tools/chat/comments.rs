//! Comments on issues and documents, which are messages like those in a channel.

use hawser_core::{About, Effect, Id, Reach};
use schemars::JsonSchema;
use serde::Deserialize;

use super::message_list::{self, Position};
use super::messages::{self, NewMessage};
use crate::Result;
use crate::model::Doc;
use crate::tools::target::Target;
use crate::tools::{Registry, show, toolset};
use crate::workspace::Workspace;
use crate::write::Writer;

pub(crate) fn register(registry: &mut Registry) {
    registry.add(LIST_COMMENTS, list_comments);
    registry.add(ADD_COMMENT, add_comment);
    registry.add(UPDATE_COMMENT, update_comment);
    registry.add(DELETE_COMMENT, delete_comment);
}

/// The section of `get_issue`.
pub(crate) async fn latest(workspace: &Workspace, issue: &Doc, most: usize) -> Result<String> {
    let (page, text) = message_list::latest(workspace, issue, most).await?;
    let rest = show::when(page.cursor().is_some(), "; list_comments gives the earlier ones");
    Ok(show::section(&format!("Comments ({}{rest})", page.total), &text))
}

#[derive(Deserialize, JsonSchema)]
struct List {
    #[serde(flatten)]
    target: Target,
    #[serde(default = "show::limit::<20>")]
    #[schemars(range(min = 1, max = 100))]
    limit: usize,
    #[serde(flatten)]
    position: Position,
}

const LIST_COMMENTS: About = About {
    name: "list_comments",
    toolset: toolset::ISSUES,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Shows the latest comments on an issue or document in time order, with their \
        latest replies.",
};

async fn list_comments(workspace: Workspace, input: List) -> Result<String> {
    let parent = input.target.require(&workspace).await?;
    let heading = format!("Comments on {}", parent.described());
    input.position.show(&workspace, &parent, &heading, input.limit).await
}

#[derive(Deserialize, JsonSchema)]
struct Add {
    #[serde(flatten)]
    target: Target,
    #[serde(flatten)]
    message: NewMessage,
}

const ADD_COMMENT: About = About {
    name: "add_comment",
    toolset: toolset::ISSUES,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Comments on an issue or document, or replies to a comment.",
};

async fn add_comment(writer: Writer, input: Add) -> Result<String> {
    let parent = input.target.require(&writer).await?;
    let draft = input.message.draft(&writer).await?;
    let posted = input.message.post(&writer, draft, &parent, "comments").await?;
    Ok(format!("Commented on {} · {posted}", parent.described()))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Comment {
    #[serde(flatten)]
    target: Target,
    comment_id: Id,
}

impl Comment {
    /// The comment or reply, and its name for a result.
    async fn find(&self, workspace: &Workspace) -> Result<(Doc, String)> {
        let parent = self.target.require(workspace).await?;
        let comment = messages::find_in(workspace, &parent, &self.comment_id).await?;
        let name = format!("{} on {}", comment.noun(), parent.described());
        Ok((comment, name))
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
    let remarks = messages::edit(&writer, &comment, &input.message).await?;
    Ok(format!("Updated the {name} · id {}{remarks}", comment.id()))
}

const DELETE_COMMENT: About = About {
    name: "delete_comment",
    toolset: toolset::ISSUES,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Deletes a comment with its replies. This cannot be undone.",
};

async fn delete_comment(writer: Writer, input: Comment) -> Result<String> {
    let (comment, name) = input.find(&writer).await?;
    messages::delete(&writer, &comment, &name).await
}
