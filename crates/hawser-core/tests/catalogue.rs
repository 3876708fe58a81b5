//! The path every call takes: naming, filters, the check and the panic barrier.
#![cfg(test)]

use hawser_core::{
    About, Call, CallError, Catalogue, Effect, ErrorCode, Naming, Output, Reach, Selection,
    Service, Tool, ToolError,
};
use serde_json::{Value, json};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Input {
    divisor: u32,
}

fn divide(name: &'static str, toolset: &'static str, effect: Effect) -> Tool {
    let about = About {
        name,
        toolset,
        effect,
        reach: Reach::NONE,
        idempotent: true,
        description: "Divides 12.",
    };
    hawser_testkit::tool(about, |input: Input, _| async move {
        Ok(Output::Json([("quotient".to_owned(), json!(12 / input.divisor))].into_iter().collect()))
    })
}

fn catalogue(naming: Naming, read_only: bool, toolsets: &[&str]) -> Result<Catalogue, ToolError> {
    let tools = vec![
        divide("look", "first", Effect::Read),
        divide("change", "first", Effect::Write),
        divide("peek", "second", Effect::Read),
    ];
    let toolsets = toolsets.iter().map(ToString::to_string).collect();
    let service = Service { name: "sums", instructions: "Divide.", tools };
    Catalogue::new(vec![service], naming, &Selection { read_only, toolsets })
}

fn names(catalogue: &Catalogue) -> Vec<&str> {
    catalogue.entries().map(|entry| entry.name.as_str()).collect()
}

async fn failure(catalogue: &Catalogue, name: &str, arguments: Value) -> ToolError {
    match catalogue.call(name, arguments, Call::default()).await {
        Err(CallError::Failed(error)) => error,
        other => panic!("expected a tool error, got {other:?}"),
    }
}

#[tokio::test]
async fn a_prefix_may_be_left_out_where_one_service_has_the_tool() {
    let catalogue = catalogue(Naming::Prefixed, false, &[]).unwrap();
    assert_eq!(names(&catalogue), ["sums_look", "sums_change", "sums_peek"]);
    let output = catalogue.call("sums_look", json!({"divisor": "4"}), Call::default()).await;
    assert_eq!(output.unwrap().text(), r#"{"quotient":3}"#);
    assert_eq!(catalogue.find("look").unwrap().name, "sums_look");
    assert!(matches!(catalogue.find("other_look"), Err(CallError::UnknownTool(_))));
}

#[tokio::test]
async fn a_tool_that_is_not_listed_does_not_run() {
    let catalogue = catalogue(Naming::Bare, true, &["first"]).unwrap();
    assert_eq!(names(&catalogue), ["look"]);
    for (name, reason) in [("change", "read-only"), ("peek", "toolset 'second'")] {
        let error = failure(&catalogue, name, json!({"divisor": 1})).await;
        assert!(error.message.contains(reason), "{error}");
    }
}

#[test]
fn an_unknown_toolset_names_the_nearest() {
    let error = catalogue(Naming::Bare, false, &["secnd"]).err().unwrap();
    assert!(error.message.contains("Did you mean 'second'?"), "{error}");
}

#[tokio::test]
async fn bad_arguments_never_reach_the_handler_and_a_panic_is_answered() {
    let catalogue = catalogue(Naming::Bare, false, &[]).unwrap();
    let refused = failure(&catalogue, "look", json!({"divisor": 0, "extra": 1})).await;
    assert_eq!(refused.code, ErrorCode::ValidationError);
    let panicked = failure(&catalogue, "look", json!({"divisor": 0})).await;
    assert_eq!(panicked.code, ErrorCode::Internal);
    assert!(panicked.message.contains("divide by zero"), "{panicked}");
}
