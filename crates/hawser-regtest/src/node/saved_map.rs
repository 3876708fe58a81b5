//! A map that is saved as one record for each entry.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::str::FromStr;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;
use crate::records::{Change, Record, Records};

pub(crate) struct SavedMap<K, V> {
    entries: BTreeMap<K, V>,
    /// The keys whose values have changed since the last save.
    unsaved: BTreeSet<K>,
}

impl<K, V> Default for SavedMap<K, V> {
    fn default() -> Self {
        Self { entries: BTreeMap::new(), unsaved: BTreeSet::new() }
    }
}

impl<K, V> SavedMap<K, V>
where
    K: Copy + Ord + Display + FromStr<Err: Display>,
    V: Default + Serialize + DeserializeOwned,
{
    pub(crate) fn get(&self, key: &K) -> Option<&V> {
        self.entries.get(key)
    }

    /// The value to change, which is the default if there was none.
    pub(super) fn edit(&mut self, key: K) -> &mut V {
        self.unsaved.insert(key);
        self.entries.entry(key).or_default()
    }

    /// Saves the changed entries under `prefix` and `folder`.
    pub(super) fn save(&mut self, prefix: &str, folder: &str, changes: &mut Vec<Change>) {
        changes.extend(std::mem::take(&mut self.unsaved).iter().filter_map(|key| {
            Some(Change::json(format!("{prefix}{folder}/{key}"), self.entries.get(key)?))
        }));
    }

    pub(super) fn restore(prefix: &str, folder: &str, records: &Records) -> Result<Self, Error> {
        let mut map = Self::default();
        for (key, record) in Record::under(records, &format!("{prefix}{folder}/")) {
            map.entries.insert(key.parse().map_err(|cause| record.damaged(cause))?, record.json()?);
        }
        Ok(map)
    }
}
