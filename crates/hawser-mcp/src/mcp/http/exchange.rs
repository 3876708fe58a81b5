//! One posted message, from its body to its answer.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use hyper::StatusCode;
use hyper::header::{HeaderMap, HeaderValue};
use rmcp::Service;
use rmcp::model::{
    ClientNotification, ClientRequest, ErrorCode, GetMeta, JsonRpcError, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::service::RequestContext;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tracing::Instrument;

use super::callers::{Caller, Denial};
use super::headers::{self, Accepts};
use super::reply::{self, Refusal, Reply};
use super::sessions::Session;
use super::visit::{LACKS_SCOPE, Visit};
use super::{Server, routes};
use crate::mcp::handler::Handler;
use crate::mcp::{approval, decode};

/// A call that is silent for this long gets a comment on its stream.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub(super) async fn take(
    server: &Arc<Server>,
    caller: Arc<Caller>,
    headers: &HeaderMap,
    body: &[u8],
) -> Result<Reply, Refusal> {
    let message = decode::message(body)
        .map_err(|refusal| Refusal::of(StatusCode::BAD_REQUEST, refusal.id, refusal.error))?;
    // Answers and cancellations count against no limit, since they are what frees a caller's room.
    match message {
        Some(JsonRpcMessage::Request(posted)) => {
            return request(server, caller, headers, posted.id, posted.request).await;
        }
        Some(JsonRpcMessage::Response(answer)) => {
            server.sessions.answer(&caller, answer.id, json!(answer.result));
        }
        Some(JsonRpcMessage::Error(JsonRpcError { id: Some(id), .. })) => {
            server.sessions.answer(&caller, id, Value::Null);
        }
        Some(JsonRpcMessage::Notification(notice)) => {
            if let Some(session) = server.sessions.resume(&caller, headers)?
                && let ClientNotification::CancelledNotification(cancelled) = notice.notification
                && let Some(id) = cancelled.params.request_id
            {
                server.sessions.cancel(session, id);
            }
        }
        None if body.trim_ascii().is_empty() => {
            return Err(Refusal::new(StatusCode::BAD_REQUEST, "The body is empty."));
        }
        Some(JsonRpcMessage::Error(_)) | None => {}
    }
    Ok(reply::empty(StatusCode::ACCEPTED))
}

async fn request(
    server: &Arc<Server>,
    caller: Arc<Caller>,
    headers: &HeaderMap,
    id: RequestId,
    mut request: ClientRequest,
) -> Result<Reply, Refusal> {
    let accepts = Accepts::of(headers)?;
    let is_stateless = headers::check(headers, &request)
        .map_err(|error| Refusal::of(StatusCode::BAD_REQUEST, Some(id.clone()), error))?;
    if server.stopping.is_cancelled() {
        return Err(Refusal::busy("The server is stopping, and did not run this request."));
    }
    let room = server.limits.admit(&caller)?;
    let (mut opened, mut session) = (None, None);
    match &request {
        _ if is_stateless && request.method() == "initialize" => {
            let error = rmcp::ErrorData::new(
                ErrorCode::METHOD_NOT_FOUND,
                "This revision has no initialize.",
                None,
            );
            return Err(Refusal::of(StatusCode::NOT_FOUND, Some(id), error));
        }
        ClientRequest::InitializeRequest(opening) => {
            opened = Some(Session::new_id(approval::can_ask(Some(
                opening.params.capabilities.clone(),
            )))?);
        }
        _ if is_stateless => {}
        _ => session = server.sessions.resume(&caller, headers)?,
    }

    let mut context = RequestContext::new(id.clone(), server.peer.clone());
    std::mem::swap(&mut context.meta, request.get_meta_mut());
    let (outbox, mut queue) = mpsc::unbounded_channel();
    let offer = server.menus.offer(&caller, headers)?;
    let visit = Visit {
        server: server.clone(),
        caller,
        offer: offer.clone(),
        stream: accepts.events.then(|| outbox.clone()),
        has_forms: session.as_ref().is_some_and(Session::has_forms),
    };
    let handler = Handler::visiting(offer.menu.clone(), server.stopping.clone(), visit);
    let listed = session.map(|session| server.sessions.running(session, id.clone(), &context.ct));
    // Hanging up cancels only in the stateless era. Before it, a notification does.
    let hang_up = is_stateless.then(|| context.ct.clone().drop_guard());
    let traceparent = headers.get("traceparent").and_then(|value| value.to_str().ok());
    let span = crate::mcp::trace::span(traceparent);
    // In a task of its own, a write runs to its end whatever becomes of the connection.
    let work = async move {
        let outcome = handler.handle_request(request, context).await;
        drop((room, listed));
        drop(outbox.send(match outcome {
            Ok(result) => JsonRpcMessage::response(result, id),
            Err(error) => JsonRpcMessage::Error(JsonRpcError::new(Some(id), error)),
        }));
    };
    server.calls.spawn(work.instrument(span));

    let first = match accepts.events {
        true => timeout(KEEP_ALIVE, queue.recv()).await,
        false => Ok(queue.recv().await),
    };
    let mut reply = match first {
        Ok(None) => {
            return Err(Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "The request failed."));
        }
        Ok(Some(JsonRpcMessage::Error(failed))) if failed.error.code == LACKS_SCOPE => {
            let needed = server.callers.oauth().map(|oauth| oauth.scopes().join(" "));
            return Err(routes::challenge(
                server,
                headers,
                Denial::Lacks(needed.unwrap_or_default()),
            ));
        }
        Ok(Some(JsonRpcMessage::Error(failed)))
            if is_stateless && failed.error.code == ErrorCode::METHOD_NOT_FOUND =>
        {
            reply::json(StatusCode::NOT_FOUND, &failed)
        }
        Ok(Some(last)) if accepts.json && is_last(&last) => reply::json(StatusCode::OK, &last),
        first => {
            let first = first.ok().flatten();
            let state = (!first.as_ref().is_some_and(is_last)).then_some((queue, hang_up));
            let rest = stream::unfold(state, |state| async {
                let (mut queue, hang_up) = state?;
                let next = match timeout(KEEP_ALIVE, queue.recv()).await {
                    Ok(message) => Some(message?),
                    Err(_) => None,
                };
                let state = (!next.as_ref().is_some_and(is_last)).then_some((queue, hang_up));
                Some((next, state))
            });
            reply::events(stream::iter([first]).chain(rest))
        }
    };
    if let Some(id) = opened.and_then(|id| HeaderValue::from_str(&id).ok()) {
        reply.headers_mut().insert(headers::SESSION, id);
    }
    Ok(reply)
}

fn is_last(message: &ServerJsonRpcMessage) -> bool {
    matches!(message, JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_))
}
