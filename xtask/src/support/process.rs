//! Running a command to its end.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// Ways to run a [`Command`] in which a failing exit is an error that names it.
pub trait Run {
    /// Runs it with its output shown.
    fn run(&mut self) -> Result<()>;

    /// Runs it and gives its standard output, which a failure includes. Standard error is shown.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.stdin(Stdio::null()).status().with_context(|| cannot_start(self))?;
        ensure!(status.success(), "`{}` failed ({status})", summary(self));
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output = self.stderr(Stdio::inherit()).output().with_context(|| cannot_start(self))?;
        let status = output.status;
        let text = String::from_utf8_lossy(&output.stdout);
        ensure!(status.success(), "`{}` failed ({status})\n{text}", summary(self));
        Ok(text.into_owned())
    }
}

pub(super) fn cannot_start(command: &Command) -> String {
    format!("cannot start {}", command.get_program().display())
}

/// The program and its first arguments.
fn summary(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args().take(4));
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}

/// Keeps from `command` every inherited variable whose name starts with one of `prefixes`.
pub(super) fn remove_variables(command: &mut Command, prefixes: &[&str]) {
    for (name, _) in std::env::vars_os() {
        if prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
}
