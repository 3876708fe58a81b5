//! A read and a write against the GraphQL fake, beside a server that only forwards them.

use std::fs::File;
use std::io::Write;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::figure::{Aim, Figure, Samples};
use crate::support::{FakeHashlock, Programs, Session};

/// Enough for Node to have compiled its hot paths.
const WARM_UP: usize = 500;
const RUNS: usize = 1_000;
/// The journal's page, and so the least that one of its commits writes.
const PAGE: [u8; 4096] = [0; 4096];

pub(super) fn measure(programs: &Programs) -> Result<Vec<Figure>> {
    let home = programs.hawser()?.home()?;
    let fake = FakeHashlock::start(programs)?;
    let open = |server: &mut Command| {
        let settings = [("HASHLOCK_ACCESS_TOKEN", "benchmark"), ("HAWSER_APPROVAL", "off")];
        Session::open(server.envs(fake.variables()).envs(settings))
    };
    let mut hawser = open(home.hawser().args(["serve", "hashlock"]))?;
    let mut baseline =
        open(&mut home.isolate(programs.node()?.script("scripts/forwarding-server.js")))?;
    for role in ["INITIATOR", "COUNTERPARTY"] {
        let lock = json!({"tradeId": "t", "role": role, "txHash": "a".repeat(64)});
        hawser.call("create_htlc", lock)?;
    }
    let mut probe = File::create(home.path().join("sync-probe"))?;
    let trade = json!({"tradeId": "t"});
    let order = json!({"side": "SELL", "amount": "2", "baseToken": "ETH", "quoteToken": "USDC"});
    let has_both_legs = |legs: &Value| legs[1]["role"] == "COUNTERPARTY";
    let is_open = |request: &Value| request["status"] == "ACTIVE";

    // They alternate, so that a change in the machine's load falls on all of them alike.
    let [read, forwarded_read] = sample_rounds(|| {
        Ok([
            time(&mut hawser, "get_htlc", &trade, has_both_legs)?,
            time(&mut baseline, "get_htlc", &trade, has_both_legs)?,
        ])
    })?;
    let [write, forwarded_write, sync] = sample_rounds(|| {
        Ok([
            time(&mut hawser, "create_rfq", &order, is_open)?,
            time(&mut baseline, "create_rfq", &order, is_open)?,
            time_sync(&mut probe)?,
        ])
    })?;
    let allowed = (forwarded_write.median() + sync.median()).round();
    let figure = |what: &str, hawser, baseline, aim| Figure {
        what: what.into(),
        unit: "µs",
        hawser,
        baseline,
        aim,
    };
    Ok(vec![
        figure("`get_htlc`", read, Some(forwarded_read), Some(Aim::TimesBelowBaseline(3.0))),
        figure("`create_rfq`", write, Some(forwarded_write), Some(Aim::AtMost(allowed))),
        figure("One page synced beside the journal", sync, None, None),
    ])
}

/// Runs `round` many times, and gives the samples of each of its readings.
fn sample_rounds<const N: usize>(
    mut round: impl FnMut() -> Result<[f64; N]>,
) -> Result<[Samples; N]> {
    let rounds: Vec<_> = (0..WARM_UP + RUNS).map(|_| round()).collect::<Result<_>>()?;
    let column =
        |index| rounds.iter().skip(WARM_UP).filter_map(|round| round.get(index)).copied().collect();
    Ok(std::array::from_fn(column))
}

fn time(
    server: &mut Session,
    tool: &str,
    arguments: &Value,
    is_right: impl Fn(&Value) -> bool,
) -> Result<f64> {
    let call = json!({"name": tool, "arguments": arguments});
    let start = Instant::now();
    let result = server.request("tools/call", call)?;
    let text = result["content"][0]["text"].as_str().unwrap_or_default();
    ensure!(serde_json::from_str(text).is_ok_and(|body| is_right(&body)), "{tool} gave {result}");
    Ok((server.answered_at() - start).as_secs_f64() * 1e6)
}

fn time_sync(file: &mut File) -> Result<f64> {
    let start = Instant::now();
    file.write_all(&PAGE)?;
    file.sync_all()?;
    Ok(start.elapsed().as_secs_f64() * 1e6)
}
