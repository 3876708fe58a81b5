//! The home in `home.tar.gz`: what `home.json` names in it is there, and goes on working.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use flate2::read::GzDecoder;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{Hawser, Home, Run, Session, workspace};

/// `home.json`. Unknown keys are refused, so that nothing in the file goes unchecked.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Contents {
    network: u32,
    /// A hold invoice of that network, which has been paid and not settled.
    held_invoice: String,
    /// The paper request that led to `trade`.
    swap_handle: String,
    /// A paper swap whose two legs are funded.
    trade: String,
}

pub(super) fn check(hawser: &Hawser, release: &Path) -> Result<()> {
    let contents = serde_json::from_value(workspace::read_json(&release.join("home.json"))?)?;
    let home = hawser.home()?;
    let archive = File::open(release.join("home.tar.gz")).context("cannot open home.tar.gz")?;
    tar::Archive::new(GzDecoder::new(archive)).unpack(home.path())?;
    check_networks(&home, &contents)?;
    check_swap(&home, &contents)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Calls on one network.
struct Network<'a> {
    lab: &'a mut Session,
    id: Value,
}

impl Network<'_> {
    fn call(&mut self, tool: &str, mut arguments: Value) -> Result<Value> {
        arguments["networkId"] = self.id.clone();
        self.lab.call(tool, arguments)
    }

    fn payment(&mut self, hash: &Value) -> Result<Value> {
        let listed = self.call("list_payments", json!({}))?;
        let found = items(&listed["payments"]).find(|payment| payment["paymentHash"] == *hash);
        found.cloned().with_context(|| format!("the payment {hash} is not listed"))
    }

    /// Makes a new payment between the same two nodes as `earlier`.
    fn pay_like(&mut self, earlier: &Value) -> Result<()> {
        let request = json!({"nodeName": earlier["toNode"], "amount": 100});
        let invoice = self.call("create_invoice", request)?["invoice"].take();
        let paid =
            self.call("pay_invoice", json!({"fromNode": earlier["fromNode"], "invoice": invoice}))?;
        ensure!(paid["status"] == "succeeded", "a payment in network {} gave {paid}", self.id);
        Ok(())
    }
}

fn check_networks(home: &Home, contents: &Contents) -> Result<()> {
    let mut lab = Session::open(home.hawser().args(["serve", "lab"]))?;
    let saved = home.path().join("networks").read_dir()?.count();
    let listed = lab.call("list_networks", json!({}))?["networks"].take();
    ensure!(items(&listed).count() == saved, "{saved} networks are saved, but listed are {listed}");

    let mut network = Network { lab: &mut lab, id: contents.network.into() };
    let decoded = network.call("decode_invoice", json!({"invoice": contents.held_invoice}))?;
    let hash = &decoded["paymentHash"];
    let held = network.payment(hash)?;
    ensure!(held["status"] == "pending", "the held payment is {}", held["status"]);
    network.call("settle_invoice", json!({"nodeName": held["toNode"], "paymentHash": hash}))?;
    ensure!(network.payment(hash)?["status"] == "succeeded", "the held payment did not settle");
    network.pay_like(&held)?;
    let snapshots = network.call("list_snapshots", json!({}))?["snapshots"].take();
    ensure!(items(&snapshots).count() > 0, "no snapshot is listed");
    for snapshot in items(&snapshots) {
        network.call("restore_snapshot", json!({"snapshot": snapshot["snapshot"]}))?;
        network.pay_like(&held)?;
    }

    let export = json!({"path": home.path().join("export.zip")});
    let imported = lab.call("import_network_from_zip", export)?["network"].take();
    for copy in items(&listed).filter(|it| it["id"] != contents.network).chain([&imported]) {
        let mut network = Network { lab: &mut lab, id: copy["id"].clone() };
        if copy["status"] != "Started" {
            network.call("start_network", json!({}))?;
        }
        network.pay_like(&held)?;
    }
    Ok(())
}

fn check_swap(home: &Home, contents: &Contents) -> Result<()> {
    let log: Value = home.hawser().args(["log", "--json"]).read()?.parse()?;
    let is_agreement = |write: &Value| write["result"]["trade_id"] == contents.trade;
    ensure!(items(&log["writes"]).any(is_agreement), "the journal lacks {}", contents.trade);

    let mut paper = Session::open(home.hawser().args(["serve", "hashlock", "--paper"]))?;
    let trade = json!({"swap_handle": contents.trade});
    let mut swap = paper.call("swap_status", trade.clone())?;
    ensure!(swap["rfqId"] == contents.swap_handle, "the swap has another request: {swap}");
    // The swap's locks run on the real clock, so some hours after its making only a refund is left.
    if swap["next_action"] == "wait_for_refund" {
        paper.call("advance_clock", json!({"seconds": 86_400}))?;
        swap = paper.call("swap_status", trade.clone())?;
    }
    let builder = match swap["next_action"].as_str() {
        Some("claim") => "build_claim",
        Some("refund") => "build_refund",
        _ => bail!("the swap can be neither claimed nor refunded: {swap}"),
    };
    let built = paper.call(builder, json!({"id": contents.trade}))?;
    paper.call("broadcast_tx", json!({"chain": "evm", "signed": built["signed"]}))?;
    let swap = paper.call("swap_status", trade)?;
    ensure!(swap["next_action"] == "none", "{builder} did not end the swap: {swap}");
    Ok(())
}
