//! The three routes, with Polar's status codes and bodies.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, CONTENT_TYPE,
};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use hawser_core::{Call, CallError, Catalogue, Entry, JsonObject, suggest};
use hawser_http::{BodyError, BodyLimits, Hooks, Rejection, Shutdown, is_json, read_body};
use serde_json::{Value, json};

const BODY_LIMITS: BodyLimits = BodyLimits { max_bytes: 1 << 20, timeout: Duration::from_secs(60) };

struct BridgeState {
    catalogue: Arc<Catalogue>,
    shutdown: Shutdown,
}

/// A failed request, which is answered as `{"error": message}`.
struct BridgeError {
    status: StatusCode,
    message: String,
}

impl BridgeError {
    fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string() }
    }

    /// A call that failed. Polar answers 500 for all of those, the caller's own faults included.
    fn call_failed(message: impl ToString) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, message)
    }
}

impl IntoResponse for BridgeError {
    fn into_response(self) -> Response {
        (self.status, json!({ "error": self.message }).to_string()).into_response()
    }
}

/// Gives rejections Polar's form, and every response Polar's headers.
pub(super) struct PolarHooks;

impl Hooks for PolarHooks {
    fn reject(&self, rejection: Rejection) -> Response {
        let (status, message) = match rejection {
            Rejection::ForeignHost(_) => (StatusCode::FORBIDDEN, "The Host must be localhost"),
            Rejection::ForeignOrigin => {
                (StatusCode::FORBIDDEN, "The Origin must be http://localhost")
            }
            Rejection::TooManyConnections => {
                (StatusCode::SERVICE_UNAVAILABLE, "Too many connections")
            }
        };
        BridgeError::new(status, message).into_response()
    }

    fn on_response(&self, response: &mut Response) {
        for (name, value) in [
            (CONTENT_TYPE, "application/json"),
            (ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, OPTIONS"),
            (ACCESS_CONTROL_ALLOW_HEADERS, "Content-Type"),
        ] {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
    }
}

pub(super) fn router(catalogue: Arc<Catalogue>, shutdown: Shutdown) -> Router {
    // Without its own handler, HEAD would be answered like GET. Polar knows no HEAD.
    let route = || any(unmatched).head(unmatched);
    Router::new()
        .route("/health", route().get(health))
        .route("/api/mcp/tools", route().get(list_tools))
        .route("/api/mcp/execute", route().post(execute))
        .fallback(unmatched)
        .with_state(Arc::new(BridgeState { catalogue, shutdown }))
}

/// Answers a preflight request on any path, and anything else with 404.
async fn unmatched(method: Method) -> Result<(), BridgeError> {
    match method {
        Method::OPTIONS => Ok(()),
        _ => Err(BridgeError::new(StatusCode::NOT_FOUND, "Not found")),
    }
}

async fn health() -> String {
    json!({"status": "ok", "service": "polar-mcp-bridge"}).to_string()
}

async fn list_tools(State(state): State<Arc<BridgeState>>) -> String {
    let describe = |entry: &Entry| {
        json!({
            "name": entry.name,
            "description": entry.tool.about().description,
            "inputSchema": **entry.tool.schema().listed(),
        })
    };
    json!({"tools": state.catalogue.entries().map(describe).collect::<Value>()}).to_string()
}

async fn execute(
    State(state): State<Arc<BridgeState>>,
    request: Request,
) -> Result<String, BridgeError> {
    let read = state.shutdown.token().run_until_cancelled(ToolCall::read(request)).await;
    let tool_call = read.ok_or_else(|| BridgeError::call_failed("The bridge is closing"))??;
    // A task of its own, so that a call is finished even if its client disconnects.
    let running = state.shutdown.spawn(tool_call.run(state.catalogue.clone()));
    let result = running.await.map_err(BridgeError::call_failed)??;
    Ok(Value::Object(result).to_string())
}

/// The body of `POST /api/mcp/execute`.
struct ToolCall {
    tool: String,
    arguments: Value,
}

impl ToolCall {
    async fn read(request: Request) -> Result<Self, BridgeError> {
        let no_tool = || BridgeError::new(StatusCode::BAD_REQUEST, "Missing tool name");
        let (head, body) = request.into_parts();
        let body = read_body(body, BODY_LIMITS).await.map_err(|error| match error {
            BodyError::TooLarge { .. } => BridgeError::call_failed("Request body too large"),
            other => BridgeError::call_failed(other),
        })?;
        if body.is_empty() {
            return Err(no_tool());
        }
        if !is_json(&head.headers) {
            let message = "The Content-Type must be application/json";
            return Err(BridgeError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message));
        }
        let mut body: Value = serde_json::from_slice(&body)
            .map_err(|cause| BridgeError::call_failed(format!("The body is not JSON: {cause}")))?;
        let arguments = body.get_mut("arguments").map(Value::take).unwrap_or_default();
        let tool = body["tool"].as_str().filter(|name| !name.is_empty()).ok_or_else(no_tool)?;
        Ok(Self { tool: tool.to_owned(), arguments })
    }

    /// Runs the tool with the local user's grant, which a default [`Call`] has. Only a program on
    /// this machine reaches the bridge, and Polar's clients expect to name files and commands.
    async fn run(self, catalogue: Arc<Catalogue>) -> Result<JsonObject, BridgeError> {
        match catalogue.call(&self.tool, self.arguments, Call::default()).await {
            Ok(output) => Ok(output.structured().unwrap_or_default()),
            Err(CallError::Failed(error)) => {
                Err(BridgeError::call_failed(format!("{error} {}", error.recovery_hint)))
            }
            Err(CallError::UnknownTool(_)) => {
                let name = suggest::excerpt(&self.tool);
                Err(BridgeError::call_failed(format!("Unknown tool: {name}")))
            }
        }
    }
}
