//! The terms and addresses that were approved, against which a swap is checked before funding.
//!
//! An entry is noted before its write is sent, and names that write. What it counts for then
//! follows from the write's outcome in the journal, whichever process learns that, and however
//! late. A refused write approves nothing. One that happened replaces what it supersedes at the
//! venue. One whose outcome is open counts beside the earlier entries, since either may stand.

use hawser_core::guard::Attempt;
use hawser_core::journal::{Durability, Filter, Outcome};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::model::deal::Terms;
use crate::model::hash;
use crate::model::swap::LegName;
use crate::session::{Notes, WriteSession};

/// What a write approves.
pub(crate) enum Approved {
    Terms(Box<ApprovedTerms>),
    Address { swap: String, leg: LegName, address: String },
}

/// A price on a request.
pub(crate) struct ApprovedTerms {
    pub(super) request: String,
    pub(super) terms: Terms,
    /// See [`Entry::slot`].
    pub(super) slot: Option<String>,
    /// See [`Entry::keeps`].
    pub(super) keeps: Option<Terms>,
}

/// Something that can be approved.
trait Item: Serialize + DeserializeOwned + Send + 'static {
    fn is_same_as(&self, other: &Self) -> bool;
}

impl Item for Terms {
    fn is_same_as(&self, other: &Self) -> bool {
        Terms::is_same_as(self, other)
    }
}

#[derive(Serialize, Deserialize)]
struct Address {
    address: String,
}

impl Item for Address {
    fn is_same_as(&self, other: &Self) -> bool {
        hash::is_same(&self.address, &other.address)
    }
}

/// One item of a list in the journal's notes. The first releases stored terms alone, which read as
/// an entry with no other field.
#[derive(Serialize, Deserialize)]
struct Entry<T> {
    #[serde(flatten)]
    item: T,
    /// The write that sent it, until that is known to have happened.
    write: Option<String>,
    /// It replaces the earlier entries of this slot. With none, it replaces nothing.
    slot: Option<String>,
    /// An earlier item that still stands beside it.
    keeps: Option<T>,
}

/// The entries under `key` that count, oldest first.
fn read_entries<T: Item>(notes: &mut Notes<'_>, key: &str) -> Result<Vec<Entry<T>>> {
    let stored: Option<Vec<Entry<T>>> = notes.read(key)?;
    let mut entries = Vec::<Entry<T>>::new();
    for mut entry in stored.into_iter().flatten() {
        if let Some(write) = &entry.write {
            let filter = Filter { id: Some(write.clone()), ..Filter::default() };
            match notes.tx.records(&filter)?.pop().map(|record| record.outcome) {
                Some(Outcome::Done) => {
                    entries.retain(|earlier| !entry.replaces(earlier));
                    entry.write = None;
                }
                Some(outcome) if !outcome.is_void() => {}
                _ => continue,
            }
        }
        entries.push(entry);
    }
    Ok(entries)
}

impl<T: Item> Entry<T> {
    fn replaces(&self, earlier: &Self) -> bool {
        let is_kept = self.keeps.as_ref().is_some_and(|kept| kept.is_same_as(&earlier.item));
        earlier.slot.is_some() && earlier.slot == self.slot && !is_kept
    }
}

fn terms_key(request: &str) -> String {
    format!("approved:{request}")
}

fn address_key(swap: &str, leg: LegName) -> String {
    format!("approved-address:{swap}:{leg}")
}

impl WriteSession {
    /// Notes what the write of `attempt` approves. Call it once that is recorded, and before it is
    /// sent.
    pub(crate) async fn note_approved(&self, attempt: &Attempt, approved: Approved) -> Result<()> {
        let write = Some(attempt.id());
        match approved {
            Approved::Terms(approved) => {
                let ApprovedTerms { request, terms, slot, keeps } = *approved;
                self.append(terms_key(&request), Entry { item: terms, write, slot, keeps }).await
            }
            Approved::Address { swap, leg, address } => {
                let slot = Some(leg.to_string());
                let entry = Entry { item: Address { address }, write, slot, keeps: None };
                self.append(address_key(&swap, leg), entry).await
            }
        }
    }

    /// The terms that stand approved on `request`, the latest last.
    pub(crate) async fn approved_terms(&self, request: &str) -> Result<Vec<Terms>> {
        self.items(terms_key(request)).await
    }

    /// The addresses that stand approved for the user on one leg of a swap.
    pub(crate) async fn approved_addresses(&self, swap: &str, leg: LegName) -> Result<Vec<String>> {
        let addresses: Vec<Address> = self.items(address_key(swap, leg)).await?;
        if addresses.is_empty() {
            // Where the first releases kept them.
            return Ok(self.note(&format!("addresses:{swap}:{leg}")).await?.unwrap_or_default());
        }
        Ok(addresses.into_iter().map(|it| it.address).collect())
    }

    async fn append<T: Item>(&self, key: String, entry: Entry<T>) -> Result<()> {
        let appended = self.with_notes(Durability::Crash, move |notes| {
            let mut entries = read_entries(notes, &key)?;
            entries.push(entry);
            notes.save(&key, &entries)
        });
        appended.await
    }

    async fn items<T: Item>(&self, key: String) -> Result<Vec<T>> {
        let entries = self.with_notes(Durability::Crash, move |notes| read_entries(notes, &key));
        Ok(entries.await?.into_iter().map(|entry| entry.item).collect())
    }
}
