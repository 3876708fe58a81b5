//! `hawser lab run`.

mod report;

use std::io::{self, Read};
use std::path::PathBuf;

use hawser_core::{Call, Catalogue, ErrorCode, ToolError, environment};
use serde_json::{Value, json};
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use self::report::Report;
use super::Failure;
use super::lab::shared_lab;
use crate::config::Config;
use crate::connection::record::Network;
use crate::connection::{call, variables};
use crate::platform;
use crate::terminal::{self, ProgressLine};

#[derive(clap::Args)]
pub(super) struct Run {
    /// A scenario in YAML, a zip from Polar or Hawser, LND's describegraph output, a SimLN file
    /// or Polar's networks.json
    file: String,
    /// Which network of a networks.json, by name or id
    #[arg(long, value_name = "NAME")]
    network: Option<String>,
    /// Leave the network running afterwards
    #[arg(long)]
    keep: bool,
    /// Also write a JUnit XML report to this file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Have daemons listen on every interface, for an app in a container
    #[arg(long)]
    expose_ports: bool,
    /// Run a zip's own images and commands, and not the default ones
    #[arg(long)]
    keep_custom: bool,
    /// What runs the daemons of Polar's zip
    #[arg(long, value_parser = ["process", "docker"])]
    launcher: Option<String>,
    /// Rebuild the nodes and channel balances of Polar's zip on built-in nodes
    #[arg(long)]
    rebuild: bool,
    /// A command to run against the network once the steps have passed. It gives the exit code
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

fn read_report(result: Value) -> Result<Report, ToolError> {
    serde_json::from_value(result).map_err(|cause| ToolError::internal(cause.to_string()))
}

impl Run {
    pub(super) async fn run(self, config: &Config) -> Result<String, Failure> {
        let lab = shared_lab(config)?;
        // From here on a signal does not end this process, so the network is always cleaned up.
        let stop = platform::stop_signal()?;
        let hang_up = platform::hang_up()?;
        let line = ProgressLine::new();
        let cancellation = CancellationToken::new();
        let stopped = cancellation.clone();
        tokio::spawn(async move {
            tokio::select! { () = stop => {}, () = hang_up => {} }
            stopped.cancel();
        });
        let progress = Call::new(cancellation.clone()).on_progress(move |step| line.show(&step));
        let outcome = match self.is_zip() {
            true => self.start_zip(&lab, progress).await,
            false => self.run_scenario(&lab, progress).await,
        };
        line.clear();
        let mut report = outcome.inspect_err(|error| {
            // Written so that an earlier run's report is not taken for this one's.
            let mut report = Report::default();
            report.add_case("set-up", Some(error.message.clone()));
            self.write_junit(&report).ok();
        })?;

        let code = self.run_command(&lab, &mut report, config, &cancellation).await;
        let written = self.write_junit(&report);
        if self.keep {
            terminal::print(&format!("Network {} is still running.\n", report.network["id"]))?;
        } else if !report.network.is_null() {
            remove(&lab, &report.network).await?;
        }
        match written.and(code)? {
            0 => Ok(String::new()),
            code => Err(Failure::Exit(code)),
        }
    }

    fn is_zip(&self) -> bool {
        let mut start = [0; 4];
        let path = environment::absolute_path(&self.file).ok().filter(|path| path.is_file());
        let file = path.and_then(|path| std::fs::File::open(path).ok());
        file.is_some_and(|mut file| file.read_exact(&mut start).is_ok()) && start == *b"PK\x03\x04"
    }

    async fn run_scenario(&self, lab: &Catalogue, progress: Call) -> Result<Report, ToolError> {
        if self.launcher.is_some() || self.rebuild {
            return Err(ToolError::validation("--launcher and --rebuild are for Polar's zips."));
        }
        let keep = self.keep || !self.command.is_empty();
        let arguments = json!({
            "path": self.file,
            "network": self.network,
            "keep": keep,
            "exposePorts": self.expose_ports,
        });
        read_report(call(lab, "run_scenario", arguments, progress).await?)
    }

    async fn start_zip(&self, lab: &Catalogue, progress: Call) -> Result<Report, ToolError> {
        let arguments = json!({
            "path": self.file,
            "keepCustom": self.keep_custom,
            "network": self.network,
            "launcher": self.launcher,
            "rebuild": self.rebuild,
        });
        let imported = call(lab, "import_network_from_zip", arguments, Call::default()).await?;
        let imported = read_report(imported)?;
        // Before the start, which may fail for a version that the import has warned of.
        terminal::print(&imported.text()).ok();
        let arguments =
            json!({"networkId": imported.network["id"], "exposePorts": self.expose_ports});
        match call(lab, "start_network", arguments, progress).await {
            Ok(mut started) => {
                let message = started["message"].as_str().unwrap_or_default().to_owned();
                Ok(Report::without_steps(message, started["network"].take()))
            }
            Err(error) => remove(lab, &imported.network).await.and(Err(error)),
        }
    }

    /// Prints the report, runs the user's command if there is one, and gives the exit code.
    async fn run_command(
        &self,
        lab: &Catalogue,
        report: &mut Report,
        config: &Config,
        stop: &CancellationToken,
    ) -> io::Result<u8> {
        terminal::print(&report.text())?;
        let Some((program, arguments)) = self.command.split_first().filter(|_| report.passed)
        else {
            return Ok(u8::from(!report.passed));
        };
        let mut command = Command::new(program);
        command.args(arguments);
        let ended = async {
            let id = serde_json::from_value(report.network["id"].clone())?;
            let network = Network::read(lab, id).await.map_err(io::Error::other)?;
            command.envs(variables::of(&network, &config.home));
            let mut child = command.kill_on_drop(true).spawn()?;
            let status = stop.run_until_cancelled(child.wait()).await.transpose()?;
            Ok(status.and_then(|status| u8::try_from(status.code()?).ok()).unwrap_or(1))
        };
        let code = (ended.await).map_err(|cause: io::Error| {
            io::Error::other(format!("Could not run {program}: {cause}."))
        });
        let failure = match &code {
            Ok(0) => None,
            Ok(code) => Some(format!("It exited with {code}.")),
            Err(cause) => Some(cause.to_string()),
        };
        report.add_case(program, failure);
        code
    }

    fn write_junit(&self, report: &Report) -> io::Result<()> {
        let Some(path) = &self.junit else { return Ok(()) };
        let xml = report.junit(&self.file).map_err(io::Error::other)?;
        std::fs::write(path, xml).map_err(|cause| {
            io::Error::other(format!("Could not write {}: {cause}.", path.display()))
        })
    }
}

/// Deletes `network`, unless it is gone already: its id may then be another's.
async fn remove(lab: &Catalogue, network: &Value) -> Result<(), ToolError> {
    let id = json!({"networkId": network["id"]});
    let now = match call(lab, "list_networks", id.clone(), Call::default()).await {
        Err(error) if error.code == ErrorCode::NotFound => return Ok(()),
        listed => listed?["networks"][0].take(),
    };
    let is_same = |field: &str| now[field] == network[field];
    if is_same("description") && (is_same("name") || now["description"] != "") {
        call(lab, "delete_network", id, Call::default()).await?;
    }
    Ok(())
}
