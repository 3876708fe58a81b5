//! Runs a program of the user's, with JSON on its standard input.

use std::process::Stdio;
use std::time::Duration;

use hawser_core::{ErrorCode, ToolError, environment};
use serde::Serialize;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::Result;
use crate::settings::{CREDENTIALS, Program};

/// How much of what a failed program said is passed on.
const MAX_COMPLAINT_CHARS: usize = 500;

impl Program {
    /// Gives what the program printed. It is ended after `timeout`. `role` names it in errors.
    pub(super) async fn run(
        &self,
        role: &str,
        input: &impl Serialize,
        timeout: Duration,
    ) -> Result<Vec<u8>> {
        let failure = |problem: String| {
            ToolError::new(ErrorCode::Unavailable, format!("The {role} {problem}"))
        };
        let output = tokio::time::timeout(timeout, self.output(input)).await;
        let output = output
            .map_err(|_| failure(format!("did not finish within {timeout:?}.")))?
            .map_err(|cause| failure(format!("'{}' cannot be run: {cause}.", self.path)))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let said: String = said.trim().chars().take(MAX_COMPLAINT_CHARS).collect();
            return Err(failure(format!("ended with {}. {said}", output.status).trim().to_owned()));
        }
        Ok(output.stdout)
    }

    async fn output(&self, input: &impl Serialize) -> std::io::Result<std::process::Output> {
        let mut command = match self.path.starts_with('~') {
            true => Command::new(environment::absolute_path(&self.path)?),
            false => Command::new(&self.path),
        };
        for credential in CREDENTIALS {
            command.env_remove(credential);
        }
        command.args(&self.arguments).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let line = serde_json::to_string(input)? + "\n";
        let stdin = child.stdin.take();
        let feed = async move {
            // A program that does not read its input may still have done its job.
            if let Some(mut stdin) = stdin {
                drop(stdin.write_all(line.as_bytes()).await);
            }
        };
        tokio::join!(feed, child.wait_with_output()).1
    }
}
