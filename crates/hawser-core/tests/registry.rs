//! Declared tools: contexts, reach and grants, and typed results with their schemas.
#![cfg(test)]

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::Arc;

use hawser_core::{
    About, Access, Call, CallError, Catalogue, Context, Effect, ErrorCode, FilePath, Format, Grant,
    Handler, Json, JsonObject, List, ListItem, Listens, Markdown, Naming, NoArguments, Output,
    Reach, Registry, Request, Runs, Schema, Selection, Service, SparseJson, ToolError,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A context that can write, and shows its handler the request.
struct Site(Request<SiteArguments>);

#[derive(Deserialize, JsonSchema)]
struct SiteArguments {
    site: u32,
}

impl Context for Site {
    type Service = ();
    type Arguments = SiteArguments;
    const ACCESS: Access = Access::Repeatable { description: Some("Any text.") };

    async fn serve(
        _: Arc<()>,
        request: Request<SiteArguments>,
        handler: Handler<Self>,
    ) -> Result<Output, ToolError> {
        handler.run(Self(request)).await
    }
}

#[derive(Deserialize, JsonSchema)]
struct Launch {
    #[serde(default)]
    expose: Listens<bool>,
    #[serde(default)]
    nodes: Vec<Node>,
    file: Option<FilePath>,
}

#[derive(Deserialize, JsonSchema)]
struct Node {
    /// Its program.
    command: Option<Runs<String>>,
}

#[derive(Serialize, JsonSchema)]
struct Launched {
    site: u32,
    is_exposed: bool,
    commands: usize,
    file: Option<FilePath>,
    arguments: JsonObject,
}

async fn launch(Site(request): Site, input: Launch) -> Result<Launched, ToolError> {
    Ok(Launched {
        site: request.shared.site,
        is_exposed: *input.expose,
        commands: input.nodes.iter().filter(|node| node.command.is_some()).count(),
        file: input.file,
        arguments: request.arguments,
    })
}

const LAUNCH: About = About {
    name: "launch",
    toolset: "all",
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "",
};

fn catalogue(about: About) -> Result<Catalogue, ToolError> {
    let mut registry = Registry::<(), SparseJson>::new(Arc::new(()));
    registry.add(about, launch);
    registry.add(About { name: "count", ..LAUNCH }, |_: Site, _: NoArguments| ready(Ok(7)));
    let service = Service { name: "test", instructions: "", tools: registry.into_tools() };
    Catalogue::new(vec![service], Naming::Bare, &Selection::default())
}

async fn call(about: About, grant: &Grant, arguments: Value) -> Result<Value, ToolError> {
    // Each grant is sent as it would be to another process.
    let call = Call::default().with_grant(serde_json::from_value(json!(grant)).unwrap());
    match catalogue(about).unwrap().call(about.name, arguments, call).await {
        Ok(output) => Ok(json!(output.structured())),
        Err(CallError::Failed(error)) => Err(error),
        Err(unknown) => panic!("{unknown}"),
    }
}

#[tokio::test]
async fn a_context_adds_its_arguments_around_the_tools_own() {
    let catalogue = catalogue(LAUNCH).unwrap();
    let listed = catalogue.find("launch").unwrap().tool.schema().listed();
    let names: Vec<_> = listed["properties"].as_object().unwrap().keys().collect();
    assert_eq!(names, ["site", "expose", "nodes", "file", "client_request_id"]);

    let arguments = json!({"site": "3", "expose": true, "client_request_id": "one"});
    let arguments_seen = json!({"site": 3, "expose": true});
    assert_eq!(
        call(LAUNCH, &Grant::default(), arguments).await.unwrap(),
        json!({"site": 3, "is_exposed": true, "commands": 0, "arguments": arguments_seen})
    );
}

#[test]
fn an_arguments_reach_leaves_no_trace_in_the_listing() {
    #[derive(Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Arguments<Flag: Default + Serialize, Text> {
        /// A flag.
        #[serde(default)]
        flag: Flag,
        /// Some text.
        text: Option<Text>,
        texts: Vec<Text>,
    }
    let marked = Schema::of::<Arguments<Listens<bool>, Runs<String>>>();
    let plain = Schema::of::<Arguments<bool, String>>();
    assert_eq!(json!(**marked.listed()).to_string(), json!(**plain.listed()).to_string());
}

#[test]
fn a_read_is_never_given_a_context_that_can_write() {
    let error = catalogue(About { effect: Effect::Read, ..LAUNCH }).err().unwrap();
    assert_eq!(error.message, "launch is declared as a read, but can write.");
}

#[tokio::test]
async fn a_tools_reach_is_refused_before_its_arguments_are_read() {
    let dialling = About { reach: Reach::DIALS, ..LAUNCH };
    let error = call(dialling, &Grant::over_http(None), json!({"bad": 1})).await.unwrap_err();
    assert_eq!(error.code, ErrorCode::InvalidState);
    assert_eq!(error.message, "launch is off over HTTP, since it dials from the server's machine.");

    let local = Grant::default();
    for (grant, is_allowed) in [
        (local.in_scenario(Reach::RUNS), true),
        (local.in_scenario(Reach::DIALS), false),
        (Grant::over_http(None).in_scenario(Reach::NONE), false),
        (local, true),
    ] {
        let outcome = call(dialling, &grant, json!({"site": 1})).await;
        assert_eq!(outcome.is_ok(), is_allowed, "{grant:?}");
    }
}

#[tokio::test]
async fn an_arguments_reach_counts_when_it_is_set_at_any_depth() {
    let remote = Grant::over_http(None);
    for (arguments, path) in [
        (json!({"site": 1, "expose": "TRUE"}), "expose"),
        (json!({"expose": true, "bad": 1}), "expose"),
        (json!({"site": 1, "nodes": [{}, {"command": "x"}]}), "nodes[1].command"),
        (json!({"site": 1, "nodes": r#"["{\"command\": 5}"]"#}), "nodes[0].command"),
    ] {
        let error = call(LAUNCH, &remote, arguments).await.unwrap_err();
        assert_eq!(error.code, ErrorCode::InvalidState);
        assert!(error.message.starts_with(&format!("'{path}' cannot be set over HTTP")), "{error}");
    }
    let unset = json!({"site": 1, "expose": false, "nodes": [{"command": " "}, {"command": null}]});
    assert_eq!(call(LAUNCH, &remote, unset).await.unwrap()["commands"], 1);
}

#[tokio::test]
async fn a_path_stays_in_the_grants_folder_when_it_is_checked_again() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path().canonicalize().unwrap();
    let remote = Grant::over_http(Some(folder.clone()));
    let first = call(LAUNCH, &remote, json!({"site": 1, "file": "a.zip"})).await.unwrap();
    let second = call(LAUNCH, &remote, first["arguments"].clone()).await.unwrap();
    assert_eq!(second["file"], json!(folder.join("a.zip")));
    for (grant, file) in [(remote.in_scenario(Reach::FILES), "a.zip"), (remote, "../a.zip")] {
        let error = call(LAUNCH, &grant, json!({"site": 1, "file": file})).await.unwrap_err();
        assert_eq!(error.code, ErrorCode::ValidationError);
    }
}

#[tokio::test]
async fn a_result_that_is_not_an_object_is_an_error() {
    let outcome =
        catalogue(LAUNCH).unwrap().call("count", json!({"site": 1}), Call::default()).await;
    assert!(matches!(outcome, Err(CallError::Failed(error)) if error.code == ErrorCode::Internal));
}

#[derive(Serialize, JsonSchema)]
struct Leg {
    name: String,
    note: Option<String>,
}

impl ListItem for Leg {
    const KEY: &'static str = "legs";
}

#[derive(Serialize, JsonSchema)]
struct Route {
    legs: Vec<Option<Leg>>,
    notes: BTreeMap<String, Option<bool>>,
    extra: Value,
}

fn leg() -> Leg {
    Leg { name: "a".into(), note: None }
}

#[test]
fn sparse_json_has_no_null_field_in_a_result_or_its_schema() {
    let notes = [("x".to_owned(), None)].into();
    let route = Route { legs: vec![Some(leg()), None], notes, extra: Value::Null };
    assert_eq!(
        SparseJson::output(route).unwrap().text(),
        r#"{"legs":[{"name":"a"},null],"notes":{}}"#
    );
    let text = json!({"type": "string"});
    let leg = json!({
        "type": ["object", "null"],
        "properties": {"name": text, "note": text},
        "required": ["name"],
    });
    let properties = json!({
        "legs": {"type": "array", "items": leg},
        "notes": {"type": "object", "additionalProperties": {"type": "boolean"}},
        "extra": true,
    });
    assert_eq!(
        <SparseJson as Format<Route>>::schema().unwrap(),
        json!({"type": "object", "properties": properties, "required": ["legs", "notes"]})
    );
}

#[test]
fn json_keeps_null_fields_and_a_list_has_its_key() {
    assert_eq!(Json::output(leg()).unwrap().text(), r#"{"name":"a","note":null}"#);
    let list = Json::output(List(vec![leg()])).unwrap();
    assert_eq!(json!(list.structured()), json!({"legs": [{"name": "a", "note": null}]}));

    let item = <Json as Format<Leg>>::schema().unwrap();
    assert_eq!(item["required"], json!(["name", "note"]));
    assert_eq!(item["properties"]["note"]["type"], json!(["string", "null"]));
    assert_eq!(<Json as Format<List<Leg>>>::schema().unwrap()["properties"]["legs"]["items"], item);
    assert_eq!(<Markdown as Format<String>>::schema(), None);
}
