//! `hawser doctor`'s checks of a set-up, and its report.

mod entry;
mod services;

use std::fmt::Write as _;

pub(crate) use entry::check_entry;
use serde::{Deserialize, Serialize};
pub(crate) use services::check_services;

use crate::services::{Finding, Status};
use crate::terminal::{ALARM, FAINT, GOOD, STRONG, escape_controls};

/// What `--json` prints.
#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    pub(crate) checks: Vec<Finding>,
}

impl Report {
    pub(crate) fn failures(&self) -> usize {
        self.checks.iter().filter(|finding| finding.status == Status::Failed).count()
    }

    /// One line for each check and each fix, under the name of any entry.
    pub(crate) fn text(&self) -> String {
        let width = self.checks.iter().map(|finding| finding.check.len()).max().unwrap_or(0);
        let indent = " ".repeat("skipped".len() + width + 4);
        let indented = |text: &str| escape_controls(text).replace('\n', &format!("\n{indent}"));
        let mut text = String::new();
        let mut heading = None;
        for finding in &self.checks {
            if let Some(entry) = finding.entry.as_ref().filter(|entry| heading != Some(*entry)) {
                let _ = writeln!(text, "\n{STRONG}{}{STRONG:#}", escape_controls(entry));
                heading = Some(entry);
            }
            let (style, word) = match finding.status {
                Status::Ok => (GOOD, "ok"),
                Status::Failed => (ALARM, "FAILED"),
                Status::Skipped => (FAINT, "skipped"),
            };
            let check = escape_controls(&finding.check);
            let message = indented(&finding.message);
            let _ = writeln!(text, "{style}{word:7}{style:#}  {check:width$}  {message}");
            if let Some(fix) = &finding.fix {
                let _ = writeln!(text, "{indent}{STRONG}Fix:{STRONG:#} {}", indented(fix));
            }
        }
        text
    }
}
