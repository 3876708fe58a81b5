//! The time slots in which a to-do is planned. They are events in its user's calendar.

use hawser_core::ToolError;
use serde_json::json;

use crate::Result;
use crate::input::date;
use crate::model::{Doc, class};
use crate::tools::show;
use crate::workspace::Find;
use crate::write::{Step, Writer};

const CALENDAR_SPACE: &str = "calendar:space:Calendar";

pub(super) struct Slot {
    start: i64,
    end: i64,
}

impl Slot {
    pub(super) fn parse(start: Option<&str>, end: Option<&str>) -> Result<Option<Self>> {
        let slot = match (start, end) {
            (None, None) => return Ok(None),
            (Some(start), Some(end)) => {
                Self { start: date::parse("start", start)?, end: date::parse("end", end)? }
            }
            _ => return Err(ToolError::validation("Give both 'start' and 'end', or neither.")),
        };
        if slot.end <= slot.start {
            return Err(ToolError::validation("'end' must be after 'start'."));
        }
        Ok(Some(slot))
    }

    /// Adds this slot to `todo`, in the calendar that Huly makes for each account.
    pub(super) async fn plan(&self, writer: &Writer, todo: &Doc) -> Result<String> {
        let mut new = writer.new_attached(class::WORK_SLOT, "", todo, "workslots");
        new.0.insert("space".to_owned(), CALENDAR_SPACE.into());
        let is_public = todo.text("visibility") == "public";
        let attributes = json!({
            "calendar": format!("{}_calendar", writer.me.account),
            "eventId": writer.id("event"),
            "date": self.start,
            "dueDate": self.end,
            "title": todo.text("title"),
            "description": todo.text("description"),
            "participants": [todo.text("user")],
            "allDay": false,
            "blockTime": true,
            "access": "owner",
            "visibility": if is_public { "public" } else { "freeBusy" },
            "reminders": [],
            "user": writer.me.social_id,
        });
        writer.apply(Step::create(&new, attributes)).await?;
        let [start, end] = [self.start, self.end].map(|moment| date::minute(&moment.into()));
        Ok(format!("Planned it from {start} to {end}."))
    }
}

/// Removes the slots of `todo`, but for one that this call plans.
pub(super) async fn clear(writer: &Writer, todo: &Doc) -> Result<String> {
    let planned = writer.new_attached(class::WORK_SLOT, "", todo, "workslots");
    let mut slots = writer.find(Find::attached(class::WORK_SLOT, todo)).await?;
    slots.retain(|slot| slot.id() != planned.id());
    for slot in &slots {
        writer.apply(Step::remove(slot)).await?;
    }
    Ok(match slots.len() {
        0 => "It had no time slots.".to_owned(),
        count => format!("Removed {}.", show::count(count as i64, "time slot")),
    })
}
