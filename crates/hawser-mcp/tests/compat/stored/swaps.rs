//! The paper market in the middle of a swap, and that swap's secret.

use std::fs;

use serde_json::json;

use super::{assert_keeps, recorded, released_home};

#[test]
fn a_funded_swap_is_claimed_with_the_stored_secret() {
    let home = released_home();
    let id = &recorded()["agreement"]["result"]["trade_id"];
    let waiting = json!([{"id": id, "next_action": "claim"}]);
    assert_keeps(&home.json("swaps --paper")["swaps"], &waiting, "swaps");
    let mut paper = home.serve("hashlock --paper");
    let claim = paper.ok("build_claim", json!({"id": id}));
    paper.ok("broadcast_tx", json!({"chain": "evm", "signed": claim["signed"]}));
    let claimed = json!({"get": {"state": "claimed", "amount": "6993"}, "next_action": "none"});
    assert_keeps(&paper.ok("swap_status", json!({"swap_handle": id})), &claimed, "swap");
}

#[test]
fn a_funded_swap_is_refunded_once_its_lock_ends() {
    let home = released_home();
    let id = &recorded()["agreement"]["result"]["trade_id"];
    let mut paper = home.serve("hashlock --paper");
    // The lock ends in 2090, and one call moves the clock by a year at most.
    for _ in 2026..=2090 {
        paper.ok("advance_clock", json!({"seconds": 365 * 86_400}));
    }
    let refund = paper.ok("build_refund", json!({"id": id}));
    paper.ok("broadcast_tx", json!({"chain": "evm", "signed": refund["signed"]}));
    assert_eq!(paper.ok("swap_status", json!({"swap_handle": id}))["give"]["state"], "refunded");
}

#[test]
fn a_request_id_replays_the_agreement() {
    let home = released_home();
    let agreement = &recorded()["agreement"];
    let mut paper = home.serve("hashlock --paper");
    let replayed = paper.ok("swap_execute", agreement["arguments"].clone());
    assert_keeps(&replayed, &agreement["result"], "swap_execute");
    assert_eq!(paper.ok("list_my_trades", json!({}))["trades"].as_array().unwrap().len(), 1);
}

#[test]
fn a_secret_of_a_newer_format_is_refused_and_left_alone() {
    let home = released_home();
    let deal = &recorded()["agreement"]["result"];
    let name = format!("hashlock-paper/local/secrets/{}.json", deal["hashlock"].as_str().unwrap());
    let file = home.path().join(name);
    let newer = fs::read_to_string(&file).unwrap().replace(r#""format":1"#, r#""format":99"#);
    fs::write(&file, &newer).unwrap();
    let error =
        home.serve("hashlock --paper").error("build_claim", json!({"id": deal["trade_id"]}));
    assert!(error["message"].as_str().unwrap().contains("newer Hawser"), "{error}");
    assert_eq!(fs::read_to_string(&file).unwrap(), newer);
}
