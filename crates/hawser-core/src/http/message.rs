//! Requests, responses and failures. None of them can print a credential.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{Method, StatusCode, Url};
use serde_json::Value;

use crate::{ErrorCode, ToolError};

const DEFAULT_BODY_CAP: usize = 8 << 20;

/// A request that can be sent more than once.
#[derive(Clone)]
pub struct Request {
    pub(super) method: Method,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) body: Option<Bytes>,
    pub(super) body_cap: usize,
    pub(super) is_enough: Option<fn(&[u8]) -> bool>,
}

impl Request {
    /// A request with no body, whose answer may be up to 8 MiB.
    pub fn new(method: Method, url: Url) -> Self {
        let headers = HeaderMap::new();
        let body_cap = DEFAULT_BODY_CAP;
        Self { method, url, headers, body: None, body_cap, is_enough: None }
    }

    /// Sets a header, whose `name` is in lower case. The value is never shown.
    pub fn header(mut self, name: &'static str, value: &str) -> Result<Self, ToolError> {
        let mut value = HeaderValue::from_str(value).map_err(|_| {
            ToolError::validation(format!("The {name} header holds a character that HTTP forbids."))
        })?;
        value.set_sensitive(true);
        self.headers.insert(name, value);
        Ok(self)
    }

    /// Sets `Authorization: Bearer …`.
    pub fn bearer(self, token: &str) -> Result<Self, ToolError> {
        self.header("authorization", &format!("Bearer {token}"))
    }

    /// Sends JSON, and asks for JSON back.
    #[must_use]
    pub fn json(mut self, body: &Value) -> Self {
        for name in [CONTENT_TYPE, ACCEPT] {
            self.headers.insert(name, HeaderValue::from_static("application/json"));
        }
        self.body(body.to_string())
    }

    /// Sends these bytes. Their type is a [`Self::header`].
    #[must_use]
    pub fn body(mut self, body: impl Into<Bytes>) -> Self {
        self.body = Some(body.into());
        self
    }

    /// Hangs up on a streamed answer once `is_enough` holds of what has come.
    #[must_use]
    pub fn until(mut self, is_enough: fn(&[u8]) -> bool) -> Self {
        self.is_enough = Some(is_enough);
        self
    }

    /// Gives up on an answer longer than `bytes`.
    #[must_use]
    pub fn body_cap(mut self, bytes: usize) -> Self {
        self.body_cap = bytes;
        self
    }
}

/// A whole answer, of any status. A redirect is an answer too: it is never followed.
pub struct Response {
    /// The status.
    pub status: StatusCode,
    /// The headers.
    pub headers: HeaderMap,
    /// The body.
    pub body: Vec<u8>,
}

impl Response {
    /// The pause that `Retry-After` asks for, as seconds or as a date.
    pub fn retry_after(&self) -> Option<Duration> {
        let text = self.headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
        text.parse().ok().map(Duration::from_secs).or_else(|| {
            let until = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
            Some(until.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
        })
    }
}

/// Why there is no [`Response`]. The text names the host, never the path, query or user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    /// No connection was made, so the backend cannot have seen the request.
    #[error("{0}")]
    NotSent(String),
    /// The backend may have acted on the request.
    #[error("{0}")]
    MayHaveArrived(String),
}

impl SendError {
    pub(super) fn of(url: &Url, error: reqwest::Error) -> Self {
        let is_unsent = error.is_connect() || error.is_builder();
        let error = error.without_url();
        let mut cause: &dyn Error = &error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        let origin = origin(url);
        if is_unsent {
            Self::NotSent(format!("Cannot connect to {origin}: {cause}."))
        } else {
            Self::MayHaveArrived(format!("The answer from {origin} was lost: {cause}."))
        }
    }

    /// The error of a read, which is always safe to repeat.
    pub fn of_read(self) -> ToolError {
        ToolError::new(ErrorCode::Unavailable, self.to_string())
    }

    /// The error of a write.
    pub fn of_write(self) -> ToolError {
        match self {
            Self::NotSent(cause) => {
                ToolError::new(ErrorCode::Unavailable, cause + " Nothing was sent.")
            }
            Self::MayHaveArrived(cause) => ToolError::new(ErrorCode::OutcomeUnknown, cause),
        }
    }
}

/// Scheme, host and port: the part of a URL that is safe to show.
pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// Whether the URL names this machine.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback())
}
