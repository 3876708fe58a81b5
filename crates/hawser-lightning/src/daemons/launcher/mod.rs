//! What runs a network's daemons: processes on this machine, or containers.

pub(crate) mod docker;
pub(crate) mod process;

use std::path::PathBuf;

use async_trait::async_trait;
use hawser_core::ToolError;

pub use self::process::{bitcoin_cli, keep};
use super::Programs;
use crate::model::{Layout, Node, Protocol};

/// A network, as a launcher or a driver needs to know it.
#[derive(Clone)]
pub(crate) struct Site {
    pub(crate) id: u32,
    pub(crate) folder: PathBuf,
    pub(crate) layout: Layout,
    pub(crate) programs: Programs,
}

#[async_trait]
pub(crate) trait Launcher: Send + Sync {
    /// Starts daemons that are not running, and returns before they are ready.
    async fn launch(&self, site: &Site, nodes: &[&Node]) -> Result<(), ToolError>;

    /// Returns once these daemons have ended. Those that were not running are no fault.
    async fn stop(&self, site: &Site, nodes: &[&Node]) -> Result<(), ToolError>;

    /// Waits for a launched daemon to end, and says how it did if nobody asked it to.
    async fn crash(&self, site: &Site, node: &Node) -> Option<String>;

    /// The last lines that a daemon wrote, oldest first.
    async fn log(&self, site: &Site, node: &Node, lines: usize) -> Vec<String>;

    /// Has a running Core Lightning issue a rune that allows everything.
    async fn issue_rune(&self, site: &Site, node: &Node) -> Result<String, ToolError>;

    /// The `host:port` at which the network's other daemons reach one of `node`'s ports.
    fn address(&self, node: &Node, protocol: Protocol) -> Result<String, ToolError>;
}
