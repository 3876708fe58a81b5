//! What apps ask of a node: forwards, the details of channels, peers, coins and signatures.

use bitcoin::{Amount, OutPoint, ScriptBuf};

use super::*;
use crate::ChannelState;
use crate::detail::{
    ChannelOptions, CloseKind, CloseOptions, Party, Recipients, SpendOptions, message_signer,
    parse_address,
};

fn script_of(network: &mut Network, owner: &str) -> ScriptBuf {
    parse_address(&network.new_address(owner).unwrap()).unwrap().script_pubkey()
}

#[test]
fn forwards_and_channel_totals_are_saved_and_counted_once() {
    let mut network = line();
    let mut records = Records::new();
    pay(&mut network, "alice", "carol", 20_000).unwrap();
    reopen(&mut network, &mut records);
    pay(&mut network, "carol", "alice", 3_000).unwrap();
    pay(&mut network, "alice", "bob", 500).unwrap();
    let held = hold(&mut network, "alice", "carol", 7_000).unwrap();
    reopen(&mut network, &mut records);

    let channels = network.open_channels("bob").unwrap();
    let [left, right] = &channels[..] else { panic!("{channels:?}") };
    let forwards = network.forwards("bob").unwrap().iter();
    let seen: Vec<_> =
        forwards.map(|it| (it.incoming, it.outgoing, it.amount_msat, it.fee_msat)).collect();
    let expected =
        [(left.point, right.point, 20_000_000, 1_000), (right.point, left.point, 3_000_000, 1_000)];
    assert_eq!(seen, expected);
    assert_eq!((left.received_msat, left.sent_msat), (20_501_000, 3_000_000));
    assert_eq!((right.received_msat, right.sent_msat), (3_001_000, 20_000_000));
    assert_eq!((left.is_opener, right.is_opener), (false, true));
    assert_eq!((left.htlcs[0].is_incoming, left.htlcs[0].amount_msat), (true, 7_001_000));

    // The balances, the HTLC, the anchors and the fee add up to the capacity.
    let balances_sats = (right.local.balance_msat + right.remote.balance_msat) / 1000;
    assert_eq!(balances_sats + 7_000 + 660 + right.commitment.fee_sats, 100_000);

    network.cancel_invoice("carol", &held).unwrap();
    network.force_close_channel("bob", &right.point.to_string()).unwrap();
    network.mine(MINER, 150).unwrap();
    reopen(&mut network, &mut records);
    assert_eq!(network.forwards("bob").unwrap().len(), 2);
    assert_eq!(network.known_channels("bob").unwrap()[&right.point].id, right.short_id);
}

#[test]
fn a_zero_conf_channel_carries_payments_before_and_after_it_is_mined() {
    for is_private in [false, true] {
        let mut network = network(&["alice", "bob", "carol"]);
        open(&mut network, "alice", "bob", 100_000);
        fund(&mut network, "bob", 300_000);
        let request = ChannelRequest::new(100_000).private(is_private).zero_conf(true);
        network.open_channel("bob", "carol", request).unwrap();
        reopen(&mut network, &mut Records::new());

        let channel = network.open_channels("carol").unwrap().remove(0);
        assert!(channel.is_zero_conf && channel.is_active);
        assert_eq!((channel.state, channel.short_id), (ChannelState::Open, None));
        let openers = network.open_channels("bob").unwrap().remove(1);
        assert!(channel.alias.is_some() && openers.alias.is_some());
        assert_eq!((channel.alias, channel.peer_alias), (openers.peer_alias, openers.alias));
        pay(&mut network, "alice", "carol", 20_000).unwrap();
        pay(&mut network, "carol", "alice", 1_000).unwrap();
        pay(&mut network, "bob", "carol", 1_000).unwrap();

        let early = network.create_invoice("carol", InvoiceRequest::new(500)).unwrap();
        network.mine(MINER, 6).unwrap();
        network.pay("alice", &early).unwrap();
        assert_eq!(in_channels_msat(&network, "carol"), 20_499_000);
        assert_eq!(network.announced_edges().len(), if is_private { 1 } else { 2 });
        assert_eq!(network.unannounced_edges("carol").unwrap().len(), usize::from(is_private));
    }
}

#[test]
fn a_channel_has_the_terms_that_its_opener_asked_for() {
    let mut network = network(&["alice", "bob"]);
    fund(&mut network, "alice", 300_000);
    let options = ChannelOptions {
        sats_per_vbyte: Some(20),
        base_fee_msat: Some(7),
        peer_htlc_minimum_msat: Some(5_000),
        peer_most_htlcs: Some(30),
        peer_to_self_delay: Some(200),
        ..ChannelOptions::default()
    };
    let request = ChannelRequest::new(100_000).push(9_000).options(options);
    let point: OutPoint = network.open_channel("alice", "bob", request).unwrap().parse().unwrap();
    let funding = network.transaction(&point.txid.to_string()).unwrap();
    assert_eq!(funding.fee_sats / funding.vbytes, 20);
    network.mine(MINER, 6).unwrap();

    let opener = network.open_channels("alice").unwrap().remove(0);
    let peer = network.open_channels("bob").unwrap().remove(0);
    assert_eq!((opener.local, opener.remote), (peer.remote, peer.local));
    let limits = (peer.local.to_self_delay, peer.local.most_htlcs, peer.local.htlc_minimum_msat);
    assert_eq!(limits, (200, Some(30), 5_000));
    assert_eq!((peer.push_msat, peer.sent_msat, peer.received_msat), (9_000_000, 0, 0));
    assert_eq!(network.graph()[0].policies[0].base_fee_msat, 7);
}

#[test]
fn a_closed_channel_tells_how_it_ended() {
    let mut network = network(&["alice", "bob"]);
    let request = ChannelRequest::new(100_000).push(30_000);
    let [agreed, forced] = [(); 2].map(|()| network.link("alice", "bob", request).unwrap());
    let script = script_of(&mut network, MINER);
    let options = CloseOptions { script: Some(script), ..CloseOptions::default() };
    network.close_channel_with("bob", &agreed, options).unwrap();
    network.force_close_channel("alice", &forced).unwrap();
    let states = |network: &Network, node| {
        let closed = network.closed_channels(node).unwrap().into_iter();
        closed
            .map(|it| (it.kind.unwrap(), it.closed_by.unwrap(), it.is_resolved))
            .collect::<Vec<_>>()
    };
    assert!(states(&network, "alice").iter().all(|(_, _, is_resolved)| !is_resolved));

    network.mine(MINER, 1).unwrap();
    let height = network.chain_info().height;
    let waiting = network.closed_channels("alice").unwrap().remove(1);
    assert_eq!((waiting.maturity_height, waiting.is_resolved), (Some(height + 143), false));
    assert_eq!(network.closed_channels("bob").unwrap()[0].settled_sats, 30_000);

    network.mine(MINER, 150).unwrap();
    reopen(&mut network, &mut Records::new());
    let [local, remote] = [Party::Local, Party::Remote];
    let expected = |agreer, forcer| {
        [(CloseKind::Cooperative, agreer, true), (CloseKind::Forced(forcer), forcer, true)]
    };
    assert_eq!(states(&network, "alice"), expected(remote, local));
    assert_eq!(states(&network, "bob"), expected(local, remote));
    let bobs = network.closed_channels("bob").unwrap();
    assert!(bobs.iter().all(|it| it.settled_sats == 30_000 && !it.is_opener));
    assert_eq!(network.closed_channels("alice").unwrap()[1].settled_sats, waiting.limbo_sats);
    // Only the forced close has paid bob's own wallet.
    assert!((29_000..30_000).contains(&on_chain(&mut network, "bob")));
}

#[test]
fn an_agreed_close_to_the_nodes_own_wallet_is_counted_once() {
    let mut network = network(&["alice", "bob"]);
    let point = network.link("alice", "bob", ChannelRequest::new(100_000).push(30_000)).unwrap();
    network.close_channel_with("alice", &point, CloseOptions::default()).unwrap();
    network.mine(MINER, 6).unwrap();
    let closed = network.closed_channels("bob").unwrap().remove(0);
    assert_eq!((closed.settled_sats, closed.outputs.len()), (30_000, 1));
}

#[test]
fn a_breach_is_told_from_a_close_by_force() {
    let mut network = network(&["alice", "bob"]);
    let point = open(&mut network, "alice", "bob", 100_000);
    pay(&mut network, "alice", "bob", 40_000).unwrap();
    network.broadcast_revoked_state("alice", &point).unwrap();
    network.mine(MINER, 10).unwrap();
    assert_eq!(network.closed_channels("bob").unwrap()[0].kind, Some(CloseKind::Breach));
}

#[test]
fn nodes_without_a_channel_stay_connected_until_they_are_parted() {
    let mut network = network(&["alice", "bob"]);
    let mut records = Records::new();
    network.connect_nodes("bob", "alice").unwrap();
    reopen(&mut network, &mut records);
    let peer = network.peers("alice").unwrap().remove(0);
    assert_eq!((peer.pubkey.to_string(), peer.is_inbound), (network.pubkey("bob").unwrap(), true));

    network.disconnect_nodes("alice", "bob").unwrap();
    assert_eq!(network.peers("bob").unwrap(), []);
    reopen(&mut network, &mut records);
    assert_eq!(network.peers("bob").unwrap(), []);
}

#[test]
fn a_spend_takes_the_feerate_and_the_coins_that_it_is_given() {
    let mut network = network(&["alice", "bob"]);
    fund(&mut network, "alice", 50_000);
    fund(&mut network, "alice", 80_000);
    let small = network.unspent("alice").unwrap()[1].point;
    let outputs =
        [1_000, 2_000].map(|sats| (script_of(&mut network, "bob"), Amount::from_sat(sats)));
    let recipients = Recipients::Amounts(outputs.into());
    let options =
        SpendOptions { sats_per_vbyte: Some(10), least_confirmations: 1, inputs: vec![small] };
    let fee = network.spend_fee("alice", recipients.clone(), &options).unwrap();
    let txid = network.spend("alice", recipients.clone(), &options).unwrap();
    let sent = network.transaction(&txid.to_string()).unwrap();
    assert_eq!((sent.fee_sats, sent.fee_sats / sent.vbytes), (fee.to_sat(), 10));
    assert_eq!(sent.inputs[0].point, small.to_string());
    assert!(matches!(network.spend("alice", recipients, &options), Err(Error::InvalidInput(_))));

    // The change is not confirmed, so it stays.
    let everything = Recipients::Everything(script_of(&mut network, MINER));
    let confirmed = SpendOptions { least_confirmations: 1, ..SpendOptions::default() };
    let swept = network.spend("alice", everything, &confirmed).unwrap();
    assert_eq!(on_chain(&mut network, "alice"), 47_000 - fee.to_sat());
    let listed = network.wallet_transactions("alice").unwrap();
    assert_eq!(
        listed.iter().map(|it| it.height).collect::<Vec<_>>(),
        [Some(102), Some(103), None, None]
    );
    assert_eq!([listed[2].txid, listed[3].txid], [txid, swept]);

    network.set_label("alice", txid, "rent".into()).unwrap();
    reopen(&mut network, &mut Records::new());
    assert_eq!(network.label("alice", &txid), Some("rent"));
}

#[test]
fn a_signature_gives_its_signer_only_for_the_message_signed() {
    let network = network(&["alice"]);
    let alice = network.pubkey("alice").unwrap().parse().ok();
    let signature = network.sign_message("alice", b"hello").unwrap();
    assert_eq!(message_signer(b"hello", &signature), alice);
    assert_ne!(message_signer(b"jello", &signature), alice);
    assert_eq!(message_signer(b"hello", "yyyy"), None);
}
