//! What an app waits for on built-in nodes, beside LND processes.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use super::figure::{Aim, Figure};
use crate::support::{Home, Programs, Session};

const RUNS: usize = 3;
/// Timed in each run. LND's take seconds each.
const FORKS_IN_A_RUN: usize = 2;
const PAYMENTS_IN_A_RUN: usize = 30;
const NODES: [&str; 3] = ["alice", "bob", "carol"];

/// One implementation's times, in milliseconds.
#[derive(Default)]
struct Times {
    ready: Vec<f64>,
    fresh: Vec<f64>,
    paid: Vec<f64>,
}

/// A node's gRPC API, with the paths of its certificate and its admin macaroon.
#[derive(Serialize)]
struct Endpoint {
    address: String,
    certificate: String,
    macaroon: String,
}

pub(super) fn measure(programs: &Programs) -> Result<Vec<Figure>> {
    let mut bench = Bench::new(programs)?;
    let (mut built_in, mut lnd) = (Times::default(), Times::default());
    for _ in 0..RUNS {
        bench.run("ports: true", &mut built_in)?;
        bench.run("implementation: LND", &mut lnd)?;
    }
    let figure = |what: &str, ours: Vec<f64>, theirs: Vec<f64>, times| Figure {
        what: format!("{what}, beside LND"),
        unit: "ms",
        hawser: ours.into_iter().collect(),
        baseline: Some(theirs.into_iter().collect()),
        aim: Some(Aim::TimesBelowBaseline(times)),
    };
    Ok(vec![
        figure("Three nodes ready for an app's first call", built_in.ready, lnd.ready, 100.0),
        figure("A fresh network for a test, ports open", built_in.fresh, lnd.fresh, 50.0),
        figure("An invoice created, paid and reported", built_in.paid, lnd.paid, 10.0),
    ])
}

struct Bench<'a> {
    programs: &'a Programs,
    /// `scripts/bench-app.js`, which stays up so that loading its protos is never timed.
    app: Session,
    /// A `PATH` that has `lnd`. The fixtures' server reads no configuration.
    search_path: OsString,
}

impl<'a> Bench<'a> {
    fn new(programs: &'a Programs) -> Result<Self> {
        let lnd = std::path::absolute(super::lnd::program()?)?;
        ensure!(lnd.file_stem().is_some_and(|name| name == "lnd"), "lnd must have that name");
        let usual = std::env::var_os("PATH").unwrap_or_default();
        let folders = lnd.parent().map(Path::to_owned).into_iter();
        let search_path = std::env::join_paths(folders.chain(std::env::split_paths(&usual)))?;
        let app = Session::open(&mut programs.node()?.script("scripts/bench-app.js"))?;
        Ok(Self { programs, app, search_path })
    }

    /// One run, on nodes that a scenario declares with `kind`.
    fn run(&mut self, kind: &str, times: &mut Times) -> Result<()> {
        let nodes = NODES.map(|name| format!("{{name: {name}, {kind}}}")).join(", ");
        let scenario = format!(
            "version: 1\nnodes: [{nodes}]\nchannels:\n\
             - {{from: alice, to: bob, capacity: 1000000}}\n\
             - {{from: bob, to: carol, capacity: 1000000}}\n"
        );
        self.time_start_and_payments(&scenario, times)?;
        self.time_forks(&scenario, times)
    }

    fn time_start_and_payments(&mut self, scenario: &str, times: &mut Times) -> Result<()> {
        let home = self.programs.hawser()?.home()?;
        let start = Instant::now();
        let mut lab = Session::open(self.hawser(&home).args(["serve", "lab"]))?;
        let built = lab.call("run_scenario", json!({"yaml": scenario, "keep": true}))?;
        let records = built["network"]["nodes"]["lightning"].as_array().context("no nodes")?;
        let endpoint = |node: &Value| {
            Ok(Endpoint {
                address: format!("127.0.0.1:{}", node["ports"]["grpc"]),
                certificate: text(&node["paths"]["tlsCert"])?,
                macaroon: text(&node["paths"]["adminMacaroon"])?,
            })
        };
        times.ready.push(self.connect(records.iter().map(endpoint), start)?);
        let paid = self.app.request("pay", json!({"count": PAYMENTS_IN_A_RUN}))?;
        times.paid.extend(serde_json::from_value::<Vec<f64>>(paid)?);
        self.app.request("disconnect", json!({})).map(drop)
    }

    fn time_forks(&mut self, scenario: &str, times: &mut Times) -> Result<()> {
        let home = self.programs.hawser()?.home()?;
        let file = home.path().join("scenario.yaml");
        std::fs::write(&file, scenario)?;
        let mut lab = Session::open(self.hawser(&home).args(["lab", "fixtures"]))?;
        for fork in 0..=FORKS_IN_A_RUN {
            let start = Instant::now();
            let network = lab.call("fresh_network", json!({"scenario": file}))?;
            let endpoint = |name| {
                let node = &network["nodes"][name];
                Ok(Endpoint {
                    address: text(&node["grpc_address"])?,
                    certificate: text(&node["tls_cert"])?,
                    macaroon: text(&node["admin_macaroon"])?,
                })
            };
            let time = self.connect(NODES.into_iter().map(endpoint), start)?;
            // The first call also built the scenario.
            times.fresh.extend((fork > 0).then_some(time));
            // Not timed. It shows that the fork can be used.
            self.app.request("pay", json!({"count": 1}))?;
            self.app.request("disconnect", json!({}))?;
            lab.call("delete_network", json!({"networkId": network["id"]}))?;
        }
        Ok(())
    }

    /// Has the app call `GetInfo` on each node, and gives the milliseconds since `start`.
    fn connect(
        &mut self,
        nodes: impl Iterator<Item = Result<Endpoint>>,
        start: Instant,
    ) -> Result<f64> {
        self.app.request("connect", json!({"nodes": nodes.collect::<Result<Vec<_>>>()?}))?;
        Ok((self.app.answered_at() - start).as_secs_f64() * 1000.0)
    }

    fn hawser(&self, home: &Home) -> Command {
        let mut hawser = home.hawser();
        hawser.env("PATH", &self.search_path);
        hawser
    }
}

fn text(value: &Value) -> Result<String> {
    Ok(value.as_str().context("a node lacks an address or a credential")?.to_owned())
}
