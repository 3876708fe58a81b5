//! The GraphQL API. It cannot recognise a repeat, so a mutation is sent once and a lost reply is
//! made up for by reading.

mod errors;
mod operations;
mod read;
mod recover;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hawser_core::guard::Attempt;
use hawser_core::http::{Failure, Method, Request, Response};
use hawser_core::{ErrorCode, ToolError};
pub(crate) use read::{
    author, book, legs, quoted_key, quotes, remember, resolve, rfq, swap, swaps,
};
use serde_json::{Value, json};

use crate::Result;
use crate::desk::Desk;
use crate::fields::{Fields, when};
use crate::write::{Wire, is_refusal, quoted, recovered, status_error, unknown};

fn request(desk: &Desk, operation: &str, variables: &Value) -> Result<(&'static str, Request)> {
    let (root, query) = operations::document(operation)
        .ok_or_else(|| ToolError::internal(format!("There is no operation {operation}.")))?;
    let request = Request::new(Method::POST, desk.settings.url.clone()?);
    Ok((root, desk.authorised(request.json(&json!({"query": query, "variables": variables})))?))
}

/// The root field of a query's answer.
pub(crate) async fn query(desk: &Desk, operation: &str, variables: Value) -> Result<Value> {
    let (root, request) = request(desk, operation, &variables.present())?;
    let response = desk.http.read(&request).await;
    let response = response
        .map_err(|failure| ToolError::new(ErrorCode::UpstreamRpcError, failure.to_string()))?;
    answer(desk, root, &response, false)
}

pub(crate) async fn mutate(desk: &Desk, attempt: &Attempt, wire: &Wire) -> Result<Value> {
    let doubt = if attempt.earlier().is_some() {
        unknown("The same call was sent before, and its reply was lost. It was not sent again.")
    } else {
        let (root, request) = request(desk, &wire.target, &wire.body)?;
        match desk.http.write(&request).await.map(|response| answer(desk, root, &response, true)) {
            Err(Failure::NotSent(cause)) => {
                return Err(ToolError::new(
                    ErrorCode::UpstreamRpcError,
                    cause + " Nothing was sent.",
                ));
            }
            Err(failure) => unknown(failure),
            Ok(Err(error)) if error.code == ErrorCode::OutcomeUnknown => error,
            Ok(outcome) => return outcome,
        }
    };
    // Finding nothing proves nothing: the request may still be on its way.
    recover::find(desk, wire, attempt.sent_at()).await.ok().flatten().map(recovered).ok_or(doubt)
}

fn answer(desk: &Desk, root: &str, response: &Response, is_write: bool) -> Result<Value> {
    let mut body = desk.body(response).unwrap_or_default();
    let data = body.get_mut("data").and_then(|data| data.get_mut(root)).map(Value::take);
    let fault = &body["errors"][0];
    let status = response.status;
    // A write that returns its object has happened, whatever else went wrong. Part of a read is no read.
    match data {
        Some(data)
            if status.is_success() && if is_write { data.is_object() } else { fault.is_null() } =>
        {
            return Ok(data);
        }
        _ => {}
    }
    let message = fault.maybe("message");
    let cause = fault["extensions"].maybe("code");
    let (mut error, is_refused) = match (status.as_u16(), message) {
        (200..=299 | 400, Some(message)) => {
            let code = errors::refusal(cause, message);
            let mut error = ToolError::new(
                code.unwrap_or(ErrorCode::UpstreamRpcError),
                format!("Hashlock answered: {}", quoted(message)),
            );
            error.is_retryable =
                fault["extensions"]["retryable"].as_bool().unwrap_or(error.is_retryable);
            (error, code.is_some() || is_refusal(status))
        }
        _ => (status_error(response, message), is_refusal(status)),
    };
    if let Some(cause) = cause {
        error = error.detail("upstream_code", quoted(cause));
    }
    Err(match error.code {
        _ if is_write && !is_refused => unknown(error),
        // This refuses one object, and says nothing of the token.
        ErrorCode::Unauthorized if status.is_success() && is_forbidden(cause, message) => {
            error.detail("forbidden", true)
        }
        ErrorCode::Unauthorized => explain_token(desk, error),
        _ => error,
    })
}

fn is_forbidden(cause: Option<&str>, message: Option<&str>) -> bool {
    [cause, message].into_iter().flatten().any(|text| text.to_lowercase().contains("forbidden"))
}

fn explain_token(desk: &Desk, mut error: ToolError) -> ToolError {
    match claims(desk).time("exp").filter(|expiry| *expiry <= desk.guard.journal().now()) {
        Some(expiry) => {
            error.message = format!("HASHLOCK_ACCESS_TOKEN expired on {}.", when(expiry))
        }
        None if !desk.settings.has_credential() => {
            error.message += " HASHLOCK_ACCESS_TOKEN is not set."
        }
        None => {}
    }
    error.hint("Sign in at https://hashlock.markets/sign/login for a new token, which lasts 7 days. Set HASHLOCK_ACCESS_TOKEN to it and restart the server.")
}

/// What the token says of itself. Unverified, so it only ever labels and explains.
fn claims(desk: &Desk) -> Value {
    let payload = desk.settings.credential().and_then(|token| token.split('.').nth(1));
    let bytes =
        payload.and_then(|payload| URL_SAFE_NO_PAD.decode(payload.trim_end_matches('=')).ok());
    bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

/// The names that the token gives its account.
pub(crate) fn claimed_ids(desk: &Desk) -> Vec<String> {
    let claims = claims(desk);
    ["userId", "sub", "id", "address"]
        .iter()
        .filter_map(|name| claims.maybe(name))
        .map(str::to_owned)
        .collect()
}
