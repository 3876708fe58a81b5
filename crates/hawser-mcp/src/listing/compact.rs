//! The four tools of the compact listing. There are three for calling, so that a client can let
//! reads through and still ask before the rest.

use hawser_core::{
    About, CallError, Catalogue, Effect, Entry, ErrorCode, Grant, Id, JsonObject, Reach, Schema,
    ToolError,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Route;
use super::finding::Search;

/// A tool of the compact listing. The variants are in rising order of what they may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gateway {
    Find,
    Read,
    Write,
    Destructive,
}

/// The arguments of the three tools that call another.
#[derive(Deserialize, JsonSchema)]
struct Forward {
    name: Id,
    /// The tool's arguments, which find_tools describes.
    #[expect(dead_code, reason = "only listed here: the tool's own schema checks them")]
    arguments: Option<JsonObject>,
}

impl Gateway {
    pub(crate) const ALL: [Self; 4] = [Self::Find, Self::Read, Self::Write, Self::Destructive];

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
                "Gives the inputSchema of the tools that you name, and call_with, the tool that \
                 runs each. It can also search by words.",
            ),
            Self::Read => ("call_read", Effect::Read, "Runs a tool that changes nothing."),
            Self::Write => (
                "call_write",
                Effect::Write,
                "Runs a tool that adds or changes something, and loses nothing.",
            ),
            Self::Destructive => (
                "call_destructive",
                Effect::Destructive,
                "Runs a tool that removes or overwrites something, or commits funds.",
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

    /// Its schema as it is listed, with the name of each tool that it is the one to call.
    ///
    /// The names are in an argument's description, since a tool's own is cut at 1,024 characters.
    /// They are no enum, since a gateway also runs what a less powerful one does.
    pub(crate) fn listed_schema(self, catalogue: &Catalogue) -> JsonObject {
        let mut listed = JsonObject::clone(self.schema().listed());
        let name = listed.get_mut("properties").and_then(|it| it.get_mut("name"));
        if let Some(Value::Object(name)) = name {
            let own = catalogue.entries().filter(|entry| Self::of(entry) == self);
            let names: Vec<_> = own.map(|entry| entry.name.as_str()).collect();
            name.insert("description".into(), format!("One of: {}", names.join(" ")).into());
        }
        listed
    }

    fn schema(self) -> Schema {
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
        let entry = find_entry(catalogue, &name)?;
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
        let schema = self.schema();
        let checked = (schema.check_for(arguments, &Grant::default()))
            .map_err(|rejection| rejection.into_error(self.about().name, &schema))?;
        serde_json::from_value(checked.into())
            .map_err(|cause| ToolError::validation(cause.to_string()))
    }
}

/// The tool that a gateway is asked to run or to describe.
pub(super) fn find_entry<'a>(catalogue: &'a Catalogue, name: &str) -> Result<&'a Entry, ToolError> {
    catalogue.find(name).map_err(|error| match error {
        CallError::Failed(error) => error,
        CallError::UnknownTool(message) => ToolError::new(ErrorCode::NotFound, message)
            .hint("call_read, call_write and call_destructive list every tool's name."),
    })
}
