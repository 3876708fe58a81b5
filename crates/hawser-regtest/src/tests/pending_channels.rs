//! Channels whose funding is undone before they have opened.

use super::*;
use crate::ChannelState;
use crate::detail::ChannelOptions;

/// A network in which alice's channel to bob has one confirmation, and carol's waits in the
/// mempool. Only carol's pays enough for the present feerate. Gives their channel points.
fn with_rival_fundings() -> (Network, [String; 2]) {
    let attempt = || {
        let mut network = network(&["alice", "bob", "carol"]);
        fund(&mut network, "alice", 300_000);
        fund(&mut network, "carol", 300_000);
        let first = network.open_channel("alice", "bob", 100_000.into()).unwrap();
        network.mine(MINER, 1).unwrap();
        network.set_feerate(50).unwrap();
        let options = ChannelOptions { sats_per_vbyte: Some(60), ..ChannelOptions::default() };
        let request = ChannelRequest::new(100_000).options(options);
        let second = network.open_channel("carol", "bob", request).unwrap();
        (network, [first, second])
    };
    // A wallet shuffles its outputs, and a short id includes the output's index.
    let output = |point: &str| point.split_once(':').unwrap().1.to_owned();
    std::iter::repeat_with(attempt).find(|(_, [one, other])| output(one) == output(other)).unwrap()
}

fn channel(network: &Network, point: &str) -> Channel {
    network.channels("bob").unwrap().into_iter().find(|it| it.point == point).unwrap()
}

#[test]
fn another_channel_can_take_the_short_id_of_one_whose_funding_was_undone() {
    for (is_read_before, is_read_after) in [(true, false), (false, true), (false, false)] {
        let (mut network, [first, second]) = with_rival_fundings();
        let mut records = Records::new();
        let short_id = channel(&network, &first).short_id.unwrap();
        if is_read_before {
            reopen(&mut network, &mut records);
        }
        let fork = network.chain.height() - 1;
        shorten(&mut network, fork);
        if is_read_after {
            reopen(&mut network, &mut records);
        }

        network.mine(MINER, 6).unwrap();
        assert_eq!(channel(&network, &second).short_id, Some(short_id));
        let undone = channel(&network, &first);
        assert_eq!((undone.state, undone.short_id), (ChannelState::Opening, None));
        pay(&mut network, "carol", "bob", 20_000).unwrap();

        network.set_feerate(1).unwrap();
        network.mine(MINER, 6).unwrap();
        pay(&mut network, "alice", "carol", 5_000).unwrap();
        reopen(&mut network, &mut records);
        pay(&mut network, "alice", "carol", 5_000).unwrap();
    }
}

#[test]
fn a_stopped_node_gives_up_the_short_id_too() {
    let (mut network, [first, second]) = with_rival_fundings();
    let short_id = channel(&network, &first).short_id;
    network.stop_node("bob").unwrap();
    reopen(&mut network, &mut Records::new());
    network.reorg(MINER, 1).unwrap();
    network.mine(MINER, 6).unwrap();
    network.start_node("bob").unwrap();
    assert_eq!(channel(&network, &second).short_id, short_id);
    pay(&mut network, "carol", "bob", 20_000).unwrap();
}

#[test]
fn a_payment_that_is_held_meanwhile_can_still_be_settled() {
    let mut network = line();
    fund(&mut network, "bob", 300_000);
    network.mine(MINER, 1).unwrap();
    let invoice = network.create_invoice("carol", InvoiceRequest::new(20_000).hold()).unwrap();
    let hash = network.pay("alice", &invoice).unwrap().payment_hash.unwrap();
    let pending = network.open_channel("bob", "carol", 100_000.into()).unwrap();
    network.mine(MINER, 1).unwrap();
    reopen(&mut network, &mut Records::new());

    network.reorg(MINER, 1).unwrap();
    network.settle_invoice("carol", &hash, None).unwrap();
    assert_eq!(last_status(&network), PaymentStatus::Succeeded);
    network.mine(MINER, 6).unwrap();
    assert_eq!(channel(&network, &pending).state, ChannelState::Open);
}

#[test]
fn a_channel_whose_funding_is_replaced_is_closed_at_both_ends() {
    for (is_zero_conf, is_peer_away) in [(false, false), (false, true), (true, false), (true, true)]
    {
        let (mut network, mut records) = (network(&["alice", "bob"]), Records::new());
        fund(&mut network, "alice", 300_000);
        save(&mut network, &mut records);
        let mut rival = Network::restore(&records).unwrap();
        rival.start_node("alice").unwrap();
        let address = rival.new_address(MINER).unwrap();
        let spend = rival.send("alice", &address, 10_000).unwrap().parse().unwrap();
        let spend = (*rival.chain.transaction(&spend).unwrap().tx).clone();

        let request = ChannelRequest::new(100_000).push(40_000).zero_conf(is_zero_conf);
        network.open_channel("alice", "bob", request).unwrap();
        if is_peer_away {
            network.stop_node("bob").unwrap();
        }
        let reward_to = network.chain.tip().txs[0].tx.output[0].script_pubkey.clone();
        let block = network.chain.block_of(reward_to, vec![spend]).unwrap();
        crate::view::connect_block(&mut network, block).unwrap();
        reopen(&mut network, &mut records);
        network.start_node("bob").unwrap();

        assert_eq!(all_channels(&network), [[], []]);
        network.mine(MINER, 200).unwrap();
        assert!((289_000..290_000).contains(&on_chain(&mut network, "alice")));
    }
}

#[test]
fn a_reorg_connects_no_peers_that_were_apart() {
    let mut network = line();
    fund(&mut network, "bob", 300_000);
    network.open_channel("bob", "alice", 100_000.into()).unwrap();
    network.mine(MINER, 1).unwrap();
    reopen(&mut network, &mut Records::new());
    network.disconnect_nodes("bob", "carol").unwrap();
    network.reorg(MINER, 1).unwrap();
    assert_eq!(
        ["alice", "carol"].map(|it| network.is_connected("bob", it).unwrap()),
        [true, false]
    );
}

#[test]
fn a_pending_channel_survives_a_reorg_in_which_its_funding_has_to_wait() {
    let mut network = network_with(NetworkOptions::default(), &["alice", "bob"]);
    // The coin comes from the first reward, which the reorg makes immature for a while.
    fund(&mut network, "alice", 300_000);
    let pending = network.open_channel("alice", "bob", 100_000.into()).unwrap();
    network.mine(MINER, 1).unwrap();
    network.reorg(MINER, 10).unwrap();
    network.mine(MINER, 6).unwrap();
    assert_eq!(channel(&network, &pending).state, ChannelState::Open);
}
