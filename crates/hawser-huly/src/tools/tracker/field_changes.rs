//! The changes to the fields of one project, milestone, component, label or time report.

use hawser_core::{JsonObject, ToolError};
use serde_json::{Value, json};

use crate::Result;
use crate::input::name::{self, Named};
use crate::model::Doc;
use crate::tools::show;
use crate::tools::text::draft::TextDraft;
use crate::workspace::People;
use crate::write::{Step, Writer};

/// Collects the values that differ from the stored ones, each with its change in words.
pub(crate) struct FieldChanges {
    doc: Doc,
    fields: JsonObject,
    words: Vec<String>,
    /// The lines that follow the changes in the result.
    remarks: String,
}

impl FieldChanges {
    pub(crate) fn of(doc: &Doc) -> Self {
        Self {
            doc: doc.clone(),
            fields: JsonObject::new(),
            words: Vec::new(),
            remarks: String::new(),
        }
    }

    pub(crate) fn doc(&self) -> &Doc {
        &self.doc
    }

    pub(crate) fn fields(&self) -> JsonObject {
        self.fields.clone()
    }

    /// Sets `attribute`, which results call `name`. `shown` puts a stored value into words.
    pub(crate) fn set(
        &mut self,
        name: &str,
        attribute: &str,
        value: impl Into<Value>,
        shown: impl Fn(&Value) -> String,
    ) {
        let value = value.into();
        let old = self.doc.get(attribute);
        if *old != value {
            self.words.push(show::change(name, &shown(old), &shown(&value)));
            self.fields.insert(attribute.to_owned(), value);
        }
    }

    pub(crate) fn set_text(&mut self, attribute: &str, text: &str) {
        let quoted = |value: &Value| match value.as_str().unwrap_or_default() {
            "" => String::new(),
            text => format!("'{text}'"),
        };
        self.set(attribute, attribute, text, quoted);
    }

    pub(crate) fn set_flag(&mut self, attribute: &str, is_on: bool) {
        self.set(attribute, attribute, is_on, |it| {
            if *it == true { "yes" } else { "no" }.to_owned()
        });
    }

    /// Sets a person by name, or nobody for `none`.
    pub(crate) fn set_person(
        &mut self,
        attribute: &str,
        given: &str,
        people: &People,
    ) -> Result<()> {
        let person = if name::is_none(given) { None } else { Some(people.pick(given)?) };
        let named = |id: &Value| people.name(id.as_str().unwrap_or_default()).to_owned();
        self.set(attribute, attribute, person.map(|person| person.id.as_str()), named);
        Ok(())
    }

    /// Sets a text that is too long to quote.
    pub(crate) fn replace(&mut self, attribute: &str, text: &TextDraft) {
        self.words.push(format!("{attribute} replaced"));
        self.remarks += &text.remarks();
        self.fields.insert(attribute.to_owned(), text.markup.to_stored().into());
    }

    /// Sets the object's name, unless another among `siblings` has it.
    pub(crate) fn rename(&mut self, attribute: &str, new: &str, siblings: &[Doc]) -> Result<()> {
        let is_twin =
            |it: &&Doc| it.id() != self.doc.id() && name::fold(it.name()) == name::fold(new);
        if let Some(twin) = siblings.iter().find(is_twin) {
            return Err(ToolError::invalid_state(format!(
                "That name is taken by {}.",
                twin.described()
            )));
        }
        self.set_text(attribute, new);
        Ok(())
    }

    /// `Updated the label 'bug': title 'bug' → 'defect'`, where `verb` is `Updated`.
    pub(crate) fn described(&self, verb: &str) -> String {
        match self.words.as_slice() {
            [] => format!("Nothing changed in {}.", self.doc.described()),
            words => {
                format!("{verb} {}: {}{}", self.doc.described(), words.join(" · "), self.remarks)
            }
        }
    }

    /// The update, unless nothing differs.
    pub(crate) fn step(&self) -> Option<Step> {
        (!self.fields.is_empty()).then(|| Step::update(&self.doc, self.fields().into()))
    }

    pub(crate) async fn apply(self, writer: &Writer) -> Result<String> {
        if let Some(step) = self.step() {
            writer.note(json!({"updated": self.doc.id()})).await?;
            writer.apply(step).await?;
        }
        Ok(self.described("Updated"))
    }
}

impl Writer {
    /// The object that `given` names. A repeat of a cut-off call finds it though it has been renamed.
    pub(crate) fn pick_for_update(&self, kind: &str, given: &str, all: &[Doc]) -> Result<Doc> {
        let earlier =
            self.earlier().and_then(|note| all.iter().find(|it| note["updated"] == it.id()));
        earlier.map_or_else(|| name::pick(kind, given, all), Ok).cloned()
    }
}
