//! The console's routes, all of which lie under its token.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, Uri};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, any};
use futures_util::StreamExt;
use hawser_http::{Hooks, Rejection};

use super::access::Admission;
use super::{Server, api, assets, lab_events, transfers};
use crate::response;

/// The headers of every response. The page loads nothing from elsewhere, cannot turn text into
/// markup, and cannot be framed, so nothing can be laid over its Approve button. The hash is that of
/// the import map in `index.html`.
const SECURITY_HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self' 'sha256-w7gZJOFmidcWmd3kr+f/VkZHyuNt/5SzK8EQrkJXIU4='; \
         style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; \
         form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

type Shared = State<Arc<Server>>;

/// Gives rejections as plain text, and adds the security headers.
pub(super) struct ConsoleHooks;

impl Hooks for ConsoleHooks {
    fn reject(&self, rejection: Rejection) -> Response {
        match rejection {
            Rejection::ForeignHost(_) => {
                (StatusCode::FORBIDDEN, "The console answers only on loopback.")
            }
            Rejection::ForeignOrigin => {
                (StatusCode::FORBIDDEN, "Requests from a web page of another origin are refused.")
            }
            Rejection::TooManyConnections => {
                (StatusCode::SERVICE_UNAVAILABLE, "The console has too many connections.")
            }
        }
        .into_response()
    }

    fn on_response(&self, response: &mut Response) {
        for (name, value) in SECURITY_HEADERS {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
    }
}

pub(super) fn router(server: Arc<Server>) -> Router {
    // Without its own handler, HEAD would be answered like GET.
    let route = || -> MethodRouter<Arc<Server>> { any(wrong_method).head(wrong_method) };
    Router::new()
        .route("/{token}/api/news", route().get(follow_lab).post(run_action))
        .route("/{token}/api/import", route().post(transfers::import))
        .route("/{token}/api/export", route().post(transfers::export))
        .route("/{token}/api/{*action}", route().post(run_action))
        .fallback_service(route().get(serve_file).with_state(server.clone()))
        .layer(middleware::from_fn_with_state(server.clone(), require_token))
        .with_state(server)
}

async fn require_token(State(server): Shared, request: Request, next: Next) -> Response {
    match server.access.admit(request.uri().path()) {
        Admission::Allowed => next.run(request).await,
        Admission::Redirect(url) => Redirect::to(&url).into_response(),
        Admission::Refused => {
            let reason = "Open the address that `hawser console` printed. Each launch has its own.";
            (StatusCode::UNAUTHORIZED, reason).into_response()
        }
    }
}

async fn follow_lab(State(server): Shared) -> Response {
    // The stream has no end of its own, and would hold up the shutdown.
    let stopping = server.shutdown.token().clone().cancelled_owned();
    response::events(lab_events::follow(&server.config).take_until(stopping))
}

async fn run_action(State(server): Shared, uri: Uri, body: Body) -> Response {
    let action = after_token(&uri).strip_prefix("api/").unwrap_or_default();
    api::respond(server, action.to_owned(), body).await
}

async fn serve_file(uri: Uri) -> Response {
    match assets::find(after_token(&uri)) {
        Some(asset) => response::typed(StatusCode::OK, asset.media_type, asset.text),
        None => (StatusCode::NOT_FOUND, "Nothing is here.").into_response(),
    }
}

async fn wrong_method() -> Response {
    (StatusCode::METHOD_NOT_ALLOWED, "That method is not taken here.").into_response()
}

fn after_token(uri: &Uri) -> &str {
    uri.path().trim_start_matches('/').split_once('/').map_or("", |(_token, rest)| rest)
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;
    use sha2::{Digest, Sha256};

    use super::*;

    #[test]
    fn the_policy_allows_the_pages_import_map() {
        let page = assets::find("").unwrap().text;
        let (_, rest) = page.split_once(r#"<script type="importmap">"#).unwrap();
        // A browser reads each line break as a line feed, whatever the checkout has.
        let map = rest.split_once("</script>").unwrap().0.replace("\r\n", "\n");
        let source = format!("'sha256-{}'", STANDARD.encode(Sha256::digest(map)));
        assert!(SECURITY_HEADERS[0].1.contains(&source), "{source}");
    }
}
