use bitcoin::hashes::{Hash, sha256};

use super::*;
use crate::{CustomRecords, InvoiceKind, InvoiceState, PaymentFailure};

fn state(network: &Network, node: &str, index: usize) -> InvoiceState {
    network.invoices(node).unwrap()[index].state(network.now())
}

#[test]
fn invoices_keep_their_indexes_through_a_restart() {
    let mut network = line();
    let texts = [1, 2, 3].map(|sats| network.create_invoice("carol", InvoiceRequest::new(sats)));
    let [first, _, third] = texts.map(Result::unwrap);
    network.pay("alice", &third).unwrap();
    let records = &mut Records::new();
    reopen(&mut network, records);
    network.pay("alice", &first).unwrap();
    network.pay("alice", PaymentRequest::keysend("carol", 4)).unwrap();
    reopen(&mut network, records);

    let invoices = network.invoices("carol").unwrap().iter();
    let indexes: Vec<_> = invoices.map(|it| (it.add_index, it.settle_index, it.kind)).collect();
    let plain = InvoiceKind::Plain;
    let expected = [
        (1, Some(2), plain),
        (2, None, plain),
        (3, Some(1), plain),
        (4, Some(3), InvoiceKind::Keysend),
    ];
    assert_eq!(indexes, expected);
    let after = |index| {
        let settled = network.invoices_settled_after("carol", index).unwrap();
        settled.map(|invoice| invoice.add_index).collect::<Vec<_>>()
    };
    assert_eq!([after(1), after(3), after(u64::MAX)], [vec![1, 4], vec![], vec![]]);
    assert!(network.invoices("bob").unwrap().is_empty());
}

#[test]
fn an_invoice_has_the_amount_preimage_and_description_hash_that_it_was_given() {
    let mut network = line();
    let (preimage, described) = ("07".repeat(32), "ab".repeat(32));
    let request = InvoiceRequest::for_msat(1_500).preimage(&preimage).description_hash(&described);
    let text = network.create_invoice("carol", request.clone().memo("private")).unwrap();
    let decoded = network.decode(&text).unwrap();
    assert_eq!((&*decoded.memo, decoded.description_hash), ("", Some(described)));
    assert_eq!(decoded.payment_hash, Some(sha256::Hash::hash(&[7; 32]).to_string()));

    // An even type is one that LDK refuses unless it is told that it is known.
    let records = CustomRecords::from([(70_000, b"even".to_vec()), (70_001, b"odd".to_vec())]);
    let payment =
        network.pay("alice", PaymentRequest::new(&text).custom_records(records.clone())).unwrap();
    assert_eq!((payment.preimage, payment.invoice), (Some(preimage), Some(text)));
    let received = network.invoices("carol").unwrap()[0].payment.clone().unwrap();
    assert_eq!((received.amount_msat, received.custom_records), (1_500, records));
    let last_hop = payment.parts[0].last().unwrap();
    let htlc = &received.htlcs[0];
    assert_eq!(
        (Some(htlc.short_id), Some(htlc.expiry_height)),
        (last_hop.short_id, last_hop.expiry_height)
    );

    let refusal = network.create_invoice("carol", request).unwrap_err();
    assert_eq!(refusal.to_string(), "Another invoice of carol has that hash.");
}

#[test]
fn a_node_can_hold_an_invoice_with_the_hash_of_anothers() {
    let mut network = line();
    let inner = network.create_invoice("carol", InvoiceRequest::new(100)).unwrap();
    let hash = network.decode(&inner).unwrap().payment_hash.unwrap();
    let outer = network.create_invoice("bob", InvoiceRequest::new(110).hold_for(&hash)).unwrap();
    assert_eq!(network.pay("alice", &outer).unwrap().status, PaymentStatus::Pending);
    let preimage = network.pay("bob", &inner).unwrap().preimage;
    let settled = network.settle_invoice("bob", &hash, preimage.as_deref()).unwrap();
    assert_eq!((&*settled.payer, settled.status), ("alice", PaymentStatus::Succeeded));
}

#[test]
fn the_payee_itself_refuses_a_cancelled_or_expired_invoice() {
    let mut network = line_with(NetworkOptions::default().clock(stopped_clock()));
    for _ in 0..2 {
        network.create_invoice("carol", InvoiceRequest::new(5).expiry_seconds(60)).unwrap();
    }
    let [cancelled, expired] = network.invoices("carol").unwrap().to_vec().try_into().unwrap();
    network.cancel_invoice("carol", &cancelled.payment_hash).unwrap();
    let refusal = network.pay("alice", &cancelled.text.unwrap()).unwrap_err();
    assert_eq!(refusal, PaymentFailure::Cancelled.into());

    network.advance_time(60).unwrap();
    let by_parts =
        PaymentRequest::to_hash("carol", &expired.payment_hash, expired.payment_secret.as_deref());
    let refusal = network.pay("alice", by_parts.sats(5)).unwrap_err();
    assert!(refusal.to_string().contains("the payee carol"), "{refusal}");
    let states = [0, 1].map(|index| state(&network, "carol", index));
    assert_eq!(states, [InvoiceState::Cancelled, InvoiceState::Expired]);
    assert_eq!(in_channels_msat(&network, "carol"), 0);
}

#[test]
fn a_hold_of_the_first_format_is_still_settled() {
    let mut network = line();
    let hash = hold(&mut network, "alice", "carol", 9).unwrap();
    let preimage = network.invoice("carol", &hash).unwrap().preimage.clone().unwrap();
    let mut records = Records::new();
    save(&mut network, &mut records);
    records.retain(|key, _| !key.contains("/invoice/"));
    records.insert("format".into(), b"1".into());
    let old = serde_json::json!({
        "payee": network.pubkey("carol").unwrap(), "preimage": null,
        "is_cancelled": false, "is_settled": false, "arrived_msat": 9_000,
    });
    records.insert(format!("hold/{hash}"), old.to_string().into_bytes());

    // Twice, so that the migration is itself saved and read.
    (0..2).for_each(|_| reopen(&mut network, &mut records));
    assert_eq!(network.invoices("carol").unwrap().len(), 1);
    assert_eq!(records["format"], b"2");
    let payment = network.settle_invoice("carol", &hash, Some(&preimage)).unwrap();
    assert_eq!(payment.status, PaymentStatus::Succeeded);
    assert_eq!(state(&network, "carol", 0), InvoiceState::Settled);
}
