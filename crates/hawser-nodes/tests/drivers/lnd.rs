//! What the suite cannot bring about in an LND.

use hawser_core::ErrorCode::{InvalidState, OutcomeUnknown, Unavailable};
use hawser_nodes::command::default_command;
use hawser_nodes::node::{
    Channel, ChannelTerms, FailureKind, Hold, InvoiceTerms, Keysend, PaymentOptions, PaymentStatus,
    PaymentTarget, PolicyChange,
};
use hawser_nodes::spec::{Daemon, File, Implementation, Protocol};
use hawser_testkit::nodes::{Answer, FakeDeployment, FakeNetwork, ScriptedApi};
use serde_json::{Value, json};

const KEY: &str = "0279be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798";

fn start(implementation: Implementation) -> (ScriptedApi, FakeDeployment) {
    let api = ScriptedApi::default();
    let mut deployment = FakeDeployment::new(implementation, &["bob"]);
    let macaroon = deployment.file("bob", File::AdminMacaroon);
    let port = api.listen_as_gateway(0, &deployment.file("bob", File::TlsCert), &[&macaroon]);
    deployment.set_port("bob", Protocol::Rest, port);
    (api, deployment)
}

/// A payment of 5,000 sats whose one attempt has the same status.
fn report(status: &str) -> Value {
    let hop =
        json!({"chan_id": "7", "pub_key": KEY, "amt_to_forward_msat": "5000000", "fee_msat": "3"});
    let has_failed = status == "FAILED";
    let failure =
        has_failed.then(|| json!({"code": "UNKNOWN_NEXT_PEER", "failure_source_index": 1}));
    json!({
        "payment_hash": "cd".repeat(32), "payment_request": "", "value_msat": "5000000",
        "creation_time_ns": "9000000000", "status": status, "payment_preimage": "00".repeat(32),
        "failure_reason": if has_failed { "FAILURE_REASON_NO_ROUTE" } else { "FAILURE_REASON_NONE" },
        "htlcs": [{"status": status, "route": {"hops": [hop]}, "failure": failure}],
    })
}

#[tokio::test]
async fn drivers_share_a_connection_until_the_certificate_changes() {
    let (api, deployment) = start(Implementation::Lnd);
    api.on("GET /v1/state", "lnrpc.State.GetState", [json!({"state": "SERVER_ACTIVE"})]);
    for _ in 0..20 {
        deployment.node("bob").check_ready().await.unwrap();
    }
    // A request may dial before the last one's connection is back in the pool.
    assert!(api.connections() < 5, "{} connections", api.connections());

    let (_other, elsewhere) = start(Implementation::Lnd);
    let [from, to] = [&elsewhere, &deployment].map(|it| it.file("bob", File::TlsCert));
    std::fs::copy(from, to).unwrap();
    let error = deployment.node("bob").check_ready().await.unwrap_err();
    assert!(error.code == Unavailable && error.message.contains("not the pinned one"), "{error:?}");
}

#[tokio::test]
async fn an_active_rpc_server_means_ready_only_before_0_14() {
    let (api, mut deployment) = start(Implementation::Lnd);
    api.on("GET /v1/state", "lnrpc.State.GetState", [json!({"state": "RPC_ACTIVE"})]);
    for (version, is_ready) in [("0.13.0-beta.rc3", true), ("0.14.0-beta", false)] {
        deployment.spec.update("bob", |bob| bob.daemon = Some(Daemon::of_version(version)));
        assert_eq!(deployment.node("bob").check_ready().await.is_ok(), is_ready, "{version}");
    }
}

#[tokio::test]
async fn a_channel_beyond_its_limits_is_refused_with_the_flag() {
    let (api, mut deployment) = start(Implementation::Litd);
    let features = |bit: &str| json!({"features": {bit: {"is_known": true}}});
    let open = |capacity| ChannelTerms { capacity, ..ChannelTerms::default() };
    let node = deployment.node("bob");
    api.on("GET /v1/getinfo", "lnrpc.Lightning.GetInfo", [features("9")]);
    assert_eq!(node.check_open(&open(16_777_215)).await, Ok(()));
    assert!(node.check_open(&open(19_999)).await.unwrap_err().message.contains("under 20000"));
    for refused in [node.check_open(&open(16_777_216)).await, node.check_accept(24_000_000).await] {
        assert_eq!(refused.unwrap_err().details["flag"], "--lnd.protocol.wumbo-channels");
    }

    api.on("GET /v1/getinfo", "lnrpc.Lightning.GetInfo", [features("19")]);
    assert_eq!(node.check_accept(1_000_000_000).await, Ok(()));
    assert_eq!(
        node.check_accept(1_000_000_001).await.unwrap_err().details["flag"],
        "--lnd.maxchansize"
    );
    deployment.spec.update("bob", |node| {
        let usual = default_command(node.implementation, node.version());
        node.daemon.as_mut().unwrap().command =
            format!("{usual} --lnd.minchansize=50000 --lnd.maxchansize=60000");
    });
    let node = deployment.node("bob");
    assert_eq!(node.check_accept(50_000).await, Ok(()));
    for (capacity, flag) in [(49_999, "--lnd.minchansize"), (60_001, "--lnd.maxchansize")] {
        let error = node.check_accept(capacity).await.unwrap_err();
        assert!(error.code == InvalidState && error.message.contains(flag), "{error:?}");
    }
}

#[tokio::test]
async fn the_list_of_payments_is_read_page_by_page() {
    let (api, deployment) = start(Implementation::Lnd);
    let pages = [
        json!({"payments": vec![report("FAILED"); 500], "last_index_offset": "612"}),
        json!({"payments": [report("IN_FLIGHT")], "last_index_offset": "613"}),
    ];
    api.on("GET /v1/payments", "lnrpc.Lightning.ListPayments", pages);
    let payments = deployment.node("bob").payments().await.unwrap();
    assert_eq!(payments.len(), 501);
    assert!(
        api.requests("GET /v1/payments")[1]["target"]
            .as_str()
            .unwrap()
            .ends_with("index_offset=612")
    );
    let failure = payments[0].failure().unwrap();
    assert_eq!((failure.kind, payments[0].fee_msat), (FailureKind::NoRoute, 0));
    assert!(
        failure.cause.ends_with(&format!("{KEY} turned it back (unknown next peer)")),
        "{failure:?}"
    );
    let last = &payments[500];
    assert_eq!((&last.status, last.fee_msat, last.sent_at), (&PaymentStatus::Pending, 3, 9));
}

#[tokio::test]
async fn a_keysend_whose_answer_is_lost_is_looked_up_and_not_sent_again() {
    let (api, deployment) = start(Implementation::Lnd);
    let keysend = PaymentTarget::Keysend(Keysend::new(KEY, 5_000_000));
    api.on("POST /v2/router/send", "routerrpc.Router.SendPaymentV2", [Answer::Lost]);
    let records =
        [Answer::Refusal(5, "payment isn't initiated"), Answer::Stream(vec![report("IN_FLIGHT")])];
    api.on("GET /v2/router/track/*", "routerrpc.Router.TrackPaymentV2", records);
    let node = deployment.node("bob");
    assert_eq!(
        node.pay(&keysend, &PaymentOptions::default()).await.unwrap_err().code,
        OutcomeUnknown
    );
    assert_eq!(
        node.pay(&keysend, &PaymentOptions::default()).await.unwrap().status,
        PaymentStatus::Pending
    );
    assert_eq!(api.requests("POST /v2/router/send").len(), 2);
}

#[tokio::test]
async fn a_policy_that_fails_in_a_successful_answer_is_an_error() {
    let (api, deployment) = start(Implementation::Lnd);
    let policy = json!({"time_lock_delta": 80, "fee_base_msat": "1", "fee_rate_milli_msat": "2", "disabled": false});
    let edge = json!({
        "channel_id": "7", "chan_point": "ab:1", "capacity": "9", "node1_pub": KEY, "node2_pub": "02aa",
        "node1_policy": null, "node2_policy": policy,
    });
    api.on("GET /v1/graph/edge/*", "lnrpc.Lightning.GetChanInfo", [edge]);
    let failed = json!({"failed_updates": [{"update_error": "not yet confirmed"}]});
    let answers = [failed.clone(), json!({"failed_updates": []}), failed];
    api.on("POST /v1/chanpolicy", "lnrpc.Lightning.UpdateChannelPolicy", answers);
    let open =
        Channel { point: "ab:1".into(), short_id: Some(7), peer: KEY.into(), ..Channel::default() };
    let opening = Channel { short_id: None, ..open.clone() };
    let node = deployment.node("bob");
    for (second, code, sent) in
        [(&opening, InvalidState, 0), (&open, InvalidState, 1), (&open, OutcomeUnknown, 3)]
    {
        let error = node
            .set_policy(&[open.clone(), second.clone()], PolicyChange::default())
            .await
            .unwrap_err();
        assert_eq!(
            (error.code, api.requests("POST /v1/chanpolicy").len()),
            (code, sent),
            "{error:?}"
        );
    }
}

#[tokio::test]
async fn a_drawn_preimage_is_kept_privately_in_the_nodes_folder() {
    let network = FakeNetwork::start(Implementation::Lnd, &["bob"]);
    let terms = InvoiceTerms { hold: Some(Hold::OwnPreimage), ..InvoiceTerms::default() };
    network.deployment.node("bob").create_invoice(&terms).await.unwrap();
    let folder = network.deployment.folder("bob").join("hold-preimages");
    let file = std::fs::read_dir(folder).unwrap().next().unwrap().unwrap();
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o600);
    let hash = file.file_name().into_string().unwrap();
    let refusal = async || {
        network.deployment.node("bob").settle_invoice(&hash, None).await.unwrap_err().message
    };
    assert!(refusal().await.contains("has not been paid yet"));
    std::fs::remove_file(file.path()).unwrap();
    assert!(refusal().await.contains("give its preimage"));
}
