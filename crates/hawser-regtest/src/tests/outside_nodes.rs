//! Outside nodes apart from payments: their names, links, timers and transactions.

use super::two_networks::TwoNetworks;
use super::*;
use crate::{EventKind, OutsideNode, Purpose};

fn purpose(network: &Network, point_or_txid: &str) -> Purpose {
    network.transaction(&point_or_txid[..64]).unwrap().purpose
}

#[test]
fn results_name_an_outside_node_once_it_is_reported() {
    let mut both = TwoNetworks::around_unnamed_hub();
    let key = both.key("hub");
    assert_eq!(both.lab.channels("alice").unwrap()[0].peer, None);
    assert_eq!(both.lab.name_of_key(&key), None);
    both.report();

    assert_eq!(both.lab.name_of_key(&key), Some("hub"));
    assert_eq!(both.lab.name_of_key(&both.lab.pubkey("carol").unwrap()), Some("carol"));
    assert_eq!(both.lab.channels("alice").unwrap()[0].peer.as_deref(), Some("hub"));
    let ends: Vec<_> = both.lab.graph().remove(0).policies.into_iter().map(|it| it.node).collect();
    assert_eq!(ends, ["alice", "hub"]);
    let invoice = both.outside.create_invoice("hub", InvoiceRequest::new(5)).unwrap();
    assert_eq!(both.lab.decode(&invoice).unwrap().payee.as_deref(), Some("hub"));

    let point = both.open_to("alice", "hub", ChannelRequest::new(50_000).private(true));
    let opened = both.lab.events("alice").unwrap().pop().unwrap();
    assert_eq!(opened.kind(), EventKind::ChannelOpened);
    assert_eq!(opened.text, format!("Channel {point} with hub"));
    let short_id = both.lab.channels("alice").unwrap()[1].short_id.unwrap();
    assert_eq!(short_id >> 40, u64::from(both.lab.chain_info().height - 5));

    let malformed = OutsideNode { name: "zed".into(), pubkey: "02".into(), is_running: true };
    assert!(matches!(both.lab.set_outside_nodes(vec![malformed]), Err(Error::InvalidInput(_))));
    assert_eq!(both.lab.name_of_key(&key), Some("hub"));
}

#[test]
fn outside_nodes_without_channels_change_nothing() {
    let outcomes = |has_outside_nodes: bool| {
        let mut both = TwoNetworks::unconnected();
        both.lab.add_node("dave").unwrap();
        open(&mut both.lab, "alice", "carol", 100_000);
        if has_outside_nodes {
            both.mine(0);
            both.connect("alice", "hub");
            both.report();
        }
        let point = both.lab.channels("alice").unwrap().remove(0).point;
        [("carol", 10), ("carol", 200_000), ("dave", 10)].map(|(payee, sats)| {
            match pay(&mut both.lab, "alice", payee, sats) {
                Ok(payment) => Ok((payment.status, payment.fee_msat)),
                Err(error) => Err(error.to_string().replace(&point, "")),
            }
        })
    };
    let alone = outcomes(false);
    assert_eq!(alone[0], Ok((PaymentStatus::Succeeded, 0)));
    assert_eq!(outcomes(true), alone);
}

#[test]
fn a_cut_link_hangs_up_and_refuses_connections_from_either_side() {
    let mut both = TwoNetworks::around_hub();
    let key = both.key("hub");
    both.lab.set_link("hub", "alice", false).unwrap();
    both.exchange();
    assert!(both.lab.is_link_cut("alice", "hub") && both.lab.is_link_cut("alice", &key));
    assert!(!both.lab.is_link_cut("carol", "hub"));
    assert_eq!(both.lab.is_connected("alice", "hub"), Ok(false));
    assert_eq!(both.lab.is_connected("carol", "hub"), Ok(true));
    assert_eq!(
        both.lab.attach("alice", Some(&key)),
        Err(Error::LinkCut("alice".into(), "hub".into()))
    );
    both.connect_from_outside("hub", "alice");
    assert_eq!(both.lab.is_connected("alice", "hub"), Ok(false));
    let cause = pay(&mut both.lab, "alice", "carol", 10).unwrap_err().to_string();
    assert!(cause.contains("from alice to hub is not active"), "{cause}");

    let mut records = Records::new();
    save(&mut both.lab, &mut records);
    assert!(Network::restore(&records).unwrap().is_link_cut("alice", &key));

    both.lab.set_link("alice", "hub", true).unwrap();
    both.connect_from_outside("hub", "alice");
    let payment = both.pay("alice", PaymentRequest::keysend("carol", 10));
    assert_eq!(payment.status, PaymentStatus::Succeeded);
}

#[test]
fn time_is_not_moved_beside_an_outside_peer_or_channel() {
    let mut both = TwoNetworks::unconnected();
    both.report();
    both.lab.advance_time(1).unwrap();
    both.connect("alice", "hub");
    let refusal = |both: &mut TwoNetworks| both.lab.advance_time(60).unwrap_err().to_string();
    assert!(refusal(&mut both).contains("alice is connected to hub, which keeps the system's"));
    both.open_to("alice", "hub", ChannelRequest::new(50_000));
    both.lab.stop_node("alice").unwrap();
    both.exchange();
    assert!(refusal(&mut both).contains("alice has a channel with hub"));
    assert_eq!(both.lab.time_offset_seconds(), 1);
}

#[test]
fn a_peer_whose_answer_is_still_on_its_way_is_not_disconnected() {
    let mut both = TwoNetworks::around_hub();
    both.lab.pay("alice", PaymentRequest::keysend("hub", 10)).unwrap();
    both.lab.set_policy("alice", None, crate::PolicyChange::default()).unwrap();
    both.clock.advance(60 * 60);
    both.lab.run_timers();
    both.wait_minutes(5);
    both.exchange();
    assert_eq!((both.hang_ups, last_status(&both.lab)), (0, PaymentStatus::Succeeded));
}

#[test]
fn the_parts_of_an_incomplete_payment_come_back_after_three_minutes() {
    let mut both = TwoNetworks::around_hub();
    both.connect("carol", "erin");
    both.open_to("carol", "erin", ChannelRequest::new(1_000_000).push(500_000));
    both.open_outside(ChannelRequest::new(1_000_000));
    let invoice = both.lab.create_invoice("carol", InvoiceRequest::new(5_100_000)).unwrap();
    // The part through erin never arrives.
    assert_eq!(both.outside.pay("hub", &invoice).unwrap().parts.len(), 2);
    both.lab.set_link("carol", &both.key("erin"), false).unwrap();
    both.exchange();

    let pending_msat = |both: &TwoNetworks| both.lab.channels("carol").unwrap()[0].pending_msat;
    both.wait_minutes(2);
    both.exchange();
    assert!(pending_msat(&both) > 4_000_000_000);
    both.wait_minutes(1);
    both.exchange();
    assert_eq!(pending_msat(&both), 0);
}

#[test]
fn a_channel_is_announced_as_enabled_when_its_outside_peer_returns() {
    let mut both = TwoNetworks::around_hub();
    let is_enabled = |both: &TwoNetworks| both.lab.graph()[0].policies[0].is_enabled;
    // A node with no peer at all broadcasts nothing.
    both.connect("alice", "erin");
    both.lab.set_link("alice", "hub", false).unwrap();
    both.exchange();
    both.wait_minutes(11);
    assert!(!is_enabled(&both));
    both.lab.set_link("alice", "hub", true).unwrap();
    both.connect("alice", "hub");
    assert!(is_enabled(&both));
}

#[test]
fn a_channel_between_outside_nodes_has_its_transactions_explained() {
    let mut both = TwoNetworks::unconnected();
    let [agreed, forced] = [(); 2].map(|()| both.open_outside(ChannelRequest::new(100_000)));
    assert_eq!(purpose(&both.lab, &agreed), Purpose::Transfer);
    both.outside.close_channel("hub", &agreed).unwrap();
    both.outside.force_close_channel("hub", &forced).unwrap();
    both.mine(1);
    for (point, close) in [(agreed, Purpose::CooperativeClose), (forced, Purpose::Commitment)] {
        assert_eq!(purpose(&both.lab, &point), Purpose::Funding);
        assert_eq!(purpose(&both.lab, &both.lab.spender_of(&point).unwrap()), close);
    }

    let open = both.open_outside(ChannelRequest::new(100_000).private(true));
    both.report();
    assert_eq!(purpose(&both.lab, &open), Purpose::Funding);
}

#[test]
fn a_channel_between_outside_nodes_leaves_the_graph_when_it_closes() {
    let mut both = TwoNetworks::around_unnamed_hub();
    let point = both.open_outside(ChannelRequest::new(100_000));
    assert_eq!((both.lab.graph().len(), purpose(&both.lab, &point)), (3, Purpose::Funding));
    both.outside.close_channel("hub", &point).unwrap();
    both.mine(1);
    assert_eq!(both.lab.shared.gossip.graph.read_only().channels().len(), 2);
}
