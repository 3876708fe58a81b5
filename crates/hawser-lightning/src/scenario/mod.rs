//! Scenarios: a network described in YAML, tool calls to make on it, and what to expect of them.

mod expectation;
mod file;
mod shape;
mod variables;
mod yaml;

use std::sync::Arc;
use std::time::Instant;

use hawser_core::{Call, CallError, Catalogue, ErrorCode, Naming, Selection, ToolError};
use hawser_regtest::{ChannelRequest, PolicyChange};
use serde_json::{Value, json};

pub use self::file::json_schema;
use self::file::{Channel, Scenario, Step};
use self::shape::Shape;
use self::yaml::{Fault, Lines};
use crate::errors::Failure;
use crate::lab::{Pace, SavedNetwork, State, blocking};
use crate::model::{Implementation, Layout, Recruit, Status};
use crate::{Backend, Lab, service};

const MINER: &str = "backend1";

/// Builds the scenario in `text` and runs its steps. A step that fails is reported in the result;
/// an error means that the scenario could not be run, and leaves no network.
pub(crate) async fn run(
    lab: Arc<Lab>,
    text: &str,
    keep: bool,
    call: Call,
) -> Result<Value, ToolError> {
    let tools = vec![service(Backend::Here(lab.clone()))];
    let tools = Catalogue::new(tools, Naming::Bare, &Selection::default())?;
    let (scenario, lines) = file::parse(text, &tools).map_err(refusal)?;
    let (scenario, lines) = (Arc::new(scenario), Arc::new(lines));
    let (network, variables, pace) = blocking({
        let (lab, scenario, lines, call) =
            (lab.clone(), scenario.clone(), lines.clone(), call.clone());
        move || Ok(build(&lab, &scenario, &lines, Pace::new(call))?)
    })
    .await?;

    let mut runner = Runner { tools, network_id: network.id, variables, pace };
    let steps = runner.perform(&scenario.steps, &lines).await;
    if !keep || steps.is_err() {
        lab.delete(network.clone(), &Call::default()).await?;
    }
    let steps = steps?;
    let failed = steps.iter().find(|step| step["status"] == "failed");
    let message = match failed {
        Some(step) => {
            format!("Failed at line {}: {}", step["line"], variables::as_text(&step["message"]))
        }
        None => format!("All {} steps passed.", steps.len()),
    };
    Ok(json!({
        "passed": failed.is_none(),
        "message": message,
        "name": scenario.name,
        "steps": steps,
        "network": keep.then(|| network.view(0)),
    }))
}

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

/// The running network, and the variables that name its channels.
fn build(
    lab: &Lab,
    scenario: &Scenario,
    lines: &Lines,
    mut pace: Pace,
) -> Result<(Arc<SavedNetwork>, Value, Pace), Failure> {
    let mut state = State::new(Layout::new(scenario.name.as_deref().unwrap_or("scenario"), "")?);
    state.layout.set_status(Status::Started);
    state.add_node(Recruit {
        implementation: Implementation::Bitcoind,
        daemon: None,
        name: None,
    })?;
    let names = scenario.node_names();
    pace.expect((names.len() + 1 + scenario.steps.len()) as u64);
    for name in &names {
        state.add_node(Recruit {
            implementation: Implementation::Ldk,
            daemon: None,
            name: Some(name.clone()),
        })?;
        pace.advance(1, "Creating nodes")?;
    }

    let generated: Vec<_> = scenario.shape.iter().flat_map(Shape::channels).collect();
    let listed =
        scenario.channels.iter().enumerate().map(|(index, it)| (format!("channels[{index}]"), it));
    let channels: Vec<_> =
        generated.iter().map(|it| ("shape".to_owned(), it)).chain(listed).collect();
    let mut requests = Vec::new();
    for (path, Channel { from, to, capacity, push, private, .. }) in &channels {
        let request =
            ChannelRequest::new(*capacity).push(push.unwrap_or(0)).private(*private == Some(true));
        (state.engine.check_channel(from, to, request))
            .map_err(|cause| refusal(vec![(lines.of(path), cause.to_string())]))?;
        requests.push((from.as_str(), to.as_str(), request));
    }
    state.engine.mine(MINER, 1)?;
    let points = state.engine.link_all(MINER, &requests)?;
    pace.advance(1, "Opening channels")?;

    let mut variables = json!({});
    for ((_, channel), point) in channels.iter().zip(points) {
        if channel.base_fee_msat.or(channel.fee_rate_ppm).is_some() {
            let mut change = PolicyChange::default();
            (change.base_fee_msat, change.fee_rate_ppm) =
                (channel.base_fee_msat, channel.fee_rate_ppm);
            state.engine.set_policy(&channel.from, Some(&point), change)?;
            state.engine.set_policy(&channel.to, Some(&point), change)?;
        }
        if let Some(name) = &channel.variable {
            variables[name] = point.into();
        }
    }
    Ok((lab.add_running(state)?, variables, pace))
}

struct Runner {
    tools: Catalogue,
    network_id: u32,
    variables: Value,
    pace: Pace,
}

impl Runner {
    /// A report on each step. Those after a failure are skipped.
    async fn perform(&mut self, steps: &[Step], lines: &Lines) -> Result<Vec<Value>, ToolError> {
        let (mut reports, mut has_failed) = (Vec::new(), false);
        for (index, step) in steps.iter().enumerate() {
            let (name, start) = (step.name.as_ref().unwrap_or(&step.call), Instant::now());
            let line_of = |key: &str| lines.of(&format!("steps[{index}]{key}"));
            let mut report = json!({"name": name, "line": line_of(""), "status": "skipped"});
            if !has_failed {
                let outcome = self.step(step).await;
                self.pace.advance(1, name)?;
                has_failed = outcome.is_err();
                report["status"] = if has_failed { "failed" } else { "passed" }.into();
                report["milliseconds"] = json!(start.elapsed().as_millis());
                if let Err((key, message)) = outcome {
                    (report["line"], report["message"]) = (line_of(&key).into(), message.into());
                }
            }
            reports.push(report);
        }
        Ok(reports)
    }

    /// A failure comes with the path, within the step, of what failed.
    async fn step(&mut self, step: &Step) -> Result<(), (String, String)> {
        let at = |key: &str| {
            let key = key.to_owned();
            move |message: String| (key, message)
        };
        let mut arguments =
            variables::fill(&step.with.clone().into(), &self.variables).map_err(at(".with"))?;
        arguments["networkId"] = self.network_id.into();
        let outcome = self.tools.call(&step.call, arguments, self.pace.quiet_call()).await;
        let expects = |code: ErrorCode| {
            step.error.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(&code.to_string()))
        };
        let result = match (outcome, &step.error) {
            (Ok(output), None) => output.structured().into(),
            (Ok(_), Some(code)) => {
                return Err(at(".error")(format!("It succeeded, and {code} was expected.")));
            }
            (Err(CallError::Failed(error)), _) if expects(error.code) => json!(error),
            (Err(CallError::Failed(error)), _) => {
                return Err(at("")(format!("{}: {error}", error.code)));
            }
            (Err(unknown), _) => return Err(at("")(unknown.to_string())),
        };
        for (path, wanted) in &step.expect {
            (variables::fill(wanted, &self.variables))
                .and_then(|wanted| expectation::check(&result, path, &wanted))
                .map_err(at(&format!(".expect.{path}")))?;
        }
        if let Some(name) = &step.variable {
            self.variables[name] = result;
        }
        Ok(())
    }
}
