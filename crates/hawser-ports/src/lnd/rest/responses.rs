//! Responses and errors in the JSON form that LND gives them.

use std::convert::Infallible;

use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures_util::stream::{self, BoxStream, StreamExt};
use prost_reflect::{DynamicMessage, Kind, ReflectMessage, SerializeOptions};
use serde_json::{Value, json};
use tonic::Code;

use crate::lnd::methods::Stream;
use crate::lnd::status::Status;

const EVERY_FIELD: SerializeOptions =
    SerializeOptions::new().use_proto_field_name(true).skip_default_fields(false);

/// What a call answers, over HTTP or a WebSocket.
pub(super) enum Reply {
    Whole(StatusCode, String),
    Lines(BoxStream<'static, String>),
}

impl Reply {
    /// The response of a method that is no stream.
    pub(super) async fn single(mut responses: Stream<DynamicMessage>) -> Result<Self, Status> {
        let response =
            responses.next().await.ok_or_else(|| Status::internal("No response came."))?;
        Ok(Self::Whole(StatusCode::OK, to_json(&response?)?.to_string()))
    }

    pub(super) fn stream(responses: Stream<DynamicMessage>) -> Self {
        Self::Lines(responses.map(stream_item).boxed())
    }

    pub(super) fn error(status: &Status) -> Self {
        Self::Whole(http_status(status), error(status).to_string())
    }

    /// The error of a stream that has sent nothing.
    pub(super) fn stream_error(status: Status) -> Self {
        Self::Whole(http_status(&status), stream_item(Err(status)))
    }

    pub(super) fn into_lines(self) -> BoxStream<'static, String> {
        match self {
            Self::Whole(_, line) => stream::iter([line]).boxed(),
            Self::Lines(lines) => lines,
        }
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        // Every line is ended, since a client that reads a stream waits for that.
        let (status, body) = match self {
            Self::Whole(status, line) => (status, Body::from(line + "\n")),
            Self::Lines(lines) => {
                let lines = lines.map(|line| Ok::<_, Infallible>(line + "\n"));
                (StatusCode::OK, Body::from_stream(lines))
            }
        };
        (status, [(CONTENT_TYPE, "application/json")], body).into_response()
    }
}

/// A message with every field, under its name in the proto.
fn to_json(message: &DynamicMessage) -> Result<Value, Status> {
    let mut json = (message.serialize_with_options(serde_json::value::Serializer, &EVERY_FIELD))
        .map_err(|cause| Status::internal(cause.to_string()))?;
    write_as_go_does(&Kind::Message(message.descriptor()), &mut json);
    Ok(json)
}

/// Makes up for where Go's encoder differs from prost-reflect's: an unset message is `null`, a
/// map's keys are in order, and a whole number has no fraction.
fn write_as_go_does(kind: &Kind, json: &mut Value) {
    match (kind, json) {
        (_, Value::Array(items)) => items.iter_mut().for_each(|item| write_as_go_does(kind, item)),
        (Kind::Message(entry), Value::Object(entries)) if entry.is_map_entry() => {
            let kind = entry.map_entry_value_field().kind();
            let mut sorted = Vec::from_iter(std::mem::take(entries));
            sorted.sort_by_cached_key(|(key, _)| (key.parse::<u64>().ok(), key.clone()));
            sorted.iter_mut().for_each(|(_, value)| write_as_go_does(&kind, value));
            entries.extend(sorted);
        }
        (Kind::Message(message), Value::Object(fields)) => {
            for field in message.fields() {
                match fields.get_mut(field.name()) {
                    Some(value) => write_as_go_does(&field.kind(), value),
                    None if field.containing_oneof().is_some() => {}
                    None => drop(fields.insert(field.name().to_owned(), Value::Null)),
                }
            }
        }
        (Kind::Double | Kind::Float, json) => {
            if let Some(whole) = json.as_f64().filter(|number| *number == (*number as i64) as f64) {
                *json = Value::from(whole as i64);
            }
        }
        _ => {}
    }
}

/// One item of a stream: `{"result": …}`, or `{"error": …}` for the one that ends it.
fn stream_item(item: Result<DynamicMessage, Status>) -> String {
    let (key, value) = match item.and_then(|message| to_json(&message)) {
        Ok(result) => ("result", result),
        Err(status) => ("error", error(&status)),
    };
    Value::from_iter([(key, value)]).to_string()
}

fn error(status: &Status) -> Value {
    json!({"code": status.code as i32, "message": status.message, "details": []})
}

fn http_status(status: &Status) -> StatusCode {
    match status.code {
        Code::Ok => StatusCode::OK,
        Code::InvalidArgument | Code::FailedPrecondition | Code::OutOfRange => {
            StatusCode::BAD_REQUEST
        }
        Code::Unauthenticated => StatusCode::UNAUTHORIZED,
        Code::PermissionDenied => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::Cancelled => StatusCode::REQUEST_TIMEOUT,
        Code::AlreadyExists | Code::Aborted => StatusCode::CONFLICT,
        Code::ResourceExhausted => StatusCode::TOO_MANY_REQUESTS,
        Code::Unknown | Code::Internal | Code::DataLoss => StatusCode::INTERNAL_SERVER_ERROR,
        Code::Unimplemented => StatusCode::NOT_IMPLEMENTED,
        Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        Code::DeadlineExceeded => StatusCode::GATEWAY_TIMEOUT,
    }
}
