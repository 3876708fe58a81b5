//! The contexts of the tools. They open the workspace, put a write through the guard, and keep
//! tokens out of results and errors.

use std::ops::Deref;
use std::sync::Arc;

use hawser_core::guard::{Guard, Write};
use hawser_core::{
    Access, Context, Handler, JsonObject, Markdown, NoArguments, Output, Request, ToolError,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Result;
use crate::account::Account;
use crate::workspace::{Workspace, Workspaces};
use crate::write::{UndoLog, Writer};

pub(crate) type Registry = hawser_core::Registry<Huly, Markdown>;

/// What the tools share.
pub(crate) struct Huly {
    pub(crate) workspaces: Workspaces,
    pub(crate) guard: Guard,
}

/// The context of a read that needs no one workspace.
pub(crate) struct AccountReader(Arc<Account>);

impl Deref for AccountReader {
    type Target = Arc<Account>;

    fn deref(&self) -> &Arc<Account> {
        &self.0
    }
}

impl Context for AccountReader {
    type Service = Huly;
    type Arguments = NoArguments;
    const ACCESS: Access = Access::Read;

    async fn serve(
        huly: Arc<Huly>,
        _: Request<NoArguments>,
        handler: Handler<Self>,
    ) -> Result<Output> {
        let account = &huly.workspaces.account;
        redacted(account, handler.run(Self(account.clone())).await)
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadArguments {
    // Not an `Id`, because a blank one must be an error and not count as omitted.
    workspace: Option<String>,
}

impl Context for Workspace {
    type Service = Huly;
    type Arguments = ReadArguments;
    const ACCESS: Access = Access::Read;

    async fn serve(
        huly: Arc<Huly>,
        request: Request<ReadArguments>,
        handler: Handler<Self>,
    ) -> Result<Output> {
        let read = async {
            let workspace = huly.workspaces.open(request.shared.workspace.as_deref()).await?;
            handler.run(workspace).await
        };
        redacted(&huly.workspaces.account, read.await)
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct WriteArguments {
    workspace: String,
}

impl Context for Writer {
    type Service = Huly;
    type Arguments = WriteArguments;
    const ACCESS: Access = Access::Repeatable { description: None };

    async fn serve(
        huly: Arc<Huly>,
        request: Request<WriteArguments>,
        handler: Handler<Self>,
    ) -> Result<Output> {
        let Request { shared, mut arguments, call, .. } = request;
        let account = &huly.workspaces.account;
        refuse_if_restricted(account)?;
        refuse_nul(&arguments)?;
        let opened = huly.workspaces.open(Some(&shared.workspace)).await;
        let workspace = opened.map_err(|error| redacted_error(account, error))?;
        // The scope names the workspace, so another spelling of it is still the same call.
        arguments.shift_remove("workspace");
        let write = Write::from(workspace.me.scope.clone()).meaning(arguments.into());
        let undo_log = UndoLog::new(huly.guard.journal(), &call, &workspace.me.scope);
        let work = |attempt| async move {
            let outcome = Self::run(workspace, attempt, undo_log, |writer| handler.run(writer));
            redacted(account, outcome.await)
        };
        huly.guard.write(&call, write, work).await
    }
}

fn refuse_if_restricted(account: &Account) -> Result<()> {
    let Some(restriction) = account.settings.unsupported else { return Ok(()) };
    Err(ToolError::invalid_state(format!(
        "Writes are off, because {restriction} is set and Hawser cannot enforce it."
    ))
    .hint("Only the person who runs the server can unset it."))
}

/// Refuses text with a NUL. Huly's database would refuse it only in mid-write, when an issue's
/// number is already taken.
fn refuse_nul(arguments: &JsonObject) -> Result<()> {
    fn has_nul(value: &serde_json::Value) -> bool {
        value.as_str().is_some_and(|text| text.contains('\0'))
            || value.as_array().is_some_and(|items| items.iter().any(has_nul))
            || value.as_object().is_some_and(|fields| fields.values().any(has_nul))
    }
    match arguments.iter().find(|(_, value)| has_nul(value)) {
        Some((name, _)) => Err(ToolError::validation(format!(
            "'{name}' holds a NUL character, which Huly cannot store."
        ))),
        None => Ok(()),
    }
}

/// The outcome without any of the account's tokens. Every text of this service is Markdown.
fn redacted(account: &Account, outcome: Result<Output>) -> Result<Output> {
    match outcome {
        Ok(Output::Image(image)) => {
            Ok(Output::Image(hawser_core::Image { text: account.redact(&image.text), ..image }))
        }
        Ok(output) => Ok(Output::Markdown(account.redact(&output.text()))),
        Err(error) => Err(redacted_error(account, error)),
    }
}

fn redacted_error(account: &Account, error: ToolError) -> ToolError {
    ToolError { message: account.redact(&error.message), ..error }
}
