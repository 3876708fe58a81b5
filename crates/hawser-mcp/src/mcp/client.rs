//! The client at the other end of a request, as the handler sees it on any transport.

use std::time::Duration;

use futures_util::future::BoxFuture;
use hawser_core::{Call, Entry, ToolError};
use rmcp::model::{ElicitRequest, InitializeRequestParams, ProgressNotificationParam};
use rmcp::service::RequestContext;
use rmcp::{Peer, RoleServer};
use serde_json::Value;

pub(super) type Context = RequestContext<RoleServer>;

/// What differs between transports: who calls, and how a message reaches them during a call.
/// The defaults suit the local user, who may do everything.
pub(super) trait Client: Send + Sync {
    /// The caller's name, if the transport authenticates callers.
    fn identity(&self) -> Option<&str> {
        None
    }

    /// Gives `call` the caller's name and grant, or refuses a service that they cannot use.
    fn authorize(&self, _entry: &Entry, call: Call) -> Result<Call, ToolError> {
        Ok(call)
    }

    /// Sends a progress notification. A client that cannot get it just misses it.
    fn report<'a>(
        &'a self,
        peer: &'a Peer<RoleServer>,
        progress: ProgressNotificationParam,
    ) -> BoxFuture<'a, ()>;

    /// Whether [`Self::ask`] can reach a person.
    fn can_ask(&self, context: &Context) -> bool;

    /// Sends an elicitation request, and waits for the client's result. `None` means that none
    /// will come, because the client has disconnected or the server is stopping.
    fn ask<'a>(
        &'a self,
        peer: &'a Peer<RoleServer>,
        form: ElicitRequest,
    ) -> BoxFuture<'a, Option<Value>>;

    /// Keeps what `initialize` agreed on, if the connection outlives the request.
    fn on_initialize(&self, _peer: &Peer<RoleServer>, _agreed: InitializeRequestParams) {}

    /// Replaces a failure's hint where the service's own does not apply to this caller.
    fn adapt_hint(&self, _entry: &Entry, error: ToolError) -> ToolError {
        error
    }

    /// Counts a finished call, if the transport keeps metrics. `outcome` is `OK` or an error code.
    fn count_call(&self, _tool: &str, _outcome: &str, _elapsed: Duration) {}
}
