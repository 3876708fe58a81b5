//! Two small services for tests.

use std::sync::Arc;
use std::time::Duration;

use hawser_core::{
    About, Access, Call, Context, Effect, ErrorCode, Handler, Json, NoArguments, Output, Progress,
    Reach, Registry, Request, Service, Tool, ToolError,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::services::ServiceDescriptor;

pub(crate) const TOY: ServiceDescriptor = ServiceDescriptor {
    is_default: |_| true,
    ..ServiceDescriptor::new("toy", "Plays", |_| Ok(toy()))
};
pub(crate) const DESCRIPTORS: &[ServiceDescriptor] =
    &[TOY, ServiceDescriptor::new("spare", "Stands by", |_| Ok(spare()))];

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

#[derive(Serialize, JsonSchema)]
struct Echoed {
    /// What was said.
    said: Option<String>,
}

/// The context of a tool that needs none.
struct NoContext;

impl Context for NoContext {
    type Service = ();
    type Arguments = NoArguments;
    const ACCESS: Access = Access::Read;

    async fn serve(
        _: Arc<()>,
        _: Request<NoArguments>,
        handler: Handler<Self>,
    ) -> Result<Output, ToolError> {
        handler.run(Self).await
    }
}

/// A tool with a typed result, and so with an output schema.
fn echo() -> Vec<Tool> {
    let mut registry = Registry::<(), Json>::new(Arc::default());
    let echo = async |_: NoContext, input: Echo| Ok(Echoed { said: input.text });
    registry.add(about("echo", "quick", Effect::Read), echo);
    registry.into_tools()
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
    let mut tools = echo();
    tools.extend([
        hawser_testkit::tool(about("slow_read", "slow", Effect::Read), count),
        hawser_testkit::tool(about("slow_write", "slow", Effect::Write), count),
        hawser_testkit::tool(about("blow_up", "quick", Effect::Destructive), blow_up),
    ]);
    Service { name: "toy", instructions: "Play nicely.", tools }
}

fn spare() -> Service {
    Service { name: "spare", instructions: "Stand by.", tools: echo() }
}
