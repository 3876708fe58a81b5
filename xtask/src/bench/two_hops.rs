//! A network in which alice pays carol through bob, driven through MCP.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::support::{Home, Session};

/// The most payments that one network is asked to make.
pub(super) const MAX_PAYMENTS: usize = 10_000;
/// Enough for [`MAX_PAYMENTS`] and their fees.
const CAPACITY_SATS: u64 = 16_000_000;
/// Above the dust limit, so that each payment has outputs of its own to sign.
const PAYMENT_SATS: u64 = 1_000;

pub(super) struct TwoHops {
    // Declared before the home, so that the server exits before its lab is stopped.
    session: Session,
    pub(super) home: Home,
    /// When its nodes were ready.
    pub(super) started_at: Instant,
    id: Value,
    payments: u64,
}

impl TwoHops {
    /// Starts a server in `home`, whose first call starts the lab.
    pub(super) fn build(home: Home) -> Result<Self> {
        Self::build_of("ldk", home)
    }

    pub(super) fn build_of(implementation: &str, home: Home) -> Result<Self> {
        let mut session = Session::open(home.hawser().args(["serve", "lab"]))?;
        let nodes =
            json!([{"implementation": implementation, "count": 3}, {"implementation": "bitcoind"}]);
        let created = session.call("create_network", json!({"name": "bench", "nodes": nodes}))?;
        let id = created["network"]["id"].clone();
        session.call("start_network", json!({"networkId": id}))?;
        let mut network = Self { session, home, started_at: Instant::now(), id, payments: 0 };
        for (from, to) in [("alice", "bob"), ("bob", "carol")] {
            let channel = json!({"fromNode": from, "toNode": to, "sats": CAPACITY_SATS});
            network.call("open_channel", channel)?;
        }
        Ok(network)
    }

    /// Creates an invoice and pays it.
    pub(super) fn pay(&mut self) -> Result<()> {
        let ask = json!({"nodeName": "carol", "amount": PAYMENT_SATS});
        let invoice = self.call("create_invoice", ask)?["invoice"].take();
        self.call("pay_invoice", json!({"fromNode": "alice", "invoice": invoice}))?;
        self.payments += 1;
        Ok(())
    }

    /// Fails unless carol holds every payment, so that no figure comes from work left undone.
    pub(super) fn verify(mut self) -> Result<()> {
        let listed = self.call("list_channels", json!({"nodeName": "carol"}))?;
        let held = &listed["channels"][0]["localBalance"];
        let paid = self.payments * PAYMENT_SATS;
        ensure!(held.as_str() == Some(&paid.to_string()), "carol holds {held} sats, not {paid}");
        Ok(())
    }

    fn call(&mut self, tool: &str, mut arguments: Value) -> Result<Value> {
        arguments["networkId"] = self.id.clone();
        self.session.call(tool, arguments)
    }
}
