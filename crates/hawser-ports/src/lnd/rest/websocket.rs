//! LND's WebSocket form of a REST call.
//!
//! The `method` parameter gives the route's verb, the client's first message is the body, and each
//! line of the response is a message.

use axum::body::Bytes;
use axum::extract::WebSocketUpgrade;
use axum::extract::ws::{Message, WebSocket};
use axum::http::header::SEC_WEBSOCKET_PROTOCOL;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue};
use axum::response::Response;
use futures_util::stream::SplitStream;
use futures_util::{SinkExt, StreamExt};
use hawser_http::Connection;

use super::{Call, Reply, macaroons_of, query_of, routes};
use crate::lnd::api::{Api, REQUEST_LIMITS};
use crate::lnd::status::Status;

/// Agrees to the upgrade. As with LND, a refusal of the call itself comes as the first message.
pub(super) fn accept(
    api: Api,
    connection: Connection,
    head: &Parts,
    upgrade: WebSocketUpgrade,
) -> Response {
    let hold = connection.hold();
    let macaroons = match macaroon_in_protocol(&head.headers) {
        Some(macaroon) => vec![macaroon],
        None => macaroons_of(&head.headers),
    };
    let call = query_of(&head.uri).and_then(|mut query| {
        let verb = query.extract_if(.., |(name, _)| name == "method").last();
        let verb = verb.as_ref().map_or("GET", |(_, verb)| verb);
        let route = routes::find(verb, head.uri.path())?;
        Ok(Call { api, connection, route, query, macaroons })
    });
    let upgrade = upgrade.max_message_size(REQUEST_LIMITS.max_bytes);
    upgrade.on_upgrade(move |socket| hold.run(serve(socket, call)))
}

/// A browser cannot set a header on a WebSocket, so it names the macaroon as a subprotocol.
fn macaroon_in_protocol(headers: &HeaderMap) -> Option<HeaderValue> {
    let protocol = headers.get(SEC_WEBSOCKET_PROTOCOL)?.to_str().ok()?;
    protocol.strip_prefix("Grpc-Metadata-Macaroon+")?.parse().ok()
}

async fn serve(socket: WebSocket, call: Result<Call, Status>) {
    let (mut sender, mut receiver) = socket.split();
    let reply = match call {
        Ok(call) => call.reply(body(&mut receiver)).await,
        Err(status) => Reply::error(&status),
    };
    let mut messages = reply.into_lines().map(|line| Ok(Message::text(line)));
    // Reading on answers the client's pings, and notices that it has left.
    let client_left = async { while let Some(Ok(_)) = receiver.next().await {} };
    tokio::select! {
        _ = sender.send_all(&mut messages) => drop(sender.close().await),
        () = client_left => {}
    }
}

/// The client's first text or binary message.
async fn body(receiver: &mut SplitStream<WebSocket>) -> Result<Bytes, Status> {
    let first = async {
        while let Some(message) = receiver.next().await {
            let message = message.map_err(|cause| Status::invalid_argument(cause.to_string()))?;
            if matches!(message, Message::Text(_) | Message::Binary(_)) {
                return Ok(message.into_data());
            }
        }
        Err(Status::invalid_argument("The socket closed before the request came."))
    };
    let late =
        |_| Status::new(tonic::Code::DeadlineExceeded, "The request did not arrive in time.");
    tokio::time::timeout(REQUEST_LIMITS.timeout, first).await.map_err(late)?
}
