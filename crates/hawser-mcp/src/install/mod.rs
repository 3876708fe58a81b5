//! Hawser's entries in the files of MCP clients.

mod client;
mod file;
mod json;
mod location;
mod surrogates;
#[cfg(test)]
mod tests;
mod toml;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub(crate) use client::Client;
use client::Format;
use file::TextFile;
pub(crate) use location::System;
use serde::Deserialize;
use serde_json::{Value, json};

/// Why a client's file cannot be used. It names the file, and the line where there is one.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct InstallError(String);

/// A fault, at a byte offset in the text.
type Problem = (usize, String);

/// How a client starts one server on stdio.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Entry {
    #[serde(skip)]
    pub(crate) name: String,
    pub(crate) command: String,
    pub(crate) args: Vec<String>,
    /// Not only text: people write a port as a number.
    pub(crate) env: BTreeMap<String, Value>,
    /// Codex's list of variables to pass on from its own.
    pub(crate) env_vars: Vec<Value>,
    /// How the JSON clients turn an entry off.
    pub(crate) disabled: Value,
    /// How Codex does.
    pub(crate) enabled: Value,
}

impl Entry {
    pub(crate) fn is_on(&self) -> bool {
        self.disabled != true && self.enabled != false
    }

    /// What follows `serve` among its arguments, unless it runs something else.
    pub(crate) fn serve_arguments(&self) -> Option<&[String]> {
        self.args.iter().position(|word| word == "serve").map(|at| &self.args[at + 1..])
    }
}

/// What installing does to one entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    Added,
    /// Only the command changes. The flags and variables are the user's, and may be restrictions.
    Repointed,
    None,
}

/// The table of servers in a parsed file, which prints back with its comments and its order.
trait Servers {
    /// Each server's name, offset in the original text, and value.
    fn list(&self) -> Vec<(String, usize, Value)>;
    fn add(&mut self, name: &str, entry: &Value);
    fn set_command(&mut self, name: &str, command: &str);
    fn text(&self) -> String;
}

/// One client's file, changed in memory until it is saved.
pub(crate) struct ClientFile {
    client: Client,
    file: TextFile,
    servers: Box<dyn Servers>,
    is_changed: bool,
}

impl ClientFile {
    /// Reads and parses `path`. A file that is not there is an empty one.
    pub(crate) fn open(client: Client, path: PathBuf) -> Result<Self, InstallError> {
        let file = TextFile::read(path)?;
        let servers: Result<Box<dyn Servers>, _> = match client.format() {
            Format::Json | Format::JsonWithComments => {
                json::Document::parse(file.text(), client.servers_key()).map(|it| Box::new(it) as _)
            }
            Format::Toml => {
                toml::Document::parse(file.text(), client.servers_key()).map(|it| Box::new(it) as _)
            }
        };
        let servers = servers.map_err(|problem| file.at(problem))?;
        Ok(Self { client, file, servers, is_changed: false })
    }

    pub(crate) fn path(&self) -> &Path {
        self.file.path()
    }

    /// What Hawser can read in this file and the client cannot, if anything.
    pub(crate) fn incompatibility(&self) -> Option<InstallError> {
        let title = self.client.title();
        let text = self.file.text();
        let (offset, found) = match self.client.format() {
            Format::Json if self.file.has_mark() => (0, "a byte order mark"),
            Format::Json => {
                (json::first_extension(text)?, "a comment, a trailing comma or an unusual space")
            }
            Format::JsonWithComments | Format::Toml => return None,
        };
        Some(self.file.at((offset, format!("{title} takes plain JSON, and this is {found}."))))
    }

    /// The entries that run `hawser serve`, whoever wrote them.
    pub(crate) fn hawser_entries(&self) -> Result<Vec<Entry>, InstallError> {
        let mentions_hawser = |word: &Value| {
            let last_part = word.as_str().and_then(|word| word.rsplit(['/', '\\']).next());
            last_part.is_some_and(|part| part.starts_with("hawser"))
        };
        let is_hawser = |(name, _, entry): &(String, usize, Value)| {
            let words = entry["args"].as_array().into_iter().flatten();
            let mut launcher = words.take_while(|word| *word != "serve").chain([&entry["command"]]);
            let is_local = entry.get("command").is_some();
            is_local && (name.starts_with("hawser-") || launcher.any(mentions_hawser))
        };
        let listed = self.servers.list().into_iter().filter(is_hawser);
        listed.map(|(name, offset, value)| self.entry(name, offset, value)).collect()
    }

    fn entry(&self, name: String, offset: usize, mut value: Value) -> Result<Entry, InstallError> {
        let fields = value.as_object_mut().map(|fields| {
            fields.retain(|_, field| !field.is_null());
            std::mem::take(fields)
        });
        // The parser's own words are left out, since they quote the value, which may be a secret.
        let entry = fields.and_then(|fields| serde_json::from_value::<Entry>(fields.into()).ok());
        let problem = format!(
            "The entry '{name}' needs text as its command, a list of texts as its args, and names \
             with values as its env."
        );
        Ok(Entry { name, ..entry.ok_or_else(|| self.file.at((offset, problem)))? })
    }

    /// Adds `wanted`, or points the entry of that name at its command. Gives the entry as it now is.
    pub(crate) fn install(&mut self, wanted: Entry) -> Result<(Change, Entry), InstallError> {
        let found = self.servers.list().into_iter().find(|(name, ..)| *name == wanted.name);
        let Some((name, offset, value)) = found else {
            self.servers.add(&wanted.name, &self.written(&wanted));
            self.is_changed = true;
            return Ok((Change::Added, wanted));
        };
        let present = self.entry(name, offset, value)?;
        if present.args.first() != wanted.args.first() {
            let problem = format!(
                "The entry '{}' runs something other than `hawser serve`. Rename or remove it.",
                present.name
            );
            return Err(self.file.at((offset, problem)));
        }
        if present.command == wanted.command {
            return Ok((Change::None, present));
        }
        self.servers.set_command(&present.name, &wanted.command);
        self.is_changed = true;
        Ok((Change::Repointed, Entry { command: wanted.command, ..present }))
    }

    fn written(&self, entry: &Entry) -> Value {
        let fields = [
            self.client.names_the_transport().then(|| ("type", json!("stdio"))),
            Some(("command", json!(entry.command))),
            Some(("args", json!(entry.args))),
            (!entry.env.is_empty()).then(|| ("env", json!(entry.env))),
        ];
        fields.into_iter().flatten().collect()
    }

    /// Writes the file, unless nothing has changed.
    pub(crate) fn save(&self) -> Result<(), InstallError> {
        if self.is_changed { self.file.replace(&self.servers.text()) } else { Ok(()) }
    }
}
