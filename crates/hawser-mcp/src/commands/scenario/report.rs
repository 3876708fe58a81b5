//! A run's report, for a terminal and as JUnit XML.

use serde::Deserialize;
use serde_json::Value;

use crate::terminal::{ALARM, FAINT, GOOD, harmless};

#[derive(Default, Deserialize)]
pub(super) struct Report {
    pub(super) passed: bool,
    message: String,
    name: Option<String>,
    steps: Vec<Step>,
    #[serde(default)]
    pub(super) network: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Step {
    name: String,
    line: u64,
    status: String,
    milliseconds: u64,
    message: String,
}

impl Report {
    /// For a network that came from a zip, and so has no steps.
    pub(super) fn without_steps(message: String, network: Value) -> Self {
        Self { passed: true, message, network, ..Self::default() }
    }

    /// Adds something that is not a step of the file: its set-up, or the user's command.
    pub(super) fn add_case(&mut self, name: &str, failure: Option<String>) {
        let status = if failure.is_some() { "failed" } else { "passed" }.to_owned();
        let (name, message) = (name.to_owned(), failure.unwrap_or_default());
        self.steps.push(Step { name, status, message, ..Step::default() });
    }

    pub(super) fn text(&self) -> String {
        let line = |step: &Step| {
            let (name, time) = (harmless(&step.name), step.milliseconds);
            match step.status.as_str() {
                "passed" => format!("{GOOD}✓{GOOD:#} {name} {FAINT}{time} ms{FAINT:#}\n"),
                "failed" => format!("{ALARM}✗{ALARM:#} {name}\n"),
                _ => format!("{FAINT}- {name}{FAINT:#}\n"),
            }
        };
        self.steps.iter().map(line).collect::<String>() + &harmless(&self.message) + "\n"
    }

    pub(super) fn junit(&self, file: &str) -> String {
        let (suite, file) = (escaped(self.name.as_deref().unwrap_or(file)), escaped(file));
        let case = |Step { name, line, status, milliseconds, message }: &Step| {
            let verdict = match status.as_str() {
                "passed" => String::new(),
                "failed" if *line == 0 => format!(r#"<failure message="{}"/>"#, escaped(message)),
                "failed" => format!(r#"<failure message="line {line}: {}"/>"#, escaped(message)),
                _ => "<skipped/>".to_owned(),
            };
            format!(
                "    <testcase classname=\"{suite}\" name=\"{}\" file=\"{file}\" line=\"{line}\" \
                 time=\"{}.{:03}\">{verdict}</testcase>\n",
                escaped(name),
                milliseconds / 1000,
                milliseconds % 1000,
            )
        };
        let count = |status: &str| self.steps.iter().filter(|step| step.status == status).count();
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  \
             <testsuite name=\"{suite}\" tests=\"{}\" failures=\"{}\" skipped=\"{}\">\n{}  \
             </testsuite>\n</testsuites>\n",
            self.steps.len(),
            count("failed"),
            count("skipped"),
            self.steps.iter().map(case).collect::<String>(),
        )
    }
}

/// XML has no way to write most control characters, so they are spelt out.
fn escaped(text: &str) -> String {
    let entities =
        [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;"), ("\n", "&#10;")];
    entities
        .iter()
        .fold(harmless(text), |text, (character, entity)| text.replace(character, entity))
}
