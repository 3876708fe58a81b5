//! LND's WebSocket form of a REST call.
//!
//! The `method` parameter gives the route's verb, the client's first message is the body, and each
//! line of the response is a message.

use axum::extract::WebSocketUpgrade;
use axum::extract::ws::{Message, WebSocket};
use axum::http::header::SEC_WEBSOCKET_PROTOCOL;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue};
use axum::response::Response;
use futures_util::stream::{self, BoxStream, SplitStream};
use futures_util::{SinkExt, StreamExt};
use hawser_http::Connection;

use super::{Call, macaroons_of, only_response, query_of, responses, routes};
use crate::lnd::api::{Api, REQUEST_LIMITS};
use crate::lnd::status::Status;

/// Agrees to the upgrade. As with LND, a refusal of the call itself comes as the first message.
pub(super) fn accept(
    api: Api,
    connection: Connection,
    head: &Parts,
    upgrade: WebSocketUpgrade,
) -> Response {
    let call = query_of(&head.uri).and_then(|mut query| {
        let verb = query.extract_if(.., |(name, _)| name == "method").last();
        let verb = verb.as_ref().map_or("GET", |(_, verb)| verb);
        Ok(Call { route: routes::find(verb, head.uri.path())?, query })
    });
    let macaroons = match macaroon_in_protocol(&head.headers) {
        Some(macaroon) => vec![macaroon],
        None => macaroons_of(&head.headers),
    };
    let hold = connection.hold();
    upgrade.max_message_size(REQUEST_LIMITS.max_bytes).on_upgrade(move |socket| {
        hold.run(async move { serve(socket, call, api, &macaroons, &connection).await })
    })
}

/// A browser cannot set a header on a WebSocket, so it names the macaroon as a subprotocol.
fn macaroon_in_protocol(headers: &HeaderMap) -> Option<HeaderValue> {
    let protocol = headers.get(SEC_WEBSOCKET_PROTOCOL)?.to_str().ok()?;
    protocol.strip_prefix("Grpc-Metadata-Macaroon+")?.parse().ok()
}

async fn serve(
    socket: WebSocket,
    call: Result<Call, Status>,
    api: Api,
    macaroons: &[HeaderValue],
    connection: &Connection,
) {
    let (mut sender, mut receiver) = socket.split();
    let lines = match call {
        Ok(call) => {
            let is_stream = call.route.method.is_stream;
            let started = call.start(api, macaroons, connection, body(&mut receiver)).await;
            match (started, is_stream) {
                (Ok(responses), true) => responses.map(responses::stream_item).boxed(),
                (Err(status), true) => one_line(Ok(responses::stream_item(Err(status)))),
                (started, false) => one_line(only_response(started).await),
            }
        }
        Err(status) => one_line(Err(status)),
    };
    let mut messages = lines.map(|line| Ok(Message::text(line)));
    // Reading on answers the client's pings, and notices that it has left.
    let client_left = async { while let Some(Ok(_)) = receiver.next().await {} };
    tokio::select! {
        _ = sender.send_all(&mut messages) => drop(sender.close().await),
        () = client_left => {}
    }
}

fn one_line(line: Result<String, Status>) -> BoxStream<'static, String> {
    stream::iter([line.unwrap_or_else(|status| responses::error(&status).to_string())]).boxed()
}

/// The client's first text or binary message.
async fn body(receiver: &mut SplitStream<WebSocket>) -> Result<Vec<u8>, Status> {
    let first = async {
        while let Some(message) = receiver.next().await {
            let message = message.map_err(|cause| Status::invalid_argument(cause.to_string()))?;
            if matches!(message, Message::Text(_) | Message::Binary(_)) {
                return Ok(message.into_data().into());
            }
        }
        Err(Status::invalid_argument("The socket closed before the request came."))
    };
    let late =
        |_| Status::new(tonic::Code::DeadlineExceeded, "The request did not arrive in time.");
    tokio::time::timeout(REQUEST_LIMITS.timeout, first).await.map_err(late)?
}
