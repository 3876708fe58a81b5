//! Repeatable keys.

use std::collections::HashSet;

use super::*;

fn seeded(seed: u64, nodes: &[&str]) -> Network {
    network_with(NetworkOptions::default().seed(seed), nodes)
}

fn identity(network: &mut Network, node: &str) -> [String; 3] {
    let miner_address = network.new_address(MINER).unwrap();
    [network.pubkey(node).unwrap(), network.new_address(node).unwrap(), miner_address]
}

#[test]
fn the_same_seed_gives_the_same_keys_in_any_order_and_after_a_restore() {
    let expected = identity(&mut seeded(7, &["bob", "alice"]), "bob");
    let mut network = seeded(7, &["alice"]);
    reopen(&mut network, &mut Records::new());
    network.add_node("bob").unwrap();
    assert_eq!((identity(&mut network, "bob"), network.seed()), (expected.clone(), Some(7)));

    for mut other in [seeded(8, &["bob"]), super::network(&["bob"])] {
        let different = identity(&mut other, "bob");
        assert!(different.iter().zip(&expected).all(|(one, other)| one != other));
    }
}

#[test]
fn a_name_that_is_used_again_gets_new_keys() {
    let mut network = seeded(7, &["alice"]);
    let mut records = Records::new();
    let mut keys = HashSet::from([network.pubkey("alice").unwrap()]);
    network.rename("alice", "ann").unwrap();
    for _ in 0..2 {
        reopen(&mut network, &mut records);
        network.add_node("alice").unwrap();
        assert!(keys.insert(network.pubkey("alice").unwrap()));
        network.remove("alice").unwrap();
    }
}

#[test]
fn a_restore_repeats_no_preimage_even_on_a_clock_that_stands_still() {
    let clock = stopped_clock();
    let mut network =
        network_with(NetworkOptions::default().seed(7).clock(clock.clone()), &["bob"]);
    let mut records = Records::new();
    save(&mut network, &mut records);
    let [first, second] = [(); 2].map(|()| {
        let mut restored = Network::restore_with_clock(&records, clock.clone()).unwrap();
        restored.start_node("bob").unwrap();
        let invoice = restored.create_invoice("bob", InvoiceRequest::new(5)).unwrap();
        restored.decode(&invoice).unwrap().payment_hash
    });
    assert_ne!(first, second);
}

#[test]
fn only_what_the_first_format_cannot_hold_needs_the_second() {
    let format = |network: &mut Network| {
        let mut records = Records::new();
        save(network, &mut records);
        records.remove("format").unwrap()
    };
    let mut plain = line();
    assert_eq!((format(&mut plain), plain.seed()), (b"1".to_vec(), None));
    plain.advance_time(1).unwrap();
    assert_eq!(format(&mut plain), b"2");
    assert_eq!(format(&mut seeded(7, &[])), b"2");
    let mut invoiced = network(&["alice"]);
    invoiced.create_invoice("alice", InvoiceRequest::new(1)).unwrap();
    assert_eq!(format(&mut invoiced), b"2");
}
