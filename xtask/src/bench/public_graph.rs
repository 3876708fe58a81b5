//! A generated graph of the public network's size and shape, built from an LND graph file.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use super::figure::{Aim, Figure};
use super::large_network::LargeNetwork;
use super::{Setup, machine};

pub(super) const PUBLIC_NODES: u32 = 15_000;
const PAYMENTS: u32 = 200;
const SIX_GB_IN_MIB: f64 = 5_722.0;
/// A node's share of the channels falls as one over its rank plus this. At the public network's
/// size the largest then has about 2,000.
const RANK_OFFSET: f64 = 5.0;

pub(super) fn measure(setup: &Setup<'_>) -> Result<Vec<Figure>> {
    let nodes = setup.sizes.graph_nodes;
    let channels = nodes * 10 / 3;
    let mut lab = LargeNetwork::start(setup.binaries.own)?;
    let path = lab.home.path().join("graph.json");
    std::fs::write(&path, graph(nodes, channels).to_string())?;

    let (build_ms, peak_mib) =
        with_peak_mib(lab.pid()?, || lab.build(json!({"path": path}), channels))?;
    let traffic =
        lab.time("simulate_traffic", json!({"payments": PAYMENTS, "routing": "gossip"}))?;
    let succeeded = 100.0 * traffic.result["successRate"].as_f64().unwrap_or_default();
    let snapshot = json!({"snapshot": "bench"});
    let save_ms = lab.time("save_snapshot", snapshot.clone())?.ms;
    let payments = |count: u32| json!({"payments": count, "routing": "gossip", "seed": count});
    lab.time("simulate_traffic", payments(3))?;
    let restore_ms =
        lab.time("restore_snapshot", snapshot)?.ms + lab.time("simulate_traffic", payments(1))?.ms;

    let figure = |what: &str, unit, most: Option<f64>, value: f64| Figure {
        aim: most.filter(|_| nodes == PUBLIC_NODES).map(Aim::AtMost),
        ..Figure::plain(&format!("{nodes} nodes, {channels} channels: {what}"), unit, [value])
    };
    Ok(vec![
        figure("build", "s", Some(300.0), build_ms / 1000.0),
        figure("most resident memory", "MiB", Some(SIX_GB_IN_MIB), peak_mib),
        figure(
            "traffic routed by gossip",
            "a second",
            None,
            1000.0 * f64::from(PAYMENTS) / traffic.ms,
        ),
        figure("of that, succeeded", "%", None, succeeded),
        figure("save a snapshot", "ms", None, save_ms),
        figure("restore, and pay", "ms", None, restore_ms),
    ])
}

/// Runs `work`, and gives the most memory that the process had at any look, ten a second.
fn with_peak_mib<T>(pid: u32, work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let (working, ended) = mpsc::channel::<()>();
    let watcher = std::thread::spawn(move || -> Result<f64> {
        let mut peak = machine::resident_mib(pid)?;
        while ended.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
            peak = peak.max(machine::resident_mib(pid)?);
        }
        Ok(peak)
    });
    let outcome = work();
    drop(working);
    let peak = watcher.join().map_err(|_| anyhow!("the watcher of memory panicked"))?;
    Ok((outcome?, peak?))
}

/// A number from 0 to 1 that depends only on `key`.
fn uniform(key: impl Hash) -> f64 {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    hasher.finish() as f64 / u64::MAX as f64
}

/// The ends of a channel. Each node has one to a node that is chosen by rank, and the other
/// channels have both ends chosen so.
fn ends(channel: u32, nodes: u32) -> [u32; 2] {
    let by_rank = |end: &str| {
        let range = (f64::from(nodes) + RANK_OFFSET) / RANK_OFFSET;
        ((RANK_OFFSET * range.powf(uniform((end, channel))) - RANK_OFFSET) as u32).min(nodes - 1)
    };
    let first = if channel < nodes { channel } else { by_rank("first") };
    let second = by_rank("second");
    [first, if second == first { (second + 1) % nodes } else { second }]
}

/// The file that `lncli describegraph` would write.
fn graph(nodes: u32, channels: u32) -> Value {
    let key = |node: u32| format!("02{node:064x}");
    let node = |node| json!({"pub_key": key(node), "alias": format!("⚡ node {node}")});
    let mut order: Vec<_> = (0..channels).collect();
    // A real file is in the order of the fundings, in which large and small nodes are mixed.
    order.sort_by_cached_key(|channel| uniform(("order", channel)).to_bits());
    let edge = |channel: u32| {
        let [first, second] = ends(channel, nodes);
        let capacity = (100_000.0 * 200_f64.powf(uniform(("capacity", channel)))) as u64;
        let policy = |side: u8| {
            let draw = |field: &str| uniform((field, channel, side));
            (draw("missing") > 0.05).then(|| {
                json!({
                    "time_lock_delta": if draw("delta") < 0.4 { 40 } else { 80 },
                    "min_htlc": "1000",
                    "max_htlc_msat": (capacity * 990).to_string(),
                    "fee_base_msat": if draw("base") < 0.5 { "0" } else { "1000" },
                    "fee_rate_milli_msat": (2_000_f64.powf(draw("rate")) as u64).to_string(),
                    "disabled": draw("disabled") < 0.1,
                })
            })
        };
        json!({
            "channel_id": (channel + 1).to_string(),
            "node1_pub": key(first),
            "node2_pub": key(second),
            "capacity": capacity.to_string(),
            "node1_policy": policy(0),
            "node2_policy": policy(1),
        })
    };
    let edges: Value = order.into_iter().map(edge).collect();
    json!({"nodes": (0..nodes).map(node).collect::<Value>(), "edges": edges})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_hubs_have_many_channels_and_most_nodes_few() {
        let mut degrees = vec![0; PUBLIC_NODES as usize];
        for end in (0..50_000).flat_map(|channel| ends(channel, PUBLIC_NODES)) {
            degrees[end as usize] += 1;
        }
        degrees.sort_unstable();
        assert_eq!(degrees[0], 1);
        assert!((2..=3).contains(&degrees[degrees.len() / 2]));
        assert!((1_700..2_300).contains(&degrees[degrees.len() - 1]));
    }
}
