use super::*;
use crate::Records;
use crate::chain::Scripts;
use crate::chain::blocks::seal;

#[test]
fn a_child_may_spend_an_unconfirmed_parent_and_is_mined_after_it() {
    let mut chain = mature_chain();
    let parent = spend(&[reward(&chain, 1)], &[9_000]);
    let child = spend(&[output(&parent, 0)], &[8_000]);
    assert_eq!(submit(&mut chain, &child), Err(Rejection::MissingInput(output(&parent, 0))));
    submit(&mut chain, &parent).unwrap();
    submit(&mut chain, &child).unwrap();
    mine(&mut chain, 1);
    assert_eq!(chain.place(&parent.compute_txid()), Some((111, 1)));
    assert_eq!(chain.place(&child.compute_txid()), Some((111, 2)));
    assert_eq!(mempool(&chain), []);
}

#[test]
fn a_duplicate_is_refused_before_and_after_it_is_mined() {
    let mut chain = mature_chain();
    let tx = spend(&[reward(&chain, 1)], &[9_000]);
    submit(&mut chain, &tx).unwrap();
    assert_eq!(submit(&mut chain, &tx), Err(Rejection::Duplicate));
    mine(&mut chain, 1);
    assert_eq!(submit(&mut chain, &tx), Err(Rejection::Duplicate));
}

#[test]
fn a_replacement_pays_for_all_it_evicts() {
    let mut chain = mature_chain();
    let coin = reward(&chain, 1);
    let original = spend(&[coin], &[REWARD - 1_000]);
    let child = spend(&[output(&original, 0)], &[REWARD - 2_000]);
    let grandchild = spend(&[output(&child, 0)], &[REWARD - 3_000]);
    let bystander = spend(&[reward(&chain, 2)], &[REWARD - 1_000]);
    for tx in [&original, &child, &bystander, &grandchild] {
        submit(&mut chain, tx).unwrap();
    }
    let too_cheap = spend(&[coin], &[REWARD - 3_009]);
    assert!(matches!(submit(&mut chain, &too_cheap), Err(Rejection::ReplacementTooCheap { .. })));
    let replacement = spend(&[coin], &[REWARD - 3_010]);
    assert_eq!(submit(&mut chain, &replacement), Ok(()));
    assert_eq!(mempool(&chain), [bystander, replacement]);
}

#[test]
fn a_replacement_needs_the_better_feerate_too() {
    let mut chain = mature_chain();
    let coin = reward(&chain, 1);
    submit(&mut chain, &spend(&[coin], &[REWARD - 10_000])).unwrap();
    let bulky = spend(&[coin], &[(REWARD - 12_000) / 10; 10]);
    assert!(matches!(submit(&mut chain, &bulky), Err(Rejection::ReplacementTooCheap { .. })));
}

#[test]
fn a_replacement_may_not_spend_what_it_evicts() {
    let mut chain = mature_chain();
    let coin = reward(&chain, 1);
    let original = spend(&[coin], &[REWARD - 1_000]);
    submit(&mut chain, &original).unwrap();
    let greedy = spend(&[coin, output(&original, 0)], &[REWARD]);
    assert_eq!(submit(&mut chain, &greedy), Err(Rejection::SpendsReplaced));
}

#[test]
fn an_anchor_spend_pays_for_its_commitment() {
    let mut chain = mature_chain();
    let commitment = spend(&[reward(&chain, 1)], &[REWARD - 330, 330]);
    let inputs = [output(&commitment, 1), reward(&chain, 2)];
    let (miserly, anchor_spend) = (spend(&inputs, &[REWARD + 329]), spend(&inputs, &[REWARD]));
    let too_low = |paid, needed| {
        Err(Rejection::FeeTooLow { paid: Amount::from_sat(paid), needed: Amount::from_sat(needed) })
    };
    assert_eq!(submit(&mut chain, &commitment), too_low(0, 14));
    assert_eq!(chain.submit_package(vec![commitment.clone(), miserly]), too_low(1, 28));
    assert_eq!(mempool(&chain), []);

    let package = vec![commitment, anchor_spend];
    assert_eq!(chain.submit_package(package.clone()), Ok(()));
    assert_eq!(chain.submit_package(package.clone()), Ok(()));

    assert_eq!(mempool(&restored(&mut chain)), package);
}

fn restored(chain: &mut Chain) -> Chain {
    let (mut changes, mut records) = (Vec::new(), Records::new());
    chain.save(&mut changes);
    changes.into_iter().for_each(|change| change.apply(&mut records));
    Chain::restore(&records, chain.clock.clone(), Scripts::Verify).unwrap()
}

#[test]
fn a_saved_mempool_loads_whatever_the_policy() {
    let mut chain = mature_chain();
    let mut odd = spend(&[reward(&chain, 1)], &[1, 2, REWARD - 1_000]);
    odd.version = transaction::Version(7);
    assert_eq!(submit(&mut chain, &odd).unwrap_err().reason(), "version");
    chain.submit_free(odd.clone()).unwrap();
    assert_eq!(mempool(&restored(&mut chain)), [odd]);
}

#[test]
fn only_outside_software_is_held_to_25_ancestors() {
    let mut chain = mature_chain();
    let mut tx = spend(&[reward(&chain, 1)], &[REWARD - 1_000]);
    for count in 2..=26 {
        chain.relay(tx.clone()).unwrap();
        tx = spend(&[output(&tx, 0)], &[REWARD - 1_000 * count]);
    }
    assert_eq!(chain.relay(tx.clone()).unwrap_err().reason(), "too-long-mempool-chain");
    assert_eq!(submit(&mut chain, &tx), Ok(()));
}

#[test]
fn what_a_shorter_chain_makes_premature_returns_when_it_is_valid() {
    let mut chain = mature_chain();
    let mut parent = spend(&[reward(&chain, 1)], &[9_000]);
    parent.lock_time = absolute::LockTime::from_consensus(110);
    let child = spend(&[output(&parent, 0)], &[8_000]);
    chain.submit_package(vec![parent.clone(), child.clone()]).unwrap();
    let dropped = chain.rewind(108);
    chain.readmit_or_postpone(dropped);

    let mut chain = restored(&mut chain);
    mine(&mut chain, 1);
    assert_eq!(mempool(&chain), []);
    mine(&mut chain, 1);
    assert_eq!(mempool(&chain), [parent, child]);
}

#[test]
fn a_package_may_not_spend_one_coin_twice() {
    let mut chain = mature_chain();
    let coin = reward(&chain, 1);
    let parent = spend(&[coin], &[REWARD]);
    let child = spend(&[output(&parent, 0), coin], &[REWARD]);
    assert_eq!(chain.submit_package(vec![parent, child]), Err(Rejection::MissingInput(coin)));
}

#[test]
fn a_block_evicts_what_it_conflicts_with() {
    let mut chain = mature_chain();
    let coin = reward(&chain, 1);
    let mut block = chain.assemble(anyone());
    block.txdata.push(spend(&[coin], &[5_000]));
    let loser = spend(&[coin], &[9_000]);
    submit(&mut chain, &loser).unwrap();
    submit(&mut chain, &spend(&[output(&loser, 0)], &[8_000])).unwrap();
    chain.connect(seal(block)).unwrap();
    assert_eq!(mempool(&chain), []);
}

#[test]
fn what_does_not_fit_a_block_waits_for_the_next() {
    let mut chain = new_chain();
    mine(&mut chain, 111);
    let heavy =
        |chain: &Chain, height, outputs| spend(&[reward(chain, height)], &vec![1_000; outputs]);
    let oversized = heavy(&chain, 1, 2_400);
    assert_eq!(submit(&mut chain, &oversized), Err(Rejection::TooLarge));
    for height in 1..=11 {
        let tx = heavy(&chain, height, 2_300);
        submit(&mut chain, &tx).unwrap();
    }
    mine(&mut chain, 1);
    assert_eq!((chain.tip().txs.len(), mempool(&chain).len()), (11, 1));
}
