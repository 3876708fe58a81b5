use bitcoin::hashes::{Hash, sha256};

use super::*;
use crate::{PaymentFailure, PolicyChange};

#[test]
fn a_keysend_needs_no_invoice_and_may_be_split() {
    let mut network = network(&["alice", "bob"]);
    (0..2).for_each(|_| drop(open(&mut network, "alice", "bob", 100_000)));
    let payment = network.pay("alice", PaymentRequest::keysend("bob", 150_000)).unwrap();
    assert_eq!((payment.status, payment.parts.len()), (PaymentStatus::Succeeded, 2));
    assert_eq!(in_channels_msat(&network, "bob"), 150_000_000);
}

#[test]
fn an_offer_is_paid_again_and_again_even_behind_a_private_channel() {
    let mut network = network(&["alice", "bob", "carol"]);
    open(&mut network, "alice", "bob", 100_000);
    open_as(&mut network, "bob", "carol", 100_000, true);
    let fixed = network.create_offer("carol", InvoiceRequest::new(300).memo("tea")).unwrap();
    let open = network.create_offer("carol", InvoiceRequest::any_amount()).unwrap();
    reopen(&mut network, &mut Records::new());

    let decoded = network.decode(&fixed).unwrap();
    assert_eq!(
        (decoded.is_offer, &*decoded.memo, decoded.payee.as_deref()),
        (true, "tea", Some("carol"))
    );
    let paid = [(&fixed).into(), (&fixed).into(), PaymentRequest::new(&open).sats(50)]
        .map(|request: PaymentRequest| network.pay("alice", request).unwrap());
    assert!(paid.iter().all(|it| it.preimage.is_some() && it.fee_msat == 1_000));
    assert_ne!(paid[0].payment_hash, paid[1].payment_hash);
    assert_eq!(in_channels_msat(&network, "carol"), 650_000);
}

#[test]
fn a_held_payment_waits_across_a_restart_until_it_is_settled() {
    let mut network = line();
    let invoice = network.create_invoice("carol", InvoiceRequest::new(9_000).hold()).unwrap();
    let hash = network.decode(&invoice).unwrap().payment_hash.unwrap();
    assert!(
        network
            .settle_invoice("carol", &hash, None)
            .unwrap_err()
            .to_string()
            .contains("not been paid")
    );
    network.pay("alice", &invoice).unwrap();
    network.mine(MINER, 50).unwrap();
    reopen(&mut network, &mut Records::new());

    assert_eq!(network.channels("carol").unwrap()[0].pending_msat, 9_000_000);
    assert_eq!(
        network.pay("bob", &invoice),
        Err(PaymentFailure::InFlight { payer: "alice".into() }.into())
    );
    assert_eq!(
        network.settle_invoice("carol", &hash, None).unwrap().status,
        PaymentStatus::Succeeded
    );
    assert_eq!(in_channels_msat(&network, "carol"), 9_000_000);
    assert!(network.cancel_invoice("carol", &hash).is_err());
}

#[test]
fn a_held_payment_goes_back_when_cancelled_or_held_too_long() {
    let mut network = line();
    let before = all_channels(&network);
    let hash = hold(&mut network, "alice", "carol", 9_000).unwrap();
    network.cancel_invoice("carol", &hash).unwrap();
    assert_eq!(last_status(&network), PaymentStatus::Failed);
    hold(&mut network, "alice", "carol", 9_000).unwrap();
    network.mine(MINER, 300).unwrap();
    assert_eq!((last_status(&network), all_channels(&network)), (PaymentStatus::Failed, before));
}

#[test]
fn an_invoice_for_a_given_hash_needs_its_preimage() {
    let mut network = line();
    let (preimage, hash) = ("07".repeat(32), sha256::Hash::hash(&[7; 32]).to_string());
    let invoice = network.create_invoice("bob", InvoiceRequest::new(5).hold_for(&hash)).unwrap();
    network.pay("alice", &invoice).unwrap();
    for wrong in [None, Some(&*hash)] {
        assert!(matches!(network.settle_invoice("bob", &hash, wrong), Err(Error::InvalidInput(_))));
    }
    assert_eq!(
        network.settle_invoice("bob", &hash, Some(&preimage)).unwrap().preimage,
        Some(preimage)
    );
}

#[test]
fn a_new_policy_is_announced_charged_and_avoided() {
    let mut network = line();
    let change =
        PolicyChange { base_fee_msat: Some(2_000), fee_rate_ppm: Some(10_000), cltv_delta: None };
    assert_eq!(network.set_policy("bob", None, change), Ok(2));
    let announced = &network.graph()[1].policies[0];
    assert_eq!((&*announced.node, announced.fee_rate_ppm), ("bob", 10_000));
    assert_eq!(pay(&mut network, "alice", "carol", 10_000).unwrap().fee_msat, 102_000);

    network.add_node("dave").unwrap();
    open(&mut network, "alice", "dave", 100_000);
    open(&mut network, "dave", "carol", 100_000);
    let route = network.find_route("alice", PaymentRequest::keysend("carol", 10_000)).unwrap();
    assert_eq!(route[0][0].node, "dave");
}

#[test]
fn a_node_rebalances_by_paying_itself_round_a_ring() {
    let mut network = line();
    network.link("carol", "alice", ChannelRequest::new(100_000).push(10_000)).unwrap();
    let circle = |sats| PaymentRequest::keysend("alice", sats).via(["bob", "carol"]);
    network.pay("alice", circle(40_000)).unwrap();
    let held: Vec<_> =
        network.channels("alice").unwrap().iter().map(|it| it.local_msat / 1000).collect();
    assert_eq!(held, [59_998, 50_000]);
    assert!(
        network.pay("alice", circle(55_000)).unwrap_err().to_string().contains("carol can send")
    );
}

#[test]
fn the_most_that_may_be_pushed_opens() {
    let mut network = network(&["alice", "bob"]);
    for (capacity, most) in [(5_000, 2_400), (1_000_000, 988_400)] {
        let pushing = |sats| ChannelRequest::new(capacity).push(sats);
        assert!(matches!(
            network.link("alice", "bob", pushing(most + 1)),
            Err(Error::InvalidInput(_))
        ));
        network.link("alice", "bob", pushing(most)).unwrap();
    }
    assert_eq!(in_channels_msat(&network, "bob"), 990_800_000);
}

#[test]
fn many_channels_to_one_node_open_together() {
    let names: Vec<_> = (0..12).map(|number| format!("n{number}")).collect();
    let mut network = Network::with_nodes(names.iter().map(String::as_str)).unwrap();
    let spokes = names[1..].iter().chain([&names[1]; 5]).map(|name| (&**name, "n0", 50_000.into()));
    network.link_all(MINER, &spokes.collect::<Vec<_>>()).unwrap();
    assert_eq!(network.graph().len(), 16);
}
