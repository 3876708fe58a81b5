//! What the protocol asks of a request's headers. A proxy may route or authorise by them, so
//! they must say what the body says.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hawser_core::suggest::excerpt;
use hyper::StatusCode;
use hyper::header::{ACCEPT, CONTENT_TYPE, HeaderMap};
use rmcp::ErrorData;
use rmcp::model::{ClientRequest, GetMeta, ProtocolVersion};

use super::reply::{EVENT_STREAM, JSON, Refusal};
use crate::mcp::is_stateless;

pub(super) const SESSION: &str = "mcp-session-id";
const VERSION: &str = "MCP-Protocol-Version";

/// The forms of answer that a client takes.
#[derive(Clone, Copy)]
pub(super) struct Accepts {
    pub(super) json: bool,
    pub(super) events: bool,
}

impl Accepts {
    /// A wildcard is taken for JSON alone: whoever sends one is unlikely to read a stream.
    pub(super) fn of(headers: &HeaderMap) -> Result<Self, Refusal> {
        let has = |wanted: &str| {
            let values =
                headers.get_all(ACCEPT).into_iter().filter_map(|value| value.to_str().ok());
            values.flat_map(|value| value.split(',')).any(|kind| is_kind(kind, wanted))
        };
        let json =
            !headers.contains_key(ACCEPT) || [JSON, "*/*", "application/*"].into_iter().any(has);
        let accepts = Self { json, events: has(EVENT_STREAM) };
        (accepts.json || accepts.events).then_some(accepts).ok_or_else(|| {
            Refusal::new(StatusCode::NOT_ACCEPTABLE, format!("Accept {JSON} or {EVENT_STREAM}."))
        })
    }
}

fn is_kind(given: &str, wanted: &str) -> bool {
    given.split(';').next().is_some_and(|kind| kind.trim().eq_ignore_ascii_case(wanted))
}

pub(super) fn require_json(headers: &HeaderMap) -> Result<(), Refusal> {
    match headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()) {
        Some(kind) if is_kind(kind, JSON) => Ok(()),
        _ => Err(Refusal::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            format!("Send Content-Type: {JSON}."),
        )),
    }
}

/// Whether `request` is of the stateless era.
pub(super) fn check(headers: &HeaderMap, request: &ClientRequest) -> Result<bool, ErrorData> {
    let (header, meta) = (single(headers, VERSION)?, request.get_meta());
    let Some(version) = meta.protocol_version() else {
        return match header {
            _ if matches!(request, ClientRequest::InitializeRequest(_)) => Ok(false),
            _ if request.method() == "server/discover" => Err(lacks_meta()),
            None => Ok(false),
            Some(given) => {
                match ProtocolVersion::KNOWN_VERSIONS.iter().find(|it| it.as_str() == given) {
                    Some(known) if is_stateless(known) => Err(lacks_meta()),
                    Some(_) => Ok(false),
                    None => {
                        let message = format!("{VERSION} '{}' is not supported.", excerpt(given));
                        Err(ErrorData::invalid_request(message, None))
                    }
                }
            }
        };
    };
    expect(VERSION, header, version.as_str())?;
    if !ProtocolVersion::KNOWN_VERSIONS.contains(&version) {
        return Err(ErrorData::unsupported_protocol_version(
            version,
            ProtocolVersion::KNOWN_VERSIONS,
        ));
    }
    if !is_stateless(&version) {
        return Ok(false);
    }
    if !meta.missing_required_keys(&version).is_empty() {
        return Err(lacks_meta());
    }
    expect("Mcp-Method", single(headers, "Mcp-Method")?, request.method())?;
    let name = match request {
        ClientRequest::CallToolRequest(call) => &*call.params.name,
        ClientRequest::GetPromptRequest(get) => &get.params.name,
        ClientRequest::ReadResourceRequest(read) => &read.params.uri,
        _ => return Ok(true),
    };
    let given = single(headers, "Mcp-Name")?;
    let encoded = given.and_then(|given| given.strip_prefix("=?base64?")?.strip_suffix("?="));
    let decoded =
        encoded.and_then(|text| String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok());
    expect("Mcp-Name", decoded.as_deref().or(given), name).map(|()| true)
}

fn single<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>, ErrorData> {
    let mut values = headers.get_all(name).into_iter().map(|value| value.to_str());
    match (values.next(), values.next()) {
        (None, _) => Ok(None),
        (Some(Ok(value)), None) => Ok(Some(value)),
        _ => Err(ErrorData::header_mismatch(format!("Send {name} once, in ASCII."), None)),
    }
}

fn expect(name: &str, given: Option<&str>, in_body: &str) -> Result<(), ErrorData> {
    (given == Some(in_body)).then_some(()).ok_or_else(|| {
        let message =
            format!("The header {name} must say '{}', as the body does.", excerpt(in_body));
        ErrorData::header_mismatch(message, None)
    })
}

fn lacks_meta() -> ErrorData {
    let message = "The request's _meta needs io.modelcontextprotocol/protocolVersion and \
        io.modelcontextprotocol/clientCapabilities.";
    ErrorData::invalid_params(message, None)
}
