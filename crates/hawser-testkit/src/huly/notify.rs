//! The notifications that a new message or a changed text causes.

use serde_json::{Value, json};

use super::accounts::User;
use super::model::{ROOT_SPACE, class, is_subclass};
use super::store::Store;
use super::{items, text};

impl Store {
    /// Notifies whoever the new object `id` mentions, if it is a message, and the other members of
    /// a chat. Huly also notifies those who follow an issue, which the fake does not.
    pub(super) fn notify_of_message(&mut self, id: &str, author: &str) {
        let is_message = |it: &&Value| {
            it["_class"] == class::MESSAGE || is_subclass(text(it, "_class"), class::MESSAGE)
        };
        // A new object is the last one.
        let new = self.objects.last().filter(|it| it["_id"] == id);
        let Some(message) = new.filter(is_message).cloned() else { return };
        let chat = self.get(text(&message, "attachedTo")).filter(|it| it["space"] == ROOT_SPACE);
        let members = chat.map(|chat| items(&chat["members"]).to_vec()).unwrap_or_default();
        let people = self.objects.iter().filter(|it| it["_class"] == class::PERSON);
        for person in people.cloned().collect::<Vec<_>>() {
            let (person_id, account) = (text(&person, "_id"), &person["personUuid"]);
            let is_mentioned = text(&message, "message").contains(&format!("\"{person_id}\""));
            if account == author || !is_mentioned && !members.contains(account) {
                continue;
            }
            let kind = match is_mentioned {
                true => "notification:ids:MentionNotificationType",
                false => "chunter:ids:ChannelNotification",
            };
            let notification = json!({
                "user": account, "isViewed": false, "archived": false, "types": [kind],
                "objectId": message["attachedTo"], "objectClass": message["attachedToClass"],
                "attachedTo": id, "attachedToClass": message["_class"],
                "createdBy": message["createdBy"],
            });
            self.insert(
                &format!("notification-{}", self.objects.len()),
                "notification:class:ActivityInboxNotification",
                &format!("space-of-{person_id}"),
                &notification,
            );
        }
    }

    /// Notifies those whom the text of `object` mentions now and did not `before`. The notification
    /// quotes the paragraph alone, with no document around it.
    pub(super) fn notify_of_text(
        &mut self,
        object: &Value,
        before: &str,
        now: &str,
        author: &User,
    ) {
        let markup: Value = serde_json::from_str(now).unwrap_or_default();
        for block in items(&markup["content"]) {
            for node in items(&block["content"]).iter().filter(|it| it["type"] == "reference") {
                let person_id = text(&node["attrs"], "id");
                let person = self.get(person_id).filter(|it| it["_class"] == class::PERSON);
                let is_due =
                    |it: &&Value| it["personUuid"] != author.uuid && !before.contains(person_id);
                let Some(person) = person.filter(is_due) else { continue };
                let notification = json!({
                    "user": person["personUuid"], "isViewed": false, "archived": false, "types": [],
                    "objectId": object["_id"], "objectClass": object["_class"],
                    "messageHtml": block.to_string(), "createdBy": author.social_ids[1],
                });
                self.insert(
                    &format!("notification-{}", self.objects.len()),
                    "notification:class:MentionInboxNotification",
                    &format!("space-of-{person_id}"),
                    &notification,
                );
            }
        }
    }
}
