//! What runs a network's daemons: processes on this machine, or containers.

pub mod docker;
mod ports;
pub mod process;
mod programs;
mod resolve;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use hawser_core::ToolError;

pub use self::ports::assign_ports;
pub use self::process::{bitcoin_cli, keep};
pub use self::programs::{Availability, ProgramPaths, Programs};
pub use self::resolve::{NodeRequest, resolve_addition, resolve_nodes};
use crate::spec::{NetworkSpec, NodeSpec, Protocol};

/// A network, as a launcher or a driver needs to know it.
#[derive(Clone)]
pub struct Deployment {
    /// The network's id.
    pub id: u32,
    /// The network's folder.
    pub folder: PathBuf,
    /// Its nodes, as of when this was made.
    pub spec: Arc<NetworkSpec>,
    /// Where the daemons' programs are.
    pub programs: Programs,
}

/// Starts, watches and stops the daemons of one network.
#[async_trait]
pub trait Launcher: Send + Sync {
    /// Starts daemons that are not running, and returns before they are ready.
    async fn launch(&self, deployment: &Deployment, nodes: &[&NodeSpec]) -> Result<(), ToolError>;

    /// Returns once these daemons have ended. Those that were not running are no fault.
    async fn stop(&self, deployment: &Deployment, nodes: &[&NodeSpec]) -> Result<(), ToolError>;

    /// Waits for a launched daemon to end, and says how it did if nobody asked it to.
    async fn crash(&self, deployment: &Deployment, node: &NodeSpec) -> Option<String>;

    /// The last lines that a daemon wrote, oldest first.
    async fn log(&self, deployment: &Deployment, node: &NodeSpec, lines: usize) -> Vec<String>;

    /// Has a running Core Lightning issue a rune that allows everything.
    async fn issue_rune(
        &self,
        deployment: &Deployment,
        node: &NodeSpec,
    ) -> Result<String, ToolError>;

    /// The `host:port` at which the network's other daemons reach one of `node`'s ports.
    fn address(&self, node: &NodeSpec, protocol: Protocol) -> Result<String, ToolError>;
}
