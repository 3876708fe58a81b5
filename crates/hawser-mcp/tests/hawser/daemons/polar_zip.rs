//! A real export of Polar's, at `HAWSER_TEST_POLAR_ZIP`. It must have a channel between two LNDs.

use serde_json::{Value, json};

use super::Lab;
use super::launcher::eventually;

fn zip_path() -> String {
    std::env::var("HAWSER_TEST_POLAR_ZIP").unwrap()
}

fn sats(channel: &Value, field: &str) -> u64 {
    channel[field].as_str().unwrap().parse().unwrap()
}

fn names_of(network: &Value, implementation: &str) -> Vec<String> {
    let nodes = network["nodes"]["lightning"].as_array().unwrap().iter();
    let chosen = nodes.filter(|node| node["implementation"] == implementation);
    chosen.map(|node| node["name"].as_str().unwrap().to_owned()).collect()
}

impl Lab {
    /// Pays over a channel between two of `nodes`, and checks that its balance has moved.
    fn pay_over_a_channel_among(&self, nodes: &[String]) {
        let keys: Vec<_> = nodes.iter().map(|name| self.node(name)["pubkey"].take()).collect();
        let usable = |payer: &String| {
            self.channels(payer).as_array().unwrap().iter().find_map(|channel| {
                let payee = &nodes[keys.iter().position(|key| *key == channel["pubkey"])?];
                let can_pay = channel["status"] == "Open" && sats(channel, "localBalance") > 50_000;
                can_pay.then(|| (payer.clone(), payee, channel["pubkey"].clone()))
            })
        };
        let (payer, payee, key) = nodes.iter().find_map(usable).expect("a channel that can pay");
        let held_by_payee = || {
            let channels = self.channels(&payer);
            let shared = channels.as_array().unwrap().iter().filter(|it| it["pubkey"] == key);
            shared.map(|channel| sats(channel, "remoteBalance")).sum::<u64>()
        };
        let before = held_by_payee();
        self.pay(&payer, payee, 1_234);
        eventually(|| (held_by_payee() == before + 1_234).then_some(()));
    }
}

#[test]
#[ignore = "needs HAWSER_TEST_POLAR_ZIP, HAWSER_TEST_BITCOIND and HAWSER_TEST_LND"]
fn it_starts_as_processes_and_pays_over_a_channel_that_it_came_with() {
    let lab = Lab::with_real(&["bitcoind", "lnd"]);
    let original = std::fs::read(zip_path()).unwrap();
    let imported =
        lab.ok("import_network_from_zip", json!({"path": zip_path(), "launcher": "process"}));
    let notes = imported["versions"].as_array().into_iter().flatten();
    for note in notes.filter(|note| note["canRun"] == false) {
        for name in note["nodeNames"].as_array().unwrap() {
            lab.on_node("remove_node", name.as_str().unwrap());
        }
    }
    lab.ok("start_network", json!({}));
    let lnds = names_of(&imported["network"], "LND");
    lab.pay_over_a_channel_among(&lnds);

    // The miner still has the coins that it had earned, so pays without mining a hundred blocks.
    let height = || lab.ok("get_blockchain_info", json!({}))["blocks"].as_u64().unwrap();
    let before = height();
    lab.ok("deposit_funds", json!({"nodeName": lnds[0], "sats": 100_000}));
    assert_eq!(height(), before + 6);
    assert!(std::fs::read(zip_path()).unwrap() == original);
}

#[test]
#[ignore = "needs HAWSER_TEST_POLAR_ZIP"]
fn it_is_rebuilt_on_built_in_nodes_and_pays() {
    let lab = Lab::with_programs(&[]);
    let imported = lab.ok("import_network_from_zip", json!({"path": zip_path(), "rebuild": true}));
    lab.ok("start_network", json!({}));
    lab.pay_over_a_channel_among(&names_of(&imported["network"], "ldk"));
}
