//! Makes again what a write removed.

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::report::{Report, named};
use super::{concurrently, load, parent_of, refusal};
use crate::Result;
use crate::model::{Doc, class};
use crate::workspace::Find;
use crate::write::{Step, Writer};

/// The fields that a transaction carries beside its attributes, or that the server sets.
const ENVELOPE: [&str; 10] = [
    "_id",
    "_class",
    "space",
    "attachedTo",
    "attachedToClass",
    "collection",
    "createdBy",
    "createdOn",
    "modifiedBy",
    "modifiedOn",
];

/// The counters of what went with the object for good, with a name for that.
const LOST: [(&str, &str); 3] =
    [("comments", "comments"), ("attachments", "files"), ("workslots", "planned times")];

pub(super) async fn restore(writer: &Writer, removed: &[Doc], report: &mut Report) -> Result<()> {
    let removed: Vec<_> = removed.iter().map(with_new_id).collect();
    let parents = load(writer, removed.iter().map(parent_of).collect()).await?;
    let existing = load(writer, removed.iter().map(|it| (it.class(), it.id())).collect()).await?;
    // A label comes before its uses.
    let (uses, others): (Vec<_>, Vec<_>) = (removed.iter())
        .filter(|doc| !existing.contains_key(doc.id()))
        .partition(|doc| doc.class() == class::LABEL_USE);
    for group in [others, uses] {
        let has_place = |doc: &Doc| {
            let (_, parent) = parent_of(doc);
            // A built-in id such as `time:ids:NotAttached` stands for no parent.
            parent.is_empty() || parent.contains(":ids:") || parents.contains_key(parent)
        };
        let tasks = group.iter().map(|doc| recreate(writer, doc, has_place(doc))).collect();
        for (doc, obstacle) in group.iter().zip(concurrently(tasks).await?) {
            let name = named(doc, &parents);
            match obstacle {
                None => report.undone.push(format!("Restored {name}{}", losses(doc))),
                Some(cause) => report.left.push(format!("Did not restore {name}. {cause}")),
            }
        }
    }
    Ok(())
}

/// `doc` under the id that it comes back with. The server totals an issue's hours by replaying each
/// report's history, which ends at a removal, so a report needs another id. It is derived from the
/// old one, so that a second undo finds it.
fn with_new_id(doc: &Doc) -> Doc {
    let mut doc = doc.clone();
    if doc.class() == class::TIME_REPORT {
        let id = format!("{:.8}{}", doc.id(), hex::encode(&Sha256::digest(doc.id())[..8]));
        doc.0.insert("_id".to_owned(), id.into());
    }
    doc
}

/// Creates `doc` again, or gives the reason why not.
async fn recreate(writer: &Writer, doc: &Doc, has_place: bool) -> Result<Option<String>> {
    if !has_place {
        return Ok(Some("What it was on has been deleted.".to_owned()));
    } else if doc.class() == class::LABEL_USE
        && writer.find_one(Find::by_id(class::LABEL, doc.text("tag"))).await?.is_none()
    {
        return Ok(Some("The label itself is gone.".to_owned()));
    }
    let mut attributes = doc.0.clone();
    attributes.retain(|field, _| !ENVELOPE.contains(&field.as_str()));
    for counter in LOST.map(|(counter, _)| counter).into_iter().chain(["refCount"]) {
        if let Some(count) = attributes.get_mut(counter) {
            *count = 0.into();
        }
    }
    let mut step = Step::create(doc, attributes.into());
    if let Some(duplicate) = duplicate_of(doc) {
        step = step.unless(duplicate);
    }
    match writer.apply(step).await {
        Ok(true) => Ok(None),
        Ok(false) => Ok(Some("Another has taken its place.".to_owned())),
        Err(error) => refusal(error).map(Some),
    }
}

/// The query for an object that would be the same as `doc` to a user.
pub(super) fn duplicate_of(doc: &Doc) -> Option<Find> {
    let fields: &[&str] = match doc.class() {
        class::LABEL => &["title", "targetClass"],
        class::LABEL_USE => &["attachedTo", "tag"],
        class::MILESTONE | class::COMPONENT => &["space", "label"],
        class::REACTION => &["attachedTo", "emoji", "createBy"],
        _ => return None,
    };
    let query: Value = fields.iter().map(|field| (*field, doc.get(field).clone())).collect();
    Some(Find::new(doc.class(), query))
}

/// `, without its comments`, or nothing.
fn losses(doc: &Doc) -> String {
    let lost = LOST.iter().filter(|(counter, _)| doc.integer(counter) > 0).map(|(_, name)| *name);
    match Vec::from_iter(lost).join(" and ").as_str() {
        "" => String::new(),
        lost => format!(", without its {lost}"),
    }
}
