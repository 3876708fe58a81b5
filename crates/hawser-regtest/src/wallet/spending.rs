//! Choosing a wallet's coins, and building and signing its transactions.

use std::collections::BTreeSet;

use bdk_wallet::{KeychainKind, SignOptions};
use bitcoin::{
    Amount, FeeRate, OutPoint, Psbt, ScriptBuf, Sequence, Transaction, TxOut, Weight, absolute,
    psbt,
};

use super::descriptors::{Processing, is_final};
use super::{OwnCoin, Wallet, failure};
use crate::Error;
use crate::chain::{
    COINBASE_MATURITY, Chain, HIGHEST_SATS_PER_VBYTE, per_1000_weight, subsidy,
    takes_ordinary_child,
};

/// Upper bounds on the size of a two-output spend.
const BASE_VBYTES: u64 = 100;
const INPUT_VBYTES: u64 = 69;
const OUTPUT_VBYTES: u64 = 44;
/// Upper bounds on what signing adds to an input: of P2WPKH, of that inside P2SH, and of P2PKH.
const WITNESS_WEIGHT: Weight = Weight::from_wu(108);
const NESTED_WITNESS_WEIGHT: Weight = Weight::from_wu(200);
const LEGACY_SIGNATURE_WEIGHT: Weight = Weight::from_wu(432);
/// The most inputs that fit in a transaction that the mempool takes.
const MOST_INPUTS: usize = 1_400;

/// Whom a spend pays.
#[derive(Clone, Debug)]
pub enum Recipients {
    /// Each script its amount, with the change going back to the wallet.
    Amounts(Vec<(ScriptBuf, Amount)>),
    /// One script, all that is left after the fee.
    Everything(ScriptBuf),
}

impl Recipients {
    /// One script an amount.
    pub fn one(script: ScriptBuf, sats: u64) -> Self {
        Self::Amounts(vec![(script, Amount::from_sat(sats))])
    }
}

/// How a spend is funded. The default is any coins, at the network's feerate.
#[derive(Clone, Debug, Default)]
pub struct SpendOptions {
    /// The feerate, if not the network's.
    pub sats_per_vbyte: Option<u64>,
    /// How many confirmations a coin needs.
    pub least_confirmations: u32,
    /// If not empty, exactly these coins are spent.
    pub inputs: Vec<OutPoint>,
}

impl Wallet {
    /// The fewest blocks to mine into this wallet before it can send `sats`.
    pub(crate) fn blocks_to_afford(&self, chain: &Chain, sats: u64) -> Result<u32, Error> {
        let feerate = chain.feerate();
        let held = self
            .reliable_coins(chain, &[])
            .into_iter()
            .map(|coin| (coin.blocks_to_mature, comparable_value(feerate, &coin.output)));
        let to_come = (1..)
            .map(|blocks| (blocks + COINBASE_MATURITY, subsidy(chain.height() + blocks)))
            .take_while(|(_, reward)| *reward > Amount::ZERO);
        let (blocks, values): (Vec<u32>, Vec<Amount>) =
            held.chain(to_come).filter(|(_, value)| is_worth_spending(feerate, *value)).unzip();
        let needed = inputs_needed(feerate, &values, sats).map_err(|reachable_sats| {
            Error::BeyondSupply { owner: self.owner.clone(), needed_sats: sats, reachable_sats }
        })?;
        Ok(blocks[needed - 1])
    }

    pub(crate) fn check_output(script: &ScriptBuf, sats: u64) -> Result<(), Error> {
        let dust_limit = script.minimal_non_dust().to_sat();
        if !(dust_limit..=Amount::MAX_MONEY.to_sat()).contains(&sats) {
            return Err(Error::InvalidInput(format!(
                "{sats} sats cannot be sent on chain: the least is the dust limit of \
                 {dust_limit} sats, and the most is 21 million BTC."
            )));
        }
        Ok(())
    }

    /// An unsigned spend.
    pub(crate) fn draft(
        &mut self,
        chain: &Chain,
        recipients: Recipients,
        options: &SpendOptions,
    ) -> Result<Psbt, Error> {
        let feerate = feerate(chain, options)?;
        let coins = self.select_coins(chain, &recipients, options, feerate)?;
        let change = self.bdk.reveal_next_address(KeychainKind::Internal).script_pubkey();
        self.build(coins, recipients, change, feerate)
    }

    /// The fee of what [`draft`](Self::draft) would give, without using up a change address.
    pub(crate) fn fee(
        &mut self,
        chain: &Chain,
        recipients: Recipients,
        options: &SpendOptions,
    ) -> Result<Amount, Error> {
        let feerate = feerate(chain, options)?;
        let coins = self.select_coins(chain, &recipients, options, feerate)?;
        self.build(coins, recipients, self.fixed_script(), feerate)?.fee().map_err(failure)
    }

    /// Signs the inputs that are this wallet's and leaves any others as they are.
    pub(crate) fn sign(&self, mut psbt: Psbt) -> Result<Transaction, Error> {
        let options = SignOptions { trust_witness_utxo: true, ..SignOptions::default() };
        self.bdk.sign(&mut psbt, options).map_err(failure)?;
        if let Some(served) = self.served_own().filter(|_| !psbt.inputs.iter().all(is_final)) {
            let signed = served.keys().process(&mut psbt, Processing::SIGN);
            signed.map_err(|_| failure("an input has an unusual sighash type"))?;
        }
        Ok(psbt.extract_tx_unchecked_fee_rate())
    }

    /// Its coins, or those that are `chosen` if any are, without those that are locked, that the
    /// mempool would not let it spend yet, or that a replacement could take away. A channel that
    /// was funded from one would never open.
    fn reliable_coins(&self, chain: &Chain, chosen: &[OutPoint]) -> Vec<OwnCoin> {
        let mut coins =
            if chosen.is_empty() { self.unspent(chain) } else { self.unspent_among(chain, chosen) };
        coins.retain(|coin| {
            let parent = chain.transaction(&coin.point.txid).filter(|_| coin.confirmations == 0);
            parent.is_none_or(|it| takes_ordinary_child(&it.tx) && !chain.is_replaceable(it))
                && !self.served_own().is_some_and(|served| served.is_locked(&coin.point))
        });
        coins
    }

    /// The fewest coins that cover the spend, largest first, unless the caller has chosen them.
    fn select_coins(
        &self,
        chain: &Chain,
        recipients: &Recipients,
        options: &SpendOptions,
        feerate: u64,
    ) -> Result<Vec<OwnCoin>, Error> {
        let sats = match recipients {
            Recipients::Everything(script) => script.minimal_non_dust().to_sat(),
            Recipients::Amounts(outputs) => {
                let mut sats = outputs.len().saturating_sub(1) as u64 * OUTPUT_VBYTES * feerate;
                for (script, amount) in outputs {
                    Self::check_output(script, amount.to_sat())?;
                    sats = sats.saturating_add(amount.to_sat());
                }
                sats
            }
        };
        let mut coins = self.reliable_coins(chain, &options.inputs);
        coins.retain(|coin| {
            coin.blocks_to_mature == 0 && coin.confirmations >= options.least_confirmations
        });
        if options.inputs.is_empty() {
            coins
                .retain(|coin| is_worth_spending(feerate, comparable_value(feerate, &coin.output)));
        } else {
            coins = self.chosen_coins(coins, &options.inputs)?;
        }
        let values: Vec<_> =
            coins.iter().map(|coin| comparable_value(feerate, &coin.output)).collect();
        let needed = inputs_needed(feerate, &values, sats).map_err(|available_sats| {
            Error::InsufficientFunds {
                owner: self.owner.clone(),
                needed_sats: sats,
                available_sats,
            }
        })?;
        if options.inputs.is_empty() && matches!(recipients, Recipients::Amounts(_)) {
            coins.truncate(needed);
        }
        if coins.len() > MOST_INPUTS {
            let cause = format!("One transaction can spend at most {MOST_INPUTS} coins.");
            return Err(Error::Refused(cause));
        }
        Ok(coins)
    }

    /// Those of `coins` that are `inputs`, all of which must be there.
    fn chosen_coins(
        &self,
        mut coins: Vec<OwnCoin>,
        inputs: &[OutPoint],
    ) -> Result<Vec<OwnCoin>, Error> {
        let mut missing = BTreeSet::from_iter(inputs);
        coins.retain(|coin| missing.remove(&coin.point));
        match missing.first() {
            Some(point) => Err(Error::InvalidInput(format!(
                "{point} is not a coin that {} can spend.",
                self.owner
            ))),
            None => Ok(coins),
        }
    }

    fn build(
        &mut self,
        coins: Vec<OwnCoin>,
        recipients: Recipients,
        change: ScriptBuf,
        feerate: u64,
    ) -> Result<Psbt, Error> {
        let mut builder = self.bdk.build_tx();
        for OwnCoin { point, output, .. } in coins {
            let weight = signature_weight(&output);
            let input = psbt::Input { witness_utxo: Some(output), ..psbt::Input::default() };
            let sequence = Sequence::ENABLE_RBF_NO_LOCKTIME;
            (builder.add_foreign_utxo_with_sequence(point, input, weight, sequence))
                .map_err(failure)?;
        }
        match recipients {
            Recipients::Amounts(outputs) => builder.set_recipients(outputs).drain_to(change),
            Recipients::Everything(script) => builder.drain_to(script),
        };
        builder
            .manually_selected_only()
            .only_witness_utxo()
            .fee_rate(FeeRate::from_sat_per_kwu(per_1000_weight(feerate as u32).into()))
            .nlocktime(absolute::LockTime::ZERO);
        builder.finish().map_err(failure)
    }
}

/// The feerate of a spend, in satoshis per virtual byte.
fn feerate(chain: &Chain, options: &SpendOptions) -> Result<u64, Error> {
    options.sats_per_vbyte.map_or(Ok(chain.feerate()), |rate| checked_feerate(rate).map(u64::from))
}

/// A feerate in satoshis per virtual byte, if it is in the range that the engine takes.
pub(crate) fn checked_feerate(sats_per_vbyte: u64) -> Result<u32, Error> {
    let rate = u32::try_from(sats_per_vbyte).ok();
    rate.filter(|rate| (1..=HIGHEST_SATS_PER_VBYTE).contains(rate)).ok_or_else(|| {
        Error::InvalidInput(format!("A feerate is between 1 and {HIGHEST_SATS_PER_VBYTE} sat/vB."))
    })
}

fn signature_weight(spent: &TxOut) -> Weight {
    match &spent.script_pubkey {
        script if script.is_p2pkh() => LEGACY_SIGNATURE_WEIGHT,
        script if script.is_p2sh() => NESTED_WITNESS_WEIGHT,
        _ => WITNESS_WEIGHT,
    }
}

/// A coin's value, less what it costs more to spend than one of P2WPKH.
fn comparable_value(feerate: u64, coin: &TxOut) -> Amount {
    let extra_weight = (signature_weight(coin) - WITNESS_WEIGHT).to_wu();
    let extra_fee = (extra_weight * u64::from(per_1000_weight(feerate as u32))).div_ceil(1000);
    Amount::from_sat(coin.value.to_sat().saturating_sub(extra_fee))
}

fn is_worth_spending(feerate: u64, value: Amount) -> bool {
    value.to_sat() > INPUT_VBYTES * feerate
}

/// How many of the first `values` cover `sats` and the fee, or else the most that they could send.
fn inputs_needed(feerate: u64, values: &[Amount], sats: u64) -> Result<usize, u64> {
    let mut gathered = 0;
    let mut sendable = 0;
    for (count, value) in (1..=MOST_INPUTS).zip(values) {
        gathered += value.to_sat();
        sendable = gathered.saturating_sub((BASE_VBYTES + INPUT_VBYTES * count as u64) * feerate);
        if sendable >= sats {
            return Ok(count);
        }
    }
    Err(sendable)
}
