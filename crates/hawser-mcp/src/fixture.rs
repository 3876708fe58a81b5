//! Two small services for tests.

use std::time::Duration;

use hawser_core::{
    About, Call, Effect, ErrorCode, Output, Progress, Reach, Service, Tool, ToolError,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::services::Offer;

pub(crate) const OFFERS: &[Offer] = &[
    Offer { name: "toy", summary: "Plays", is_default: |_| true, build: |_| Ok(toy()) },
    Offer { name: "spare", summary: "Stands by", is_default: |_| false, build: |_| Ok(spare()) },
];

#[derive(Deserialize, JsonSchema)]
struct Echo {
    /// What to say.
    text: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Count {
    /// How many minutes to take.
    steps: u64,
}

fn about(name: &'static str, toolset: &'static str, effect: Effect) -> About {
    let description = "Serves a test. Nothing more.";
    About {
        name,
        toolset,
        effect,
        reach: Reach::NONE,
        idempotent: effect == Effect::Read,
        description,
    }
}

pub(crate) fn output(value: Value) -> Result<Output, ToolError> {
    Ok(Output::Json(serde_json::from_value(value).unwrap()))
}

async fn echo(input: Echo, _: Call) -> Result<Output, ToolError> {
    output(json!({ "said": input.text }))
}

/// Reports a step and then waits a minute, which costs nothing on a paused clock.
async fn count(input: Count, call: Call) -> Result<Output, ToolError> {
    for done in 1..=input.steps {
        call.report(Progress { done, total: input.steps, message: format!("step {done}") });
        tokio::select! {
            () = tokio::time::sleep(Duration::from_secs(60)) => {}
            () = call.cancelled() => {
                return Err(ToolError::new(ErrorCode::Cancelled, format!("Stopped at {done}.")));
            }
        }
    }
    output(json!({ "counted": input.steps }))
}

async fn blow_up(_: Echo, _: Call) -> Result<Output, ToolError> {
    panic!("the fuse was lit")
}

pub(crate) fn toy() -> Service {
    let tools = vec![
        Tool::new(about("echo", "quick", Effect::Read), echo),
        Tool::new(about("slow_read", "slow", Effect::Read), count),
        Tool::new(about("slow_write", "slow", Effect::Write), count),
        Tool::new(about("blow_up", "quick", Effect::Destructive), blow_up),
    ];
    Service { name: "toy", instructions: "Play nicely.", tools }
}

fn spare() -> Service {
    let tools = vec![Tool::new(about("echo", "quick", Effect::Read), echo)];
    Service { name: "spare", instructions: "Stand by.", tools }
}
