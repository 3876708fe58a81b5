//! Removes what a write created, unless someone has changed it or built on it since.

use std::collections::{BTreeSet, HashMap, HashSet};

use hawser_core::ErrorCode;
use serde_json::json;

use super::plan::Created;
use super::report::{Report, named};
use super::updates::field_name;
use super::{concurrently, is_same, load, parent_of, refusal};
use crate::Result;
use crate::model::{Doc, ROOT_SPACE, any_of, class};
use crate::workspace::Find;
use crate::write::{Action, Step, Writer};

/// The fields that the server keeps up by itself, besides counters.
const DERIVED: &[&str] = &[
    "createdBy",
    "createdOn",
    "modifiedBy",
    "modifiedOn",
    "rank",
    "isDone",
    "parents",
    "childInfo",
    "remainingTime",
    "reportedTime",
    "sequence",
    "version",
    "comments",
    "attachments",
    "subIssues",
    "reports",
    "labels",
    "references",
    "refCount",
    "embeddings",
    "versions",
    "workslots",
];

const COMMENTS: (&str, &str) = (class::MESSAGE, "attachedTo");
const FILES: (&str, &str) = (class::ATTACHMENT, "attachedTo");
const LABELS: (&str, &str) = (class::LABEL_USE, "attachedTo");

/// What would be lost or left dangling if an object of this class were removed: each class, with
/// the field that points to the object.
fn dependents(class: &str) -> &'static [(&'static str, &'static str)] {
    match class {
        class::ISSUE => &[
            (class::ISSUE, "attachedTo"),
            (class::TIME_REPORT, "attachedTo"),
            COMMENTS,
            FILES,
            LABELS,
        ],
        class::DOCUMENT => &[(class::DOCUMENT, "parent"), COMMENTS, FILES, LABELS],
        class::MESSAGE | class::THREAD_MESSAGE => {
            &[(class::THREAD_MESSAGE, "attachedTo"), (class::REACTION, "attachedTo"), FILES]
        }
        class::LABEL => &[(class::LABEL_USE, "tag")],
        class::MILESTONE => &[(class::ISSUE, "milestone"), COMMENTS, FILES],
        class::COMPONENT => &[(class::ISSUE, "component"), COMMENTS, FILES],
        class::PROJECT => &[
            (class::ISSUE, "space"),
            (class::MILESTONE, "space"),
            (class::COMPONENT, "space"),
            (class::ISSUE_TEMPLATE, "space"),
        ],
        class::TEAMSPACE => &[(class::DOCUMENT, "space")],
        class::CHANNEL => &[COMMENTS],
        class::DRIVE => &[(class::DRIVE_FILE, "space"), (class::DRIVE_FOLDER, "space")],
        class::DRIVE_FOLDER => &[(class::DRIVE_FILE, "parent"), (class::DRIVE_FOLDER, "parent")],
        class::DRIVE_FILE => &[(class::FILE_VERSION, "attachedTo"), COMMENTS],
        class::FILE_VERSION => &[(class::DRIVE_FILE, "file")],
        class::TODO | class::PROJECT_TODO => &[(class::WORK_SLOT, "attachedTo")],
        class::ORGANIZATION => &[(class::ORGANIZATION_MEMBER, "attachedTo"), COMMENTS, FILES],
        _ => &[],
    }
}

/// The objects that stay, by id, each with the reason. A part that stays with its whole has none.
type Kept = HashMap<String, Option<String>>;

pub(super) async fn remove(writer: &Writer, all: &[Created], report: &mut Report) -> Result<()> {
    let current =
        load(writer, all.iter().map(|it| (it.doc.class(), it.doc.id())).collect()).await?;
    let present: Vec<_> =
        all.iter().filter_map(|created| Some((created, current.get(created.doc.id())?))).collect();
    let docs: Vec<&Doc> = present.iter().map(|(_, doc)| *doc).collect();
    let parts = docs.iter().copied().filter(|doc| is_part(doc));
    let parents = load(writer, parts.map(parent_of).collect()).await?;

    let checks =
        present.iter().map(|(created, doc)| reason_to_keep(writer, created, doc)).collect();
    let mut kept: Kept = (docs.iter().zip(concurrently(checks).await?))
        .filter(|(_, reason)| reason.is_some())
        .map(|(doc, reason)| (doc.id().to_owned(), reason))
        .collect();
    for image in docs.iter().filter(|doc| !current.contains_key(doc.text("attachedTo"))) {
        if let Some(parent) = parents.get(image.text("attachedTo"))
            && writer.text_shows(parent, image).await?
        {
            kept.insert(image.id().to_owned(), Some("The text shows it.".to_owned()));
        }
    }
    let users = users_of(writer, &docs).await?;
    keep_what_is_used(&current, &users, &mut kept);

    // The server removes what is attached to an object along with it.
    let mut pending: Vec<&Doc> =
        docs.iter().copied().filter(|doc| !kept.contains_key(doc.id())).collect();
    let leaving: HashSet<&str> = pending.iter().map(|doc| doc.id()).collect();
    pending.retain(|doc| !is_part(doc) || !leaving.contains(doc.text("attachedTo")));
    while !pending.is_empty() {
        let round = next_round(&mut pending, &users);
        let removals =
            round.iter().map(|doc| remove_one(writer, doc, users.contains_key(doc.id())));
        for (doc, obstacle) in round.iter().zip(concurrently(removals.collect()).await?) {
            match obstacle {
                None => report.undone.push(format!("Deleted {}", named(doc, &parents))),
                reason => drop(kept.insert(doc.id().to_owned(), reason)),
            }
        }
        keep_what_is_used(&current, &users, &mut kept);
        pending.retain(|doc| !kept.contains_key(doc.id()));
    }
    for doc in docs {
        if let Some(Some(reason)) = kept.get(doc.id()) {
            report.left.push(format!("Kept {}. {reason}", named(doc, &parents)));
        }
    }
    Ok(())
}

/// Whether `doc` means nothing without the object that it is attached to, as a label on an issue.
fn is_part(doc: &Doc) -> bool {
    doc.class() != class::ISSUE && !doc.text("attachedTo").is_empty()
}

/// Why `doc` itself must stay, if it must.
async fn reason_to_keep(writer: &Writer, created: &Created, doc: &Doc) -> Result<Option<String>> {
    if let Err(error) = writer.may(Action::Delete, doc).await {
        return refusal(error).map(Some);
    } else if doc.space() == ROOT_SPACE && !writer.is_member(doc) {
        return Ok(Some(
            "This account has left it, and cannot see whether it is empty.".to_owned(),
        ));
    }
    let text = class::text_attribute(doc.class());
    let fields = BTreeSet::from_iter(doc.0.keys().chain(created.doc.0.keys()).map(String::as_str));
    let mut changed: Vec<_> = (fields.into_iter())
        .filter(|field| Some(*field) != text && is_changed(field, &created.doc, doc))
        .collect();
    if let Some(attribute) = text
        && is_text_changed(writer, created, doc, attribute).await?
    {
        changed.push(attribute);
    }
    let names = Vec::from_iter(changed.into_iter().map(field_name)).join(", ");
    Ok((!names.is_empty()).then(|| format!("Changed since: {names}.")))
}

fn is_changed(field: &str, then: &Doc, now: &Doc) -> bool {
    let is_counter = then.get(field).is_null()
        && now.get(field).is_number()
        && !field.starts_with("custom")
        && !field.ends_with("Date");
    let is_servers = DERIVED.contains(&field) || field.starts_with("notification:") || is_counter;
    !is_servers && !is_same(then.get(field), now.get(field))
}

async fn is_text_changed(
    writer: &Writer,
    created: &Created,
    doc: &Doc,
    attribute: &str,
) -> Result<bool> {
    let now = match writer.text(doc, attribute).await {
        Err(error) if error.code == ErrorCode::NotFound => return Ok(true),
        text => text?,
    };
    Ok(match created.texts.iter().find(|text| text.attribute == attribute) {
        Some(then) => then.after != writer.text_digest(&now),
        None => !now.is_blank(),
    })
}

/// The objects that depend on each of `docs`, by its id.
async fn users_of(writer: &Writer, docs: &[&Doc]) -> Result<HashMap<String, Vec<Doc>>> {
    let mut users: HashMap<String, Vec<Doc>> = HashMap::new();
    for class in BTreeSet::from_iter(docs.iter().map(|doc| doc.class())) {
        let ids: Vec<_> = docs.iter().filter(|it| it.class() == class).map(|it| it.id()).collect();
        for (user_class, field) in dependents(class) {
            let find = Find::new(user_class, json!({*field: any_of(ids.iter().copied())}));
            for user in writer.find_every(find.with_archived()).await? {
                users.entry(user.text(field).to_owned()).or_default().push(user);
            }
        }
    }
    if docs.iter().any(|doc| doc.class() == class::ISSUE) {
        // Only the blocked issue knows of the link, and a query cannot ask for several blockers.
        let ids: HashSet<_> = docs.iter().map(|doc| doc.id()).collect();
        let blocked = Find::new(class::ISSUE, json!({"blockedBy": {"$ne": null}}));
        let blocked = writer.find_every(blocked.fields(&["identifier", "blockedBy"])).await?;
        for issue in blocked.iter().filter(|issue| !ids.contains(issue.id())) {
            for blocker in issue.ids("blockedBy").into_iter().filter(|id| ids.contains(id)) {
                users.entry(blocker.to_owned()).or_default().push(issue.clone());
            }
        }
    }
    Ok(users)
}

/// Adds to `kept` each of the `created` objects that something which stays depends on, and the parts
/// of those that stay.
fn keep_what_is_used(
    created: &HashMap<String, Doc>,
    users: &HashMap<String, Vec<Doc>>,
    kept: &mut Kept,
) {
    loop {
        let count = kept.len();
        for (id, doc) in created {
            if kept.contains_key(id) {
                continue;
            }
            let users = users.get(id).map_or(&[][..], Vec::as_slice);
            let stays = |it: &&Doc| !created.contains_key(it.id()) || kept.contains_key(it.id());
            let reason = match users.iter().find(stays) {
                Some(user) if is_part(user) && doc.class() != class::LABEL => {
                    Some(format!("It has {} now.", user.described().replacen("the", "a", 1)))
                }
                Some(_) if doc.class() == class::LABEL => Some("It is in use.".to_owned()),
                Some(user) => Some(format!("It is needed by {}.", user.described())),
                // The count includes the projects that this account cannot see.
                None if doc.integer("refCount") > users.len() as i64 => {
                    Some("It is in use.".to_owned())
                }
                None if is_part(doc) && kept.contains_key(doc.text("attachedTo")) => None,
                None => continue,
            };
            kept.insert(id.clone(), reason);
        }
        if kept.len() == count {
            return;
        }
    }
}

/// Takes from `pending` those that nothing else in it depends on.
fn next_round<'a>(pending: &mut Vec<&'a Doc>, users: &HashMap<String, Vec<Doc>>) -> Vec<&'a Doc> {
    let ids: HashSet<&str> = pending.iter().map(|doc| doc.id()).collect();
    let is_pending =
        |it: &Doc| ids.contains(it.id()) || is_part(it) && ids.contains(it.text("attachedTo"));
    let waits = |doc: &Doc| {
        let mut others = users.get(doc.id()).into_iter().flatten();
        others.any(|it| is_pending(it) && !(is_part(it) && it.text("attachedTo") == doc.id()))
    };
    let (waiting, free): (Vec<&Doc>, Vec<&Doc>) = pending.iter().partition(|doc| waits(doc));
    // Only a cycle leaves none free.
    let (round, rest) = if free.is_empty() { (waiting, free) } else { (free, waiting) };
    *pending = rest;
    round
}

/// Removes `doc`, or gives the reason why not. One that nothing depended on must not have changed
/// since it was read. The others have, by the removal of what did.
async fn remove_one(writer: &Writer, doc: &Doc, had_users: bool) -> Result<Option<String>> {
    let mut step = Step::remove(doc);
    if !had_users {
        let modified = doc.integer("modifiedOn");
        step = step.provided(Find::by_id(doc.class(), doc.id()).and("modifiedOn", modified));
    }
    match writer.apply(step).await {
        Ok(true) => Ok(None),
        Ok(false) => Ok(Some("Someone has just changed it.".to_owned())),
        Err(error) => refusal(error).map(Some),
    }
}
