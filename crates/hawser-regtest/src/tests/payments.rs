use super::*;
use crate::{ChannelState, PaymentFailure};

fn failure(network: &mut Network, from: &str, to: &str, sats: u64) -> String {
    let before = all_channels(network);
    let error = pay(network, from, to, sats).unwrap_err();
    assert!(matches!(error, Error::Payment(_)), "{error:?}");
    assert_eq!(all_channels(network), before);
    error.to_string()
}

#[test]
fn a_two_hop_payment_moves_exact_amounts() {
    let mut network = line();
    let payment = pay(&mut network, "alice", "carol", 100).unwrap();
    let hops: Vec<_> =
        payment.parts[0].iter().map(|hop| (&*hop.node, hop.amount_msat, hop.fee_msat)).collect();
    assert_eq!(hops, [("bob", 101_000, 1_000), ("carol", 100_000, 0)]);
    assert_eq!((payment.amount_msat, payment.fee_msat), (100_000, 1_000));
    let held = ["alice", "bob", "carol"].map(|node| in_channels_msat(&network, node));
    assert_eq!(held, [99_899_000, 100_001_000, 100_000]);
}

#[test]
fn channels_have_anchors_and_reach_the_graph_after_six_blocks() {
    let mut network = network(&["alice", "bob"]);
    let address = network.new_address("alice").unwrap();
    network.send(MINER, &address, 500_000).unwrap();
    for _ in 0..2 {
        network.open_channel("alice", "bob", ChannelRequest::new(100_000)).unwrap();
    }
    network.mine(MINER, 5).unwrap();
    assert_eq!(network.channels("bob").unwrap()[1].state, ChannelState::Opening);
    assert!(failure(&mut network, "alice", "bob", 10).contains("is not open yet"));
    network.mine(MINER, 1).unwrap();

    let details = &network.node("bob").unwrap().1.manager.list_usable_channels()[1];
    assert!(details.channel_type.as_ref().unwrap().supports_anchors_zero_fee_htlc_tx());
    let graph = network.shared.gossip.graph.read_only();
    assert_eq!((graph.channels().len(), graph.nodes().len()), (2, 2));
    assert!(graph.nodes().unordered_iter().all(|(_, node)| node.announcement_info.is_some()));
}

#[test]
fn everything_spendable_can_be_sent_in_one_part() {
    let mut network = network(&["alice", "bob", "carol"]);
    open(&mut network, "alice", "bob", 90_000_000);
    open(&mut network, "bob", "carol", 50_000_000);
    let most = network.channels("bob").unwrap()[1].spendable_msat / 1000;
    assert!(most > 49_000_000);
    assert!(failure(&mut network, "alice", "carol", most + 1).starts_with("Not enough outbound"));
    assert_eq!(pay(&mut network, "alice", "carol", most).unwrap().parts.len(), 1);
}

#[test]
fn a_payment_splits_by_balances_that_gossip_does_not_show() {
    let mut network = network(&["alice", "bob", "carol", "dave"]);
    open(&mut network, "alice", "bob", 500_000);
    open(&mut network, "alice", "carol", 500_000);
    for middle in ["bob", "carol"] {
        open(&mut network, middle, "dave", 500_000);
        pay(&mut network, middle, "dave", 400_000).unwrap();
    }
    let payment = pay(&mut network, "alice", "dave", 150_000).unwrap();
    assert_eq!(payment.parts.len(), 2);
    assert_eq!(in_channels_msat(&network, "dave"), 950_000_000);
}

#[test]
fn a_route_may_have_nineteen_hops_and_no_more() {
    let names: Vec<String> = (0..=20).map(|number| format!("n{number}")).collect();
    let mut network = network(&names.iter().map(String::as_str).collect::<Vec<_>>());
    for pair in names.windows(2) {
        open(&mut network, &pair[0], &pair[1], 100_000);
    }
    assert_eq!(pay(&mut network, "n0", "n19", 1_000).unwrap().fee_msat, 18_000);
    assert!(failure(&mut network, "n0", "n20", 1_000).contains("20 hops"));
}

#[test]
fn a_private_channel_serves_its_ends_but_not_passers_by() {
    let mut network = network(&["alice", "bob", "carol", "dave"]);
    open(&mut network, "alice", "bob", 100_000);
    open_as(&mut network, "bob", "carol", 100_000, true);
    open(&mut network, "carol", "dave", 100_000);
    pay(&mut network, "alice", "carol", 1_000).unwrap();
    pay(&mut network, "bob", "dave", 1_000).unwrap();
    assert!(failure(&mut network, "alice", "dave", 1_000).contains("from bob to carol is private"));
}

#[test]
fn a_hinted_private_channel_is_used_where_balances_decide_the_route() {
    let mut network = network(&["alice", "bob", "carol", "dave"]);
    open(&mut network, "alice", "bob", 200_000);
    open(&mut network, "bob", "carol", 100_000);
    open_as(&mut network, "carol", "dave", 200_000, true);
    // Gossip lets bob's channel carry only 90,000 sats.
    assert_eq!(pay(&mut network, "alice", "dave", 95_000).unwrap().parts.len(), 1);
}

#[test]
fn a_failure_names_what_is_in_the_way() {
    let mut network = line();
    let point = open(&mut network, "alice", "bob", 900_000);
    network.add_node("dave").unwrap();
    assert_eq!(
        failure(&mut network, "alice", "dave", 1),
        "No route: dave has no channel to another node of the network."
    );

    let far = network.channels("carol").unwrap()[0].point.clone();
    let message = failure(&mut network, "alice", "carol", 200_000);
    assert!(message.contains("200000 sats must pass, but bob can send"), "{message}");
    assert!(message.ends_with(&format!("to carol on channel {far}.")), "{message}");
    assert!(failure(&mut network, "alice", "bob", 2_000_000).contains(&point));
    assert!(
        failure(&mut network, "carol", "bob", 1).contains("carol can send 0 of its 0 sats to bob")
    );

    network.stop_node("bob").unwrap();
    assert!(failure(&mut network, "alice", "carol", 1).contains("No route: bob is stopped"));
}

#[test]
fn a_shortfall_names_every_channel_at_the_narrowest_place() {
    let mut network = network(&["alice", "bob", "carol", "dave", "erin"]);
    open(&mut network, "alice", "bob", 500_000);
    for middle in ["carol", "dave"] {
        open(&mut network, "bob", middle, 100_000);
        open(&mut network, middle, "erin", 300_000);
    }
    let Err(Error::Payment(PaymentFailure::NotEnoughOutbound { channels, .. })) =
        pay(&mut network, "alice", "erin", 200_000)
    else {
        panic!("the payment should lack capacity")
    };
    assert_eq!(channels.iter().map(|channel| &*channel.from).collect::<Vec<_>>(), ["bob", "bob"]);
    let room: u64 = channels.iter().map(|channel| channel.spendable_sats).sum();
    pay(&mut network, "alice", "erin", room - 10).unwrap();
}

#[test]
fn a_shortfall_of_only_the_fee_is_named() {
    let mut network = network(&["alice", "bob", "carol"]);
    open(&mut network, "alice", "bob", 50_000);
    open(&mut network, "bob", "carol", 100_000);
    let most = network.channels("alice").unwrap()[0].spendable_msat / 1000;
    let message = failure(&mut network, "alice", "carol", most);
    assert!(message.contains(&format!("{} sats must pass, but alice can send {most}", most + 1)));
}

#[test]
fn an_invoice_is_paid_once_however_it_is_written() {
    let (mut network, mut records) = (line(), Records::new());
    let invoice = network.create_invoice("carol", InvoiceRequest::new(5).memo("tea")).unwrap();
    let pasted = format!(" LIGHTNING:{}\n", invoice.to_uppercase());
    let paid = network.pay("alice", PaymentRequest::new(&pasted).sats(5)).unwrap();
    reopen(&mut network, &mut records);
    let again =
        PaymentFailure::AlreadyPaid { payer: "alice".into(), preimage: paid.preimage.unwrap() };
    assert_eq!(network.pay("bob", &invoice), Err(again.into()));
}

#[test]
fn unpayable_invoices_are_refused_with_the_reason() {
    let (mut network, mut elsewhere) = (line(), network(&["zed"]));
    let mut invoice = |request| network.create_invoice("carol", request).unwrap();
    let (fixed, open) = (invoice(InvoiceRequest::new(5)), invoice(InvoiceRequest::any_amount()));
    let expired = invoice(InvoiceRequest::new(5).expiry_seconds(0));
    let foreign = elsewhere.create_invoice("zed", InvoiceRequest::new(5)).unwrap();
    for (payer, invoice, sats, reason) in [
        ("alice", &*expired, None, "expired"),
        ("alice", &fixed, Some(6), "is for 5000 msat"),
        ("alice", &open, None, "no amount"),
        ("alice", &open, Some(u64::MAX), "18 million"),
        ("carol", &fixed, None, "pay itself only"),
        ("alice", &foreign, None, "not a node of this network"),
        ("alice", &fixed[..fixed.len() - 1], None, "not a valid BOLT 11"),
        ("alice", "lnbc1qqq", None, "mainnet"),
        ("alice", "lno1qqq", None, "BOLT 12"),
    ] {
        let message = network
            .pay(payer, sats.into_iter().fold(invoice.into(), PaymentRequest::sats))
            .unwrap_err()
            .to_string();
        assert!(message.contains(reason), "{message}");
    }
    assert_eq!(
        network.pay("alice", PaymentRequest::new(&open).sats(7)).unwrap().amount_msat,
        7_000
    );
}

#[test]
fn an_invoice_survives_the_leap_in_block_time_after_idle_days() {
    let mut network = line();
    network.advance_time(3 * 24 * 60 * 60).unwrap();
    let invoice = network.create_invoice("carol", InvoiceRequest::new(5)).unwrap();
    network.mine(MINER, 1).unwrap();
    assert_eq!(network.pay("alice", &invoice).unwrap().amount_msat, 5_000);
}

#[test]
fn a_payer_cut_off_from_the_chain_is_turned_back_until_it_catches_up() {
    let mut network = line();
    network.set_chain_access("alice", false).unwrap();
    network.mine(MINER, 500).unwrap();
    assert_eq!(network.balance("alice"), Err(Error::NoChainAccess("alice".into())));
    assert!(failure(&mut network, "alice", "carol", 10).contains("alice is behind the chain"));
    network.set_chain_access("alice", true).unwrap();
    pay(&mut network, "alice", "carol", 10).unwrap();
}
