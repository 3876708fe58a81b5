//! The inbox: the notifications that Huly keeps for the caller.

use std::collections::HashMap;

use hawser_core::{About, Effect, ErrorCode, Id, Reach, ToolError, suggest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::changes::fields::{Field, Kind};
use super::changes::wording;
use super::names::Names;
use crate::Result;
use crate::input::date;
use crate::markup::Node;
use crate::model::{Doc, any_of, class, in_words};
use crate::tools::chat::messages;
use crate::tools::show::{self, row};
use crate::tools::{Registry, toolset};
use crate::workspace::{Find, ObjectIds, Workspace};
use crate::write::{Step, Writer};

const ACTIVITY: &str = "notification:class:ActivityInboxNotification";
const MENTION: &str = "notification:class:MentionInboxNotification";
const REACTION: &str = "notification:class:ReactionInboxNotification";
const UPDATE: &str = "activity:class:DocUpdateMessage";
/// The most notifications that one call marks.
const MAX_MARKED: usize = 2_000;

pub(crate) fn register(registry: &mut Registry) {
    registry.add(LIST_INBOX, list_inbox);
    registry.add(UPDATE_INBOX, update_inbox);
}

fn own(workspace: &Workspace) -> Find {
    Find::new(class::NOTIFICATION, json!({"user": workspace.me.account}))
}

pub(crate) fn unread(workspace: &Workspace) -> Find {
    own(workspace).and("archived", false).and("isViewed", false)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct List {
    #[serde(default)]
    include_read: bool,
    #[serde(default = "show::limit::<50>")]
    #[schemars(range(min = 1, max = 200))]
    limit: usize,
    cursor: Option<Id>,
}

const LIST_INBOX: About = About {
    name: "list_inbox",
    toolset: toolset::ACTIVITY,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists your unread notifications, newest first: mentions, messages, assignments \
        and changes. It marks nothing as read.",
};

async fn list_inbox(workspace: Workspace, input: List) -> Result<String> {
    let find = if input.include_read {
        own(&workspace).and("archived", false)
    } else {
        unread(&workspace)
    };
    let mut page = workspace.page(find, "createdOn", input.limit, input.cursor.as_deref()).await?;

    let mut sources = ObjectIds::default();
    for notification in &page.rows {
        sources.add(notification.text("attachedToClass"), notification.text("attachedTo"));
        sources.add(notification.text("objectClass"), notification.text("objectId"));
    }
    let sources = sources.load(&workspace).await?;
    let items: Vec<_> = page.rows.iter().map(|it| Item::new(it, &sources)).collect();
    let mut wanted = ObjectIds::default();
    for item in &items {
        let (class, id) = item.subject;
        if !sources.contains_key(id) {
            wanted.add(class, id);
        }
        if let Some((field, value)) = item.source.and_then(updated_field) {
            field.want(value, &mut wanted);
        }
    }
    let names = Names::load(&workspace, &wanted, items.iter().map(Item::author).collect()).await?;

    let describe = |item: &Item<'_>| {
        let subject = sources.get(item.subject.1).or(names.objects.get(item.subject.1));
        let notification = item.notification;
        row([
            &subject.map_or("Something deleted or hidden".to_owned(), |doc| names.heading(doc)),
            &format!("{}: {}", names.people.name(item.author()), item.what(&names)),
            &date::minute(notification.get("createdOn")),
            show::when(input.include_read && !notification.flag("isViewed"), "unread"),
            &show::tagged("notification", notification.id()),
        ])
    };
    let mut rows: Vec<_> = items.iter().map(describe).collect();
    rows.truncate(show::fitting(&rows));
    page.rows.truncate(rows.len());
    let heading = if input.include_read { "Notifications" } else { "Unread notifications" };
    Ok(show::page(heading, &page, &rows.join("\n")))
}

/// A notification with what it points to.
struct Item<'a> {
    notification: &'a Doc,
    /// The message or the entry of the activity feed that caused it.
    source: Option<&'a Doc>,
    /// The class and id of the issue, document or chat.
    subject: (&'a str, &'a str),
}

impl<'a> Item<'a> {
    fn new(notification: &'a Doc, sources: &'a HashMap<String, Doc>) -> Self {
        let own = (notification.text("objectClass"), notification.text("objectId"));
        // One about a thread has the thread's first message as its object.
        let is_message =
            |doc: &&Doc| matches!(doc.class(), class::MESSAGE | class::THREAD_MESSAGE | UPDATE);
        let subject = sources.get(own.1).filter(is_message).map_or(own, messages::conversation);
        Self { notification, source: sources.get(notification.text("attachedTo")), subject }
    }

    fn author(&self) -> &'a str {
        let source = self.source.filter(|_| self.notification.class() != REACTION);
        source.unwrap_or(self.notification).creator()
    }

    fn what(&self, names: &Names) -> String {
        let notification = self.notification;
        let quoted = |field| {
            format!("\"{}\"", show::summary(&Node::from_value(notification.get(field)).one_line()))
        };
        let is_of_type = |name| notification.ids("types").contains(&name);
        match (notification.class(), self.source) {
            (REACTION, _) => format!(
                "reacted {} to your message (id {})",
                suggest::excerpt(notification.text("emoji")),
                notification.text("attachedTo")
            ),
            (MENTION, _) => format!("mentioned you in {}", quoted("messageHtml")),
            _ if is_of_type("tracker:ids:AssigneeNotification") => "assigned it to you".to_owned(),
            (_, Some(update)) if update.class() == UPDATE => updated(update, names),
            (_, Some(message)) if is_of_type("notification:ids:MentionNotificationType") => {
                format!("mentioned you and {}", wording::message(message))
            }
            (_, Some(message)) if !message.get("message").is_null() => wording::message(message),
            (ACTIVITY, None) => "a message or change that is no longer there".to_owned(),
            _ if notification.text("header") == "time:string:ToDo" => {
                format!("gave you the to-do {}", quoted("messageHtml"))
            }
            _ if notification.get("messageHtml").is_string() => quoted("messageHtml"),
            // The web app translates these keys. Their last part says enough.
            _ => {
                let key = ["message", "header", "title"].map(|it| notification.text(it));
                let key = key.into_iter().find(|key| !key.is_empty()).unwrap_or("notification");
                in_words(key.rsplit(':').next().unwrap_or(key))
            }
        }
    }
}

/// The field that an entry of the activity feed sets, and its new value.
fn updated_field(update: &Doc) -> Option<(Field, &Value)> {
    let changes = update.get("attributeUpdates");
    let field = Field::built_in(update.text("objectClass"), changes["attrKey"].as_str()?)?;
    Some((field, changes["set"].get(0)?))
}

fn updated(update: &Doc, names: &Names) -> String {
    let part = Doc::from(json!({"_class": update.text("objectClass")})).noun();
    let is_itself = update.text("objectId") == update.text("attachedTo");
    match (update.text("action"), updated_field(update)) {
        ("create", _) if is_itself => "created it".to_owned(),
        ("create", _) if update.text("objectClass") == class::ISSUE => {
            "added a sub-issue".to_owned()
        }
        ("remove", _) if update.text("objectClass") == class::ISSUE => {
            "removed a sub-issue".to_owned()
        }
        ("create", _) => format!("added the {part}"),
        ("remove", _) => format!("removed the {part}"),
        (_, Some((field, _))) if field.kind == Kind::Text => format!("edited the {}", field.label),
        (_, Some((field, value))) => format!("{} → {}", field.label, field.shown(value, names)),
        (_, None) => {
            let field = update.get("attributeUpdates")["attrKey"].as_str();
            let field = field.filter(|name| !name.starts_with("custom"));
            format!("changed {}", field.map_or("a field".to_owned(), in_words))
        }
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mark {
    Read,
    Unread,
    Archived,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Update {
    mark: Mark,
    #[schemars(length(max = 200))]
    notification_ids: Option<Vec<Id>>,
    /// Marks the whole inbox
    #[serde(default)]
    all: bool,
}

const UPDATE_INBOX: About = About {
    name: "update_inbox",
    toolset: toolset::ACTIVITY,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Marks notifications as read, unread or archived.",
};

async fn update_inbox(writer: Writer, input: Update) -> Result<String> {
    let (word, fields) = match input.mark {
        Mark::Read => ("read", json!({"isViewed": true, "archived": false})),
        Mark::Unread => ("unread", json!({"isViewed": false, "archived": false})),
        Mark::Archived => ("archived", json!({"isViewed": true, "archived": true})),
    };
    let ids = input.notification_ids.unwrap_or_default();
    let find = match (ids.is_empty(), input.all, input.mark) {
        (false, false, _) => own(&writer).and("_id", any_of(ids.iter().map(|id| &**id))),
        (true, true, Mark::Read) => unread(&writer),
        (true, true, Mark::Unread) => own(&writer).and("archived", false).and("isViewed", true),
        (true, true, Mark::Archived) => own(&writer).and("archived", false),
        _ => return Err(ToolError::validation("Give either 'notificationIds' or 'all'.")),
    };
    let (mut found, total) = writer.find_counted(find.limit(MAX_MARKED)).await?;
    if let Some(missing) = ids.iter().find(|id| found.iter().all(|it| it.id() != &***id)) {
        let missing = suggest::excerpt(missing);
        let message = format!("You have no notification with the id '{missing}'.");
        return Err(ToolError::new(ErrorCode::NotFound, message));
    }
    let rest = total - found.len();
    found.retain(|it| ["isViewed", "archived"].iter().any(|name| fields[name] != it.flag(name)));
    writer.apply_all(found.iter().map(|it| Step::update(it, fields.clone())).collect()).await?;
    Ok(match (found.len(), rest) {
        (0, _) => format!("Nothing changed: there was nothing to mark as {word}."),
        (count, 0) => format!("Marked {} as {word}.", show::count(count as i64, "notification")),
        (count, _) => {
            format!("Marked {count} notifications as {word}. Call again for {rest} more.")
        }
    })
}
