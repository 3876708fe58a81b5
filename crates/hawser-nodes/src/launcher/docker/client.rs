//! The `docker` command.

use std::path::PathBuf;
use std::process::{Output, Stdio};
use std::time::Duration;

use hawser_core::{ErrorCode, ToolError};
use tokio::process::Command;

use crate::launcher::Programs;

const QUERY_TIMEOUT: Duration = Duration::from_secs(30);
/// The time allowed for downloading images, or for bitcoind to write out its state.
const WORK_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const ERROR_LINES: usize = 4;

/// The version of Compose, if Docker can run containers here.
pub(crate) async fn version(programs: &Programs) -> Result<String, ToolError> {
    let client = Client::find(programs)?;
    let compose = client.query(&["compose", "version", "--short"]).await.map_err(|error| {
        ToolError::invalid_state(format!("Docker has no Compose plugin. {error}"))
            .hint("Install it: https://docs.docker.com/compose/install/.")
    })?;
    client.query(&["version", "--format", "{{.Server.Version}}"]).await.map_err(|error| {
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

    /// Runs a command that should answer at once, and gives what it prints.
    pub(super) async fn query(&self, arguments: &[&str]) -> Result<String, ToolError> {
        let output = self.run(arguments, QUERY_TIMEOUT).await?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Runs a command that may take minutes.
    pub(super) async fn execute(&self, arguments: &[&str]) -> Result<(), ToolError> {
        self.run(arguments, WORK_TIMEOUT).await.map(drop)
    }

    /// The project's containers, running or not.
    pub(super) async fn containers(&self, project: &str) -> Result<Vec<Container>, ToolError> {
        let filter = filter(project);
        let format = "{{.Names}} {{.State}} {{.Status}}";
        let listing = self.query(&["ps", "--all", "--filter", &filter, "--format", format]).await?;
        let read = |line: &str| {
            let (name, rest) = line.split_once(' ')?;
            let (state, status) = rest.split_once(' ')?;
            let has_ended = matches!(state, "exited" | "dead");
            Some(Container { name: name.to_owned(), has_ended, status: status.to_owned() })
        };
        Ok(listing.lines().filter_map(read).collect())
    }

    pub(super) async fn remove_networks(&self, project: &str) -> Result<(), ToolError> {
        let ids = self.query(&["network", "ls", "--quiet", "--filter", &filter(project)]).await?;
        for id in ids.split_whitespace() {
            self.execute(&["network", "rm", id]).await?;
        }
        Ok(())
    }

    pub(super) async fn log(
        &self,
        container: &str,
        lines: usize,
    ) -> Result<Vec<String>, ToolError> {
        let arguments = ["logs", "--timestamps", "--tail", &lines.to_string(), container];
        let Output { stdout, stderr, .. } = self.run(&arguments, QUERY_TIMEOUT).await?;
        // The container's two streams come apart, and their times put them in order again.
        let streams = [String::from_utf8_lossy(&stdout), String::from_utf8_lossy(&stderr)];
        let stamped = streams.iter().flat_map(|text| text.lines());
        let mut stamped: Vec<_> = stamped.filter_map(|line| line.split_once(' ')).collect();
        stamped.sort_by_key(|(time, _)| *time);
        Ok(stamped.into_iter().map(|(_, line)| line.to_owned()).collect())
    }

    async fn run(&self, arguments: &[&str], timeout: Duration) -> Result<Output, ToolError> {
        let mut command = Command::new(&self.0);
        command.args(arguments).stdin(Stdio::null()).kill_on_drop(true);
        let cause = match tokio::time::timeout(timeout, command.output()).await {
            Ok(Ok(output)) if output.status.success() => return Ok(output),
            Ok(Ok(output)) => error_text(&output),
            Ok(Err(cause)) => cause.to_string(),
            Err(_) => format!("it did not finish in {} s", timeout.as_secs()),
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

/// The last lines that a failed command printed. Compose reports its progress first, and the cause
/// last.
fn error_text(output: &Output) -> String {
    let printed = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
    let printed = String::from_utf8_lossy(printed);
    let lines: Vec<_> = printed.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    match lines.len() {
        0 => output.status.to_string(),
        count => lines[count.saturating_sub(ERROR_LINES)..].join(" "),
    }
}
