//! Puts the guard's question to the person behind the client, as a form with one box to tick.
//!
//! Up to 2025-11-25 the server asks in mid-call. From 2026-07-28 the call ends with the question,
//! and the client repeats it with the answer. The state that travels between the two is the
//! guard's ticket, which the journal ties to one caller, one deal, one use and an expiry.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hawser_core::{Answer, Call, Question};
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ElicitRequest, InputRequest, InputRequiredResult,
};
use serde_json::{Value, json};

const REQUEST_KEY: &str = "approval";
const FIELD: &str = "approve";
/// By then the approval has expired.
const PATIENCE: Duration = Duration::from_secs(10 * 60);

/// Whether the client can show a form. One that names no mode can.
pub(super) fn can_ask(capabilities: Option<ClientCapabilities>) -> bool {
    let modes = capabilities.and_then(|capabilities| capabilities.elicitation);
    modes.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

/// Asks through `send`, which gives the client's result, if there is one.
pub(super) fn in_mid_call<Sent>(
    call: Call,
    send: impl Fn(ElicitRequest) -> Sent + Send + Sync + 'static,
) -> Call
where
    Sent: Future<Output = Option<Value>> + Send + 'static,
{
    call.on_question(move |question| {
        let sent = form(&question).map(&send);
        async move {
            let Some(sent) = sent else { return Answer::Unanswered };
            let reply = tokio::time::timeout(PATIENCE, sent).await.ok().flatten();
            answer(&reply.unwrap_or_default(), question.ticket)
        }
    })
}

/// The question that a call ended on, if it did.
#[derive(Clone, Default)]
pub(super) struct OpenQuestion(Arc<OnceLock<Question>>);

impl OpenQuestion {
    /// Answers from what `request` brought back, or else keeps the question.
    pub(super) fn by_repeat(&self, call: Call, request: &CallToolRequestParams) -> Call {
        let reply = request.input_responses.as_ref().and_then(|replies| replies.get(REQUEST_KEY));
        let brought = reply.zip(request.request_state.clone());
        let (brought, open) = (brought.map(|(reply, ticket)| answer(reply, ticket)), self.clone());
        call.on_question(move |question| {
            std::future::ready(brought.clone().unwrap_or_else(|| {
                open.0.get_or_init(|| question);
                Answer::Unanswered
            }))
        })
    }

    pub(super) fn result(&self) -> Option<InputRequiredResult> {
        let question = self.0.get()?;
        let requests = [(REQUEST_KEY.to_owned(), InputRequest::Elicitation(form(question)?))];
        Some(InputRequiredResult::new(Some(requests.into()), Some(question.ticket.clone())))
    }
}

/// The box is required and has no default, since some clients accept an empty form unseen.
fn form(question: &Question) -> Option<ElicitRequest> {
    let schema = json!({
        "type": "object",
        "properties": {FIELD: {"type": "boolean", "title": "I approve this deal"}},
        "required": [FIELD],
    });
    let params = json!({"mode": "form", "message": question.text, "requestedSchema": schema});
    serde_json::from_value(params).ok().map(ElicitRequest::new)
}

fn answer(reply: &Value, ticket: String) -> Answer {
    match (reply["action"].as_str(), reply["content"][FIELD].as_bool()) {
        (Some("accept"), Some(true)) => Answer::Approved { ticket },
        (Some("accept"), Some(false)) | (Some("decline"), _) => Answer::Declined,
        _ => Answer::Unanswered,
    }
}
