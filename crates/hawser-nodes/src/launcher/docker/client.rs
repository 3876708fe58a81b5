//! The `docker` command.

use std::path::PathBuf;
use std::process::{Output, Stdio};
use std::time::Duration;

use hawser_core::{ErrorCode, ToolError};
use tokio::process::Command;

use crate::launcher::Programs;

const QUESTION_PATIENCE: Duration = Duration::from_secs(30);
/// Enough to download images, or for bitcoind to write out its state.
const WORK_PATIENCE: Duration = Duration::from_secs(30 * 60);
const COMPLAINT_LINES: usize = 4;

/// The version of Compose, if Docker can run containers here.
pub async fn version(programs: &Programs) -> Result<String, ToolError> {
    let client = Client::find(programs)?;
    let compose = client.ask(&["compose", "version", "--short"]).await.map_err(|error| {
        ToolError::invalid_state(format!("Docker has no Compose plugin. {error}"))
            .hint("Install it: https://docs.docker.com/compose/install/.")
    })?;
    client.ask(&["version", "--format", "{{.Server.Version}}"]).await.map_err(|error| {
        ToolError::invalid_state(format!("Docker's engine is not running, or refuses. {error}"))
            .hint("Start Docker, and check that `docker ps` works for this user.")
    })?;
    Ok(compose.trim().trim_start_matches('v').to_owned())
}

pub(super) struct Client(PathBuf);

pub(super) struct Container {
    pub(super) name: String,
    pub(super) has_ended: bool,
    /// In Docker's words, such as `Exited (1) 2 seconds ago`.
    pub(super) status: String,
}

impl Client {
    pub(super) fn find(programs: &Programs) -> Result<Self, ToolError> {
        programs.find("docker")?.map(Self).ok_or_else(|| {
            ToolError::invalid_state("Docker is not installed.").hint(
                "Install Docker with its Compose plugin from https://docs.docker.com/get-docker/, \
                 and have it on the PATH that the lab starts with or under [lab.programs] in \
                 config.toml.",
            )
        })
    }

    /// What a command that should answer at once prints.
    pub(super) async fn ask(&self, arguments: &[&str]) -> Result<String, ToolError> {
        let output = self.run(arguments, QUESTION_PATIENCE).await?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Runs a command that may take minutes.
    pub(super) async fn order(&self, arguments: &[&str]) -> Result<(), ToolError> {
        self.run(arguments, WORK_PATIENCE).await.map(drop)
    }

    /// Running or not.
    pub(super) async fn containers(&self, project: &str) -> Result<Vec<Container>, ToolError> {
        let (filter, format) = (filter(project), "{{.Names}} {{.State}} {{.Status}}");
        let listing = self.ask(&["ps", "--all", "--filter", &filter, "--format", format]).await?;
        let read = |line: &str| {
            let (name, rest) = line.split_once(' ')?;
            let (state, status) = rest.split_once(' ')?;
            let has_ended = matches!(state, "exited" | "dead");
            Some(Container { name: name.to_owned(), has_ended, status: status.to_owned() })
        };
        Ok(listing.lines().filter_map(read).collect())
    }

    pub(super) async fn remove_networks(&self, project: &str) -> Result<(), ToolError> {
        let ids = self.ask(&["network", "ls", "--quiet", "--filter", &filter(project)]).await?;
        for id in ids.split_whitespace() {
            self.order(&["network", "rm", id]).await?;
        }
        Ok(())
    }

    pub(super) async fn log(
        &self,
        container: &str,
        lines: usize,
    ) -> Result<Vec<String>, ToolError> {
        let arguments = ["logs", "--timestamps", "--tail", &lines.to_string(), container];
        let Output { stdout, stderr, .. } = self.run(&arguments, QUESTION_PATIENCE).await?;
        // The container's two streams come apart, and their times put them in order again.
        let streams = [String::from_utf8_lossy(&stdout), String::from_utf8_lossy(&stderr)];
        let stamped = streams.iter().flat_map(|text| text.lines());
        let mut stamped: Vec<_> = stamped.filter_map(|line| line.split_once(' ')).collect();
        stamped.sort_by_key(|(time, _)| *time);
        Ok(stamped.into_iter().map(|(_, line)| line.to_owned()).collect())
    }

    async fn run(&self, arguments: &[&str], poller: Duration) -> Result<Output, ToolError> {
        let mut command = Command::new(&self.0);
        command.args(arguments).stdin(Stdio::null()).kill_on_drop(true);
        let cause = match tokio::time::timeout(poller, command.output()).await {
            Ok(Ok(output)) if output.status.success() => return Ok(output),
            Ok(Ok(output)) => complaint(&output),
            Ok(Err(cause)) => cause.to_string(),
            Err(_) => format!("it did not finish in {} s", poller.as_secs()),
        };
        let verb = arguments.first().unwrap_or(&"");
        let message = format!("docker {verb} failed: {:.800}.", cause.trim_end_matches('.'));
        Err(ToolError::new(ErrorCode::Unavailable, message)
            .hint("`hawser doctor` checks that Docker works."))
    }
}

fn filter(project: &str) -> String {
    format!("label=com.docker.compose.project={project}")
}

/// Compose reports its progress first, and the cause last.
fn complaint(output: &Output) -> String {
    let said = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
    let said = String::from_utf8_lossy(said);
    let lines: Vec<_> = said.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    match lines.len() {
        0 => output.status.to_string(),
        count => lines[count.saturating_sub(COMPLAINT_LINES)..].join(" "),
    }
}
