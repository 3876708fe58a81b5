//! A handler's first parameter: what a group of tools shares, opened for one call.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{About, Call, JsonObject, Output, ToolError};

/// The type of a handler's first parameter, such as an open network or a writer to a workspace.
///
/// A context adds the arguments that its tools share, opens what they need, and does whatever
/// must surround each of them: a transaction, the guard, or passing the call to another process.
/// [`Registry`](crate::Registry) has an example.
pub trait Context: Sized + Send + 'static {
    /// The state that all tools of the service share.
    type Service: Send + Sync + 'static;

    /// The arguments that every tool with this context takes, listed before the tool's own.
    /// [`NoArguments`] if there are none.
    type Arguments: JsonSchema + DeserializeOwned + Send + 'static;

    /// Whether a handler can change anything through this context.
    const ACCESS: Access;

    /// Rewrites the checked arguments before they are parsed, where the service takes several forms
    /// of one value in all its tools. By default it leaves them as they are.
    fn normalize(
        _service: &Self::Service,
        _arguments: &mut JsonObject,
        _call: &Call,
    ) -> impl Future<Output = Result<(), ToolError>> + Send {
        std::future::ready(Ok(()))
    }

    /// Serves one call: opens the context and gives it to `handler`, or answers in its place.
    fn serve(
        service: Arc<Self::Service>,
        request: Request<Self::Arguments>,
        handler: Handler<Self>,
    ) -> impl Future<Output = Result<Output, ToolError>> + Send;
}

/// What a handler can do through its [`Context`]. [`Catalogue::new`](crate::Catalogue::new)
/// refuses a tool whose effect is `Read` unless its access is too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It can only read.
    Read,
    /// It can write.
    Write,
    /// It can write through the guard, and a repeat is recognised: its tools list
    /// `client_request_id` as their last argument. The guard takes the id from the [`Call`].
    Repeatable {
        /// The description of `client_request_id`. `None` where the service's instructions
        /// explain it.
        description: Option<&'static str>,
    },
}

/// The input of a tool that takes no arguments, or the arguments of a context that adds none.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub struct NoArguments {}

/// One call that has passed the caller's grant and the argument check.
pub struct Request<Shared> {
    /// The tool that is called.
    pub about: About,
    /// The context's own arguments.
    pub shared: Shared,
    /// All the checked arguments but `client_request_id`, to pass on or to compare.
    pub arguments: JsonObject,
    /// The link back to the caller.
    pub call: Call,
}

type Run<C> = dyn FnOnce(C) -> BoxFuture<'static, Result<Output, ToolError>> + Send;

/// A tool's function with its input already parsed, waiting for its context.
pub struct Handler<C>(pub(crate) Box<Run<C>>);

impl<C> Handler<C> {
    /// Runs the function, and gives its result in the service's [`Format`](crate::Format).
    pub fn run(self, context: C) -> BoxFuture<'static, Result<Output, ToolError>> {
        (self.0)(context)
    }
}
