//! Payments to and across outside nodes.

use super::two_networks::{CAPACITY_SATS, TwoNetworks};
use super::*;
use crate::{PaymentFailure, PolicyChange};

fn route(payment: &Payment) -> Vec<&str> {
    payment.parts[0].iter().map(|hop| hop.node.as_str()).collect()
}

fn refusal(both: &mut TwoNetworks, payee: &str, sats: u64) -> PaymentFailure {
    let sent = both.lab.payments().len();
    let Err(Error::Payment(failure)) = both.lab.pay("alice", PaymentRequest::keysend(payee, sats))
    else {
        panic!("the payment should be refused")
    };
    assert_eq!(both.lab.payments().len(), sent);
    assert_eq!(
        both.lab.diagnose_payment("alice", payee, sats * 1000, true).as_ref(),
        Some(&failure)
    );
    failure
}

#[test]
fn a_hundred_payments_at_once_all_cross_an_outside_node() {
    let mut both = TwoNetworks::around_hub();
    // Enough finished payments for alice to want them forgotten, which takes ticks.
    for _ in 0..16 {
        both.pay("alice", PaymentRequest::keysend("hub", 1));
    }
    for _ in 0..100 {
        let payment = pay(&mut both.lab, "alice", "carol", 1_000).unwrap();
        assert_eq!(payment.status, PaymentStatus::Pending);
        both.lab.run_timers();
    }
    both.exchange();
    assert_eq!(both.hang_ups, 0);
    assert!(both.lab.payments().iter().all(|it| it.status == PaymentStatus::Succeeded));
    assert_eq!(in_channels_msat(&both.lab, "carol"), 5_100_000_000);
}

#[test]
fn keysend_via_and_route_queries_take_outside_names_and_gossip_s_fees() {
    let mut both = TwoNetworks::around_hub();
    let far = both.open_outside(ChannelRequest::new(100_000));
    let change = PolicyChange { base_fee_msat: Some(7_000), ..PolicyChange::default() };
    both.outside.set_policy("hub", None, change).unwrap();
    both.exchange();
    both.report();

    for (request, nodes, fee_msat) in [
        (PaymentRequest::keysend("hub", 10), vec!["hub"], 0),
        (PaymentRequest::keysend("erin", 10), vec!["hub", "erin"], 7_000),
        (PaymentRequest::keysend("carol", 10).via(["hub"]), vec!["hub", "carol"], 7_000),
        (PaymentRequest::keysend("erin", 10).via(["hub"]), vec!["hub", "erin"], 7_000),
    ] {
        let planned = both.lab.find_route("alice", request.clone()).unwrap();
        let payment = both.pay("alice", request);
        assert_eq!((payment.status, payment.fee_msat), (PaymentStatus::Succeeded, fee_msat));
        assert_eq!((route(&payment), &payment.parts), (nodes, &planned));
    }
    let last = both.lab.payments().last().unwrap();
    assert_eq!((&*last.payee, &last.parts[0][1].point), ("erin", &far));
    assert_eq!(in_channels_msat(&both.outside, "erin"), 20_000);
}

#[test]
fn an_invoice_is_split_by_reported_balances_even_over_private_channels() {
    let mut both = TwoNetworks::around_hub();
    for is_private in [false, true] {
        both.open_outside(ChannelRequest::new(1_000_000).push(900_000).private(is_private));
    }
    both.report();
    let invoice = both.outside.create_invoice("erin", InvoiceRequest::new(150_000)).unwrap();
    let payment = both.pay("alice", &invoice);
    assert_eq!((payment.status, payment.parts.len()), (PaymentStatus::Succeeded, 2));
    assert_eq!(in_channels_msat(&both.outside, "erin"), 1_950_000_000);
}

#[test]
fn a_keysend_to_an_outside_node_is_not_split() {
    let mut both = TwoNetworks::around_hub();
    both.open_to("alice", "hub", ChannelRequest::new(CAPACITY_SATS / 2));
    both.report();
    let error = both.lab.pay("alice", PaymentRequest::keysend("hub", 6_000_000)).unwrap_err();
    assert!(error.to_string().contains("but not in one part"), "{error}");
}

#[test]
fn a_stranger_s_node_is_paid_by_gossip_and_hints() {
    let mut both = TwoNetworks::around_unnamed_hub();
    both.open_outside(ChannelRequest::new(100_000).private(true));
    let invoice = both.outside.create_invoice("erin", InvoiceRequest::new(500)).unwrap();
    let payment = both.pay("alice", &invoice);
    assert_eq!(payment.status, PaymentStatus::Succeeded);
    assert_eq!(route(&payment), [both.key("hub"), both.key("erin")]);

    // Gossip shows the capacity, and not that all of it is on erin's side.
    let point = both.open_outside(ChannelRequest::new(1_000_000).push(980_000));
    let payment = both.pay("alice", PaymentRequest::keysend(&both.key("erin"), 500_000));
    assert_eq!(payment.status, PaymentStatus::Failed);
    let cause = both.lab.payment_failure(1).unwrap().to_string();
    assert!(cause.contains(&format!("on channel {point}: the channel lacks funds")), "{cause}");
}

#[test]
fn a_refusal_names_the_channel_or_the_stopped_node() {
    let mut both = TwoNetworks::around_hub();
    let far = both.open_outside(ChannelRequest::new(100_000).push(60_000));
    both.report();
    let near = both.lab.channels("alice").unwrap().remove(0).point;
    for (payee, sats, expected) in [
        ("hub", 6_000_000, ("alice", "hub", &*near, 5_000_000)),
        ("carol", 6_000_000, ("alice", "hub", &*near, 5_000_000)),
        ("erin", 50_000, ("hub", "erin", &*far, 40_000)),
    ] {
        let PaymentFailure::NotEnoughOutbound { channels, .. } = refusal(&mut both, payee, sats)
        else {
            panic!("{payee} should be out of reach for lack of funds")
        };
        let [short] = &channels[..] else { panic!("{channels:?}") };
        assert_eq!((&*short.from, &*short.to, &*short.point, short.balance_sats), expected);
    }

    // Its connections have not been seen to close yet.
    both.outside.stop_node("hub").unwrap();
    both.report();
    for payee in ["hub", "carol", "erin"] {
        let cause = refusal(&mut both, payee, 100).to_string();
        assert!(cause.contains("hub is stopped"), "{cause}");
    }
    let through_hub = PaymentRequest::keysend("carol", 100).via(["hub"]);
    assert!(both.lab.pay("alice", through_hub).unwrap_err().to_string().contains("hub is stopped"));
}

#[test]
fn a_payment_between_outside_nodes_is_diagnosed_without_gossip() {
    let mut both = TwoNetworks::unconnected();
    both.report();
    let diagnose = |both: &TwoNetworks, payer, payee, sats: u64| {
        both.lab
            .diagnose_payment(payer, payee, sats * 1000, true)
            .map(|failure| failure.to_string())
    };
    assert!(diagnose(&both, "hub", "erin", 1).unwrap().contains("hub has no channel"));
    let point = both.open_outside(ChannelRequest::new(100_000).private(true));
    both.report();
    assert_eq!(diagnose(&both, "hub", "erin", 50_000), None);
    let way = ["hub", "carol", "erin"].map(String::from);
    let failure = both.lab.diagnose_way(&way, 1_000).unwrap();
    assert_eq!(failure.to_string(), "No route: hub has no active channel to carol.");
    assert!(
        diagnose(&both, "erin", "hub", 1)
            .unwrap()
            .ends_with(&format!("erin can send 0 of its 0 sats to hub on channel {point}."))
    );
    both.outside.stop_node("erin").unwrap();
    both.report();
    assert_eq!(diagnose(&both, "hub", "erin", 1).unwrap(), "No route: the payee erin is stopped.");
}

#[test]
fn a_payment_that_comes_back_later_keeps_why() {
    let mut both = TwoNetworks::around_hub();
    let far = both.open_outside(ChannelRequest::new(100_000));
    both.report();
    // The report is now out of date.
    pay(&mut both.outside, "hub", "erin", 80_000).unwrap();
    both.lab.pay("alice", PaymentRequest::keysend("erin", 50_000)).unwrap();
    assert_eq!(both.lab.payment_failure(0), None);
    both.exchange();
    let cause = both.lab.payment_failure(0).unwrap().to_string();
    assert!(
        cause.contains(&format!("hub could not forward it to erin on channel {far}")),
        "{cause}"
    );

    let invoice = both.outside.create_invoice("hub", InvoiceRequest::new(5).hold()).unwrap();
    let hash = both.pay("alice", &invoice).payment_hash.unwrap();
    both.outside.cancel_invoice("hub", &hash).unwrap();
    both.exchange();
    let cause = both.lab.payment_failure(1).unwrap().to_string();
    assert!(cause.contains("the payee hub refused it"), "{cause}");

    let before = [0, 1].map(|index| both.lab.payment_failure(index));
    reopen(&mut both.lab, &mut Records::new());
    assert_eq!([0, 1].map(|index| both.lab.payment_failure(index)), before);
}

#[test]
fn an_outside_payer_s_entry_is_updated_by_reports_and_by_the_payee() {
    let mut both = TwoNetworks::around_hub();
    let mut held = [(); 2].map(|()| {
        let invoice = both.lab.create_invoice("carol", InvoiceRequest::new(700).hold()).unwrap();
        both.outside.pay("hub", &invoice).unwrap();
        both.exchange();
        let carol = both.lab.pubkey("carol").unwrap();
        let mut entry = Payment::new("hub", &both.key("hub"), "carol", &carol, 700_000, 1);
        entry.payment_hash = both.lab.decode(&invoice).unwrap().payment_hash;
        let index = both.lab.record_outside_payment(entry.clone());
        assert_eq!(both.lab.record_outside_payment(entry.clone()), index);
        assert_eq!(both.lab.check_invoice(&invoice), Err(PaymentFailure::in_flight("hub").into()));
        entry
    });
    let hashes = held.clone().map(|entry| entry.payment_hash.unwrap());
    let settled = both.lab.settle_invoice("carol", &hashes[0], None).unwrap();
    assert_eq!((settled.status, &*settled.payer), (PaymentStatus::Succeeded, "hub"));
    both.lab.cancel_invoice("carol", &hashes[1]).unwrap();
    both.exchange();
    assert_eq!(both.outside.payments()[0].preimage, settled.preimage);

    // Reports that were made before the payee acted change nothing.
    assert_eq!(held.clone().map(|entry| both.lab.record_outside_payment(entry)), [0, 1]);
    let statuses: Vec<_> = both.lab.payments().iter().map(|payment| payment.status).collect();
    assert_eq!(statuses, [PaymentStatus::Succeeded, PaymentStatus::Failed]);
    assert_eq!(both.lab.payment_failure(1), Some(PaymentFailure::Cancelled));

    held[0].status = PaymentStatus::Succeeded;
    held[0].fee_msat = 3;
    both.lab.record_outside_payment(held[0].clone());
    let entry = &both.lab.payments()[0];
    assert_eq!((entry.fee_msat, &entry.preimage), (3, &settled.preimage));
}

#[test]
fn another_payer_s_failed_attempt_does_not_reopen_a_paid_invoice() {
    let mut network = line();
    let invoice = network.create_invoice("carol", InvoiceRequest::new(5)).unwrap();
    let mut attempt = network.pay("alice", &invoice).unwrap();
    attempt.source = "02".repeat(33);
    attempt.status = PaymentStatus::Failed;
    attempt.preimage = None;
    assert_eq!(network.record_outside_payment(attempt), 1);
    let again = network.pay("bob", &invoice);
    assert!(matches!(again, Err(Error::Payment(PaymentFailure::AlreadyPaid { .. }))), "{again:?}");
}
