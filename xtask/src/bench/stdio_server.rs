//! Servers that list the lab's tools: Hawser, or a minimal one on the official TypeScript SDK.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::support::{Hawser, Home, NodeProject, Session};

/// A server that can be started many times.
pub(super) struct StdioServer {
    command: Command,
    /// What it must list, so that no figure comes from work left undone.
    tools: Value,
    home: Home,
}

/// A server that has listed its tools.
pub(super) struct Started {
    pub(super) session: Session,
    pub(super) took: Duration,
}

impl StdioServer {
    pub(super) fn hawser(hawser: &Hawser) -> Result<Self> {
        let home = hawser.home()?;
        let mut command = home.hawser();
        let tools = Session::open(command.args(["serve", "lab"]))?.list_tools()?;
        let expected = hawser.tool_names("lab")?.len();
        ensure!(tools.as_array().map(Vec::len) == Some(expected), "MCP lists other tools");
        Ok(Self { command, tools, home })
    }

    /// The TypeScript server, which lists the same tools as `hawser`.
    pub(super) fn typescript(hawser: &Hawser, node: &NodeProject) -> Result<Self> {
        let Self { tools, home, .. } = Self::hawser(hawser)?;
        let file = home.path().join("tools.json");
        std::fs::write(&file, tools.to_string())?;
        let mut command = home.isolate(node.script("scripts/baseline-server.js"));
        command.arg(file);
        Ok(Self { command, tools, home })
    }

    pub(super) fn start(&mut self) -> Result<Started> {
        let start = Instant::now();
        let mut session = Session::open(&mut self.command)?;
        let tools = session.list_tools()?;
        ensure!(tools == self.tools, "{} lists other tools", self.command.get_program().display());
        Ok(Started { took: session.answered_at() - start, session })
    }
}
