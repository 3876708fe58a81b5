//! What gRPC and REST share: the server's settings, and the checks before a handler runs.

use std::path::PathBuf;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::HeaderValue;
use axum::response::Response;
use hawser_http::{
    BodyError, BodyLimits, Connection, Hooks, Hosts, Options, Origins, Policy, Rejection, Server,
    Shutdown,
};
use tokio::net::TcpStream;
use tonic::Code;

use super::methods::Method;
use super::status::Status;
use super::{LndCredentials, macaroon, tls};
use crate::{Handler, LightningNode};

/// The limits of a request. An onion holds 1,300 bytes, so no call needs nearly this much.
pub(super) const REQUEST_LIMITS: BodyLimits =
    BodyLimits { max_bytes: 4 << 20, timeout: Duration::from_secs(30) };
/// How long a REST connection may be idle, or take over a request's headers.
const HEADER_TIMEOUT: Duration = Duration::from_secs(120);

/// One node's API.
#[derive(Clone)]
pub(super) struct Api {
    pub(super) node: LightningNode,
    root_key: [u8; 32],
}

impl Api {
    /// Checks that the node runs, and that `macaroons`, from the request's headers, allow `method`.
    pub(super) fn admit(
        &self,
        method: &Method,
        macaroons: &[HeaderValue],
        connection: &Connection,
    ) -> Result<(), Status> {
        self.node.check_running()?;
        if method.permissions.is_empty() {
            return Ok(());
        }
        let [in_hex] = macaroons else {
            return Err(Status::unknown(format!("expected 1 macaroon, got {}", macaroons.len())));
        };
        macaroon::check(in_hex.as_bytes(), &self.root_key, method.permissions, connection.peer)
    }
}

/// The version of HTTP that a port speaks.
#[derive(Clone, Copy)]
pub(super) enum Http {
    One,
    Two,
}

/// A handler that serves `router` over TLS, and words the server's own refusals with `refuse`.
pub(super) fn handler(
    node: LightningNode,
    LndCredentials { root_key, tls_cert, .. }: LndCredentials,
    router: Router<Api>,
    refuse: fn(Status) -> Response,
    version: Http,
) -> Handler {
    let router = router.with_state(Api { node, root_key });
    let policy =
        Policy { hosts: Hosts::LoopbackOrAbsent, origins: Origins::Loopback, public: None };
    // Without `half_close`, so that a subscription ends when its client leaves.
    let options = Options { header_timeout: Some(HEADER_TIMEOUT), ..Options::default() };
    let server = Server::new(router, policy, options, Refusals(refuse), Shutdown::default());
    Handler::new(move |stream| serve(server.clone(), tls_cert.clone(), version, stream))
}

async fn serve(server: Server, certificate: PathBuf, version: Http, stream: TcpStream) {
    let protocol = match version {
        Http::One => "http/1.1",
        Http::Two => "h2",
    };
    let Some((stream, connection)) = tls::accept(stream, &certificate, protocol).await else {
        return;
    };
    match version {
        Http::One => server.serve_http1(stream, connection).await,
        Http::Two => server.serve_http2(stream, connection).await,
    }
}

struct Refusals(fn(Status) -> Response);

impl Hooks for Refusals {
    fn reject(&self, rejection: Rejection) -> Response {
        self.0(match rejection {
            Rejection::ForeignHost(_) | Rejection::ForeignOrigin => {
                Status::new(Code::PermissionDenied, "Host and Origin must be loopback.")
            }
            Rejection::TooManyConnections => {
                Status::new(Code::Unavailable, "There are too many connections.")
            }
        })
    }
}

pub(super) async fn read_body(body: Body) -> Result<Bytes, Status> {
    hawser_http::read_body(body, REQUEST_LIMITS).await.map_err(|error| {
        let code = match error {
            BodyError::TooLarge { .. } => Code::ResourceExhausted,
            BodyError::TimedOut => Code::DeadlineExceeded,
            BodyError::Incomplete => Code::InvalidArgument,
        };
        Status::new(code, error.to_string())
    })
}
