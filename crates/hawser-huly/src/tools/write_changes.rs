//! What one write changed, for a person to read: each field's value before and after.
//!
//! The values come from the undo log. Huly is asked only for the names behind ids, and for new texts,
//! of which the log holds a digest.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use hawser_core::http::Http;
use hawser_core::journal::{Journal, Record};
use hawser_core::{Call, ErrorCode, ToolError};
use serde::Serialize;
use serde_json::Value;

use super::activity::changes::fields::{Field, Kind, is_empty};
use super::activity::names::Names;
use super::show;
use crate::account::Account;
use crate::markup::{Node, WorkspaceUrls, to_markdown};
use crate::model::{Doc, class};
use crate::undo::{ACCOMPANYING, Created, Plan, Updated, field_name, is_same, named, parent_of};
use crate::workspace::{CustomField, ObjectIds, Workspace, Workspaces};
use crate::write::{Change, ChangeKind, TextChange, UndoLog};
use crate::{Result, Settings};

/// The most objects of each kind of change that are shown.
const MAX_OBJECTS: usize = 25;
const MAX_VALUE_CHARACTERS: usize = 4_000;
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(10);
/// The fields that are shown of an object that was created or removed, where they are set.
const MAIN_FIELDS: [&str; 14] = [
    "title",
    "label",
    "name",
    "status",
    "priority",
    "assignee",
    "lead",
    "dueDate",
    "targetDate",
    "estimation",
    "milestone",
    "component",
    "value",
    "message",
];

/// The UUID of the workspace to which `write` was sent.
pub fn workspace_of(write: &Record) -> &str {
    write.scope.place.rsplit(' ').next().unwrap_or_default()
}

/// A connection to Huly for [`WriteChanges::read`]. Nothing is opened before its first use.
pub struct ChangeReader(Workspaces);

/// What one write changed.
#[derive(Serialize)]
pub struct WriteChanges {
    objects: Vec<ObjectChange>,
    /// How many more objects it changed.
    omitted: usize,
    /// What it did that cannot be taken back, each to follow "It". With any, none of it can.
    permanent: Vec<String>,
    /// Why Huly could not be asked, so that ids stand in the place of names.
    lookup_error: Option<ToolError>,
}

#[derive(Serialize)]
struct ObjectChange {
    /// Such as `LAMP-12` or `the comment on LAMP-12`.
    name: String,
    event: Event,
    fields: Vec<FieldValues>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Created,
    Updated,
    Removed,
}

#[derive(Serialize)]
struct FieldValues {
    label: String,
    /// Empty where it had no value.
    before: String,
    /// `None` for a text that Huly does not show as the write left it.
    after: Option<String>,
}

/// What Huly has said about the things that a write names.
struct Lookup {
    workspace: Workspace,
    names: Names,
    /// The write's new texts in Markdown, by their digests.
    texts: HashMap<String, String>,
}

impl WriteChanges {
    /// Reads the changes of `write`. `reader` is an error where there is no login.
    pub async fn read(
        journal: &Journal,
        write: &Record,
        reader: Result<&ChangeReader>,
    ) -> Result<Self> {
        let log = UndoLog::new(journal, &Call::default().by(&write.caller), &write.scope);
        let mut permanent = Vec::new();
        let mut changes = Vec::new();
        for change in log.steps(&write.id).await?.concat() {
            match change {
                Change { kind: ChangeKind::Permanent { what }, .. } => permanent.push(what),
                change => changes.push(change),
            }
        }
        let mut seen = BTreeSet::new();
        permanent.retain(|what| seen.insert(what.clone()));
        let mut plan = Plan::of(changes)?;
        let count = plan.created.len() + plan.updated.len() + plan.removed.len();
        plan.created.truncate(MAX_OBJECTS);
        plan.updated.truncate(MAX_OBJECTS);
        plan.removed.truncate(MAX_OBJECTS);
        let lookup = match reader {
            Ok(reader) => reader.look_up_in_time(write, &plan).await,
            Err(error) => Err(error),
        };
        let wording = Wording(lookup.as_ref().ok());
        let mut objects = Vec::from_iter(plan.updated.iter().map(|it| wording.updated(it)));
        objects.extend(plan.created.iter().map(|it| wording.created(it)));
        objects.extend(plan.removed.iter().map(|it| wording.removed(it)));
        Ok(Self { omitted: count - objects.len(), objects, permanent, lookup_error: lookup.err() })
    }
}

impl ChangeReader {
    /// A reader for the account of `settings`.
    pub fn new(settings: Settings, http: Http) -> Self {
        Self(Workspaces::new(Account::new(settings, http)))
    }

    async fn look_up_in_time(&self, write: &Record, plan: &Plan) -> Result<Lookup> {
        let lookup = tokio::time::timeout(LOOKUP_TIMEOUT, Box::pin(self.look_up(write, plan)));
        let timed_out = ToolError::new(ErrorCode::Unavailable, "Huly did not answer in time.");
        let outcome = lookup.await.unwrap_or(Err(timed_out));
        outcome
            .map_err(|error| ToolError { message: self.0.account.redact(&error.message), ..error })
    }

    async fn look_up(&self, write: &Record, plan: &Plan) -> Result<Lookup> {
        let workspace = self.0.open(Some(workspace_of(write))).await?;
        if workspace.me.scope != write.scope {
            return Err(ToolError::new(
                ErrorCode::NotFound,
                "Another Huly account made this write.",
            ));
        }
        let workflows = workspace.workflows().await?;
        let mut wanted = ObjectIds::default();
        for doc in plan.created.iter().map(|it| &it.doc).chain(&plan.removed) {
            let (parent_class, parent) = parent_of(doc);
            wanted.add(parent_class, parent);
            wanted.add(doc.class(), doc.id());
            for name in MAIN_FIELDS {
                field(doc.class(), name, &[]).want(doc.get(name), &mut wanted);
            }
        }
        for updated in &plan.updated {
            wanted.add(&updated.class, &updated.id);
            let set = updated
                .fields
                .iter()
                .flat_map(|it| [(&it.field, &it.before), (&it.field, &it.after)]);
            for (name, value) in set.chain(updated.items.iter().map(|it| (&it.field, &it.item))) {
                field(&updated.class, name, &workflows.custom_fields).want(value, &mut wanted);
            }
        }
        let names = Names::load(&workspace, &wanted, BTreeSet::new()).await?;

        let mut changed_texts = Vec::new();
        for created in &plan.created {
            changed_texts.extend(created.texts.iter().map(|text| (created.doc.id(), text)));
        }
        for updated in &plan.updated {
            changed_texts.extend(updated.texts.iter().map(|text| (updated.id.as_str(), text)));
        }
        let mut texts = HashMap::new();
        for (id, change) in changed_texts {
            // A text that cannot be read is shown as not known, like one that has changed since.
            if let Some(doc) = names.objects.get(id)
                && let Ok(text) = workspace.text(doc, &change.attribute).await
            {
                texts.insert(workspace.text_digest(&text), workspace.markdown(&text));
            }
        }
        Ok(Lookup { workspace, names, texts })
    }
}

/// How the field `name` of an object of `class` is labelled and read.
fn field(class: &str, name: &str, custom: &[CustomField]) -> Field {
    let custom = custom.iter().find(|it| it.attribute == name).map(Field::custom);
    custom.or_else(|| Field::built_in(class, name)).unwrap_or_else(|| Field {
        label: field_name(name),
        kind: if name == "message" { Kind::Text } else { Kind::Plain },
    })
}

/// Puts changes into words, with names if Huly could be asked.
struct Wording<'a>(Option<&'a Lookup>);

impl Wording<'_> {
    fn updated(&self, updated: &Updated) -> ObjectChange {
        let Updated { class, name, fields, items, texts, .. } = updated;
        let mut rows = Vec::new();
        let is_order_only = fields.iter().all(|it| ACCOMPANYING.contains(&it.field.as_str()));
        for change in fields {
            let is_incidental = !is_order_only && ACCOMPANYING.contains(&change.field.as_str())
                || texts.iter().any(|text| text.attribute == change.field);
            if !is_incidental && !is_same(&change.before, &change.after) {
                rows.push(self.row(class, &change.field, &change.before, &change.after));
            }
        }
        rows.extend(items.iter().map(|change| match change.was_added {
            true => self.row(class, &change.field, &Value::Null, &change.item),
            false => self.row(class, &change.field, &change.item, &Value::Null),
        }));
        rows.extend(texts.iter().map(|text| self.text_row(text)));
        ObjectChange { name: name.clone(), event: Event::Updated, fields: rows }
    }

    fn created(&self, Created { doc, texts }: &Created) -> ObjectChange {
        let row = |name| self.row(doc.class(), name, &Value::Null, doc.get(name));
        let mut fields: Vec<_> = main_fields(doc).map(row).collect();
        fields.extend(texts.iter().map(|text| self.text_row(text)));
        ObjectChange { name: self.name(doc), event: Event::Created, fields }
    }

    fn removed(&self, doc: &Doc) -> ObjectChange {
        let row = |name| self.row(doc.class(), name, doc.get(name), &Value::Null);
        let fields = main_fields(doc).map(row).collect();
        ObjectChange { name: self.name(doc), event: Event::Removed, fields }
    }

    fn name(&self, doc: &Doc) -> String {
        self.0.map_or_else(|| doc.described(), |lookup| named(doc, &lookup.names.objects))
    }

    fn row(&self, class: &str, name: &str, before: &Value, after: &Value) -> FieldValues {
        let custom = self.0.map(|lookup| lookup.names.workflows.custom_fields.as_slice());
        let field = field(class, name, custom.unwrap_or_default());
        // These hold the id of a text, where other fields hold its markup.
        let is_text_id = matches!(class, class::ISSUE | class::DOCUMENT)
            && matches!(name, "description" | "content");
        let [before, after] = [before, after].map(|value| match is_text_id && !is_empty(value) {
            true => "(a text)".to_owned(),
            false => cut(&self.value(&field, value)),
        });
        FieldValues { label: field.label, before, after: Some(after) }
    }

    fn text_row(&self, change: &TextChange) -> FieldValues {
        let after = self.0.and_then(|lookup| lookup.texts.get(&change.after));
        FieldValues {
            label: field_name(&change.attribute),
            before: cut(&self.markdown(&Node::from_stored(&change.before))),
            after: after.map(|text| cut(text)),
        }
    }

    fn value(&self, field: &Field, value: &Value) -> String {
        let names = self.0.map(|lookup| &lookup.names);
        match (&field.kind, value, names) {
            _ if is_empty(value) => String::new(),
            (Kind::Text, ..) => self.markdown(&Node::from_value(value)),
            // A space lists its members by their accounts.
            (Kind::Plain, Value::String(text), _) => {
                let person = names.and_then(|names| names.people.known(text));
                person.map_or(text, |person| &person.name).clone()
            }
            (_, _, Some(names)) => field.shown(value, names),
            (_, _, None) => field.shown_without_names(value),
        }
    }

    fn markdown(&self, markup: &Node) -> String {
        match self.0 {
            Some(lookup) => lookup.workspace.markdown(markup),
            None => to_markdown(markup, &WorkspaceUrls::default()),
        }
    }
}

fn main_fields(doc: &Doc) -> impl Iterator<Item = &'static str> {
    let is_set = |name: &&str| !is_empty(doc.get(name)) && doc.get(name).as_f64() != Some(0.0);
    MAIN_FIELDS.into_iter().filter(is_set)
}

fn cut(text: &str) -> String {
    show::start_of(text.trim(), MAX_VALUE_CHARACTERS)
}
