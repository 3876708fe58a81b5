//! The consensus rules for one transaction. Bitcoin Core's own library checks the scripts;
//! everything else is checked here.

use std::collections::HashSet;

use bitcoin::consensus::serialize;
use bitcoin::{Amount, OutPoint, Transaction, TxOut, absolute, relative};

use super::Chain;

pub(crate) const COINBASE_MATURITY: u32 = 100;
const HALVING_INTERVAL: u32 = 150;

/// Why the chain refused a transaction or a block.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[doc(hidden)]
pub enum Rejection {
    #[error("it is malformed: {0}")]
    Malformed(&'static str),
    #[error("it is already in the chain or the mempool")]
    Duplicate,
    #[error("its input {0} does not exist or is spent")]
    MissingInput(OutPoint),
    #[error("its outputs are worth more than its inputs")]
    Overspends,
    #[error("its lock time has not passed")]
    NotFinal,
    #[error("the relative lock on its input {0} has not passed")]
    SequenceLocked(OutPoint),
    #[error("its input {0} is a mining reward less than 100 blocks old")]
    ImmatureCoinbase(OutPoint),
    #[error("the script of its input {0} fails")]
    ScriptFails(OutPoint),
    #[error("it is too large")]
    TooLarge,
    #[error("its fee is below the minimum")]
    FeeTooLow,
    #[error("it pays too little to replace what spends the same coins")]
    ReplacementTooCheap,
    #[error("it spends a transaction that it would replace")]
    SpendsReplaced,
    #[error("{0}")]
    BadBlock(&'static str),
}

/// An unspent output. One in the mempool has the height of the next block.
#[derive(Clone, Debug)]
pub(crate) struct Coin {
    pub(crate) output: TxOut,
    pub(crate) height: u32,
    pub(crate) is_coinbase: bool,
}

/// A transaction that passed, and what the checks learnt of it.
pub(super) struct Checked {
    pub(super) fee: Amount,
    pub(super) signature_cost: usize,
    spent: Vec<TxOut>,
}

pub(crate) fn subsidy(height: u32) -> Amount {
    let initial = Amount::from_int_btc(50).to_sat();
    Amount::from_sat(initial.checked_shr(height / HALVING_INTERVAL).unwrap_or(0))
}

pub(super) fn total_value(outputs: &[TxOut]) -> Result<Amount, Rejection> {
    outputs
        .iter()
        .try_fold(Amount::ZERO, |sum, output| sum.checked_add(output.value))
        .filter(|sum| *sum <= Amount::MAX_MONEY)
        .ok_or(Rejection::Malformed("its amounts are out of range"))
}

/// Checks all but the scripts of `tx`, as a member of the block after `chain`'s tip.
pub(super) fn check(
    chain: &Chain,
    tx: &Transaction,
    find_coin: impl Fn(&OutPoint) -> Option<Coin>,
) -> Result<Checked, Rejection> {
    check_shape(tx)?;
    if !is_final(chain, tx) {
        return Err(Rejection::NotFinal);
    }
    let mut spent = Vec::with_capacity(tx.input.len());
    for input in &tx.input {
        let point = input.previous_output;
        let coin = find_coin(&point).ok_or(Rejection::MissingInput(point))?;
        if coin.is_coinbase && chain.height() + 1 - coin.height < COINBASE_MATURITY {
            return Err(Rejection::ImmatureCoinbase(point));
        }
        // Core reads the version as unsigned, so negative ones have relative locks too.
        if tx.version.0.cast_unsigned() >= 2
            && let Some(lock) = input.sequence.to_relative_lock_time()
            && !has_aged(chain, &coin, lock)
        {
            return Err(Rejection::SequenceLocked(point));
        }
        spent.push(coin.output);
    }
    let fee = total_value(&spent)?.checked_sub(total_value(&tx.output)?);
    Ok(Checked {
        fee: fee.ok_or(Rejection::Overspends)?,
        signature_cost: tx.total_sigop_cost(|point| find_coin(point).map(|coin| coin.output)),
        spent,
    })
}

fn check_shape(tx: &Transaction) -> Result<(), Rejection> {
    let mut seen = HashSet::new();
    if tx.input.is_empty() || tx.output.is_empty() {
        Err(Rejection::Malformed("it has no inputs or no outputs"))
    } else if tx.input.iter().any(|input| input.previous_output.is_null()) {
        Err(Rejection::Malformed("only a block's first transaction may mint coins"))
    } else if !tx.input.iter().all(|input| seen.insert(input.previous_output)) {
        Err(Rejection::Malformed("it spends one coin twice"))
    } else {
        Ok(())
    }
}

/// Whether its nLockTime has passed. A time is compared with the median of the last blocks (BIP
/// 113).
pub(super) fn is_final(chain: &Chain, tx: &Transaction) -> bool {
    !tx.is_lock_time_enabled()
        || match tx.lock_time {
            absolute::LockTime::Blocks(height) => height.to_consensus_u32() <= chain.height(),
            absolute::LockTime::Seconds(time) => {
                time.to_consensus_u32() < chain.median_time(chain.height())
            }
        }
}

/// Whether a relative lock has passed (BIP 68).
fn has_aged(chain: &Chain, coin: &Coin, lock: relative::LockTime) -> bool {
    match lock {
        relative::LockTime::Blocks(blocks) => {
            chain.height() + 1 - coin.height >= u32::from(blocks.value())
        }
        relative::LockTime::Time(intervals) => {
            let born = chain.median_time(coin.height.saturating_sub(1));
            chain.median_time(chain.height()) - born >= u32::from(intervals.value()) * 512
        }
    }
}

impl Checked {
    pub(super) fn verify_scripts(&self, tx: &Transaction) -> Result<(), Rejection> {
        let raw = serialize(tx);
        // Without every spent output the library skips taproot, and accepts any taproot spend.
        let all_spent: Vec<_> = self
            .spent
            .iter()
            .map(|output| bitcoinconsensus::Utxo {
                script_pubkey: output.script_pubkey.as_bytes().as_ptr(),
                script_pubkey_len: output.script_pubkey.len() as u32,
                value: output.value.to_sat().cast_signed(),
            })
            .collect();
        for (index, (input, output)) in tx.input.iter().zip(&self.spent).enumerate() {
            let script = output.script_pubkey.as_bytes();
            let value = output.value.to_sat();
            bitcoinconsensus::verify(script, value, &raw, Some(&all_spent), index)
                .map_err(|_| Rejection::ScriptFails(input.previous_output))?;
        }
        Ok(())
    }
}
