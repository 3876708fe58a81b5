//! The wallet that the lab writes for a new LND, under the real one and its `lncli`.

use serde_json::{Value, json};

use super::Lab;
use crate::hawser;

impl Lab {
    /// What `lncli` prints for a node, or else its complaint.
    fn lncli(&self, node: &str, words: &[&str]) -> Result<Value, String> {
        let lncli = std::env::var("HAWSER_TEST_LNCLI").unwrap();
        let command = [&["lab", "exec", "1", node, "--", &lncli], words].concat();
        let output = hawser(&self.0, &command).output().unwrap();
        serde_json::from_slice(&output.stdout)
            .map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())
    }

    /// Each account of a node's wallet, without what depends on its seed.
    fn accounts(&self, node: &str) -> Vec<String> {
        let listed = self.lncli(node, &["wallet", "accounts", "list"]).unwrap();
        let shape = |account: &Value| {
            let fields = ["name", "address_type", "derivation_path", "watch_only"];
            json!(fields.map(|field| &account[field])).to_string()
        };
        listed["accounts"].as_array().unwrap().iter().map(shape).collect()
    }
}

#[test]
#[ignore = "needs HAWSER_TEST_LND and HAWSER_TEST_LNCLI"]
fn a_new_wallet_works_as_one_that_lnd_made_and_shares_no_key() {
    let lab = Lab::with_real(&["lnd"]);
    lab.create(&[("LND", 3)]);
    // With this flag LND is left to make the wallet.
    let command = "lnd --bitcoin.regtest --bitcoin.active --noseedbackup --db.backend=bolt";
    lab.ok("update_node_command", json!({"nodeName": "carol", "command": command}));
    lab.ok("start_network", json!({}));
    assert!(lab.accounts("alice").len() > 255);
    assert_eq!(lab.accounts("alice"), lab.accounts("carol"));

    let bob = lab.node("bob");
    assert_ne!(lab.node("alice")["pubkey"], bob["pubkey"]);
    let bobs_macaroon = bob["paths"]["adminMacaroon"].as_str().unwrap();
    let refusal = lab.lncli("alice", &["--macaroonpath", bobs_macaroon, "getinfo"]).unwrap_err();
    assert!(refusal.contains("signature mismatch"), "{refusal}");

    let address = |node, kind| lab.lncli(node, &["newaddress", kind]).unwrap()["address"].take();
    for (kind, start) in [("np2wkh", "2"), ("p2wkh", "bcrt1q"), ("p2tr", "bcrt1p")] {
        let own = address("alice", kind);
        assert!(own.as_str().unwrap().starts_with(start), "{own}");
        assert_ne!(own, address("bob", kind));
        lab.ok("send_bitcoin", json!({"fromNode": "backend1", "toAddress": own, "amount": 0.01}));
    }
    lab.ok("mine_blocks", json!({}));
    lab.on_node("restart_node", "alice");
    // More than any two of its coins, so that it signs for all three.
    let payment =
        json!({"fromNode": "alice", "toAddress": address("bob", "p2tr"), "amount": 0.025});
    lab.ok("send_bitcoin", payment);
    lab.ok("mine_blocks", json!({}));
    assert_eq!(lab.on_node("get_wallet_balance", "bob")["balance"]["confirmed"], "2500000");
}
