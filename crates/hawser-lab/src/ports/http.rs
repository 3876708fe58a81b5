//! The two HTTP ports: bitcoind's JSON-RPC and the Esplora API.

use std::convert::Infallible;
use std::net::IpAddr;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hawser_regtest::EsploraReply;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode, Uri};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpStream;

use super::Host;
use hawser_nodes::spec::{Protocol, RPC_USER};

/// Room for the heaviest transaction that the mempool takes, in hex, several times over.
const LARGEST_BODY: usize = 4 << 20;
const PATIENCE: Duration = Duration::from_secs(30);

type Response = hyper::Response<Full<Bytes>>;
type Refusal = (StatusCode, String);

pub(super) async fn attend(host: Host, protocol: Protocol, stream: TcpStream) {
    let service = service_fn(|request: Request<Incoming>| async {
        let is_readable = protocol == Protocol::Esplora && is_local(request.headers());
        let origin = request.headers().get(header::ORIGIN).filter(|_| is_readable).cloned();
        let mut response = answer(&host, protocol, request).await.unwrap_or_else(refusal);
        // So that a wallet in a page on this machine can read it.
        response.headers_mut().extend(origin.map(|it| (header::ACCESS_CONTROL_ALLOW_ORIGIN, it)));
        Ok::<_, Infallible>(response)
    });
    let mut server = http1::Builder::new();
    // Some clients keep one connection and do not expect it to close while idle.
    server
        .timer(TokioTimer::new())
        .header_read_timeout(None)
        .half_close(true)
        .title_case_headers(true);
    server.serve_connection(TokioIo::new(stream), service).await.ok();
}

async fn answer(
    host: &Host,
    protocol: Protocol,
    request: Request<Incoming>,
) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    if !is_local(&head.headers) {
        return Err((StatusCode::FORBIDDEN, "Host and Origin must be loopback.".into()));
    }
    if protocol == Protocol::Rpc {
        if head.method != Method::POST {
            return Err((StatusCode::METHOD_NOT_ALLOWED, "JSON-RPC takes only POST.".into()));
        } else if !is_authorized(host, &head.headers) {
            return Err((StatusCode::UNAUTHORIZED, String::new()));
        }
    }
    let body = tokio::time::timeout(PATIENCE, read(body)).await;
    let body =
        body.map_err(|_| (StatusCode::REQUEST_TIMEOUT, "The body did not arrive.".to_owned()))??;
    let answered = host.transact(move |txn, name| {
        let engine = &mut txn.state.engine;
        Ok(if protocol == Protocol::Rpc {
            let (status, answer) = engine.answer_rpc(name, &body);
            response(status, "application/json", super::bitcoind_text(&answer))
        } else {
            let reply = EsploraReply::to(engine, head.method.as_str(), head.uri.path(), &body);
            response(reply.status, reply.content_type, reply.body)
        })
    });
    answered.await.map_err(|error| (StatusCode::SERVICE_UNAVAILABLE, error.message))
}

/// A body that is too large is still read to its end, or its sender might miss the refusal.
async fn read(mut body: Incoming) -> Result<Vec<u8>, Refusal> {
    let (mut bytes, mut size) = (Vec::new(), 0_usize);
    while let Some(frame) = body.frame().await {
        let frame =
            frame.map_err(|_| (StatusCode::BAD_REQUEST, "The body is malformed.".to_owned()))?;
        let data = frame.into_data().unwrap_or_default();
        size = size.saturating_add(data.len());
        if size <= LARGEST_BODY {
            bytes.extend_from_slice(&data);
        }
    }
    if size > LARGEST_BODY {
        return Err((StatusCode::PAYLOAD_TOO_LARGE, "A request is at most 4 MiB.".into()));
    }
    Ok(bytes)
}

/// Keeps out web pages, whether they call across origins or rebind their own name to loopback.
fn is_local(headers: &HeaderMap) -> bool {
    let is_loopback = |value: &HeaderValue| {
        Uri::try_from(value.as_bytes()).is_ok_and(|uri| {
            let name = uri.host().unwrap_or_default().trim_matches(['[', ']']);
            name.eq_ignore_ascii_case("localhost")
                || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        })
    };
    headers.get_all(header::HOST).iter().chain(headers.get_all(header::ORIGIN)).all(is_loopback)
}

fn is_authorized(host: &Host, headers: &HeaderMap) -> bool {
    let given = headers.get(header::AUTHORIZATION).and_then(|value| {
        let (scheme, token) = value.to_str().ok()?.split_once(' ')?;
        STANDARD.decode(token.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))
    });
    let password = host.node().and_then(|node| node.ports.rpc_password);
    given
        .zip(password)
        .is_some_and(|(given, password)| given == format!("{RPC_USER}:{password}").as_bytes())
}

fn response(status: u16, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() =
        StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

fn refusal((status, cause): Refusal) -> Response {
    let mut response = response(status.as_u16(), "text/plain", cause);
    if status == StatusCode::UNAUTHORIZED {
        let challenge = HeaderValue::from_static("Basic realm=\"jsonrpc\"");
        response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
    }
    response
}
