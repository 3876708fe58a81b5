//! An on-chain wallet on BDK. Only its seed and address counters are saved: its coins are read
//! from the chain, when it is next used.

use std::collections::HashSet;

use bdk_wallet::chain::{BlockId, ConfirmationBlockTime, TxUpdate};
use bdk_wallet::coin_selection::LargestFirstCoinSelection;
use bdk_wallet::error::CreateTxError;
use bdk_wallet::template::Bip84;
use bdk_wallet::{KeychainKind, LocalOutput, SignOptions, Update};
use bitcoin::bip32::Xpriv;
use bitcoin::secp256k1::rand;
use bitcoin::{Address, Amount, FeeRate, Network, OutPoint, Psbt, ScriptBuf, Transaction, Txid};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::chain::{COINBASE_MATURITY, Chain, KnownTx, subsidy};
use crate::records::{Change, Record};

/// Upper bounds on the size of a two-output spend, for planning before one is built.
const BASE_VBYTES: u64 = 100;
const INPUT_VBYTES: u64 = 69;
const SATS_PER_VBYTE: u64 = 1;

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
    ever_owned: HashSet<OutPoint>,
    unconfirmed: HashSet<Txid>,
    synced_revision: u64,
    saved: Option<Saved>,
}

impl Wallet {
    pub(crate) fn generate(owner: &str) -> Result<Self, Error> {
        let seed = rand::random();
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
        let (external, internal) = (KeychainKind::External, KeychainKind::Internal);
        let mut bdk = bdk_wallet::Wallet::create(Bip84(key, external), Bip84(key, internal))
            .network(Network::Regtest)
            // Every address is handed out here, so there are none to discover.
            .lookahead(0)
            .create_wallet_no_persist()
            .map_err(failure)?;
        let fixed_script = bdk.reveal_next_address(external).script_pubkey();
        bdk.reveal_addresses_to(external, saved.last_address).for_each(drop);
        bdk.reveal_addresses_to(internal, saved.last_change).for_each(drop);
        Ok(Self {
            owner: saved.owner.clone(),
            seed: saved.seed,
            bdk,
            fixed_script,
            ever_owned: HashSet::new(),
            unconfirmed: HashSet::new(),
            synced_revision: 0,
            saved: None,
        })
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

    pub(crate) fn new_address(&mut self) -> Address {
        self.bdk.reveal_next_address(KeychainKind::External).address
    }

    pub(crate) fn unspent(&mut self, chain: &Chain) -> Result<Vec<LocalOutput>, Error> {
        self.sync(chain)?;
        Ok(self.bdk.list_unspent().collect())
    }

    pub(crate) fn balance(&mut self, chain: &Chain) -> Result<Balance, Error> {
        let mut balance = Balance::default();
        for coin in self.unspent(chain)? {
            let share = match coin.keychain {
                _ if blocks_to_mature(chain, &coin) > 0 => &mut balance.immature_sats,
                _ if coin.chain_position.is_confirmed() => &mut balance.confirmed_sats,
                KeychainKind::Internal => &mut balance.unconfirmed_change_sats,
                KeychainKind::External => &mut balance.unconfirmed_incoming_sats,
            };
            *share += coin.txout.value.to_sat();
        }
        balance.transactions = self.bdk.transactions().count();
        Ok(balance)
    }

    /// The fewest blocks to mine into this wallet before it can send `sats`.
    pub(crate) fn blocks_to_afford(&mut self, chain: &Chain, sats: u64) -> Result<u32, Error> {
        let mut held: Vec<_> = (self.unspent(chain)?.iter())
            .map(|coin| (blocks_to_mature(chain, coin), coin.txout.value))
            .collect();
        held.sort_unstable();
        let to_come = (1..)
            .map(|blocks| (blocks + COINBASE_MATURITY, subsidy(chain.height() + blocks)))
            .take_while(|(_, reward)| *reward > Amount::ZERO);
        let mut gathered: u64 = 0;
        let spendable = |gathered: u64| gathered.saturating_sub(BASE_VBYTES * SATS_PER_VBYTE);
        for (blocks, value) in held.into_iter().chain(to_come) {
            gathered += value.to_sat().saturating_sub(INPUT_VBYTES * SATS_PER_VBYTE);
            if spendable(gathered) >= sats {
                return Ok(blocks);
            }
        }
        let (owner, reachable_sats) = (self.owner.clone(), spendable(gathered));
        Err(Error::BeyondSupply { owner, needed_sats: sats, reachable_sats })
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
        Self::check_output(&script, sats)?;
        self.sync(chain)?;
        let mut builder = self.bdk.build_tx().coin_selection(LargestFirstCoinSelection);
        builder
            .add_recipient(script, Amount::from_sat(sats))
            .fee_rate(FeeRate::from_sat_per_kwu(SATS_PER_VBYTE * 250))
            // One block behind, so that rewards mature when Bitcoin Core's wallet says they do.
            .current_height(chain.height().saturating_sub(1))
            .only_witness_utxo();
        builder.finish().map_err(|cause| match cause {
            CreateTxError::CoinSelection(short) => Error::InsufficientFunds {
                owner: self.owner.clone(),
                needed_sats: short.needed.to_sat(),
                available_sats: short.available.to_sat(),
            },
            other => failure(other),
        })
    }

    /// Signs the inputs that are this wallet's and leaves any others as they are.
    pub(crate) fn sign(&self, mut psbt: Psbt) -> Result<Transaction, Error> {
        let options = SignOptions { trust_witness_utxo: true, ..SignOptions::default() };
        self.bdk.sign(&mut psbt, options).map_err(failure)?;
        Ok(psbt.extract_tx_unchecked_fee_rate())
    }

    /// Hands BDK the transactions that concern it, and no others.
    fn sync(&mut self, chain: &Chain) -> Result<(), Error> {
        if self.synced_revision == chain.revision() {
            return Ok(());
        }
        let mut checkpoint = self.bdk.latest_checkpoint();
        let mut found = TxUpdate::default();
        for block in chain.blocks_after(checkpoint.height()) {
            let block_id = BlockId { height: block.height, hash: block.hash };
            let anchor =
                ConfirmationBlockTime { block_id, confirmation_time: block.header.time.into() };
            let found_before = found.txs.len();
            for known in block.txs.iter().filter(|known| self.claim(known)) {
                found.txs.push(known.tx.clone());
                found.anchors.insert((anchor, known.txid));
            }
            if found.txs.len() > found_before || block.height == chain.height() {
                checkpoint = checkpoint.insert(block_id);
            }
        }
        // BDK only compares these times, so the revision serves as one.
        let now = chain.revision();
        let gone = self.unconfirmed.drain().filter(|txid| chain.transaction(txid).is_none());
        found.evicted_ats.extend(gone.map(|txid| (txid, now)));
        for known in chain.unconfirmed() {
            if self.claim(known) {
                found.txs.push(known.tx.clone());
                found.seen_ats.insert((known.txid, now));
                self.unconfirmed.insert(known.txid);
            }
        }
        let update = Update { tx_update: found, chain: Some(checkpoint), ..Update::default() };
        self.bdk.apply_update(update).map_err(failure)?;
        self.bdk.take_staged();
        self.synced_revision = now;
        Ok(())
    }

    /// Notes the outputs of `known` that are ours, and says whether it concerns this wallet.
    fn claim(&mut self, known: &KnownTx) -> bool {
        let mut is_relevant = known.spent_points().any(|point| self.ever_owned.contains(&point));
        for (point, output) in known.outputs() {
            if self.bdk.is_mine(output.script_pubkey.clone()) {
                self.ever_owned.insert(point);
                is_relevant = true;
            }
        }
        is_relevant
    }
}

fn blocks_to_mature(chain: &Chain, coin: &LocalOutput) -> u32 {
    match chain.place(&coin.outpoint.txid) {
        Some((height, 0)) => (height + COINBASE_MATURITY).saturating_sub(chain.height()),
        _ => 0,
    }
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::Refused(format!("The wallet failed: {cause}."))
}
