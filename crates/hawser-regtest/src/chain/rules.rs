//! The consensus rules for one transaction. Bitcoin Core's own library checks the scripts;
//! everything else is checked here.

use std::collections::HashSet;

use bitcoin::consensus::serialize;
use bitcoin::{Amount, OutPoint, Transaction, TxOut, absolute, relative};

use super::{Chain, Rejection};

pub(crate) const COINBASE_MATURITY: u32 = 100;
const HALVING_INTERVAL: u32 = 150;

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
    pub(super) spent: Vec<TxOut>,
}

pub(crate) fn subsidy(height: u32) -> Amount {
    let initial = Amount::from_int_btc(50).to_sat();
    Amount::from_sat(initial.checked_shr(height / HALVING_INTERVAL).unwrap_or(0))
}

pub(super) fn total_value(outputs: &[TxOut]) -> Result<Amount, Rejection> {
    outputs.iter().try_fold(Amount::ZERO, |sum, TxOut { value, .. }| {
        Err(Rejection::Malformed(match value {
            // Bitcoin Core reads an amount as signed.
            _ if value.to_signed().is_err() => "bad-txns-vout-negative",
            _ if *value > Amount::MAX_MONEY => "bad-txns-vout-toolarge",
            _ if sum + *value > Amount::MAX_MONEY => "bad-txns-txouttotal-toolarge",
            _ => return Ok(sum + *value),
        }))
    })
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

pub(super) fn check_shape(tx: &Transaction) -> Result<(), Rejection> {
    let require = |holds, reason| if holds { Ok(()) } else { Err(Rejection::Malformed(reason)) };
    let mut points = tx.input.iter().map(|input| input.previous_output);
    let mut seen = HashSet::new();
    require(!tx.input.is_empty(), "bad-txns-vin-empty")?;
    require(!tx.output.is_empty(), "bad-txns-vout-empty")?;
    total_value(&tx.output)?;
    require(points.all(|point| seen.insert(point)), "bad-txns-inputs-duplicate")?;
    require(!tx.is_coinbase(), "coinbase")?;
    require(!seen.contains(&OutPoint::null()), "bad-txns-prevout-null")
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
