//! Networks whose nodes are read only when they are needed.

use std::collections::BTreeSet;

use super::*;
use crate::detail::{NodeStatus, Part};
use crate::{Change, ChannelState, PaymentFault, PolicyChange};

const NAMES: [&str; 6] = ["alice", "bob", "carol", "dave", "erin", "frank"];

/// The records of a line of six nodes, whose channels have funds at both ends.
fn saved_line() -> Records {
    let mut network = network(&NAMES);
    let request = ChannelRequest::new(100_000).push(40_000);
    let links: Vec<_> = NAMES.windows(2).map(|pair| (pair[0], pair[1], request)).collect();
    network.link_all(MINER, &links).unwrap();
    let mut records = Records::new();
    save(&mut network, &mut records);
    records
}

fn start_all(network: &mut Network) {
    let started = NAMES.map(|name| NodeStatus { name, is_running: true, has_chain_access: true });
    network.set_statuses(started).unwrap();
    network.discard_reconnections();
}

fn opened(records: &Records) -> Network {
    let mut network = Network::open(records.clone()).unwrap();
    start_all(&mut network);
    network
}

fn keysend(network: &mut Network, from: &str, to: &str) {
    let paid = network.pay(from, PaymentRequest::keysend(to, 7_000)).unwrap();
    assert_eq!(paid.status, PaymentStatus::Succeeded);
}

fn changed_parts(network: &mut Network) -> Option<BTreeSet<Part>> {
    let changes = network.take_changes();
    changes.iter().map(|(Change::Put(key, _) | Change::RemovePrefix(key))| Part::of(key)).collect()
}

fn disabled(network: &Network) -> Vec<String> {
    let policies = network.graph().into_iter().flat_map(|channel| channel.policies);
    policies.filter(|policy| !policy.is_enabled).map(|policy| policy.node).collect()
}

#[test]
fn only_the_nodes_that_are_used_are_read_and_they_look_connected() {
    let records = saved_line();
    let mut network = opened(&records);
    network.mine(MINER, 3).unwrap();
    network.take_changes();
    assert_eq!(network.nodes_in_memory(), 0);

    let info = network.node_info("bob").unwrap();
    assert_eq!((info.height, info.peer_count), (network.chain_info().height, 2));
    assert!(network.is_connected("bob", "carol").unwrap());
    assert!(!network.is_connected("bob", "dave").unwrap());
    let deferred = network.peers("bob").unwrap();
    assert_eq!((network.nodes_in_memory(), network.take_changes()), (1, Vec::new()));

    keysend(&mut network, "alice", "carol");
    assert_eq!(network.nodes_in_memory(), 3);
    let connected = network.peers("bob").unwrap();
    assert_eq!(deferred[0].feature_flags, connected[0].feature_flags);
    assert!(changed_parts(&mut network).is_some(), "connecting has changed the graph");

    let mut eager = Network::restore(&records).unwrap();
    start_all(&mut eager);
    assert_eq!(all_channels(&opened(&records)), all_channels(&eager));
}

#[test]
fn a_deferred_link_keeps_its_direction_when_it_is_made() {
    let mut network = opened(&saved_line());
    let inbound = |network: &Network| -> Vec<bool> {
        network.peers("bob").unwrap().iter().map(|peer| peer.is_inbound).collect()
    };
    let deferred = inbound(&network);
    keysend(&mut network, "carol", "alice");
    assert_eq!(inbound(&network), deferred);
}

#[test]
fn going_back_over_payments_drops_only_the_nodes_that_took_part() {
    let records = saved_line();
    let mut network = opened(&records);
    let before = all_channels(&network);
    for _ in 0..3 {
        keysend(&mut network, "alice", "bob");
        let parts = changed_parts(&mut network).unwrap();
        assert!(network.revert(&parts, &records).unwrap());
        start_all(&mut network);
        assert_eq!(network.nodes_in_memory(), 4);
        assert_eq!((network.take_changes(), network.payments()), (Vec::new(), &[][..]));
        assert_eq!(all_channels(&network), before);
    }
    keysend(&mut network, "alice", "frank");
    network.mine(MINER, 1).unwrap();
    assert_eq!(changed_parts(&mut network), None);
}

#[test]
fn a_node_that_is_not_read_answers_a_breach() {
    let mut records = saved_line();
    let mut network = opened(&records);
    keysend(&mut network, "alice", "bob");
    save(&mut network, &mut records);

    let mut network = opened(&records);
    let point = network.channels("alice").unwrap().remove(0).point;
    network.broadcast_revoked_state("alice", &point).unwrap();
    assert_eq!(network.nodes_in_memory(), 1);
    let before = on_chain(&mut opened(&records), "bob");
    network.mine(MINER, 20).unwrap();
    assert_eq!(network.nodes_in_memory(), 2);
    assert!(on_chain(&mut network, "bob") - before > 95_000);
}

#[test]
fn a_held_payment_and_a_close_that_a_stopped_node_missed_go_on_after_opening() {
    let mut records = saved_line();
    let mut network = opened(&records);
    let hash = hold(&mut network, "alice", "carol", 5_000).unwrap();
    network.stop_node("frank").unwrap();
    let point = network.channels("erin").unwrap().remove(1).point;
    network.force_close_channel("erin", &point).unwrap();
    network.mine(MINER, 1).unwrap();
    save(&mut network, &mut records);

    let mut network = opened(&records);
    assert_eq!(network.nodes_in_memory(), 5);
    assert_eq!(network.channels("frank").unwrap()[0].state, ChannelState::ForceClosing);
    let settled = network.settle_invoice("carol", &hash, None).unwrap();
    assert_eq!(settled.status, PaymentStatus::Succeeded);
}

#[test]
fn a_payment_that_was_stalled_before_opening_arrives_over_links_that_were_deferred() {
    let mut records = saved_line();
    let mut network = opened(&records);
    network.set_payment_fault("bob", PaymentFault::Stall, 1).unwrap();
    network.pay("alice", PaymentRequest::keysend("erin", 7_000)).unwrap();
    assert_eq!(last_status(&network), PaymentStatus::Pending);
    save(&mut network, &mut records);

    let mut network = opened(&records);
    network.resume_stalled_payments("bob").unwrap();
    assert_eq!((last_status(&network), network.nodes_in_memory()), (PaymentStatus::Succeeded, 5));
}

#[test]
fn records_from_elsewhere_are_refused_if_a_summary_is_not_its_node_s() {
    let mut records = saved_line();
    let network = opened(&records);
    let [own, other] = ["bob", "carol"].map(|name| network.pubkey(name).unwrap().into_bytes());
    let manager = records.get_mut("node/1/manager").unwrap();
    let start = manager.windows(own.len()).rposition(|bytes| bytes == own).unwrap();
    manager[start..][..own.len()].copy_from_slice(&other);
    let error = Network::restore(&records).err();
    assert!(
        matches!(&error, Some(Error::Damaged { key, .. }) if key == "node/1/manager"),
        "{error:?}"
    );
}

#[test]
fn timers_disable_the_channel_of_a_stopped_peer_and_none_that_is_only_deferred() {
    let mut records = saved_line();
    let mut network = opened(&records);
    keysend(&mut network, "alice", "bob");
    network.advance_time(1_200).unwrap();
    assert_eq!((disabled(&network), network.nodes_in_memory()), (Vec::new(), 2));

    network.stop_node("frank").unwrap();
    network.advance_time(1_200).unwrap();
    assert_eq!(disabled(&network), ["erin"]);
    save(&mut network, &mut records);
    assert!(disabled(&opened(&records)).is_empty());
}

#[test]
fn a_policy_is_announced_by_a_node_whose_links_are_deferred() {
    let mut network = opened(&saved_line());
    let change = PolicyChange { base_fee_msat: Some(4_321), ..PolicyChange::default() };
    network.set_policy("bob", None, change).unwrap();
    assert_eq!(pay(&mut network, "alice", "carol", 100).unwrap().fee_msat, 4_321);
}

#[test]
fn a_node_that_is_cut_off_keeps_the_height_that_it_was_taken_to_have_seen() {
    let mut records = saved_line();
    let mut network = opened(&records);
    network.mine(MINER, 5).unwrap();
    let height = network.chain_info().height;
    network.node_info("bob").unwrap();
    ["alice", "bob"].iter().for_each(|name| network.set_chain_access(name, false).unwrap());
    network.mine(MINER, 5).unwrap();
    save(&mut network, &mut records);

    let mut network = Network::open(records).unwrap();
    for name in ["alice", "bob"] {
        let cut_off = NodeStatus { name, is_running: true, has_chain_access: false };
        network.set_statuses([cut_off]).unwrap();
        assert_eq!(network.node_info(name).unwrap().height, height);
    }
}

#[test]
fn a_node_that_was_saved_without_a_summary_is_read_at_once() {
    let mut records = saved_line();
    // As an earlier version saves it, or a later one with a summary of another format.
    records.get_mut("node/1/manager").unwrap().pop();
    let mut network = Network::open(records).unwrap();
    assert_eq!(network.nodes_in_memory(), 1);
    start_all(&mut network);
    keysend(&mut network, "frank", "alice");
}

#[test]
fn a_disabled_link_is_shown_so_at_once_and_as_enabled_when_it_is_mended() {
    let mut network = opened(&saved_line());
    let links = [["bob", "carol"], ["erin", "frank"]].map(|ends| ends.map(String::from));
    network.disable_links(&links).unwrap();
    // Frank has no peer left to tell.
    assert_eq!(disabled(&network), ["bob", "carol", "erin"]);
    links.iter().for_each(|[one, other]| network.set_link(one, other, true).unwrap());
    assert!(disabled(&network).is_empty());
    keysend(&mut network, "frank", "alice");
}

#[test]
fn balances_faults_and_transactions_are_shown_without_reading_a_node() {
    let mut records = saved_line();
    let mut network = opened(&records);
    keysend(&mut network, "alice", "carol");
    network.set_payment_fault("dave", PaymentFault::Stall, 3).unwrap();
    network.set_link("erin", "frank", false).unwrap();
    save(&mut network, &mut records);

    let mut network = Network::open(records).unwrap();
    let statuses =
        NAMES.map(|name| NodeStatus { name, is_running: name != "alice", has_chain_access: true });
    network.set_statuses(statuses).unwrap();
    let summarised = NAMES.map(|name| network.channel_balances(name).unwrap());
    assert_eq!(network.payment_faults("dave").unwrap().armed, Some((PaymentFault::Stall, 3)));
    let funding: bitcoin::OutPoint = summarised[0][0].point.parse().unwrap();
    let opening = crate::detail::Describer::new(&network).describe(&funding.txid).unwrap();
    assert_eq!(opening.description, "Opens a channel of 100,000 sats from alice to bob");
    assert_eq!(network.nodes_in_memory(), 0);

    for (name, summarised) in NAMES.into_iter().zip(summarised) {
        let mut read = network.last_known_channels(name).unwrap();
        read.iter_mut().for_each(|channel| channel.spendable_msat = 0);
        assert_eq!(summarised, read, "{name}");
    }
}
