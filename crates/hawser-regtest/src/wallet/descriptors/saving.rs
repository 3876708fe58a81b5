//! A wallet's records. Labels and transactions have one each, so a call saves only what it changed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bitcoin::{OutPoint, ScriptBuf, Txid};
use serde::{Deserialize, Serialize};

use super::{DescriptorWallet, KeyRing, Keychain, Lock, Seen, Settings};
use crate::Error;
use crate::records::{Change, Record, Records};

/// The most keys that a saved wallet may watch. Each is derived when it is read.
const MOST_KEYS: usize = 2_000_000;

/// What one record holds.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Item {
    State,
    Label(ScriptBuf),
    Transaction(Txid),
}

#[derive(Serialize, Deserialize)]
struct State {
    settings: Settings,
    load_order: Option<u64>,
    keychains: Vec<Keychain>,
    locks: Vec<(OutPoint, Lock)>,
}

impl DescriptorWallet {
    /// Adds what has changed to `changes`, under keys that start with `prefix`.
    pub(crate) fn save(&mut self, prefix: &str, changes: &mut Vec<Change>) {
        if !self.is_stored {
            return;
        }
        for item in std::mem::take(&mut self.unsaved) {
            changes.push(match item {
                Item::State => Change::json(format!("{prefix}state"), &self.state()),
                Item::Label(script) => {
                    Change::json(format!("{prefix}label/{script:x}"), &self.labels.get(&script))
                }
                Item::Transaction(txid) => {
                    Change::json(format!("{prefix}transaction/{txid}"), &self.seen.get(&txid))
                }
            });
        }
    }

    fn state(&self) -> State {
        State {
            settings: self.settings.clone(),
            load_order: self.load_order,
            keychains: self.keys.keychains().to_vec(),
            locks: self.locks.iter().map(|(point, lock)| (*point, *lock)).collect(),
        }
    }

    /// The wallet that was saved under `prefix`, if one was.
    pub(crate) fn restore(records: &Records, prefix: &str) -> Result<Option<Self>, Error> {
        let Ok(record) = Record::find(records, &format!("{prefix}state")) else { return Ok(None) };
        let state: State = record.json()?;
        let watched = (state.keychains.iter())
            .map(|it| it.widened_range().len().saturating_mul(it.descriptor.keys_per_script()));
        if watched.fold(0, usize::saturating_add) > MOST_KEYS {
            return Err(record.damaged("it counts too many addresses"));
        }
        let mut keys = KeyRing::default();
        state.keychains.into_iter().for_each(|keychain| keys.add(keychain));

        let mut labels = BTreeMap::new();
        for (script, record) in Record::under(records, &format!("{prefix}label/")) {
            let script = ScriptBuf::from_hex(script).map_err(|cause| record.damaged(cause))?;
            labels.insert(script, record.json()?);
        }
        let mut seen = HashMap::new();
        for (_, record) in Record::under(records, &format!("{prefix}transaction/")) {
            let transaction: Seen = record.json()?;
            if !transaction.has_valid_amounts() {
                return Err(record.damaged("it pays more than there can be"));
            }
            seen.insert(transaction.tx.compute_txid(), transaction);
        }
        Ok(Some(Self {
            settings: state.settings,
            load_order: state.load_order,
            keys,
            locks: state.locks.into_iter().collect(),
            labels,
            seen,
            is_stored: true,
            unsaved: BTreeSet::new(),
        }))
    }
}

impl Seen {
    fn has_valid_amounts(&self) -> bool {
        let paid: u128 = self.tx.output.iter().map(|it| u128::from(it.value.to_sat())).sum();
        paid <= bitcoin::Amount::MAX_MONEY.to_sat().into()
    }
}
