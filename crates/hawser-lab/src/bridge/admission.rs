//! The bridge has no token, so these checks are what keeps web pages away from it.

use axum::http::header::{CONTENT_TYPE, HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderValue};

/// A page whose own name resolves to this machine still sends that name.
pub(super) fn has_local_host(headers: &HeaderMap) -> bool {
    let names = ["localhost", "127.0.0.1", "[::1]"];
    headers.get(HOST).is_some_and(|host| names.iter().any(|name| is_on_any_port(host, name)))
}

/// Programs send no origin. Of pages, Polar lets those on `localhost` read its answers.
pub(super) fn has_allowed_origin(headers: &HeaderMap) -> bool {
    headers.get_all(ORIGIN).iter().all(|origin| is_on_any_port(origin, "http://localhost"))
}

/// A page cannot send this type without asking first.
pub(super) fn declares_json(headers: &HeaderMap) -> bool {
    let declared = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let kind = declared.and_then(|text| text.split(';').next());
    kind.is_some_and(|kind| kind.trim().eq_ignore_ascii_case("application/json"))
}

fn is_on_any_port(value: &HeaderValue, name: &str) -> bool {
    let text = value.to_str().unwrap_or_default().to_ascii_lowercase();
    let is_port = |rest: &str| rest.strip_prefix(':').is_some_and(|it| it.parse::<u16>().is_ok());
    text.strip_prefix(name).is_some_and(|rest| rest.is_empty() || is_port(rest))
}
