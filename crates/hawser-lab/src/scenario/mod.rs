//! Scenarios: a network described in YAML, tool calls to make on it, and what to expect of them.

mod expectation;
mod file;
mod plan;
mod runner;
mod shape;
mod variables;
mod yaml;

use std::sync::Arc;

use hawser_core::{Call, Catalogue, ToolError};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

pub use self::file::json_schema;
use self::plan::Plan;
use self::runner::{Runner, StepReport};
use self::yaml::Fault;
use crate::blocking::blocking;
use crate::executor::execute;
use crate::lab::Lab;
use crate::network::view::NetworkView;
use crate::progress::ProgressTracker;

/// What the caller chooses, and no file can.
#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub(crate) keep: bool,
    pub(crate) expose_ports: bool,
}

/// What came of a scenario.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Report {
    /// Whether every step passed.
    passed: bool,
    message: String,
    /// The scenario's.
    name: Option<String>,
    steps: Vec<StepReport>,
    /// The network, if it was kept.
    network: Option<NetworkView>,
}

/// Builds the scenario in `text` and runs its steps with `tools`. A step that fails is reported in
/// the result. An error means that the scenario could not be run, and leaves no network.
pub(crate) async fn run(
    lab: Arc<Lab>,
    tools: Catalogue,
    text: &str,
    Options { keep, expose_ports }: Options,
    call: Call,
) -> Result<Report, ToolError> {
    let (scenario, lines) = file::parse(text, &tools, call.grant()).map_err(refusal)?;
    let plan = Arc::new(Plan::new(&lab, &scenario, lines).await?);
    let grant = file::step_grant(call.grant());
    let progress = ProgressTracker::new(call);
    progress.add_steps(scenario.steps.len() as u64 + 1);
    let (network, points) = blocking({
        let (lab, plan, progress) = (lab.clone(), plan.clone(), progress.clone());
        move || Ok(plan.build(&lab, &progress)?)
    })
    .await?;

    let steps = async {
        network.set_temporary(true)?;
        let finished = execute(network.clone(), progress.quiet_call(), {
            let plan = plan.clone();
            move |network| async move { plan.finish(&network, points, expose_ports).await }
        });
        let variables = Value::from_iter(finished.await?);
        progress.advance(1, "Setting up")?;
        let mut runner = Runner { tools, grant, network_id: network.id, variables, progress };
        let steps = runner.run(&scenario.steps, &plan.lines).await?;
        network.set_temporary(!keep).map(|()| steps)
    };
    let steps = steps.await;
    if !keep || steps.is_err() {
        lab.delete(network.clone(), &Call::default()).await?;
    }
    let steps = steps?;
    let failure = steps.iter().find_map(|step| Some((step.line, step.message.as_ref()?)));
    Ok(Report {
        passed: failure.is_none(),
        message: match failure {
            Some((line, message)) => format!("Failed at line {line}: {message}"),
            None if steps.is_empty() => "The network was built. There are no steps.".to_owned(),
            None => format!("All {} steps passed.", steps.len()),
        },
        name: scenario.name,
        steps,
        network: keep.then(|| network.view(0)),
    })
}

/// The error for a scenario that has these faults.
fn refusal(mut faults: Vec<Fault>) -> ToolError {
    faults.sort();
    let sentences = faults
        .iter()
        .take(20)
        .map(|(line, cause)| format!("line {line}: {}", cause.trim_end_matches('.')));
    ToolError::validation(format!(
        "The scenario is not valid:\n{}.",
        sentences.collect::<Vec<_>>().join(".\n")
    ))
    .hint("Correct those lines. Nothing was built.")
    .detail("lines", faults.iter().take(20).map(|(line, _)| *line).collect::<Value>())
}
