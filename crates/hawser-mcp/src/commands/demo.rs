//! `hawser demo`: the calls that an agent would make, on a lab that is then thrown away.

use std::time::{Duration, Instant};

use anstyle::{AnsiColor, Style};
use hawser_core::{Call, Catalogue, ToolError};
use hawser_lab::{Backend, Lab};
use serde_json::{Value, json};

use super::{Failure, lab};
use crate::terminal::{self, FAINT, GOOD, NAME, STRONG};

const CAPACITY_SATS: u64 = 1_000_000;
const PAYMENT_SATS: u64 = 250_000;
const CHANNELS: [(&str, &str); 2] = [("alice", "bob"), ("bob", "carol")];
const BAR_CELLS: u64 = 36;
const LOCAL: Style = AnsiColor::Yellow.on_default();

pub(super) async fn run() -> Result<String, Failure> {
    let home = tempfile::tempdir()?;
    let lab = Lab::open(home.path())?;
    let catalogue = lab::catalogue(Backend::Here(lab.clone()))?;
    let outcome = Demo { catalogue, elapsed: Duration::ZERO }.run().await;
    lab.close().await;
    outcome
}

struct Demo {
    catalogue: Catalogue,
    elapsed: Duration,
}

impl Demo {
    async fn run(mut self) -> Result<String, Failure> {
        terminal::print(&format!(
            "\n  {STRONG}Hawser{STRONG:#}  three real Lightning nodes on a private regtest chain\n\n"
        ))?;
        let nodes = json!([{"implementation": "ldk", "count": 3}, {"implementation": "bitcoind"}]);
        let create = json!({"name": "demo", "nodes": nodes});
        let created = self.step("create_network", create, "alice, bob, carol and a miner").await?;
        let id = &created["network"]["id"];
        self.step("start_network", json!({"networkId": id}), "every node ready").await?;
        for (from, to) in CHANNELS {
            let open =
                json!({"networkId": id, "fromNode": from, "toNode": to, "sats": CAPACITY_SATS});
            let note = format!("{from} → {to}, {} sats, confirmed", grouped(CAPACITY_SATS));
            self.step("open_channel", open, &note).await?;
        }
        let ask = json!({"networkId": id, "nodeName": "carol", "amount": PAYMENT_SATS});
        let note = format!("carol asks for {} sats", grouped(PAYMENT_SATS));
        let invoice = &self.step("create_invoice", ask, &note).await?["invoice"];
        let pay = json!({"networkId": id, "fromNode": "alice", "invoice": invoice});
        let paid = self.step("pay_invoice", pay, "alice pays carol, through bob").await?;

        let mut summary = format!(
            "  {:>62}{STRONG}{:>10}{STRONG:#}\n\n  {STRONG}Channel balances{STRONG:#}, in sats\n\n",
            "from nothing to paid",
            milliseconds(self.elapsed),
        );
        for (from, to) in CHANNELS {
            let listed =
                self.call("list_channels", json!({"networkId": id, "nodeName": from})).await?;
            let channels = listed["channels"].as_array().into_iter().flatten();
            summary.extend(channels.filter(|it| it["peerName"] == to).map(|it| bar(from, to, it)));
        }
        let fee = integer(&paid["feeMsat"]) / 1000;
        let preimage = paid["preimage"].as_str();
        Ok(format!(
            "{summary}\n  {FAINT}fee     {FAINT:#}  {fee} sat, kept by bob\n  \
             {FAINT}preimage{FAINT:#}  {}\n\n  \
             Give these tools to an agent with {STRONG}hawser serve lab{STRONG:#}, \
             or list them with\n  {STRONG}hawser tools lab{STRONG:#}. This network is already gone.\n\n",
            preimage.unwrap_or_default(),
        ))
    }

    /// Makes a call, and prints it with its time.
    async fn step(&mut self, tool: &str, arguments: Value, note: &str) -> Result<Value, Failure> {
        let start = Instant::now();
        let result = self.call(tool, arguments).await?;
        let took = start.elapsed();
        self.elapsed += took;
        terminal::print(&format!(
            "  {GOOD}✓{GOOD:#} {NAME}{tool:16}{NAME:#}{note:44}{FAINT}{:>10}{FAINT:#}\n",
            milliseconds(took)
        ))?;
        Ok(result)
    }

    async fn call(&self, tool: &str, arguments: Value) -> Result<Value, ToolError> {
        crate::connection::call(&self.catalogue, tool, arguments, Call::default()).await
    }
}

fn bar(from: &str, to: &str, channel: &Value) -> String {
    let local = integer(&channel["localBalance"]);
    let remote = integer(&channel["remoteBalance"]);
    let filled = (local * BAR_CELLS + CAPACITY_SATS / 2) / CAPACITY_SATS;
    let cells = |glyph: &str, count: u64| glyph.repeat(count as usize);
    format!(
        "  {from:>7} {:>9}  {LOCAL}{}{LOCAL:#}{NAME}{}{NAME:#}  {:<9} {to}\n",
        grouped(local),
        cells("█", filled),
        cells("░", BAR_CELLS.saturating_sub(filled)),
        grouped(remote),
    )
}

/// Reads an amount, which some results give as a number and some as text.
fn integer(amount: &Value) -> u64 {
    amount.as_u64().or_else(|| amount.as_str()?.parse().ok()).unwrap_or_default()
}

fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

fn milliseconds(time: Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1000.0)
}
