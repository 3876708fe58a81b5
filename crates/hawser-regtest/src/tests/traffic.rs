//! Many payments at once.

use super::*;
use crate::detail::{Knowledge, Transfer};
use crate::{PaymentFailure, PolicyChange};

fn transfer(payer: &str, payee: &str, sats: u64) -> Transfer {
    Transfer { payer: payer.into(), payee: payee.into(), amount_msat: sats * 1000 }
}

/// The nodes and amounts on each part's route, or the kind of failure.
fn gist(outcome: Result<Payment, Error>) -> Result<Vec<(String, u64)>, &'static str> {
    match outcome {
        Ok(paid) => {
            Ok(paid.parts.concat().into_iter().map(|it| (it.node, it.amount_msat)).collect())
        }
        Err(Error::Payment(failure)) => Err(failure.reason()),
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn payments_that_travel_together_end_as_they_would_one_by_one_on_any_number_of_cores() {
    let names: Vec<_> = (0..14).map(|number| format!("node{number}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let build = || {
        let mut network = network_with(NetworkOptions::default().seed(3), &names);
        let request = ChannelRequest::new(40_000).push(20_000);
        let spokes = (2..14).map(|spoke| (names[spoke], names[spoke % 2], request));
        let hubs = (names[0], names[1], ChannelRequest::new(60_000).push(30_000));
        let links: Vec<_> = spokes.chain([hubs, (names[2], names[3], request)]).collect();
        network.link_all(MINER, &links).unwrap();
        network
    };
    let transfers = (0..30).map(|at| {
        let payer = 2 + at * 5 % 12;
        let payee = (payer + if at % 4 == 3 { 3 } else { 2 }) % 14;
        transfer(names[payer], names[payee], 4_000 + at as u64 % 7 * 2_000)
    });
    let transfers: Vec<_> = transfers.collect();

    let mut network = build();
    let one_by_one = transfers.iter().map(|it| {
        gist(network.pay(&it.payer, PaymentRequest::keysend_msat(&it.payee, it.amount_msat)))
    });
    let one_by_one: Vec<_> = one_by_one.collect();
    assert!(one_by_one.iter().any(Result::is_ok) && one_by_one.iter().any(Result::is_err));
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let together = pool.install(|| build().transfer_all(&transfers, Knowledge::Balances));
        let together: Vec<_> = together.into_iter().map(|it| gist(it.outcome)).collect();
        assert_eq!(together, one_by_one, "on {threads} threads");
    }
}

#[test]
fn a_payer_that_knows_only_gossip_finds_an_empty_channel_by_trying_it() {
    let mut network = network(&["alice", "cheap", "dear", "dave"]);
    // The way through `cheap` has all its funds at the wrong end.
    let ends = [("alice", "cheap"), ("dave", "cheap"), ("alice", "dear"), ("dear", "dave")];
    network.link_all(MINER, &ends.map(|(from, to)| (from, to, 100_000.into()))).unwrap();
    let fee = PolicyChange { base_fee_msat: Some(20_000), ..PolicyChange::default() };
    network.set_policy("dear", None, fee).unwrap();
    let send = |network: &mut Network, knowledge| {
        network.transfer_all(&[transfer("alice", "dave", 5_000)], knowledge).remove(0)
    };

    let knowing = send(&mut network, Knowledge::Balances);
    assert_eq!((knowing.attempts, knowing.outcome.unwrap().fee_msat), (1, 20_000));
    let trying = send(&mut network, Knowledge::Gossip);
    assert_eq!((trying.attempts, trying.outcome.unwrap().fee_msat), (2, 20_000));
    assert_eq!(network.payments()[1].status, PaymentStatus::Failed);

    // More than a hundredth of the amount and 50 sats.
    let fee = PolicyChange { base_fee_msat: Some(100_001), ..PolicyChange::default() };
    network.set_policy("dear", None, fee).unwrap();
    let given_up = send(&mut network, Knowledge::Gossip);
    assert_eq!(given_up.attempts, 1);
    let Err(Error::Payment(PaymentFailure::TurnedBack(cause))) = given_up.outcome else {
        panic!("{given_up:?}");
    };
    assert!(cause.starts_with("cheap could not forward it to dave"), "{cause}");
}
