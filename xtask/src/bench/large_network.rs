//! A lab with one network of many nodes, whose calls are timed.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::support::{Hawser, Home, Session};

pub(super) struct LargeNetwork {
    session: Session,
    /// The network that calls go to.
    id: Value,
    pub(super) home: Home,
}

/// A tool's result, and the milliseconds that it took.
pub(super) struct Timed {
    pub(super) ms: f64,
    pub(super) result: Value,
}

impl LargeNetwork {
    /// A running lab with no network yet.
    pub(super) fn start(hawser: &Hawser) -> Result<Self> {
        let home = hawser.home()?;
        let mut session = Session::open(home.hawser().args(["serve", "lab"]))?;
        session.call("list_networks", json!({}))?;
        Ok(Self { session, id: Value::Null, home })
    }

    pub(super) fn pid(&self) -> Result<u32> {
        self.home.lab_pid()
    }

    /// Builds and keeps a scenario that has this many channels. Gives the time that it took.
    pub(super) fn build(&mut self, mut scenario: Value, channels: u32) -> Result<f64> {
        scenario["keep"] = true.into();
        let mut built = self.time_as_given("run_scenario", scenario)?;
        self.id = built.result["network"]["id"].take();
        self.verify_graph(channels)?;
        Ok(built.ms)
    }

    /// Forks the network, and goes on with the copy. Gives the time that it took.
    pub(super) fn fork(&mut self) -> Result<f64> {
        let mut forked = self.time("fork_network", json!({}))?;
        self.id = forked.result["network"]["id"].take();
        Ok(forked.ms)
    }

    /// Fails unless gossip has this many channels.
    pub(super) fn verify_graph(&mut self, opened: u32) -> Result<()> {
        let known = &self.time("describe_graph", json!({}))?.result["total"];
        ensure!(*known == opened, "the graph has {known} channels, not {opened}");
        Ok(())
    }

    /// Calls a tool on the network.
    pub(super) fn time(&mut self, tool: &str, mut arguments: Value) -> Result<Timed> {
        arguments["networkId"] = self.id.clone();
        self.time_as_given(tool, arguments)
    }

    fn time_as_given(&mut self, tool: &str, arguments: Value) -> Result<Timed> {
        let start = Instant::now();
        let result = self.session.call(tool, arguments)?;
        Ok(Timed { ms: start.elapsed().as_secs_f64() * 1000.0, result })
    }
}
