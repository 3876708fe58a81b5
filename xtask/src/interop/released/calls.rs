//! Calls that give every result which `interface.json` describes.

use anyhow::Result;
use serde_json::{Value, json};

use super::interface::{Fields, add_fields};
use crate::support::{Home, Session};

/// A server, and the fields of the results that it has given.
struct Recorder {
    server: Session,
    fields: Fields,
}

impl Recorder {
    fn open(home: &Home, arguments: &[&str]) -> Result<Self> {
        Ok(Self { server: Session::open(home.hawser().args(arguments))?, fields: Fields::new() })
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        let result = self.server.call(tool, arguments)?;
        add_fields(self.fields.entry(tool.to_owned()).or_default(), "", &result);
        Ok(result)
    }
}

/// Makes the calls in `home`, which must be empty.
pub(super) fn results(home: &Home) -> Result<Fields> {
    let mut fields = lab(home)?;
    fields.extend(paper(home)?);
    Ok(fields)
}

fn lab(home: &Home) -> Result<Fields> {
    let mut lab = Recorder::open(home, &["serve", "lab"])?;
    let nodes = json!([{"implementation": "ldk", "count": 3}, {"implementation": "bitcoind"}]);
    let id = lab.call("create_network", json!({"name": "line", "nodes": nodes}))?["network"]["id"]
        .take();
    let mut call = |tool: &str, mut arguments: Value| {
        arguments["networkId"] = id.clone();
        lab.call(tool, arguments)
    };
    call("start_network", json!({}))?;
    for (from, to) in [("alice", "bob"), ("bob", "carol")] {
        call("open_channel", json!({"fromNode": from, "toNode": to, "sats": 200_000}))?;
    }
    // The held payment stays pending, which gives a channel a `pendingBalance`.
    for hold in [false, true] {
        let request = json!({"nodeName": "carol", "amount": 1_000, "memo": "tea", "hold": hold});
        let invoice = call("create_invoice", request)?["invoice"].take();
        call("decode_invoice", json!({"invoice": invoice}))?;
        call("pay_invoice", json!({"fromNode": "alice", "invoice": invoice}))?;
    }
    for tool in ["query_route", "send_keysend"] {
        call(tool, json!({"fromNode": "alice", "toNode": "carol", "amount": 1_000}))?;
    }
    call("set_channel_policy", json!({"nodeName": "bob", "feeRatePpm": 100}))?;
    let deposit = call("deposit_funds", json!({"nodeName": "carol", "sats": 50_000}))?;
    call("get_transaction", json!({"txid": deposit["txid"]}))?;
    call("save_snapshot", json!({"snapshot": "paid"}))?;
    for tool in
        ["create_offer", "get_node_info", "get_wallet_balance", "list_channels", "get_node_events"]
    {
        call(tool, json!({"nodeName": "bob"}))?;
    }
    for tool in [
        "mine_blocks",
        "get_blockchain_info",
        "get_bitcoin_wallet_info",
        "list_payments",
        "describe_graph",
        "list_snapshots",
        "get_mempool",
        "list_networks",
        "fork_network",
        "stop_network",
    ] {
        call(tool, json!({}))?;
    }
    call("export_network_to_zip", json!({"outputPath": home.path().join("export.zip")}))?;
    Ok(lab.fields)
}

fn paper(home: &Home) -> Result<Fields> {
    let mut paper = Recorder::open(home, &["serve", "hashlock", "--paper"])?;
    let order = json!({"side": "SELL", "amount": "2", "baseToken": "ETH", "quoteToken": "USDC"});
    let asked = paper.call("swap_quote", order)?;
    let terms =
        json!({"swap_handle": asked["swap_handle"], "limit_price": asked["best_bid"]["price"]});
    let deal = paper.call("swap_execute", terms)?;
    let funding = paper.call("build_fund", json!({"id": deal["trade_id"]}))?;
    paper.call("broadcast_tx", json!({"chain": "evm", "signed": funding["signed"]}))?;
    paper.call("list_swaps", json!({}))?;
    paper.call("list_my_trades", json!({}))?;
    Ok(paper.fields)
}
