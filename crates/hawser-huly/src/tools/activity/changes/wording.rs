//! Events in words.

use super::fields::{self, Field, Kind};
use super::log::{Event, What};
use crate::markup::Node;
use crate::model::{Doc, class};
use crate::tools::activity::names::Names;
use crate::tools::show;
use crate::workspace::ObjectIds;

/// The fields that are named when an object is created.
const INITIAL_FIELDS: [&str; 4] = ["status", "priority", "assignee", "dueDate"];
/// The most changes on one line.
const MAX_PHRASES: usize = 12;

/// Adds the objects that the wording of `event` names.
pub(super) fn want(event: &Event, wanted: &mut ObjectIds) {
    wanted.add(&event.subject_class, &event.subject);
    match &event.what {
        What::Set { field, before, after } => {
            before.iter().chain([after]).for_each(|value| field.want(value, wanted));
        }
        What::Listed { field, item, .. } => {
            field.want(item, wanted);
            // A removed link does not say what it pointed to, so it may be a document.
            wanted.add(class::DOCUMENT, item["_id"].as_str().unwrap_or_default());
        }
        _ => {}
    }
}

/// What one person did to one object. A field that they set more than once is named once, with its
/// first and last value.
pub(super) fn line(events: &[&Event], names: &Names) -> String {
    let mut phrases = Vec::new();
    let mut seen: Vec<&Field> = Vec::new();
    for event in events {
        phrases.push(match &event.what {
            What::Set { field, .. } if seen.contains(&field) => continue,
            What::Set { field, before, after } => {
                seen.push(field);
                let last = events.iter().rev().find_map(|event| match &event.what {
                    What::Set { field: other, after, .. } if other == field => Some(after),
                    _ => None,
                });
                let after = field.shown(last.unwrap_or(after), names);
                match before.as_ref().map(|before| field.shown(before, names)) {
                    _ if field.kind == Kind::Text => format!("edited the {}", field.label),
                    Some(before) if before == after => format!("{} changed and back", field.label),
                    Some(before) => format!("{} {before} → {after}", field.label),
                    None => format!("{} → {after}", field.label),
                }
            }
            What::Listed { field, item, is_added } => {
                let prefix = show::when(!is_added, "no longer ");
                format!("{prefix}{} {}", field.label, field.shown(item, names))
            }
            What::Created(doc) => created(doc, names),
            What::Deleted => "deleted it".to_owned(),
            What::Part { before, after } => part(before.as_ref(), after.as_ref()),
            What::Message(doc) => message(doc),
        });
    }
    let earlier = phrases.len().saturating_sub(MAX_PHRASES);
    let note = format!("{}; ", show::count(earlier as i64, "earlier change"));
    show::when(earlier > 0, &note).to_owned() + &phrases[earlier..].join("; ")
}

fn created(doc: &Doc, names: &Names) -> String {
    let is_set = |name: &&str| !fields::is_empty(doc.get(name)) && *doc.get(name) != 0;
    let initial = INITIAL_FIELDS.into_iter().filter(is_set).filter_map(|name| {
        let field = Field::built_in(doc.class(), name)?;
        Some(format!("{} {}", field.label, field.shown(doc.get(name), names)))
    });
    match show::joined(initial).as_str() {
        "" => "created it".to_owned(),
        initial => format!("created it ({initial})"),
    }
}

fn part(before: Option<&Doc>, after: Option<&Doc>) -> String {
    let hours = |report: &Doc| fields::hours(report.number("value"));
    match (before, after) {
        (Some(before), Some(after)) => format!("time report {} → {}", hours(before), hours(after)),
        (None, Some(report)) if report.class() == class::TIME_REPORT => {
            format!("reported {}", hours(report))
        }
        (Some(report), None) if report.class() == class::TIME_REPORT => {
            format!("removed a time report of {}", hours(report))
        }
        (None, Some(part)) => format!("added {}", part.described()),
        (Some(part), None) => format!("removed {}", part.described()),
        (None, None) => String::new(),
    }
}

/// `replied "The north door" (id …)`.
pub(crate) fn message(message: &Doc) -> String {
    let verb = match message.class() {
        class::THREAD_MESSAGE => "replied",
        _ if message.text("collection") == "comments" => "commented",
        _ => "wrote",
    };
    let words = show::summary(&Node::from_value(message.get("message")).one_line());
    let files = show::count(message.integer("attachments"), "attachment");
    format!("{verb} \"{words}\" ({})", show::joined([files, show::tagged("id", message.id())]))
}
