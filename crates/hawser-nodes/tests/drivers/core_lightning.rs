//! Core Lightning's driver against scripted answers.

use hawser_core::ErrorCode::{Internal, InvalidState, OutcomeUnknown, Unavailable};
use hawser_nodes::node::{
    Balance, Channel, ChannelStatus, FailureKind, InvoiceTerms, Keysend, Node, NodeInfo, Payment,
    PaymentOptions, PaymentTarget,
};
use hawser_nodes::spec::Implementation;
use hawser_testkit::nodes::{Answer, FakeNetwork};
use serde_json::{Value, json};

use crate::{Methods, invoice, private_terms};

fn start() -> (Methods, Box<dyn Node>) {
    let api = Methods::start(Implementation::CoreLightning, "/v1");
    let node = api.deployment.node("bob");
    (api, node)
}

fn params(api: &Methods, method: &str) -> Value {
    api.requests(method).iter().map(|request| request["body"].clone()).collect()
}

fn refused(code: impl Into<Value>, message: &str) -> Answer {
    Answer::Status(500, json!({"code": code.into(), "data": null, "message": message}))
}

fn entry(changes: Value) -> Value {
    let mut entry = json!({
        "peer_id": "02bb", "peer_connected": true, "reestablished": true, "opener": "remote",
        "state": "CHANNELD_NORMAL", "status": ["CHANNELD_NORMAL:Channel ready for use."],
        "channel_id": "c1", "short_channel_id": "1x2x3", "funding_txid": "f1", "funding_outnum": 3,
        "private": false, "total_msat": 300_000_000, "to_us_msat": 100_000_999,
        "spendable_msat": 90_000_000, "htlcs": [],
    });
    entry.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    entry
}

async fn listed(api: &Methods, node: &dyn Node, changes: Value) -> Option<Channel> {
    api.answer("listpeerchannels", json!({"channels": [entry(changes)]}));
    node.channels().await.unwrap().pop()
}

#[tokio::test]
async fn it_is_asked_with_its_rune_and_is_behind_while_it_warns() {
    let (api, node) = start();
    let mut info = json!({"id": "02aa", "alias": "bob", "blockheight": 9});
    api.answer("getinfo", info.clone());
    let synced =
        NodeInfo { pubkey: "02aa".into(), alias: "bob".into(), is_synced: true, height: 9 };
    assert_eq!(node.info().await, Ok(synced));
    assert_eq!(api.requests("getinfo")[0]["headers"]["rune"], "sesame");
    info["warning_lightningd_sync"] = "Still loading latest blocks from bitcoind.".into();
    api.answer("getinfo", info);
    assert!(!node.info().await.unwrap().is_synced);
}

#[tokio::test]
async fn coins_that_are_being_spent_are_not_in_the_balance() {
    let (api, node) = start();
    let outputs = [(1, "confirmed", false), (20, "confirmed", true), (300, "unconfirmed", false)]
        .map(|it| json!({"amount_msat": it.0 * 1000, "status": it.1, "reserved": it.2}));
    api.answer("listfunds", json!({"outputs": outputs, "channels": []}));
    assert_eq!(node.balance().await, Ok(Balance { confirmed: 1, unconfirmed: 300 }));
}

#[tokio::test]
async fn it_is_paid_at_a_taproot_address() {
    let (api, node) = start();
    api.answer("newaddr", json!({"p2tr": "bcrt1p"}));
    assert_eq!(node.new_address().await.unwrap(), "bcrt1p");
    assert_eq!(params(&api, "newaddr"), json!([{"addresstype": "p2tr"}]));
}

#[tokio::test]
async fn a_zero_conf_channel_is_asked_for_by_its_type() {
    let (api, node) = start();
    api.answer("fundchannel", json!({"txid": "f1", "outnum": 3}));
    let mut terms = private_terms();
    terms.is_zero_conf = true;
    node.open_channel(&terms).await.unwrap();
    let sent = params(&api, "fundchannel")[0].take();
    assert_eq!([&sent["mindepth"], &sent["channel_type"]], [&json!(0), &json!([12, 22, 50])]);
}

#[tokio::test]
async fn the_point_that_opening_gives_is_the_one_that_is_listed() {
    let (api, node) = start();
    api.answer("fundchannel", json!({"txid": "f1", "outnum": 3, "channel_id": "c1"}));
    let point = node.open_channel(&private_terms()).await.unwrap();
    let sent = json!({"id": "02bb", "amount": 50_000, "push_msat": 9_000, "announce": false, "feerate": "2000perkb"});
    assert_eq!(params(&api, "fundchannel"), json!([sent]));

    let htlcs = [("out", 2_000_000), ("in", 5_000_000)]
        .map(|(direction, msat)| json!({"direction": direction, "amount_msat": msat}));
    let expected = Channel {
        point,
        id: Some("c1".into()),
        short_id: Some(0x0100_0002_0003),
        peer: "02bb".into(),
        status: ChannelStatus::Open,
        is_active: true,
        is_private: false,
        capacity: 300_000,
        local: 98_000,
        remote: 194_999,
        spendable: Some(90_000),
        pending_sats: 7_000,
        waiting_for: None,
        blocks_left: None,
        assets: None,
    };
    assert_eq!(listed(&api, &*node, json!({"htlcs": htlcs})).await, Some(expected));
}

#[tokio::test]
async fn a_channel_is_listed_from_its_funding_until_its_coins_are_swept() {
    use ChannelStatus::{ForceClosing, Open, Opening};
    let (api, node) = start();
    let on_chain = |last| json!({"state": "ONCHAIN", "status": ["ONCHAIN:Tracking", last]});
    for (changes, expected) in [
        (json!({"state": "OPENINGD", "funding_txid": null, "total_msat": null}), None),
        (json!({"state": "CHANNELD_AWAITING_LOCKIN", "short_channel_id": null}), Some(Opening)),
        (json!({"peer_connected": false}), Some(Open)),
        (json!({"reestablished": false}), Some(Open)),
        (on_chain("ONCHAIN:1 outputs unresolved: in 138 blocks will spend"), Some(ForceClosing)),
        (on_chain("ONCHAIN:All outputs resolved: waiting 94 more blocks"), None),
    ] {
        let seen = listed(&api, &*node, changes.clone()).await;
        let seen = seen.map(|it| (it.status, it.is_active, it.spendable));
        assert_eq!(seen, expected.map(|status| (status, false, Some(0))), "{changes}");
    }
}

#[tokio::test]
async fn a_close_by_agreement_has_no_deadline_and_may_fail() {
    let (api, node) = start();
    let channel = listed(&api, &*node, json!({})).await.unwrap();
    let closed = |manner| Answer::Json(json!({"type": manner, "txids": ["d1"]}));
    api.answer("dev-fail", json!({}));
    let unknown = refused(-32602, "Short channel ID not active");
    api.answer_in_order("close", [closed("mutual"), unknown, closed("unilateral"), Answer::Lost]);
    assert_eq!(node.close_channel(&channel, false).await, Ok(()));
    assert_eq!(params(&api, "close"), json!([{"id": "c1", "unilateraltimeout": 0}]));
    for (code, words) in
        [(InvalidState, "not active"), (InvalidState, "by force"), (OutcomeUnknown, "lost")]
    {
        let error = node.close_channel(&channel, false).await.unwrap_err();
        assert!(error.code == code && error.message.contains(words), "{error:?}");
    }
    assert_eq!((api.requests("close").len(), api.requests("dev-fail").len()), (4, 0));
}

#[tokio::test]
async fn a_close_by_force_gives_the_peer_no_chance_to_agree() {
    let (api, node) = start();
    let channel = listed(&api, &*node, json!({})).await.unwrap();
    api.answer("close", json!({}));
    let several = refused(-32602, "id: More than one channel with that peer");
    api.answer_in_order("dev-fail", [Answer::Json(json!({})), several]);
    assert_eq!(node.close_channel(&channel, true).await, Ok(()));
    let refusal = node.close_channel(&channel, true).await.unwrap_err();
    assert!(refusal.recovery_hint.starts_with("Stop the peer"), "{refusal:?}");
    assert_eq!(params(&api, "close"), json!([]));

    let channel = Channel { is_active: false, ..channel };
    api.answer("close", json!({"type": "unilateral"}));
    assert_eq!(node.close_channel(&channel, true).await, Ok(()));
    assert_eq!(params(&api, "close"), json!([{"id": "c1", "unilateraltimeout": 1}]));
    api.answer("close", json!({"type": "mutual"}));
    assert!(node.close_channel(&channel, true).await.unwrap_err().message.contains("agreement"));
}

#[tokio::test]
async fn a_write_is_sent_once_and_its_outcome_is_never_guessed() {
    let (api, node) = start();
    for (count, (answer, code)) in (1..).zip([
        (refused(301, "Could not afford 50000sat using all 0 available UTXOs"), InvalidState),
        (Answer::Lost, OutcomeUnknown),
        (refused(-4, "Plugin terminated before replying to RPC call."), OutcomeUnknown),
        (refused(Value::Null, "no response from lightningd"), OutcomeUnknown),
        (Answer::Json(json!({"txid": "f1"})), OutcomeUnknown),
    ]) {
        api.answer_in_order("fundchannel", [answer]);
        assert_eq!(node.open_channel(&private_terms()).await.unwrap_err().code, code, "{count}");
        assert_eq!(api.requests("fundchannel").len(), count);
    }
}

#[tokio::test]
async fn a_read_that_fails_is_not_taken_for_an_empty_one() {
    let (api, node) = start();
    for (answer, code) in [
        (Answer::Json(json!({})), Internal),
        (Answer::Json(json!({"channels": [entry(json!({"to_us_msat": null}))]})), Internal),
        (Answer::Json(json!({"channels": [entry(json!({"total_msat": "3msat"}))]})), Internal),
        (refused(-5, "lightningd is shutting down"), Unavailable),
        (refused(1501, "Not authorized: Not derived from master"), InvalidState),
    ] {
        api.answer_in_order("listpeerchannels", [answer]);
        assert_eq!(node.channels().await.unwrap_err().code, code);
    }
}

#[tokio::test]
async fn a_channel_is_routable_once_both_its_ends_are_known() {
    let (api, node) = start();
    for ends in 0..=2 {
        api.answer("listchannels", json!({"channels": vec![json!({"active": true}); ends]}));
        assert_eq!(node.can_route_over(0x0100_0002_0003).await, Ok(ends == 2));
    }
    assert_eq!(params(&api, "listchannels")[0], json!({"short_channel_id": "1x2x3"}));
}

#[tokio::test]
async fn each_invoice_has_a_label_of_its_own() {
    let (api, node) = start();
    api.answer("invoice", json!({"bolt11": "lnbcrt1"}));
    for amount_msat in [Some(7_000), None] {
        let terms = InvoiceTerms { amount_msat, memo: "tea".into(), ..InvoiceTerms::default() };
        assert_eq!(node.create_invoice(&terms).await.unwrap(), "lnbcrt1");
    }
    let sent = params(&api, "invoice");
    assert_eq!(json!([sent[0]["amount_msat"], sent[1]["amount_msat"]]), json!([7_000, "any"]));
    assert_ne!(sent[0]["label"], sent[1]["label"]);
}

/// One attempt with each of these statuses, oldest first.
fn pays(statuses: &[&str]) -> Answer {
    let part = |(attempt, status): (usize, &&str)| {
        json!({
            "created_index": attempt, "groupid": attempt, "payment_hash": "aa", "status": status,
            "payment_preimage": (*status == "complete").then_some("ee"), "created_at": 9,
            "amount_msat": 7_000, "amount_sent_msat": 7_002,
        })
    };
    Answer::Json(json!({"payments": Value::from_iter(statuses.iter().enumerate().map(part))}))
}

fn proof_and_fee(payment: Payment) -> (Option<String>, u64) {
    (payment.preimage().map(str::to_owned), payment.fee_msat)
}

fn paid() -> (Option<String>, u64) {
    (Some("ee".into()), 2)
}

#[tokio::test]
async fn an_invoice_is_paid_once_and_a_failure_has_a_reason() {
    let (api, node) = start();
    let complete = json!({"status": "complete", "payment_hash": "aa", "created_at": 9.5, "payment_preimage": "ee", "amount_msat": 7_000, "amount_sent_msat": 7_002});
    api.answer_in_order("pay", [refused(205, "Unable to find a path"), Answer::Json(complete)]);
    api.answer_in_order(
        "listsendpays",
        [pays(&[]), pays(&["failed"]), pays(&["failed", "complete"])],
    );
    assert_eq!(
        node.pay(&invoice(false), &PaymentOptions::default())
            .await
            .unwrap()
            .failure()
            .unwrap()
            .kind,
        FailureKind::NoRoute
    );
    assert_eq!(
        node.pay(&invoice(true), &PaymentOptions::default()).await.map(proof_and_fee),
        Ok(paid())
    );
    assert!(
        node.pay(&invoice(true), &PaymentOptions::default())
            .await
            .unwrap_err()
            .message
            .contains("already paid")
    );
    let sent = params(&api, "pay");
    let amounts: Value =
        sent.as_array().unwrap().iter().map(|it| it["amount_msat"].clone()).collect();
    assert_eq!(amounts, json!([null, 7_000]));
}

#[tokio::test]
async fn a_payment_whose_answer_is_lost_is_looked_up() {
    let (api, node) = start();
    api.answer_in_order("pay", [Answer::Lost]);
    for (later, expected) in [
        (pays(&["complete"]), Ok(paid())),
        (pays(&["failed", "pending"]), Ok((None, 2))),
        (pays(&["failed"]), Err(OutcomeUnknown)),
        (Answer::Lost, Err(OutcomeUnknown)),
    ] {
        api.answer_in_order("listsendpays", [pays(&[]), later]);
        assert_eq!(
            node.pay(&invoice(false), &PaymentOptions::default())
                .await
                .map(proof_and_fee)
                .map_err(|error| error.code),
            expected
        );
    }
    assert_eq!(api.requests("pay").len(), 4);
}

#[tokio::test]
async fn a_keysend_whose_answer_is_lost_is_found_by_its_label_alone() {
    let (api, node) = start();
    let keysend = PaymentTarget::Keysend(Keysend::new("02bb", 7_000));
    api.answer_in_order("getroute", [refused(205, "Could not find a route")]);
    api.answer_in_order("keysend", [Answer::Lost]);
    api.answer("wait", json!({"subsystem": "sendpays", "created": 1_200}));
    api.answer_in_order("listsendpays", [pays(&["complete"])]);
    assert_eq!(
        node.pay(&keysend, &PaymentOptions::default()).await.unwrap_err().code,
        OutcomeUnknown
    );
    assert_eq!(params(&api, "listsendpays"), json!([{"index": "created", "start": 200}]));
    assert_eq!(api.requests("keysend").len(), 1);
}

#[tokio::test]
async fn a_payment_is_put_together_from_its_parts_across_pages() {
    let (api, node) = start();
    let part = |index: u64, hash: &str, status: &str, msat: u64| {
        json!({
            "created_index": index, "groupid": 1, "payment_hash": hash, "status": status,
            "payment_preimage": "ee", "created_at": index, "amount_msat": msat,
            "amount_sent_msat": msat + 1,
        })
    };
    let retries = (2..=1_000).map(|index| part(index, "bb", "failed", 9_000));
    let first: Value = [part(1, "aa", "complete", 4_000)].into_iter().chain(retries).collect();
    let second = json!([part(1_001, "aa", "failed", 3_000), part(1_002, "aa", "complete", 3_000)]);
    api.answer_in_order(
        "listsendpays",
        [first, second].map(|page| json!({"payments": page}).into()),
    );
    let payments = node.payments().await.unwrap();
    let seen: Vec<_> =
        payments.iter().map(|it| (it.preimage(), it.amount_msat, it.fee_msat)).collect();
    assert_eq!(seen, [(Some("ee"), 7_000, 2), (None, 9_000, 0)]);
    assert_eq!(params(&api, "listsendpays")[1]["start"], 1_001);
}

#[tokio::test]
async fn a_channel_that_is_too_small_is_refused_with_the_flag() {
    let (api, node) = start();
    api.answer("listconfigs", json!({"configs": {"min-capacity-sat": {"value_int": 10_000}}}));
    assert_eq!(node.check_accept(11_752).await, Ok(()));
    assert_eq!(node.check_accept(11_751).await.unwrap_err().details["flag"], "--min-capacity-sat");
}

#[tokio::test]
async fn an_invoice_for_more_than_its_channels_hold_fails_unsent() {
    let (api, node) = start();
    api.answer_in_order("listsendpays", [pays(&[])]);
    api.answer_in_order("pay", [refused(205, "Unable to find a path")]);
    for (msat, kind, sent) in
        [(6_000, FailureKind::NotEnoughOutbound, 0), (7_000, FailureKind::NoRoute, 1)]
    {
        listed(&api, &*node, json!({"spendable_msat": msat})).await;
        let payment = node.pay(&invoice(false), &PaymentOptions::default()).await.unwrap();
        assert_eq!((payment.failure().unwrap().kind, api.requests("pay").len()), (kind, sent));
    }
}

#[tokio::test]
async fn an_invoice_that_no_routes_can_carry_fails_unsent() {
    let network = FakeNetwork::start(Implementation::CoreLightning, &["carol"]);
    let payee = network.member("carol");
    let terms = InvoiceTerms { amount_msat: Some(7_000), ..InvoiceTerms::default() };
    let PaymentTarget::Invoice(mut checked) = invoice(false) else { unreachable!() };
    checked.text = payee.node.create_invoice(&terms).await.unwrap();
    let target = PaymentTarget::Invoice(checked);

    let (api, node) = start();
    api.answer("getinfo", json!({"id": "02aa", "alias": "bob", "blockheight": 9}));
    api.answer_in_order("listsendpays", [pays(&[])]);
    api.answer_in_order("pay", [refused(203, "failed: WIRE_INCORRECT_OR_UNKNOWN_PAYMENT_DETAILS")]);
    for (search, kind, sent) in [
        (refused(205, "We could not find a usable set of paths"), FailureKind::NoRoute, 0),
        (refused(-32601, "Unknown command"), FailureKind::RefusedByPayee, 1),
    ] {
        api.answer_in_order("getroutes", [search]);
        let payment = node.pay(&target, &PaymentOptions::default()).await.unwrap();
        assert_eq!((payment.failure().unwrap().kind, api.requests("pay").len()), (kind, sent));
    }
}
