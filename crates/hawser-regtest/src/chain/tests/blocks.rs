use bitcoin::Block;

use super::*;
use crate::chain::blocks::seal;
use crate::chain::subsidy;

/// The verdict on the next block after `before` and `after` its sealing have tampered with it.
fn verdict(before: impl FnOnce(&Chain, &mut Block), after: impl FnOnce(&mut Block)) -> String {
    let mut chain = mature_chain();
    let mut block = chain.assemble(anyone());
    before(&chain, &mut block);
    let mut block = seal(block);
    after(&mut block);
    let coins = chain.coin_values().len();
    let rejection = chain.connect(block).unwrap_err();
    assert_eq!((chain.height(), chain.coin_values().len()), (110, coins));
    rejection.to_string()
}

fn verdict_on(tamper: impl FnOnce(&Chain, &mut Block)) -> String {
    verdict(tamper, |_| ())
}

#[test]
fn the_subsidy_halves_every_150_blocks() {
    let mut chain = new_chain();
    mine(&mut chain, 300);
    let paid = |height| chain.block(height).unwrap().txs[0].tx.output[0].value.to_sat();
    assert_eq!([149, 150, 299, 300].map(paid), [REWARD, REWARD / 2, REWARD / 2, REWARD / 4]);
    assert_eq!([33 * 150, 64 * 150, u32::MAX].map(subsidy), [Amount::ZERO; 3]);
}

#[test]
fn the_miner_gets_the_subsidy_and_the_fees_and_no_more() {
    let mut chain = mature_chain();
    let tx = spend(&[reward(&chain, 1)], &[REWARD - 700]);
    submit(&mut chain, &tx).unwrap();
    mine(&mut chain, 1);
    assert_eq!(chain.tip().txs[0].tx.output[0].value.to_sat(), REWARD + 700);
    let greedy = verdict_on(|_, block| block.txdata[0].output[0].value += Amount::ONE_SAT);
    assert_eq!(greedy, "its coinbase pays too much");
}

#[test]
fn a_block_follows_the_tip_with_a_later_time() {
    let orphan =
        verdict_on(|chain, block| block.header.prev_blockhash = chain.block(5).unwrap().hash);
    assert_eq!(orphan, "it does not follow the tip");
    let early = verdict_on(|chain, block| block.header.time = chain.median_time(110));
    assert_eq!(early, "its time is too early");
}

#[test]
fn a_block_needs_its_proof_of_work() {
    let spoil = |block: &mut Block| {
        while block.header.target().is_met_by(block.header.block_hash()) {
            block.header.nonce += 1;
        }
    };
    assert_eq!(verdict(|_, _| (), spoil), "its proof of work fails");
}

#[test]
fn a_block_commits_to_its_transactions_and_their_witnesses() {
    let add =
        |chain: &Chain, block: &mut Block| block.txdata.push(spend(&[reward(chain, 1)], &[9]));
    let swapped = verdict(add, |block| block.txdata[1].output[0].value = Amount::ONE_SAT);
    assert_eq!(swapped, "its merkle root is wrong");
    let padded = verdict(add, |block| block.txdata[1].input[0].witness.push([1]));
    assert_eq!(padded, "its witness commitment is wrong");
}

#[test]
fn a_coinbase_names_its_height() {
    let stale = verdict_on(|chain, block| {
        block.txdata[0].input[0].script_sig = chain.tip().txs[0].tx.input[0].script_sig.clone();
    });
    assert!(stale.contains("names its height"), "{stale}");
}

#[test]
fn transactions_in_a_block_meet_the_same_rules() {
    let twice = verdict_on(|chain, block| {
        block.txdata.extend([9, 8].map(|sats| spend(&[reward(chain, 1)], &[sats])));
    });
    assert!(twice.contains("does not exist or is spent"), "{twice}");
    let unsigned = verdict_on(|chain, block| {
        block.txdata.push(spend(&[reward(chain, 1)], &[9]));
        block.txdata[1].input[0].witness.clear();
    });
    assert!(unsigned.contains("script"), "{unsigned}");
}

#[test]
fn mining_stops_two_hours_ahead_of_the_clock() {
    let clock = ManualClock::new(START_TIME);
    let mut chain = mature_chain_on(&clock);
    clock.set(START_TIME - 3 * 60 * 60);
    let refusal = chain.mine(anyone()).unwrap_err();
    assert!(refusal.to_string().contains("two hours"), "{refusal}");
}
