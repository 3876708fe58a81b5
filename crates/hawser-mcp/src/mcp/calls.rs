//! One `tools/call`: its routing, its progress, its approval and its log line.

use std::time::Instant;

use hawser_core::{Call, CallError, Effect, Entry, Output, Progress, ToolError};
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
    ProgressNotificationParam,
};
use serde_json::Value;
use tokio::sync::mpsc;
use tracing::Instrument;

use super::approval::{self, PendingQuestion};
use super::client::Context;
use super::handler::Handler;
use super::{is_stateless, trace};
use crate::listing::Route;

type Outcome = Result<Output, ToolError>;

impl Handler {
    pub(super) async fn answer_call(
        &self,
        request: CallToolRequestParams,
        context: &Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let span = trace::span(context.meta.get("traceparent").and_then(Value::as_str));
        self.route_and_run(request, context).instrument(span).await
    }

    async fn route_and_run(
        &self,
        mut request: CallToolRequestParams,
        context: &Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let start = Instant::now();
        let pending = PendingQuestion::default();
        let arguments = request.arguments.take().unwrap_or_default().into();
        // An unknown name returns early, so that a caller's own text never becomes a metric's label.
        let (name, outcome) = match self.listing.route(&request.name, arguments) {
            Err(CallError::UnknownTool(message)) => {
                return Err(ErrorData::invalid_params(message, None));
            }
            Err(CallError::Failed(error)) => (&*request.name, Err(error)),
            Ok(Route::Search(search)) => (&*request.name, self.listing.search(search)),
            Ok(Route::Page(id)) => (&*request.name, self.listing.page(&id)),
            Ok(Route::Tool(entry, arguments)) => {
                let with_approval = |call| self.with_approval(call, &request, context, &pending);
                let outcome = self.run_tool(entry, arguments, context, with_approval).await;
                (&*entry.name, outcome.and_then(|output| self.listing.first_page(entry, output)))
            }
        };
        self.log_call(name, &outcome, start);
        Ok(match (outcome, pending.input_required()) {
            (Ok(output), _) => {
                let mut result = CallToolResult::success(vec![ContentBlock::text(output.text())]);
                if let Output::Image(image) = &output {
                    result.content.push(ContentBlock::image(&image.base64, &image.media_type));
                }
                result.structured_content = output.structured().map(Value::Object);
                result.into()
            }
            (Err(_), Some(question)) => question.into(),
            (Err(error), None) => {
                CallToolResult::error(vec![ContentBlock::text(error.envelope().to_string())]).into()
            }
        })
    }

    /// Logs and counts a finished call. Its arguments and result are left out, as they may be secret.
    pub(super) fn log_call(&self, tool: &str, outcome: &Outcome, start: Instant) {
        let elapsed = start.elapsed();
        let code = outcome.as_ref().err().map(|error| error.code.to_string());
        let outcome = code.as_deref().unwrap_or("OK");
        let caller = self.client.identity();
        let micros = u64::try_from(elapsed.as_micros()).unwrap_or(u64::MAX);
        tracing::info!(target: "hawser::calls", caller, tool, outcome, micros, "call");
        self.client.count_call(tool, outcome, elapsed);
    }

    /// Runs a tool for the client. `with_approval` gives a write its way to ask for approval.
    pub(super) async fn run_tool(
        &self,
        entry: &Entry,
        arguments: Value,
        context: &Context,
        with_approval: impl FnOnce(Call) -> Call,
    ) -> Outcome {
        let is_read = entry.tool.about().effect == Effect::Read;
        // A child token, since the SDK withholds the answer to a request whose own is cancelled.
        let cancellation = context.ct.child_token();
        let call = self.client.authorize(entry, Call::new(cancellation.clone()))?;
        let call = if is_read { call } else { with_approval(call) };
        let mut running = std::pin::pin!(self.run_with_progress(entry, arguments, call, context));
        tokio::select! {
            biased;
            outcome = &mut running => return outcome,
            () = self.stopping.cancelled(), if is_read => cancellation.cancel(),
        }
        running.await
    }

    /// Lets `call` ask for approval in the way that the client's protocol revision has for it.
    fn with_approval(
        &self,
        call: Call,
        request: &CallToolRequestParams,
        context: &Context,
        pending: &PendingQuestion,
    ) -> Call {
        if context.protocol_version().as_ref().is_some_and(is_stateless) {
            let supports_forms = approval::supports_forms(context.client_capabilities());
            if supports_forms { pending.ask_by_retry(call, request) } else { call }
        } else if self.client.can_ask(context) {
            approval::ask_during_call(call, self.client.clone(), context.peer.clone())
        } else {
            call
        }
    }

    /// Runs the tool and forwards its progress. It returns only when every report is sent, so that
    /// none comes after the result.
    async fn run_with_progress(
        &self,
        entry: &Entry,
        arguments: Value,
        call: Call,
        context: &Context,
    ) -> Outcome {
        let run = async |call| {
            let outcome = self.listing.catalogue().call(&entry.name, arguments, call).await;
            outcome.map_err(|error| match error {
                CallError::Failed(error) => self.client.adapt_hint(entry, error),
                CallError::UnknownTool(message) => ToolError::internal(message),
            })
        };
        let Some(token) = context.meta.get_progress_token() else { return run(call).await };
        // `None` ends the reports. A tool may keep its `Call`, so the channel may never close.
        let (reports, mut queue) = mpsc::unbounded_channel::<Option<Progress>>();
        let end = reports.clone();
        let call = call.on_progress(move |progress| drop(reports.send(Some(progress))));
        let work = async {
            let outcome = run(call).await;
            drop(end.send(None));
            outcome
        };
        let forward = async move {
            while let Some(Some(Progress { done, total, message })) = queue.recv().await {
                let progress = ProgressNotificationParam::new(token.clone(), done as f64)
                    .with_total(total as f64)
                    .with_message(message);
                self.client.report(&context.peer, progress).await;
            }
        };
        tokio::join!(work, forward).0
    }
}
