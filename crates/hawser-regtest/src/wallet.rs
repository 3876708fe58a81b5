//! An on-chain wallet. BDK derives its addresses and builds and signs its transactions.
//!
//! Its coins are looked up in the chain each time. BDK's own copy of the chain is left empty: it
//! takes time quadratic in the number of mining rewards to read.

use std::cmp::Reverse;
use std::collections::HashSet;

use bdk_wallet::template::Bip84;
use bdk_wallet::{KeychainKind, SignOptions};
use bitcoin::bip32::Xpriv;
use bitcoin::{
    Address, Amount, FeeRate, Network, OutPoint, Psbt, ScriptBuf, Sequence, Transaction, TxOut,
    Weight, absolute, psbt,
};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::chain::{COINBASE_MATURITY, Chain, script_hash, subsidy};
use crate::records::{Change, Record};

/// Upper bounds on the size of a two-output spend.
const BASE_VBYTES: u64 = 100;
const INPUT_VBYTES: u64 = 69;
const OUTPUT_VBYTES: u64 = 44;
const WITNESS_WEIGHT: Weight = Weight::from_wu(108);
/// The most inputs that fit in a transaction that the mempool takes.
const MOST_INPUTS: usize = 1_400;

/// What a wallet holds, in satoshis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Balance {
    /// In blocks, and spendable.
    pub confirmed_sats: u64,
    /// In the mempool, from the wallet's own transactions.
    pub unconfirmed_change_sats: u64,
    /// In the mempool, from others.
    pub unconfirmed_incoming_sats: u64,
    /// Mining rewards with at most 100 confirmations.
    pub immature_sats: u64,
    /// How many transactions touch the wallet.
    pub transactions: usize,
}

impl Balance {
    /// Everything but immature rewards.
    pub fn spendable_sats(&self) -> u64 {
        self.confirmed_sats + self.unconfirmed_change_sats + self.unconfirmed_incoming_sats
    }
}

/// An unspent output of a wallet.
pub(crate) struct OwnCoin {
    pub(crate) point: OutPoint,
    pub(crate) output: TxOut,
    pub(crate) is_confirmed: bool,
    /// Counted as Bitcoin Core's wallet does, which waits one block longer than consensus.
    pub(crate) blocks_to_mature: u32,
    is_change: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Saved {
    owner: String,
    seed: [u8; 32],
    last_address: u32,
    last_change: u32,
}

pub(crate) struct Wallet {
    /// The name of the node or miner.
    pub(crate) owner: String,
    seed: [u8; 32],
    bdk: bdk_wallet::Wallet,
    fixed_script: ScriptBuf,
    saved: Option<Saved>,
}

impl Wallet {
    pub(crate) fn new(owner: &str, seed: [u8; 32]) -> Result<Self, Error> {
        Self::open(&Saved { owner: owner.to_owned(), seed, last_address: 0, last_change: 0 })
    }

    pub(crate) fn restore(record: Record<'_>) -> Result<Self, Error> {
        const MOST_ADDRESSES: u32 = 1_000_000;
        let saved: Saved = record.json()?;
        if saved.last_address.max(saved.last_change) > MOST_ADDRESSES {
            return Err(record.damaged("it counts too many addresses"));
        }
        let wallet = Self::open(&saved)?;
        Ok(Self { saved: Some(saved), ..wallet })
    }

    fn open(saved: &Saved) -> Result<Self, Error> {
        let key = Xpriv::new_master(Network::Regtest, &saved.seed).map_err(failure)?;
        let external = KeychainKind::External;
        let internal = KeychainKind::Internal;
        let mut bdk = bdk_wallet::Wallet::create(Bip84(key, external), Bip84(key, internal))
            .network(Network::Regtest)
            // Every address is handed out here, so there are none to discover.
            .lookahead(0)
            .create_wallet_no_persist()
            .map_err(failure)?;
        let fixed_script = bdk.reveal_next_address(external).script_pubkey();
        bdk.reveal_addresses_to(external, saved.last_address).for_each(drop);
        bdk.reveal_addresses_to(internal, saved.last_change).for_each(drop);
        Ok(Self { owner: saved.owner.clone(), seed: saved.seed, bdk, fixed_script, saved: None })
    }

    pub(crate) fn save(&mut self, key: impl FnOnce() -> String, changes: &mut Vec<Change>) {
        let last = |keychain| self.bdk.derivation_index(keychain).unwrap_or(0);
        let current = Saved {
            owner: self.owner.clone(),
            seed: self.seed,
            last_address: last(KeychainKind::External),
            last_change: last(KeychainKind::Internal),
        };
        if self.saved.as_ref() != Some(&current) {
            changes.push(Change::json(key(), &current));
            self.saved = Some(current);
        }
    }

    pub(crate) fn seed(&self) -> &[u8; 32] {
        &self.seed
    }

    /// Where mining rewards and closed channels pay.
    pub(crate) fn fixed_script(&self) -> ScriptBuf {
        self.fixed_script.clone()
    }

    pub(crate) fn owns(&self, script: &ScriptBuf) -> bool {
        self.bdk.is_mine(script.clone())
    }

    pub(crate) fn new_address(&mut self) -> Address {
        self.bdk.reveal_next_address(KeychainKind::External).address
    }

    /// Every output that it has received, and whether that was change.
    fn received(&self, chain: &Chain) -> impl Iterator<Item = (OutPoint, bool)> {
        self.bdk.spk_index().revealed_spks(..).flat_map(|((keychain, _), script)| {
            let outputs = chain.outputs_to(script_hash(&script));
            outputs.map(move |point| (point, keychain == KeychainKind::Internal))
        })
    }

    /// Its coins: those that can be spent soonest first, and among them the largest.
    pub(crate) fn unspent(&self, chain: &Chain) -> Vec<OwnCoin> {
        let unspent = self.received(chain).filter(|(point, _)| chain.spender(point).is_none());
        let coins = unspent.filter_map(|(point, is_change)| {
            let coin = chain.coin(&point)?;
            let matures_at = if coin.is_coinbase { coin.height + COINBASE_MATURITY } else { 0 };
            let blocks_to_mature = matures_at.saturating_sub(chain.height());
            let is_confirmed = coin.height <= chain.height();
            Some(OwnCoin { point, output: coin.output, is_confirmed, blocks_to_mature, is_change })
        });
        let mut coins: Vec<_> = coins.collect();
        coins.sort_by_key(|coin| (coin.blocks_to_mature, Reverse(coin.output.value)));
        coins
    }

    pub(crate) fn balance(&self, chain: &Chain) -> Balance {
        let mut balance = Balance::default();
        for coin in self.unspent(chain) {
            let share = match coin {
                OwnCoin { blocks_to_mature: 1.., .. } => &mut balance.immature_sats,
                OwnCoin { is_confirmed: true, .. } => &mut balance.confirmed_sats,
                OwnCoin { is_change: true, .. } => &mut balance.unconfirmed_change_sats,
                _ => &mut balance.unconfirmed_incoming_sats,
            };
            *share += coin.output.value.to_sat();
        }
        let touching =
            self.received(chain).map(|(point, _)| [Some(point.txid), chain.spender(&point)]);
        balance.transactions = touching.flatten().flatten().collect::<HashSet<_>>().len();
        balance
    }

    /// The fewest blocks to mine into this wallet before it can send `sats`.
    pub(crate) fn blocks_to_afford(&self, chain: &Chain, sats: u64) -> Result<u32, Error> {
        let held =
            self.unspent(chain).into_iter().map(|coin| (coin.blocks_to_mature, coin.output.value));
        let to_come = (1..)
            .map(|blocks| (blocks + COINBASE_MATURITY, subsidy(chain.height() + blocks)))
            .take_while(|(_, reward)| *reward > Amount::ZERO);
        let (blocks, values): (Vec<u32>, Vec<Amount>) =
            held.chain(to_come).filter(|(_, value)| is_worth_spending(chain, *value)).unzip();
        let needed = inputs_needed(chain, &values, sats).map_err(|reachable_sats| {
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

    /// An unsigned spend of `sats` to `script`.
    pub(crate) fn draft(
        &mut self,
        chain: &Chain,
        script: ScriptBuf,
        sats: u64,
    ) -> Result<Psbt, Error> {
        self.draft_many(chain, vec![(script, Amount::from_sat(sats))])
    }

    /// An unsigned spend to several scripts.
    pub(crate) fn draft_many(
        &mut self,
        chain: &Chain,
        outputs: Vec<(ScriptBuf, Amount)>,
    ) -> Result<Psbt, Error> {
        let mut sats = outputs.len().saturating_sub(1) as u64 * OUTPUT_VBYTES * chain.feerate();
        for (script, amount) in &outputs {
            Self::check_output(script, amount.to_sat())?;
            sats = sats.saturating_add(amount.to_sat());
        }
        let mut coins = self.unspent(chain);
        coins.retain(|coin| {
            coin.blocks_to_mature == 0 && is_worth_spending(chain, coin.output.value)
        });
        let values: Vec<_> = coins.iter().map(|coin| coin.output.value).collect();
        coins.truncate(inputs_needed(chain, &values, sats).map_err(|available_sats| {
            Error::InsufficientFunds {
                owner: self.owner.clone(),
                needed_sats: sats,
                available_sats,
            }
        })?);

        let change = self.bdk.reveal_next_address(KeychainKind::Internal).script_pubkey();
        let mut builder = self.bdk.build_tx();
        for OwnCoin { point, output, .. } in coins {
            let input = psbt::Input { witness_utxo: Some(output), ..psbt::Input::default() };
            let sequence = Sequence::ENABLE_RBF_NO_LOCKTIME;
            (builder.add_foreign_utxo_with_sequence(point, input, WITNESS_WEIGHT, sequence))
                .map_err(failure)?;
        }
        builder
            .manually_selected_only()
            .only_witness_utxo()
            .set_recipients(outputs)
            .drain_to(change)
            .fee_rate(FeeRate::from_sat_per_kwu(chain.sats_per_1000_weight().into()))
            .nlocktime(absolute::LockTime::ZERO);
        builder.finish().map_err(failure)
    }

    /// Signs the inputs that are this wallet's and leaves any others as they are.
    pub(crate) fn sign(&self, mut psbt: Psbt) -> Result<Transaction, Error> {
        let options = SignOptions { trust_witness_utxo: true, ..SignOptions::default() };
        self.bdk.sign(&mut psbt, options).map_err(failure)?;
        Ok(psbt.extract_tx_unchecked_fee_rate())
    }
}

fn is_worth_spending(chain: &Chain, value: Amount) -> bool {
    value.to_sat() > INPUT_VBYTES * chain.feerate()
}

/// How many of the first `values` cover `sats` and the fee, or else the most that they could send.
fn inputs_needed(chain: &Chain, values: &[Amount], sats: u64) -> Result<usize, u64> {
    let mut gathered = 0;
    let mut sendable = 0;
    for (count, value) in (1..=MOST_INPUTS).zip(values) {
        gathered += value.to_sat();
        sendable =
            gathered.saturating_sub((BASE_VBYTES + INPUT_VBYTES * count as u64) * chain.feerate());
        if sendable >= sats {
            return Ok(count);
        }
    }
    Err(sendable)
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::Refused(format!("The wallet failed: {cause}."))
}
