//! How a command ends badly: what it prints, where, and its exit code.

use std::fmt::Display;
use std::io;
use std::process::ExitCode;

use hawser_core::ToolError;

use crate::terminal::{self, ALARM, FAINT, escape_controls};

#[derive(Debug)]
pub(super) enum Failure {
    /// The command line or the configuration is wrong, and nothing was tried.
    Usage(String),
    /// The work failed. With `as_json` a program is reading stdout, and gets the envelope there.
    Tool { error: ToolError, as_json: bool },
    /// The system refused something that the command needs.
    System(io::Error),
    /// Everything has been said, and only the exit code is left.
    Exit(u8),
}

impl Failure {
    pub(super) fn usage(problem: impl Display) -> Self {
        Self::Usage(problem.to_string())
    }

    pub(super) fn report(self) -> ExitCode {
        let (stdout, stderr, code) = self.output();
        drop(terminal::print(&stdout));
        terminal::print_to_stderr(&stderr);
        code.into()
    }

    /// The text for stdout, the text for stderr and the exit code.
    pub(super) fn output(&self) -> (String, String, u8) {
        let error_line = |text: &str| format!("{ALARM}error:{ALARM:#} {}\n", escape_controls(text));
        match self {
            Self::Usage(problem) => (String::new(), error_line(problem), 2),
            Self::Exit(code) => (String::new(), String::new(), *code),
            Self::System(cause) => (String::new(), error_line(&cause.to_string()), 1),
            Self::Tool { error, as_json: true } => {
                (terminal::json(&error.envelope()), String::new(), 1)
            }
            Self::Tool { error, as_json: false } => {
                let hint = escape_controls(&error.recovery_hint);
                let advice = format!("{FAINT}{}:{FAINT:#} {hint}\n", error.code);
                (String::new(), error_line(&error.message) + &advice, 1)
            }
        }
    }
}

impl From<io::Error> for Failure {
    fn from(cause: io::Error) -> Self {
        Self::System(cause)
    }
}

impl From<ToolError> for Failure {
    fn from(error: ToolError) -> Self {
        Self::Tool { error, as_json: false }
    }
}
