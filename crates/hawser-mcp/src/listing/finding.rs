//! `find_tools`, which gives the arguments of tools that are named or searched for.

use hawser_core::{Entry, Format, Id, Json, JsonObject, Output, ToolError, suggest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::compact::{Gateway, find_entry};
use super::{ToolListing, search};

const DEFAULT_MATCHES: usize = 5;
const MOST_TOOLS: usize = 20;

/// The arguments of `find_tools`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Search {
    /// The tools to describe, from the lists in call_read, call_write and call_destructive.
    names: Option<Vec<Id>>,
    /// In place of names: words to search for.
    query: Option<Id>,
    /// Search only this service. Alone, it gives that service's guide.
    service: Option<Id>,
    /// The most tools that a search gives. Default 5.
    #[schemars(range(min = 1, max = MOST_TOOLS))]
    limit: Option<usize>,
}

/// The answer to `names`.
#[derive(Serialize, JsonSchema)]
struct NamedTools<'a> {
    tools: Vec<FoundTool<'a>>,
}

/// The answer to `query`.
#[derive(Serialize, JsonSchema)]
struct SearchResult<'a> {
    tools: Vec<FoundTool<'a>>,
    /// The names of the rest. A search by words misses wording that it does not know, where a
    /// model that reads names does not.
    other_tools: Vec<&'a str>,
    /// The instructions of the service that was asked for, or else of the best match's.
    guide: Option<&'static str>,
    /// Says so if nothing fits.
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'static str>,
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
        self.pages.first(self.find_tools(search)?, Some(Gateway::Find.about().name))
    }

    fn find_tools(&self, search: Search) -> Result<Output, ToolError> {
        let Search { names, query, service, limit } = search;
        let known = || self.descriptors().map(|service| service.name);
        if let Some(unknown) = service.as_deref().filter(|name| !known().any(|it| it == *name)) {
            return Err(ToolError::validation(suggest::unknown("service", unknown, known())));
        }
        match (names.unwrap_or_default(), query) {
            (names, Some(_)) if !names.is_empty() => {
                Err(ToolError::validation("Give names or a query, not both."))
            }
            (names, _) if !names.is_empty() => self.named_tools(&names),
            (_, None) if service.is_none() => {
                Err(ToolError::validation("Give names, a query or a service."))
            }
            (_, query) => self.matching_tools(query.as_deref(), service.as_deref(), limit),
        }
    }

    fn named_tools(&self, names: &[Id]) -> Result<Output, ToolError> {
        if names.len() > MOST_TOOLS {
            return Err(ToolError::validation(format!("Give at most {MOST_TOOLS} names at once.")));
        }
        let tools = names.iter().map(|name| find_entry(&self.catalogue, name).map(FoundTool::of));
        Json::output(NamedTools { tools: tools.collect::<Result<_, _>>()? })
    }

    fn matching_tools(
        &self,
        query: Option<&str>,
        service: Option<&str>,
        limit: Option<usize>,
    ) -> Result<Output, ToolError> {
        let is_wanted = |entry: &&Entry| service.is_none_or(|name| name == entry.service);
        let entries: Vec<_> = self.catalogue.entries().filter(is_wanted).collect();
        let mut matches = search::rank(&entries, query.unwrap_or_default());
        matches.truncate(limit.unwrap_or(DEFAULT_MATCHES));

        let names = entries.iter().map(|entry| entry.name.as_str());
        let guided = service.or(matches.first().map(|entry| entry.service));
        let guided = self.services.iter().find(|it| Some(it.descriptor.name) == guided);
        Json::output(SearchResult {
            tools: matches.iter().copied().map(FoundTool::of).collect(),
            other_tools: names.filter(|name| matches.iter().all(|it| it.name != *name)).collect(),
            guide: guided.map(|service| service.instructions),
            message: (query.is_some() && matches.is_empty())
                .then_some("No tool has any of those words. Choose from other_tools, by name."),
        })
    }
}
