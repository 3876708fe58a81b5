use super::*;
use crate::{FailedHop, HopFailure, InvoiceState, PaymentFault, RouteLimits, RouteStep};

fn keysend() -> PaymentRequest {
    PaymentRequest::keysend("carol", 1_000)
}

fn failure(network: &mut Network, request: PaymentRequest) -> String {
    network.pay("alice", request).unwrap_err().to_string()
}

#[test]
fn a_limit_that_is_in_the_way_is_named() {
    let mut network = line();
    let refusal = failure(&mut network, keysend().fee_limit_msat(999));
    assert_eq!(refusal, "No route: its fee would be 1000 msat, and the limit is 999.");
    let limits = RouteLimits { most_lock_blocks: Some(100), ..RouteLimits::default() };
    assert!(failure(&mut network, keysend().limits(limits)).contains("and the limit is 100"));
    let limits = RouteLimits { avoided_nodes: vec!["bob".into()], ..RouteLimits::default() };
    assert!(failure(&mut network, keysend().limits(limits)).contains("was ruled out"));
    assert_eq!(network.pay("alice", keysend().fee_limit_msat(1_000)).unwrap().fee_msat, 1_000);

    open(&mut network, "alice", "bob", 100_000);
    let large = PaymentRequest::keysend("bob", 150_000);
    assert!(failure(&mut network, large.clone().max_parts(1)).contains("not in one part"));
    assert_eq!(network.pay("alice", large.max_parts(2)).unwrap().parts.len(), 2);
}

#[test]
fn an_attempt_that_sends_nothing_is_kept_and_may_be_repeated() {
    let mut network = line();
    let invoice = network.create_invoice("carol", InvoiceRequest::new(7)).unwrap();
    let request = PaymentRequest::new(&invoice);
    let failed = network.attempt_payment("alice", request.clone().fee_limit_msat(0)).unwrap();
    assert_eq!(network.payment_failure(failed).unwrap().reason(), "no_route");
    let paid = network.attempt_payment("alice", request.clone()).unwrap();
    assert_eq!(network.payments_of("alice").unwrap(), [failed, paid]);

    let repeat = network.attempt_payment("alice", request.clone()).unwrap_err();
    assert_eq!(repeat.to_string(), "The invoice is already paid, by alice.");
    let by_another = network.attempt_payment("bob", request).unwrap();
    assert_eq!(network.payments()[by_another].status, PaymentStatus::Failed);
}

#[test]
fn an_exact_route_is_judged_by_its_nodes() {
    let mut network = line();
    let hops = network.find_route("alice", keysend()).unwrap().remove(0);
    let step = |hop: &crate::Hop| RouteStep {
        pubkey: hop.pubkey.clone().unwrap(),
        short_id: hop.short_id.unwrap(),
        amount_msat: hop.amount_msat,
        expiry_height: hop.expiry_height.unwrap(),
    };
    let steps: Vec<_> = hops.iter().map(step).collect();
    let mut failed_hop = |request| {
        let index = network.attempt_payment("alice", request).unwrap();
        network.payments()[index].failed_hop
    };

    let mut without_fee = steps.clone();
    without_fee[0].amount_msat = 1_000_000;
    let at_bob = FailedHop { position: 1, kind: HopFailure::FeeInsufficient };
    assert_eq!(failed_hop(keysend().along(without_fee)), Some(at_bob));
    let mut too_far = steps.clone();
    too_far[0].expiry_height += 20_000;
    let at_bob = FailedHop { position: 1, kind: HopFailure::ExpiryTooFar };
    assert_eq!(failed_hop(keysend().along(too_far)), Some(at_bob));
    let probe = PaymentRequest::to_hash("carol", &"11".repeat(32), None).sats(1_000);
    let at_carol = FailedHop { position: 2, kind: HopFailure::RefusedByPayee };
    assert_eq!(failed_hop(probe.along(steps.clone())), Some(at_carol));
    assert_eq!(network.pay("alice", keysend().along(steps)).unwrap().parts, [hops]);
}

#[test]
fn a_node_fails_as_many_payments_as_it_is_told() {
    let mut network = line();
    for node in ["bob", "carol"] {
        network.set_payment_fault(node, PaymentFault::Fail, 2).unwrap();
        for _ in 0..2 {
            let expected = format!("The payment was turned back: {node} was told to fail it.");
            assert_eq!(pay(&mut network, "alice", "carol", 10).unwrap_err().to_string(), expected);
        }
        assert_eq!(
            pay(&mut network, "alice", "carol", 10).unwrap().status,
            PaymentStatus::Succeeded
        );
    }
    assert_eq!(in_channels_msat(&network, "carol"), 20_000);
}

#[test]
fn a_stalled_payment_survives_a_restart_and_is_resumed_or_failed() {
    let mut network = line();
    let records = &mut Records::new();
    for node in ["bob", "carol"] {
        network.set_payment_fault(node, PaymentFault::Stall, 2).unwrap();
        for outcome in [PaymentStatus::Succeeded, PaymentStatus::Failed] {
            let payment = pay(&mut network, "alice", "carol", 10).unwrap();
            assert_eq!(payment.status, PaymentStatus::Pending);
            reopen(&mut network, records);
            let hash = payment.payment_hash.unwrap();
            assert_eq!(network.invoice("carol", &hash).unwrap().state(0), InvoiceState::Open);
            let released = match outcome {
                PaymentStatus::Succeeded => network.resume_stalled_payments(node),
                _ => network.fail_stalled_payments(node),
            };
            assert_eq!((released.unwrap(), last_status(&network)), (vec![hash], outcome), "{node}");
        }
    }
    assert_eq!(in_channels_msat(&network, "carol"), 20_000);
}

#[test]
fn a_stalled_payment_goes_back_before_its_lock_ends() {
    for node in ["bob", "carol"] {
        let mut network = line();
        network.set_payment_fault(node, PaymentFault::Stall, 1).unwrap();
        network.pay("alice", keysend()).unwrap();
        network.mine(MINER, 250).unwrap();
        assert_eq!(last_status(&network), PaymentStatus::Failed);
        assert_eq!(network.resume_stalled_payments(node).unwrap(), [""; 0]);
        assert!(all_channels(&network).iter().flatten().all(|channel| channel.is_active));
    }
}

#[test]
fn every_limit_that_the_shortest_lock_fits_is_kept() {
    let network = line();
    let height = network.chain_info().height;
    // bob's 72 blocks, carol's 42, and the one that is being mined.
    for limit in 110..400 {
        let limits = RouteLimits { most_lock_blocks: Some(limit), ..RouteLimits::default() };
        let route = network.find_route("alice", keysend().limits(limits));
        let lock = route.ok().map(|parts| parts[0][0].expiry_height.unwrap() - height);
        assert_eq!(lock.map(|lock| lock <= limit), (limit >= 115).then_some(true), "{limit}");
    }
}
