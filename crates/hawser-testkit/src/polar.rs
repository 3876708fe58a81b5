//! A stand-in for the Polar app. It echoes a call, or misbehaves as its `nodeName` says.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

pub(super) struct FakeApp {
    pub(super) port: u16,
    pub(super) tools: Mutex<Value>,
    pub(super) listings: Mutex<usize>,
    calls: Mutex<Vec<Value>>,
    /// Each permit lets one call for the node `held` finish.
    pub(super) releases: Semaphore,
}

impl FakeApp {
    pub(super) async fn start() -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let app = Arc::new(Self {
            port: listener.local_addr().unwrap().port(),
            tools: Mutex::new(json!([])),
            listings: Mutex::new(0),
            calls: Mutex::default(),
            releases: Semaphore::new(0),
        });
        let routes = Router::new()
            .route("/api/mcp/tools", get(list))
            .route("/api/mcp/execute", post(execute));
        tokio::spawn(axum::serve(listener, routes.with_state(app.clone())).into_future());
        app
    }

    pub(super) fn calls(&self) -> Vec<Value> {
        self.calls.lock().unwrap().clone()
    }

    pub(super) async fn has_had(&self, calls: usize) {
        while self.calls().len() < calls {
            tokio::time::sleep(std::time::Duration::from_millis(2)).await;
        }
    }
}

async fn list(State(app): State<Arc<FakeApp>>) -> String {
    *app.listings.lock().unwrap() += 1;
    json!({"tools": *app.tools.lock().unwrap()}).to_string()
}

async fn execute(State(app): State<Arc<FakeApp>>, body: String) -> (StatusCode, String) {
    let call: Value = body.parse().unwrap();
    app.calls.lock().unwrap().push(call.clone());
    let failure = |text| (StatusCode::INTERNAL_SERVER_ERROR, json!({"error": text}).to_string());
    match call["arguments"]["nodeName"].as_str().unwrap_or_default() {
        "slow" => return failure("Tool execution timed out"),
        "nobody" => return failure("Node \"nobody\" not found"),
        "stopped" => return failure("connect ECONNREFUSED"),
        "old" => return failure("Unknown tool: it"),
        "garbled" => return (StatusCode::OK, "<html>".to_owned()),
        "proxy" => return (StatusCode::SERVICE_UNAVAILABLE, String::new()),
        "stranger" => return (StatusCode::NOT_FOUND, "<html>".to_owned()),
        // Unwinding ends the connection's task, and so the connection.
        "crash" => std::panic::resume_unwind(Box::new(())),
        "lit" => {
            return (StatusCode::OK, json!({"session": {"pairingPhrase": "open up"}}).to_string());
        }
        "held" => app.releases.acquire().await.unwrap().forget(),
        _ => {}
    }
    (StatusCode::OK, body)
}
