//! `hawser lab`.

mod env;
mod exec;
mod fixtures;
mod graph;
mod logs;

use std::ffi::OsString;

use hawser_core::{Catalogue, Naming, Selection, ToolError};
use hawser_lab::{Backend, LabStatus};
use serde_json::json;

use super::Failure;
use crate::config::Config;
use crate::{platform, services, terminal};

#[derive(clap::Subcommand)]
pub(super) enum Lab {
    /// Start the lab process now, and keep it running while idle
    Start {
        /// Also serve Polar's bridge, which has no token, on this loopback port (0: any free one)
        #[arg(long, value_name = "PORT")]
        bridge: Option<u16>,
    },
    /// Stop the lab process once its calls have finished. Networks resume at the next call
    Stop,
    /// Say whether the lab process is running
    Status {
        /// Print JSON, with `running`, `stopping`, `pid` and `bridge_port`
        #[arg(long)]
        json: bool,
    },
    /// Build a scenario's network, run its steps and check what they expect
    Run(super::scenario::Run),
    /// Print the variables that tell an app where a network's nodes are, and their credentials
    Env(env::Env),
    /// Run a command, such as lncli, pointed at one node
    Exec(exec::Exec),
    /// Print a node's log
    Logs(logs::Logs),
    /// Print a picture of a network, as SVG
    Graph {
        /// The network's id or name
        network: String,
        /// Print a Mermaid diagram instead
        #[arg(long)]
        mermaid: bool,
    },
    /// Serve a temporary lab to one test process. The test fixtures run this themselves
    #[command(hide = true)]
    Fixtures,
    /// Be the lab process. Clients run this themselves
    #[command(hide = true)]
    Host,
    /// Run a daemon for as long as the lab lives. The lab runs this itself
    #[command(hide = true)]
    Keep {
        lab: u32,
        program: OsString,
        #[arg(last = true)]
        arguments: Vec<OsString>,
    },
}

impl Lab {
    pub(super) async fn run(self, config: &Config) -> Result<String, Failure> {
        let client = services::lab::client(config);
        Ok(match self {
            Self::Start { bridge: None } => describe(&client.start().await?),
            Self::Start { bridge: Some(port) } => describe(&client.open_bridge(port).await?),
            Self::Status { json: false } => describe(&client.status().await?),
            Self::Status { json: true } => terminal::json(&json!(client.status().await?)),
            Self::Stop => match client.stop().await?.pid {
                Some(pid) => format!("Stopped the lab (process {pid}).\n"),
                None => describe(&LabStatus::default()),
            },
            Self::Run(run) => run.run(config).await?,
            Self::Env(env) => env.run(&shared_lab(config)?, &config.home).await?,
            Self::Exec(exec) => exec.run(&shared_lab(config)?, &config.home).await?,
            Self::Logs(logs) => logs.run(&shared_lab(config)?).await?,
            Self::Graph { network, mermaid } => {
                graph::draw(&shared_lab(config)?, &network, mermaid).await?
            }
            Self::Fixtures => fixtures::serve().await?,
            Self::Host => {
                let stop = platform::stop_signal()?;
                let programs = services::lab::programs();
                hawser_lab::host(&config.home, config.lab.idle_limit(), programs, stop).await?;
                String::new()
            }
            Self::Keep { lab, program, arguments } => {
                match hawser_lab::keep(lab, &program, &arguments).await? {
                    0 => String::new(),
                    code => return Err(Failure::Exit(code)),
                }
            }
        })
    }
}

fn describe(status: &LabStatus) -> String {
    match (status.pid, &status.version) {
        (Some(pid), _) if status.stopping => {
            format!("The lab is stopping (process {pid}), once its calls have finished.\n")
        }
        (Some(pid), Some(version)) => {
            let bridge = |port| format!("Polar's bridge is open at http://localhost:{port}.\n");
            let bridge = status.bridge_port.map(bridge).unwrap_or_default();
            format!("The lab is running (process {pid}, Hawser {version}).\n{bridge}")
        }
        _ => "The lab is not running.\n".to_owned(),
    }
}

/// The lab's tools, for a command that calls them itself.
pub(super) fn catalogue(backend: Backend) -> Result<Catalogue, ToolError> {
    Catalogue::new(vec![hawser_lab::service(backend)], Naming::Bare, &Selection::default())
}

/// The tools of the lab process that all clients of the configured home share.
pub(super) fn shared_lab(config: &Config) -> Result<Catalogue, ToolError> {
    catalogue(Backend::Process(services::lab::client(config).into()))
}
