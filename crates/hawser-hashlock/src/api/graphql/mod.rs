//! The GraphQL API. It cannot recognise a repeat, so a mutation is never sent twice.

mod errors;
mod operations;
pub(crate) mod token;

use hawser_core::guard::Attempt;
use hawser_core::http::{Method, Request, Response, SendError};
use hawser_core::{ErrorCode, ToolError};
use operations::Document;
use serde_json::{Value, json};

use super::errors::{is_refusal, outcome_unknown, status_error};
use super::{Client, WriteRequest};
use crate::Result;
use crate::model::fields::{Fields, without_nulls};
use crate::model::text::redact;

/// Runs a query, and gives the root field of its answer.
pub(crate) async fn query(client: &Client, operation: &str, variables: Value) -> Result<Value> {
    let document = document(operation)?;
    let response = client.read(&request(client, &document, &without_nulls(variables))?).await?;
    parse_response(client, &document, &response, false)
}

/// Sends a mutation, unless an earlier try may have, and gives the root field of its answer.
pub(crate) async fn mutate(
    client: &Client,
    attempt: &Attempt,
    write: &WriteRequest,
) -> Result<Value> {
    if attempt.earlier().is_some() {
        return Err(outcome_unknown(
            "The same call was sent before, and its reply was lost. It was not sent again.",
        ));
    }
    let document = document(&write.target)?;
    match client.shared.http.write(&request(client, &document, &write.body)?).await {
        Ok(response) => parse_response(client, &document, &response, true),
        Err(SendError::NotSent(cause)) => {
            Err(ToolError::new(ErrorCode::UpstreamRpcError, cause + " Nothing was sent."))
        }
        Err(failure) => Err(outcome_unknown(failure)),
    }
}

fn document(operation: &str) -> Result<Document> {
    operations::document(operation)
        .ok_or_else(|| ToolError::internal(format!("There is no operation {operation}.")))
}

fn request(client: &Client, document: &Document, variables: &Value) -> Result<Request> {
    let request = Request::new(Method::POST, client.settings().url.clone()?);
    client.authorize(request.json(&json!({"query": document.text, "variables": variables})))
}

fn parse_response(
    client: &Client,
    document: &Document,
    response: &Response,
    is_write: bool,
) -> Result<Value> {
    let mut body = client.json_body(response).unwrap_or_default();
    let data = body.get_mut("data").and_then(|data| data.get_mut(document.root)).map(Value::take);
    let first_error = &body["errors"][0];
    let status = response.status;
    // A write that returns its object has happened, whatever else went wrong. A read that comes
    // with an error may be incomplete, so it fails.
    let is_usable = |data: &Value| if is_write { data.is_object() } else { first_error.is_null() };
    if let Some(data) = data.filter(|data| status.is_success() && is_usable(data)) {
        return Ok(data);
    }
    let message = first_error.optional_text("message");
    let cause = first_error["extensions"].optional_text("code");
    let mut is_refused = is_refusal(status);
    let mut error = match (status.as_u16(), message) {
        (200..=299 | 400, Some(message)) => {
            let code = errors::refusal_code(cause, message);
            is_refused |= code.is_some();
            let mut error = ToolError::new(
                code.unwrap_or(ErrorCode::UpstreamRpcError),
                format!("Hashlock answered: {}", redact(message)),
            );
            error.is_retryable =
                first_error["extensions"]["retryable"].as_bool().unwrap_or(error.is_retryable);
            error
        }
        _ => status_error(response, message),
    };
    if let Some(cause) = cause {
        error = error.detail("upstream_code", redact(cause));
    }
    Err(match error.code {
        _ if is_write && !is_refused => outcome_unknown(error),
        // This refuses one object, and says nothing of the token.
        ErrorCode::Unauthorized if status.is_success() && is_forbidden(cause, message) => {
            error.detail("forbidden", true)
        }
        ErrorCode::Unauthorized => token::explain_refusal(client, error),
        _ => error,
    })
}

fn is_forbidden(cause: Option<&str>, message: Option<&str>) -> bool {
    [cause, message].into_iter().flatten().any(|text| text.to_lowercase().contains("forbidden"))
}
