//! HTTP responses: whole, streamed, or refusing.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::StatusCode;
use hyper::body::{Bytes, Frame};
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderName, HeaderValue, RETRY_AFTER};
use rmcp::ErrorData;
use rmcp::model::{JsonRpcError, RequestId};
use serde::Serialize;

pub(crate) type Reply = hyper::Response<UnsyncBoxBody<Bytes, Infallible>>;

pub(super) const JSON: &str = "application/json";
pub(super) const EVENT_STREAM: &str = "text/event-stream";

pub(crate) fn empty(status: StatusCode) -> Reply {
    let mut reply = Reply::default();
    *reply.status_mut() = status;
    reply
}

pub(crate) fn whole(status: StatusCode, kind: &'static str, body: impl Into<Bytes>) -> Reply {
    let mut reply = empty(status).map(|_| Full::new(body.into()).boxed_unsync());
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    reply
}

pub(crate) fn json(status: StatusCode, body: &impl Serialize) -> Reply {
    // Protocol messages always serialise.
    whole(status, JSON, serde_json::to_vec(body).unwrap_or_default())
}

/// Server-sent events. `None` is a comment, which keeps a proxy from giving up.
pub(crate) fn events<Message: Serialize>(
    messages: impl Stream<Item = Option<Message>> + Send + 'static,
) -> Reply {
    let frames = messages.map(|message| {
        let text = match message.and_then(|message| serde_json::to_string(&message).ok()) {
            Some(json) => format!("event: message\ndata: {json}\n\n"),
            None => ":\n\n".to_owned(),
        };
        Ok(Frame::data(Bytes::from(text)))
    });
    let mut reply = Reply::new(StreamBody::new(frames).boxed_unsync());
    let unbuffered = HeaderName::from_static("x-accel-buffering");
    for (name, value) in
        [(CONTENT_TYPE, EVENT_STREAM), (CACHE_CONTROL, "no-cache"), (unbuffered, "no")]
    {
        reply.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    reply
}

/// A request that is not run, with the reason as a JSON-RPC error.
pub(super) struct Refusal(Box<Reply>);

impl Refusal {
    pub(super) fn new(status: StatusCode, reason: impl Into<String>) -> Self {
        Self::of(status, None, ErrorData::invalid_request(reason.into(), None))
    }

    pub(super) fn of(status: StatusCode, id: Option<RequestId>, error: ErrorData) -> Self {
        tracing::debug!(%status, reason = %error.message, "request refused");
        Self(Box::new(json(status, &JsonRpcError::new(id, error))))
    }

    pub(super) fn forbidden(reason: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, reason)
    }

    pub(super) fn busy(reason: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, reason).retry_after(Duration::from_secs(1))
    }

    pub(super) fn retry_after(self, pause: Duration) -> Self {
        self.header(RETRY_AFTER, &pause.as_secs_f64().ceil().to_string())
    }

    pub(super) fn header(mut self, name: HeaderName, value: &str) -> Self {
        self.0.headers_mut().extend(HeaderValue::from_str(value).ok().map(|value| (name, value)));
        self
    }
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        *refusal.0
    }
}
