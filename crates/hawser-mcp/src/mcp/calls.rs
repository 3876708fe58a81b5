//! One `tools/call`: its route through the menu, its progress, its approval and its record.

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

use super::approval::{self, OpenQuestion};
use super::handler::{Context, Handler};
use super::{is_stateless, trace};
use crate::menu::Route;

type Outcome = Result<Output, ToolError>;

impl Handler {
    pub(super) async fn answer_call(
        &self,
        request: CallToolRequestParams,
        context: &Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let span = trace::span(context.meta.get("traceparent").and_then(Value::as_str));
        self.answer_traced(request, context).instrument(span).await
    }

    async fn answer_traced(
        &self,
        mut request: CallToolRequestParams,
        context: &Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let (start, open) = (Instant::now(), OpenQuestion::default());
        let arguments = request.arguments.take().unwrap_or_default().into();
        // The name is a known one, unless the tool is not: only known names are recorded.
        let (name, outcome) = match self.menu.route(&request.name, arguments) {
            Err(CallError::UnknownTool(message)) => {
                return Err(ErrorData::invalid_params(message, None));
            }
            Err(CallError::Failed(error)) => (&*request.name, Err(error)),
            Ok(Route::Found(output)) => (&*request.name, Ok(output)),
            Ok(Route::To(entry, arguments)) => {
                self.visit.iter().try_for_each(|visit| visit.check_scope(entry))?;
                let asking = |call| self.asking(call, &request, context, &open);
                (&*entry.name, self.run(entry, arguments, context, asking).await)
            }
        };
        self.record(name, &outcome, start);
        Ok(match (outcome, open.result()) {
            (Ok(output), _) => {
                let mut result = CallToolResult::success(vec![ContentBlock::text(output.text())]);
                result.structured_content = output.structured().map(Value::Object);
                result.into()
            }
            (Err(_), Some(question)) => question.into(),
            (Err(error), None) => {
                CallToolResult::error(vec![ContentBlock::text(error.envelope().to_string())]).into()
            }
        })
    }

    /// Arguments and results stay out of the log.
    pub(super) fn record(&self, tool: &str, outcome: &Outcome, start: Instant) {
        let code = outcome.as_ref().err().map(|error| error.code.to_string());
        let (outcome, time) = (code.as_deref().unwrap_or("OK"), start.elapsed());
        let caller = self.visit.as_ref().map(|visit| visit.caller());
        let micros = u64::try_from(time.as_micros()).unwrap_or(u64::MAX);
        tracing::info!(target: "hawser::calls", caller, tool, outcome, micros, "call");
        if let Some(visit) = &self.visit {
            visit.count(tool, outcome, time);
        }
    }

    /// `asking` gives a write its way to ask for approval.
    pub(super) async fn run(
        &self,
        entry: &Entry,
        arguments: Value,
        context: &Context,
        asking: impl FnOnce(Call) -> Call,
    ) -> Outcome {
        let effect = entry.tool.about().effect;
        // A child, since the transport withholds the answer to a request that it sees cancelled.
        let cancellation = context.ct.child_token();
        let mut call = Call::new(cancellation.clone());
        if let Some(visit) = &self.visit {
            call = visit.admit(entry, &arguments, call)?;
        }
        if effect != Effect::Read {
            call = asking(call);
        }
        let mut running = std::pin::pin!(self.run_with_progress(entry, arguments, call, context));
        tokio::select! {
            biased;
            outcome = &mut running => return outcome,
            () = self.stopping.cancelled(), if effect == Effect::Read => cancellation.cancel(),
        }
        running.await
    }

    /// Lets `call` ask for approval in the way that the client's revision has for it.
    fn asking(
        &self,
        call: Call,
        request: &CallToolRequestParams,
        context: &Context,
        open: &OpenQuestion,
    ) -> Call {
        let has_forms = approval::can_ask(context.client_capabilities());
        if context.protocol_version().as_ref().is_some_and(is_stateless) {
            return if has_forms { open.by_repeat(call, request) } else { call };
        }
        if !self.visit.as_ref().map_or(has_forms, |visit| visit.can_ask_in_mid_call()) {
            return call;
        }
        let (peer, visit, deaf) = (context.peer.clone(), self.visit.clone(), self.deaf.clone());
        approval::in_mid_call(call, move |form| {
            let (peer, visit, deaf) = (peer.clone(), visit.clone(), deaf.clone());
            let reply = async move {
                match visit {
                    Some(visit) => visit.ask(form).await,
                    None => serde_json::to_value(peer.send_request(form.into()).await.ok()?).ok(),
                }
            };
            async move { deaf.run_until_cancelled(reply).await? }
        })
    }

    /// Returns only when every report is sent, so that none comes after the result.
    async fn run_with_progress(
        &self,
        entry: &Entry,
        arguments: Value,
        call: Call,
        context: &Context,
    ) -> Outcome {
        let perform = async |call| {
            let outcome = self.menu.catalogue().call(&entry.name, arguments, call).await;
            outcome.map_err(|error| match error {
                CallError::Failed(error) => match &self.visit {
                    Some(visit) => visit.advise(entry, error),
                    None => error,
                },
                CallError::UnknownTool(message) => ToolError::internal(message),
            })
        };
        let Some(token) = context.meta.get_progress_token() else { return perform(call).await };
        // `None` ends the reports. A handler may keep its `Call`, so the channel may never close.
        let (reports, mut queue) = mpsc::unbounded_channel::<Option<Progress>>();
        let end = reports.clone();
        let call = call.on_progress(move |progress| drop(reports.send(Some(progress))));
        let work = async {
            let outcome = perform(call).await;
            drop(end.send(None));
            outcome
        };
        let forward = async move {
            while let Some(Some(Progress { done, total, message })) = queue.recv().await {
                let notice = ProgressNotificationParam::new(token.clone(), done as f64)
                    .with_total(total as f64)
                    .with_message(message);
                if let Some(visit) = &self.visit {
                    visit.report(notice);
                } else if context.peer.notify_progress(notice).await.is_err() {
                    break;
                }
            }
        };
        tokio::join!(work, forward).0
    }
}
