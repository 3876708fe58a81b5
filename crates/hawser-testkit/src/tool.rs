//! A tool made from a closure, for tests of what runs tools.

use std::sync::Arc;

use hawser_core::{
    About, Access, Call, Context, Effect, Format, Handler, NoArguments, Output, Registry, Request,
    Tool, ToolError,
};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

/// A context that gives a tool its call and nothing else.
struct CallOnly<const WRITES: bool>(Call);

impl<const WRITES: bool> Context for CallOnly<WRITES> {
    type Service = ();
    type Arguments = NoArguments;
    const ACCESS: Access = if WRITES { Access::Write } else { Access::Read };

    async fn serve(
        _: Arc<()>,
        request: Request<NoArguments>,
        handler: Handler<Self>,
    ) -> Result<Output, ToolError> {
        handler.run(Self(request.call)).await
    }
}

/// The format of a handler that builds its own [`Output`].
struct Unchanged;

impl Format<Output> for Unchanged {
    fn output(result: Output) -> Result<Output, ToolError> {
        Ok(result)
    }

    fn schema() -> Option<serde_json::Value> {
        None
    }
}

/// Declares one tool, whose arguments are the fields of `Input`.
pub fn tool<Input, Running>(
    about: About,
    handler: impl Fn(Input, Call) -> Running + Send + Sync + 'static,
) -> Tool
where
    Input: JsonSchema + DeserializeOwned + Send + 'static,
    Running: Future<Output = Result<Output, ToolError>> + Send + 'static,
{
    let mut registry = Registry::<(), Unchanged>::new(Arc::default());
    if about.effect == Effect::Read {
        registry.add(about, move |context: CallOnly<false>, input| handler(input, context.0));
    } else {
        registry.add(about, move |context: CallOnly<true>, input| handler(input, context.0));
    }
    registry.into_tools().remove(0)
}
