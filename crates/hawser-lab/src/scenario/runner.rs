//! Running a scenario's steps, and reporting on each.

use std::time::Instant;

use hawser_core::{CallError, Catalogue, ErrorCode, Grant, ToolError};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::file::Step;
use super::yaml::Lines;
use super::{expectation, variables};
use crate::progress::ProgressTracker;

/// What came of one step.
#[derive(Serialize, JsonSchema)]
pub(super) struct StepReport {
    /// Its label, or else its tool's name.
    name: String,
    /// Where it starts in the file, or for a failure where the part that failed does.
    pub(super) line: usize,
    status: StepStatus,
    /// How long it took, unless it was skipped.
    milliseconds: Option<u64>,
    /// Why it failed.
    pub(super) message: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum StepStatus {
    Passed,
    Failed,
    Skipped,
}

/// Why a step failed.
struct StepFailure {
    /// The path, within the step, of what failed.
    path: String,
    message: String,
}

fn failed_at(path: &str) -> impl FnOnce(String) -> StepFailure {
    move |message| StepFailure { path: path.to_owned(), message }
}

pub(super) struct Runner {
    /// The tools that steps may call.
    pub(super) tools: Catalogue,
    pub(super) grant: Grant,
    pub(super) network_id: u32,
    /// An object with a field for each variable.
    pub(super) variables: Value,
    pub(super) progress: ProgressTracker,
}

impl Runner {
    /// Runs `steps` in order. Those after a failure are skipped.
    pub(super) async fn run(
        &mut self,
        steps: &[Step],
        lines: &Lines,
    ) -> Result<Vec<StepReport>, ToolError> {
        let mut reports = Vec::new();
        let mut has_failed = false;
        for (index, step) in steps.iter().enumerate() {
            let line_of = |path: &str| lines.of(&format!("steps[{index}]{path}"));
            let mut report = StepReport {
                name: step.name.clone().unwrap_or_else(|| step.call.clone()),
                line: line_of(""),
                status: StepStatus::Skipped,
                milliseconds: None,
                message: None,
            };
            if !has_failed {
                let start = Instant::now();
                let outcome = self.run_step(step).await;
                self.progress.advance(1, &report.name)?;
                report.milliseconds = start.elapsed().as_millis().try_into().ok();
                report.status = StepStatus::Passed;
                if let Err(StepFailure { path, message }) = outcome {
                    has_failed = true;
                    report.status = StepStatus::Failed;
                    report.line = line_of(&path);
                    report.message = Some(message);
                }
            }
            reports.push(report);
        }
        Ok(reports)
    }

    async fn run_step(&mut self, step: &Step) -> Result<(), StepFailure> {
        let mut arguments = variables::fill(&step.with.clone().into(), &self.variables)
            .map_err(failed_at(".with"))?;
        arguments["networkId"] = self.network_id.into();
        let call = self.progress.quiet_call().with_grant(self.grant.clone());
        let outcome = self.tools.call(&step.call, arguments, call).await;
        let expects = |code: ErrorCode| {
            step.error.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(&code.to_string()))
        };
        let result = match (outcome, &step.error) {
            (Ok(output), None) => output.structured().into(),
            (Ok(_), Some(code)) => {
                return Err(failed_at(".error")(format!("It succeeded, and {code} was expected.")));
            }
            (Err(CallError::Failed(error)), _) if expects(error.code) => json!(error),
            (Err(CallError::Failed(error)), expected) => {
                let instead = expected.as_ref().map(|code| format!(" {code} was expected."));
                let message = format!("{}: {error}{}", error.code, instead.unwrap_or_default());
                return Err(failed_at("")(message));
            }
            (Err(unknown), _) => return Err(failed_at("")(unknown.to_string())),
        };
        for (path, wanted) in &step.expect {
            (variables::fill(wanted, &self.variables))
                .and_then(|wanted| expectation::check(&result, path, &wanted))
                .map_err(failed_at(&format!(".expect.{path}")))?;
        }
        if let Some(name) = &step.variable {
            self.variables[name] = result;
        }
        Ok(())
    }
}
