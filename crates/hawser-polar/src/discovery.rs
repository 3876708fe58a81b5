//! The tools and arguments that the running app has and Polar 4.0 had not.

use hawser_core::{About, Effect, ErrorCode, Id, JsonObject, Reach, Schema, ToolError, suggest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::app::{App, AppTool};
use crate::context::{Reader, Registry, Writer};
use crate::known;
use crate::output::AppResult;

const APP: &str = "app";

pub(crate) fn register(registry: &mut Registry) {
    registry.add(LIST_APP_TOOLS, list_app_tools);
    registry.add(CALL_APP_TOOL, call_app_tool);
}

const LIST_APP_TOOLS: About = About {
    name: "list_app_tools",
    toolset: APP,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Shows how the running Polar app differs from this listing: `added` has the \
        schemas of its further tools, which call_app_tool runs, and `missing` names the listed \
        tools that it lacks.",
};

#[derive(Deserialize, JsonSchema)]
struct ListAppTools {
    /// Give the app's own description and schema of this one tool instead.
    tool: Option<Id>,
    /// Ask the app again rather than use its last answer.
    #[serde(default)]
    refresh: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum AppTools {
    /// The one tool that was asked for.
    One { tool: AppTool },
    /// How the app's tools differ from the listing.
    Difference { added: Vec<AppTool>, missing: Vec<&'static str> },
}

async fn list_app_tools(reader: Reader, input: ListAppTools) -> Result<AppTools, ToolError> {
    let describe = |tools: &[AppTool]| match &input.tool {
        Some(name) => Ok(AppTools::One { tool: find(tools, name)?.clone() }),
        None => Ok(difference(tools)),
    };
    if input.refresh {
        describe(&reader.app().fetch_tools().await?)
    } else {
        with_app_tools(reader.app(), describe).await
    }
}

fn difference(tools: &[AppTool]) -> AppTools {
    let added = tools.iter().filter(|tool| known::names().all(|name| name != tool.name));
    let missing = known::names().filter(|name| tools.iter().all(|tool| tool.name != *name));
    AppTools::Difference { added: added.cloned().collect(), missing: missing.collect() }
}

const CALL_APP_TOOL: About = About {
    name: "call_app_tool",
    toolset: APP,
    // The app does not say what its tools do, so the effect and the reach assume the worst.
    effect: Effect::Destructive,
    reach: Reach::ALL,
    idempotent: false,
    description: "Runs any tool of the running Polar app, checked against the app's own schema. \
        Use it for a tool or an argument that a newer Polar has and this listing lacks: see \
        list_app_tools.",
};

#[derive(Deserialize, JsonSchema)]
struct CallAppTool {
    /// The tool's name in the app.
    tool: Id,
    /// Its arguments as a JSON object, by the schema that list_app_tools gives.
    #[schemars(extend("format" = "json"))]
    arguments: Option<String>,
}

async fn call_app_tool(writer: Writer, input: CallAppTool) -> Result<AppResult, ToolError> {
    let text = input.arguments.as_deref().filter(|text| !text.trim().is_empty());
    let given: JsonObject = serde_json::from_str(text.unwrap_or("{}")).map_err(|cause| {
        ToolError::validation(format!("'arguments' must be a JSON object: {cause}."))
    })?;
    let checked =
        with_app_tools(writer.app(), |tools| check(find(tools, &input.tool)?, given.clone()));
    writer.write(&input.tool, &given, checked).await
}

/// Runs `question` on the cached tools and, if that fails, on freshly fetched ones: the app may
/// have been upgraded.
async fn with_app_tools<T>(
    app: &App,
    question: impl Fn(&[AppTool]) -> Result<T, ToolError>,
) -> Result<T, ToolError> {
    match app.cached_tools().and_then(|tools| question(&tools).ok()) {
        Some(found) => Ok(found),
        None => question(&app.fetch_tools().await?),
    }
}

fn find<'a>(tools: &'a [AppTool], name: &str) -> Result<&'a AppTool, ToolError> {
    tools.iter().find(|tool| tool.name == name).ok_or_else(|| {
        let names = tools.iter().map(|tool| tool.name.as_str());
        ToolError::new(ErrorCode::NotFound, suggest::unknown("tool of the app", name, names))
    })
}

/// Checks `arguments` against the app's own schema. The app checks nothing itself, and would ignore
/// a misspelt argument.
fn check(tool: &AppTool, arguments: JsonObject) -> Result<JsonObject, ToolError> {
    let mut schema = Value::Object(tool.input_schema.clone());
    loosen(&mut schema);
    let schema = schema.as_object_mut().map(std::mem::take).unwrap_or_default();
    Schema::from_derived(schema).check(arguments.into()).map_err(|faults| {
        let faults: Vec<_> = faults.iter().map(ToString::to_string).collect();
        ToolError::validation(format!(
            "Invalid arguments for {}: {}.",
            tool.name,
            faults.join("; ")
        ))
    })
}

/// Reduces the app's schema to the plain subset that the check reads. Where it says more than that,
/// the value passes as it is.
fn loosen(schema: &mut Value) {
    let Value::Object(node) = schema else {
        *schema = json!({});
        return;
    };
    // Formats mean something else to the check.
    node.shift_remove("format");
    let is_free_object = node.get("type").is_some_and(|name| name == "object")
        && (!node.contains_key("properties")
            || node.get("additionalProperties").is_some_and(|allowed| *allowed != false));
    if is_free_object || node.get("type").is_some_and(Value::is_array) {
        node.clear();
    }
    node.get_mut("items").into_iter().for_each(loosen);
    let properties = node.get_mut("properties").and_then(Value::as_object_mut);
    properties.into_iter().flat_map(JsonObject::values_mut).for_each(loosen);
}
