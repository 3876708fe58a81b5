//! One posted message, from its body to its response.

use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use hawser_core::Effect;
use rmcp::model::{
    ClientNotification, ClientRequest, ErrorCode, GetMeta, JsonRpcError, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Service};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::DropGuard;
use tracing::Instrument;

use super::callers::{AuthError, Caller};
use super::context::HttpRequestContext;
use super::error::HttpError;
use super::headers::{self, Accepts, Era};
use super::sessions::Session;
use super::{ServerState, routes};
use crate::listing::{Route, ToolListing};
use crate::mcp::handler::Handler;
use crate::mcp::{approval, decode, trace};
use crate::response;

/// A call that is silent for this long gets a comment on its stream.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub(super) async fn handle_message(
    server: &Arc<ServerState>,
    caller: Arc<Caller>,
    headers: &HeaderMap,
    body: &[u8],
) -> Result<Response, HttpError> {
    let message = decode::message(body)
        .map_err(|reply| HttpError::json_rpc(StatusCode::BAD_REQUEST, reply.id, reply.error))?;
    // Answers and cancellations count against no limit, since they let a caller's requests end.
    match message {
        Some(JsonRpcMessage::Request(posted)) => {
            return handle_request(server, caller, headers, posted.id, posted.request).await;
        }
        Some(JsonRpcMessage::Response(answer)) => {
            server.sessions.answer(&caller, answer.id, json!(answer.result));
        }
        Some(JsonRpcMessage::Error(JsonRpcError { id: Some(id), .. })) => {
            server.sessions.answer(&caller, id, Value::Null);
        }
        Some(JsonRpcMessage::Notification(posted)) => {
            if let Some(session) = server.sessions.resume(&caller, headers)?
                && let ClientNotification::CancelledNotification(cancelled) = posted.notification
                && let Some(id) = cancelled.params.request_id
            {
                server.sessions.cancel(session, id);
            }
        }
        None if body.trim_ascii().is_empty() => {
            return Err(HttpError::new(StatusCode::BAD_REQUEST, "The body is empty."));
        }
        Some(JsonRpcMessage::Error(_)) | None => {}
    }
    Ok(StatusCode::ACCEPTED.into_response())
}

async fn handle_request(
    server: &Arc<ServerState>,
    caller: Arc<Caller>,
    headers: &HeaderMap,
    id: RequestId,
    mut request: ClientRequest,
) -> Result<Response, HttpError> {
    let accepts = Accepts::of(headers)?;
    let era = headers::check(headers, &request)
        .map_err(|error| HttpError::json_rpc(StatusCode::BAD_REQUEST, Some(id.clone()), error))?;
    if server.shutdown.token().is_cancelled() {
        return Err(HttpError::unavailable(
            "The server is stopping, and did not run this request.",
        ));
    }
    let permit = server.limits.acquire(&caller)?;
    let new_session_id = open_session(era, &id, &request)?;
    let session = match era {
        Era::Sessions if new_session_id.is_none() => server.sessions.resume(&caller, headers)?,
        _ => None,
    };
    let tools = server.tools.get(&caller, headers)?;
    if !caller.has_write_scope && is_write(&tools.listing, &request) {
        let scopes = server.callers.oauth().map(|oauth| oauth.scopes().join(" "));
        let error = AuthError::InsufficientScope(scopes.unwrap_or_default());
        return Err(routes::challenge(server, headers, error));
    }

    let mut context = RequestContext::new(id.clone(), server.peer.clone());
    std::mem::swap(&mut context.meta, request.get_meta_mut());
    let (outbox, queue) = mpsc::unbounded_channel();
    let handler = Handler {
        listing: tools.listing.clone(),
        stopping: server.shutdown.token().clone(),
        client: Arc::new(HttpRequestContext {
            server: server.clone(),
            caller,
            tools,
            stream: accepts.events.then(|| outbox.clone()),
            supports_forms: session.as_ref().is_some_and(Session::supports_forms),
        }),
    };
    let registration =
        session.map(|session| server.sessions.register(session, id.clone(), &context.ct));
    // A disconnect cancels only a stateless request. In a session, a notification does.
    let cancel_on_drop = (era == Era::Stateless).then(|| context.ct.clone().drop_guard());
    let span = trace::span(headers.get("traceparent").and_then(|value| value.to_str().ok()));
    let work = async move {
        let outcome = handler.handle_request(request, context).await;
        // Released before the answer leaves, so that the client's next request finds room.
        drop(permit);
        drop(registration);
        drop(outbox.send(match outcome {
            Ok(result) => JsonRpcMessage::response(result, id),
            Err(error) => JsonRpcMessage::Error(JsonRpcError::new(Some(id), error)),
        }));
    };
    // In a task of its own, a write runs to its end whatever becomes of the connection.
    server.shutdown.spawn(work.instrument(span));

    let messages = Outgoing { queue, _cancel_on_drop: cancel_on_drop };
    let mut response = messages.into_response(accepts, era).await?;
    if let Some(id) = new_session_id.and_then(|id| HeaderValue::from_str(&id).ok()) {
        response.headers_mut().insert(headers::SESSION, id);
    }
    Ok(response)
}

/// The id of the session that `request` opens, if it is `initialize`.
fn open_session(
    era: Era,
    id: &RequestId,
    request: &ClientRequest,
) -> Result<Option<String>, HttpError> {
    if era == Era::Stateless && request.method() == "initialize" {
        let error =
            ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "This revision has no initialize.", None);
        return Err(HttpError::json_rpc(StatusCode::NOT_FOUND, Some(id.clone()), error));
    }
    let ClientRequest::InitializeRequest(initialize) = request else { return Ok(None) };
    let capabilities = initialize.params.capabilities.clone();
    Session::new_id(approval::supports_forms(Some(capabilities))).map(Some)
}

/// Whether `request` would run a tool that is not a read, directly or through a gateway.
/// It is asked before the handler runs, because a missing scope is answered with an HTTP status.
fn is_write(listing: &ToolListing, request: &ClientRequest) -> bool {
    let ClientRequest::CallToolRequest(call) = request else { return false };
    let arguments = call.params.arguments.clone().unwrap_or_default();
    match listing.route(&call.params.name, arguments.into()) {
        Ok(Route::Tool(entry, _)) => entry.tool.about().effect != Effect::Read,
        Ok(Route::Search(_) | Route::Page(_)) | Err(_) => false,
    }
}

/// The messages of a running request: any progress and questions, and last its answer.
struct Outgoing {
    queue: mpsc::UnboundedReceiver<ServerJsonRpcMessage>,
    /// Dropped with the response when the client disconnects.
    _cancel_on_drop: Option<DropGuard>,
}

impl Outgoing {
    /// Plain JSON if the first message is already the answer, and otherwise an event stream.
    async fn into_response(mut self, accepts: Accepts, era: Era) -> Result<Response, HttpError> {
        let first = match accepts.events {
            true => timeout(KEEP_ALIVE, self.queue.recv()).await,
            false => Ok(self.queue.recv().await),
        };
        match first {
            Ok(None) => {
                Err(HttpError::new(StatusCode::INTERNAL_SERVER_ERROR, "The request failed."))
            }
            Ok(Some(JsonRpcMessage::Error(failed)))
                if era == Era::Stateless && failed.error.code == ErrorCode::METHOD_NOT_FOUND =>
            {
                Ok(response::json(StatusCode::NOT_FOUND, &failed))
            }
            Ok(Some(answer)) if accepts.json && is_answer(&answer) => {
                Ok(response::json(StatusCode::OK, &answer))
            }
            Ok(first) => Ok(self.into_event_stream(first)),
            Err(_) => Ok(self.into_event_stream(None)),
        }
    }

    /// Streams `first` and what follows it, up to the answer. `None` is a keep-alive comment.
    fn into_event_stream(self, first: Option<ServerJsonRpcMessage>) -> Response {
        let rest = stream::unfold(self.unless_ended_by(first.as_ref()), async |open| {
            let mut open = open?;
            let next = match timeout(KEEP_ALIVE, open.queue.recv()).await {
                Ok(message) => Some(message?),
                Err(_) => None,
            };
            let open = open.unless_ended_by(next.as_ref());
            Some((next, open))
        });
        response::events(stream::iter([first]).chain(rest))
    }

    fn unless_ended_by(self, message: Option<&ServerJsonRpcMessage>) -> Option<Self> {
        (!message.is_some_and(is_answer)).then_some(self)
    }
}

fn is_answer(message: &ServerJsonRpcMessage) -> bool {
    matches!(message, JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_))
}
