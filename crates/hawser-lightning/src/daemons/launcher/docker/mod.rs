//! Daemons as containers of Polar's images, through Docker Compose.

use async_trait::async_trait;
use hawser_core::ToolError;

use super::{Launcher, Site};
use crate::daemons::Programs;
use crate::model::{Node, Protocol};

/// The version of Compose, if Docker can run containers here.
pub(crate) async fn version(_: &Programs) -> Result<String, ToolError> {
    Err(unavailable())
}

fn unavailable() -> ToolError {
    ToolError::invalid_state("Docker is not installed.").hint("Install Docker with Compose.")
}

pub(crate) struct Docker;

#[async_trait]
impl Launcher for Docker {
    async fn launch(&self, _: &Site, _: &[&Node]) -> Result<(), ToolError> {
        Err(unavailable())
    }

    async fn stop(&self, _: &Site, _: &[&Node]) -> Result<(), ToolError> {
        Err(unavailable())
    }

    async fn crash(&self, _: &Site, _: &Node) -> Option<String> {
        None
    }

    async fn log(&self, _: &Site, _: &Node, _: usize) -> Vec<String> {
        Vec::new()
    }

    async fn issue_rune(&self, _: &Site, _: &Node) -> Result<String, ToolError> {
        Err(unavailable())
    }

    fn address(&self, _: &Node, _: Protocol) -> Result<String, ToolError> {
        Err(unavailable())
    }
}
