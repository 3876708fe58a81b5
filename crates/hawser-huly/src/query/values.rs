//! The fields of an object of any class, in words.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use super::secrets::{HIDDEN, is_secret_name, without_secret_fields, without_tokens};
use super::{Classes, Field, FieldType, Fields};
use crate::Result;
use crate::input::date;
use crate::markup::Node;
use crate::model::Doc;
use crate::workspace::{People, Workflows, Workspace};

/// Fields that say nothing to a reader.
const INTERNAL: [&str; 6] = ["_id", "_class", "rank", "%hash%", "collection", "docUpdateMessages"];
/// In milliseconds.
const YEAR: f64 = 365.0 * 86_400_000.0;

pub(crate) struct Values<'a> {
    workspace: &'a Workspace,
    classes: &'a Classes,
    fields: &'a Fields,
    people: Arc<People>,
    workflows: Arc<Workflows>,
}

impl<'a> Values<'a> {
    pub(crate) async fn load(
        workspace: &'a Workspace,
        classes: &'a Classes,
        fields: &'a Fields,
    ) -> Result<Self> {
        let (people, workflows) = tokio::try_join!(workspace.people(), workspace.workflows())?;
        Ok(Self { workspace, classes, fields, people, workflows })
    }

    /// The name and the value of each field of `doc` that is not empty, those of its mixins included.
    pub(crate) fn of(&self, doc: &Doc) -> Vec<(String, String)> {
        let mut shown = Vec::new();
        for (key, value) in doc.0.iter().filter(|(key, _)| !INTERNAL.contains(&key.as_str())) {
            let mixin = self.classes.lineage(key).next().filter(|class| class.is_mixin);
            match mixin.zip(value.as_object()) {
                Some((mixin, fields)) => {
                    shown.push(("has".to_owned(), mixin.name.clone()));
                    shown.extend(
                        fields.iter().map(|(key, it)| self.field(Some(&mixin.id), key, it)),
                    );
                }
                None => shown.push(self.field(None, key, value)),
            }
        }
        // A mixin's field that a query matched is in the object itself too.
        let mut seen = HashSet::new();
        shown.retain(|field| !field.1.is_empty() && seen.insert(field.clone()));
        shown
    }

    /// The name and the Markdown of each long text of `doc`.
    pub(crate) async fn texts(&self, doc: &Doc) -> Result<Vec<(String, String)>> {
        let mut texts = Vec::new();
        for key in doc.0.keys().filter(|key| !doc.text(key).is_empty()) {
            let is_text = |field: &&Field| field.kind == FieldType::RichText && !field.is_secret();
            if let Some(field) = self.fields.declared(None, key).filter(is_text) {
                let markdown = self.workspace.markdown(&self.workspace.text(doc, key).await?);
                texts.push((field.name.clone(), without_tokens(&markdown)));
            }
        }
        Ok(texts)
    }

    fn field(&self, mixin: Option<&str>, key: &str, value: &Value) -> (String, String) {
        let field = self.fields.declared(mixin, key);
        let name = field.map_or(key, |field| &field.name).to_owned();
        if field.map_or_else(|| is_secret_name(key), Field::is_secret) && !value.is_null() {
            return (name, HIDDEN.to_owned());
        }
        // Some times, such as a to-do's `doneOn`, are stored without being declared.
        let implied = key.ends_with("On").then_some(&FieldType::Time);
        (name, without_tokens(&self.value(field.map(|field| &field.kind).or(implied), value)))
    }

    fn value(&self, kind: Option<&FieldType>, value: &Value) -> String {
        match (kind, value) {
            (_, Value::Null) | (Some(FieldType::RichText), _) => String::new(),
            (Some(FieldType::Collection { .. }), count) if *count == 0 => String::new(),
            // A reminder is declared as a time, and holds a length of time.
            (Some(FieldType::Time), Value::Number(_)) if value.as_f64() > Some(YEAR) => {
                date::minute(value)
            }
            (Some(FieldType::Markup), Value::String(markup)) => {
                let markup = Node::from_stored(markup);
                if markup.is_blank() { String::new() } else { self.workspace.markdown(&markup) }
            }
            (Some(FieldType::Text), Value::String(text)) => text.clone(),
            (_, Value::String(id)) => match self.workflows.status(id) {
                Some(status) => status.name.clone(),
                None => self.people.name(id).to_owned(),
            },
            (_, Value::Array(items)) => {
                let kind = match kind {
                    Some(FieldType::List(item)) => Some(&**item),
                    _ => None,
                };
                Vec::from_iter(items.iter().map(|item| self.value(kind, item))).join(", ")
            }
            (_, Value::Object(fields)) if fields.is_empty() => String::new(),
            (_, other) => without_secret_fields(other).to_string(),
        }
    }
}
