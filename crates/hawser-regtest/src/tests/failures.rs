use super::*;
use crate::{ChannelState, Purpose};

fn waiting(network: &Network) -> Vec<Purpose> {
    network.mempool().iter().map(|txid| network.transaction(txid).unwrap().purpose).collect()
}

#[test]
fn a_cut_link_outlasts_a_restart_and_spares_other_channels() {
    let mut network = line();
    network.set_link("carol", "bob", false).unwrap();
    reopen(&mut network, &mut Records::new());
    assert!(
        pay(&mut network, "alice", "carol", 5).unwrap_err().to_string().contains("link is down")
    );
    pay(&mut network, "alice", "bob", 5).unwrap();
    network.set_link("bob", "carol", true).unwrap();
    pay(&mut network, "alice", "carol", 5).unwrap();
}

#[test]
fn a_stuck_payment_times_out_on_chain_and_costs_only_the_last_channel() {
    let mut network = line();
    hold(&mut network, "alice", "carol", 20_000).unwrap();
    let before = on_chain(&mut network, "bob");
    network.stop_node("carol").unwrap();
    network.mine(MINER, 500).unwrap();

    assert_eq!(last_status(&network), PaymentStatus::Failed);
    assert_eq!(in_channels_msat(&network, "alice"), 100_000_000);
    assert_eq!(network.channels("bob").unwrap().len(), 1);
    assert!(on_chain(&mut network, "bob") > before + 97_000);
    let events = network.events("bob").unwrap();
    assert!(
        events
            .iter()
            .any(|event| event.kind == "channel_closed" && event.text.contains("timed out"))
    );
}

#[test]
fn a_cheat_loses_the_whole_channel() {
    let mut network = network(&["alice", "bob"]);
    let point = open(&mut network, "alice", "bob", 100_000);
    assert!(network.broadcast_revoked_state("alice", &point).is_err());
    pay(&mut network, "alice", "bob", 60_000).unwrap();
    reopen(&mut network, &mut Records::new());
    let before = on_chain(&mut network, "alice");

    network.broadcast_revoked_state("alice", &point).unwrap();
    assert_eq!(waiting(&network), [Purpose::Commitment]);
    network.mine(MINER, 1).unwrap();
    assert_eq!(waiting(&network), [Purpose::Justice]);
    network.mine(MINER, 200).unwrap();
    assert_eq!(
        (on_chain(&mut network, "alice"), all_channels(&network)),
        (before, vec![vec![]; 2])
    );
    assert!(on_chain(&mut network, "bob") > 98_000);
}

#[test]
fn a_shallow_reorg_confirms_a_transfer_again_and_spares_channels() {
    let (mut network, mut records) = (line(), Records::new());
    let address = network.new_address("carol").unwrap();
    let txid = network.send(MINER, &address, 7_000).unwrap();
    network.mine(MINER, 1).unwrap();
    network.stop_node("bob").unwrap();
    save(&mut network, &mut records);
    let (height, replaced) = (network.chain.height(), network.chain.tip().hash);

    network.reorg(MINER, 3).unwrap();
    reopen(&mut network, &mut records);
    network.start_node("bob").unwrap();
    assert_ne!(network.chain.block(height).unwrap().hash, replaced);
    assert_eq!(network.chain.height(), height + 1);
    assert!(network.transaction(&txid).unwrap().height.is_some_and(|again| again <= height));
    assert_eq!(on_chain(&mut network, "carol"), 7_000);
    pay(&mut network, "alice", "carol", 5).unwrap();
}

#[test]
fn a_reorg_past_its_funding_closes_a_channel_and_loses_no_share() {
    let mut network = line();
    pay(&mut network, "alice", "carol", 30_000).unwrap();
    network.reorg(MINER, 6).unwrap();
    let states: Vec<_> = network.channels("bob").unwrap().iter().map(|it| it.state).collect();
    assert_eq!((states[0], network.graph().len()), (ChannelState::Open, 1));
    assert!(!states[1..].contains(&ChannelState::Open));
    network.mine(MINER, 200).unwrap();
    assert!((29_000..30_000).contains(&on_chain(&mut network, "carol")));
}

#[test]
fn a_spike_strands_cheap_transactions_but_not_new_ones() {
    let mut network = line();
    let address = network.new_address("carol").unwrap();
    let cheap = network.send("alice", &address, 5_000).unwrap();
    network.set_feerate(50).unwrap();
    reopen(&mut network, &mut Records::new());
    let dear = network.send(MINER, &address, 5_000).unwrap();
    let point = network.channels("carol").unwrap()[0].point.clone();
    network.close_channel("carol", &point).unwrap();
    network.mine(MINER, 3).unwrap();

    assert_eq!(network.mempool(), [cheap]);
    let dear = network.transaction(&dear).unwrap();
    assert_eq!(dear.fee_sats / dear.vbytes, 50);
    assert!(dear.outputs.iter().any(|output| output.owner.as_deref() == Some("carol")));
    network.set_feerate(1).unwrap();
    network.mine(MINER, 1).unwrap();
    assert_eq!(waiting(&network), []);
}
