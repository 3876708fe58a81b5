//! A fake of the Polar app's bridge. It echoes a call, or misbehaves as the call's `nodeName`
//! or `fromNode` says:
//!
//! | Name | The answer |
//! |---|---|
//! | `slow`, `nobody`, `stopped`, `old` | Polar's error for a timeout, a missing node, a stopped node, an unknown tool |
//! | `pending` | Polar's error for an Eclair payment that has not ended |
//! | `garbled`, `proxy`, `stranger` | Not Polar's: HTML with 200, an empty 503, HTML with 404 |
//! | `crash` | None: the connection closes |
//! | `lit` | A litd session with a pairing phrase |
//! | `held` | The echo, after [`FakeApp::release_one`] |

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

/// The running fake. It serves on the runtime that started it, until that ends.
pub struct FakeApp {
    /// Its port on loopback.
    pub port: u16,
    tools: Mutex<Value>,
    networks: Mutex<Option<Value>>,
    listings: Mutex<usize>,
    calls: Mutex<Vec<Value>>,
    releases: Semaphore,
}

impl FakeApp {
    /// Starts an app that lists no tools, on a free port.
    pub async fn start() -> io::Result<Arc<Self>> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let app = Arc::new(Self {
            port: listener.local_addr()?.port(),
            tools: Mutex::new(json!([])),
            networks: Mutex::default(),
            listings: Mutex::new(0),
            calls: Mutex::default(),
            releases: Semaphore::new(0),
        });
        let routes = Router::new()
            .route("/api/mcp/tools", get(list))
            .route("/api/mcp/execute", post(execute));
        tokio::spawn(axum::serve(listener, routes.with_state(app.clone())).into_future());
        Ok(app)
    }

    /// Sets what the app lists as its tools.
    pub fn set_tools(&self, tools: Value) {
        *self.tools.lock() = tools;
    }

    /// Sets what `list_networks` answers, in place of the echo.
    pub fn set_networks(&self, networks: Value) {
        *self.networks.lock() = Some(networks);
    }

    /// How often the app was asked for its tools.
    pub fn listings(&self) -> usize {
        *self.listings.lock()
    }

    /// The bodies of the calls so far.
    pub fn calls(&self) -> Vec<Value> {
        self.calls.lock().clone()
    }

    /// Waits until `count` calls have arrived.
    pub async fn wait_for_calls(&self, count: usize) {
        while self.calls().len() < count {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }

    /// Lets one call for the node `held` finish.
    pub fn release_one(&self) {
        self.releases.add_permits(1);
    }
}

async fn list(State(app): State<Arc<FakeApp>>) -> String {
    *app.listings.lock() += 1;
    json!({"tools": *app.tools.lock()}).to_string()
}

async fn execute(State(app): State<Arc<FakeApp>>, body: String) -> (StatusCode, String) {
    let Ok(call) = body.parse::<Value>() else { return (StatusCode::BAD_REQUEST, String::new()) };
    app.calls.lock().push(call.clone());
    let failure = |text| (StatusCode::INTERNAL_SERVER_ERROR, json!({"error": text}).to_string());
    if let Some(networks) = app.networks.lock().as_ref().filter(|_| call["tool"] == "list_networks")
    {
        return (StatusCode::OK, json!({"networks": networks}).to_string());
    }
    let arguments = &call["arguments"];
    match arguments["nodeName"].as_str().or(arguments["fromNode"].as_str()).unwrap_or_default() {
        "pending" => failure("Failed to send payment"),
        "slow" => failure("Tool execution timed out"),
        "nobody" => failure("Node \"nobody\" not found"),
        "stopped" => failure("connect ECONNREFUSED"),
        "old" => failure("Unknown tool: it"),
        "garbled" => (StatusCode::OK, "<html>".to_owned()),
        "proxy" => (StatusCode::SERVICE_UNAVAILABLE, String::new()),
        "stranger" => (StatusCode::NOT_FOUND, "<html>".to_owned()),
        // Unwinding ends the connection's task, and so the connection.
        "crash" => std::panic::resume_unwind(Box::new(())),
        "lit" => (StatusCode::OK, json!({"session": {"pairingPhrase": "open up"}}).to_string()),
        "held" => {
            if let Ok(permit) = app.releases.acquire().await {
                permit.forget();
            }
            (StatusCode::OK, body)
        }
        _ => (StatusCode::OK, body),
    }
}
