//! Hawser, and a minimal server on the official TypeScript SDK that lists the same tools.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::support::{Home, Kit, NodeProject, Session};

/// What `hawser tools --json` gives beyond MCP's listing.
const NOT_LISTED: [&str; 3] = ["service", "toolset", "effect"];

pub(super) struct Rivals<'a> {
    home: Home,
    node: &'a NodeProject,
    tools: Value,
}

/// A server that has listed its tools.
pub(super) struct Started {
    pub(super) session: Session,
    pub(super) took: Duration,
}

impl<'a> Rivals<'a> {
    pub(super) fn new(kit: &'a Kit) -> Result<Self> {
        let mut tools = kit.hawser()?.tools(Some("lab"))?;
        for tool in tools.iter_mut().filter_map(Value::as_object_mut) {
            tool.retain(|key, _| !NOT_LISTED.contains(&key.as_str()));
        }
        let (home, tools) = (kit.hawser()?.home()?, Value::from(tools));
        std::fs::write(home.path().join("tools.json"), tools.to_string())?;
        Ok(Self { home, node: kit.node()?, tools })
    }

    pub(super) fn start_hawser(&self) -> Result<Started> {
        self.start(self.home.hawser().args(["serve", "lab"]))
    }

    pub(super) fn start_baseline(&self) -> Result<Started> {
        let mut server = self.home.confine(self.node.script("scripts/baseline-server.js"));
        self.start(server.arg(self.home.path().join("tools.json")))
    }

    fn start(&self, server: &mut Command) -> Result<Started> {
        let start = Instant::now();
        let mut session = Session::open(server)?;
        let tools = session.list_tools()?;
        ensure!(tools == self.tools, "{} lists other tools", server.get_program().display());
        Ok(Started { took: session.answered_at() - start, session })
    }
}
