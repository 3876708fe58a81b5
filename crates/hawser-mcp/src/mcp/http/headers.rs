//! What the protocol asks of a request's headers. A proxy may route or authorise by them, so
//! they must say what the body says.

use axum::http::header::ACCEPT;
use axum::http::{HeaderMap, StatusCode};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hawser_core::suggest::excerpt;
use hawser_http::has_media_type;
use rmcp::ErrorData;
use rmcp::model::{ClientRequest, GetMeta, ProtocolVersion};

use super::error::HttpError;
use crate::mcp::is_stateless;
use crate::response::{EVENT_STREAM, JSON};

pub(super) const SESSION: &str = "mcp-session-id";
const VERSION: &str = "MCP-Protocol-Version";

/// The forms of answer that a client takes.
#[derive(Clone, Copy)]
pub(super) struct Accepts {
    pub(super) json: bool,
    pub(super) events: bool,
}

impl Accepts {
    /// Reads `Accept`. A wildcard means JSON alone, since its sender is unlikely to read a stream.
    pub(super) fn of(headers: &HeaderMap) -> Result<Self, HttpError> {
        let has = |wanted: &str| {
            let values =
                headers.get_all(ACCEPT).into_iter().filter_map(|value| value.to_str().ok());
            values.flat_map(|value| value.split(',')).any(|item| has_media_type(item, wanted))
        };
        let json =
            !headers.contains_key(ACCEPT) || [JSON, "*/*", "application/*"].into_iter().any(has);
        let accepts = Self { json, events: has(EVENT_STREAM) };
        (accepts.json || accepts.events).then_some(accepts).ok_or_else(|| {
            HttpError::new(StatusCode::NOT_ACCEPTABLE, format!("Accept {JSON} or {EVENT_STREAM}."))
        })
    }
}

/// Refuses a body that is not declared as JSON.
pub(super) fn require_json(headers: &HeaderMap) -> Result<(), HttpError> {
    hawser_http::is_json(headers).then_some(()).ok_or_else(|| {
        HttpError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("Send Content-Type: {JSON}."))
    })
}

/// The two families of protocol revisions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Era {
    /// Up to 2025-11-25: a client starts with `initialize`.
    Sessions,
    /// From 2026-07-28: each request stands alone.
    Stateless,
}

/// Checks the protocol headers against `request`, and gives its era.
pub(super) fn check(headers: &HeaderMap, request: &ClientRequest) -> Result<Era, ErrorData> {
    let header = single(headers, VERSION)?;
    let meta = request.get_meta();
    let Some(version) = meta.protocol_version() else {
        return match header {
            _ if matches!(request, ClientRequest::InitializeRequest(_)) => Ok(Era::Sessions),
            _ if request.method() == "server/discover" => Err(missing_meta()),
            None => Ok(Era::Sessions),
            Some(given) => {
                match ProtocolVersion::KNOWN_VERSIONS.iter().find(|it| it.as_str() == given) {
                    Some(known) if is_stateless(known) => Err(missing_meta()),
                    Some(_) => Ok(Era::Sessions),
                    None => {
                        let message = format!("{VERSION} '{}' is not supported.", excerpt(given));
                        Err(ErrorData::invalid_request(message, None))
                    }
                }
            }
        };
    };
    require_equal(VERSION, header, version.as_str())?;
    if !ProtocolVersion::KNOWN_VERSIONS.contains(&version) {
        return Err(ErrorData::unsupported_protocol_version(
            version,
            ProtocolVersion::KNOWN_VERSIONS,
        ));
    }
    if !is_stateless(&version) {
        return Ok(Era::Sessions);
    }
    if !meta.missing_required_keys(&version).is_empty() {
        return Err(missing_meta());
    }
    require_equal("Mcp-Method", single(headers, "Mcp-Method")?, request.method())?;
    let name = match request {
        ClientRequest::CallToolRequest(call) => &*call.params.name,
        ClientRequest::GetPromptRequest(get) => &get.params.name,
        ClientRequest::ReadResourceRequest(read) => &read.params.uri,
        _ => return Ok(Era::Stateless),
    };
    let given = single(headers, "Mcp-Name")?;
    let encoded = given.and_then(|given| given.strip_prefix("=?base64?")?.strip_suffix("?="));
    let decoded =
        encoded.and_then(|text| String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok());
    require_equal("Mcp-Name", decoded.as_deref().or(given), name).map(|()| Era::Stateless)
}

fn single<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>, ErrorData> {
    let mut values = headers.get_all(name).into_iter().map(|value| value.to_str());
    match (values.next(), values.next()) {
        (None, _) => Ok(None),
        (Some(Ok(value)), None) => Ok(Some(value)),
        _ => Err(ErrorData::header_mismatch(format!("Send {name} once, in ASCII."), None)),
    }
}

fn require_equal(name: &str, given: Option<&str>, in_body: &str) -> Result<(), ErrorData> {
    (given == Some(in_body)).then_some(()).ok_or_else(|| {
        let message =
            format!("The header {name} must say '{}', as the body does.", excerpt(in_body));
        ErrorData::header_mismatch(message, None)
    })
}

fn missing_meta() -> ErrorData {
    let message = "The request's _meta needs io.modelcontextprotocol/protocolVersion and \
        io.modelcontextprotocol/clientCapabilities.";
    ErrorData::invalid_params(message, None)
}
