//! Asks the person behind the client to approve a deal, with a form that has one checkbox.
//!
//! Up to 2025-11-25 the server asks during the call. From 2026-07-28 the call ends with the
//! question, and the client repeats it with the answer. The state that travels between the two is
//! the guard's ticket, which the journal ties to one caller, one deal, one use and an expiry.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hawser_core::{Answer, Call, Question};
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ElicitRequest, InputRequest, InputRequiredResult,
};
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};

use super::client::Client;

const REQUEST_KEY: &str = "approval";
const FIELD: &str = "approve";
/// How long an answer is waited for. By then the approval has expired.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10 * 60);

/// Whether the client can show a form. One that declares elicitation and names no mode can.
pub(super) fn supports_forms(capabilities: Option<ClientCapabilities>) -> bool {
    let modes = capabilities.and_then(|capabilities| capabilities.elicitation);
    modes.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

/// Lets `call` ask with an elicitation request, and wait for its result.
pub(super) fn ask_during_call(call: Call, client: Arc<dyn Client>, peer: Peer<RoleServer>) -> Call {
    call.on_question(move |question| {
        let client = client.clone();
        let peer = peer.clone();
        async move {
            let Some(form) = form(&question) else { return Answer::Unanswered };
            match tokio::time::timeout(ANSWER_TIMEOUT, client.ask(&peer, form)).await {
                Ok(Some(result)) => parse_answer(&result, question.ticket),
                Ok(None) | Err(_) => Answer::Unanswered,
            }
        }
    })
}

/// The question that a call ended on, if it did.
#[derive(Clone, Default)]
pub(super) struct PendingQuestion(Arc<OnceLock<Question>>);

impl PendingQuestion {
    /// Lets `call` take its answer from `request`, if that is the client's retry. Otherwise the
    /// question is kept for [`Self::input_required`].
    pub(super) fn ask_by_retry(&self, call: Call, request: &CallToolRequestParams) -> Call {
        let result = request.input_responses.as_ref().and_then(|results| results.get(REQUEST_KEY));
        let ticket = request.request_state.clone();
        let answer = result.zip(ticket).map(|(result, ticket)| parse_answer(result, ticket));
        let pending = self.clone();
        call.on_question(move |question| {
            std::future::ready(answer.clone().unwrap_or_else(|| {
                pending.0.get_or_init(|| question);
                Answer::Unanswered
            }))
        })
    }

    /// The result that puts the kept question to the client.
    pub(super) fn input_required(&self) -> Option<InputRequiredResult> {
        let question = self.0.get()?;
        let requests = [(REQUEST_KEY.to_owned(), InputRequest::Elicitation(form(question)?))];
        Some(InputRequiredResult::new(Some(requests.into()), Some(question.ticket.clone())))
    }
}

/// The form for `question`. Its checkbox is required and has no default, since some clients accept
/// an empty form without showing it.
fn form(question: &Question) -> Option<ElicitRequest> {
    let schema = json!({
        "type": "object",
        "properties": {FIELD: {"type": "boolean", "title": "I approve this deal"}},
        "required": [FIELD],
    });
    let params = json!({"mode": "form", "message": question.text, "requestedSchema": schema});
    serde_json::from_value(params).ok().map(ElicitRequest::new)
}

fn parse_answer(result: &Value, ticket: String) -> Answer {
    match (result["action"].as_str(), result["content"][FIELD].as_bool()) {
        (Some("accept"), Some(true)) => Answer::Approved { ticket },
        (Some("accept"), Some(false)) | (Some("decline"), _) => Answer::Declined,
        _ => Answer::Unanswered,
    }
}
