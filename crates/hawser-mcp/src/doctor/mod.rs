//! Checks of a set-up, each by a real read.

mod entry;
mod reads;

use std::fmt::Write as _;

use anstyle::{AnsiColor, Style};
pub(crate) use entry::check_entry;
use hawser_core::ToolError;
pub(crate) use reads::check_services;
use serde::{Deserialize, Serialize};

use crate::terminal::{ALARM, FAINT, STRONG, harmless};

const GOOD: Style = AnsiColor::Green.on_default();

/// What one check found. Its JSON is public, and passes between versions of Hawser.
#[derive(Serialize, Deserialize)]
pub(crate) struct Finding {
    pub(crate) check: String,
    pub(crate) status: Status,
    pub(crate) message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fix: Option<String>,
    /// The client's entry under whose settings it ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) entry: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Ok,
    Failed,
    Skipped,
}

/// What `--json` prints.
#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    pub(crate) checks: Vec<Finding>,
}

impl Finding {
    pub(crate) fn ok(check: &str, message: impl Into<String>) -> Self {
        let (check, message) = (check.to_owned(), message.into());
        Self { check, status: Status::Ok, message, fix: None, entry: None }
    }

    pub(crate) fn failed(check: &str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Failed, fix: Some(fix.into()), ..Self::ok(check, message) }
    }

    fn skipped(check: &str, message: impl Into<String>) -> Self {
        Self { status: Status::Skipped, ..Self::ok(check, message) }
    }

    /// A code's usual hint is for a model in mid-task, so `advice` takes its place. A hint that was
    /// written for this very fault is kept.
    fn of(check: &str, outcome: Result<String, ToolError>, advice: &str) -> Self {
        match outcome {
            Ok(message) => Self::ok(check, message),
            Err(error) if error.recovery_hint == ToolError::new(error.code, "").recovery_hint => {
                Self::failed(check, error.message, advice)
            }
            Err(error) => Self::failed(check, error.message, error.recovery_hint),
        }
    }
}

impl Report {
    pub(crate) fn failures(&self) -> usize {
        self.checks.iter().filter(|finding| finding.status == Status::Failed).count()
    }

    /// One line for each check and each fix, under the name of any entry.
    pub(crate) fn shown(&self) -> String {
        let width = self.checks.iter().map(|finding| finding.check.len()).max().unwrap_or(0);
        let indent = " ".repeat("skipped".len() + width + 4);
        let indented = |text: &str| harmless(text).replace('\n', &format!("\n{indent}"));
        let (mut text, mut heading) = (String::new(), None);
        for finding in &self.checks {
            if let Some(entry) = finding.entry.as_ref().filter(|entry| heading != Some(*entry)) {
                let _ = writeln!(text, "\n{STRONG}{}{STRONG:#}", harmless(entry));
                heading = Some(entry);
            }
            let (style, word) = match finding.status {
                Status::Ok => (GOOD, "ok"),
                Status::Failed => (ALARM, "FAILED"),
                Status::Skipped => (FAINT, "skipped"),
            };
            let (check, message) = (harmless(&finding.check), indented(&finding.message));
            let _ = writeln!(text, "{style}{word:7}{style:#}  {check:width$}  {message}");
            if let Some(fix) = &finding.fix {
                let _ = writeln!(text, "{indent}{STRONG}Fix:{STRONG:#} {}", indented(fix));
            }
        }
        text
    }
}
