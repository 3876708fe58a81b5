//! Servers in TOML.

use serde_json::Value;
use toml_edit::{DocumentMut, InlineTable, Item, Table};

use super::{Problem, Servers};

pub(super) struct Document {
    root: DocumentMut,
    key: &'static str,
    listed: Vec<(String, usize, Value)>,
    has_windows_line_ends: bool,
}

impl Document {
    pub(super) fn parse(text: &str, key: &'static str) -> Result<Self, Problem> {
        let root = toml_edit::Document::parse(text).map_err(|cause| {
            let offset = cause.span().unwrap_or_default().start;
            (offset, format!("Not valid TOML: {}.", cause.message()))
        })?;
        let offset =
            |key: Option<&toml_edit::Key>| key.and_then(|it| it.span()).map_or(0, |it| it.start);
        let mut listed = Vec::new();
        if let Some(servers) = root.get(key) {
            let servers = servers
                .as_table_like()
                .ok_or_else(|| (offset(root.key(key)), format!("'{key}' must be a table.")))?;
            for (name, server) in servers.iter() {
                let value = server.clone().into_value().map_or(Value::Null, |it| to_json(&it));
                listed.push((name.to_owned(), offset(servers.key(name)), value));
            }
        }
        let has_windows_line_ends = text.split('\n').next().is_some_and(|it| it.ends_with('\r'));
        Ok(Self { root: root.into_mut(), key, listed, has_windows_line_ends })
    }
}

/// The place in the file of the last header at or under `table`.
fn last_position(table: &Table) -> Option<isize> {
    let children = table.iter().flat_map(|(_, item)| {
        item.as_table().into_iter().chain(item.as_array_of_tables().into_iter().flatten())
    });
    children.map(last_position).fold(table.position(), Option::max)
}

impl Servers for Document {
    fn list(&self) -> Vec<(String, usize, Value)> {
        self.listed.clone()
    }

    fn add(&mut self, name: &str, entry: &Value) {
        let fields = entry.as_object().into_iter().flatten();
        let mut table: Table = fields.map(|(key, value)| (key, from_json(value))).collect();
        // Closing comments are often settings turned off, which must stay in their own table.
        let closing = self.root.trailing().as_str().unwrap_or_default().trim_end().to_owned();
        let goes_last = self.root.get(self.key).is_none_or(|servers| {
            servers.as_table().is_some_and(|it| last_position(it) == last_position(&self.root))
        });
        if goes_last && !closing.is_empty() {
            table.decor_mut().set_prefix(closing + "\n\n");
            self.root.set_trailing("");
        }
        if !self.root.contains_key(self.key) {
            let mut servers = Table::new();
            servers.set_implicit(true);
            self.root.insert(self.key, servers.into());
        }
        if let Some(servers) = self.root.get_mut(self.key).and_then(Item::as_table_like_mut) {
            servers.insert(name, table.into());
        }
    }

    fn set_command(&mut self, name: &str, command: &str) {
        let entry = self.root.get_mut(self.key).and_then(|servers| servers.get_mut(name));
        if let Some(slot) = entry.and_then(|entry| entry.get_mut("command")) {
            let mut value = toml_edit::Value::from(command);
            if let Some(present) = slot.as_value() {
                *value.decor_mut() = present.decor().clone();
            }
            *slot = value.into();
        }
    }

    /// The text with the file's own line ends, since the library ends every line with LF.
    fn text(&self) -> String {
        let text = self.root.to_string();
        if self.has_windows_line_ends {
            text.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            text
        }
    }
}

fn to_json(value: &toml_edit::Value) -> Value {
    match value {
        toml_edit::Value::String(text) => text.value().as_str().into(),
        toml_edit::Value::Integer(number) => (*number.value()).into(),
        toml_edit::Value::Float(number) => (*number.value()).into(),
        toml_edit::Value::Boolean(flag) => (*flag.value()).into(),
        toml_edit::Value::Datetime(moment) => moment.value().to_string().into(),
        toml_edit::Value::Array(items) => items.iter().map(to_json).collect(),
        toml_edit::Value::InlineTable(table) => {
            table.iter().map(|(key, value)| (key, to_json(value))).collect()
        }
    }
}

/// Converts an entry, which holds only strings, and lists and tables of them.
fn from_json(value: &Value) -> toml_edit::Value {
    match value {
        Value::Array(items) => items.iter().map(from_json).collect(),
        Value::Object(fields) => {
            InlineTable::from_iter(fields.iter().map(|(key, it)| (key, from_json(it)))).into()
        }
        text => text.as_str().unwrap_or_default().into(),
    }
}
