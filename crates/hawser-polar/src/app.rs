//! The way to the app: its address, its calls and its own list of tools.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hawser_core::guard::{Guard, Write};
use hawser_core::http::{Http, Method, Request, Url};
use hawser_core::journal::Scope;
use hawser_core::{Call, JsonObject, Output, ToolError, suggest};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::PORT_VARIABLE;
use super::answer::{self, Setback};
use super::turns::Turns;

const DEFAULT_PORT: u16 = 37373;

/// A tool as the app describes it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct AppTool {
    pub(super) name: String,
    #[serde(default)]
    description: String,
    #[serde(default)]
    pub(super) input_schema: JsonObject,
}

pub(super) struct App {
    /// A faulty setting fails each call rather than the listing.
    port: Result<u16, ToolError>,
    http: Http,
    guard: Guard,
    turns: Turns,
    tools: Mutex<Option<Arc<[AppTool]>>>,
}

impl App {
    pub(super) fn new(port: Option<&str>, home: &Path, guard: Guard, http: Http) -> Self {
        let port = port.map_or(Ok(DEFAULT_PORT), parse_port);
        Self { port, http, guard, turns: Turns::new(home.join("polar")), tools: Mutex::default() }
    }

    pub(super) async fn read(
        &self,
        tool: &str,
        arguments: JsonObject,
        call: &Call,
    ) -> Result<Output, ToolError> {
        let request = self.execution(tool, arguments)?;
        let _turn = self.turns.take(self.port.clone()?, tool, call).await?;
        self.send(tool, &request).await.map(answer::output).map_err(Setback::of_read)
    }

    /// Sends a write at most once. It is recognised by the arguments `given`, and sent with those
    /// that `checked` yields, which is awaited only if there is no result to replay.
    pub(super) async fn write(
        &self,
        tool: &str,
        given: &JsonObject,
        checked: impl Future<Output = Result<JsonObject, ToolError>>,
        call: &Call,
    ) -> Result<Output, ToolError> {
        let port = self.port.clone()?;
        let scope = Scope::new("polar", [format!("localhost:{port}").as_str()]);
        let write = Write::from(scope).meaning(json!([tool, given]));
        let mut whole_result = None;
        let whole = &mut whole_result;
        let recorded = self.guard.write(call, write, |attempt| async move {
            // Polar keeps no record of calls, so nothing can be learnt from it.
            if attempt.earlier().is_some() {
                let cause = "The same call was sent before and its outcome is unknown, so it was \
                    not sent again.";
                return Err(Setback::Unknown(cause.to_owned()).of_write(tool));
            }
            let request = self.execution(tool, checked.await?)?;
            let _turn = self.turns.take(port, tool, call).await?;
            attempt.sending(Value::Null).await?;
            let result = self.send(tool, &request).await.map_err(|it| it.of_write(tool))?;
            Ok(answer::output(without_secrets(whole.insert(result).clone())))
        });
        let recorded = recorded.await?;
        Ok(whole_result.map_or(recorded, answer::output))
    }

    /// The app's tools as they were last seen, unless it has been found absent since.
    pub(super) fn cached_tools(&self) -> Option<Arc<[AppTool]>> {
        self.cache().clone()
    }

    /// Asks the app for its tools, and remembers them.
    pub(super) async fn fetch_tools(&self) -> Result<Arc<[AppTool]>, ToolError> {
        let exchange = self.http.read(&self.request(Method::GET, "tools")?).await;
        let tools = answer::read("its listing", exchange).and_then(|listing| {
            Vec::<AppTool>::deserialize(&listing["tools"]).map(Arc::from).map_err(|cause| {
                answer::absent(format!("The program on Polar's port lists no tools: {cause}."))
            })
        });
        *self.cache() = tools.as_ref().ok().cloned();
        tools.map_err(Setback::of_read)
    }

    /// Reads too are sent once: Polar's 500 is a tool's verdict, not a passing fault.
    async fn send(&self, tool: &str, request: &Request) -> Result<Value, Setback> {
        let outcome = answer::read(tool, self.http.write(request).await);
        if matches!(outcome, Err(Setback::Absent(_))) {
            *self.cache() = None;
        }
        outcome
    }

    fn execution(&self, tool: &str, arguments: JsonObject) -> Result<Request, ToolError> {
        let body = json!({"tool": tool, "arguments": arguments});
        Ok(self.request(Method::POST, "execute")?.json(&body))
    }

    /// The app listens on whichever address `localhost` has, so the name is used here too.
    fn request(&self, method: Method, route: &str) -> Result<Request, ToolError> {
        let url = Url::parse(&format!("http://localhost:{}/api/mcp/{route}", self.port.clone()?));
        Ok(Request::new(method, url.map_err(|cause| ToolError::internal(cause.to_string()))?))
    }

    fn cache(&self) -> MutexGuard<'_, Option<Arc<[AppTool]>>> {
        self.tools.lock().unwrap_or_else(PoisonError::into_inner)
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

/// A pairing phrase opens a node to whoever has it, so the journal does not get it.
fn without_secrets(mut result: Value) -> Value {
    if let Some(phrase) = result.pointer_mut("/session/pairingPhrase") {
        *phrase = "(hidden: see list_litd_sessions)".into();
    }
    result
}
