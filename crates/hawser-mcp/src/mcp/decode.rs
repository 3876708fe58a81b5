//! Turns a line or a body into a message, or into the error that answers it.

use hawser_core::JsonObject;
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequest, ClientJsonRpcMessage, ClientRequest, JsonRpcError, JsonRpcMessage, RequestId,
};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Parsed, a list of small values takes fifty times the memory of its text.
const MAX_VALUES: usize = 250_000;

/// The SDK quotes an unknown revision whole, and serde a value of the wrong type.
const MAX_QUOTED_CHARACTERS: usize = 300;
const REVISION: &str = "io.modelcontextprotocol/protocolVersion";

/// The answer to a message that never reaches a handler.
pub(super) type ErrorReply = Box<JsonRpcError>;

pub(super) fn error_reply(id: Option<RequestId>, error: ErrorData) -> ErrorReply {
    Box::new(JsonRpcError::new(id, error))
}

/// Parses one message. `None` is a blank line, or an unreadable message that expects no answer.
pub(super) fn message(line: &[u8]) -> Result<Option<ClientJsonRpcMessage>, ErrorReply> {
    let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii();
    if line.is_empty() {
        return Ok(None);
    }
    if hawser_http::has_more_values(line, MAX_VALUES) {
        let message = format!("A message holds at most {MAX_VALUES} keys and values.");
        return Err(invalid(salvage_id(line), message));
    }
    match serde_json::from_slice(line) {
        Ok(Value::Object(fields)) => from_fields(fields),
        Ok(Value::Array(_)) => {
            Err(invalid(None, "Batches are not supported. Send each message by itself."))
        }
        Ok(_) => Err(invalid(None, "A message must be a JSON object.")),
        Err(cause) => {
            let message = format!("The message cannot be read as JSON: {cause}.");
            Err(error_reply(salvage_id(line), ErrorData::parse_error(message, None)))
        }
    }
}

fn from_fields(mut fields: JsonObject) -> Result<Option<ClientJsonRpcMessage>, ErrorReply> {
    let is_answer = fields.contains_key("result") || fields.contains_key("error");
    let expects_answer =
        if fields.contains_key("method") { fields.contains_key("id") } else { !is_answer };
    drop_null_parameters(&mut fields);
    if !expects_answer {
        let message = serde_json::from_value(fields.into());
        return Ok(message.inspect_err(|cause| tracing::debug!(%cause, "message ignored")).ok());
    }
    let id = fields.get("id").and_then(|id| RequestId::deserialize(id).ok());
    let Some(method) = fields.get("method").and_then(Value::as_str) else {
        return Err(invalid(id, "A request needs a 'method', as text."));
    };
    let Some(id) = id else {
        return Err(invalid(None, "A request's 'id' must be text or a whole number."));
    };
    if fields.get("jsonrpc").is_none_or(|version| version != "2.0") {
        return Err(invalid(Some(id), "A request needs \"jsonrpc\": \"2.0\"."));
    }
    let revision = fields.get("params").and_then(|it| it["_meta"][REVISION].as_str());
    if revision.is_some_and(|revision| revision.len() > MAX_QUOTED_CHARACTERS) {
        return Err(malformed(id, "the protocol version is too long to be one"));
    }
    // The SDK finds a request's type by trying each in turn, and calls come late in its list.
    let request = match method {
        "tools/call" => serde_json::from_value::<CallToolRequest>(fields.into()).map(Into::into),
        _ => serde_json::from_value::<ClientRequest>(fields.into()),
    };
    match request {
        Ok(request) => Ok(Some(JsonRpcMessage::request(request, id))),
        Err(cause) => Err(malformed(id, &cause.to_string())),
    }
}

fn malformed(id: RequestId, cause: &str) -> ErrorReply {
    let message =
        format!("The request's parameters are malformed: {cause:.MAX_QUOTED_CHARACTERS$}.");
    error_reply(Some(id), ErrorData::invalid_params(message, None))
}

/// Removes `null` parameters, which clients send for what they leave unset.
fn drop_null_parameters(fields: &mut JsonObject) {
    match fields.get_mut("params") {
        Some(Value::Object(parameters)) => parameters.retain(|_, value| !value.is_null()),
        Some(Value::Null) => drop(fields.remove("params")),
        _ => {}
    }
}

/// The id of a request that cannot be parsed, without which its client would wait out its timeout.
/// It can often be read, since skipping the other values checks neither their text nor their depth.
fn salvage_id(line: &[u8]) -> Option<RequestId> {
    #[derive(Deserialize)]
    struct Request {
        id: RequestId,
        #[serde(rename = "method")]
        _method: IgnoredAny,
    }
    serde_json::from_slice::<Request>(line).ok().map(|request| request.id)
}

pub(super) fn invalid(id: Option<RequestId>, message: impl Into<String>) -> ErrorReply {
    error_reply(id, ErrorData::invalid_request(message.into(), None))
}
