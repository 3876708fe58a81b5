//! Gives fields, lists and texts the values that a write replaced.

use std::collections::{BTreeMap, HashSet};

use hawser_core::JsonObject;
use serde_json::Value;

use super::plan::{ItemChange, Updated};
use super::removals::duplicate_of;
use super::report::{Report, named};
use super::{concurrently, is_same, load, parent_of, refusal};
use crate::Result;
use crate::markup::Node;
use crate::model::{Doc, class, in_words};
use crate::workspace::Find;
use crate::write::{FieldChange, Step, TextChange, Writer};

/// Fields that only accompany another's change. They go back with it, and are not reported.
pub(crate) const ACCOMPANYING: [&str; 3] = ["rank", "editedOn", "remainingTime"];
const CHANGED_SINCE: &str = "was changed since";

/// What became of one object's changes.
#[derive(Default)]
struct Outcome {
    restored: Vec<String>,
    left: Vec<String>,
}

pub(super) async fn revert(writer: &Writer, all: &[Updated], report: &mut Report) -> Result<()> {
    if all.is_empty() {
        return Ok(());
    }
    let current = load(writer, all.iter().map(|it| (&*it.class, &*it.id)).collect()).await?;
    let attached = current.values().filter(|doc| doc.class() != class::ISSUE);
    let parents = load(writer, attached.map(parent_of).collect()).await?;
    let mut present = Vec::new();
    for updated in all {
        match current.get(&updated.id) {
            Some(doc) => present.push((updated, doc)),
            None => report.left.push(format!("Cannot find {} any more.", updated.name)),
        }
    }
    let tasks = present.iter().map(|(updated, doc)| revert_one(writer, updated, doc)).collect();
    for ((updated, doc), outcome) in present.iter().zip(concurrently(tasks).await?) {
        let name = named(doc, &parents);
        report.left.extend(outcome.left.iter().map(|cause| format!("In {name}: {cause}")));
        if !outcome.restored.is_empty() {
            report.undone.push(format!("In {name}: restored {}", outcome.restored.join(", ")));
        }
        // Also where nothing was restored, since an earlier undo may have been cut off after it.
        let is_copied =
            |it: &FieldChange| matches!(it.field.as_str(), "title" | "attachedTo" | "color");
        let has_copies = matches!(doc.class(), class::LABEL | class::ISSUE);
        if has_copies && updated.fields.iter().any(is_copied) {
            report.copied.push((*doc).clone());
        }
    }
    Ok(())
}

async fn revert_one(writer: &Writer, updated: &Updated, doc: &Doc) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    if let Err(error) = outcome.revert_all(writer, updated, doc).await {
        outcome.left.push(refusal(error)?);
    }
    Ok(outcome)
}

impl Outcome {
    async fn revert_all(&mut self, writer: &Writer, updated: &Updated, doc: &Doc) -> Result<()> {
        self.revert_fields(writer, doc, &updated.fields).await?;
        for change in &updated.items {
            self.revert_item(writer, doc, change).await?;
        }
        for change in &updated.texts {
            self.revert_text(writer, doc, change).await?;
        }
        Ok(())
    }

    fn leave(&mut self, field: &str, cause: &str) {
        self.left.push(format!("{} {cause}.", field_name(field)));
    }

    async fn revert_fields(
        &mut self,
        writer: &Writer,
        doc: &Doc,
        changes: &[FieldChange],
    ) -> Result<()> {
        let accompanies = |change: &FieldChange| ACCOMPANYING.contains(&change.field.as_str());
        let mut by_mixin: BTreeMap<Option<&str>, Vec<&FieldChange>> = BTreeMap::new();
        for change in changes {
            let now = doc.get_in(change.mixin.as_deref(), &change.field);
            if is_same(now, &change.before) {
                continue;
            }
            let obstacle = if is_same(now, &change.after) {
                obstacle_to(writer, doc, change).await?
            } else {
                Some(CHANGED_SINCE)
            };
            match obstacle {
                None => by_mixin.entry(change.mixin.as_deref()).or_default().push(change),
                Some(_) if accompanies(change) => {}
                Some(cause) => self.leave(&change.field, cause),
            }
        }
        let is_order_only = changes.iter().all(accompanies);
        for (mixin, changes) in by_mixin {
            let main = changes.iter().filter(|change| is_order_only || !accompanies(change));
            let fields: Vec<_> = main.map(|change| change.field.as_str()).collect();
            if fields.is_empty() {
                continue;
            } else if writer.apply(restoring(doc, mixin, &changes)).await? {
                self.restored.extend(fields.into_iter().map(field_name));
            } else {
                fields.into_iter().for_each(|field| self.leave(field, CHANGED_SINCE));
            }
        }
        Ok(())
    }

    async fn revert_item(&mut self, writer: &Writer, doc: &Doc, change: &ItemChange) -> Result<()> {
        let ItemChange { field, item, was_added } = change;
        let id = item.as_str().or(item["_id"].as_str()).unwrap_or_default();
        let step = match (was_added, doc.ids(field).contains(&id)) {
            (true, true) => Step::pull(doc, field, id),
            (false, false) => {
                if let Some(class) = item["_class"].as_str()
                    && writer.find_one(Find::by_id(class, id)).await?.is_none()
                {
                    self.leave(field, "named something that has been deleted");
                    return Ok(());
                }
                Step::push(doc, field, item.clone(), None)
            }
            _ => return Ok(()),
        };
        if writer.apply(step).await? && !self.restored.contains(&field_name(field)) {
            self.restored.push(field_name(field));
        }
        Ok(())
    }

    async fn revert_text(&mut self, writer: &Writer, doc: &Doc, change: &TextChange) -> Result<()> {
        let before = Node::from_stored(&change.before);
        let now = writer.text_digest(&writer.text(doc, &change.attribute).await?);
        if now == writer.text_digest(&before) {
            return Ok(());
        } else if now == change.after {
            writer.replace_text(doc, &change.attribute, &before).await?;
            self.restored.push(field_name(&change.attribute));
        } else {
            self.leave(&change.attribute, CHANGED_SINCE);
        }
        Ok(())
    }
}

/// The step that restores `changes`, provided that their fields still are as they were read.
fn restoring(doc: &Doc, mixin: Option<&str>, changes: &[&FieldChange]) -> Step {
    let fields: JsonObject =
        changes.iter().map(|it| (it.field.clone(), it.before.clone())).collect();
    if let Some(mixin) = mixin {
        return Step::mixin(doc, mixin, fields.into());
    }
    // In a query a list or an object means something else than itself.
    let is_plain = |value: &Value| !value.is_array() && !value.is_object();
    let unchanged = (fields.keys().filter(|field| is_plain(doc.get(field))))
        .fold(Find::by_id(doc.class(), doc.id()), |find, field| {
            find.and(field, doc.get(field).clone())
        });
    Step::update(doc, fields.into()).provided(unchanged)
}

/// Why the old value of a field that points to another object can no longer be used.
async fn obstacle_to(
    writer: &Writer,
    doc: &Doc,
    change: &FieldChange,
) -> Result<Option<&'static str>> {
    let field = change.field.as_str();
    // A built-in id such as `tracker:ids:NoParent` stands for none.
    let Some(id) = change.before.as_str().filter(|id| !id.is_empty() && !id.contains(":ids:"))
    else {
        return Ok(None);
    };
    let class = match (doc.class(), field) {
        (class::ISSUE, "status") => {
            let statuses = writer.workflows().await?.of_kind(doc.text("kind"));
            let is_known = statuses.iter().any(|status| status.id == id);
            return Ok((!is_known).then_some("was one that its workflow does not have now"));
        }
        (class::LABEL, "title") | (class::MILESTONE | class::COMPONENT, "label") => {
            let mut renamed = doc.clone();
            renamed.0.insert(field.to_owned(), change.before.clone());
            let Some(duplicate) = duplicate_of(&renamed) else { return Ok(None) };
            return Ok(writer.find_one(duplicate).await?.map(|_| "was one that another has taken"));
        }
        (class::ISSUE, "milestone") => class::MILESTONE,
        (class::ISSUE, "component") => class::COMPONENT,
        (class::ISSUE, "attachedTo") | (class::DOCUMENT, "parent") => doc.class(),
        _ => return Ok(None),
    };
    let Some(mut target) = writer.find_one(Find::by_id(class, id)).await? else {
        return Ok(Some("was one that has been deleted"));
    };
    if class != class::ISSUE && target.space() != doc.space() {
        return Ok(Some("was one that is in another space now"));
    }
    // Other clients can leave a cycle behind, so the walk up ends at any parent seen before.
    let mut seen = HashSet::new();
    while class == doc.class() && seen.insert(target.id().to_owned()) {
        if target.text(field) == doc.id() {
            return Ok(Some("was one that is below it now"));
        }
        match writer.find_one(Find::by_id(class, target.text(field))).await? {
            Some(parent) => target = parent,
            None => break,
        }
    }
    Ok(None)
}

pub(crate) fn field_name(field: &str) -> String {
    match field {
        "attachedTo" => "parent".to_owned(),
        "content" | "message" => "text".to_owned(),
        _ if field.starts_with("custom") || field.contains(':') => "a custom field".to_owned(),
        _ => in_words(field),
    }
}
