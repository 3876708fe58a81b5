//! The table of methods, served as REST by the rules of grpc-gateway, which LND uses.

mod requests;
mod responses;
mod routes;
mod websocket;

use axum::body::Bytes;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{Query, Request, State, WebSocketUpgrade};
use axum::http::{HeaderMap, HeaderValue, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Router};
use hawser_http::Connection;
use prost_reflect::DynamicMessage;
use tonic::Code;

use self::responses::Reply;
use self::routes::Matched;
use super::LndCredentials;
use super::api::{self, Api, Http};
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
    let call = query_of(&head.uri).and_then(|query| {
        let route = routes::find(head.method.as_str(), head.uri.path())?;
        Ok(Call { api, connection, route, query, macaroons: macaroons_of(&head.headers) })
    });
    let reply = match call {
        Ok(call) => call.reply(api::read_body(body)).await,
        Err(status) => Reply::error(&status),
    };
    reply.into_response()
}

/// A request whose route is known.
struct Call {
    api: Api,
    connection: Connection,
    route: Matched,
    query: Vec<(String, String)>,
    macaroons: Vec<HeaderValue>,
}

impl Call {
    /// Checks the caller, and only then reads the `body` and runs the handler.
    async fn reply(self, body: impl Future<Output = Result<Bytes, Status>>) -> Reply {
        let method = self.route.method;
        let failed = |status: Status| match method.is_stream {
            true => Reply::stream_error(status),
            false => Reply::error(&status),
        };
        if let Err(status) = self.api.admit(method, &self.macaroons, &self.connection) {
            return failed(status);
        }
        let started = match read_request(self.route, self.query, body).await {
            Ok(request) => method.call(self.api.node, request).await,
            // LND's gateway refuses what it cannot read before there is a stream.
            Err(status) if status.code == Code::InvalidArgument => return Reply::error(&status),
            Err(status) => Err(status),
        };
        match started {
            Ok(responses) if method.is_stream => Reply::stream(responses),
            Ok(responses) => Reply::single(responses).await.unwrap_or_else(failed),
            Err(status) => failed(status),
        }
    }
}

async fn read_request(
    Matched { method, has_body, parameters }: Matched,
    query: Vec<(String, String)>,
    body: impl Future<Output = Result<Bytes, Status>>,
) -> Result<DynamicMessage, Status> {
    let descriptor = method.request.get()?;
    match has_body {
        true => requests::from_body(&descriptor, &body.await?, parameters),
        false => requests::from_query(&descriptor, query, parameters),
    }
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
    Reply::error(&status).into_response()
}
