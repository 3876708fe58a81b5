//! How a store's records differ from others, found without reading their values.

use std::collections::HashMap;

use hawser_regtest::{Change, Records};

use super::{Store, Unreadable, checksum, key_range};

/// The keys under which a store differs from some records.
pub(crate) struct Difference {
    /// Those that the store lacks, or has with another value.
    changed: Vec<String>,
    /// Those that only the store has.
    added: Vec<String>,
}

impl Store {
    /// Compares the committed records under `prefixes` with `records`, by their checksums.
    pub(crate) fn difference(
        &self,
        prefixes: &[String],
        records: &Records,
    ) -> Result<Difference, Unreadable> {
        let query = "SELECT key, checksum FROM records WHERE key BETWEEN ?1 AND ?2";
        let mut statement = self.database.prepare_cached(query)?;
        let mut stored: HashMap<String, i64> = HashMap::new();
        for prefix in prefixes {
            for row in statement.query_map(key_range(prefix), |row| row.try_into())? {
                let (key, checksum) = row?;
                stored.insert(key, checksum);
            }
        }
        let changed =
            records.iter().filter(|(key, value)| stored.remove(*key) != Some(checksum(key, value)));
        let changed = changed.map(|(key, _)| key.clone()).collect();
        Ok(Difference { changed, added: stored.into_keys().collect() })
    }
}

impl Difference {
    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.changed.iter().chain(&self.added).map(String::as_str)
    }

    /// The changes that give the store `records`.
    pub(crate) fn changes(&self, records: &Records) -> Vec<Change> {
        // A key is removed as a prefix, which takes the longer keys that start with it too.
        let longer = self.added.iter().flat_map(|removed| {
            records.range(removed.clone()..).take_while(move |(key, _)| key.starts_with(removed))
        });
        let changed = self.changed.iter().filter_map(|key| records.get_key_value(key));
        let puts =
            longer.chain(changed).map(|(key, value)| Change::Put(key.clone(), value.clone()));
        self.added.iter().cloned().map(Change::RemovePrefix).chain(puts).collect()
    }
}
