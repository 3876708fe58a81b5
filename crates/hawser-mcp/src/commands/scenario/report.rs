//! A run's report, for a terminal and as JUnit XML.

use std::time::Duration;

use quick_junit::{NonSuccessKind, SerializeError, TestCase, TestCaseStatus, TestSuite};
use serde::Deserialize;
use serde_json::Value;

use crate::terminal::{ALARM, FAINT, GOOD, escape_controls};

/// The result of `run_scenario`, or of importing a zip.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Report {
    pub(super) passed: bool,
    message: String,
    name: Option<String>,
    steps: Vec<Step>,
    pub(super) network: Value,
    adjustments: Vec<Adjustment>,
    #[serde(rename = "importFile")]
    import_file: Option<String>,
}

/// One way in which a network differs from its graph file.
#[derive(Deserialize)]
struct Adjustment {
    message: String,
    count: usize,
    cases: Vec<String>,
}

impl Adjustment {
    fn text(&self) -> String {
        let mut cases: Vec<_> = self.cases.iter().map(|case| escape_controls(case)).collect();
        if self.count > cases.len() {
            cases.push(format!("and {} more", self.count - cases.len()));
        }
        let cases = cases.iter().map(|case| format!("    {FAINT}{case}{FAINT:#}\n"));
        format!("  {}\n{}", self.message, cases.collect::<String>())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Step {
    name: String,
    /// The line in the scenario file, or 0 for a case that is not in it.
    line: u64,
    status: Status,
    milliseconds: u64,
    message: String,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Passed,
    Failed,
    #[default]
    Skipped,
}

impl Report {
    /// The report for a network that came from a zip, and so has no steps.
    pub(super) fn without_steps(message: String, network: Value) -> Self {
        Self { passed: true, message, network, ..Self::default() }
    }

    /// Adds a case that is not a step of the file: its set-up, or the user's command.
    pub(super) fn add_case(&mut self, name: &str, failure: Option<String>) {
        self.steps.push(Step {
            name: name.to_owned(),
            status: if failure.is_some() { Status::Failed } else { Status::Passed },
            message: failure.unwrap_or_default(),
            ..Step::default()
        });
    }

    pub(super) fn text(&self) -> String {
        let line = |step: &Step| {
            let name = escape_controls(&step.name);
            let time = step.milliseconds;
            match step.status {
                Status::Passed => format!("{GOOD}✓{GOOD:#} {name} {FAINT}{time} ms{FAINT:#}\n"),
                Status::Failed => format!("{ALARM}✗{ALARM:#} {name}\n"),
                Status::Skipped => format!("{FAINT}- {name}{FAINT:#}\n"),
            }
        };
        let mut text: String = self.steps.iter().map(line).collect();
        text += &format!("{}\n", escape_controls(&self.message));
        if !self.adjustments.is_empty() {
            text += "Adjusted:\n";
            text.extend(self.adjustments.iter().map(Adjustment::text));
        }
        if let Some(path) = &self.import_file {
            text += &format!("Every name and adjustment is in {}.\n", escape_controls(path));
        }
        text
    }

    /// The JUnit XML for the scenario in `file`.
    pub(super) fn junit(&self, file: &str) -> Result<String, SerializeError> {
        let name = self.name.as_deref().unwrap_or(file);
        let mut suite = TestSuite::new(name);
        suite.add_test_cases(self.steps.iter().map(|step| step.test_case(name, file)));
        quick_junit::Report::unnamed().add_test_suite(suite).to_string()
    }
}

impl Step {
    fn test_case(&self, suite: &str, file: &str) -> TestCase {
        let status = match self.status {
            Status::Passed => TestCaseStatus::success(),
            Status::Skipped => TestCaseStatus::skipped(),
            Status::Failed => {
                let message = match self.line {
                    0 => self.message.clone(),
                    line => format!("line {line}: {}", self.message),
                };
                let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
                // Also as the element's text, since an attribute loses its line breaks when read.
                status.set_message(&message).set_description(&message);
                status
            }
        };
        let mut case = TestCase::new(&self.name, status);
        case.set_classname(suite).set_time(Duration::from_millis(self.milliseconds));
        case.extra.insert("file".into(), file.into());
        case.extra.insert("line".into(), self.line.to_string().into());
        case
    }
}
