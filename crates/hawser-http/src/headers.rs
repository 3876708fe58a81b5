//! Parsers for the request headers that several listeners read.

use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};

/// Whether a `Content-Type` value, or one item of `Accept`, names `media_type`.
/// Case and parameters such as `charset` are ignored.
pub fn has_media_type(value: &str, media_type: &str) -> bool {
    value.split(';').next().is_some_and(|given| given.trim().eq_ignore_ascii_case(media_type))
}

/// Whether the request declares a JSON body. A web page cannot send that type to another origin
/// without a preflight request.
pub fn is_json(headers: &HeaderMap) -> bool {
    let declared = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    declared.is_some_and(|value| has_media_type(value, "application/json"))
}

/// The credentials in the `Authorization` header, if it uses `scheme`, such as `Bearer` or `Basic`.
pub fn credentials<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    let (given, credentials) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then(|| credentials.trim())
}
