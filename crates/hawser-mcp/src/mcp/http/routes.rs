//! The routes, and the checks that a request passes on its way to one.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::{ALLOW, HeaderMap, WWW_AUTHENTICATE};
use hyper::{Method, Request, StatusCode};
use serde_json::json;

use super::callers::{Caller, Denial};
use super::reply::{self, Refusal, Reply};
use super::{Server, exchange, headers};

const METADATA: &str = "/.well-known/oauth-protected-resource";
const BODY_PATIENCE: Duration = Duration::from_secs(60);
/// A client hears a refusal only if it can finish sending, so this much too much is still read.
const MOST_DISCARDED: usize = 64 << 20;

pub(super) async fn answer(
    server: Arc<Server>,
    request: Request<Incoming>,
    local: SocketAddr,
) -> Reply {
    let reply = route(&server, request, local).await.unwrap_or_else(Reply::from);
    server.metrics.count_reply(reply.status());
    reply
}

async fn route(
    server: &Arc<Server>,
    request: Request<Incoming>,
    local: SocketAddr,
) -> Result<Reply, Refusal> {
    let (head, body) = request.into_parts();
    let (headers, path) = (&head.headers, head.uri.path().trim_end_matches('/'));
    let is_get = matches!(head.method, Method::GET | Method::HEAD);
    // A load balancer probes under any name, and learns nothing here.
    if is_get && path == "/health" {
        return Ok(reply::json(StatusCode::OK, &json!({"status": "ok"})));
    }
    server.site.check(headers, local)?;
    if let Some(oauth) = server.callers.oauth().filter(|_| is_get && path.starts_with(METADATA)) {
        return Ok(reply::json(StatusCode::OK, &oauth.metadata(server.site.url(headers, "/mcp"))));
    }
    if !matches!(path, "/mcp" | "/metrics") {
        return Err(Refusal::new(StatusCode::NOT_FOUND, "Nothing is here. MCP is served at /mcp."));
    }
    let caller = server.callers.identify(headers).await;
    let caller = caller.map_err(|denial| challenge(server, headers, denial))?;
    match (path, &head.method) {
        ("/metrics", _) if is_get => {
            Ok(reply::whole(StatusCode::OK, "text/plain; version=0.0.4", server.metrics.render()))
        }
        ("/mcp", &Method::POST) => post(server, caller, headers, body).await,
        ("/mcp", &Method::DELETE) if headers.contains_key(headers::SESSION) => {
            server.sessions.end(&caller, headers)?;
            Ok(reply::empty(StatusCode::OK))
        }
        _ => {
            let allowed = if path == "/mcp" { "POST" } else { "GET" };
            let reason = format!("Use {allowed} here.");
            Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, reason).header(ALLOW, allowed))
        }
    }
}

async fn post(
    server: &Arc<Server>,
    caller: Arc<Caller>,
    headers: &HeaderMap,
    body: Incoming,
) -> Result<Reply, Refusal> {
    let late = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "The body did not arrive in time.");
    let body = tokio::time::timeout(BODY_PATIENCE, read(body, server.max_body_bytes));
    let body = body.await.map_err(late)??;
    headers::require_json(headers)?;
    exchange::take(server, caller, headers, &body).await
}

async fn read(mut body: Incoming, most: usize) -> Result<Vec<u8>, Refusal> {
    let (mut kept, mut length) = (Vec::new(), 0_usize);
    while length.saturating_sub(most) < MOST_DISCARDED
        && let Some(frame) = body.frame().await
    {
        let cut = |_| Refusal::new(StatusCode::BAD_REQUEST, "The body was cut off.");
        let data = frame.map_err(cut)?.into_data().unwrap_or_default();
        length += data.len();
        if length <= most {
            kept.extend_from_slice(&data);
        }
    }
    (length <= most).then_some(kept).ok_or_else(|| {
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("A body may be {most} bytes at most."))
    })
}

/// Says what was wrong with the token, and where to get a better one (RFC 6750 and RFC 9728).
pub(super) fn challenge(server: &Server, headers: &HeaderMap, denial: Denial) -> Refusal {
    let oauth = server.callers.oauth();
    let mut scope = oauth.map(|oauth| oauth.scopes().join(" "));
    let (status, error, reason) = match denial {
        Denial::Unverifiable(reason) => return Refusal::busy(reason),
        Denial::NoToken => {
            (StatusCode::UNAUTHORIZED, None, "Send the header Authorization: Bearer TOKEN.".into())
        }
        Denial::BadToken(reason) => {
            (StatusCode::UNAUTHORIZED, Some("invalid_token"), format!("The token {reason}."))
        }
        Denial::Lacks(needed) => {
            let reason = format!("The token lacks the scope {needed}. Nothing was changed.");
            scope = Some(needed);
            (StatusCode::FORBIDDEN, Some("insufficient_scope"), reason)
        }
    };
    let metadata = oauth.map(|_| server.site.url(headers, &format!("{METADATA}/mcp")));
    let parts =
        [("error", error), ("scope", scope.as_deref()), ("resource_metadata", metadata.as_deref())];
    let parts =
        parts.iter().filter_map(|(name, value)| Some(format!(", {name}=\"{}\"", (*value)?)));
    let challenge = format!("Bearer realm=\"hawser\"{}", parts.collect::<String>());
    Refusal::new(status, reason).header(WWW_AUTHENTICATE, &challenge)
}
