//! Calls on a paper market with a long history, beside the same calls on one with a short history.

use std::fs;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::figure::{Aim, Figure};
use crate::support::{Home, Programs, Session};

const FEW_ROWS: usize = 100;
const MANY_ROWS: usize = 10_000;
const WARM_UP: usize = 2;
/// Each round adds rows, so there are few enough to leave the short history short.
const ROUNDS: usize = 25;
/// Every order is checked against a daily limit, which none of them reaches.
const CONFIG: &str = "\
[hashlock.paper]
limits = true

[hashlock.limits]
ETH = { per_day = \"1000000\" }
";
/// When the settled swaps were made.
const LONG_AGO: &str = "2026-01-01T00:00:00Z";

/// A server whose market has a history.
struct Trader {
    server: Session,
    /// Each timed call's name and milliseconds, in order.
    readings: Vec<(&'static str, f64)>,
    /// Dropped after the server.
    _home: Home,
}

pub(super) fn measure(programs: &Programs) -> Result<Vec<Figure>> {
    let mut short = Trader::start(programs, FEW_ROWS)?;
    let mut long = Trader::start(programs, MANY_ROWS)?;
    // They alternate, so that a change in the machine's load falls on both alike.
    for round in 0..WARM_UP + ROUNDS {
        for trader in [&mut short, &mut long] {
            if round == WARM_UP {
                trader.readings.clear();
            }
            trader.trade()?;
        }
    }
    let mut tools = Vec::new();
    for (tool, _) in &long.readings {
        if !tools.contains(tool) {
            tools.push(*tool);
        }
    }
    let samples = |trader: &Trader, tool: &str| {
        trader.readings.iter().filter(|it| it.0 == tool).map(|it| it.1).collect()
    };
    let figure = |tool: &str| Figure {
        what: format!("Paper `{tool}` at 10,000 rows, beside 100"),
        unit: "ms",
        hawser: samples(&long, tool),
        baseline: Some(samples(&short, tool)),
        aim: Some(Aim::TimesBelowBaseline(0.9)),
    };
    Ok(tools.into_iter().map(figure).collect())
}

fn order() -> Value {
    json!({
        "side": "SELL",
        "amount": "2",
        "baseToken": "ETH",
        "quoteToken": "USDC",
        "expiresIn": 86_400,
    })
}

impl Trader {
    /// Starts a server that has `rows` settled swaps, and as many open requests that count against
    /// the day's limit.
    fn start(programs: &Programs, rows: usize) -> Result<Self> {
        let home = programs.hawser()?.home()?;
        let folder = home.path().join("hashlock-paper/local");
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("market.json"), settled_market(rows).to_string())?;
        fs::write(home.path().join("config.toml"), CONFIG)?;
        let mut server = Session::open(home.hawser().args(["serve", "hashlock", "--paper"]))?;
        for _ in 0..rows {
            server.call("create_rfq", order())?;
        }
        let oldest = server.call("swap_status", json!({"swap_handle": "swap-old-0"}))?;
        ensure!(oldest["status"] == "COMPLETED", "the oldest swap is {oldest}");
        // An order that would pass the limit by one token shows that every request is counted.
        let mut excess = order();
        excess["amount"] = (1_000_001 - 2 * rows).to_string().into();
        let refusal = server.call("create_rfq", excess).err().map(|error| error.to_string());
        ensure!(refusal.is_some_and(|it| it.contains("1000001 ETH")), "the limit did not hold");
        Ok(Self { server, readings: Vec::new(), _home: home })
    }

    fn time(&mut self, tool: &'static str, arguments: Value) -> Result<Value> {
        let start = Instant::now();
        let result = self.server.call(tool, arguments)?;
        self.readings.push((tool, (self.server.answered_at() - start).as_secs_f64() * 1e3));
        Ok(result)
    }

    /// Completes one swap, and reads the lists.
    fn trade(&mut self) -> Result<()> {
        let request = self.time("create_rfq", order())?["id"].take();
        let accept = json!({"swap_handle": request, "limit_price": "3400"});
        let id = self.time("swap_execute", accept)?["trade_id"].take();
        for builder in ["build_fund", "build_claim"] {
            let signed = self.time(builder, json!({"id": id}))?["signed"].take();
            self.time("broadcast_tx", json!({"chain": "evm", "signed": signed}))?;
        }
        let swap = self.time("swap_status", json!({"swap_handle": id}))?;
        ensure!(swap["status"] == "COMPLETED", "the swap did not complete: {swap}");
        for (tool, key) in [
            ("list_swaps", "swaps"),
            ("list_my_trades", "trades"),
            ("list_my_rfqs", "rfqs"),
            ("list_open_rfqs", "rfqs"),
            ("list_events", "events"),
        ] {
            let list = self.time(tool, json!({}))?;
            ensure!(list[key][0].is_object(), "{tool} gave {list}");
        }
        Ok(())
    }
}

/// A market of `rows` settled swaps in format 1, which the server migrates. Trading them one by one
/// would take many times longer than the rest of the benchmark.
fn settled_market(rows: usize) -> Value {
    let [ether, dollars] = ["2000000000000000000", "6993000000"];
    let id = |kind: &str, row: usize| format!("{kind}-old-{row}");
    let request = |row| {
        json!({
            "id": id("rfq", row), "creatorId": "you", "status": "agreed", "isBlind": false,
            "direction": "sell_base", "baseAssetId": "eth-ethereum", "baseAmount": ether,
            "quoteAssetId": "usdc-ethereum", "createdAt": LONG_AGO, "expiresAt": LONG_AGO,
        })
    };
    let thread = |row| {
        json!({
            "id": id("thread", row), "rfqId": id("rfq", row), "status": "agreed",
            "takerId": "you", "makerId": "paper-maker-1", "currentQuoteAmount": dollars,
            "takerAccepted": true, "makerAccepted": true, "createdAt": LONG_AGO,
        })
    };
    let swap = |row: usize| {
        let hash = format!("{row:064x}");
        let leg = |funder, asset, amount| {
            json!({
                "Funder": funder, "AssetId": asset, "Chain": "ethereum", "Amount": amount,
                "Timelock": LONG_AGO, "FundTx": hash, "ClaimTx": hash,
            })
        };
        json!({
            "id": id("swap", row), "rfq_id": id("rfq", row), "thread_id": id("thread", row),
            "hashlock": hash, "long": 1, "created_at": LONG_AGO,
            "legs": [
                leg("paper-maker-1", "usdc-ethereum", dollars),
                leg("you", "eth-ethereum", ether),
            ],
        })
    };
    let content = json!({
        "lead_seconds": 0, "is_silent": false, "epoch": 1, "last_id": 0,
        "rfqs": Value::from_iter((0..rows).map(request)),
        "threads": Value::from_iter((0..rows).map(thread)),
        "swaps": Value::from_iter((0..rows).map(swap)),
        "events": [], "proven": [], "replies": {},
    });
    json!({"format": 1, "content": content})
}
