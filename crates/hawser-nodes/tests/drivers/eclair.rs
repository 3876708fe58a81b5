//! Eclair's driver against scripted answers.

use hawser_core::ErrorCode::{Internal, InvalidState, OutcomeUnknown, Unavailable};
use hawser_nodes::node::{
    Balance, Capability, Channel, ChannelStatus, Hold, InvoiceTerms, Keysend, Node, NodeInfo,
    PaymentOptions, PaymentTarget, PolicyChange,
};
use hawser_nodes::spec::Implementation;
use hawser_testkit::nodes::Answer;
use serde_json::{Value, json};

use crate::{Methods, invoice, private_terms};

fn start() -> (Methods, Box<dyn Node>) {
    let api = Methods::start(Implementation::Eclair, "");
    api.answer("wallet/", json!({"result": {"blocks": 10, "mediantime": 0}}));
    let node = api.deployment.node("bob");
    (api, node)
}

fn forms(api: &Methods, method: &str) -> Vec<String> {
    api.requests(method)
        .into_iter()
        .map(|request| request["text"].as_str().unwrap().to_owned())
        .collect()
}

fn refused(status: u16, words: &str) -> Answer {
    Answer::Status(status, json!({"error": words}))
}

/// A private channel as Eclair 0.`minor` lists it.
fn entry(minor: u8, state: &str, kind: &str) -> Value {
    let htlcs = json!([{"direction": "OUT", "id": 0, "amountMsat": 1_000_000}]);
    let spec = json!({"htlcs": htlcs, "toLocal": 40_000_500, "toRemote": 8_999_500});
    let mut active =
        json!({"localFunding": {"status": "confirmed"}, "localCommit": {"spec": spec}});
    let mut data = json!({"type": kind});
    if minor < 12 {
        data["shortIds"] = json!({"real": {"status": "final", "realScid": "1x2x3"}});
    } else {
        active["localFunding"]["shortChannelId"] = "1x2x3".into();
    }
    if minor < 13 {
        active["fundingTx"] = json!({"outPoint": "f1:3", "amountSatoshis": 50_000});
    } else {
        (active["fundingInput"], active["fundingAmount"]) = ("f1:3".into(), 50_000.into());
    }
    let params = if minor < 13 { "params" } else { "channelParams" };
    data["commitments"] =
        json!({params: {"channelFlags": {"announceChannel": false}}, "active": [active]});
    json!({"nodeId": "02bb", "channelId": "c1", "state": state, "data": data})
}

fn open_entry() -> Value {
    entry(13, "NORMAL", "DATA_NORMAL")
}

fn channel() -> Channel {
    Channel {
        point: "f1:3".into(),
        id: Some("c1".into()),
        short_id: Some(0x0100_0002_0003),
        peer: "02bb".into(),
        status: ChannelStatus::Open,
        is_active: true,
        is_private: true,
        capacity: 50_000,
        local: 40_000,
        remote: 8_999,
        spendable: None,
        pending_sats: 1_000,
        waiting_for: None,
        blocks_left: None,
        assets: None,
    }
}

#[tokio::test]
async fn it_has_caught_up_only_at_the_height_of_its_backend() {
    let (api, node) = start();
    for (height, is_synced) in [(9, false), (10, true)] {
        api.answer("getinfo", json!({"nodeId": "02aa", "alias": "c", "blockHeight": height}));
        let expected = NodeInfo { pubkey: "02aa".into(), alias: "c".into(), is_synced, height };
        assert_eq!(node.info().await, Ok(expected));
    }
    assert_eq!(api.requests("getinfo")[0]["headers"]["authorization"], "Basic OmVjbGFpcnB3");
    api.answer("onchainbalance", json!({"confirmed": 5, "unconfirmed": 6}));
    assert_eq!(node.balance().await, Ok(Balance { confirmed: 5, unconfirmed: 6 }));
}

#[tokio::test]
async fn a_channel_reads_the_same_from_every_version() {
    let (api, node) = start();
    for minor in 9..=13 {
        api.answer("channels", json!([entry(minor, "NORMAL", "DATA_NORMAL")]));
        assert_eq!(node.channels().await, Ok(vec![channel()]), "0.{minor}");
    }
}

#[tokio::test]
async fn a_channel_keeps_its_status_while_the_peer_is_away() {
    use ChannelStatus::{Closing, ForceClosing, Open, Opening, WaitingToClose};
    let (api, node) = start();
    let (mut agreed, mut unfunded) = (entry(13, "CLOSING", "DATA_CLOSING"), open_entry());
    agreed["data"]["mutualClosePublished"] = json!([{"txid": "d1"}]);
    (unfunded["state"], unfunded["data"]) = ("WAIT_FOR_ACCEPT_CHANNEL".into(), json!({}));
    for (entry, expected) in [
        (unfunded, None),
        (entry(9, "OFFLINE", "DATA_WAIT_FOR_FUNDING_CONFIRMED"), Some(Opening)),
        (entry(13, "SYNCING", "DATA_NORMAL"), Some(Open)),
        (entry(13, "OFFLINE", "DATA_SHUTDOWN"), Some(Closing)),
        (entry(9, "NEGOTIATING", "DATA_NEGOTIATING"), Some(Closing)),
        (agreed, Some(WaitingToClose)),
        (entry(13, "CLOSING", "DATA_CLOSING"), Some(ForceClosing)),
        (entry(9, "CLOSED", "DATA_CLOSING"), None),
    ] {
        api.answer("channels", json!([entry]));
        let seen = node.channels().await.unwrap().pop().map(|it| (it.status, it.is_active));
        assert_eq!(seen, expected.map(|status| (status, false)), "{entry}");
    }
}

#[tokio::test]
async fn opening_gives_the_funding_output() {
    let (api, node) = start();
    api.answer("open", json!("created channel c1 with fundingTxId=f1 and fees=300 sat"));
    let state = "WAIT_FOR_DUAL_FUNDING_SIGNED";
    let unsigned = json!([{"nodeId": "02bb", "channelId": "c1", "state": state, "data": {}}]);
    api.answer_in_order("channels", [unsigned.into(), json!([open_entry()]).into()]);
    assert_eq!(node.open_channel(&private_terms()).await.unwrap(), "f1:3");
    let form = "nodeId=02bb&fundingSatoshis=50000&pushMsat=9000&announceChannel=false\
        &fundingFeerateSatByte=2&fundingFeeBudgetSatoshis=50000";
    assert_eq!(forms(&api, "open"), [form]);
    // The channel is funded, so this must not read as a call that can be repeated.
    api.answer_in_order("channels", [Answer::Lost]);
    let error = node.open_channel(&private_terms()).await.unwrap_err();
    assert!(error.code == OutcomeUnknown && error.message.contains("fundingTxId=f1"), "{error:?}");
}

#[tokio::test]
async fn a_write_is_sent_once_and_may_be_refused_in_a_successful_answer() {
    let (api, node) = start();
    for (count, (answer, code)) in (1..).zip([
        (Answer::Json(json!("peer aborted the channel funding flow: 'too small'")), InvalidState),
        (refused(400, "The form field 'nodeId' was malformed"), InvalidState),
        (refused(408, "request timed out"), OutcomeUnknown),
        (refused(500, "Ask timed out on [Actor] after [30000 ms]"), OutcomeUnknown),
        (Answer::Lost, OutcomeUnknown),
        (Answer::Json(json!({"channelId": "c1"})), OutcomeUnknown),
    ]) {
        api.answer_in_order("open", [answer]);
        assert_eq!(node.open_channel(&private_terms()).await.unwrap_err().code, code, "{count}");
        assert_eq!(api.requests("open").len(), count);
    }
    for (words, is_ok) in [("already connected", true), ("connection failed to bob:9735", false)] {
        api.answer("connect", json!(words));
        assert_eq!(node.connect("02bb", "bob:9735").await.is_ok(), is_ok);
    }
}

#[tokio::test]
async fn a_close_names_the_channel_by_id_and_may_fail() {
    let (api, node) = start();
    api.answer("close", json!({"c1": "closed channel c1"}));
    api.answer("forceclose", json!({}));
    assert_eq!(node.close_channel(&channel(), false).await, Ok(()));
    assert_eq!(forms(&api, "close"), ["channelId=c1"]);
    assert_eq!(api.requests("forceclose").len(), 0);
    for (answer, code) in
        [(json!({"c1": "channel not found"}), InvalidState), (json!({}), OutcomeUnknown)]
    {
        api.answer("forceclose", answer);
        assert_eq!(node.close_channel(&channel(), true).await.unwrap_err().code, code);
    }
}

#[tokio::test]
async fn a_read_that_fails_is_not_taken_for_an_empty_one() {
    let (api, node) = start();
    let mut changed = open_entry();
    changed["data"]["commitments"]["active"][0]["fundingInput"] = Value::Null;
    for (answer, code) in [
        (Answer::Json(json!({"channels": []})), Internal),
        (Answer::Json(json!([changed])), Internal),
        (refused(408, "request timed out"), Unavailable),
    ] {
        api.answer_in_order("channels", [answer]);
        assert_eq!(node.channels().await.unwrap_err().code, code);
    }
}

#[tokio::test]
async fn a_channel_is_routable_once_both_its_ends_are_known() {
    let (api, node) = start();
    let updates = ["1x2x3", "1x2x4", "1x2x3"].map(|id| json!({"shortChannelId": id}));
    api.answer("allupdates", json!(updates));
    api.answer("channels", json!([]));
    assert_eq!(node.can_route_over(0x0100_0002_0003).await, Ok(true));
    assert_eq!(node.can_route_over(0x0100_0002_0004).await, Ok(false));
}

#[tokio::test]
async fn its_own_channel_is_routable_once_announced_even_if_its_updates_are_not_listed() {
    let (api, node) = start();
    api.answer("allupdates", json!([]));
    api.answer("channels", json!([open_entry()]));
    for (announced, is_routable) in [("1x2x4", false), ("1x2x3", true)] {
        api.answer("allchannels", json!([{"shortChannelId": announced}]));
        assert_eq!(node.can_route_over(0x0100_0002_0003).await, Ok(is_routable));
    }
}

#[tokio::test]
async fn an_invoice_keeps_its_memo_and_hints_at_private_channels() {
    let (api, node) = start();
    api.answer("channels", json!([open_entry()]));
    api.answer("createinvoice", json!({"serialized": "lnbcrt1"}));
    let terms = InvoiceTerms {
        amount_msat: Some(7_000),
        memo: "a&b=é #".into(),
        expiry_seconds: Some(60),
        ..InvoiceTerms::default()
    };
    assert_eq!(node.create_invoice(&terms).await.unwrap(), "lnbcrt1");
    let form = "description=a%26b%3D%C3%A9+%23&expireIn=60&amountMsat=7000&privateChannelIds=c1";
    assert_eq!(forms(&api, "createinvoice"), [form]);
}

fn attempts(types: &[&str]) -> Answer {
    let attempt = |kind: &&str| match *kind {
        "sent" => {
            let route = json!([{"nodeId": "02aa", "nextNodeId": "02bb"}]);
            json!({"status": {"type": kind, "paymentPreimage": "ee", "feesPaid": 2, "route": route}})
        }
        "failed" => json!({"status": {"type": kind, "failures": []}}),
        _ => json!({"status": {"type": kind}}),
    };
    let record = |mut attempt: Value| {
        attempt["paymentHash"] = "aa".into();
        attempt["recipientNodeId"] = "02bb".into();
        attempt["recipientAmount"] = 7_000.into();
        attempt["createdAt"] = json!({"iso": "1970-01-01T00:00:09Z", "unix": 9});
        attempt
    };
    Answer::Json(types.iter().map(attempt).map(record).collect())
}

#[tokio::test]
async fn an_invoice_is_paid_once_and_a_failure_has_its_causes() {
    let (api, node) = start();
    let failures =
        json!([{"t": "route not found"}, {"e": {"failureMessage": "unknown next peer"}}]);
    api.answer("payinvoice", json!({"type": "payment-failed", "failures": failures}));
    api.answer_in_order("getsentinfo", [attempts(&[]), attempts(&["failed"]), attempts(&["sent"])]);
    let failed = node.pay(&invoice(false), &PaymentOptions::default()).await.unwrap();
    assert_eq!(failed.failure().unwrap().cause, "route not found; unknown next peer");

    let parts = json!([{"feesPaid": 2}, {"feesPaid": 3}]);
    api.answer(
        "payinvoice",
        json!({"type": "payment-sent", "paymentPreimage": "ee", "parts": parts}),
    );
    let paid = node.pay(&invoice(true), &PaymentOptions::default()).await.unwrap();
    assert_eq!((paid.preimage(), paid.fee_msat, &*paid.route[0][0].node), (Some("ee"), 5, "02bb"));
    assert!(
        node.pay(&invoice(true), &PaymentOptions::default())
            .await
            .unwrap_err()
            .message
            .contains("already paid")
    );
    let form = "invoice=lnbcrt1&maxFeeFlatSat=1000&blocking=true&timeoutSeconds=30";
    assert_eq!(forms(&api, "payinvoice"), [form.to_owned(), format!("{form}&amountMsat=7000")]);
}

#[tokio::test]
async fn a_slow_payment_is_not_a_failed_one() {
    let (api, node) = start();
    let slow = refused(500, "Ask timed out on [Actor] after [30000 ms]");
    for (answer, later, expected) in [
        (slow.clone(), attempts(&["failed", "pending"]), Ok(None)),
        (Answer::Lost, attempts(&["sent", "failed", "sent"]), Ok(Some(4))),
        (slow, attempts(&["failed"]), Err(OutcomeUnknown)),
    ] {
        api.answer_in_order("payinvoice", [answer]);
        api.answer_in_order("getsentinfo", [attempts(&[]), later]);
        let outcome = node.pay(&invoice(false), &PaymentOptions::default()).await;
        assert_eq!(
            outcome.map(|it| it.preimage().map(|_| it.fee_msat)).map_err(|error| error.code),
            expected
        );
    }
}

#[tokio::test]
async fn what_its_driver_lacks_is_refused_by_name_and_never_sent() {
    let (api, node) = start();
    let keysend = Keysend::new("02bb", 7_000);
    let held = InvoiceTerms { hold: Some(Hold::OwnPreimage), ..InvoiceTerms::default() };
    let limited = PaymentOptions { fee_limit_msat: Some(1), ..PaymentOptions::default() };
    let with_records =
        PaymentOptions { custom_records: [(65_537, vec![1])].into(), ..PaymentOptions::default() };
    for (capability, outcome) in [
        (
            Capability::ChooseRoute,
            node.pay(&invoice(false), &PaymentOptions::via(&["02cc".into()])).await.map(drop),
        ),
        (Capability::QueryRoute, node.find_route(&keysend, &[]).await.map(drop)),
        (Capability::HoldInvoices, node.create_invoice(&held).await.map(drop)),
        (Capability::FeeLimit, node.pay(&invoice(false), &limited).await.map(drop)),
        (Capability::InvoiceRecords, node.pay(&invoice(false), &with_records).await.map(drop)),
        (Capability::CancelInvoices, node.cancel_invoice("aa").await),
        (Capability::Offers, node.create_offer(&held).await.map(drop)),
        (Capability::Graph, node.graph().await.map(drop)),
        (Capability::PaymentList, node.payments().await.map(drop)),
        (Capability::StayDisconnected, node.disconnect("02bb").await),
    ] {
        assert!(!node.supports(capability));
        assert_eq!(outcome, Err(capability.missing_from("bob", Implementation::Eclair)));
    }
    let chosen = Keysend { preimage: Some("aa".repeat(32)), ..keysend.clone() };
    for (keysend, options) in [(chosen, PaymentOptions::default()), (keysend, with_records)] {
        let error = node.pay(&PaymentTarget::Keysend(keysend), &options).await.unwrap_err();
        assert!(error.message.contains("neither a preimage nor custom records"), "{error:?}");
    }
    let error = node.check_accept(99_999).await.unwrap_err();
    assert_eq!(error.details["flag"], "--channel.min-public-funding-satoshis");
    assert_eq!(node.check_accept(100_000).await, Ok(()));
    assert_eq!(api.api.connections(), 0);
}

#[tokio::test]
async fn a_keysend_that_cannot_be_followed_is_not_a_failed_one() {
    let (api, node) = start();
    api.answer("sendtonode", json!("id-1"));
    let target = PaymentTarget::Keysend(Keysend::new("02bb", 7_000));
    api.answer_in_order(
        "getsentinfo",
        [attempts(&[]), attempts(&["pending"]), attempts(&["sent"])],
    );
    let paid = node.pay(&target, &PaymentOptions::default()).await.unwrap();
    assert_eq!((paid.preimage(), paid.payment_hash.as_deref()), (Some("ee"), Some("aa")));
    api.answer_in_order("getsentinfo", [Answer::Lost]);
    let error = node.pay(&target, &PaymentOptions::default()).await.unwrap_err();
    assert_eq!((error.code, api.requests("sendtonode").len()), (OutcomeUnknown, 2));
}

#[tokio::test]
async fn fees_are_not_changed_on_a_parallel_channel_that_was_not_named() {
    let (api, node) = start();
    let with_id = |id: &str| {
        let mut entry = open_entry();
        entry["channelId"] = id.into();
        entry["data"]["channelUpdate"] =
            json!({"feeBaseMsat": 1_000, "feeProportionalMillionths": 200, "cltvExpiryDelta": 144});
        entry
    };
    api.answer("channels", json!([with_id("c1"), with_id("c2")]));
    api.answer("updaterelayfee", json!({"c1": "ok", "c2": "ok"}));
    let change = PolicyChange { base_fee_msat: Some(5), ..PolicyChange::default() };
    let both = node.channels().await.unwrap();
    let error = node.set_policy(&both[..1], change).await.unwrap_err();
    assert!(error.message.contains("same fees on all its channels"), "{error:?}");
    node.set_policy(&both, change).await.unwrap();
    let form = "nodeId=02bb&feeBaseMsat=5&feeProportionalMillionths=200";
    assert_eq!(forms(&api, "updaterelayfee"), [form]);
}
