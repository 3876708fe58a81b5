//! One try at a write to `/v1`, and what its answer proves.

use std::time::Duration;

use hawser_core::http::{Response, SendError, StatusCode};
use hawser_core::{ErrorCode, ToolError};
use serde_json::Value;
use tokio::time::Instant;

use super::{parse_response, rate_limit, request, send_to_paper};
use crate::api::errors::is_refusal;
use crate::api::{Client, WriteRequest};
use crate::model::VenueKind;

/// A try that was not answered with success.
pub(crate) struct FailedTry {
    pub(crate) kind: FailureKind,
    pub(crate) error: ToolError,
    /// The pause that the venue asked for.
    pub(crate) retry_after: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FailureKind {
    /// This try was refused or never left. That says nothing of an earlier one.
    Refused,
    /// The refusal is the answer stored under the key, so an earlier try got it too.
    StoredRefusal,
    /// This try was over the rate limit.
    RateLimited,
    /// A 409: the state is wrong, or an earlier try under the key is still running.
    Conflict,
    /// The reply was lost or is a server error, so the write may have been carried out.
    Lost,
    /// As `Lost`, and the venue may still be working on it.
    TimedOut,
    /// A server error that is stored under the key, which can never give anything else.
    StoredError,
}

impl FailedTry {
    fn new(kind: FailureKind, error: ToolError) -> Self {
        Self { kind, error, retry_after: None }
    }
}

impl From<ToolError> for FailedTry {
    fn from(error: ToolError) -> Self {
        Self::new(FailureKind::Refused, error)
    }
}

/// Sends a write once under the idempotency key `key`, and gives the body of its answer.
pub(crate) async fn try_write(
    client: &Client,
    write: &WriteRequest,
    key: &str,
) -> Result<Value, FailedTry> {
    let WriteRequest { target, body } = write;
    if client.venue() == VenueKind::Paper {
        let response = send_to_paper(client, target, body.clone(), Some(key.to_owned())).await?;
        return parse_response(client, &response)
            .map_err(|error| FailedTry::new(FailureKind::StoredRefusal, error));
    }
    let request = request(client, target, body)?.header("idempotency-key", key)?;
    rate_limit::admit(client).await?;
    let http = &client.shared.http;
    let started = Instant::now();
    let response = http.write(&request).await.map_err(|failure| {
        let kind = match failure {
            SendError::NotSent(_) => FailureKind::Refused,
            _ if started.elapsed() >= http.timeout() => FailureKind::TimedOut,
            _ => FailureKind::Lost,
        };
        FailedTry::new(kind, ToolError::new(ErrorCode::UpstreamRpcError, failure.to_string()))
    })?;
    rate_limit::observe(client, &response).await;
    parse_response(client, &response).map_err(|error| FailedTry {
        kind: failure_kind(&response),
        error,
        retry_after: response.retry_after(),
    })
}

fn failure_kind(response: &Response) -> FailureKind {
    let is_replayed = response
        .headers
        .get("idempotency-replayed")
        .is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(b"true"));
    match response.status {
        StatusCode::TOO_MANY_REQUESTS => FailureKind::RateLimited,
        StatusCode::CONFLICT => FailureKind::Conflict,
        status if is_refusal(status) && is_replayed => FailureKind::StoredRefusal,
        status if is_refusal(status) => FailureKind::Refused,
        status if status.is_server_error() && is_replayed => FailureKind::StoredError,
        // 524 is a proxy's own gateway timeout.
        status if matches!(status.as_u16(), 408 | 504 | 524) => FailureKind::TimedOut,
        _ => FailureKind::Lost,
    }
}
