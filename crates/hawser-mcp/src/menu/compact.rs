//! The four tools of the compact listing. There are three for calling, so that a client can let
//! reads through and still ask before the rest.

use hawser_core::{
    About, CallError, Effect, Entry, ErrorCode, Id, JsonObject, Output, Reach, Schema, ToolError,
    suggest,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::search::Index;
use super::{Menu, Route};

const USUAL_MATCHES: usize = 5;

/// In rising order of what they may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gateway {
    Find,
    Read,
    Write,
    Destructive,
}

#[derive(Deserialize, JsonSchema)]
struct Find {
    /// What you want to do, in plain words, or a tool's name.
    query: Id,
    /// Search only this service.
    service: Option<Id>,
    /// The most tools to return. Default 5.
    #[schemars(range(min = 1, max = 20))]
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Forward {
    /// The tool's name, as find_tools gave it.
    name: Id,
    /// The tool's arguments, as its inputSchema describes them.
    #[expect(dead_code, reason = "only listed here: the tool's own schema checks them")]
    arguments: Option<JsonObject>,
}

impl Gateway {
    pub(super) const ALL: [Self; 4] = [Self::Find, Self::Read, Self::Write, Self::Destructive];

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|gateway| gateway.about().name == name)
    }

    /// The least that can call `entry`.
    pub(super) fn of(entry: &Entry) -> Self {
        match entry.tool.about().effect {
            Effect::Read => Self::Read,
            Effect::Write => Self::Write,
            Effect::Destructive | Effect::CommitsFunds => Self::Destructive,
        }
    }

    pub(crate) fn about(self) -> About {
        let (name, effect, description) = match self {
            Self::Find => (
                "find_tools",
                Effect::Read,
                "Searches this server's tools, best match first. Each comes with its inputSchema \
                 and with call_with, the tool that runs it. If none fits, search for a name \
                 from other_tools.",
            ),
            Self::Read => {
                ("call_read", Effect::Read, "Runs a tool from find_tools that changes nothing.")
            }
            Self::Write => (
                "call_write",
                Effect::Write,
                "Runs a tool from find_tools that adds or changes something, and loses nothing.",
            ),
            Self::Destructive => (
                "call_destructive",
                Effect::Destructive,
                "Runs a tool from find_tools that removes or overwrites something, or commits funds.",
            ),
        };
        About {
            name,
            toolset: "search",
            effect,
            reach: Reach::NONE,
            idempotent: effect == Effect::Read,
            description,
        }
    }

    pub(crate) fn schema(self) -> Schema {
        if self == Self::Find { Schema::of::<Find>() } else { Schema::of::<Forward>() }
    }

    pub(super) fn route(self, menu: &Menu, mut arguments: Value) -> Result<Route<'_>, ToolError> {
        if self == Self::Find {
            return find(menu, self.read(arguments)?).map(Route::Found);
        }
        let inner = arguments.as_object_mut().and_then(|fields| fields.remove("arguments"));
        let Forward { name, .. } = self.read(arguments)?;
        let entry = menu.catalogue.find(&name).map_err(|error| match error {
            CallError::Failed(error) => error,
            CallError::UnknownTool(message) => {
                ToolError::new(ErrorCode::NotFound, message).hint("Search with find_tools.")
            }
        })?;
        let needed = Self::of(entry);
        if needed > self {
            let (given, needed) = (self.about().name, needed.about().name);
            let message = format!("{name} does more than {given} allows. Nothing was changed.");
            return Err(ToolError::validation(message).hint(format!("Run it with {needed}.")));
        }
        Ok(Route::To(entry, inner.unwrap_or_default()))
    }

    fn read<Input: DeserializeOwned>(self, arguments: Value) -> Result<Input, ToolError> {
        let refuse = |problem| {
            ToolError::validation(format!(
                "Invalid arguments for {}: {problem}.",
                self.about().name
            ))
        };
        let checked = self.schema().check(arguments).map_err(|faults| {
            refuse(faults.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))
        })?;
        serde_json::from_value(checked.into()).map_err(|cause| refuse(cause.to_string()))
    }
}

fn find(menu: &Menu, Find { query, service, limit }: Find) -> Result<Output, ToolError> {
    let services = || menu.guides.iter().map(|(name, _)| *name);
    if let Some(unknown) = service.as_deref().filter(|name| !services().any(|it| it == *name)) {
        return Err(ToolError::validation(suggest::unknown("service", unknown, services())));
    }
    let entries: Vec<_> = menu.catalogue.entries().collect();
    let ranked = menu.index.get_or_init(|| Index::new(&entries)).rank(&query);
    let mut matches: Vec<_> = ranked.into_iter().map(|position| entries[position]).collect();
    let is_wanted = |entry: &&Entry| service.as_deref().is_none_or(|name| name == entry.service);
    matches.retain(is_wanted);
    matches.truncate(limit.unwrap_or(USUAL_MATCHES));

    let describe = |entry: &&Entry| {
        json!({
            "name": entry.name,
            "call_with": Gateway::of(entry).about().name,
            "description": entry.tool.about().description,
            "inputSchema": **entry.tool.schema().listed(),
        })
    };
    // A search by words misses wording that it does not know, where a model reading names will not.
    let others = entries.iter().copied().filter(is_wanted).map(|entry| &*entry.name);
    let others = others.filter(|name| matches.iter().all(|found| found.name != *name));
    let best = matches.first().map(|entry| entry.service);
    let guide = menu.guides.iter().find(|(name, _)| Some(*name) == best).map(|(_, guide)| *guide);
    let found = [
        ("tools", matches.iter().map(describe).collect()),
        ("other_tools", others.collect()),
        ("guide", Value::from(guide)),
    ];
    Ok(Output::Json(found.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()))
}
