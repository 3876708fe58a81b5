//! Random operations never make or lose a satoshi.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::chain::subsidy;

const NODES: [&str; 4] = ["alice", "bob", "carol", "dave"];
/// An anchor that nobody needed, or a share too small to pay for its own sweep.
const LARGEST_CRUMB_SATS: u64 = 600;

#[derive(Clone, Debug)]
enum Operation {
    Open { from: &'static str, to: &'static str, sats: u64, is_private: bool },
    Pay { from: &'static str, to: &'static str, sats: u64 },
    Send { from: &'static str, to: &'static str, sats: u64 },
    Close { node: &'static str, by_force: bool },
    Hold { from: &'static str, to: &'static str, sats: u64 },
    Resolve { is_settled: bool },
    Cheat(&'static str),
    Link { one: &'static str, other: &'static str, is_up: bool },
    Reorg(u32),
    Feerate(u32),
    Mine(u32),
    Stop(&'static str),
    StartAll,
    Reopen,
}

fn operation() -> impl Strategy<Value = Operation> {
    let node = || prop::sample::select(&NODES[..]);
    prop_oneof![
        4 => (node(), node(), 20_000..400_000_u64, prop::bool::weighted(0.2))
            .prop_map(|(from, to, sats, is_private)| Operation::Open { from, to, sats, is_private }),
        12 => (node(), node(), prop_oneof![1..1_000_u64, 1..150_000_u64])
            .prop_map(|(from, to, sats)| Operation::Pay { from, to, sats }),
        1 => (node(), node(), 1..300_000_u64).prop_map(|(from, to, sats)| Operation::Send { from, to, sats }),
        2 => (node(), any::<bool>()).prop_map(|(node, by_force)| Operation::Close { node, by_force }),
        4 => prop_oneof![4 => 1..10_u32, 1 => 100..200_u32].prop_map(Operation::Mine),
        3 => (node(), node(), 2_000..30_000_u64).prop_map(|(from, to, sats)| Operation::Hold { from, to, sats }),
        2 => any::<bool>().prop_map(|is_settled| Operation::Resolve { is_settled }),
        1 => node().prop_map(Operation::Cheat),
        1 => (node(), node(), any::<bool>()).prop_map(|(one, other, is_up)| Operation::Link { one, other, is_up }),
        1 => (1..6_u32).prop_map(Operation::Reorg),
        1 => prop_oneof![Just(1), 2..5_u32].prop_map(Operation::Feerate),
        1 => node().prop_map(Operation::Stop),
        2 => Just(Operation::StartAll),
        2 => Just(Operation::Reopen),
    ]
}

fn apply(network: &mut Network, records: &mut Records, operation: &Operation) -> Result<(), Error> {
    match *operation {
        Operation::Open { from, to, sats, is_private } => {
            network.open_channel(from, to, ChannelRequest::new(sats).private(is_private)).map(drop)
        }
        Operation::Pay { from, to, sats } => checked_payment(network, from, to, sats),
        Operation::Send { from, to, sats } => {
            let address = network.new_address(to)?;
            network.send(from, &address, sats).map(drop)
        }
        Operation::Close { node, by_force } => {
            let channels = network.channels(node)?;
            match channels.iter().find(|channel| channel.state == crate::ChannelState::Open) {
                Some(channel) if by_force => network.force_close_channel(node, &channel.point),
                Some(channel) if channel.is_active && channel.pending_msat == 0 => {
                    network.close_channel(node, &channel.point)
                }
                _ => Ok(()),
            }
        }
        Operation::Hold { from, to, sats } => hold(network, from, to, sats).map(drop),
        Operation::Resolve { is_settled } => {
            let held = network.payments().iter().find(|it| it.status == PaymentStatus::Pending);
            match held.and_then(|it| Some((it.payee.clone(), it.payment_hash.clone()?))) {
                Some((payee, hash)) if is_settled => {
                    drop(network.settle_invoice(&payee, &hash, None))
                }
                Some((payee, hash)) => drop(network.cancel_invoice(&payee, &hash)),
                None => {}
            }
            Ok(())
        }
        Operation::Cheat(node) => {
            // An unpunished cheat is theft, so its victims are made to watch.
            NODES.iter().try_for_each(|node| network.start_node(node))?;
            let channels = network.channels(node)?;
            if channels.iter().any(|it| network.broadcast_revoked_state(node, &it.point).is_ok()) {
                network.set_feerate(1)?;
                network.mine(MINER, 2)?;
            }
            Ok(())
        }
        Operation::Link { one, other, is_up } => network.set_link(one, other, is_up),
        Operation::Reorg(depth) => network.reorg(MINER, depth),
        Operation::Feerate(rate) => network.set_feerate(rate),
        Operation::Mine(blocks) => network.mine(MINER, blocks),
        Operation::Stop(node) => network.stop_node(node),
        Operation::StartAll => NODES.iter().try_for_each(|node| network.start_node(node)),
        Operation::Reopen => {
            let before = all_channels(network);
            reopen(network, records);
            assert_eq!(all_channels(network), before);
            Ok(())
        }
    }
}

fn checked_payment(network: &mut Network, from: &str, to: &str, sats: u64) -> Result<(), Error> {
    network.channels(from).and(network.channels(to))?;
    let holdings = |network: &Network| {
        let all: u64 =
            all_channels(network).iter().flatten().map(|channel| channel.local_msat).sum();
        (in_channels_msat(network, from), in_channels_msat(network, to), all)
    };
    let (payer, payee, all) = holdings(network);
    let outcome = pay(network, from, to, sats);
    let (amount, fee) = outcome.as_ref().map_or((0, 0), |paid| (sats * 1000, paid.fee_msat));
    assert_eq!(holdings(network), (payer - amount - fee, payee + amount, all));
    outcome.map(drop)
}

fn wind_up(network: &mut Network) {
    NODES.iter().for_each(|node| network.start_node(node).unwrap());
    for (one, other) in NODES.iter().flat_map(|one| NODES.map(|other| (one, other))) {
        network.set_link(one, other, true).ok();
    }
    network.set_feerate(1).unwrap();
    // Long enough for every held payment to go back.
    network.mine(MINER, 600).unwrap();
    for node in NODES {
        for channel in network.channels(node).unwrap().iter().filter(|channel| channel.is_active) {
            network.close_channel(node, &channel.point).unwrap();
        }
    }
    network.mine(MINER, 160).unwrap();
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(21),
        failure_persistence: None,
        max_shrink_iters: 20,
        ..Config::with_cases(12)
    })]

    #[test]
    fn every_satoshi_ends_in_a_wallet(operations in prop::collection::vec(operation(), 30..60)) {
        let (mut network, mut records) = (network(&NODES), Records::new());
        for (node, next) in NODES.iter().zip(NODES.iter().cycle().skip(1)) {
            open(&mut network, node, next, 200_000);
            let address = network.new_address(node).unwrap();
            network.send(MINER, &address, 1_000_000).unwrap();
        }
        for operation in &operations {
            let outcome = apply(&mut network, &mut records, operation);
            prop_assert!(!matches!(outcome, Err(Error::Refused(_))), "{operation:?}: {outcome:?}");
            save(&mut network, &mut records);
        }
        wind_up(&mut network);

        prop_assert!(network.payments().iter().all(|it| it.status != PaymentStatus::Pending));
        prop_assert!(all_channels(&network).iter().all(Vec::is_empty));
        let issued: u64 = (1..=network.chain.height()).map(|height| subsidy(height).to_sat()).sum();
        let coins = network.chain.coin_values();
        prop_assert_eq!(coins.iter().sum::<u64>(), issued);
        let owned: u64 = NODES.iter().chain(&[MINER]).map(|owner| on_chain(&mut network, owner)).sum();
        let crumbs: u64 = coins.iter().filter(|sats| **sats <= LARGEST_CRUMB_SATS).sum();
        prop_assert!(owned <= issued && issued - owned <= crumbs, "{} sats are missing", issued - owned);
    }
}
