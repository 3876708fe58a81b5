//! A tool with its types erased, as the catalogue holds it.

use std::sync::OnceLock;

use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::{About, Access, Call, Effect, JsonObject, Output, Schema, ToolError};

type Outcome = BoxFuture<'static, Result<Output, ToolError>>;

/// A tool: its description, the schemas of its input and output, and its handler. Services make
/// them with a [`Registry`](crate::Registry).
pub struct Tool {
    about: About,
    access: Access,
    is_open_world: bool,
    // Derived on first use, so that a single call pays for a single schema.
    schema: OnceLock<Schema>,
    derive_schema: Box<dyn Fn() -> Schema + Send + Sync>,
    output_schema: OnceLock<Option<Value>>,
    derive_output_schema: fn() -> Option<Value>,
    handler: Box<dyn Fn(JsonObject, Call) -> Outcome + Send + Sync>,
}

impl Tool {
    /// A tool whose handler takes the checked arguments as JSON.
    pub(crate) fn new(
        about: About,
        access: Access,
        derive_schema: impl Fn() -> Schema + Send + Sync + 'static,
        handler: impl Fn(JsonObject, Call) -> Outcome + Send + Sync + 'static,
    ) -> Self {
        Self {
            about,
            access,
            is_open_world: false,
            schema: OnceLock::new(),
            derive_schema: Box::new(derive_schema),
            output_schema: OnceLock::new(),
            derive_output_schema: || None,
            handler: Box::new(handler),
        }
    }

    pub(crate) fn with_output_schema(self, derive_output_schema: fn() -> Option<Value>) -> Self {
        Self { derive_output_schema, ..self }
    }

    pub(crate) fn access(&self) -> Access {
        self.access
    }

    /// Marks a tool that deals with other people, whose words its results may hold.
    #[must_use]
    pub fn open_world(mut self) -> Self {
        self.is_open_world = true;
        self
    }

    /// MCP's `openWorldHint`.
    pub fn is_open_world(&self) -> bool {
        self.is_open_world
    }

    /// Name, toolset, effect and description.
    pub fn about(&self) -> &About {
        &self.about
    }

    /// The schema of the arguments.
    pub fn schema(&self) -> &Schema {
        self.schema.get_or_init(&self.derive_schema)
    }

    /// The JSON Schema of the structured result. A tool that answers in Markdown has none.
    pub fn output_schema(&self) -> Option<&Value> {
        self.output_schema.get_or_init(self.derive_output_schema).as_ref()
    }

    /// Checks the grant and the arguments, and runs the handler. Private, so that
    /// the catalogue is the only way in.
    pub(crate) async fn run(&self, arguments: Value, mut call: Call) -> Result<Output, ToolError> {
        call.grant().check_tool(&self.about)?;
        let nulls = arguments.as_object().into_iter().flatten().filter(|(_, it)| it.is_null());
        call.null_arguments = nulls.map(|(name, _)| name.clone()).collect();
        let arguments = self
            .schema()
            .check_for(arguments, call.grant())
            .map_err(|rejection| rejection.into_error(self.about.name, self.schema()))?;
        let call = match self.about.effect {
            Effect::Read => call,
            _ => call.invoking(self.about, arguments.clone()),
        };
        (self.handler)(arguments, call).await
    }
}
