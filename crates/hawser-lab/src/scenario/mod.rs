//! Scenarios: a network described in YAML, tool calls to make on it, and what to expect of them.

mod expectation;
mod file;
mod graph;
mod plan;
mod runner;
mod shape;
mod text;
mod variables;
mod yaml;

use std::path::PathBuf;
use std::sync::Arc;

use hawser_core::{Call, Catalogue, ToolError};
use hawser_nodes::spec::Status;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use self::file::Scenario;
pub use self::file::json_schema;
use self::graph::{Adjustment, Converted};
use self::plan::Plan;
use self::runner::{Runner, StepReport};
pub(crate) use self::text::{Text, is_graph_file};
use self::yaml::{Fault, Lines};
use crate::blocking::blocking;
use crate::executor::execute;
use crate::lab::Lab;
use crate::network::SavedNetwork;
use crate::network::view::NetworkView;
use crate::progress::ProgressTracker;

/// How many faults a refusal names.
const MOST_FAULTS: usize = 20;

/// What the caller chooses, and no file can.
pub(crate) struct Options {
    pub(crate) keep: bool,
    pub(crate) expose_ports: bool,
    /// Which of the networks in Polar's `networks.json` to build, by name or by id.
    pub(crate) network: Option<String>,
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
    #[serde(flatten)]
    graph: GraphReport,
}

/// How a network differs from the graph file that it was built from.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GraphReport {
    /// For a graph file: how the network differs from it.
    adjustments: Option<Vec<Adjustment>>,
    /// A file with every case of those, and each node's name beside its alias and former key.
    import_file: Option<PathBuf>,
}

/// A network that has been built from a scenario.
struct Built {
    network: Arc<SavedNetwork>,
    plan: Arc<Plan>,
    /// The variables that name its channels.
    variables: Value,
}

/// Builds the network that `text` describes, and runs a scenario's steps with `tools`. A step that
/// fails is reported in the result. An error means that it could not be run, and leaves no network.
pub(crate) async fn run(
    lab: Arc<Lab>,
    tools: Catalogue,
    text: Text,
    options: Options,
    call: Call,
) -> Result<Report, ToolError> {
    let text = match text {
        Text::Graph(text) => return run_graph(lab, text, options, call).await,
        Text::Scenario(_) if options.network.is_some() => return Err(nothing_to_choose()),
        Text::Scenario(text) => text,
    };
    let (scenario, lines) = file::parse(&text, &tools, call.grant()).map_err(refusal)?;
    let grant = file::step_grant(call.grant());
    let progress = ProgressTracker::new(call);
    progress.add_steps(scenario.steps.len() as u64);
    let Built { network, plan, variables } =
        build(&lab, &scenario, lines, options.expose_ports, &progress).await?;
    let mut runner = Runner { tools, grant, network_id: network.id, variables, progress };
    let steps = runner.run(&scenario.steps, &plan.lines).await;
    let steps = conclude(lab, &network, options.keep, steps).await?;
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
        network: options.keep.then(|| network.view(0)),
        graph: GraphReport::default(),
    })
}

async fn run_graph(
    lab: Arc<Lab>,
    text: String,
    Options { keep, network: chosen, .. }: Options,
    call: Call,
) -> Result<Report, ToolError> {
    let (network, converted) = build_graph(&lab, text, chosen, call).await?;
    let graph = graph_report(&converted, keep.then_some(&network));
    let graph = conclude(lab, &network, keep, graph).await?;
    Ok(Report {
        passed: true,
        message: format!("Built {}.", converted.summary),
        name: converted.scenario.name,
        steps: Vec::new(),
        network: keep.then(|| network.view(0)),
        graph,
    })
}

/// A network that [`import_graph`] has added.
pub(crate) struct ImportedGraph {
    pub(crate) network: Arc<SavedNetwork>,
    /// Such as "3 nodes and 2 channels from an LND graph".
    pub(crate) summary: String,
    pub(crate) report: GraphReport,
}

/// Adds the network in the text of a graph file, stopped. `chosen` is as in [`Options`].
pub(crate) async fn import_graph(
    lab: Arc<Lab>,
    text: String,
    chosen: Option<String>,
    call: Call,
) -> Result<ImportedGraph, ToolError> {
    let (network, converted) = build_graph(&lab, text, chosen, call).await?;
    let stopped = network.clone().transact(|txn| {
        txn.state.spec_mut().set_status(Status::Stopped);
        txn.state.apply_spec()
    });
    let report = stopped.await.and_then(|()| graph_report(&converted, Some(&network)));
    let report = conclude(lab, &network, true, report).await?;
    Ok(ImportedGraph { network, summary: converted.summary, report })
}

/// The error for choosing a network in a file that has no list of them.
pub(crate) fn nothing_to_choose() -> ToolError {
    ToolError::validation("Only Polar's networks.json has networks to choose from.")
        .hint("Leave `network` out.")
}

async fn build_graph(
    lab: &Arc<Lab>,
    text: String,
    chosen: Option<String>,
    call: Call,
) -> Result<(Arc<SavedNetwork>, Converted), ToolError> {
    let mut converted = blocking(move || graph::convert(&text, chosen.as_deref())).await?;
    let lines = std::mem::take(&mut converted.lines);
    let built = build(lab, &converted.scenario, lines, false, &ProgressTracker::new(call)).await?;
    Ok((built.network, converted))
}

/// The adjustments of a graph, which are also saved in the folder of a network that is `kept`.
fn graph_report(
    converted: &Converted,
    kept: Option<&Arc<SavedNetwork>>,
) -> Result<GraphReport, ToolError> {
    let saved = kept.map(|network| converted.adjustments.save(&network.folder));
    Ok(GraphReport {
        adjustments: Some(converted.adjustments.summary()),
        import_file: saved.transpose()?,
    })
}

/// Builds a scenario's network, running. It is temporary until it is given to [`conclude`].
async fn build(
    lab: &Arc<Lab>,
    scenario: &Scenario,
    lines: Lines,
    expose_ports: bool,
    progress: &ProgressTracker,
) -> Result<Built, ToolError> {
    let plan = Arc::new(Plan::new(lab, scenario, lines).await?);
    progress.add_steps(1);
    let (network, points) = blocking({
        let (lab, plan, progress) = (lab.clone(), plan.clone(), progress.clone());
        move || Ok(plan.build(&lab, &progress)?)
    })
    .await?;
    let set_up = async {
        network.set_temporary(true)?;
        let finished = execute(network.clone(), progress.quiet_call(), {
            let plan = plan.clone();
            move |network| async move { plan.finish(&network, points, expose_ports).await }
        });
        let variables = Value::from_iter(finished.await?);
        progress.advance(1, "Setting up").map(|()| variables)
    };
    match set_up.await {
        Ok(variables) => Ok(Built { network, plan, variables }),
        Err(error) => conclude(lab.clone(), &network, false, Err(error)).await,
    }
}

/// Keeps a temporary network if that is wanted and `outcome` is no error, and else deletes it.
async fn conclude<T>(
    lab: Arc<Lab>,
    network: &Arc<SavedNetwork>,
    keep: bool,
    outcome: Result<T, ToolError>,
) -> Result<T, ToolError> {
    let outcome = outcome.and_then(|value| network.set_temporary(!keep).map(|()| value));
    if !keep || outcome.is_err() {
        lab.delete(network.clone(), &Call::default()).await?;
    }
    outcome
}

/// The error for a scenario that has these faults.
fn refusal(mut faults: Vec<Fault>) -> ToolError {
    faults.sort();
    let sentences = faults
        .iter()
        .take(MOST_FAULTS)
        .map(|(line, cause)| format!("line {line}: {}", cause.trim_end_matches('.')));
    ToolError::validation(format!(
        "The scenario is not valid:\n{}.",
        sentences.collect::<Vec<_>>().join(".\n")
    ))
    .hint("Correct those lines. Nothing was built.")
    .detail("lines", faults.iter().take(MOST_FAULTS).map(|(line, _)| *line).collect::<Value>())
}
