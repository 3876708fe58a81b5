//! The JSON and event-stream responses that MCP over HTTP and the console share.

use std::convert::Infallible;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::Response;
use futures_util::{Stream, StreamExt};
use serde::Serialize;

pub(crate) const JSON: &str = "application/json";
pub(crate) const EVENT_STREAM: &str = "text/event-stream";

/// A response whose body has the given media type.
pub(crate) fn typed(
    status: StatusCode,
    media_type: &'static str,
    body: impl Into<Body>,
) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

pub(crate) fn json(status: StatusCode, body: &impl Serialize) -> Response {
    // Protocol messages always serialise.
    typed(status, JSON, serde_json::to_vec(body).unwrap_or_default())
}

/// A stream of server-sent events. `None` is sent as a comment, which keeps a proxy from closing
/// a silent connection.
pub(crate) fn events<Message: Serialize>(
    messages: impl Stream<Item = Option<Message>> + Send + 'static,
) -> Response {
    let frames = messages.map(|message| {
        let json = message.and_then(|message| serde_json::to_string(&message).ok());
        Ok::<_, Infallible>(match json {
            Some(json) => format!("event: message\ndata: {json}\n\n"),
            None => ":\n\n".to_owned(),
        })
    });
    let mut response = typed(StatusCode::OK, EVENT_STREAM, Body::from_stream(frames));
    let headers = response.headers_mut();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    // Otherwise nginx holds events back until its buffer is full.
    headers.insert(HeaderName::from_static("x-accel-buffering"), HeaderValue::from_static("no"));
    response
}
