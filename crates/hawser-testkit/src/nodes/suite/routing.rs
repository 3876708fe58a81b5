//! Route queries, chosen routes, fee policies and the graph.

use std::time::SystemTime;

use hawser_core::ErrorCode;
use hawser_core::time::unix_seconds;
use hawser_nodes::node::{
    Capability, FailureKind, PaymentOptions, PaymentTarget, Policy, PolicyChange, Route,
};
use hawser_nodes::spec::Implementation;

use super::payments::{assert_paid, failure_of, invoice, keysend_to, kind_of, pay};
use super::{CAPACITY, Line, Peer, STRANGER, TIMEOUT_SECONDS, assert_refused, eventually, until};

const SATS: u64 = 50_000;

/// What `owner` has announced for a channel, in the graph of `viewer`.
async fn announced(viewer: &Peer, short_id: u64, owner: &Peer) -> Option<Policy> {
    let graph = viewer.node.graph().await.unwrap();
    let channel = graph.into_iter().find(|channel| channel.short_id == short_id)?;
    assert_eq!(channel.capacity, CAPACITY);
    channel.policies.into_iter().find(|policy| policy.node == owner.key)
}

/// Asserts that `route` takes `SATS` through the hub to the far node, for the hub's announced fee.
async fn assert_through_hub(line: &Line<'_>, route: &Route) {
    let Line { subject, hub, far, .. } = line;
    let [hops] = &route[..] else { panic!("not one part: {route:?}") };
    assert_eq!(hops.len(), 2, "{route:?}");
    for (hop, peer) in hops.iter().zip([hub, far]) {
        assert!([peer.key.as_str(), peer.node.name()].contains(&hop.node.as_str()), "{route:?}");
    }
    let beyond = hub.channel_to(far).await.unwrap().short_id.unwrap();
    let policy = announced(subject, beyond, hub).await.unwrap();
    let fee =
        u64::from(policy.base_fee_msat) + SATS * 1000 * u64::from(policy.fee_rate_ppm) / 1_000_000;
    let amounts: Vec<_> = hops.iter().map(|hop| (hop.amount_msat, hop.fee_msat)).collect();
    assert_eq!(amounts, [(Some(SATS * 1000 + fee), Some(fee)), (Some(SATS * 1000), Some(0))]);
}

pub(super) async fn queries(line: &Line<'_>) {
    let Line { subject, hub, far, .. } = line;
    let before = subject.idle_channel_to(hub).await;
    let outcome = subject.node.find_route(&keysend_to(&far.key, SATS), &[]).await;
    let Some(route) = subject.if_able(Capability::QueryRoute, outcome) else { return };
    assert_through_hub(line, &route.unwrap()).await;
    for (keysend, kind) in [
        (keysend_to(&far.key, CAPACITY - 50_000), FailureKind::NotEnoughOutbound),
        (keysend_to(STRANGER, SATS), FailureKind::NoRoute),
    ] {
        assert_eq!(kind_of(subject.node.find_route(&keysend, &[]).await.map(Result::err)), kind);
    }
    assert_eq!(
        subject.channel_to(hub).await.unwrap().local,
        before.local,
        "a query must pay nothing"
    );
}

pub(super) async fn chosen_routes(line: &Line<'_>) {
    let Line { subject, hub, far, .. } = line;
    let via = [hub.key.clone()];
    let keysend = keysend_to(&far.key, SATS);
    for target in
        [PaymentTarget::Invoice(invoice(far, SATS).await), PaymentTarget::Keysend(keysend.clone())]
    {
        let outcome = subject.node.pay(&target, &PaymentOptions::via(&via)).await;
        let Some(payment) = subject.if_able(Capability::ChooseRoute, outcome) else { return };
        assert_paid(&payment, far, SATS);
        assert_through_hub(line, &payment.route).await;
        assert_eq!(Some(payment.fee_msat), payment.route[0][0].fee_msat);
        if let PaymentTarget::Invoice(_) = target {
            assert_refused(
                subject.node.pay(&target, &PaymentOptions::via(&via)).await,
                ErrorCode::InvalidState,
                "already paid",
            );
        }
    }
    assert_through_hub(line, &subject.node.find_route(&keysend, &via).await.unwrap().unwrap())
        .await;
    // The hub could be paid directly, but the payer has no channel to the far node.
    let to_hub = PaymentTarget::Keysend(keysend_to(&hub.key, 100));
    assert_eq!(
        failure_of(subject, to_hub, std::slice::from_ref(&far.key)).await,
        FailureKind::NoRoute
    );
}

pub(super) async fn policy(line: &Line<'_>) {
    let Line { subject, hub, far, .. } = line;
    let channels = [subject.idle_channel_to(hub).await];
    let short_id = channels[0].short_id.unwrap();
    let set = async |change| subject.node.set_policy(&channels, change).await;
    let unchanged = PolicyChange::default();
    let outcome = set(PolicyChange { base_fee_msat: Some(777), ..unchanged }).await;
    let is_set = subject.if_able(Capability::FeePolicy, outcome).is_some();
    let graph = subject.if_able(Capability::Graph, subject.node.graph().await);
    if is_set && graph.is_none() {
        return policy_without_graph(line).await;
    }
    let Some(graph) = graph.filter(|_| is_set) else { return };
    assert!(graph.len() == 2 && graph[0].short_id == short_id, "not oldest first: {graph:?}");
    assert!(graph[0].point.as_ref().is_none_or(|point| *point == channels[0].point));

    let seen = async || announced(far, short_id, subject).await;
    let first = eventually("the base fee has spread", async || {
        seen().await.filter(|it| it.base_fee_msat == 777)
    })
    .await;
    assert!(first.is_enabled);
    // More changes in a row than gossip's usual rate limit lets through.
    for fee_rate_ppm in 301..=315 {
        set(PolicyChange { fee_rate_ppm: Some(fee_rate_ppm), ..unchanged }).await.unwrap();
    }
    let mut expected = Policy { fee_rate_ppm: 315, ..first };
    let outcome = set(PolicyChange { cltv_delta: Some(99), ..unchanged }).await;
    if subject.node.implementation() == Implementation::CoreLightning {
        assert_refused(outcome, ErrorCode::InvalidState, "--cltv-delta");
    } else {
        outcome.unwrap();
        expected.cltv_delta = 99;
    }
    until("only the changed fields have changed", async || {
        seen().await.as_ref() == Some(&expected)
    })
    .await;
    let other_end = announced(far, short_id, hub).await.unwrap();
    assert_ne!(other_end.base_fee_msat, 777, "the hub's own policy changed");
}

/// Checks a node that lists no graph by what it charges, with the hub in the place of that node.
async fn policy_without_graph(line: &Line<'_>) {
    let Line { subject, hub, far, .. } = line;
    if hub.node.implementation() != subject.node.implementation() {
        return;
    }
    let channels = [hub.idle_channel_to(far).await];
    let set = async |change| hub.node.set_policy(&channels, change).await;
    let unchanged = PolicyChange::default();
    set(PolicyChange { base_fee_msat: Some(7_777), ..unchanged }).await.unwrap();
    set(PolicyChange { fee_rate_ppm: Some(3_000), ..unchanged }).await.unwrap();
    until("both fees are charged", async || pay(subject, far, 1_000).await.fee_msat == 10_777)
        .await;
    let outcome = set(PolicyChange { cltv_delta: Some(99), ..unchanged }).await;
    assert_refused(outcome, ErrorCode::InvalidState, "one CLTV delta");
}

pub(super) async fn forwards(line: &Line<'_>) {
    let Line { subject, hub, far, .. } = line;
    if let Some(own) = subject.if_able(Capability::ForwardList, subject.node.forwards().await) {
        assert_eq!(own, [], "it is at the end of the line");
    }
    let outgoing = hub.idle_channel_to(far).await.short_id;
    let incoming = hub.idle_channel_to(subject).await;
    let Some(before) = hub.if_able(Capability::ForwardList, hub.node.forwards().await) else {
        return;
    };
    pay(subject, far, 1_234).await;
    let forward = eventually("the hub lists the forward", async || {
        hub.node.forwards().await.unwrap().get(before.len()).copied()
    })
    .await;
    assert_eq!((forward.incoming, forward.outgoing), (incoming.short_id, outgoing));
    assert_eq!(forward.amount_msat, 1_234_000);
    let gained = hub.idle_channel_to(subject).await.local - incoming.local;
    assert!(forward.fee_msat > 0 && (gained * 1000).abs_diff(1_234_000 + forward.fee_msat) < 1_000);
    assert!(forward.settled_at.abs_diff(unix_seconds(SystemTime::now())) < TIMEOUT_SECONDS);
}
