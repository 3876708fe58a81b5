//! The wallets that a bitcoin node serves over JSON-RPC: sets of descriptors, as in Bitcoin Core.
//!
//! The one named "" has the keys of the node's mining wallet. As there, coins are looked up in the
//! chain each time. A wallet keeps a transaction only if it has seen it in the mempool, from which
//! it may be dropped.

mod descriptor;
mod history;
mod key_ring;
mod open;
mod saving;
mod signing;
mod solving;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bitcoin::bip32::Xpriv;
use bitcoin::{Network, OutPoint, ScriptBuf, Transaction, Txid};
use serde::{Deserialize, Serialize};

pub use self::descriptor::{AddressType, DescriptorError, OutputDescriptor, Solution};
pub use self::history::{Coin, Entry, Status};
pub use self::key_ring::{KeyRing, Keychain};
pub use self::open::OpenWallet;
use self::saving::Item;
pub use self::signing::{
    Processing, SighashMismatch, extract, finalize, is_final, spent_outputs, valid_inputs,
};
pub use self::solving::{EMPTY_INPUT_WEIGHT, InputSize, Missing, Signer, SolvingData};
use super::failure;
use crate::Error;
use crate::chain::Chain;

/// The types of a new wallet's keychains, in order. Each has one for receiving, then one for change.
const STANDARD_TYPES: [AddressType; 4] =
    [AddressType::Bech32, AddressType::Legacy, AddressType::P2shSegwit, AddressType::Bech32m];
/// How many unused addresses each of those watches. Bitcoin Core's 1,000 would take a second to
/// derive, whenever the network is opened.
const STANDARD_LOOKAHEAD: u32 = 50;

/// What a wallet is made as.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub name: String,
    /// Whether it may hold private keys.
    pub has_private_keys: bool,
    /// Whether it was made without descriptors.
    pub is_blank: bool,
    /// Whether it is loaded when its node starts. `None` leaves it as it was.
    pub loads_on_startup: Option<bool>,
}

/// What a wallet's owner has noted of a transaction.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Notes {
    pub comment: Option<String>,
    /// The name of the recipient.
    pub to: Option<String>,
    /// The transaction whose fee this one bumps.
    pub replaces: Option<Txid>,
    pub replaced_by: Option<Txid>,
}

/// A transaction that a wallet has seen in the mempool.
#[derive(Serialize, Deserialize)]
struct Seen {
    tx: Transaction,
    /// In Unix seconds.
    time: u64,
    /// The height of the chain then.
    height: u32,
    /// How many the wallet had seen before it.
    order: usize,
    is_abandoned: bool,
    notes: Notes,
}

/// How long a coin stays locked.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lock {
    /// Until the wallet is unloaded or its node starts again.
    WhileLoaded,
    Persistent,
}

/// One wallet of a bitcoin node.
pub struct DescriptorWallet {
    settings: Settings,
    /// `None` while it is not loaded. A wallet that was loaded later has a higher one.
    load_order: Option<u64>,
    keys: KeyRing,
    locks: BTreeMap<OutPoint, Lock>,
    labels: BTreeMap<ScriptBuf, String>,
    seen: HashMap<Txid, Seen>,
    /// Whether it is saved. The node's own is not until a client changes it, so that a network
    /// which was only read keeps its format.
    is_stored: bool,
    unsaved: BTreeSet<Item>,
}

impl DescriptorWallet {
    /// A loaded wallet. Unless it is blank or has no private keys, it gets keys from `seed`.
    pub(crate) fn new(settings: Settings, seed: &[u8; 32], now: u64) -> Result<Self, Error> {
        let mut keys = KeyRing::default();
        if settings.has_private_keys && !settings.is_blank {
            let master = Xpriv::new_master(Network::Regtest, seed).map_err(failure)?;
            for address_type in STANDARD_TYPES {
                for is_internal in [false, true] {
                    let descriptor = OutputDescriptor::standard(&master, address_type, is_internal);
                    keys.add(Keychain {
                        timestamp: now,
                        is_active: true,
                        is_internal,
                        lookahead: STANDARD_LOOKAHEAD,
                        ..Keychain::new(descriptor.map_err(failure)?, 0..0)
                    });
                }
            }
        }
        Ok(Self {
            is_stored: !settings.name.is_empty(),
            settings,
            load_order: Some(0),
            keys,
            locks: BTreeMap::new(),
            labels: BTreeMap::new(),
            seen: HashMap::new(),
            unsaved: BTreeSet::from([Item::State]),
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn load_order(&self) -> Option<u64> {
        self.load_order
    }

    pub(crate) fn keys(&self) -> &KeyRing {
        &self.keys
    }

    /// Loads it in this place of the order, or unloads it.
    pub(crate) fn set_load_order(&mut self, order: Option<u64>, on_startup: Option<bool>) {
        self.load_order = order;
        self.settings.loads_on_startup = on_startup.or(self.settings.loads_on_startup);
        if order.is_none() {
            self.locks.retain(|_, lock| *lock == Lock::Persistent);
        }
        self.change(Item::State);
    }

    /// Does what a start of its node does to it.
    pub(crate) fn restart(&mut self) {
        if self.is_stored {
            let is_loaded = self.settings.loads_on_startup.unwrap_or(self.load_order.is_some());
            let order = is_loaded.then(|| self.load_order.unwrap_or_default());
            self.set_load_order(None, None);
            self.set_load_order(order, None);
        }
    }

    /// Counts coins from this block on, even those older than their descriptor's timestamp.
    pub(crate) fn count_from(&mut self, height: u32) {
        if self.keys.count_from(height) {
            self.change(Item::State);
        }
    }

    pub(crate) fn is_locked(&self, point: &OutPoint) -> bool {
        self.locks.contains_key(point)
    }

    /// Whether a script is of the keys that it was made with.
    pub(crate) fn is_standard_script(&self, script: &ScriptBuf) -> bool {
        self.keys.place(script).is_some_and(|place| place.keychain < 2 * STANDARD_TYPES.len())
    }

    /// The outputs that have paid those scripts of the keys that it was made with which `is_wanted`
    /// picks, and whether each is change.
    pub(crate) fn received_by_standard_keys(
        &self,
        chain: &Chain,
        is_wanted: impl Fn(&ScriptBuf) -> bool,
    ) -> Vec<(OutPoint, bool)> {
        let scripts = self.keys.scripts().filter(|(it, _)| self.is_standard_script(it));
        let received = scripts.filter(|(script, _)| is_wanted(script)).flat_map(|(_, place)| {
            let is_change = self.keys.keychains()[place.keychain].is_internal;
            self.keys.outputs_at(place, chain).map(move |point| (point, is_change))
        });
        let mut received: Vec<_> = received.collect();
        received.sort_unstable();
        received
    }

    /// Notes a change that a client has asked for.
    fn change(&mut self, item: Item) {
        self.is_stored = true;
        self.unsaved.insert(item);
    }
}
