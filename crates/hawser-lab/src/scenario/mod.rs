//! Scenarios: a network described in YAML, tool calls to make on it, and what to expect of them.

mod expectation;
mod file;
mod plan;
mod shape;
mod variables;
mod yaml;

use std::sync::Arc;
use std::time::Instant;

use hawser_core::{Call, CallError, Catalogue, ErrorCode, Naming, Selection, ToolError};
use serde_json::{Value, json};

use self::file::Step;
pub use self::file::json_schema;
use self::plan::Plan;
use self::yaml::{Fault, Lines};
use crate::lab::{ProgressTracker, blocking};
use crate::{Backend, Lab, service};

/// What the caller chooses, and no file can.
#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub(crate) keep: bool,
    pub(crate) expose_ports: bool,
}

/// Builds the scenario in `text` and runs its steps. A step that fails is reported in the result;
/// an error means that the scenario could not be run, and leaves no network.
pub(crate) async fn run(
    lab: Arc<Lab>,
    text: &str,
    Options { keep, expose_ports }: Options,
    call: Call,
) -> Result<Value, ToolError> {
    let tools = vec![service(Backend::Here(lab.clone()))];
    let tools = Catalogue::new(tools, Naming::Bare, &Selection::default())?;
    let (scenario, lines) = file::parse(text, &tools).map_err(refusal)?;
    let plan = Arc::new(Plan::new(&lab, &scenario, lines).await?);
    let mut tracker = ProgressTracker::new(call);
    tracker.add_steps(scenario.steps.len() as u64);
    let (network, variables, tracker) = blocking({
        let (lab, plan) = (lab.clone(), plan.clone());
        move || Ok(plan.build(&lab, tracker)?)
    })
    .await?;

    let mut runner = Runner { tools, network_id: network.id, variables, tracker };
    let steps = async {
        network.set_temporary(true)?;
        runner.bring_up_daemons(&plan, expose_ports).await?;
        let steps = runner.perform(&scenario.steps, &plan.lines).await?;
        network.set_temporary(!keep).map(|()| steps)
    };
    let steps = steps.await;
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

struct Runner {
    tools: Catalogue,
    network_id: u32,
    variables: Value,
    tracker: ProgressTracker,
}

impl Runner {
    /// Starts the daemons, and opens the channels that have one at an end.
    async fn bring_up_daemons(&mut self, plan: &Plan, expose_ports: bool) -> Result<(), ToolError> {
        if plan.has_daemons() {
            self.set_up("start_network", json!({"exposePorts": expose_ports})).await?;
        }
        for (path, channel) in plan.daemon_channels() {
            let arguments = json!({
                "fromNode": channel.from,
                "toNode": channel.to,
                "sats": channel.capacity,
                "pushSats": channel.push,
                "isPrivate": channel.private,
            });
            let line = plan.lines.of(path);
            let unopened = |cause: &str| {
                ToolError::invalid_state(format!(
                    "The channel of line {line} did not open. {cause}"
                ))
            };
            let opened = self.set_up("open_channel", arguments).await;
            let mut opened = opened.map_err(|error| unopened(&error.message))?;
            if opened["pending"] == true {
                return Err(unopened(&variables::as_text(&opened["message"])));
            } else if let Some(name) = &channel.variable {
                self.variables[name] = opened["channelPoint"].take();
            }
        }
        Ok(())
    }

    async fn set_up(&mut self, tool: &str, mut arguments: Value) -> Result<Value, ToolError> {
        arguments["networkId"] = self.network_id.into();
        self.tracker.add_steps(1);
        let outcome = self.tools.call(tool, arguments, self.tracker.quiet_call()).await;
        self.tracker.advance(1, "Setting up the daemons")?;
        match outcome {
            Ok(output) => Ok(output.structured().into()),
            Err(CallError::Failed(error)) => Err(error),
            Err(unknown) => Err(ToolError::internal(unknown.to_string())),
        }
    }

    /// A report on each step. Those after a failure are skipped.
    async fn perform(&mut self, steps: &[Step], lines: &Lines) -> Result<Vec<Value>, ToolError> {
        let (mut reports, mut has_failed) = (Vec::new(), false);
        for (index, step) in steps.iter().enumerate() {
            let (name, start) = (step.name.as_ref().unwrap_or(&step.call), Instant::now());
            let line_of = |key: &str| lines.of(&format!("steps[{index}]{key}"));
            let mut report = json!({"name": name, "line": line_of(""), "status": "skipped"});
            if !has_failed {
                let outcome = self.step(step).await;
                self.tracker.advance(1, name)?;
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
        let outcome = self.tools.call(&step.call, arguments, self.tracker.quiet_call()).await;
        let expects = |code: ErrorCode| {
            step.error.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(&code.to_string()))
        };
        let result = match (outcome, &step.error) {
            (Ok(output), None) => output.structured().into(),
            (Ok(_), Some(code)) => {
                return Err(at(".error")(format!("It succeeded, and {code} was expected.")));
            }
            (Err(CallError::Failed(error)), _) if expects(error.code) => json!(error),
            (Err(CallError::Failed(error)), expected) => {
                let instead = expected.as_ref().map(|code| format!(" {code} was expected."));
                return Err(at("")(format!(
                    "{}: {error}{}",
                    error.code,
                    instead.unwrap_or_default()
                )));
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
