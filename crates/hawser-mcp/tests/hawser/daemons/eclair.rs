//! A real Eclair among the other implementations, on a real bitcoind and on the built-in chain.

#[cfg(target_os = "linux")]
use rustix::process::Pid;
use serde_json::{Value, json};

use super::launcher::eventually;
use super::{Lab, column};

/// The names of a network's Lightning nodes, in the order of these implementations.
fn names<const N: usize>(network: &Value, implementations: [&str; N]) -> [String; N] {
    let nodes = network["nodes"]["lightning"].as_array().unwrap();
    implementations.map(|wanted| {
        let node = nodes.iter().find(|node| node["implementation"] == wanted).unwrap();
        node["name"].as_str().unwrap().to_owned()
    })
}

/// Joins `line` with channels, pays from end to end both ways, and has `eclair` on it set its fees,
/// restart and close.
fn pay_along(lab: &Lab, line: &[&str], eclair: &str) {
    let points: Vec<_> =
        line.windows(2).map(|ends| lab.open(ends[0], ends[1], 1_000_000)).collect();
    let (first, last) = (line[0], line[line.len() - 1]);
    lab.pay(first, last, 300_000);
    lab.pay(last, first, 50_000);
    let forwards = lab.on_node("list_forwards", eclair)["forwards"].take();
    assert!(forwards.as_array().unwrap().len() >= 2, "{forwards}");

    let before = lab.pay(first, last, 1_000)["feeMsat"].as_u64().unwrap();
    let set = lab.ok("set_channel_policy", json!({"nodeName": eclair, "baseFeeMsat": 6_000}));
    assert!(set["warning"].is_null(), "{set}");
    let after = lab.pay(first, last, 1_000)["feeMsat"].as_u64().unwrap();
    assert_eq!(after - before, 5_000, "its base fee was 1,000 msat");

    lab.on_node("restart_node", eclair);
    for other in line.iter().filter(|node| **node != eclair) {
        lab.pay(eclair, other, 700);
        lab.pay(other, eclair, 600);
        for (from, to) in [(eclair, *other), (*other, eclair)] {
            let sent =
                lab.ok("send_keysend", json!({"fromNode": from, "toNode": to, "amount": 20}));
            assert_eq!(sent["status"], "succeeded", "from {from} to {to}");
        }
    }
    for (point, ends) in points.iter().zip(line.windows(2)) {
        if ends.contains(&eclair) {
            lab.close(eclair, point);
        }
    }
    assert_eq!(column(&lab.channels(eclair), "status"), json!([]));
}

#[test]
#[ignore = "needs HAWSER_TEST_BITCOIND, HAWSER_TEST_LND, HAWSER_TEST_LIGHTNINGD and HAWSER_TEST_ECLAIR"]
fn lnd_eclair_and_core_lightning_pay_each_other_on_a_real_bitcoind() {
    let lab = Lab::with_real(&["bitcoind", "lnd", "lightningd", "eclair"]);
    let implementations = ["LND", "eclair", "c-lightning"];
    let line = names(&lab.create_on_bitcoind(2, &implementations), implementations);
    lab.ok("start_network", json!({}));
    pay_along(&lab, &line.each_ref().map(String::as_str), &line[1]);

    let eclair = lab.node(&line[1]);
    let backend = eclair["backendName"].as_str().unwrap();
    let url = format!("http://127.0.0.1:{}/wallet/", lab.node(backend)["ports"]["rpc"]);
    assert_eq!(lab.node(backend)["walletUrl"], url);
    assert_eq!(eclair["walletUrl"], format!("{url}eclair-{}", eclair["id"]));
}

#[test]
#[ignore = "needs HAWSER_TEST_LND, HAWSER_TEST_LIGHTNINGD and HAWSER_TEST_ECLAIR"]
fn they_and_a_built_in_node_pay_each_other_on_the_built_in_chain() {
    let lab = Lab::with_real(&["lnd", "lightningd", "eclair"]);
    let implementations = ["LND", "ldk", "eclair", "c-lightning"];
    let line = names(&lab.create(&implementations.map(|it| (it, 1))), implementations);
    lab.ok("start_network", json!({}));
    pay_along(&lab, &line.each_ref().map(String::as_str), &line[2]);
}

#[test]
#[ignore = "needs HAWSER_TEST_LIGHTNINGD and HAWSER_TEST_ECLAIR"]
fn a_channel_opens_beside_an_eclair_that_has_none_and_asks_for_no_gossip() {
    let lab = Lab::with_real(&["lightningd", "eclair"]);
    let network = lab.create(&[("c-lightning", 2), ("eclair", 1)]);
    assert_eq!(names(&network, ["eclair"]), ["bob"]);
    lab.ok("start_network", json!({}));
    lab.open("alice", "carol", 500_000);
    lab.open("bob", "alice", 500_000);
    // It now catches up with the channel that it had not heard of.
    let invoice = lab.invoice("carol", 1_000);
    eventually(|| lab.call("pay_invoice", json!({"fromNode": "bob", "invoice": invoice})).ok());
}

/// The processes that have the lab's home in their command lines, and `word` too.
#[cfg(target_os = "linux")]
fn processes(lab: &Lab, word: &str) -> Vec<Pid> {
    let home = lab.0.path().to_str().unwrap();
    let matching = |entry: std::fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let command = std::fs::read_to_string(entry.path().join("cmdline")).ok()?;
        (command.contains(home) && command.contains(word)).then_some(pid)
    };
    std::fs::read_dir("/proc").unwrap().flatten().filter_map(matching).collect()
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs HAWSER_TEST_BITCOIND and HAWSER_TEST_ECLAIR"]
fn no_jvm_outlives_a_stop_or_a_lab_that_is_killed() {
    use rustix::process::{Signal, kill_process};

    let lab = Lab::with_real(&["bitcoind", "eclair"]);
    lab.create_on_bitcoind(1, &["eclair"]);
    lab.ok("start_network", json!({}));
    assert_eq!(processes(&lab, "-Declair.datadir").len(), 1);
    lab.on_node("stop_node", "alice");
    assert_eq!(processes(&lab, "-Declair.datadir"), []);

    lab.on_node("start_node", "alice");
    let daemons = processes(&lab, "datadir=");
    assert_eq!(daemons.len(), 2);
    let status = crate::json_of(crate::hawser(&lab.0, &["lab", "status", "--json"]), 0);
    let pid = Pid::from_raw(status["pid"].as_i64().unwrap() as i32).unwrap();
    kill_process(pid, Signal::KILL).unwrap();
    eventually(|| daemons.iter().copied().all(super::launcher::is_dead).then_some(()));
}
