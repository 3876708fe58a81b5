//! The HTTP client of the app's bridge, with a cache of the app's own list of tools.

use std::path::Path;
use std::sync::Arc;

use hawser_core::http::{Http, Method, Request, Url};
use hawser_core::journal::Scope;
use hawser_core::{Call, JsonObject, ToolError, suggest};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::PORT_VARIABLE;
use crate::answer::{self, AppError};
use crate::tool_lock::{ToolLock, ToolLocks};

const DEFAULT_PORT: u16 = 37373;

/// A tool as the app describes it.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AppTool {
    pub(crate) name: String,
    #[serde(default)]
    description: String,
    #[serde(default)]
    pub(crate) input_schema: JsonObject,
}

pub(crate) struct App {
    /// The port, or the fault in its setting, which then fails each call and not the listing.
    port: Result<u16, ToolError>,
    http: Http,
    locks: ToolLocks,
    tools: Mutex<Option<Arc<[AppTool]>>>,
}

impl App {
    pub(crate) fn new(port: Option<&str>, home: &Path, http: Http) -> Self {
        let port = port.map_or(Ok(DEFAULT_PORT), parse_port);
        Self { port, http, locks: ToolLocks::new(home.join("polar")), tools: Mutex::default() }
    }

    /// The journal's scope for writes to this app.
    pub(crate) fn scope(&self) -> Result<Scope, ToolError> {
        Ok(Scope::new("polar", [format!("localhost:{}", self.port.clone()?).as_str()]))
    }

    /// Waits until no other call of `tool` is under way. Hold the lock until the answer has come.
    pub(crate) async fn lock_tool(&self, tool: &str, call: &Call) -> Result<ToolLock, ToolError> {
        self.locks.acquire(self.port.clone()?, tool, call).await
    }

    /// The app's tools as they were last seen, unless it has been found absent since.
    pub(crate) fn cached_tools(&self) -> Option<Arc<[AppTool]>> {
        self.tools.lock().clone()
    }

    /// Asks the app for its tools, and remembers them.
    pub(crate) async fn fetch_tools(&self) -> Result<Arc<[AppTool]>, ToolError> {
        let exchange = self.http.read(&self.request(Method::GET, "tools")?).await;
        let tools = answer::read("its listing", exchange).and_then(|listing| {
            Vec::<AppTool>::deserialize(&listing["tools"]).map(Arc::from).map_err(|cause| {
                answer::absent(format!("The program on Polar's port lists no tools: {cause}."))
            })
        });
        *self.tools.lock() = tools.as_ref().ok().cloned();
        tools.map_err(AppError::of_read)
    }

    /// Sends a call once, even if it is a read: Polar's 500 means that the tool failed, and is not
    /// a temporary fault.
    pub(crate) async fn send(&self, tool: &str, request: &Request) -> Result<Value, AppError> {
        let outcome = answer::read(tool, self.http.write(request).await);
        if matches!(outcome, Err(AppError::Absent(_))) {
            *self.tools.lock() = None;
        }
        outcome
    }

    pub(crate) fn execute_request(
        &self,
        tool: &str,
        arguments: JsonObject,
    ) -> Result<Request, ToolError> {
        let body = json!({"tool": tool, "arguments": arguments});
        Ok(self.request(Method::POST, "execute")?.json(&body))
    }

    /// A request to one of the bridge's routes. The app listens on whichever address `localhost`
    /// has, so the name is used here too.
    fn request(&self, method: Method, route: &str) -> Result<Request, ToolError> {
        let url = Url::parse(&format!("http://localhost:{}/api/mcp/{route}", self.port.clone()?));
        Ok(Request::new(method, url.map_err(|cause| ToolError::internal(cause.to_string()))?))
    }
}

fn parse_port(text: &str) -> Result<u16, ToolError> {
    text.trim().parse().ok().filter(|port| *port != 0).ok_or_else(|| {
        let given = suggest::excerpt(text);
        ToolError::invalid_state(format!(
            "{PORT_VARIABLE} must be a port from 1 to 65535, not '{given}'."
        ))
        .hint("Ask the person who runs the server to correct it.")
    })
}
