//! Coins that failures could leave behind.

use super::*;
use crate::chain::subsidy;

/// alice and bob, with a channel of 1,000,000 sats of which bob has `push`.
fn pair(push: u64) -> (Network, String) {
    let mut network = network(&["alice", "bob"]);
    let point = network.link("alice", "bob", ChannelRequest::new(1_000_000).push(push)).unwrap();
    (network, point)
}

fn waiting_for(network: &Network, node: &str) -> String {
    network.channels(node).unwrap().remove(0).waiting_for.unwrap()
}

/// Asserts that every satoshi ever issued is in a wallet, and that nothing is left pending.
fn assert_all_in_wallets(network: &mut Network) {
    assert_eq!(all_channels(network).concat(), []);
    assert!(network.payments().iter().all(|payment| payment.status != PaymentStatus::Pending));
    let issued: u64 = (1..=network.chain.height()).map(|height| subsidy(height).to_sat()).sum();
    let owned: u64 = ["alice", "bob", MINER].iter().map(|owner| on_chain(network, owner)).sum();
    assert_eq!(owned, issued);
}

#[test]
fn a_node_catches_up_on_blocks_that_timed_out_its_payments_both_ways() {
    let (mut network, _) = pair(500_000);
    hold(&mut network, "alice", "bob", 5_000).unwrap();
    hold(&mut network, "bob", "alice", 5_000).unwrap();
    for node in ["alice", "bob"] {
        network.set_chain_access(node, false).unwrap();
    }
    network.mine(MINER, 300).unwrap();
    for node in ["alice", "bob"] {
        network.set_chain_access(node, true).unwrap();
    }
    network.mine(MINER, 400).unwrap();
    assert_all_in_wallets(&mut network);
}

#[test]
fn a_share_that_a_spike_made_too_dear_to_sweep_is_shown_and_swept_later() {
    let (mut network, point) = pair(20_000);
    network.force_close_channel("bob", &point).unwrap();
    network.mine(MINER, 1).unwrap();
    network.set_feerate(200).unwrap();
    network.mine(MINER, 200).unwrap();
    reopen(&mut network, &mut Records::new());
    assert!(waiting_for(&network, "bob").contains("20000 sats wait for fees to fall"));
    network.set_feerate(1).unwrap();
    network.mine(MINER, 200).unwrap();
    assert!((19_000..20_000).contains(&on_chain(&mut network, "bob")));
    assert_all_in_wallets(&mut network);
}

#[test]
fn a_reorg_of_a_final_commitment_is_refused_with_the_depth_that_works() {
    let (mut network, point) = pair(500_000);
    hold(&mut network, "alice", "bob", 2).unwrap();
    network.force_close_channel("alice", &point).unwrap();
    network.mine(MINER, 6).unwrap();
    let refusal = network.reorg(MINER, 6).unwrap_err().to_string();
    assert!(refusal.ends_with("A depth of at most 5 would work."), "{refusal}");
    network.reorg(MINER, 5).unwrap();
    network.mine(MINER, 150).unwrap();
    assert_all_in_wallets(&mut network);
}

#[test]
fn a_claim_forgets_the_feerate_of_a_spike() {
    let (mut network, _) = pair(500_000);
    hold(&mut network, "alice", "bob", 20_000).unwrap();
    network.stop_node("bob").unwrap();
    network.set_feerate(2_000).unwrap();
    network.mine(MINER, 400).unwrap();
    assert!(waiting_for(&network, "alice").contains("fees to fall"));
    network.set_feerate(1).unwrap();
    network.start_node("bob").unwrap();
    network.mine(MINER, 350).unwrap();
    assert_all_in_wallets(&mut network);
}

#[test]
fn a_node_with_no_coins_gets_its_claim_in_the_end() {
    let (mut network, point) = pair(30_000);
    hold(&mut network, "bob", "alice", 18_000).unwrap();
    network.stop_node("alice").unwrap();
    network.force_close_channel("bob", &point).unwrap();
    // The sweep of his own output would pay for the claim.
    network.mine(MINER, 140).unwrap();
    for _ in 0..400 {
        let address = network.new_address(MINER).unwrap();
        let script = crate::detail::parse_address(&address).unwrap().script_pubkey();
        let everything = crate::detail::Recipients::Everything(script);
        network.spend("bob", everything, &Default::default()).ok();
        network.mine(MINER, 1).unwrap();
    }
    assert_eq!(last_status(&network), PaymentStatus::Failed);
    network.start_node("alice").unwrap();
    network.mine(MINER, 150).unwrap();
    assert_all_in_wallets(&mut network);
}

#[test]
fn the_smallest_outputs_of_a_commitment_reach_their_owners() {
    for (closer, is_settled) in [("alice", true), ("alice", false), ("bob", true), ("bob", false)] {
        let (mut network, point) = pair(360);
        let hash = hold(&mut network, "alice", "bob", 355).unwrap();
        network.force_close_channel(closer, &point).unwrap();
        network.mine(MINER, 1).unwrap();
        if is_settled {
            network.settle_invoice("bob", &hash, None).unwrap();
        }
        network.mine(MINER, 600).unwrap();
        assert_all_in_wallets(&mut network);
        if closer == "alice" {
            let expected =
                if is_settled { PaymentStatus::Succeeded } else { PaymentStatus::Failed };
            assert_eq!(last_status(&network), expected);
        }
    }
}

#[test]
fn no_route_is_offered_to_a_payer_that_is_too_far_behind() {
    let mut network = line();
    network.set_chain_access("alice", false).unwrap();
    for blocks in [2, 143, 100] {
        network.mine(MINER, blocks).unwrap();
        let keysend = || PaymentRequest::keysend("carol", 10);
        let offered = network.find_route("alice", keysend());
        assert_eq!(offered.is_ok(), network.pay("alice", keysend()).is_ok());
        assert_eq!(offered.is_ok(), blocks == 2, "{offered:?}");
    }
}

#[test]
fn a_channel_with_all_its_htlcs_in_use_says_so() {
    let mut network = network(&["alice", "bob"]);
    let terms = crate::detail::DirectionTerms { most_htlcs: Some(2), ..Default::default() };
    let request = ChannelRequest::new(100_000).push(50_000).directions([terms; 2]);
    network.link("alice", "bob", request).unwrap();
    for (from, to) in [("alice", "bob"), ("bob", "alice")] {
        for _ in 0..2 {
            hold(&mut network, from, to, 1_000).unwrap();
        }
        let refusal = pay(&mut network, from, to, 1_000).unwrap_err().to_string();
        assert!(
            refusal.contains("has 2 payments pending, which is as many as it takes"),
            "{refusal}"
        );
    }
}

#[test]
fn no_channel_is_funded_from_the_change_of_a_fee_bump() {
    let (mut network, point) = pair(0);
    network.set_feerate(20).unwrap();
    network.force_close_channel("alice", &point).unwrap();
    assert!(network.balance("alice").unwrap().spendable_sats() > 50_000);
    let refused = network.open_channel("alice", "bob", 20_000.into());
    assert!(matches!(refused, Err(Error::InsufficientFunds { .. })), "{refused:?}");
    network.mine(MINER, 1).unwrap();
    network.open_channel("alice", "bob", 20_000.into()).unwrap();
}

#[test]
fn coins_that_a_shorter_chain_locks_again_are_shown_until_they_are_swept() {
    // At the higher rate bob's share is not worth a sweep, so there is none to undo.
    for feerate in [1, 200] {
        let (mut network, point) = pair(20_000);
        network.force_close_channel("bob", &point).unwrap();
        network.mine(MINER, 1).unwrap();
        let closed_at = network.chain.height();
        network.set_feerate(feerate).unwrap();
        network.mine(MINER, 200).unwrap();
        shorten(&mut network, closed_at + 110);
        network.set_feerate(1).unwrap();
        reopen(&mut network, &mut Records::new());

        assert_eq!(on_chain(&mut network, "bob"), 0);
        let channel = network.channels("bob").unwrap().remove(0);
        assert_eq!((channel.local_msat, channel.blocks_left), (20_000_000, Some(33)));
        let free_at = closed_at + 143;
        assert_eq!(
            channel.waiting_for.unwrap(),
            format!(
                "20000 sats are locked again until height {free_at}, since blocks were undone."
            )
        );
        let closed = network.closed_channels("bob").unwrap().remove(0);
        assert_eq!((closed.limbo_sats, closed.maturity_height), (20_000, Some(free_at)));
        assert!(!closed.is_resolved);

        network.mine(MINER, 32).unwrap();
        assert_eq!(network.channels("bob").unwrap()[0].blocks_left, Some(1));
        network.mine(MINER, 1).unwrap();
        assert_eq!(network.channels("bob").unwrap(), []);
        assert!((19_000..20_000).contains(&on_chain(&mut network, "bob")));
        network.mine(MINER, 20).unwrap();
        assert_all_in_wallets(&mut network);
    }
}

#[test]
fn payments_from_a_reward_that_is_immature_again_are_listed_as_postponed() {
    let mut network = network_with(NetworkOptions::default(), &["alice", "bob"]);
    let mut sent = Vec::new();
    for (from, to, sats) in [(MINER, "alice", 50_000), ("alice", "bob", 10_000)] {
        let address = network.new_address(to).unwrap();
        sent.push((network.send(from, &address, sats).unwrap(), 100));
        network.mine(MINER, 1).unwrap();
    }
    shorten(&mut network, 90);
    let postponed = network.postponed_transactions().into_iter();
    assert_eq!(postponed.map(|it| (it.txid, it.until_height)).collect::<Vec<_>>(), sent);
    assert_all_in_wallets(&mut network);

    network.mine(MINER, 9).unwrap();
    assert_eq!(on_chain(&mut network, "bob"), 0);
    network.mine(MINER, 1).unwrap();
    assert_eq!(network.postponed_transactions(), []);
    assert_eq!(on_chain(&mut network, "bob"), 10_000);
}
