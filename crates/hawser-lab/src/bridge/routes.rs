//! The three routes, with Polar's status codes and bodies.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    CONTENT_TYPE, ORIGIN,
};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use hawser_core::{Call, CallError, Catalogue, Entry, suggest};
use serde_json::{Value, json};

use super::{Shared, admission};

const LARGEST_BODY: usize = 1 << 20;
/// An oversized body is read this far and dropped, so that its sender gets to see the refusal.
const LARGEST_DRAINED_BODY: usize = 32 << 20;

struct Refusal(StatusCode, String);

impl Refusal {
    fn new(status: StatusCode, text: &str) -> Self {
        Self(status, text.to_owned())
    }

    /// Polar answers 500 for whatever goes wrong with a call, the caller's faults included.
    fn failure(text: impl ToString) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, text.to_string())
    }
}

pub(super) async fn answer(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let origin = request.headers().get(ORIGIN).cloned();
    let origin = origin.filter(|_| admission::has_allowed_origin(request.headers()));
    let (status, body) = match route(shared, request).await {
        Ok(body) => (StatusCode::OK, body),
        Err(Refusal(status, text)) => (status, Some(json!({ "error": text }))),
    };
    let always = [
        (CONTENT_TYPE, HeaderValue::from_static("application/json")),
        (ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST, OPTIONS")),
        (ACCESS_CONTROL_ALLOW_HEADERS, HeaderValue::from_static("Content-Type")),
    ];
    let echo = origin.map(|origin| [(ACCESS_CONTROL_ALLOW_ORIGIN, origin)]);
    (status, always, echo, body.map(|body| body.to_string()).unwrap_or_default()).into_response()
}

async fn route(shared: Arc<Shared>, request: Request) -> Result<Option<Value>, Refusal> {
    if !admission::has_local_host(request.headers()) {
        return Err(Refusal::new(StatusCode::FORBIDDEN, "The Host must be localhost"));
    }
    if !admission::has_allowed_origin(request.headers()) {
        return Err(Refusal::new(StatusCode::FORBIDDEN, "The Origin must be http://localhost"));
    }
    match (request.method(), request.uri().path()) {
        (&Method::OPTIONS, _) => Ok(None),
        (&Method::GET, "/health") => {
            Ok(Some(json!({"status": "ok", "service": "polar-mcp-bridge"})))
        }
        (&Method::GET, "/api/mcp/tools") => Ok(Some(tools(&shared.catalogue))),
        (&Method::POST, "/api/mcp/execute") => execute(shared, request).await.map(Some),
        _ => Err(Refusal::new(StatusCode::NOT_FOUND, "Not found")),
    }
}

fn tools(catalogue: &Catalogue) -> Value {
    let describe = |entry: &Entry| {
        json!({
            "name": entry.name,
            "description": entry.tool.about().description,
            "inputSchema": **entry.tool.schema().listed(),
        })
    };
    json!({"tools": catalogue.entries().map(describe).collect::<Value>()})
}

async fn execute(shared: Arc<Shared>, request: Request) -> Result<Value, Refusal> {
    let no_tool = || Refusal::new(StatusCode::BAD_REQUEST, "Missing tool name");
    let is_json = admission::declares_json(request.headers());
    let body = shared.closing.run_until_cancelled(read(request.into_body())).await;
    let body = body.ok_or_else(|| Refusal::failure("The bridge is closing"))??;
    if body.is_empty() {
        return Err(no_tool());
    }
    if !is_json {
        let text = "The Content-Type must be application/json";
        return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, text));
    }
    let mut body: Value = serde_json::from_slice(&body)
        .map_err(|cause| Refusal::failure(format!("The body is not JSON: {cause}")))?;
    let arguments = body.get_mut("arguments").map(Value::take).unwrap_or_default();
    let tool = body["tool"].as_str().filter(|name| !name.is_empty()).ok_or_else(no_tool)?;
    let (tool, catalogue) = (tool.to_owned(), shared.catalogue.clone());
    // A task of its own, so that a call is finished even if its client hangs up.
    let call = shared.calls.spawn(async move {
        match catalogue.call(&tool, arguments, Call::default()).await {
            Ok(output) => Ok(output.structured().unwrap_or_default().into()),
            Err(CallError::Failed(error)) => Err(format!("{error} {}", error.recovery_hint)),
            Err(CallError::UnknownTool(_)) => {
                Err(format!("Unknown tool: {}", suggest::excerpt(&tool)))
            }
        }
    });
    call.await.map_err(Refusal::failure)?.map_err(Refusal::failure)
}

async fn read(body: Body) -> Result<Vec<u8>, Refusal> {
    let (mut chunks, mut kept, mut length) = (body.into_data_stream(), Vec::new(), 0);
    while length <= LARGEST_DRAINED_BODY
        && let Some(chunk) = chunks.next().await
    {
        let chunk = chunk.map_err(Refusal::failure)?;
        length += chunk.len();
        if length <= LARGEST_BODY {
            kept.extend_from_slice(&chunk);
        }
    }
    if length > LARGEST_BODY { Err(Refusal::failure("Request body too large")) } else { Ok(kept) }
}
