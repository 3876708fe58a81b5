//! The response to a request that is not run.

use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::{HeaderName, HeaderValue, RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use hawser_http::BodyError;
use rmcp::ErrorData;
use rmcp::model::{JsonRpcError, RequestId};

use crate::response;

/// An HTTP error status, with the reason as a JSON-RPC error in the body.
pub(super) struct HttpError(Box<Response>);

impl HttpError {
    pub(super) fn new(status: StatusCode, reason: impl Into<String>) -> Self {
        Self::json_rpc(status, None, ErrorData::invalid_request(reason.into(), None))
    }

    pub(super) fn json_rpc(status: StatusCode, id: Option<RequestId>, error: ErrorData) -> Self {
        tracing::debug!(%status, reason = %error.message, "request refused");
        Self(Box::new(response::json(status, &JsonRpcError::new(id, error))))
    }

    /// A 503 that invites a retry.
    pub(super) fn unavailable(reason: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, reason).retry_after(Duration::from_secs(1))
    }

    pub(super) fn retry_after(self, delay: Duration) -> Self {
        self.header(RETRY_AFTER, &delay.as_secs_f64().ceil().to_string())
    }

    pub(super) fn header(mut self, name: HeaderName, value: &str) -> Self {
        self.0.headers_mut().extend(HeaderValue::from_str(value).ok().map(|value| (name, value)));
        self
    }
}

impl From<BodyError> for HttpError {
    fn from(error: BodyError) -> Self {
        let status = match error {
            BodyError::TooLarge { .. } => StatusCode::PAYLOAD_TOO_LARGE,
            BodyError::TimedOut => StatusCode::REQUEST_TIMEOUT,
            BodyError::Incomplete => StatusCode::BAD_REQUEST,
        };
        Self::new(status, error.to_string())
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        *self.0
    }
}
