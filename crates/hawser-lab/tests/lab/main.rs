//! The lab's tools, called as a client would call them, on a lab in this process.
#![cfg(test)]

mod apps;
mod archives;
mod atomicity;
mod audit;
mod bitcoin;
mod block_list;
mod channels;
mod clock;
#[cfg(unix)]
mod daemons;
#[cfg(unix)]
mod docker;
mod drivers;
mod experiments;
mod files;
mod graphs;
mod invoices;
mod lightning;
mod limits;
mod lnurl;
mod networks;
mod node_keys;
mod nwc;
mod offers;
mod outside;
mod picture;
mod picture_payments;
mod places;
#[cfg(unix)]
mod polar_launchers;
mod polar_zips;
mod ports;
mod scenarios;
mod traffic;

use std::path::PathBuf;
use std::sync::Arc;

use hawser_core::{Call, CallError, Catalogue, ErrorCode, Naming, Selection, ToolError};
use hawser_lab::{Backend, Lab, service};
use serde_json::{Value, json};
use tempfile::TempDir;

struct Bench {
    catalogue: Arc<Catalogue>,
    lab: Arc<Lab>,
    home: TempDir,
}

impl Bench {
    fn empty() -> Self {
        Self::in_home(tempfile::tempdir().unwrap())
    }

    fn in_home(home: TempDir) -> Self {
        Self::around(Lab::open(home.path()).unwrap(), home)
    }

    fn around(lab: Arc<Lab>, home: TempDir) -> Self {
        let tools = vec![service(Backend::Here(lab.clone()))];
        let catalogue = Catalogue::new(tools, Naming::Bare, &Selection::default()).unwrap().into();
        Self { catalogue, lab, home }
    }

    /// Network 1, running.
    async fn started(lightning: u32, bitcoin: u32) -> Self {
        let bench = Self::empty();
        bench.create(lightning, bitcoin).await;
        bench.ok("start_network", json!({})).await;
        bench
    }

    /// Network 1 with alice → bob → carol, 100,000 sats each.
    async fn line() -> Self {
        let bench = Self::started(3, 1).await;
        bench.open("alice", "bob", 100_000).await;
        bench.open("bob", "carol", 100_000).await;
        bench
    }

    /// Closes the lab, lets `meddle` at its files, and opens it again.
    async fn reopened(self, meddle: impl FnOnce(PathBuf)) -> Self {
        self.lab.close().await;
        meddle(self.home.path().join("networks"));
        Self::in_home(self.home)
    }

    async fn create(&self, lightning: u32, bitcoin: u32) -> Value {
        let nodes = json!([
            {"implementation": "ldk", "count": lightning},
            {"implementation": "bitcoind", "count": bitcoin},
        ]);
        self.ok("create_network", json!({"name": "test", "nodes": nodes})).await["network"].take()
    }

    /// Calls on network 1, unless the arguments say otherwise.
    async fn call(&self, tool: &str, mut arguments: Value, call: Call) -> Result<Value, ToolError> {
        let schema = self.catalogue.find(tool).unwrap().tool.schema().listed();
        let needs_id = schema.get("required").is_some_and(|names| names[0] == "networkId");
        if needs_id && arguments["networkId"].is_null() {
            arguments["networkId"] = 1.into();
        }
        match self.catalogue.call(tool, arguments, call).await {
            Ok(output) => Ok(output.structured().into()),
            Err(CallError::Failed(error)) => Err(error),
            Err(unknown) => panic!("{unknown}"),
        }
    }

    async fn ok(&self, tool: &str, arguments: Value) -> Value {
        let outcome = self.call(tool, arguments, Call::default()).await;
        outcome.unwrap_or_else(|error| panic!("{tool}: {error}"))
    }

    async fn refused(
        &self,
        tool: &str,
        arguments: Value,
        code: ErrorCode,
        words: &str,
    ) -> ToolError {
        let error = self.call(tool, arguments.clone(), Call::default()).await.unwrap_err();
        assert!(
            error.code == code && error.message.contains(words),
            "{tool} {arguments}: {error:?}"
        );
        error
    }

    async fn on_node(&self, tool: &str, node: &str) -> Value {
        self.ok(tool, json!({"nodeName": node})).await
    }

    async fn open(&self, from: &str, to: &str, sats: u64) -> Value {
        let arguments = json!({"fromNode": from, "toNode": to, "sats": sats});
        self.ok("open_channel", arguments).await["channelPoint"].take()
    }

    async fn invoice(&self, node: &str, sats: u64) -> Value {
        self.ok("create_invoice", json!({"nodeName": node, "amount": sats})).await["invoice"].take()
    }

    async fn pay(&self, from: &str, to: &str, sats: u64) -> Value {
        let invoice = self.invoice(to, sats).await;
        self.ok("pay_invoice", json!({"fromNode": from, "invoice": invoice})).await
    }

    async fn channels(&self, node: &str) -> Value {
        self.on_node("list_channels", node).await["channels"].take()
    }

    async fn height(&self) -> Value {
        self.ok("get_blockchain_info", json!({})).await["blocks"].take()
    }

    async fn listed(&self) -> Value {
        self.ok("list_networks", json!({})).await["networks"].take()
    }
}

/// One field of every item in a list.
fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

fn keys(object: &Value) -> String {
    object.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
}
