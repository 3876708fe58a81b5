//! `hawser lab run`.

use std::path::PathBuf;

use hawser_core::Call;
use hawser_lightning::Backend;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use super::Failure;
use super::lab::{call, catalogue};
use crate::config::Config;
use crate::terminal::{self, ALARM, FAINT, GOOD, ProgressLine, harmless};
use crate::{platform, services};

#[derive(clap::Args)]
pub(super) struct Run {
    /// The scenario, in YAML
    file: String,
    /// Leave the network running afterwards
    #[arg(long)]
    keep: bool,
    /// Also write a JUnit XML report to this file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// A command to run against the network once the steps have passed. It gives the exit code
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

#[derive(Deserialize)]
struct Report {
    passed: bool,
    message: String,
    name: Option<String>,
    steps: Vec<Step>,
    #[serde(default)]
    network: Value,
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

impl Run {
    pub(super) async fn run(self, config: &Config) -> Result<String, Failure> {
        let lab = catalogue(Backend::Process(services::lab_client(config).into()))?;
        // From here on a signal does not end this process, so the network is always cleaned up.
        let (stop, cancellation) = (platform::stop_signal()?, CancellationToken::new());
        let (line, stopped) = (ProgressLine::new(), cancellation.clone());
        tokio::spawn(async move {
            stop.await;
            stopped.cancel();
        });
        let progress = Call::new(cancellation.clone()).on_progress(move |step| line.show(&step));
        let arguments = json!({"path": self.file, "keep": self.keep || !self.command.is_empty()});
        let outcome = call(&lab, "run_scenario", arguments, progress).await;
        line.clear();
        let report: Report = serde_json::from_value(outcome?).map_err(std::io::Error::from)?;

        let code = self.conclude(&report, config, &cancellation).await;
        let id = &report.network["id"];
        if self.keep {
            terminal::print(&format!("Network {id} is still running.\n"))?;
        } else if !id.is_null() {
            call(&lab, "delete_network", json!({"networkId": id}), Call::default()).await?;
        }
        match code? {
            0 => Ok(String::new()),
            code => Err(Failure::Exit(code)),
        }
    }

    /// Reports, runs the user's command if there is one, and gives the exit code.
    async fn conclude(
        &self,
        report: &Report,
        config: &Config,
        stop: &CancellationToken,
    ) -> Result<u8, Failure> {
        terminal::print(&report.text())?;
        let failed = |what: String| move |cause| std::io::Error::other(format!("{what}: {cause}."));
        if let Some(path) = &self.junit {
            let unwritten = failed(format!("Could not write {}", path.display()));
            std::fs::write(path, report.junit(&self.file)).map_err(unwritten)?;
        }
        let Some((program, arguments)) = self.command.split_first().filter(|_| report.passed)
        else {
            return Ok(u8::from(!report.passed));
        };
        let mut command = Command::new(program);
        command.args(arguments).env("HAWSER_HOME", &config.home).envs(variables(&report.network));
        let mut child = command
            .kill_on_drop(true)
            .spawn()
            .map_err(failed(format!("Could not run {program}")))?;
        let status = stop.run_until_cancelled(child.wait()).await.transpose()?;
        Ok(status.and_then(|status| u8::try_from(status.code()?).ok()).unwrap_or(1))
    }
}

/// `HAWSER_NETWORK_ID`, and for each node such as `HAWSER_BACKEND1_RPC_PORT`.
fn variables(network: &Value) -> Vec<(String, String)> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let mut facts = vec![("network_id".to_owned(), text(&network["id"]))];
    let kinds = network["nodes"].as_object().into_iter().flat_map(|kinds| kinds.values());
    for node in kinds.filter_map(Value::as_array).flatten() {
        for (field, suffix) in [("ports", "_port"), ("credentials", "")] {
            let entries = node[field].as_object().into_iter().flatten();
            facts.extend(entries.map(|(key, value)| {
                (format!("{}_{key}{suffix}", text(&node["name"])), text(value))
            }));
        }
    }
    let variable = |fact: &str| format!("HAWSER_{}", fact.to_uppercase().replace('-', "_"));
    facts.into_iter().map(|(fact, value)| (variable(&fact), value)).collect()
}

impl Report {
    fn text(&self) -> String {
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

    fn junit(&self, file: &str) -> String {
        let (suite, file) = (escaped(self.name.as_deref().unwrap_or(file)), escaped(file));
        let case = |Step { name, line, status, milliseconds, message }: &Step| {
            let verdict = match status.as_str() {
                "passed" => String::new(),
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
