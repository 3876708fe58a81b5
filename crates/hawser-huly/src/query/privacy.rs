//! Other people's events and to-dos. Huly's server gives them to any member, and its web app hides
//! those that are not public (`calendar-resources`, `isVisible`; `ToDoPresenter.svelte`).

use std::collections::HashMap;

use serde_json::json;

use super::{Class, Classes, Field};
use crate::Result;
use crate::model::{Doc, class};
use crate::workspace::{Find, Workspace};

/// What others may know of an event that shows its owner as busy.
const BUSY_FIELDS: [&str; 7] = ["_id", "_class", "date", "dueDate", "allDay", "user", "rules"];

pub(super) struct Privacy {
    /// The caller's ids of every kind.
    own_ids: Vec<String>,
    /// Each calendar's visibility, which holds for an event that has none.
    calendars: HashMap<String, String>,
    /// Whether the query asks about more than times and owners.
    asks_for_content: bool,
}

impl Privacy {
    /// The rule for a query of `class` that filters or sorts by `used`, if its objects can be private.
    pub(super) async fn of(
        workspace: &Workspace,
        classes: &Classes,
        class: &Class,
        used: &[&Field],
    ) -> Result<Option<Self>> {
        let is_event = classes.is_a(&class.id, class::EVENT);
        if !is_event && !classes.is_a(&class.id, class::TODO) {
            return Ok(None);
        }
        let mut calendars = HashMap::new();
        if is_event {
            let all = workspace.find(Find::new(class::CALENDAR, json!({}))).await?;
            calendars.extend(
                all.iter().map(|it| (it.id().to_owned(), it.text("visibility").to_owned())),
            );
        }
        let mut own_ids =
            Vec::from_iter(workspace.me.identities.iter().map(|it| it.id().to_owned()));
        own_ids.push(workspace.me.social_id.clone());
        own_ids.extend(workspace.people().await?.me().map(|me| me.id.clone()));
        let asks_for_content =
            !is_event || used.iter().any(|field| !BUSY_FIELDS.contains(&field.key.as_str()));
        Ok(Some(Self { own_ids, calendars, asks_for_content }))
    }

    /// As much of `doc` as the caller may see, if anything.
    pub(super) fn visible_part(&self, mut doc: Doc) -> Option<Doc> {
        if self.own_ids.iter().any(|id| id == doc.text("user")) {
            return Some(doc);
        }
        let of_calendar = || self.calendars.get(doc.text("calendar")).map(String::as_str);
        let default = if doc.text("calendar").is_empty() { "private" } else { "public" };
        match doc.get("visibility").as_str().or_else(of_calendar).unwrap_or(default) {
            "public" => Some(doc),
            // That it matches a condition on its title would give the title away.
            "freeBusy" if !self.asks_for_content => {
                doc.0.retain(|field, _| BUSY_FIELDS.contains(&field.as_str()));
                doc.0.insert("title".to_owned(), "Busy".into());
                Some(doc)
            }
            _ => None,
        }
    }
}
