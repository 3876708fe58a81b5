use bitcoin::hashes::Hash;
use bitcoin::key::{Keypair, Secp256k1, TapTweak};
use bitcoin::secp256k1::Message;
use bitcoin::sighash::{Prevouts, SighashCache};
use bitcoin::{TapSighashType, Txid};

use super::*;

#[test]
fn an_input_must_exist() {
    let mut chain = mature_chain();
    let no_such_transaction = OutPoint::new(Txid::from_byte_array([7; 32]), 0);
    let no_such_index = OutPoint { vout: 9, ..reward(&chain, 1) };
    for point in [no_such_transaction, no_such_index] {
        assert_eq!(
            submit(&mut chain, &spend(&[point], &[330])),
            Err(Rejection::MissingInput(point))
        );
    }
}

#[test]
fn an_input_must_be_unspent() {
    let mut chain = mature_chain();
    let coin = reward(&chain, 1);
    submit(&mut chain, &spend(&[coin], &[REWARD - 1_000])).unwrap();
    mine(&mut chain, 1);
    assert_eq!(submit(&mut chain, &spend(&[coin], &[1_000])), Err(Rejection::MissingInput(coin)));
}

#[test]
fn outputs_may_not_exceed_inputs() {
    let mut chain = mature_chain();
    let coin = reward(&chain, 1);
    assert_eq!(
        submit(&mut chain, &spend(&[coin], &[REWARD - 329, 330])),
        Err(Rejection::Overspends)
    );
    assert_eq!(submit(&mut chain, &spend(&[coin], &[REWARD - 430, 330])), Ok(()));
}

#[test]
fn malformed_transactions_are_refused() {
    let mut chain = mature_chain();
    let coin = reward(&chain, 1);
    for tx in [
        spend(&[], &[1]),
        spend(&[coin], &[]),
        spend(&[coin, coin], &[REWARD + 1]),
        spend(&[OutPoint::null()], &[1]),
        spend(&[coin], &[u64::MAX, 2]),
        spend(&[coin], &[Amount::MAX_MONEY.to_sat() + 1]),
    ] {
        assert!(matches!(submit(&mut chain, &tx), Err(Rejection::Malformed(_))), "{tx:?}");
    }
}

#[test]
fn a_reward_matures_after_100_blocks() {
    let mut chain = new_chain();
    mine(&mut chain, 99);
    let coin = reward(&chain, 1);
    let tx = spend(&[coin], &[1_000]);
    assert_eq!(submit(&mut chain, &tx), Err(Rejection::ImmatureCoinbase(coin)));
    mine(&mut chain, 1);
    assert_eq!(submit(&mut chain, &tx), Ok(()));
}

#[test]
fn a_lock_by_height_holds_unless_every_input_is_final() {
    let mut chain = mature_chain();
    let locked = |chain: &Chain, height| Transaction {
        lock_time: absolute::LockTime::from_consensus(111),
        ..spend(&[reward(chain, height)], &[1_000])
    };
    let (tx, mut opted_out) = (locked(&chain, 1), locked(&chain, 2));
    opted_out.input[0].sequence = Sequence::MAX;
    assert_eq!(submit(&mut chain, &tx), Err(Rejection::NotFinal));
    assert_eq!(submit(&mut chain, &opted_out), Ok(()));
    mine(&mut chain, 1);
    assert_eq!(submit(&mut chain, &tx), Ok(()));
}

#[test]
fn a_lock_by_time_is_held_against_the_median_time() {
    let mut chain = mature_chain();
    let mut tx = spend(&[reward(&chain, 1)], &[1_000]);
    let median = chain.median_time(chain.height());
    tx.lock_time = absolute::LockTime::from_consensus(median);
    assert_eq!(submit(&mut chain, &tx), Err(Rejection::NotFinal));
    tx.lock_time = absolute::LockTime::from_consensus(median - 1);
    assert_eq!(submit(&mut chain, &tx), Ok(()));
}

#[test]
fn a_relative_lock_counts_blocks_from_confirmation() {
    let mut chain = mature_chain();
    let parent = spend(&[reward(&chain, 1)], &[9_000, 9_000]);
    submit(&mut chain, &parent).unwrap();
    let child = |index, blocks| {
        let mut tx = spend(&[output(&parent, index)], &[1_000]);
        tx.input[0].sequence = Sequence::from_height(blocks);
        tx
    };
    let locked = Err(Rejection::SequenceLocked(output(&parent, 0)));
    assert_eq!(submit(&mut chain, &child(0, 1)), locked);
    let before_bip68 = Transaction { version: transaction::Version::ONE, ..child(1, 3) };
    assert_eq!(submit(&mut chain, &before_bip68), Ok(()));
    mine(&mut chain, 2);
    assert_eq!(submit(&mut chain, &child(0, 3)), locked);
    mine(&mut chain, 1);
    assert_eq!(submit(&mut chain, &child(0, 3)), Ok(()));
}

#[test]
fn a_relative_lock_counts_median_time_in_512_seconds() {
    let clock = ManualClock::new(START_TIME);
    let mut chain = mature_chain_on(&clock);
    clock.advance(512 * 10 + 256);
    mine(&mut chain, 6);
    let coin = reward(&chain, 2);
    let mut tx = spend(&[coin], &[1_000]);
    tx.input[0].sequence = Sequence::from_512_second_intervals(11);
    assert_eq!(submit(&mut chain, &tx), Err(Rejection::SequenceLocked(coin)));
    tx.input[0].sequence = Sequence::from_512_second_intervals(10);
    assert_eq!(submit(&mut chain, &tx), Ok(()));
}

#[test]
fn a_witness_must_satisfy_its_script() {
    let mut chain = mature_chain();
    let coin = reward(&chain, 1);
    let mut tx = spend(&[coin], &[1_000]);
    tx.input[0].witness = Witness::from_slice(&[[0x52]]);
    assert_eq!(submit(&mut chain, &tx), Err(Rejection::ScriptFails(coin)));
}

#[test]
fn a_tampered_taproot_spend_is_refused() {
    let secp = Secp256k1::new();
    let key = Keypair::from_seckey_slice(&secp, &[1; 32]).unwrap();
    let mut chain = mature_chain();
    let mut funding = spend(&[reward(&chain, 1)], &[50_000]);
    funding.output[0].script_pubkey = ScriptBuf::new_p2tr(&secp, key.x_only_public_key().0, None);
    submit(&mut chain, &funding).unwrap();

    let mut tx = spend(&[output(&funding, 0)], &[40_000]);
    let digest = SighashCache::new(&tx)
        .taproot_key_spend_signature_hash(
            0,
            &Prevouts::All(&funding.output),
            TapSighashType::Default,
        )
        .unwrap();
    let tweaked = key.tap_tweak(&secp, None).to_keypair();
    let signature = secp.sign_schnorr_no_aux_rand(&Message::from(digest), &tweaked);
    tx.input[0].witness = Witness::from_slice(&[signature.serialize()]);
    let mut tampered = tx.clone();
    tampered.output[0].value = Amount::from_sat(30_000);

    assert_eq!(submit(&mut chain, &tampered), Err(Rejection::ScriptFails(output(&funding, 0))));
    assert_eq!(submit(&mut chain, &tx), Ok(()));
}
