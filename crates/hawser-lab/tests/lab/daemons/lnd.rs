use hawser_core::ErrorCode::{Internal, InvalidState, NotFound, OutcomeUnknown, Unavailable};
use hawser_testkit::nodes::Answer::{Lost, Refusal, Stream};
use serde_json::json;

use super::{KEYS, base64, edge, open_channel, payment, reversed, some_invoice};
use crate::{Bench, column};

const SEND: (&str, &str) = ("POST /v2/router/send", "routerrpc.Router.SendPaymentV2");

#[tokio::test]
async fn a_channel_is_open_once_both_ends_and_gossip_have_it() {
    let (bench, [alice, bob]) = Bench::with_fakes(["LND", "LND"]).await;
    let txid = bench.some_txid().await;
    let point = format!("{txid}:1");
    let funding = json!({"funding_txid_bytes": base64(&reversed(&txid)), "output_index": 1});
    let address = bench.ok("get_new_bitcoin_address", json!({})).await["address"].take();
    alice.on("GET /v1/newaddress", "lnrpc.Lightning.NewAddress", [json!({"address": address})]);
    alice.on("POST /v1/channels", "lnrpc.Lightning.OpenChannelSync", [funding]);
    let peers = [json!({"peers": []}), json!({"peers": [{"pub_key": KEYS[1]}]})];
    alice.on("GET /v1/peers", "lnrpc.Lightning.ListPeers", peers);
    alice.on("POST /v1/peers", "lnrpc.Lightning.ConnectPeer", [json!({})]);
    for (fake, peer) in [(&alice, KEYS[1]), (&bob, KEYS[0])] {
        let lists = [json!({"channels": []}), json!({"channels": [open_channel(&point, peer)]})];
        fake.on("GET /v1/channels", "lnrpc.Lightning.ListChannels", lists);
        let edges = [Refusal(5, "edge not found"), edge(&point, 1).into(), edge(&point, 2).into()];
        fake.on("GET /v1/graph/edge/*", "lnrpc.Lightning.GetChanInfo", edges);
    }

    assert_eq!(bench.open("alice", "bob", 100_000).await, point);
    assert_eq!(alice.requests("POST /v1/channels")[0]["body"]["node_pubkey"], base64(KEYS[1]));
    assert_eq!(alice.requests("POST /v1/peers").len(), 1);
    assert!(bob.requests("GET /v1/graph/edge/*").len() >= 3);
    assert_eq!(alice.requests("GET /v1/newaddress").len(), 0, "it had enough");
    let channel = bench.channels("alice").await[0].take();
    assert_eq!([&channel["peerName"], &channel["spendable"]], ["bob", "89000"]);
    let drawn = bench.ok("show_network", json!({"format": "data"})).await["channels"].take();
    assert_eq!(column(&drawn[0]["ends"], "node"), json!(["alice", "bob"]));

    bench.ok("deposit_funds", json!({"nodeName": "alice", "sats": 9_000})).await;
    assert_eq!(alice.requests("GET /v1/newaddress").len(), 1);

    let cheap = bench.some_txid().await;
    bench.ok("set_feerate", json!({"satsPerVbyte": 50})).await;
    let funding = json!({"funding_txid_bytes": base64(&reversed(&cheap)), "output_index": 0});
    alice.on("POST /v1/channels", "lnrpc.Lightning.OpenChannelSync", [funding]);
    let order = json!({"fromNode": "alice", "toNode": "bob", "sats": 50_000});
    bench.refused("open_channel", order, OutcomeUnknown, "too little to be mined").await;

    let close = |point: &str| json!({"nodeName": "alice", "channelPoint": point});
    alice.on(
        "DELETE /v1/channels/*",
        "lnrpc.Lightning.CloseChannel",
        [Refusal(2, "has active htlcs")],
    );
    bench.refused("close_channel", close(&point), InvalidState, "has active htlcs").await;
    bench.refused("close_channel", close(&format!("{txid}:9")), NotFound, &point).await;
    alice.on("DELETE /v1/channels/*", "lnrpc.Lightning.CloseChannel", [Lost]);
    bench.refused("close_channel", close(&point), OutcomeUnknown, "alice did not answer").await;
    let sent = alice.requests("DELETE /v1/channels/*");
    assert_eq!(
        column(&sent.into(), "target"),
        json!([format!("DELETE /v1/channels/{txid}/1?force=false")])
    );
}

#[tokio::test]
async fn a_refused_open_says_that_its_deposit_stays() {
    let (bench, [alice, _bob]) = Bench::with_fakes(["LND", "LND"]).await;
    let address = bench.ok("get_new_bitcoin_address", json!({})).await["address"].take();
    alice.on("GET /v1/newaddress", "lnrpc.Lightning.NewAddress", [json!({"address": address})]);
    let balances =
        ["0", "5000000"].map(|sats| json!({"confirmed_balance": sats, "unconfirmed_balance": "0"}));
    alice.on("GET /v1/balance/blockchain", "lnrpc.Lightning.WalletBalance", balances);
    alice.on("POST /v1/channels", "lnrpc.Lightning.OpenChannelSync", [Refusal(2, "not today")]);
    let order = json!({"fromNode": "alice", "toNode": "bob", "sats": 50_000, "autoFund": true});
    let error = bench.refused("open_channel", order, InvalidState, "not today").await;
    let done = error.details["done"][0].as_str().unwrap();
    assert!(done.contains("alice") && error.message.contains(done), "{error:?}");
}

#[tokio::test]
async fn a_payment_is_sent_once_and_its_end_is_looked_up_if_the_answer_is_lost() {
    let (bench, [alice]) = Bench::with_fakes(["LND"]).await;
    let order = json!({"fromNode": "alice", "invoice": some_invoice(5_000)});
    alice.on("POST /v2/router/mc/reset", "routerrpc.Router.ResetMissionControl", [json!({})]);
    alice.on(SEND.0, SEND.1, [Stream(vec![payment("FAILED", "FAILURE_REASON_NO_ROUTE")])]);
    let error = bench.refused("pay_invoice", order.clone(), InvalidState, "no route").await;
    assert_eq!(error.details["reason"], "no_route");
    let drawn = bench.ok("show_network", json!({"format": "data"})).await;
    assert_eq!(drawn["payments"][0]["failure"]["message"], error.message);
    assert_eq!(drawn["refusedPayments"], json!([]), "the daemon tried it");

    alice.on(SEND.0, SEND.1, [Lost]);
    bench.refused("pay_invoice", order.clone(), OutcomeUnknown, "was lost").await;
    let mut record = payment("SUCCEEDED", "FAILURE_REASON_NONE");
    let decoded = bench.ok("decode_invoice", json!({"invoice": order["invoice"]})).await;
    record["payment_hash"] = decoded["paymentHash"].clone();
    // The lab asks once before it pays, and the driver again when the answer is lost.
    let tracked = [Refusal(5, "payment isn't initiated"), Stream(vec![record.clone()])];
    alice.on("GET /v2/router/track/*", "routerrpc.Router.TrackPaymentV2", tracked);
    let paid = bench.ok("pay_invoice", order.clone()).await;
    assert_eq!((&paid["preimage"], &paid["feeMsat"]), (&json!("ab".repeat(32)), &json!(1005)));
    assert_eq!(paid["route"][0][0]["amountMsat"], 5_001_005);
    bench.refused("pay_invoice", order, InvalidState, "already paid, by alice").await;
    assert_eq!(alice.requests(SEND.0).len(), 2);
    let listed = json!({"payments": [record], "last_index_offset": "1"});
    alice.on("GET /v1/payments", "lnrpc.Lightning.ListPayments", [listed]);
    assert_eq!(bench.on_node("list_payments", "alice").await["total"], 1);
}

#[tokio::test]
async fn only_the_nodes_own_certificate_and_well_formed_answers_are_believed() {
    let (bench, [alice]) = Bench::with_fakes(["LND"]).await;
    let node = json!({"nodeName": "alice"});
    assert_eq!(bench.on_node("get_wallet_balance", "alice").await["balance"]["total"], "5000007");
    let invoice = some_invoice(21);
    alice.on(
        "POST /v1/invoices",
        "lnrpc.Lightning.AddInvoice",
        [json!({"payment_request": invoice})],
    );
    assert_eq!(bench.invoice("alice", 21).await, invoice);
    let words = "alice is LND, which cannot create or pay an offer";
    let lacking = bench.refused("create_offer", node.clone(), InvalidState, words).await;
    assert_eq!(lacking.details["capability"], "offers");
    let words = "daemons keep the system's time: alice";
    bench.refused("advance_time", json!({"seconds": 1}), InvalidState, words).await;

    alice.on(
        "GET /v1/balance/blockchain",
        "lnrpc.Lightning.WalletBalance",
        [json!({"total_balance": "1"})],
    );
    bench.refused("get_wallet_balance", node.clone(), Internal, "confirmed_balance").await;

    let other = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let path = bench.listed().await[0]["nodes"]["lightning"][0]["paths"]["tlsCert"].take();
    std::fs::write(path.as_str().unwrap(), other.cert.pem()).unwrap();
    bench.refused("get_node_info", node, Unavailable, "not the pinned one").await;
}
