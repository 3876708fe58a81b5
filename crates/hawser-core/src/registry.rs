//! The one way to declare a tool: an [`About`] and a plain function.

use std::marker::PhantomData;
use std::sync::Arc;

use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::argument::REQUEST_ID;
use crate::{
    About, Access, Context, Format, Handler, JsonObject, Request, Schema, Tool, ToolError,
};

/// Collects the tools of one service. `S` is the state that they share, and `F` the [`Format`]
/// of their results.
///
/// A tool is an [`About`] and a function from a [`Context`] and an input to a result. The fields
/// of the input are the tool's arguments, described by their doc comments.
///
/// ```
/// use std::sync::Arc;
///
/// use hawser_core::{
///     About, Access, Context, Effect, Handler, Json, Output, Reach, Registry, Request, ToolError,
/// };
/// use schemars::JsonSchema;
/// use serde::{Deserialize, Serialize};
///
/// struct Library {
///     shelves: Vec<Vec<String>>,
/// }
///
/// /// The context of the tools that read one shelf.
/// struct Shelf(Vec<String>);
///
/// #[derive(Deserialize, JsonSchema)]
/// struct ShelfArguments {
///     shelf: usize,
/// }
///
/// impl Context for Shelf {
///     type Service = Library;
///     type Arguments = ShelfArguments;
///     const ACCESS: Access = Access::Read;
///
///     async fn serve(
///         library: Arc<Library>,
///         request: Request<ShelfArguments>,
///         handler: Handler<Self>,
///     ) -> Result<Output, ToolError> {
///         let titles = library.shelves.get(request.shared.shelf);
///         let titles = titles.ok_or_else(|| ToolError::validation("There is no such shelf."))?;
///         handler.run(Self(titles.clone())).await
///     }
/// }
///
/// const COUNT_BOOKS: About = About {
///     name: "count_books",
///     toolset: "books",
///     effect: Effect::Read,
///     reach: Reach::NONE,
///     idempotent: true,
///     description: "Counts the books on a shelf.",
/// };
///
/// #[derive(Deserialize, JsonSchema)]
/// struct CountBooks {
///     /// Count only titles that hold this word.
///     word: String,
/// }
///
/// #[derive(Serialize, JsonSchema)]
/// struct Counted {
///     books: usize,
/// }
///
/// async fn count_books(shelf: Shelf, input: CountBooks) -> Result<Counted, ToolError> {
///     Ok(Counted { books: shelf.0.iter().filter(|title| title.contains(&input.word)).count() })
/// }
///
/// let mut registry = Registry::<Library, Json>::new(Arc::new(Library { shelves: Vec::new() }));
/// registry.add(COUNT_BOOKS, count_books);
/// let tools = registry.into_tools();
/// assert_eq!(tools[0].schema().listed()["required"], serde_json::json!(["shelf", "word"]));
/// assert_eq!(tools[0].output_schema().unwrap()["required"][0], "books");
/// ```
pub struct Registry<S, F> {
    service: Arc<S>,
    tools: Vec<Tool>,
    format: PhantomData<F>,
}

/// The arguments of a tool: its context's, then its own.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only gives a schema: each half is parsed by itself")]
struct AllArguments<Shared, Own> {
    #[serde(flatten)]
    shared: Shared,
    #[serde(flatten)]
    own: Own,
}

impl<S: Send + Sync + 'static, F> Registry<S, F> {
    /// An empty registry for the tools of `service`.
    pub fn new(service: Arc<S>) -> Self {
        Self { service, tools: Vec::new(), format: PhantomData }
    }

    /// Adds a tool. Its schemas are derived when they are first needed.
    pub fn add<C, In, Out, Running>(
        &mut self,
        about: About,
        function: impl Fn(C, In) -> Running + Send + Sync + 'static,
    ) where
        C: Context<Service = S>,
        In: JsonSchema + DeserializeOwned + Send + 'static,
        Running: Future<Output = Result<Out, ToolError>> + Send + 'static,
        F: Format<Out>,
    {
        self.add_with_schema(about, Schema::of::<AllArguments<C::Arguments, In>>, function);
    }

    /// Adds a tool whose arguments are described by data and not by a type. `schema` gives them
    /// all, the context's included, except `client_request_id`.
    pub fn add_with_schema<C, In, Out, Running>(
        &mut self,
        about: About,
        schema: impl Fn() -> Schema + Send + Sync + 'static,
        function: impl Fn(C, In) -> Running + Send + Sync + 'static,
    ) where
        C: Context<Service = S>,
        In: DeserializeOwned + Send + 'static,
        Running: Future<Output = Result<Out, ToolError>> + Send + 'static,
        F: Format<Out>,
    {
        let function = Arc::new(function);
        let bind = move |arguments: &JsonObject| {
            let input: In = parse(arguments)?;
            let function = function.clone();
            Ok(Handler(Box::new(move |context| {
                function(context, input).map(|result| F::output(result?)).boxed()
            })))
        };
        let tool = tool::<C>(self.service.clone(), about, Box::new(schema), Arc::new(bind));
        self.tools.push(tool.with_output_schema(F::schema));
    }

    /// The tools, in the order they were added.
    pub fn into_tools(self) -> Vec<Tool> {
        self.tools
    }
}

/// Parses a tool's own arguments, and gives its function with them.
type Bind<C> = dyn Fn(&JsonObject) -> Result<Handler<C>, ToolError> + Send + Sync;

/// Builds the tool. It is generic over the context alone, so that its code exists once for each
/// context and not once for each tool.
fn tool<C: Context>(
    service: Arc<C::Service>,
    about: About,
    schema: Box<dyn Fn() -> Schema + Send + Sync>,
    bind: Arc<Bind<C>>,
) -> Tool {
    let schema = move || match C::ACCESS {
        Access::Repeatable { description } => schema().with_request_id(description),
        Access::Read | Access::Write => schema(),
    };
    let run = move |mut arguments: JsonObject, call| {
        arguments.shift_remove(REQUEST_ID);
        let service = service.clone();
        let bind = bind.clone();
        async move {
            C::normalize(&service, &mut arguments, &call).await?;
            let shared = parse(&arguments)?;
            let handler = bind(&arguments)?;
            C::serve(service, Request { about, shared, arguments, call }, handler).await
        }
        .boxed()
    };
    Tool::new(about, C::ACCESS, schema, run)
}

fn parse<T: DeserializeOwned>(arguments: &JsonObject) -> Result<T, ToolError> {
    T::deserialize(arguments).map_err(|cause| ToolError::validation(cause.to_string()))
}
