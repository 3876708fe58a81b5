//! Channels and direct messages.

use std::collections::BTreeSet;

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::show::{self, Paged, row};
use super::{Registry, comments, spaces, toolset};
use crate::Result;
use crate::input::name;
use crate::model::{Doc, ROOT_SPACE, class};
use crate::workspace::{Find, Workspace};
use crate::write::{Step, Writer};

pub(super) fn register(registry: &mut Registry) {
    registry.add(LIST_CHANNELS, list_channels);
    registry.add(CREATE_CHANNEL, create_channel);
    registry.add(START_DIRECT_MESSAGE, start_direct_message);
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
    ])
}

/// The channel or direct chat that `given` names, and what to call it.
async fn chat(workspace: &Workspace, given: &str) -> Result<(Doc, String)> {
    let direct = workspace.find_one(Find::by_id(class::DIRECT_MESSAGE, given));
    match tokio::try_join!(direct, workspace.spaces(class::CHANNEL, true))? {
        (Some(direct), _) => Ok((direct, "the direct chat".to_owned())),
        (None, channels) => {
            let bare =
                given.strip_prefix('#').filter(|_| name::existing(given, &channels).is_none());
            let channel = name::pick("channel", bare.unwrap_or(given), &channels)?;
            Ok((channel.clone(), format!("#{}", channel.text("name"))))
        }
    }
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
    description: "Lists the chat channels.",
};

async fn list_channels(workspace: Workspace, input: List) -> Result<String> {
    let all = workspace.spaces(class::CHANNEL, input.include_archived).await?;
    input.paged.list("Channels", all.iter().map(|channel| channel_row(&workspace, channel)))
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
        channel_row(&writer, &channel)
    ))
}

#[derive(Deserialize, JsonSchema)]
struct StartDirect {
    member: Id,
}

const START_DIRECT_MESSAGE: About = About {
    name: "start_direct_message",
    toolset: toolset::CHAT,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Opens your direct chat with a person and gives its id for send_message.",
};

async fn start_direct_message(writer: Writer, input: StartDirect) -> Result<String> {
    // Locked, so that two calls at once do not both create a chat.
    let _edit_lock = writer.shared.edit_lock.lock().await;
    let (people, all) =
        tokio::try_join!(writer.people(), writer.spaces(class::DIRECT_MESSAGE, false))?;
    let person = people.pick(&input.member)?;
    if person.account.is_empty() {
        return Err(ToolError::invalid_state(format!(
            "{} has no account to write to.",
            person.name
        )));
    }
    let members = BTreeSet::from([writer.me.account.as_str(), &person.account]);
    let direct = match all
        .into_iter()
        .find(|direct| BTreeSet::from_iter(direct.ids("members")) == members)
    {
        Some(direct) => direct,
        None => {
            let new = writer.new_object(class::DIRECT_MESSAGE, "", ROOT_SPACE);
            let attributes = json!({"name": "", "description": "", "private": true, "archived": false, "members": members});
            writer.apply(Step::create(&new, attributes)).await?;
            new
        }
    };
    show_in_sidebar(&writer, &direct, &people.me()?.id).await?;
    Ok(format!("Direct chat with {} · id {}", person.name, direct.id()))
}

/// Makes a direct chat show in the web app, which lists it only while the user has a visible
/// context for it.
async fn show_in_sidebar(writer: &Writer, direct: &Doc, own_person: &str) -> Result<()> {
    let context = Find::new(
        class::NOTIFY_CONTEXT,
        json!({"user": writer.me.account, "objectId": direct.id()}),
    );
    let own_space = Find::new(class::PERSON_SPACE, json!({"person": own_person}));
    let step = match tokio::try_join!(writer.find_one(context.clone()), writer.find_one(own_space))?
    {
        (Some(context), _) if context.flag("hidden") => {
            Step::update(&context, json!({"hidden": false}))
        }
        (None, Some(space)) => {
            let attributes = json!({
                "user": writer.me.account,
                "objectId": direct.id(),
                "objectClass": class::DIRECT_MESSAGE,
                "objectSpace": ROOT_SPACE,
                "hidden": false,
                "isPinned": false,
            });
            Step::create(&writer.new_object(class::NOTIFY_CONTEXT, "", space.id()), attributes)
                .unless(context)
        }
        _ => return Ok(()),
    };
    writer.apply(step.bookkeeping()).await.map(drop)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Messages {
    space_id: Id,
    #[serde(default = "show::limit::<50>")]
    #[schemars(range(min = 1, max = 200))]
    limit: usize,
    cursor: Option<Id>,
}

const LIST_MESSAGES: About = About {
    name: "list_messages",
    toolset: toolset::CHAT,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Shows the latest messages of a channel (id or name) or direct chat (id), in \
        time order.",
};

async fn list_messages(workspace: Workspace, input: Messages) -> Result<String> {
    let (chat, name) = chat(&workspace, &input.space_id).await?;
    let chat = workspace.as_member("channel", chat)?;
    let (page, text) =
        comments::messages(&workspace, &chat, input.limit, input.cursor.as_deref()).await?;
    Ok(show::page(&format!("Messages in {name}"), &page, &text))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Post {
    space_id: Id,
    message: String,
}

const SEND_MESSAGE: About = About {
    name: "send_message",
    toolset: toolset::CHAT,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Posts to a channel (id or name) or direct chat (id). Posting joins a channel.",
};

async fn send_message(writer: Writer, input: Post) -> Result<String> {
    let (chat, name) = chat(&writer, &input.space_id).await?;
    let chat = spaces::in_use(chat)?;
    let id = comments::post(&writer, &chat, "messages", &input.message).await?;
    Ok(format!("Sent to {name} ({}) · id {id}", chat.id()))
}
