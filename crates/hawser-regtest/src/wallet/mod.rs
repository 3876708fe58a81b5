//! An on-chain wallet. BDK derives its addresses and builds and signs its transactions.
//!
//! Its coins are looked up in the chain each time. BDK's own copy of the chain is left empty: it
//! takes time quadratic in the number of mining rewards to read.

#[doc(hidden)]
pub mod descriptors;
mod served;
mod spending;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use bdk_wallet::template::DescriptorTemplateOut;
use bdk_wallet::{KeychainKind, miniscript};
use bitcoin::bip32::{ChildNumber, DerivationPath, Xpriv};
use bitcoin::secp256k1::Secp256k1;
use bitcoin::{Address, Network, OutPoint, ScriptBuf, TxOut, Txid};
use serde::{Deserialize, Serialize};

use self::descriptors::DescriptorWallet;
pub(crate) use self::spending::checked_feerate;
pub use self::spending::{Recipients, SpendOptions};
use crate::Error;
use crate::chain::{COINBASE_MATURITY, Chain, script_hash};
use crate::records::{Change, Record};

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
    /// 0 in the mempool.
    pub(crate) confirmations: u32,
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
    /// The wallets that a miner's node serves. The first has the same seed, and adds the other types
    /// of address and the locks.
    served: Vec<DescriptorWallet>,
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

    /// The owner's name in a wallet's record.
    pub(crate) fn owner_in(record: Record<'_>) -> Result<String, Error> {
        Ok(record.json::<Saved>()?.owner)
    }

    fn open(saved: &Saved) -> Result<Self, Error> {
        let [receiving, change] = keychains(&saved.seed)?;
        let external = KeychainKind::External;
        let internal = KeychainKind::Internal;
        let mut bdk = bdk_wallet::Wallet::create(receiving, change)
            .network(Network::Regtest)
            // Every address is handed out here, so there are none to discover.
            .lookahead(0)
            .create_wallet_no_persist()
            .map_err(failure)?;
        let fixed_script = bdk.reveal_next_address(external).script_pubkey();
        bdk.reveal_addresses_to(external, saved.last_address).for_each(drop);
        bdk.reveal_addresses_to(internal, saved.last_change).for_each(drop);
        let owner = saved.owner.clone();
        Ok(Self { owner, seed: saved.seed, bdk, fixed_script, saved: None, served: Vec::new() })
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

    /// Whether `other` has the same owner and keys.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.owner == other.owner && self.seed == other.seed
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
            || self.served_own().is_some_and(|served| served.is_standard_script(script))
    }

    /// The scripts of the addresses that it has given out or taken change at. A miner's served
    /// wallet adds others.
    pub(crate) fn scripts(&self) -> impl Iterator<Item = ScriptBuf> {
        self.bdk.spk_index().revealed_spks(..).map(|(_, script)| script)
    }

    pub(crate) fn new_address(&mut self) -> Address {
        self.bdk.reveal_next_address(KeychainKind::External).address
    }

    /// The last address given out if nothing has paid it yet, or else a fresh one.
    pub(crate) fn unused_address(&mut self, chain: &Chain) -> Address {
        // The first address is the fixed one, which is not given out.
        let last = self.bdk.derivation_index(KeychainKind::External).filter(|index| *index > 0);
        let last = last.map(|index| self.bdk.peek_address(KeychainKind::External, index).address);
        last.filter(|it| chain.outputs_to(script_hash(&it.script_pubkey())).next().is_none())
            .unwrap_or_else(|| self.new_address())
    }

    /// Every output that it has received, and whether that was change.
    fn received(&self, chain: &Chain) -> impl Iterator<Item = (OutPoint, bool)> {
        let revealed =
            self.bdk.spk_index().revealed_spks(..).flat_map(|((keychain, _), script)| {
                let outputs = chain.outputs_to(script_hash(&script));
                outputs.map(move |point| (point, keychain == KeychainKind::Internal))
            });
        let is_other = |script: &ScriptBuf| !self.bdk.is_mine(script.clone());
        let others = self.served_own().map(|it| it.received_by_standard_keys(chain, is_other));
        revealed.chain(others.into_iter().flatten())
    }

    /// Its coins: those that can be spent soonest first, and among them the largest.
    pub(crate) fn unspent(&self, chain: &Chain) -> Vec<OwnCoin> {
        Self::unspent_of(chain, self.received(chain))
    }

    /// Those of its coins that are among `points`, found without going through its addresses.
    fn unspent_among(&self, chain: &Chain, points: &[OutPoint]) -> Vec<OwnCoin> {
        let own = BTreeSet::from_iter(points).into_iter().filter_map(|point| {
            let script = chain.output(point)?.script_pubkey.clone();
            Some((*point, self.bdk.derivation_of_spk(script)?.0 == KeychainKind::Internal))
        });
        Self::unspent_of(chain, own)
    }

    fn unspent_of(chain: &Chain, received: impl Iterator<Item = (OutPoint, bool)>) -> Vec<OwnCoin> {
        let unspent = received.filter(|(point, _)| chain.spender(point).is_none());
        let coins = unspent.filter_map(|(point, is_change)| {
            let coin = chain.coin(&point)?;
            let matures_at = if coin.is_coinbase { coin.height + COINBASE_MATURITY } else { 0 };
            let blocks_to_mature = matures_at.saturating_sub(chain.height());
            let confirmations = chain.height() + 1 - coin.height;
            Some(OwnCoin { point, output: coin.output, confirmations, blocks_to_mature, is_change })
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
                OwnCoin { confirmations: 1.., .. } => &mut balance.confirmed_sats,
                OwnCoin { is_change: true, .. } => &mut balance.unconfirmed_change_sats,
                _ => &mut balance.unconfirmed_incoming_sats,
            };
            *share += coin.output.value.to_sat();
        }
        balance.transactions = self.transactions(chain).len();
        balance
    }

    /// The transactions that pay it or spend from it.
    pub(crate) fn transactions(&self, chain: &Chain) -> HashSet<Txid> {
        let touching =
            self.received(chain).map(|(point, _)| [Some(point.txid), chain.spender(&point)]);
        touching.flatten().flatten().collect()
    }
}

/// The descriptors of BIP 84's first account, for receiving and for change. Each starts at its own
/// branch and not at the account, which halves the work of deriving a key.
fn keychains(seed: &[u8; 32]) -> Result<[DescriptorTemplateOut; 2], Error> {
    let secp = Secp256k1::signing_only();
    let path = [84, 1, 0].map(|index| ChildNumber::Hardened { index });
    let master = Xpriv::new_master(Network::Regtest, seed).map_err(failure)?;
    let account = master.derive_priv(&secp, &path).map_err(failure)?;
    let keychain = |index| {
        let branch =
            account.derive_priv(&secp, &[ChildNumber::Normal { index }]).map_err(failure)?;
        bdk_wallet::descriptor!(wpkh((branch, DerivationPath::master()))).map_err(failure)
    };
    Ok([keychain(0)?, keychain(1)?])
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::Refused(format!("The wallet failed: {cause}."))
}
