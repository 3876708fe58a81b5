use super::*;
use crate::ChannelState;

/// alice has paid bob 30,000 of 100,000 sats.
fn used_channel() -> (Network, String) {
    let mut network = network(&["alice", "bob"]);
    let point = open(&mut network, "alice", "bob", 100_000);
    pay(&mut network, "alice", "bob", 30_000).unwrap();
    (network, point)
}

fn states(network: &Network, node: &str) -> Vec<ChannelState> {
    network.channels(node).unwrap().iter().map(|channel| channel.state).collect()
}

#[test]
fn a_cooperative_close_outlasts_a_restart_pays_both_wallets_and_leaves_the_graph() {
    let (mut network, point) = used_channel();
    let before = on_chain(&mut network, "alice");
    network.close_channel("bob", &point).unwrap();
    reopen(&mut network, &mut Records::new());
    assert_eq!(states(&network, "alice"), [ChannelState::WaitingToClose]);
    network.mine(MINER, 1).unwrap();
    assert_eq!(states(&network, "alice"), [ChannelState::Closing]);
    network.mine(MINER, 5).unwrap();

    assert_eq!(all_channels(&network), [[], []]);
    assert_eq!(network.balance("bob").unwrap().confirmed_sats, 30_000);
    assert!((68_500..70_000).contains(&(on_chain(&mut network, "alice") - before)));
    assert_eq!(network.shared.gossip.graph.read_only().channels().len(), 0);
    assert!(matches!(network.close_channel("bob", &point), Err(Error::UnknownChannel { .. })));
}

#[test]
fn a_force_close_is_swept_by_both_sides_across_restarts() {
    let ((mut network, point), mut records) = (used_channel(), Records::new());
    let before = on_chain(&mut network, "alice");
    // bob's wallet is empty, so the commitment has to pay for itself.
    network.force_close_channel("bob", &point).unwrap();
    for blocks in [0, 3, 4] {
        network.mine(MINER, blocks).unwrap();
        reopen(&mut network, &mut records);
    }
    assert!((68_000..70_000).contains(&(on_chain(&mut network, "alice") - before)));
    assert_eq!(
        (on_chain(&mut network, "bob"), states(&network, "bob")),
        (0, vec![ChannelState::ForceClosing])
    );

    network.mine(MINER, 140).unwrap();
    assert!((29_800..30_000).contains(&network.balance("bob").unwrap().confirmed_sats));
    assert_eq!(all_channels(&network), [[], []]);
}

#[test]
fn when_fees_rise_the_anchor_pays_for_the_commitment() {
    let (mut network, point) = used_channel();
    network.set_feerate(40).unwrap();
    network.force_close_channel("alice", &point).unwrap();
    let waiting: Vec<_> = network.chain.unconfirmed().collect();
    assert_eq!(waiting.len(), 2);
    assert!(waiting[1].spent_points().any(|spent| spent.txid == waiting[0].txid));
    network.mine(MINER, 1).unwrap();
    assert_eq!(network.mempool(), [""; 0]);
}

#[test]
fn a_node_that_was_stopped_finds_the_close_and_its_coins() {
    let (mut network, point) = used_channel();
    network.stop_node("bob").unwrap();
    assert_eq!(network.close_channel("alice", &point), Err(Error::NodeStopped("bob".into())));
    network.force_close_channel("alice", &point).unwrap();
    network.mine(MINER, 200).unwrap();
    network.start_node("bob").unwrap();
    assert!((29_800..30_000).contains(&on_chain(&mut network, "bob")));
}

#[test]
fn a_channel_with_a_removed_peer_closes_only_by_force() {
    let (mut network, point) = used_channel();
    network.remove("alice").unwrap();
    assert_eq!(network.close_channel("bob", &point), Err(Error::PeerRemoved(point.clone())));
    network.force_close_channel("bob", &point).unwrap();
    network.mine(MINER, 150).unwrap();
    assert!(on_chain(&mut network, "bob") > 29_800);
}

#[test]
fn a_broadcast_event_names_its_transaction() {
    let (mut network, point) = used_channel();
    network.force_close_channel("alice", &point).unwrap();
    let events = network.events("alice").unwrap();
    let txids: Vec<_> = events.iter().filter_map(crate::NodeEvent::txid).collect();
    assert_eq!(txids[..2], [&point[..64], &network.spender_of(&point).unwrap()]);
    assert!(events.iter().all(|event| event.kind().as_str() == event.kind));
}

#[test]
fn a_close_whose_fee_the_opener_cannot_pay_leaves_the_channel_open() {
    let mut network = network(&["alice", "bob"]);
    let point = network.link("alice", "bob", ChannelRequest::new(30_000).push(5_000)).unwrap();
    network.set_feerate(200).unwrap();
    for closer in ["alice", "bob"] {
        let refusal = network.close_channel(closer, &point).unwrap_err().to_string();
        assert!(refusal.contains("side of the channel holds 25000"), "{refusal}");
    }
    assert!(all_channels(&network).iter().flatten().all(|channel| channel.is_active));
}
