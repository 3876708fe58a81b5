//! What the two HTTP ports share: their server's settings, body limits and replies.

use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use hawser_http::{
    BodyError, BodyLimits, Hooks, Hosts, Options, Origins, Policy, Rejection, Server, Shutdown,
};

use crate::{Handler, Unavailable};

const BODY_LIMITS: BodyLimits = BodyLimits {
    // Room for the heaviest transaction that the mempool takes, in hex, several times over.
    max_bytes: 4 << 20,
    timeout: Duration::from_secs(30),
};

/// Whether a web page on this machine may read a port's answers.
#[derive(PartialEq)]
pub(crate) enum Cors {
    LocalPages,
    Off,
}

/// A handler that serves `router` to programs and to local pages only.
pub(crate) fn handler(router: Router, cors: Cors) -> Handler {
    let policy =
        Policy { hosts: Hosts::LoopbackOrAbsent, origins: Origins::Loopback, public: None };
    let options = Options {
        // The listener limits connections, for every protocol alike.
        max_connections: None,
        // Some clients keep one connection and do not expect it to close while idle.
        header_timeout: None,
        cors: cors == Cors::LocalPages,
        half_close: true,
        title_case_headers: true,
    };
    let server = Server::new(router, policy, options, PlainRejections, Shutdown::default());
    Handler::new(move |stream| server.serve_connection(stream)).refusing_with(
        "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Type: text/plain\r\n\r\n\
         There are too many connections.",
    )
}

struct PlainRejections;

impl Hooks for PlainRejections {
    fn reject(&self, rejection: Rejection) -> Response {
        let reply = match rejection {
            Rejection::ForeignHost(_) | Rejection::ForeignOrigin => {
                Reply::text(StatusCode::FORBIDDEN, "Host and Origin must be loopback.")
            }
            Rejection::TooManyConnections => {
                Reply::text(StatusCode::SERVICE_UNAVAILABLE, "There are too many connections.")
            }
        };
        reply.into_response()
    }
}

/// A response. Its media type has no `charset`, as with the servers that these stand in for.
pub(crate) struct Reply {
    status: StatusCode,
    media_type: &'static str,
    body: Vec<u8>,
}

impl Reply {
    pub(crate) fn text(status: StatusCode, text: impl ToString) -> Self {
        Self { status, media_type: "text/plain", body: text.to_string().into_bytes() }
    }

    pub(crate) fn json(status: StatusCode, json: String) -> Self {
        Self { status, media_type: "application/json", body: json.into_bytes() }
    }

    pub(crate) fn binary(body: Vec<u8>) -> Self {
        Self { status: StatusCode::OK, media_type: "application/octet-stream", body }
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        (self.status, [(CONTENT_TYPE, self.media_type)], self.body).into_response()
    }
}

impl From<Unavailable> for Reply {
    fn from(cause: Unavailable) -> Self {
        Self::text(StatusCode::SERVICE_UNAVAILABLE, cause)
    }
}

pub(crate) async fn read_body(body: Body) -> Result<Bytes, Reply> {
    hawser_http::read_body(body, BODY_LIMITS).await.map_err(|error| match error {
        BodyError::TooLarge { .. } => {
            Reply::text(StatusCode::PAYLOAD_TOO_LARGE, "A request is at most 4 MiB.")
        }
        BodyError::TimedOut => Reply::text(StatusCode::REQUEST_TIMEOUT, "The body did not arrive."),
        BodyError::Incomplete => Reply::text(StatusCode::BAD_REQUEST, "The body is malformed."),
    })
}
