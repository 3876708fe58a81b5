//! Showing messages, whether comments or chat, with their replies, files and reactions.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use hawser_core::{Id, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::messages;
use crate::Result;
use crate::input::date;
use crate::model::{Doc, any_of, class};
use crate::tools::show::{self, PAGE_BYTES, Paged};
use crate::workspace::{Find, Page, People, Workspace};

/// How many of a message's replies a list shows.
const LATEST_REPLIES: usize = 3;
/// The most replies that are read for one page.
const MAX_REPLIES: usize = 1_000;
/// The most bytes shown of a message in a list, and of one that is only context there.
const MESSAGE_BYTES: usize = 30_000;
const CONTEXT_BYTES: usize = 2_000;
const MAX_FILES: usize = 10;

/// The arguments that choose which of a conversation's messages to show.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Position {
    cursor: Option<Id>,
    /// A message's id: shows its replies
    thread_id: Option<Id>,
    /// With `threadId`: shows that message's text from here
    offset: Option<usize>,
}

/// What the messages of one page refer to.
struct Context<'a> {
    workspace: &'a Workspace,
    people: Arc<People>,
    /// Each by the id of the message that it is on. Replies are newest first.
    replies: HashMap<String, Vec<Doc>>,
    files: HashMap<String, Vec<Doc>>,
    reactions: HashMap<String, Vec<Doc>>,
}

/// The objects of `class` on those of `messages` whose `counter` says that they have any.
fn parts<'a>(class: &str, counter: &str, messages: impl Iterator<Item = &'a Doc>) -> Find {
    let owners = messages.filter(|message| message.integer(counter) > 0).map(Doc::id);
    Find::new(class, json!({"attachedTo": any_of(owners)})).with_archived()
}

fn by_owner(parts: Vec<Doc>) -> HashMap<String, Vec<Doc>> {
    let mut groups: HashMap<String, Vec<Doc>> = HashMap::new();
    for part in parts {
        groups.entry(part.text("attachedTo").to_owned()).or_default().push(part);
    }
    groups
}

impl<'a> Context<'a> {
    /// Loads what `messages` need, and what `root` needs besides its replies.
    async fn load(workspace: &'a Workspace, messages: &[Doc], root: Option<&Doc>) -> Result<Self> {
        let replies = parts(class::THREAD_MESSAGE, "replies", messages.iter());
        let replies = workspace.find(replies.descending("createdOn").limit(MAX_REPLIES)).await?;
        let mut replies = by_owner(replies);
        replies.values_mut().for_each(|thread| thread.truncate(LATEST_REPLIES));
        let all: Vec<&Doc> =
            messages.iter().chain(root).chain(replies.values().flatten()).collect();
        let on_all = |class, counter| {
            workspace.find(parts(class, counter, all.iter().copied()).ascending("createdOn"))
        };
        let (files, reactions, people) = tokio::try_join!(
            on_all(class::ATTACHMENT, "attachments"),
            on_all(class::REACTION, "reactions"),
            workspace.people(),
        )?;
        let people =
            people.including(workspace, all.iter().map(|it| it.creator()).collect()).await?;
        Ok(Self {
            workspace,
            people,
            replies,
            files: by_owner(files),
            reactions: by_owner(reactions),
        })
    }

    /// One message, with at most `most` bytes of its text.
    fn message(&self, message: &Doc, most: usize) -> String {
        let files = self.files.get(message.id()).map_or(&[][..], Vec::as_slice);
        let named = files.iter().take(MAX_FILES).map(|file| {
            format!("{} (id {})", hawser_core::suggest::excerpt(file.text("name")), file.id())
        });
        let head = show::row([
            self.people.name(message.creator()),
            &date::minute(message.get("createdOn")),
            &show::tagged("id", message.id()),
            show::when(message.integer("editedOn") > 0, "edited"),
            &show::count(message.integer("replies"), "thread message"),
            &show::count(message.integer("attachments"), "attachment"),
            &show::joined(named),
            &self.reactions(message),
        ]);
        let text = self.workspace.inline_text(message, "message");
        // Quoted by indentation, so that no text can pass for another person's message.
        let mut shown = String::new();
        let mut letters = text.char_indices();
        for (_, letter) in letters.by_ref() {
            shown.push(letter);
            shown += show::when(letter == '\n', "  ");
            if shown.len() >= most {
                break;
            }
        }
        let cut = letters.next().map(|(offset, _)| {
            format!(
                "…\n(Cut short: threadId {} with offset {offset} gives the rest.)",
                message.id()
            )
        });
        format!("{head}\n  {shown}{}", cut.unwrap_or_default())
    }

    /// `👍 Ada Quill, Ben Marsh; 🎉 Ben Marsh`.
    fn reactions(&self, message: &Doc) -> String {
        let mut by_emoji: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for reaction in self.reactions.get(message.id()).into_iter().flatten() {
            let name = self.people.name(reaction.text("createBy"));
            by_emoji.entry(reaction.text("emoji")).or_default().push(name);
        }
        let each = by_emoji.iter().map(|(emoji, names)| format!("{emoji} {}", names.join(", ")));
        show::summary(&each.collect::<Vec<_>>().join("; "))
    }

    /// A message and its latest replies. Those are marked at the margin, which no text can reach.
    fn with_replies(&self, message: &Doc) -> String {
        let mut text = self.message(message, MESSAGE_BYTES);
        let replies = self.replies.get(message.id()).map_or(&[][..], Vec::as_slice);
        if message.integer("replies") > replies.len() as i64 {
            text += &format!("\n↳ Earlier replies: call with threadId {}", message.id());
        }
        for reply in replies.iter().rev() {
            text += &format!("\n↳{}", self.message(reply, CONTEXT_BYTES).trim_start_matches('-'));
        }
        text
    }

    /// The messages of `page` from oldest to newest. It drops from the page those that do not fit
    /// in `room` bytes.
    fn page(&self, page: &mut Page, room: usize) -> String {
        let mut texts = Vec::new();
        let mut size = 0;
        for text in page.rows.iter().map(|message| self.with_replies(message)) {
            size += text.len();
            if size > room && !texts.is_empty() {
                break;
            }
            texts.push(text);
        }
        page.rows.truncate(texts.len());
        texts.reverse();
        texts.join("\n")
    }
}

async fn newest(
    workspace: &Workspace,
    parent: &Doc,
    limit: usize,
    cursor: Option<&str>,
) -> Result<Page> {
    workspace.page(Find::attached(class::MESSAGE, parent), "createdOn", limit, cursor).await
}

/// The newest messages on `parent`, and their text from oldest to newest.
pub(crate) async fn latest(
    workspace: &Workspace,
    parent: &Doc,
    limit: usize,
) -> Result<(Page, String)> {
    let mut page = newest(workspace, parent, limit, None).await?;
    let text = Context::load(workspace, &page.rows, None).await?.page(&mut page, PAGE_BYTES);
    Ok((page, text))
}

impl Position {
    /// A page of the conversation on `parent`, or of one of its threads.
    pub(crate) async fn show(
        &self,
        workspace: &Workspace,
        parent: &Doc,
        heading: &str,
        limit: usize,
    ) -> Result<String> {
        let cursor = self.cursor.as_deref();
        let Some(id) = &self.thread_id else {
            if self.offset.is_some_and(|offset| offset > 0) {
                return Err(ToolError::validation("'offset' needs 'threadId'. Page by 'cursor'."));
            }
            let mut page = newest(workspace, parent, limit, cursor).await?;
            let text =
                Context::load(workspace, &page.rows, None).await?.page(&mut page, PAGE_BYTES);
            return Ok(show::page(heading, &page, &text));
        };
        let message = messages::find_in(workspace, parent, id).await?;
        if let Some(offset @ 1..) = self.offset {
            let text = workspace.inline_text(&message, "message");
            let (part, notice) = Paged { offset }.part(&text)?;
            return Ok(format!("## Message {id} ({notice})\n{part}"));
        }
        let root = messages::thread_root(workspace, message).await?;
        let mut page = newest(workspace, &root, limit, cursor).await?;
        let context = Context::load(workspace, &page.rows, Some(&root)).await?;
        let replies = context.page(&mut page, PAGE_BYTES);
        Ok(format!(
            "## Thread\n{}\n\n{}",
            context.message(&root, CONTEXT_BYTES),
            show::page("Replies", &page, &replies)
        ))
    }
}
