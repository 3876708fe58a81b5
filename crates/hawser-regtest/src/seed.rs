//! The secret that each new wallet, and the node on it, derives its keys from.

use std::collections::BTreeMap;

use bitcoin::hashes::{Hash, HashEngine, sha256};
use bitcoin::secp256k1::rand;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::records::{Change, Record, Records};

const KEY: &str = "seed";

/// A network's seed, and what has been derived from it.
#[derive(Serialize, Deserialize)]
struct Seed {
    value: u64,
    /// How many wallets each name has had. A name that is used again gets new keys.
    wallets_by_name: BTreeMap<String, u64>,
}

/// Gives out wallet secrets: derived from the seed if the network has one, and otherwise random.
pub(crate) struct WalletSecrets {
    seed: Option<Seed>,
    is_unsaved: bool,
}

impl WalletSecrets {
    pub(crate) fn new(seed: Option<u64>) -> Self {
        let seed = seed.map(|value| Seed { value, wallets_by_name: BTreeMap::new() });
        Self { seed, is_unsaved: true }
    }

    pub(crate) fn seed(&self) -> Option<u64> {
        self.seed.as_ref().map(|seed| seed.value)
    }

    /// The secret of a new wallet. It depends on the name and not on the order in which wallets
    /// are added, so that adding one node does not change the keys of the others.
    pub(crate) fn next(&mut self, name: &str) -> [u8; 32] {
        let Some(seed) = &mut self.seed else { return rand::random() };
        let earlier_wallets = seed.wallets_by_name.entry(name.to_owned()).or_default();
        let mut hash = sha256::Hash::engine();
        hash.input(b"hawser-regtest wallet");
        hash.input(&seed.value.to_be_bytes());
        hash.input(&earlier_wallets.to_be_bytes());
        hash.input(name.as_bytes());
        *earlier_wallets = earlier_wallets.wrapping_add(1);
        self.is_unsaved = true;
        sha256::Hash::from_engine(hash).to_byte_array()
    }

    pub(crate) fn save(&mut self, changes: &mut Vec<Change>) {
        if std::mem::take(&mut self.is_unsaved) {
            changes.extend(self.seed.as_ref().map(|seed| Change::json(KEY.into(), seed)));
        }
    }

    pub(crate) fn restore(records: &Records) -> Result<Self, Error> {
        Ok(Self { seed: Record::optional_json(records, KEY)?, is_unsaved: false })
    }
}
