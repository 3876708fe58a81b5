//! Events, read from Huly's log of transactions and from its messages.
//!
//! The activity feed that the web app shows has no earlier values, and goes when its object is
//! deleted. The log has both, once each object's transactions are replayed in order.

use std::collections::{HashMap, HashSet};

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::fields::{Field, Kind};
use crate::Result;
use crate::model::{Doc, any_of, class};
use crate::tools::chat::messages;
use crate::workspace::{CustomField, Find, Workspace};

/// The classes whose changes are reported.
const SUBJECTS: [&str; 4] = [class::ISSUE, class::DOCUMENT, class::MILESTONE, class::COMPONENT];
/// The classes whose changes count as changes of what they are attached to.
const PARTS: [&str; 3] = [class::LABEL_USE, class::ATTACHMENT, class::TIME_REPORT];
const CREATE: &str = "core:class:TxCreateDoc";
const REMOVE: &str = "core:class:TxRemoveDoc";
/// The most transactions, and the most messages, that one query reads.
const MAX_ROWS: usize = 5_000;

/// Whose events to read.
pub(super) enum Scope<'a> {
    Workspace,
    Space(&'a Doc),
    Object(&'a Doc),
}

pub(super) struct Event {
    pub(super) time: i64,
    /// A social id.
    pub(super) author: String,
    pub(super) subject: String,
    pub(super) subject_class: String,
    pub(super) what: What,
}

pub(super) enum What {
    /// With the fields that it had then.
    Created(Doc),
    Deleted,
    /// `before` is `None` if the log does not reach back to the object's creation.
    Set {
        field: Field,
        before: Option<Value>,
        after: Value,
    },
    Listed {
        field: Field,
        item: Value,
        is_added: bool,
    },
    /// A label, file or time report. One that was added has no `before`, and one removed no `after`.
    Part {
        before: Option<Doc>,
        after: Option<Doc>,
    },
    Message(Doc),
}

pub(super) struct Log {
    /// Oldest first.
    pub(super) events: Vec<Event>,
    /// Each object as its transactions left it, which names one that is deleted.
    pub(super) replayed: HashMap<String, Doc>,
    /// If there was too much to read, the time up to which events are left out.
    pub(super) left_out_until: Option<i64>,
}

impl Scope<'_> {
    fn transactions(&self) -> Vec<Find> {
        let all = |query| Find::new(class::TRANSACTION, query).with_archived();
        let reported = all(json!({"objectClass": any_of(SUBJECTS.into_iter().chain(PARTS))}));
        match self {
            Self::Workspace => vec![reported],
            Self::Space(space) => vec![reported.and("objectSpace", space.id())],
            Self::Object(doc) => vec![
                all(json!({"objectId": doc.id()})),
                all(json!({"attachedTo": doc.id(), "objectClass": any_of(PARTS)})),
            ],
        }
    }

    fn messages(&self) -> Vec<Find> {
        match self {
            Self::Workspace => vec![Find::new(class::MESSAGE, json!({}))],
            Self::Space(space) => vec![Find::new(class::MESSAGE, json!({"space": space.id()}))],
            Self::Object(doc) => vec![
                Find::attached(class::MESSAGE, doc),
                Find::new(class::THREAD_MESSAGE, json!({"objectId": doc.id()})).with_archived(),
            ],
        }
    }
}

/// The newest rows in a period, and the time of the oldest if some query had more.
async fn newest(
    workspace: &Workspace,
    finds: Vec<Find>,
    time_field: &str,
    period: &Value,
) -> Result<(Vec<Doc>, Option<i64>)> {
    let limited =
        |find: Find| find.and(time_field, period.clone()).descending(time_field).limit(MAX_ROWS);
    let lists = try_join_all(finds.into_iter().map(|find| workspace.find(limited(find)))).await?;
    let cut = lists.iter().filter_map(|rows| rows.get(MAX_ROWS - 1));
    let cut = cut.map(|oldest| oldest.integer(time_field)).max();
    Ok((lists.concat(), cut))
}

impl Log {
    pub(super) async fn read(
        workspace: &Workspace,
        scope: &Scope<'_>,
        since: i64,
        until: Option<i64>,
    ) -> Result<Self> {
        let mut period = json!({"$gte": since});
        if let Some(until) = until {
            period["$lte"] = until.into();
        }
        let ((mut transactions, first_cut), (messages, second_cut)) = tokio::try_join!(
            newest(workspace, scope.transactions(), "modifiedOn", &period),
            newest(workspace, scope.messages(), "createdOn", &period),
        )?;
        let left_out_until = first_cut.max(second_cut);
        let start = left_out_until.map_or(since, |cut| cut + 1);
        transactions.retain(|tx| tx.integer("modifiedOn") >= start);

        // The steps of one request have one time, and a new object comes before its parts.
        let place = |tx: &Doc| {
            let is_part = PARTS.contains(&tx.text("objectClass"));
            (tx.integer("modifiedOn"), tx.class() != CREATE, is_part)
        };
        transactions.sort_by_key(place);
        let mut seen = HashSet::new();
        let firsts = transactions.iter().filter(|tx| seen.insert(tx.text("objectId")));
        let older = any_of(firsts.filter(|tx| tx.class() != CREATE).map(|tx| tx.text("objectId")));
        let earlier = json!({"objectId": older, "modifiedOn": {"$lt": start}});
        // In batches, since every query of the log needs a limit. Without one, Huly may drop the rows
        // of spaces that were created after it opened the workspace.
        let (earlier, workflows) = tokio::try_join!(
            workspace.find_every(Find::new(class::TRANSACTION, earlier).with_archived()),
            workspace.workflows(),
        )?;
        transactions.extend(earlier);
        transactions.sort_by_key(place);

        let named = |field: &CustomField| (field.attribute.clone(), Field::custom(field));
        let custom_fields = workflows.custom_fields.iter().map(named).collect();
        let mut replay = Replay { custom_fields, objects: HashMap::new(), events: Vec::new() };
        transactions.iter().for_each(|tx| replay.apply(tx));
        let mut events = replay.events;
        events.extend(messages.into_iter().rev().map(Event::of_message));
        events.retain(|event| event.time >= start);
        events.sort_by_key(|event| event.time);
        Ok(Self { events, replayed: replay.objects, left_out_until })
    }
}

/// The fields that a transaction sets.
fn assigned(tx: &Doc) -> impl Iterator<Item = (&String, &Value)> {
    let objects = ["operations", "attributes"].map(|field| tx.get(field).as_object());
    objects.into_iter().flatten().flatten()
}

impl Event {
    fn of_message(message: Doc) -> Self {
        let (class, id) = messages::conversation(&message);
        Self {
            time: message.integer("createdOn"),
            author: message.creator().to_owned(),
            subject: id.to_owned(),
            subject_class: class.to_owned(),
            what: What::Message(message),
        }
    }
}

struct Replay {
    custom_fields: HashMap<String, Field>,
    objects: HashMap<String, Doc>,
    events: Vec<Event>,
}

impl Replay {
    fn apply(&mut self, tx: &Doc) {
        let (id, class) = (tx.text("objectId"), tx.text("objectClass"));
        let known = self.objects.remove(id);
        // A creation that failed as a duplicate is in the log too.
        if let Some(known) = known.as_ref().filter(|it| tx.class() == CREATE && it.flag(CREATE)) {
            self.objects.insert(id.to_owned(), known.clone());
            return;
        }
        let before = known.unwrap_or_else(|| json!({"_id": id, "_class": class}).into());
        let mut after = before.clone();
        if tx.class() == CREATE {
            // Marks an object whose every field is known.
            after.0.insert(CREATE.to_owned(), true.into());
            after.0.insert("attachedTo".to_owned(), tx.get("attachedTo").clone());
            after.0.insert("attachedToClass".to_owned(), tx.get("attachedToClass").clone());
        }
        if tx.class() == REMOVE {
            // An undo or an import may create it again under the same id.
            after.0.shift_remove(CREATE);
        }
        let plain = assigned(tx).filter(|(name, _)| !name.starts_with('$'));
        after.0.extend(plain.map(|(name, value)| (name.clone(), value.clone())));
        for name in operands(tx, "$unset").map(|(name, _)| name) {
            after.0.insert(name.clone(), Value::Null);
        }

        let owner = |field| after.get(field).as_str().unwrap_or(tx.text(field));
        let is_part = PARTS.contains(&class);
        let (subject_class, subject) =
            if is_part { (owner("attachedToClass"), owner("attachedTo")) } else { (class, id) };
        let changes = match tx.class() {
            _ if is_part && !SUBJECTS.contains(&subject_class) => Vec::new(),
            CREATE if is_part => vec![What::Part { before: None, after: Some(after.clone()) }],
            REMOVE if is_part => vec![What::Part { before: Some(before), after: None }],
            _ if is_part && before.get("value") == after.get("value") => Vec::new(),
            _ if is_part => vec![What::Part { before: Some(before), after: Some(after.clone()) }],
            CREATE => vec![What::Created(after.clone())],
            REMOVE => vec![What::Deleted],
            _ => self.updates(tx, &before),
        };
        self.events.extend(changes.into_iter().map(|what| Event {
            time: tx.integer("modifiedOn"),
            author: tx.text("modifiedBy").to_owned(),
            subject: subject.to_owned(),
            subject_class: subject_class.to_owned(),
            what,
        }));
        self.objects.insert(id.to_owned(), after);
    }

    fn updates(&self, tx: &Doc, object: &Doc) -> Vec<What> {
        let field = |name: &str| {
            Field::built_in(object.class(), name).or_else(|| self.custom_fields.get(name).cloned())
        };
        let mut changes = Vec::new();
        let unset = operands(tx, "$unset").map(|(name, _)| (name, &Value::Null));
        for (name, after) in assigned(tx).chain(unset) {
            let Some(field) = field(name) else { continue };
            // Lists also change by operators, which are not replayed.
            let is_known = object.flag(CREATE) || object.0.contains_key(name);
            let before = (is_known && field.kind != Kind::Links).then(|| object.get(name).clone());
            if before.as_ref() != Some(after) {
                changes.push(What::Set { field, before, after: after.clone() });
            }
        }
        for (operator, is_added) in [("$push", true), ("$pull", false)] {
            for (name, item) in operands(tx, operator) {
                let mut item = item.get("$each").unwrap_or(item).clone();
                // A link is removed by its id alone.
                if item.is_object() && item["_class"].is_null() {
                    item["_class"] = class::ISSUE.into();
                }
                changes.extend(field(name).map(|field| What::Listed { field, item, is_added }));
            }
        }
        changes
    }
}

fn operands<'a>(
    tx: &'a Doc,
    operator: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    tx.get("operations")[operator].as_object().into_iter().flatten()
}
