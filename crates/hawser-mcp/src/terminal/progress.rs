//! One line on a terminal's stderr that follows a long call.

use std::io::IsTerminal;

use hawser_core::Progress;

use super::{FAINT, escape_controls, print_to_stderr};

/// A line that wraps cannot be overwritten, so it stays short.
const WIDTH: usize = 72;

/// Does nothing unless stderr is a terminal.
#[derive(Clone, Copy)]
pub(crate) struct ProgressLine {
    is_visible: bool,
}

impl ProgressLine {
    pub(crate) fn new() -> Self {
        Self { is_visible: std::io::stderr().is_terminal() }
    }

    pub(crate) fn show(self, progress: &Progress) {
        self.say(&format!("[{}/{}] {}", progress.done, progress.total, progress.message));
    }

    /// Overwrites with spaces, which also works where escape codes are turned off.
    pub(crate) fn say(self, text: &str) {
        if self.is_visible {
            let text = escape_controls(text).replace('\n', " ");
            print_to_stderr(&format!("\r{FAINT}{text:WIDTH$.WIDTH$}{FAINT:#}\r"));
        }
    }

    pub(crate) fn clear(self) {
        self.say("");
    }
}
