//! A network's state as keyed records, so that a store can write only what changed.

use std::collections::BTreeMap;
use std::fmt::Display;

use lightning::util::ser::Writeable;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;

/// The number that a node or a wallet is saved under, which outlasts a rename.
pub(crate) type Slot = u32;

/// A whole saved network. Keys and values are opaque.
pub type Records = BTreeMap<String, Vec<u8>>;

/// One step that brings saved [`Records`] up to date.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Store the value under the key.
    Put(String, Vec<u8>),
    /// Remove every record whose key starts with this.
    RemovePrefix(String),
}

impl Change {
    /// Applies this change to records held in memory.
    pub fn apply(self, records: &mut Records) {
        match self {
            Self::Put(key, value) => {
                records.insert(key, value);
            }
            Self::RemovePrefix(prefix) => records.retain(|key, _| !key.starts_with(&prefix)),
        }
    }

    pub(crate) fn json(key: String, value: &impl Serialize) -> Self {
        // Our records are plain structs, which always serialise.
        Self::Put(key, serde_json::to_vec(value).unwrap_or_default())
    }
}

/// One saved record, whose faults are reported under its key.
#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    pub(crate) key: &'a str,
    pub(crate) bytes: &'a [u8],
}

impl<'a> Record<'a> {
    pub(crate) fn find(records: &'a Records, key: &str) -> Result<Self, Error> {
        let (key, bytes) = records
            .get_key_value(key)
            .ok_or_else(|| Error::Damaged { key: key.into(), cause: "it is missing".into() })?;
        Ok(Self { key, bytes })
    }

    /// The value of a record that a network need not have.
    pub(crate) fn optional_json<T: DeserializeOwned>(
        records: &'a Records,
        key: &str,
    ) -> Result<Option<T>, Error> {
        Self::find(records, key).ok().map(Self::json).transpose()
    }

    /// The records under `prefix` in key order, each with the rest of its key.
    pub(crate) fn under(
        records: &'a Records,
        prefix: &'a str,
    ) -> impl Iterator<Item = (&'a str, Self)> {
        records
            .range(prefix.to_owned()..)
            .map_while(move |(key, bytes)| Some((key.strip_prefix(prefix)?, Self { key, bytes })))
    }

    pub(crate) fn json<T: DeserializeOwned>(self) -> Result<T, Error> {
        serde_json::from_slice(self.bytes).map_err(|cause| self.damaged(cause))
    }

    pub(crate) fn damaged(self, cause: impl Display) -> Error {
        Error::Damaged { key: self.key.to_owned(), cause: cause.to_string() }
    }
}

/// As [`Writeable::encode`], which takes twice as long since it first writes only to measure.
pub(crate) fn encoded(value: &impl Writeable) -> Vec<u8> {
    let mut bytes = Vec::new();
    // Writing to memory cannot fail.
    value.write(&mut bytes).ok();
    bytes
}
