//! The tools and arguments that the running app has and Polar 4.0 had not.

use std::sync::Arc;

use hawser_core::{
    About, Call, Effect, ErrorCode, Id, JsonObject, Output, Reach, Schema, Tool, ToolError, suggest,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::answer;
use super::app::{App, AppTool};
use super::known::Journaled;

const APP: &str = "app";

pub(super) fn tools(app: &Arc<App>, known: Arc<[&'static str]>) -> [Tool; 2] {
    let (for_list, for_call) = (app.clone(), app.clone());
    [
        Tool::new(ListAppTools::ABOUT, move |input: ListAppTools, _| {
            input.run(for_list.clone(), known.clone())
        }),
        Tool::new(CallAppTool::ABOUT, move |input: Journaled<CallAppTool>, call| {
            input.rest.run(for_call.clone(), call)
        }),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct ListAppTools {
    /// Give the app's own description and schema of this one tool instead.
    tool: Option<Id>,
    /// Ask the app again rather than use its last answer.
    #[serde(default)]
    refresh: bool,
}

impl ListAppTools {
    const ABOUT: About = About {
        name: "list_app_tools",
        toolset: APP,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Shows how the running Polar app differs from this listing: `added` has the \
            schemas of its further tools, which call_app_tool runs, and `missing` names the \
            listed tools that it lacks.",
    };

    async fn run(self, app: Arc<App>, known: Arc<[&'static str]>) -> Result<Output, ToolError> {
        let describe = |tools: &[AppTool]| {
            if let Some(name) = &self.tool {
                return Ok(json!({"tool": find(tools, name)?}));
            }
            let added = tools.iter().filter(|tool| !known.contains(&tool.name.as_str()));
            let missing = known.iter().filter(|name| !tools.iter().any(|it| it.name == **name));
            Ok(json!({"added": Vec::from_iter(added), "missing": Vec::from_iter(missing)}))
        };
        let result = match self.refresh {
            true => describe(&app.fetch_tools().await?),
            false => consult(&app, describe).await,
        };
        result.map(answer::output)
    }
}

#[derive(Deserialize, JsonSchema)]
struct CallAppTool {
    /// The tool's name in the app.
    tool: Id,
    /// Its arguments as a JSON object, by the schema that list_app_tools gives.
    #[schemars(extend("format" = "json"))]
    arguments: Option<String>,
}

impl CallAppTool {
    const ABOUT: About = About {
        name: "call_app_tool",
        toolset: APP,
        // The app does not say what its tools do to the world.
        effect: Effect::Destructive,
        reach: Reach::ALL,
        idempotent: false,
        description: "Runs any tool of the running Polar app, checked against the app's own \
            schema. Use it for a tool or an argument that a newer Polar has and this listing \
            lacks: see list_app_tools.",
    };

    async fn run(self, app: Arc<App>, call: Call) -> Result<Output, ToolError> {
        let text = self.arguments.as_deref().filter(|text| !text.trim().is_empty());
        let given: JsonObject = serde_json::from_str(text.unwrap_or("{}")).map_err(|cause| {
            ToolError::validation(format!("'arguments' must be a JSON object: {cause}."))
        })?;
        let checked = consult(&app, |tools| check(find(tools, &self.tool)?, given.clone()));
        app.write(&self.tool, &given, checked, &call).await
    }
}

/// Answers from the cached tools, but refuses only by fresh ones: the app may have been upgraded.
async fn consult<T>(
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

/// The app checks nothing itself, and would ignore a misspelt argument.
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

/// The check reads plain schemas. Where the app's says more than that, the value passes as it is.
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
