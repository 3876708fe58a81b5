//! The table of methods, served as REST by the rules of grpc-gateway, which LND uses.

mod requests;
mod responses;
mod routes;
mod websocket;

use std::convert::Infallible;

use axum::body::Body;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{Query, Request, State, WebSocketUpgrade};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Router};
use futures_util::StreamExt;
use hawser_http::Connection;
use prost_reflect::DynamicMessage;

use self::routes::Matched;
use super::LndCredentials;
use super::api::{self, Api, Http};
use super::methods::Stream;
use super::status::Status;
use crate::{Handler, LightningNode};

/// A handler that serves LND's REST API for `node`.
pub fn handler(node: LightningNode, credentials: LndCredentials) -> Handler {
    api::handler(node, credentials, Router::new().fallback(answer), refusal, Http::One)
}

async fn answer(
    State(api): State<Api>,
    Extension(connection): Extension<Connection>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
    request: Request,
) -> Response {
    let (head, body) = request.into_parts();
    if let Ok(upgrade) = upgrade {
        return websocket::accept(api, connection, &head, upgrade);
    }
    let found = query_of(&head.uri).and_then(|query| {
        Ok(Call { route: routes::find(head.method.as_str(), head.uri.path())?, query })
    });
    let call = match found {
        Ok(call) => call,
        Err(status) => return refusal(status),
    };
    let is_stream = call.route.method.is_stream;
    let macaroons = macaroons_of(&head.headers);
    let started = call.start(api, &macaroons, &connection, api::read_body(body));
    match (started.await, is_stream) {
        (Ok(responses), true) => {
            let lines =
                responses.map(|item| Ok::<_, Infallible>(responses::stream_item(item) + "\n"));
            json(StatusCode::OK, Body::from_stream(lines))
        }
        (Err(status), true) => {
            json(responses::http_status(&status), responses::stream_item(Err(status)) + "\n")
        }
        (started, false) => match only_response(started).await {
            Ok(response) => json(StatusCode::OK, response),
            Err(status) => refusal(status),
        },
    }
}

/// A request whose route is known.
struct Call {
    route: Matched,
    query: Vec<(String, String)>,
}

impl Call {
    /// Checks the caller, and only then reads the `body` and runs the handler.
    async fn start(
        self,
        api: Api,
        macaroons: &[HeaderValue],
        connection: &Connection,
        body: impl Future<Output = Result<impl AsRef<[u8]>, Status>>,
    ) -> Result<Stream<DynamicMessage>, Status> {
        let Matched { method, has_body, parameters } = self.route;
        api.admit(method, macaroons, connection)?;
        let descriptor = method.request.get()?;
        let request = match has_body {
            true => requests::from_body(&descriptor, body.await?.as_ref(), parameters)?,
            false => requests::from_query(&descriptor, self.query, parameters)?,
        };
        method.call(api.node, request).await
    }
}

/// The JSON of the response of a method that is no stream.
async fn only_response(started: Result<Stream<DynamicMessage>, Status>) -> Result<String, Status> {
    let response =
        started?.next().await.ok_or_else(|| Status::internal("There is no response."))?;
    Ok(responses::to_json(&response?)?.to_string())
}

fn query_of(uri: &Uri) -> Result<Vec<(String, String)>, Status> {
    let query =
        Query::try_from_uri(uri).map_err(|cause| Status::invalid_argument(cause.body_text()));
    Ok(query?.0)
}

fn macaroons_of(headers: &HeaderMap) -> Vec<HeaderValue> {
    headers.get_all("grpc-metadata-macaroon").iter().cloned().collect()
}

fn refusal(status: Status) -> Response {
    json(responses::http_status(&status), responses::error(&status).to_string())
}

fn json(status: StatusCode, body: impl Into<Body>) -> Response {
    (status, [(CONTENT_TYPE, "application/json")], body.into()).into_response()
}
