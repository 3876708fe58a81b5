//! What whole tasks cost a model through the compact listing, beside the full one.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::figure::Figure;
use crate::support::{Hawser, Programs, Session};

struct Task {
    name: &'static str,
    /// The tools that it uses, which a model on the compact listing first asks `find_tools` for.
    tools: &'static [&'static str],
    run: fn(&mut Agent) -> Result<()>,
}

const TASKS: [Task; 5] = [
    Task {
        name: "Pay across a new network",
        tools: &[
            "lab_create_network",
            "lab_start_network",
            "lab_open_channel",
            "lab_create_invoice",
            "lab_pay_invoice",
        ],
        run: pay_across_a_new_network,
    },
    Task {
        name: "Stage a breach and read its penalty",
        tools: &[
            "lab_run_scenario",
            "lab_send_keysend",
            "lab_list_channels",
            "lab_broadcast_revoked_state",
            "lab_get_transaction",
        ],
        run: stage_a_breach,
    },
    Task {
        name: "Pay, then roll back",
        tools: &[
            "lab_run_scenario",
            "lab_save_snapshot",
            "lab_send_keysend",
            "lab_restore_snapshot",
            "lab_list_payments",
        ],
        run: pay_and_roll_back,
    },
    Task {
        name: "Sell 2 ETH on paper, to the claim",
        tools: &[
            "hashlock_swap_quote",
            "hashlock_swap_execute",
            "hashlock_build_fund",
            "hashlock_build_claim",
            "hashlock_broadcast_tx",
        ],
        run: sell_on_paper,
    },
    Task {
        name: "Look over the paper market",
        tools: &["hashlock_list_open_rfqs", "hashlock_list_swaps"],
        run: look_over_the_market,
    },
];

const TWO_NODES: &str = "{version: 1, shape: {kind: line, nodes: 2}}";

pub(super) fn measure(programs: &Programs) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for task in &TASKS {
        let compact = cost_of(task, programs.hawser()?, Listing::Compact)?;
        let full = cost_of(task, programs.hawser()?, Listing::Full)?;
        let figure = |what: &str, unit, count: fn(&Cost) -> usize| Figure {
            baseline: Some([count(&full) as f64].into_iter().collect()),
            ..Figure::plain(what, unit, [count(&compact) as f64])
        };
        if figures.is_empty() {
            figures
                .push(figure("Compact listing, beside the full", "bytes", |it| it.listing_bytes));
        }
        figures.push(figure(task.name, "bytes", |it| it.listing_bytes + it.call_bytes));
        figures.push(figure(task.name, "calls", |it| it.calls));
    }
    Ok(figures)
}

#[derive(Clone, Copy, PartialEq)]
enum Listing {
    Compact,
    Full,
}

#[derive(Default)]
struct Cost {
    listing_bytes: usize,
    /// Each call's name and arguments, and the text of its result.
    call_bytes: usize,
    calls: usize,
}

fn cost_of(task: &Task, hawser: &Hawser, listing: Listing) -> Result<Cost> {
    let home = hawser.home()?;
    let mut server = home.hawser();
    server.args(["serve", "lab", "hashlock", "huly", "--paper", "--listing"]);
    server.arg(if listing == Listing::Compact { "compact" } else { "full" });
    let mut session = Session::open(&mut server)?;
    let listing_bytes = session.list_tools()?.to_string().len();
    let cost = Cost { listing_bytes, ..Cost::default() };
    let mut agent = Agent { session, gateways: None, cost };
    if listing == Listing::Compact {
        agent.find(task.tools)?;
    }
    (task.run)(&mut agent).context(task.name)?;
    Ok(agent.cost)
}

/// A client that calls as a model would, and counts what passes through the model's context.
struct Agent {
    session: Session,
    /// On the compact listing, the tool that runs each of those that were found.
    gateways: Option<HashMap<String, String>>,
    cost: Cost,
}

impl Agent {
    fn find(&mut self, names: &[&str]) -> Result<()> {
        let found = self.send("find_tools", json!({ "names": names }))?;
        let tools = found["tools"].as_array().context("find_tools gave no tools")?;
        let gateway = |tool: &Value| {
            Some((tool["name"].as_str()?.to_owned(), tool["call_with"].as_str()?.to_owned()))
        };
        self.gateways = Some(tools.iter().filter_map(gateway).collect());
        Ok(())
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        let Some(gateways) = &self.gateways else { return self.send(tool, arguments) };
        let gateway = gateways.get(tool).with_context(|| format!("{tool} was not found"))?.clone();
        self.send(&gateway, json!({"name": tool, "arguments": arguments}))
    }

    fn send(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        let request_bytes = tool.len() + arguments.to_string().len();
        let result = self.session.call(tool, arguments)?;
        self.cost.call_bytes += request_bytes + result.to_string().len();
        self.cost.calls += 1;
        Ok(result)
    }
}

fn pay_across_a_new_network(agent: &mut Agent) -> Result<()> {
    let nodes = json!([{"implementation": "ldk", "count": 3}, {"implementation": "bitcoind"}]);
    agent.call("lab_create_network", json!({"name": "shop", "nodes": nodes}))?;
    agent.call("lab_start_network", json!({"networkId": 1}))?;
    for (from, to) in [("alice", "bob"), ("bob", "carol")] {
        let channel = json!({"networkId": 1, "fromNode": from, "toNode": to, "sats": 250_000});
        agent.call("lab_open_channel", channel)?;
    }
    let bill = json!({"networkId": 1, "nodeName": "carol", "amount": 10_000});
    let invoice = agent.call("lab_create_invoice", bill)?["invoice"].take();
    let order = json!({"networkId": 1, "fromNode": "alice", "invoice": invoice});
    ensure!(agent.call("lab_pay_invoice", order)?["status"] == "succeeded", "carol was not paid");
    Ok(())
}

fn pay_bob(agent: &mut Agent) -> Result<Value> {
    let order = json!({"networkId": 1, "fromNode": "alice", "toNode": "bob", "amount": 300_000});
    agent.call("lab_send_keysend", order)
}

fn stage_a_breach(agent: &mut Agent) -> Result<()> {
    agent.call("lab_run_scenario", json!({"yaml": TWO_NODES, "keep": true}))?;
    pay_bob(agent)?;
    let listed = agent.call("lab_list_channels", json!({"networkId": 1, "nodeName": "alice"}))?;
    let point = &listed["channels"][0]["channelPoint"];
    let cheat = json!({"networkId": 1, "nodeName": "alice", "channelPoint": point});
    let txid = agent.call("lab_broadcast_revoked_state", cheat)?["justiceTxid"].take();
    let penalty = agent.call("lab_get_transaction", json!({"networkId": 1, "txid": txid}))?;
    ensure!(penalty["purpose"] == "justice", "there was no penalty");
    Ok(())
}

fn pay_and_roll_back(agent: &mut Agent) -> Result<()> {
    agent.call("lab_run_scenario", json!({"yaml": TWO_NODES, "keep": true}))?;
    agent.call("lab_save_snapshot", json!({"networkId": 1, "snapshot": "before"}))?;
    pay_bob(agent)?;
    agent.call("lab_restore_snapshot", json!({"networkId": 1, "snapshot": "before"}))?;
    let listed = agent.call("lab_list_payments", json!({"networkId": 1}))?;
    ensure!(listed["total"] == 0, "the payment was not rolled back");
    Ok(())
}

fn sell_on_paper(agent: &mut Agent) -> Result<()> {
    let order = json!({"side": "SELL", "amount": "2", "baseToken": "ETH", "quoteToken": "USDC"});
    let handle = agent.call("hashlock_swap_quote", order)?["swap_handle"].take();
    let acceptance = json!({"swap_handle": handle, "limit_price": "3400"});
    let id = agent.call("hashlock_swap_execute", acceptance)?["trade_id"].take();
    for builder in ["hashlock_build_fund", "hashlock_build_claim"] {
        let signed = agent.call(builder, json!({ "id": id }))?["signed"].take();
        agent.call("hashlock_broadcast_tx", json!({"chain": "evm", "signed": signed}))?;
    }
    Ok(())
}

fn look_over_the_market(agent: &mut Agent) -> Result<()> {
    agent.call("hashlock_list_open_rfqs", json!({}))?;
    agent.call("hashlock_list_swaps", json!({})).map(drop)
}
