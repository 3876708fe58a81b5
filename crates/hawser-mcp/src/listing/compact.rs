//! The four tools of the compact listing. There are three for calling, so that a client can let
//! reads through and still ask before the rest.

use hawser_core::{
    About, CallError, Catalogue, Effect, Entry, ErrorCode, Format, Id, Json, JsonObject, Output,
    Reach, Schema, ToolError, suggest,
};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::search::Index;
use super::{Route, ToolListing};

const DEFAULT_MATCHES: usize = 5;

/// A tool of the compact listing. The variants are in rising order of what they may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gateway {
    Find,
    Read,
    Write,
    Destructive,
}

/// The arguments of `find_tools`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Search {
    /// What you want to do, in plain words, or a tool's name.
    query: Id,
    /// Search only this service.
    service: Option<Id>,
    /// The most tools to return. Default 5.
    #[schemars(range(min = 1, max = 20))]
    limit: Option<usize>,
}

/// The arguments of the three tools that call another.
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

    /// The least powerful gateway that can call `entry`.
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
        if self == Self::Find { Schema::of::<Search>() } else { Schema::of::<Forward>() }
    }

    pub(super) fn route(
        self,
        catalogue: &Catalogue,
        mut arguments: Value,
    ) -> Result<Route<'_>, ToolError> {
        if self == Self::Find {
            return self.parse(arguments).map(Route::Search);
        }
        let inner = arguments.as_object_mut().and_then(|fields| fields.remove("arguments"));
        let Forward { name, .. } = self.parse(arguments)?;
        let entry = catalogue.find(&name).map_err(|error| match error {
            CallError::Failed(error) => error,
            CallError::UnknownTool(message) => {
                ToolError::new(ErrorCode::NotFound, message).hint("Search with find_tools.")
            }
        })?;
        let needed = Self::of(entry);
        if needed > self {
            let given = self.about().name;
            let needed = needed.about().name;
            let message = format!("{name} does more than {given} allows. Nothing was changed.");
            return Err(ToolError::validation(message).hint(format!("Run it with {needed}.")));
        }
        Ok(Route::Tool(entry, inner.unwrap_or_default()))
    }

    fn parse<Input: DeserializeOwned>(self, arguments: Value) -> Result<Input, ToolError> {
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

/// The result of `find_tools`.
#[derive(Serialize, JsonSchema)]
struct SearchResult<'a> {
    tools: Vec<FoundTool<'a>>,
    /// The names of the rest. A search by words misses wording that it does not know, where a
    /// model that reads names does not.
    other_tools: Vec<&'a str>,
    /// The instructions of the best match's service.
    guide: Option<&'static str>,
}

#[derive(Serialize, JsonSchema)]
struct FoundTool<'a> {
    name: &'a str,
    call_with: &'static str,
    description: &'static str,
    #[serde(rename = "inputSchema")]
    input_schema: &'a JsonObject,
}

impl<'a> FoundTool<'a> {
    fn of(entry: &'a Entry) -> Self {
        Self {
            name: &entry.name,
            call_with: Gateway::of(entry).about().name,
            description: entry.tool.about().description,
            input_schema: entry.tool.schema().listed(),
        }
    }
}

impl ToolListing {
    /// Runs `find_tools`.
    pub(crate) fn search(&self, search: Search) -> Result<Output, ToolError> {
        let Search { query, service, limit } = search;
        let known = || self.descriptors().map(|service| service.name);
        if let Some(unknown) = service.as_deref().filter(|name| !known().any(|it| it == *name)) {
            return Err(ToolError::validation(suggest::unknown("service", unknown, known())));
        }
        let entries: Vec<_> = self.catalogue.entries().collect();
        let ranked = self.index.get_or_init(|| Index::new(&entries)).rank(&query);
        let is_wanted =
            |entry: &&Entry| service.as_deref().is_none_or(|name| name == entry.service);
        let ranked = ranked.into_iter().map(|position| entries[position]).filter(is_wanted);
        let matches: Vec<_> = ranked.take(limit.unwrap_or(DEFAULT_MATCHES)).collect();

        let names = entries.iter().copied().filter(is_wanted).map(|entry| entry.name.as_str());
        let best = matches.first().map(|entry| entry.service);
        let best = self.services.iter().find(|service| Some(service.descriptor.name) == best);
        Json::output(SearchResult {
            tools: matches.iter().copied().map(FoundTool::of).collect(),
            other_tools: names.filter(|name| matches.iter().all(|it| it.name != *name)).collect(),
            guide: best.map(|service| service.instructions),
        })
    }
}
