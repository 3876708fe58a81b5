//! The tools. Each file registers its own, and this one gives them all their workspace, their
//! place in the journal, and results that hold no token.

mod attachments;
mod chat;
mod comments;
mod documents;
mod fields;
mod issue_reads;
mod issue_writes;
mod labels;
mod links;
mod lookup;
mod members;
mod organizations;
mod planning;
mod projects;
mod search;
mod show;
mod spaces;
mod statuses;
mod texts;

use std::sync::Arc;

use futures_util::FutureExt;
use hawser_core::guard::{Guard, Write};
use hawser_core::{About, Call, Effect, Id, JsonObject, Output, Reach, Schema, Tool, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Result;
use crate::account::Account;
use crate::workspace::{Workspace, Workspaces};
use crate::write::Writer;

type Register = fn(&mut Registry);

pub(crate) fn all(account: Arc<Account>, guard: Guard) -> Vec<Tool> {
    let workspaces = Arc::new(Workspaces::new(account));
    let mut tools = Registry { workspaces, guard, toolset: "", tools: Vec::new() };
    let toolsets: [(_, &[Register]); 7] = [
        ("workspaces", &[members::register]),
        ("projects", &[projects::register, planning::register, statuses::register]),
        (
            "issues",
            &[
                issue_reads::register,
                issue_writes::register,
                comments::register,
                labels::register,
                links::register,
            ],
        ),
        ("attachments", &[attachments::register]),
        ("documents", &[documents::register, texts::register]),
        ("chat", &[chat::register]),
        ("contacts", &[organizations::register]),
    ];
    for (toolset, files) in toolsets {
        tools.toolset = toolset;
        files.iter().for_each(|register| register(&mut tools));
    }
    tools.tools
}

// `workspace` is no `Id`, since a blank one must be an error and not count as omitted.
#[derive(Deserialize, JsonSchema)]
struct Reading<Input> {
    workspace: Option<String>,
    #[serde(flatten)]
    input: Input,
}

#[derive(Deserialize, JsonSchema)]
struct Writing<Input> {
    workspace: String,
    #[serde(flatten)]
    input: Input,
    #[expect(dead_code, reason = "the guard takes it from the call")]
    client_request_id: Option<Id>,
}

/// What a write does to the workspace.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    /// Adds something at every call.
    Adds,
    /// Brings about a state, and loses nothing.
    Ensures,
    /// Removes or replaces something, once.
    Overwrites,
    /// Replaces something, and may do so again if repeated.
    Edits,
}

struct Registry {
    workspaces: Arc<Workspaces>,
    guard: Guard,
    toolset: &'static str,
    tools: Vec<Tool>,
}

impl Registry {
    /// A read that needs no one workspace.
    fn read_account<Input, Handled>(
        &mut self,
        name: &'static str,
        description: &'static str,
        handler: impl Fn(Arc<Workspaces>, Input) -> Handled + Send + Sync + 'static,
    ) where
        Input: JsonSchema + DeserializeOwned + 'static,
        Handled: Future<Output = Result<String>> + Send + 'static,
    {
        let about = About {
            name,
            toolset: self.toolset,
            effect: Effect::Read,
            reach: Reach::NONE,
            idempotent: true,
            description,
        };
        let workspaces = self.workspaces.clone();
        let run = move |input, _| {
            let (account, handled) =
                (workspaces.account.clone(), handler(workspaces.clone(), input));
            async move { redacted(&account, handled.await) }
        };
        self.tools.push(Tool::new(about, run).open_world());
    }

    fn read<Input, Handled>(
        &mut self,
        name: &'static str,
        description: &'static str,
        handler: fn(Workspace, Input) -> Handled,
    ) where
        Input: JsonSchema + DeserializeOwned + Send + 'static,
        Handled: Future<Output = Result<String>> + Send + 'static,
    {
        self.read_account(name, description, move |workspaces, given: Reading<Input>| async move {
            handler(workspaces.open(given.workspace.as_deref()).await?, given.input).await
        });
    }

    fn write<Input, Handled>(
        &mut self,
        name: &'static str,
        change: Change,
        description: &'static str,
        handler: fn(Writer, Input) -> Handled,
    ) where
        Input: JsonSchema + DeserializeOwned + Send + 'static,
        Handled: Future<Output = Result<String>> + Send + 'static,
    {
        let is_gentle = matches!(change, Change::Adds | Change::Ensures);
        let effect = if is_gentle { Effect::Write } else { Effect::Destructive };
        let idempotent = matches!(change, Change::Ensures | Change::Overwrites);
        let about = About {
            name,
            toolset: self.toolset,
            effect,
            reach: Reach::NONE,
            idempotent,
            description,
        };
        let (workspaces, guard) = (self.workspaces.clone(), self.guard.clone());
        let run = move |mut arguments: JsonObject, call: Call| {
            let (workspaces, guard) = (workspaces.clone(), guard.clone());
            let written = async move {
                let account = &workspaces.account;
                refuse_if_restricted(account)?;
                refuse_nul(&arguments)?;
                let given = Writing::<Input>::deserialize(&arguments)
                    .map_err(|cause| ToolError::validation(cause.to_string()))?;
                let opened = workspaces.open(Some(&given.workspace)).await;
                let workspace = opened.map_err(|error| redacted_error(account, error))?;
                // The scope names the workspace, so another spelling of it is still the same call.
                arguments
                    .retain(|name, _| !matches!(name.as_str(), "workspace" | "client_request_id"));
                let write = Write::from(workspace.me.scope.clone()).meaning(arguments.into());
                let work = |attempt| async move {
                    let written =
                        Writer::run(workspace, attempt, |writer| handler(writer, given.input));
                    redacted(account, written.await)
                };
                guard.write(&call, write, work).await
            };
            written.boxed()
        };
        self.tools.push(Tool::untyped(about, Schema::of::<Writing<Input>>, run).open_world());
    }
}

fn refuse_if_restricted(account: &Account) -> Result<()> {
    let Some(restriction) = account.settings.unsupported else { return Ok(()) };
    Err(ToolError::invalid_state(format!(
        "Writes are off, because {restriction} is set and Hawser cannot enforce it."
    ))
    .hint("Only the person who runs the server can unset it."))
}

/// Huly's database would refuse it only in mid-write, when an issue's number is already taken.
fn refuse_nul(arguments: &JsonObject) -> Result<()> {
    match arguments.iter().find(|(_, it)| it.as_str().is_some_and(|text| text.contains('\0'))) {
        Some((name, _)) => Err(ToolError::validation(format!(
            "'{name}' holds a NUL character, which Huly cannot store."
        ))),
        None => Ok(()),
    }
}

fn redacted(account: &Account, outcome: Result<String>) -> Result<Output> {
    match outcome {
        Ok(text) => Ok(Output::Markdown(account.redact(&text))),
        Err(error) => Err(redacted_error(account, error)),
    }
}

fn redacted_error(account: &Account, error: ToolError) -> ToolError {
    ToolError { message: account.redact(&error.message), ..error }
}
