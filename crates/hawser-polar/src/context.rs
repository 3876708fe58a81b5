//! The contexts of the tools: [`Reader`] for a read, and [`Writer`], which alone has the guard.

use std::future::ready;
use std::sync::Arc;

use hawser_core::guard::{Guard, Write};
use hawser_core::{
    Access, Call, Context, Handler, JsonObject, NoArguments, Output, Request, ToolError,
};
use serde_json::{Value, json};

use crate::answer::AppError;
use crate::app::App;
use crate::output::{AppJson, AppResult};
use crate::payment;

pub(crate) type Registry = hawser_core::Registry<Polar, AppJson>;

/// What the tools share.
pub(crate) struct Polar {
    pub(crate) app: App,
    pub(crate) guard: Guard,
}

/// One call that changes nothing.
pub(crate) struct Reader {
    polar: Arc<Polar>,
    tool: &'static str,
    call: Call,
}

impl Context for Reader {
    type Service = Polar;
    type Arguments = NoArguments;
    const ACCESS: Access = Access::Read;

    async fn serve(
        polar: Arc<Polar>,
        request: Request<NoArguments>,
        handler: Handler<Self>,
    ) -> Result<Output, ToolError> {
        handler.run(Self { polar, tool: request.about.name, call: request.call }).await
    }
}

impl Reader {
    pub(crate) fn app(&self) -> &App {
        &self.polar.app
    }

    /// Calls the app's tool of the same name.
    pub(crate) async fn forward(self, arguments: JsonObject) -> Result<AppResult, ToolError> {
        let request = self.app().execute_request(self.tool, arguments)?;
        let _lock = self.app().lock_tool(self.tool, &self.call).await?;
        let result = self.app().send(self.tool, &request).await;
        result.map(AppResult::from).map_err(AppError::of_read)
    }
}

/// One call that changes something, and is recorded in the journal.
pub(crate) struct Writer {
    polar: Arc<Polar>,
    tool: &'static str,
    call: Call,
}

impl Context for Writer {
    type Service = Polar;
    type Arguments = NoArguments;
    const ACCESS: Access = Access::Repeatable {
        description: Some(
            "Any unique text. A repeat with the same id gets the first result, and is not sent \
             again.",
        ),
    };

    async fn serve(
        polar: Arc<Polar>,
        request: Request<NoArguments>,
        handler: Handler<Self>,
    ) -> Result<Output, ToolError> {
        handler.run(Self { polar, tool: request.about.name, call: request.call }).await
    }
}

impl Writer {
    pub(crate) fn app(&self) -> &App {
        &self.polar.app
    }

    /// Calls the app's tool of the same name.
    pub(crate) async fn forward(self, arguments: JsonObject) -> Result<AppResult, ToolError> {
        self.write(self.tool, &arguments, ready(Ok(arguments.clone()))).await
    }

    /// Calls the app's `tool` at most once. A repeat is recognised by the arguments `given`. The
    /// call is sent with those that `checked` yields, which is awaited only if there is no result
    /// to replay.
    pub(crate) async fn write(
        &self,
        tool: &str,
        given: &JsonObject,
        checked: impl Future<Output = Result<JsonObject, ToolError>>,
    ) -> Result<AppResult, ToolError> {
        let app = self.app();
        let write = Write::from(app.scope()?).meaning(json!([tool, given]));
        // The journal gets the result without its secrets, and the first caller gets all of it.
        let mut whole_result = None;
        let whole = &mut whole_result;
        let recorded = self.polar.guard.write(&self.call, write, |attempt| async move {
            // Polar keeps no record of calls, so it cannot be asked what became of one.
            if attempt.earlier().is_some() {
                let cause = "The same call was sent before and its outcome is unknown, so it was \
                    not sent again.";
                return Err(AppError::Unknown(cause.to_owned()).of_write(tool));
            }
            let arguments = checked.await?;
            let request = app.execute_request(tool, arguments.clone())?;
            let _lock = app.lock_tool(tool, &self.call).await?;
            attempt.sending(Value::Null).await?;
            let result = match app.send(tool, &request).await {
                Err(error) if tool == "pay_invoice" => {
                    Err(payment::doubt_failure(app, &self.call, &arguments, error).await)
                }
                outcome => outcome,
            };
            let result = result.map_err(|error| error.of_write(tool))?;
            *whole = Some(result.clone());
            Ok(AppResult::from(without_secrets(result)).0)
        });
        let recorded = recorded.await?;
        Ok(whole_result.map_or(AppResult(recorded), AppResult::from))
    }
}

/// Hides a litd session's pairing phrase, which opens the node to whoever has it.
fn without_secrets(mut result: Value) -> Value {
    if let Some(phrase) = result.pointer_mut("/session/pairingPhrase") {
        *phrase = "(hidden: see list_litd_sessions)".into();
    }
    result
}
