//! The client of one HTTP request.

use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use hawser_core::{Call, Entry, ErrorCode, ToolError};
use rmcp::model::{
    ElicitRequest, JsonRpcMessage, ProgressNotification, ProgressNotificationParam,
    ServerJsonRpcMessage,
};
use rmcp::{Peer, RoleServer};
use serde_json::Value;
use tokio::sync::mpsc;

use super::ServerState;
use super::caller_tools::{CallerTools, CredentialSource};
use super::callers::Caller;
use crate::mcp::client::{Client, Context};

/// Who sent one request, and the response stream through which messages reach them.
pub(super) struct HttpRequestContext {
    pub(super) server: Arc<ServerState>,
    pub(super) caller: Arc<Caller>,
    pub(super) tools: Arc<CallerTools>,
    /// Takes the messages that precede the answer, if the client accepts an event stream.
    pub(super) stream: Option<mpsc::UnboundedSender<ServerJsonRpcMessage>>,
    /// Whether the client said, when it opened its session, that it shows forms.
    pub(super) supports_forms: bool,
}

impl HttpRequestContext {
    fn send(&self, message: ServerJsonRpcMessage) {
        if let Some(stream) = &self.stream {
            drop(stream.send(message));
        }
    }
}

impl Client for HttpRequestContext {
    fn identity(&self) -> Option<&str> {
        Some(&self.caller.name)
    }

    fn authorize(&self, entry: &Entry, call: Call) -> Result<Call, ToolError> {
        let service = entry.service;
        if let Some(header) = self.tools.header_if(service, CredentialSource::Missing) {
            let message = format!("This server has no {service} credential for you.");
            return Err(ToolError::new(ErrorCode::Unauthorized, message).hint(format!(
                "Send yours in the header {header}. Or whoever runs the server sets \
                 {service}_token for you, or shares the server's own with --share-credentials."
            )));
        }
        Ok(call.by(&self.caller.name).with_grant(self.server.grant.clone()))
    }

    fn report<'a>(
        &'a self,
        _: &'a Peer<RoleServer>,
        progress: ProgressNotificationParam,
    ) -> BoxFuture<'a, ()> {
        self.send(JsonRpcMessage::notification(ProgressNotification::new(progress).into()));
        Box::pin(ready(()))
    }

    fn can_ask(&self, _: &Context) -> bool {
        self.supports_forms && self.stream.is_some()
    }

    fn ask<'a>(
        &'a self,
        _: &'a Peer<RoleServer>,
        form: ElicitRequest,
    ) -> BoxFuture<'a, Option<Value>> {
        Box::pin(async move {
            let stream = self.stream.as_ref()?;
            let send = |id| self.send(JsonRpcMessage::request(form.into(), id));
            tokio::select! {
                biased;
                () = self.server.shutdown.token().cancelled() => None,
                result = self.server.sessions.ask(&self.caller, send) => result,
                () = stream.closed() => None,
            }
        })
    }

    /// A service's hint names the server's variables, which are no help to a caller whose own
    /// credential was refused.
    fn adapt_hint(&self, entry: &Entry, error: ToolError) -> ToolError {
        let service = entry.service;
        match self.tools.header_if(service, CredentialSource::Caller) {
            Some(header) if error.code == ErrorCode::Unauthorized => error.hint(format!(
                "Check your own {service} credential: the header {header}, or {service}_token in \
                 your entry on the server."
            )),
            _ => error,
        }
    }

    fn count_call(&self, tool: &str, outcome: &str, elapsed: Duration) {
        self.server.metrics.count_call(tool, outcome, elapsed);
    }
}
