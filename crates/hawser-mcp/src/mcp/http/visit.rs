//! What the handler needs to know of a request that came over HTTP, and what such a request may
//! not do: reach the server's other files, run commands on it, or borrow its credentials.

use std::sync::Arc;
use std::time::Duration;

use hawser_core::{Call, Effect, Entry, ErrorCode, Grant, ToolError};
use rmcp::model::{
    ElicitRequest, JsonRpcMessage, ProgressNotification, ProgressNotificationParam,
    ServerJsonRpcMessage,
};
use serde_json::Value;
use tokio::sync::mpsc;

use super::Server;
use super::callers::Caller;
use super::menus::Offer;

/// Never reaches a client: the transport answers 403 in its place.
pub(super) const LACKS_SCOPE: rmcp::model::ErrorCode = rmcp::model::ErrorCode(-32003);
/// No tool reads an argument that lies deeper, and text within text could exhaust the stack.
const DEEPEST_ARGUMENT: usize = 16;
/// Each decides what runs or listens on the server's machine.
const LOCAL_ARGUMENTS: [(&str, &str); 3] = [
    ("command", "A node's command cannot be set"),
    ("keepCustom", "An archive's images and commands cannot be kept"),
    ("exposePorts", "A network's ports cannot be exposed"),
];

#[derive(Clone)]
pub(in crate::mcp) struct Visit {
    pub(super) server: Arc<Server>,
    pub(super) caller: Arc<Caller>,
    pub(super) offer: Arc<Offer>,
    /// For messages ahead of the answer, if the client reads a stream.
    pub(super) stream: Option<mpsc::UnboundedSender<ServerJsonRpcMessage>>,
    /// Whether the client said, when it opened its session, that it shows forms.
    pub(super) has_forms: bool,
}

impl Visit {
    pub(in crate::mcp) fn caller(&self) -> &str {
        &self.caller.name
    }

    pub(in crate::mcp) fn check_scope(&self, entry: &Entry) -> Result<(), rmcp::ErrorData> {
        let is_allowed = self.caller.has_write_scope || entry.tool.about().effect == Effect::Read;
        is_allowed.then_some(()).ok_or_else(|| rmcp::ErrorData::new(LACKS_SCOPE, "", None))
    }

    /// Makes `call` the caller's, under the rules for callers from afar.
    pub(in crate::mcp) fn admit(
        &self,
        entry: &Entry,
        arguments: &Value,
        call: Call,
    ) -> Result<Call, ToolError> {
        if let Some((service, header)) = self.offer.lacking.iter().find(|it| it.0 == entry.service)
        {
            let message = format!("This server has no {service} credential for you.");
            return Err(ToolError::new(ErrorCode::Unauthorized, message).hint(format!(
                "Send yours in the header {header}. Or whoever runs the server sets \
                 {service}_token for you, or shares the server's own with --share-credentials."
            )));
        }
        if (entry.service, entry.tool.about().name) == ("polar", "call_app_tool") {
            let message =
                "call_app_tool is off over HTTP, since its file paths cannot be confined.";
            return Err(ToolError::invalid_state(message).hint("Call the tool by its own name."));
        }
        let name = entry.tool.about().name;
        if entry.service == "lab" && matches!(name, "connect_peer" | "add_litd_session") {
            let message =
                format!("{name} is off over HTTP, since it dials from the server's machine.");
            return Err(ToolError::invalid_state(message).hint("Run it there, with `hawser call`."));
        }
        let is_set = |(argument, _): &(&str, _)| sets(arguments, argument, 0);
        if matches!(entry.service, "lab" | "polar")
            && let Some((_, what)) = LOCAL_ARGUMENTS.into_iter().find(is_set)
        {
            return Err(ToolError::invalid_state(format!("{what} over HTTP."))
                .hint("Do it on the server's own machine, with `hawser call`."));
        }
        Ok(call
            .by(&self.caller.name)
            .with_grant(Grant::over_http(self.server.files.as_deref().cloned())))
    }

    /// A service advises on its variables, which are no concern of a caller with a credential.
    pub(in crate::mcp) fn advise(&self, entry: &Entry, error: ToolError) -> ToolError {
        match self.offer.personal.iter().find(|it| it.0 == entry.service) {
            Some((service, header)) if error.code == ErrorCode::Unauthorized => error.hint(format!(
                "Check your own {service} credential: the header {header}, or {service}_token in \
                 your entry on the server."
            )),
            _ => error,
        }
    }

    pub(in crate::mcp) fn count(&self, tool: &str, outcome: &str, time: Duration) {
        self.server.metrics.count_call(tool, outcome, time);
    }

    pub(in crate::mcp) fn report(&self, progress: ProgressNotificationParam) {
        self.send(JsonRpcMessage::notification(ProgressNotification::new(progress).into()));
    }

    pub(in crate::mcp) fn can_ask_in_mid_call(&self) -> bool {
        self.has_forms && self.stream.is_some()
    }

    /// The client's result, unless it hangs up first.
    pub(in crate::mcp) async fn ask(&self, form: ElicitRequest) -> Option<Value> {
        let send = |id| self.send(JsonRpcMessage::request(form.into(), id));
        let stream = self.stream.as_ref()?;
        tokio::select! {
            answer = self.server.sessions.ask(&self.caller, send) => answer,
            () = stream.closed() => None,
        }
    }

    fn send(&self, message: ServerJsonRpcMessage) {
        if let Some(stream) = &self.stream {
            drop(stream.send(message));
        }
    }
}

/// Looks everywhere that the argument check would, JSON sent as text included.
fn sets(value: &Value, argument: &str, depth: usize) -> bool {
    let is_blank = |value: &Value| {
        matches!(value, Value::Null | Value::Bool(false))
            || value.as_str().is_some_and(|it| it.trim().is_empty())
    };
    let below = |value: &Value| sets(value, argument, depth + 1);
    match value {
        _ if depth > DEEPEST_ARGUMENT => false,
        Value::Object(fields) => {
            fields.iter().any(|(name, value)| name == argument && !is_blank(value) || below(value))
        }
        Value::Array(items) => items.iter().any(below),
        Value::String(text) => serde_json::from_str(text).is_ok_and(|inner| below(&inner)),
        _ => false,
    }
}
