//! The tools one server offers, and the single path by which any front end calls them.

use std::collections::BTreeSet;
use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use serde_json::Value;

use crate::{Access, Call, Effect, Output, Tool, ToolError, suggest};

/// One system's tools.
pub struct Service {
    /// The name on the command line, and the prefix of its tools.
    pub name: &'static str,
    /// What a model should know before it uses them.
    pub instructions: &'static str,
    /// The tools, in listing order.
    pub tools: Vec<Tool>,
}

/// How tools are named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// `list_channels`, for a server of one service.
    Bare,
    /// `lab_list_channels`.
    Prefixed,
}

/// Which tools are offered. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Offer only tools that change nothing.
    pub read_only: bool,
    /// Offer only these toolsets, unless empty.
    pub toolsets: Vec<String>,
}

impl Selection {
    fn reason_to_withhold(&self, tool: &Tool) -> Option<String> {
        let about = tool.about();
        if self.read_only && about.effect != Effect::Read {
            Some("it changes things and this server is read-only".to_owned())
        } else if !self.toolsets.is_empty() && !self.toolsets.iter().any(|set| set == about.toolset)
        {
            Some(format!("this server leaves out the toolset '{}'", about.toolset))
        } else {
            None
        }
    }
}

/// A tool under the name that callers use.
pub struct Entry {
    /// The name to list and to call.
    pub name: String,
    /// The service it belongs to.
    pub service: &'static str,
    /// The record.
    pub tool: Tool,
    withheld: Option<String>,
}

/// Why a call gave no result.
#[derive(Debug, thiserror::Error)]
pub enum CallError {
    /// No tool has that name. MCP makes this a protocol error rather than a result.
    #[error("{0}")]
    UnknownTool(String),
    /// The tool refused or failed.
    #[error(transparent)]
    Failed(#[from] ToolError),
}

impl CallError {
    /// The error of a call whose tool Hawser itself chose, so that an unknown name is a bug.
    pub fn into_tool_error(self) -> ToolError {
        match self {
            Self::UnknownTool(problem) => ToolError::internal(problem),
            Self::Failed(error) => error,
        }
    }
}

/// The tools of one server.
pub struct Catalogue {
    entries: Vec<Entry>,
    instructions: String,
}

impl Catalogue {
    /// Gathers `services`. Fails if the selection names a toolset that none of them has, or if a
    /// tool that is declared as a read has the means to write.
    pub fn new(
        services: Vec<Service>,
        naming: Naming,
        selection: &Selection,
    ) -> Result<Self, ToolError> {
        let instructions: Vec<_> = services.iter().map(|service| service.instructions).collect();
        let mut entries = Vec::new();
        for service in services {
            entries.extend(service.tools.into_iter().map(|tool| Entry {
                name: match naming {
                    Naming::Bare => tool.about().name.to_owned(),
                    Naming::Prefixed => format!("{}_{}", service.name, tool.about().name),
                },
                service: service.name,
                withheld: selection.reason_to_withhold(&tool),
                tool,
            }));
        }
        if let Some(entry) = entries.iter().find(|entry| is_read_that_can_write(&entry.tool)) {
            let message = format!("{} is declared as a read, but can write.", entry.name);
            return Err(ToolError::internal(message));
        }
        let known: BTreeSet<_> = entries.iter().map(|entry| entry.tool.about().toolset).collect();
        if let Some(unknown) = selection.toolsets.iter().find(|set| !known.contains(set.as_str())) {
            return Err(ToolError::validation(suggest::unknown("toolset", unknown, known)));
        }
        Ok(Self { entries, instructions: instructions.join("\n\n") })
    }

    /// The offered tools, always in the same order.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.withheld.is_none())
    }

    /// What a model should know before it uses the tools.
    pub fn instructions(&self) -> &str {
        &self.instructions
    }

    /// The offered tool called `name`. The service's prefix may be left out where only one service
    /// has such a tool, since each service's guide names its tools without it.
    pub fn find(&self, name: &str) -> Result<&Entry, CallError> {
        let entry = match self.entries.iter().find(|entry| entry.name == name) {
            Some(entry) => entry,
            None => self.find_unprefixed(name)?,
        };
        match &entry.withheld {
            None => Ok(entry),
            Some(reason) => Err(ToolError::invalid_state(format!("{name} is off: {reason}."))
                .hint("Only the person who runs the server can turn it on.")
                .into()),
        }
    }

    fn find_unprefixed(&self, name: &str) -> Result<&Entry, CallError> {
        let found: Vec<_> = self.entries.iter().filter(|it| it.tool.about().name == name).collect();
        let message = match found[..] {
            [only] => return Ok(only),
            [] => suggest::unknown("tool", name, self.entries().map(|entry| entry.name.as_str())),
            _ => {
                let names: Vec<_> = found.iter().map(|entry| entry.name.as_str()).collect();
                format!("Unknown tool '{name}'. Choose between {}.", names.join(" and "))
            }
        };
        Err(CallError::UnknownTool(message))
    }

    /// Checks the caller's grant and `arguments`, and runs the tool. A handler
    /// that panics costs only this call.
    pub async fn call(
        &self,
        name: &str,
        arguments: Value,
        call: Call,
    ) -> Result<Output, CallError> {
        let run = self.find(name)?.tool.run(arguments, call);
        let outcome = AssertUnwindSafe(run)
            .catch_unwind()
            .await
            .unwrap_or_else(|payload| Err(ToolError::from_panic(&*payload)));
        match &outcome {
            Ok(_) => tracing::debug!(tool = name, "call succeeded"),
            Err(error) => tracing::debug!(tool = name, code = %error.code, "call failed"),
        }
        Ok(outcome.map_err(ToolError::shortened)?)
    }
}

fn is_read_that_can_write(tool: &Tool) -> bool {
    tool.about().effect == Effect::Read && tool.access() != Access::Read
}
