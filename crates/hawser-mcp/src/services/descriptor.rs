//! Everything that the binary knows of one service.

use futures_util::future::LocalBoxFuture;
use hawser_core::{Output, Service, ToolError};

use super::{Finding, Prompt, Resource};
use crate::config::{Config, SectionCheck};
use crate::variables::Variable;

/// Runs a service's checks for `hawser doctor`. Each should be a real read.
pub type Checks = fn(&Config) -> LocalBoxFuture<'_, Vec<Finding>>;

/// One service, as the commands, the configuration and the MCP server see it.
#[derive(Clone, Copy)]
pub struct ServiceDescriptor {
    /// The name on the command line, and of its section in `config.toml`.
    pub name: &'static str,
    /// What an agent does with it, in one line.
    pub summary: &'static str,
    /// Makes its tools. This runs at every start, so it opens nothing.
    pub build: fn(&Config) -> Result<Service, ToolError>,
    /// Whether `hawser serve` includes it when no service is named.
    pub is_default: fn(&Config) -> bool,
    /// The environment variables that only this service reads.
    pub variables: &'static [Variable],
    /// Checks its section of `config.toml`, if it has one. `build` reads it with
    /// [`Config::section`].
    pub check_section: Option<SectionCheck>,
    /// The header in which a caller over HTTP sends their own credential, if the service needs one.
    /// `NAME_token` in a user's entry does the same. `build` finds either in
    /// [`Config::caller_tokens`].
    pub credential_header: Option<&'static str>,
    /// Whether its writes pass through the guard, and so need the journal.
    pub is_guarded: bool,
    /// Whether `--paper` replaces its backend by a simulated one, which needs no credential.
    pub has_paper_mode: bool,
    /// Whether a result says that nothing was done, although it is no error. `hawser call` then
    /// exits as it does for one.
    pub is_refusal: fn(&Output) -> bool,
    /// What `hawser doctor` checks.
    pub checks: Option<Checks>,
    /// Its MCP prompts.
    pub prompts: &'static [Prompt],
    /// Its MCP resources.
    pub resources: &'static [Resource],
    /// The tool whose result a client can show in the MCP App that draws a network.
    pub graph_tool: Option<&'static str>,
}

impl ServiceDescriptor {
    /// A guarded service that has only tools, and is served only when it is named.
    /// Set the other fields with struct update syntax.
    pub const fn new(
        name: &'static str,
        summary: &'static str,
        build: fn(&Config) -> Result<Service, ToolError>,
    ) -> Self {
        Self {
            name,
            summary,
            build,
            is_default: |_| false,
            variables: &[],
            check_section: None,
            credential_header: None,
            is_guarded: true,
            has_paper_mode: false,
            is_refusal: |_| false,
            checks: None,
            prompts: &[],
            resources: &[],
            graph_tool: None,
        }
    }
}
