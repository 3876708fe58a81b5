//! bitcoind as a process: a shell script in its place, and opt-in runs of the real one.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use super::{Lab, column};
use crate::{hawser, json_of};

/// A lab whose bitcoind is `version`, and whose Eclair is 0.13.1. Each writes down its arguments
/// and exits with a line in colour.
fn with_stand_ins(version: &str) -> (Lab, TempDir) {
    let folder = tempdir().unwrap();
    let place = |name: &str, asked: &str, answer: &str| {
        let path = folder.path().join(name);
        let script = format!(
            "#!/bin/sh\n[ \"$1\" = {asked} ] && echo '{answer}' && exit\n\
             printf '%s\\n' \"$@\" > flags; printf '\\033[31mERROR\\033[0;39m ended'; exit 1\n"
        );
        std::fs::write(&path, script).unwrap();
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
        path
    };
    let core = place("bitcoind", "--version", &format!("Bitcoin Core daemon version v{version}"));
    let eclair = place("eclair-node.sh", "-v", "lib:lib/eclair-node_2.13-0.13.1.jar");
    (Lab::with_programs(&[("bitcoind", &core), ("eclair", &eclair)]), folder)
}

fn flags_of(lab: &Lab, volume: &str) -> String {
    std::fs::read_to_string(lab.0.path().join(format!("networks/1/volumes/{volume}/flags")))
        .unwrap()
}

/// The version in the header of a network's file, by which an older Hawser refuses it.
fn format_of(lab: &Lab, id: u32) -> u8 {
    std::fs::read(lab.0.path().join(format!("networks/{id}/network.db"))).unwrap()[63]
}

#[test]
fn the_chain_is_built_in_unless_the_installed_bitcoind_is_asked_for() {
    let (lab, _folder) = with_stand_ins("29.1.0");
    let versions = |network: &Value| column(&network["nodes"]["bitcoin"], "version");
    assert_eq!(versions(&lab.create_on_bitcoind(1, &["bitcoind"])), json!(["29.1", "29.1"]));
    assert_eq!(versions(&lab.create(&[("ldk", 1)])), json!(["embedded"]));
    assert_eq!([format_of(&lab, 1), format_of(&lab, 2)], [2, 1]);
    let added = lab.ok("add_node", json!({"implementation": "bitcoind"}));
    assert_eq!(added["node"]["version"], "29.1");

    lab.refused("add_node", json!({"implementation": "ldk"}), "cannot run on a real bitcoind");
    let of_version = |id, it| json!({"networkId": id, "implementation": "bitcoind", "version": it});
    lab.refused("add_node", of_version(1, "embedded"), "cannot join a real one");
    lab.refused("add_node", of_version(1, "30.0"), "The installed bitcoind is 29.1, not 30.0");
    lab.refused("add_node", of_version(2, "installed"), "cannot join the built-in chain");
    lab.refused("get_mempool", json!({}), "has a real bitcoind");
    let report = json_of(hawser(&lab.0, &["doctor", "lab", "--json"]), 0).to_string();
    assert!(report.contains("bitcoind 29.1") && report.contains("eclair 0.13.1"), "{report}");

    lab.ok("add_node", json!({"networkId": 2, "implementation": "eclair"}));
    assert!(hawser(&lab.0, &["lab", "stop"]).output().unwrap().status.success());
    assert_eq!(format_of(&lab, 2), 2);
}

#[test]
fn a_bitcoind_listens_on_loopback_and_dials_nobody() {
    let (lab, _folder) = with_stand_ins("30.0.0");
    let ports = lab.create_on_bitcoind(1, &[])["nodes"]["bitcoin"][0]["ports"].take();
    lab.refused("start_network", json!({}), "backend1 did not start");
    let flags = flags_of(&lab, "bitcoind/backend1");
    assert!(!flags.contains("0.0.0.0"), "{flags}");
    let bind = format!("-bind=127.0.0.1:{}", ports["p2p"]);
    for flag in ["-regtest=1", "-connect=0", "-listenonion=0", "-natpmp=0", "-nosettings", &bind] {
        assert!(flags.lines().any(|line| line == flag), "{flag} is not in {flags}");
    }
}

#[test]
fn an_eclair_gets_its_settings_as_properties_and_asks_no_public_host_for_blocks() {
    let (lab, _folder) = with_stand_ins("30.0.0");
    lab.create(&[("eclair", 1)]);
    lab.refused("start_network", json!({}), "Its log ends:\nERROR ended");
    let flags = flags_of(&lab, "eclair/alice");
    assert!(!flags.contains("0.0.0.0") && !flags.contains("/home/eclair"), "{flags}");
    for setting in [
        "chain=regtest",
        "node-alias=alice",
        "server.binding-ip=127.0.0.1",
        "bitcoind.wallet=eclair-0",
        "blockchain-watchdog.sources.0=none",
        "channel.channel-update.balance-thresholds.0.available-sat=-1",
    ] {
        assert!(flags.contains(&format!("\n-Declair.{setting}\n")), "{setting} is not in {flags}");
    }
}

#[test]
fn bitcoin_cli_is_told_the_wallet_where_an_eclair_has_one_too() {
    let (lab, folder) = with_stand_ins("30.0.0");
    lab.create(&[]);
    lab.ok("start_network", json!({}));
    let client = folder.path().join("bitcoin-cli");
    std::os::unix::fs::symlink("/bin/echo", &client).unwrap();
    let flags = || {
        let words = ["lab", "exec", "1", "backend1", "--", client.to_str().unwrap(), "getbalance"];
        String::from_utf8(hawser(&lab.0, &words).output().unwrap().stdout).unwrap()
    };
    assert!(flags().contains("-rpcport=") && !flags().contains("-rpcwallet"), "{}", flags());
    lab.refused("add_node", json!({"implementation": "eclair"}), "alice did not start");
    assert!(flags().ends_with(" -rpcwallet= getbalance\n"), "{}", flags());
    let variables = json_of(hawser(&lab.0, &["lab", "env", "1", "--json"]), 0);
    let url = format!("http://127.0.0.1:{}/wallet/", lab.node("backend1")["ports"]["rpc"]);
    assert_eq!(variables["HAWSER_BACKEND1_WALLET_URL"], url);
    assert_eq!(variables["HAWSER_ALICE_WALLET_URL"], format!("{url}eclair-0"));
}

#[test]
fn an_eclair_is_refused_a_bitcoind_that_is_too_old_for_it() {
    let (lab, _folder) = with_stand_ins("28.1.0");
    let nodes = json!([{"implementation": "bitcoind", "version": "installed"}, {"implementation": "eclair"}]);
    let words = "eclair 0.13.1 needs bitcoind 29.0 or later, and backend1 is bitcoind 28.1";
    lab.refused("create_network", json!({"name": "old", "nodes": nodes}), words);
}

#[test]
#[ignore = "needs HAWSER_TEST_BITCOIND"]
fn real_bitcoinds_share_one_chain_through_stops_and_a_fork_has_its_own() {
    let lab = Lab::with_real(&["bitcoind"]);
    lab.create_on_bitcoind(2, &[]);
    lab.ok("start_network", json!({}));
    let height = |id: u32, node: &str| {
        lab.ok("get_blockchain_info", json!({"networkId": id, "nodeName": node}))["blocks"].take()
    };
    let address = lab.on_node("get_new_bitcoin_address", "backend2")["address"].take();
    lab.ok("send_bitcoin", json!({"fromNode": "backend1", "toAddress": address, "amount": 1.5}));
    lab.ok("mine_blocks", json!({"nodeName": "backend2", "blocks": 1}));
    assert_eq!(lab.on_node("get_bitcoin_wallet_info", "backend2")["walletInfo"]["balance"], 1.5);

    lab.on_node("stop_node", "backend1");
    lab.ok("mine_blocks", json!({"blocks": 3}));
    lab.on_node("start_node", "backend1");
    assert_eq!([height(1, "backend1"), height(1, "backend2")], [106, 106]);

    lab.ok("fork_network", json!({"name": "copy"}));
    let before = height(1, "backend1");
    lab.ok("mine_blocks", json!({"networkId": 2, "blocks": 10}));
    assert_eq!(height(2, "backend2"), 117);
    assert_eq!(height(1, "backend1"), before);
}
