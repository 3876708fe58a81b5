//! Daemons as processes on this machine.

mod arguments;
mod bitcoin_cli;
mod bitcoind;
mod core_lightning;
mod eclair;
mod installed;
mod output;
mod watchdog;

use std::collections::HashMap;
use std::process::Stdio;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::join_all;
use hawser_core::{ToolError, environment};
use parking_lot::Mutex;
use tokio::process::{Child, Command};
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use self::bitcoin_cli::bitcoin_cli;
pub use self::installed::version;
pub(super) use self::installed::{program, program_name};
pub use self::watchdog::keep;
use super::{Deployment, Launcher};
use crate::databases;
use crate::spec::{Key, NodeSpec, Protocol};

/// How long a daemon has to stop in good order before it is killed.
const STOP_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone, PartialEq)]
enum ProcessState {
    Running,
    Stopped,
    Crashed(String),
}

struct Process {
    /// Stops the daemon when dropped.
    _stop_on_drop: DropGuard,
    state: watch::Receiver<ProcessState>,
}

/// The daemons of one network.
#[derive(Default)]
pub struct Processes(Mutex<HashMap<Key, Process>>);

impl Processes {
    fn spawn(deployment: &Deployment, node: &NodeSpec) -> Result<Child, ToolError> {
        let program = program(&deployment.programs, node.implementation)?;
        let folder = node.folder(&deployment.folder);
        let failed = |cause| ToolError::file(&folder, cause);
        environment::create_private_folder(&folder).map_err(failed)?;
        databases::lnd::create_wallet(&deployment.folder, node)?;
        let log = output::begin(&folder).map_err(failed)?;
        let watchdog = deployment.programs.hawser().unwrap_or(&program);
        Command::new(watchdog)
            .args(["lab", "keep", &std::process::id().to_string()])
            .arg(&program)
            .arg("--")
            .args(arguments::of(deployment, node)?)
            // So that it neither reads nor writes the user's own ~/.lnd and the like.
            .env("HOME", &folder)
            // Python runs code that it finds under HOME, which may have come in a zip. Some of
            // Core Lightning's own plugins are in Python.
            .env("PYTHONNOUSERSITE", "1")
            .current_dir(&folder)
            .stdin(Stdio::piped())
            .stdout(log.try_clone().map_err(failed)?)
            .stderr(log)
            .kill_on_drop(true)
            .spawn()
            .map_err(|cause| {
                ToolError::invalid_state(format!("{} does not run: {cause}.", watchdog.display()))
                    .hint("If Hawser was moved or replaced, run `hawser lab stop` and call again.")
            })
    }
}

/// Waits for a daemon to exit, stops it when `stop` is cancelled, and publishes how it ended.
async fn supervise(mut child: Child, stop: CancellationToken, state: watch::Sender<ProcessState>) {
    // Waiting would close its stdin, which the watchdog takes for the lab's death.
    let mut stdin = child.stdin.take();
    let last = match stop.run_until_cancelled(child.wait()).await {
        Some(status) => {
            ProcessState::Crashed(status.map_or_else(|it| it.to_string(), |it| it.to_string()))
        }
        None => {
            if let Some(stdin) = &mut stdin {
                watchdog::ask_to_stop(&mut child, stdin).await;
            }
            if tokio::time::timeout(STOP_TIMEOUT, child.wait()).await.is_err() {
                drop(stdin);
                watchdog::kill(&mut child).await;
            }
            ProcessState::Stopped
        }
    };
    state.send_replace(last);
}

async fn wait_for_exit(mut state: watch::Receiver<ProcessState>) -> ProcessState {
    state
        .wait_for(|state| *state != ProcessState::Running)
        .await
        .map_or(ProcessState::Stopped, |state| state.clone())
}

#[async_trait]
impl Launcher for Processes {
    async fn launch(&self, deployment: &Deployment, nodes: &[&NodeSpec]) -> Result<(), ToolError> {
        for node in nodes {
            let stop = CancellationToken::new();
            let (sender, state) = watch::channel(ProcessState::Running);
            // One that cannot be spawned fails alone, as one that exits at once does.
            match Self::spawn(deployment, node) {
                Ok(child) => drop(tokio::spawn(supervise(child, stop.clone(), sender))),
                Err(error) => drop(sender.send_replace(ProcessState::Crashed(error.message))),
            }
            self.0.lock().insert(node.key(), Process { _stop_on_drop: stop.drop_guard(), state });
        }
        Ok(())
    }

    async fn stop(&self, _: &Deployment, nodes: &[&NodeSpec]) -> Result<(), ToolError> {
        let processes = nodes.iter().filter_map(|node| self.0.lock().remove(&node.key()));
        join_all(processes.map(|process| wait_for_exit(process.state.clone()))).await;
        Ok(())
    }

    async fn crash(&self, _: &Deployment, node: &NodeSpec) -> Option<String> {
        let state = self.0.lock().get(&node.key())?.state.clone();
        if let ProcessState::Crashed(how) = wait_for_exit(state).await { Some(how) } else { None }
    }

    async fn log(&self, deployment: &Deployment, node: &NodeSpec, lines: usize) -> Vec<String> {
        output::tail(&node.folder(&deployment.folder), lines).unwrap_or_default()
    }

    async fn issue_rune(
        &self,
        deployment: &Deployment,
        node: &NodeSpec,
    ) -> Result<String, ToolError> {
        core_lightning::issue_rune(deployment, node).await
    }

    fn address(&self, node: &NodeSpec, protocol: Protocol) -> Result<String, ToolError> {
        arguments::on_loopback(node, protocol)
    }
}
