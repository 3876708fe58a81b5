//! Calls over HTTP at 64 connections, each of which sends its next call when the last is
//! answered. The tool needs no backend, and both servers give the same result.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Result, anyhow};
use serde_json::Value;

use super::figure::{Aim, Figure, Samples};
use super::http_connection::Connection;
use super::machine;
use crate::support::{HttpServer, Programs};

const TOOL: &str = "list_node_versions";
const TOKEN: &str = "token-for-the-benchmark";
const CONNECTIONS: usize = 64;
/// Runs alternate between the servers, after one that warms each up. Together: 100,000 calls.
const RUNS: usize = 5;
const CALLS_IN_A_RUN: usize = 20_000;

struct Load {
    calls_a_second: f64,
    p99_ms: f64,
}

pub(super) fn measure(programs: &Programs) -> Result<Vec<Figure>> {
    let home = programs.hawser()?.home()?;
    let mut command = home.hawser();
    let hawser = HttpServer::start(
        command.args(["serve", "lab", "--http", "0"]).env("HAWSER_TOKEN", TOKEN),
    )?;
    let answer: Value = serde_json::from_str(&Connection::open(hawser.url(), TOKEN)?.call(TOOL)?)?;
    let result = home.path().join("result.json");
    std::fs::write(&result, answer["result"].to_string())?;
    let mut command = home.isolate(programs.node()?.script("scripts/baseline-http-server.js"));
    let baseline = HttpServer::start(command.arg(result))?;

    load(&hawser)?;
    load(&baseline)?;
    let before = machine::resident_mib(hawser.pid())?;
    let mut ours = Vec::new();
    let mut theirs = Vec::new();
    for _ in 0..RUNS {
        ours.push(load(&hawser)?);
        theirs.push(load(&baseline)?);
    }
    let after = machine::resident_mib(hawser.pid())?;
    let their_memory = machine::resident_mib(baseline.pid())?;

    let both = |what: &str, unit, part: fn(&Load) -> f64, aim| {
        let [hawser, baseline] = [&ours, &theirs].map(|runs| runs.iter().map(part).collect());
        Figure { what: what.into(), unit, hawser, baseline: Some(baseline), aim }
    };
    let once = |value| Samples::from_iter([value]);
    Ok(vec![
        both(
            "HTTP calls at 64 connections",
            "a second",
            |it| it.calls_a_second,
            Some(Aim::TimesAboveBaseline(5.0)),
        ),
        both("HTTP call at 64 connections, 99th percentile", "ms", |it| it.p99_ms, None),
        Figure {
            what: "HTTP server after the load, resident memory".into(),
            unit: "MiB",
            hawser: once(after),
            baseline: Some(once(their_memory)),
            aim: None,
        },
        Figure {
            what: "HTTP server, growth over 100,000 calls".into(),
            unit: "MiB",
            hawser: once(after - before),
            baseline: None,
            aim: Some(Aim::AtMost(2.0)),
        },
    ])
}

fn load(server: &HttpServer) -> Result<Load> {
    let open = |_| Connection::open(server.url(), TOKEN);
    let connections = (0..CONNECTIONS).map(open).collect::<Result<Vec<_>>>()?;
    let begun = AtomicUsize::new(0);
    let start = Instant::now();
    let drive = |mut connection: Connection| {
        let mut times = Vec::new();
        while begun.fetch_add(1, Ordering::Relaxed) < CALLS_IN_A_RUN {
            let sent = Instant::now();
            connection.call(TOOL)?;
            times.push(sent.elapsed());
        }
        Ok(times)
    };
    let times = std::thread::scope(|scope| {
        let clients: Vec<_> =
            connections.into_iter().map(|it| scope.spawn(move || drive(it))).collect();
        let finish = |client: std::thread::ScopedJoinHandle<_>| {
            client.join().map_err(|_| anyhow!("a client panicked"))?
        };
        clients.into_iter().map(finish).collect::<Result<Vec<_>>>()
    })?;
    let calls_a_second = CALLS_IN_A_RUN as f64 / start.elapsed().as_secs_f64();
    let mut times = times.concat();
    times.sort();
    Ok(Load { calls_a_second, p99_ms: times[CALLS_IN_A_RUN * 99 / 100].as_secs_f64() * 1000.0 })
}
