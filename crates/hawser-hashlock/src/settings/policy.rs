//! The settings that say what may happen without asking the user.

use std::collections::BTreeMap;

use hawser_core::suggest;
use serde_json::Value;

use super::table::{Result, fault};
use crate::escrow::address;
use crate::model::chain::{Chain, Family};
use crate::model::hash;

/// The key of the addresses that serve on every EVM chain.
const ANY_EVM_CHAIN: &str = "evm";

/// What `[hashlock]` says of approvals and of the watcher.
#[derive(Clone, Debug, Default)]
pub(crate) struct Policy {
    /// Whether a deal is refused unless the token that it gives has a limit.
    pub(crate) requires_limit: bool,
    pub(crate) addresses: ListedAddresses,
    pub(crate) signer: Option<Program>,
    pub(crate) notify: Option<Program>,
    /// Whether the watcher hands the venue pre-signed Bitcoin spends.
    pub(crate) presigns: bool,
    /// Whether the tools are called by the watcher. No setting says so.
    pub(crate) is_unattended: bool,
}

/// A program of the user's, with its arguments. No shell runs it.
#[derive(Clone, Debug)]
pub(crate) struct Program {
    pub(crate) path: String,
    pub(crate) arguments: Vec<String>,
}

impl Program {
    /// Reads the setting `name`, which is a list of the program and its arguments.
    pub(super) fn read(name: &str, words: Option<&[String]>) -> Result<Option<Self>> {
        match words {
            None => Ok(None),
            Some([path, arguments @ ..]) if !path.trim().is_empty() => {
                Ok(Some(Self { path: path.clone(), arguments: arguments.to_vec() }))
            }
            Some(_) => Err(fault(
                "hashlock",
                name,
                format!("'{name}' must list a program, and then its arguments"),
            )),
        }
    }
}

/// The user's own addresses, by the name of a chain or under [`ANY_EVM_CHAIN`].
#[derive(Clone, Debug, Default)]
pub(crate) struct ListedAddresses(BTreeMap<String, Vec<String>>);

impl ListedAddresses {
    /// Reads `[hashlock.addresses]`, in which each value is an address or a list of them.
    pub(super) fn read(table: &BTreeMap<String, Value>) -> Result<Self> {
        let mut listed = Self::default();
        for (key, value) in table {
            let refuse = |problem: String| fault("hashlock.addresses", key, problem);
            let name = key.trim().to_lowercase();
            let family = match Chain::named(&name) {
                Some(chain) => chain.family,
                None if name == ANY_EVM_CHAIN => Family::Evm,
                None => {
                    let names = Chain::names().chain([ANY_EVM_CHAIN]);
                    return Err(refuse(suggest::unknown("chain", key, names)));
                }
            };
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            for (index, value) in values.iter().enumerate() {
                // The value is not quoted, since a private key may have been pasted here.
                let text = value.as_str().map(str::trim).ok_or("text in quotes");
                let address = text.and_then(|text| address::check(family, text).map(|()| text));
                let address = address.map_err(|form| {
                    refuse(format!("entry {} of '{key}' must be {form}", index + 1))
                })?;
                listed.0.entry(name.clone()).or_default().push(address.to_owned());
            }
        }
        Ok(listed)
    }

    /// The addresses that serve on `chain`, with those listed under its own name first.
    pub(crate) fn on(&self, chain: Option<Chain>) -> impl Iterator<Item = &str> {
        let family = chain.filter(|chain| chain.family == Family::Evm).map(|_| ANY_EVM_CHAIN);
        let keys = chain.map(|chain| chain.name).into_iter().chain(family);
        keys.filter_map(|key| self.0.get(key)).flatten().map(String::as_str)
    }

    pub(crate) fn contains(&self, chain: Option<Chain>, address: &str) -> bool {
        self.on(chain).any(|listed| hash::is_same(listed, address))
    }
}
