//! Channels, and reading and posting in channels and direct chats.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::direct_chats;
use super::message_list::Position;
use super::messages::NewMessage;
use crate::Result;
use crate::input::name;
use crate::model::{Doc, ROOT_SPACE, class};
use crate::tools::show::{self, Paged, row};
use crate::tools::{Registry, toolset};
use crate::workspace::{Find, Person, Workspace};
use crate::write::Writer;

pub(crate) fn register(registry: &mut Registry) {
    registry.add(LIST_CHANNELS, list_channels);
    registry.add(CREATE_CHANNEL, create_channel);
    direct_chats::register(registry);
    registry.add(LIST_MESSAGES, list_messages);
    registry.add(SEND_MESSAGE, send_message);
}

fn channel_row(workspace: &Workspace, channel: &Doc) -> String {
    let id = show::tagged("id", channel.id());
    let messages = show::count(channel.integer("messages"), "message");
    row([
        channel.text("name"),
        &id,
        &workspace.space_flags(channel),
        &messages,
        &show::summary(channel.text("topic")),
        &workspace.web_address(channel),
    ])
}

/// What a `spaceId` names.
enum Chat {
    /// A channel, or a direct chat by its id.
    Known(Doc),
    /// The direct chat with this person, which may not exist yet.
    With(Person),
}

async fn find_chat(workspace: &Workspace, given: &str) -> Result<Chat> {
    let direct = workspace.find_one(Find::by_id(class::DIRECT_MESSAGE, given));
    let (direct, channels) = tokio::try_join!(direct, workspace.spaces(class::CHANNEL, true))?;
    if let Some(direct) = direct {
        return Ok(Chat::Known(direct));
    }
    let is_channel = name::existing(given, &channels).is_some();
    if given.contains('@') && !is_channel {
        return Ok(Chat::With(workspace.people().await?.pick(given)?.clone()));
    }
    let bare = given.strip_prefix('#').filter(|_| !is_channel);
    Ok(Chat::Known(name::pick("channel", bare.unwrap_or(given), &channels)?.clone()))
}

async fn title(workspace: &Workspace, chat: &Doc) -> Result<String> {
    Ok(match chat.class() {
        class::DIRECT_MESSAGE => direct_chats::title(&*workspace.people().await?, chat),
        _ => format!("#{}", chat.text("name")),
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct List {
    #[serde(default)]
    include_archived: bool,
    #[serde(flatten)]
    paged: Paged,
}

const LIST_CHANNELS: About = About {
    name: "list_channels",
    toolset: toolset::CHAT,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the chat channels, then your direct chats.",
};

async fn list_channels(workspace: Workspace, input: List) -> Result<String> {
    let (channels, mut direct) = tokio::try_join!(
        workspace.spaces(class::CHANNEL, input.include_archived),
        direct_chats::all(&workspace)
    )?;
    let mut rows: Vec<_> =
        channels.iter().map(|channel| channel_row(&workspace, channel)).collect();
    // A new message changes its chat's counter, so this puts the latest first.
    direct.sort_by_key(|chat| std::cmp::Reverse(chat.integer("modifiedOn")));
    for chat in &direct {
        let messages = show::count(chat.integer("messages"), "message");
        rows.push(row([
            &title(&workspace, chat).await?,
            &show::tagged("id", chat.id()),
            &messages,
        ]));
    }
    input.paged.list(if direct.is_empty() { "Channels" } else { "Channels and direct chats" }, rows)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NewChannel {
    name: Id,
    topic: Option<String>,
    #[serde(default)]
    is_private: bool,
}

const CREATE_CHANNEL: About = About {
    name: "create_channel",
    toolset: toolset::CHAT,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Creates a channel, unless one has that name.",
};

async fn create_channel(writer: Writer, input: NewChannel) -> Result<String> {
    let title = input.name.strip_prefix('#').filter(|rest| !rest.is_empty()).unwrap_or(&input.name);
    let new = writer.new_object(class::CHANNEL, "", ROOT_SPACE);
    let channel = match name::existing(title, &writer.spaces(class::CHANNEL, true).await?) {
        Some(channel) => channel.clone(),
        None => {
            let attributes = writer.new_space(
                title,
                input.is_private,
                json!({"topic": input.topic.unwrap_or_default()}),
            );
            writer
                .create_unique(
                    new.clone(),
                    attributes,
                    Find::new(class::CHANNEL, json!({"name": title})),
                )
                .await?
        }
    };
    // Success would invite private words into a channel that everyone can read.
    if input.is_private && !channel.flag("private") {
        return Err(ToolError::invalid_state(format!(
            "A public channel is already called '{title}'."
        ))
        .hint("Choose another name for the private one."));
    }
    Ok(format!(
        "{}\n{}",
        show::created_or_found("channel", channel.id() == new.id()),
        channel_row(&writer, &channel),
    ))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Messages {
    space_id: Id,
    #[serde(default = "show::limit::<50>")]
    #[schemars(range(min = 1, max = 200))]
    limit: usize,
    #[serde(flatten)]
    position: Position,
}

const LIST_MESSAGES: About = About {
    name: "list_messages",
    toolset: toolset::CHAT,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Shows the latest messages of a channel (id or name) or direct chat (id or \
        @person) in time order, with their latest replies.",
};

async fn list_messages(workspace: Workspace, input: Messages) -> Result<String> {
    let chat = match find_chat(&workspace, &input.space_id).await? {
        Chat::Known(chat) => workspace.as_member("channel", chat)?,
        Chat::With(person) => match direct_chats::with(&workspace, &person).await? {
            Some(chat) => chat,
            None => return Ok(format!("You have no direct chat with {}.", person.name)),
        },
    };
    let heading = format!("Messages in {}", title(&workspace, &chat).await?);
    input.position.show(&workspace, &chat, &heading, input.limit).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Post {
    space_id: Id,
    #[serde(flatten)]
    message: NewMessage,
}

const SEND_MESSAGE: About = About {
    name: "send_message",
    toolset: toolset::CHAT,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Posts to a channel (id or name) or direct chat (id or @person). Posting joins a \
        channel.",
};

async fn send_message(writer: Writer, input: Post) -> Result<String> {
    let (chat, draft) =
        tokio::try_join!(find_chat(&writer, &input.space_id), input.message.draft(&writer))?;
    let chat = match chat {
        Chat::Known(chat) => chat,
        Chat::With(person) => direct_chats::open(&writer, &person).await?,
    };
    let title = title(&writer, &chat).await?;
    let posted = input.message.post(&writer, draft, &chat, "messages").await?;
    Ok(format!("Sent to {title} ({}) · {posted}", chat.id()))
}
