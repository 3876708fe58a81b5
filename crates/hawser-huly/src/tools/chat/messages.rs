//! Posting, editing and deleting messages. Comments, chat and replies are all messages to Huly.

use hawser_core::{About, Effect, ErrorCode, Id, Reach, ToolError, suggest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::Result;
use crate::input::date;
use crate::markup::Node;
use crate::model::{Doc, class};
use crate::tools::text::draft::{Files, Sources, TextDraft};
use crate::tools::{Registry, show, toolset};
use crate::workspace::{Find, Workspace};
use crate::write::{Action, Step, Writer};

/// The most characters in an emoji. A family of four takes seven, and a kiss with two skins ten.
const MAX_EMOJI_LENGTH: usize = 12;

pub(crate) fn register(registry: &mut Registry) {
    registry.add(UPDATE_MESSAGE, update_message);
    registry.add(DELETE_MESSAGE, delete_message);
}

/// The class and id of the issue, document or chat that `message` is in.
pub(crate) fn conversation(message: &Doc) -> (&str, &str) {
    match message.class() {
        class::THREAD_MESSAGE => (message.text("objectClass"), message.text("objectId")),
        _ => (message.text("attachedToClass"), message.text("attachedTo")),
    }
}

/// The message or reply with this id in `parent`.
pub(crate) async fn find_in(workspace: &Workspace, parent: &Doc, id: &str) -> Result<Doc> {
    let found = workspace.find_one(Find::by_id(class::MESSAGE, id)).await?;
    found.filter(|message| conversation(message).1 == parent.id()).ok_or_else(|| {
        let kind = match parent.class() {
            class::CHANNEL | class::DIRECT_MESSAGE => "message in",
            _ => "comment on",
        };
        let (parent, id) = (parent.described(), suggest::excerpt(id));
        ToolError::new(ErrorCode::NotFound, format!("No {kind} {parent} has the id '{id}'."))
    })
}

/// The message that starts the thread which `message` is in. A reply has no thread of its own.
pub(crate) async fn thread_root(workspace: &Workspace, message: Doc) -> Result<Doc> {
    if message.class() != class::THREAD_MESSAGE {
        return Ok(message);
    }
    let roots = Find::new(message.text("attachedToClass"), json!({}));
    workspace.require("message", message.text("attachedTo"), roots).await
}

async fn draft(writer: &Writer, markdown: &str, sources: Sources<'_>) -> Result<TextDraft> {
    let mut draft = writer.draft(markdown, sources).await?;
    if draft.markup.is_blank() && !draft.has_files() {
        return Err(ToolError::validation("'message' must not be empty."));
    }
    draft.fit_to_message();
    Ok(draft)
}

/// The arguments of a new message.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NewMessage {
    message: String,
    /// A message's id: replies in its thread
    thread_id: Option<Id>,
    #[serde(flatten)]
    files: Files,
}

impl NewMessage {
    pub(crate) async fn draft(&self, writer: &Writer) -> Result<TextDraft> {
        draft(writer, &self.message, Sources { files: Some(&self.files), ..Sources::default() })
            .await
    }

    /// Adds the message to a collection of `parent`, or to a thread there. Gives the end of the
    /// result, from the new id on.
    pub(crate) async fn post(
        &self,
        writer: &Writer,
        mut draft: TextDraft,
        parent: &Doc,
        collection: &str,
    ) -> Result<String> {
        let mut attributes = json!({"message": draft.markup.to_stored(), "attachments": 0});
        let mut new = match &self.thread_id {
            None => writer.new_attached(class::MESSAGE, "", parent, collection),
            Some(id) => {
                let root = thread_root(writer, find_in(writer, parent, id).await?).await?;
                attributes["objectId"] = parent.id().into();
                attributes["objectClass"] = parent.class().into();
                writer.new_attached(class::THREAD_MESSAGE, "", &root, "replies")
            }
        };
        writer.may(Action::Create, &new).await?;
        draft.upload(writer).await?;
        writer.apply(Step::create(&new, attributes.clone())).await?;
        new.0.extend(Doc::from(attributes).0);
        draft.attach(writer, &new).await?;
        let thread = format!(" · in the thread of {}", new.text("attachedTo"));
        Ok(format!(
            "id {}{}{}{}",
            new.id(),
            show::when(self.thread_id.is_some(), &thread),
            writer.url_line(&new),
            draft.remarks()
        ))
    }
}

/// Replaces the text of `message`, and gives the remarks for the result.
pub(crate) async fn edit(writer: &Writer, message: &Doc, markdown: &str) -> Result<String> {
    writer.may(Action::Update, message).await?;
    let before = Node::from_value(message.get("message"));
    let draft =
        draft(writer, markdown, Sources { before: Some(&before), ..Sources::default() }).await?;
    let fields = json!({"message": draft.markup.to_stored(), "editedOn": date::now()});
    writer.apply(Step::update(message, fields)).await?;
    Ok(draft.remarks())
}

/// Deletes `message`, which the result calls `name`.
pub(crate) async fn delete(writer: &Writer, message: &Doc, name: &str) -> Result<String> {
    let others = show::also_deleted([
        show::count(message.integer("replies"), "thread message"),
        show::count(message.integer("attachments"), "attachment"),
    ]);
    writer.remove(message, format!("Deleted the {name} · id {}\n{others}", message.id())).await
}

async fn by_id(workspace: &Workspace, id: &str) -> Result<Doc> {
    workspace.require("message", id, Find::new(class::MESSAGE, json!({}))).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Update {
    message_id: Id,
    /// The new text
    message: Option<String>,
    /// An emoji, such as 👍
    add_reaction: Option<Id>,
    remove_reaction: Option<Id>,
}

const UPDATE_MESSAGE: About = About {
    name: "update_message",
    toolset: toolset::CHAT,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Edits your own message, comment or reply, or adds or removes your reaction on \
        anyone's.",
};

async fn update_message(writer: Writer, input: Update) -> Result<String> {
    if input.message.is_none() && input.add_reaction.is_none() && input.remove_reaction.is_none() {
        return Err(ToolError::validation("Give 'message', 'addReaction' or 'removeReaction'."));
    }
    input.add_reaction.as_deref().map(check_emoji).transpose()?;
    let message = by_id(&writer, &input.message_id).await?;
    let mut done = Vec::new();
    if let Some(markdown) = &input.message {
        done.push(format!("Replaced its text.{}", edit(&writer, &message, markdown).await?));
    }
    if let Some(emoji) = &input.remove_reaction {
        done.push(remove_reaction(&writer, &message, emoji).await?);
    }
    if let Some(emoji) = &input.add_reaction {
        done.push(add_reaction(&writer, &message, emoji).await?);
    }
    Ok(format!("The {} · id {}\n{}", message.noun(), message.id(), done.join("\n")))
}

/// Refuses words and codes such as `:+1:`, which Huly would show as they are written.
fn check_emoji(emoji: &str) -> Result<()> {
    let is_word = emoji.is_ascii() || emoji.chars().all(char::is_alphanumeric);
    if is_word || emoji.contains(char::is_whitespace) || emoji.chars().count() > MAX_EMOJI_LENGTH {
        let emoji = suggest::excerpt(emoji);
        return Err(ToolError::validation(format!(
            "'addReaction' must be one emoji, such as 👍, not '{emoji}'."
        )));
    }
    Ok(())
}

fn own_reactions(writer: &Writer, message: &Doc, emoji: &str) -> Find {
    let own_ids = writer.me.identities.iter().map(Doc::id).chain([&*writer.me.social_id]);
    let find = Find::attached(class::REACTION, message);
    find.and("emoji", emoji).and("createBy", crate::model::any_of(own_ids))
}

async fn add_reaction(writer: &Writer, message: &Doc, emoji: &str) -> Result<String> {
    let new = writer.new_attached(class::REACTION, "", message, "reactions");
    let attributes = json!({"emoji": emoji, "createBy": writer.me.social_id});
    let step = Step::create(&new, attributes).unless(own_reactions(writer, message, emoji));
    Ok(match writer.apply(step).await? {
        true => format!("Added your {emoji}."),
        false => format!("It already has your {emoji}."),
    })
}

async fn remove_reaction(writer: &Writer, message: &Doc, emoji: &str) -> Result<String> {
    let reactions = writer.find(own_reactions(writer, message, emoji)).await?;
    for reaction in &reactions {
        writer.apply(Step::remove(reaction)).await?;
    }
    let emoji = suggest::excerpt(emoji);
    Ok(match reactions.is_empty() {
        true => format!("It has no {emoji} of yours."),
        false => format!("Removed your {emoji}."),
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Delete {
    message_id: Id,
}

const DELETE_MESSAGE: About = About {
    name: "delete_message",
    toolset: toolset::CHAT,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Deletes a message with its replies and files. This cannot be undone.",
};

async fn delete_message(writer: Writer, input: Delete) -> Result<String> {
    let message = by_id(&writer, &input.message_id).await?;
    delete(&writer, &message, &message.noun()).await
}
