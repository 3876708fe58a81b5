//! The routes, and the authentication in front of them.

use std::sync::Arc;

use axum::Router;
use axum::extract::{FromRequestParts, Request, State};
use axum::http::header::{ALLOW, HeaderMap, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use hawser_core::suggest;
use hawser_http::{Hooks, Rejection, read_body};
use serde_json::json;

use super::callers::{AuthError, Caller};
use super::error::HttpError;
use super::{ServerState, exchange, headers};
use crate::response;

const HEALTH: &str = "/health";
const METADATA: &str = "/.well-known/oauth-protected-resource";

type Shared = State<Arc<ServerState>>;

pub(super) fn router(state: Arc<ServerState>) -> Router {
    let mcp = any(async |_: Authenticated| wrong_method("POST"));
    let metrics = any(async |_: Authenticated| wrong_method("GET"));
    let metadata = any(not_found).get(oauth_metadata);
    let mut router = Router::new().route(&format!("{METADATA}/{{*resource}}"), metadata.clone());
    for (path, methods) in [
        ("/mcp", mcp.post(post_message).delete(end_session)),
        ("/metrics", metrics.get(render_metrics)),
        (HEALTH, any(not_found).get(health)),
        (METADATA, metadata),
    ] {
        // People add a slash when they type the URL into a client.
        router = router.route(path, methods.clone()).route(&format!("{path}/"), methods);
    }
    router.fallback(not_found).with_state(state)
}

/// Gives rejections the form of a JSON-RPC error, and counts every response.
pub(super) struct McpHooks(pub(super) Arc<ServerState>);

impl Hooks for McpHooks {
    fn reject(&self, rejection: Rejection) -> Response {
        let error = match rejection {
            Rejection::ForeignHost(host) => HttpError::new(
                StatusCode::FORBIDDEN,
                format!(
                    "This server does not answer as '{}'. Its --public-url sets the name it \
                     answers to.",
                    suggest::excerpt(&host)
                ),
            ),
            Rejection::ForeignOrigin => HttpError::new(
                StatusCode::FORBIDDEN,
                "Requests from a web page of another origin are refused.",
            ),
            Rejection::TooManyConnections => {
                HttpError::unavailable("The server has too many connections.")
            }
        };
        error.into_response()
    }

    /// Exempts the health check, since a load balancer probes under any name and learns nothing.
    fn is_unchecked(&self, method: &Method, path: &str) -> bool {
        matches!(*method, Method::GET | Method::HEAD) && path.trim_end_matches('/') == HEALTH
    }

    fn on_response(&self, response: &mut Response) {
        self.0.metrics.count_response(response.status());
    }
}

/// The caller of a route that needs a token.
struct Authenticated(Arc<Caller>);

impl FromRequestParts<Arc<ServerState>> for Authenticated {
    type Rejection = HttpError;

    async fn from_request_parts(
        request: &mut Parts,
        state: &Arc<ServerState>,
    ) -> Result<Self, HttpError> {
        let caller = state.callers.identify(&request.headers).await;
        caller.map(Self).map_err(|error| challenge(state, &request.headers, error))
    }
}

async fn post_message(
    State(state): Shared,
    Authenticated(caller): Authenticated,
    request: Request,
) -> Result<Response, HttpError> {
    let (head, body) = request.into_parts();
    let body = read_body(body, state.body_limits).await?;
    headers::require_json(&head.headers)?;
    exchange::handle_message(&state, caller, &head.headers, &body).await
}

async fn end_session(
    State(state): Shared,
    Authenticated(caller): Authenticated,
    headers: HeaderMap,
) -> Result<(), HttpError> {
    let session = state.sessions.resume(&caller, &headers)?;
    state.sessions.end(session.ok_or_else(|| wrong_method("POST"))?);
    Ok(())
}

async fn render_metrics(State(state): Shared, _: Authenticated) -> Response {
    response::typed(StatusCode::OK, "text/plain; version=0.0.4", state.metrics.render())
}

async fn health() -> Response {
    response::json(StatusCode::OK, &json!({"status": "ok"}))
}

async fn oauth_metadata(State(state): Shared, headers: HeaderMap) -> Result<Response, HttpError> {
    let Some(oauth) = state.callers.oauth() else { return Err(not_found().await) };
    Ok(response::json(StatusCode::OK, &oauth.metadata(state.public_url.of("/mcp", &headers))))
}

async fn not_found() -> HttpError {
    HttpError::new(StatusCode::NOT_FOUND, "Nothing is here. MCP is served at /mcp.")
}

fn wrong_method(allowed: &str) -> HttpError {
    HttpError::new(StatusCode::METHOD_NOT_ALLOWED, format!("Use {allowed} here."))
        .header(ALLOW, allowed)
}

/// The response that says what was wrong with the token, and where to get a better one
/// (RFC 6750 and RFC 9728).
pub(super) fn challenge(state: &ServerState, headers: &HeaderMap, error: AuthError) -> HttpError {
    let oauth = state.callers.oauth();
    let mut scope = oauth.map(|oauth| oauth.scopes().join(" "));
    let (status, code, reason) = match error {
        AuthError::Unverifiable(reason) => return HttpError::unavailable(reason),
        AuthError::NoToken => {
            (StatusCode::UNAUTHORIZED, None, "Send the header Authorization: Bearer TOKEN.".into())
        }
        AuthError::BadToken(reason) => {
            (StatusCode::UNAUTHORIZED, Some("invalid_token"), format!("The token {reason}."))
        }
        AuthError::InsufficientScope(needed) => {
            let reason = format!("The token lacks the scope {needed}. Nothing was changed.");
            scope = Some(needed);
            (StatusCode::FORBIDDEN, Some("insufficient_scope"), reason)
        }
    };
    let metadata = oauth.map(|_| state.public_url.of(&format!("{METADATA}/mcp"), headers));
    let parameters: String =
        [("error", code), ("scope", scope.as_deref()), ("resource_metadata", metadata.as_deref())]
            .into_iter()
            .filter_map(|(name, value)| Some(format!(", {name}=\"{}\"", value?)))
            .collect();
    HttpError::new(status, reason)
        .header(WWW_AUTHENTICATE, &format!("Bearer realm=\"hawser\"{parameters}"))
}
