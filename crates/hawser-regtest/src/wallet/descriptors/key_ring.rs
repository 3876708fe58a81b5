//! Descriptors, and the scripts that have been derived from them.

use std::collections::HashMap;
use std::ops::Range;

use bitcoin::hashes::sha256;
use bitcoin::{CompressedPublicKey, OutPoint, PrivateKey, PublicKey, Script, ScriptBuf};
use serde::{Deserialize, Serialize};

use super::descriptor::{AddressType, OutputDescriptor, SECP, Solution};
use crate::chain::{Chain, script_hash};

/// The first index that is hardened, and so in no range.
const END_OF_INDEXES: u32 = 1 << 31;

/// A descriptor, and how a wallet uses it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Keychain {
    pub descriptor: OutputDescriptor,
    /// When its keys were made, in Unix seconds.
    pub timestamp: u64,
    /// Whether new addresses of its type come from it.
    pub is_active: bool,
    /// Whether it is for change.
    pub is_internal: bool,
    /// The indexes that are watched. It is `0..1` without a wildcard.
    pub range: Range<u32>,
    /// The first index that has been neither given out nor paid.
    pub next_index: u32,
    /// How many indexes from `next_index` on the range is kept wide enough for.
    pub lookahead: u32,
    /// The first block in which its coins count.
    pub first_height: u32,
}

impl Keychain {
    /// An inactive keychain that watches `range`, or the one script of a descriptor without a wildcard.
    pub fn new(descriptor: OutputDescriptor, range: Range<u32>) -> Self {
        let range = if descriptor.is_ranged() { range } else { 0..1 };
        Self {
            descriptor,
            timestamp: 0,
            is_active: false,
            is_internal: false,
            next_index: range.start,
            range,
            lookahead: 0,
            first_height: 0,
        }
    }

    /// Its range, made wide enough for the lookahead.
    pub(super) fn widened_range(&self) -> Range<u32> {
        if !self.descriptor.is_ranged() {
            return self.range.clone();
        }
        let end = self.next_index.saturating_add(self.lookahead).min(END_OF_INDEXES);
        self.range.start..self.range.end.max(end)
    }

    fn serves(&self, address_type: Option<AddressType>, is_internal: bool) -> bool {
        self.is_active
            && self.is_internal == is_internal
            && self.descriptor.address_type() == address_type
    }
}

/// Where a script comes from.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// The position of its keychain.
    pub(super) keychain: usize,
    pub(super) index: u32,
    hash: sha256::Hash,
}

/// Keychains, and every script in their ranges.
#[derive(Default)]
pub struct KeyRing {
    keychains: Vec<Keychain>,
    /// The position of each keychain, by its descriptor's public text.
    positions: HashMap<String, usize>,
    places: HashMap<ScriptBuf, Place>,
    derived_keys: usize,
}

impl KeyRing {
    pub fn keychains(&self) -> &[Keychain] {
        &self.keychains
    }

    /// The keychain that has the same descriptor, private keys aside.
    pub fn position_of(&self, descriptor: &OutputDescriptor) -> Option<usize> {
        self.positions.get(descriptor.public_text()).copied()
    }

    /// How many keys it will have derived in all once it has added `new`.
    pub fn derived_keys_with(&self, new: &Keychain) -> usize {
        let scripts: usize = self.missing_indexes(new).iter().map(ExactSizeIterator::len).sum();
        self.derived_keys.saturating_add(scripts.saturating_mul(new.descriptor.keys_per_script()))
    }

    /// The indexes of `new` that it does not watch yet: those below the ones it does, and those above.
    fn missing_indexes(&self, new: &Keychain) -> [Range<u32>; 2] {
        let Range { start, end } = new.widened_range();
        let position = self.position_of(&new.descriptor);
        let old = position.map_or(0..0, |position| self.keychains[position].range.clone());
        [start..end.min(old.start), start.max(old.end)..end]
    }

    /// Adds a keychain, or updates the one that has its descriptor. An active one takes over from
    /// the one that gave out its type of address.
    pub fn add(&mut self, mut new: Keychain) {
        if new.is_active {
            let address_type = new.descriptor.address_type();
            for old in &mut self.keychains {
                old.is_active &= !old.serves(address_type, new.is_internal);
            }
        }
        let position = self.position_of(&new.descriptor).unwrap_or(self.keychains.len());
        if let Some(old) = self.keychains.get(position) {
            new.descriptor.add_private_keys(&old.descriptor);
            new.first_height = new.first_height.min(old.first_height);
        }
        let missing = self.missing_indexes(&new);
        new.range = new.widened_range();
        self.positions.insert(new.descriptor.public_text().to_owned(), position);
        match self.keychains.get_mut(position) {
            Some(old) => *old = new,
            None => self.keychains.push(new),
        }
        for indexes in missing {
            self.derive(position, indexes);
        }
    }

    fn derive(&mut self, keychain: usize, indexes: Range<u32>) {
        let descriptor = &self.keychains[keychain].descriptor;
        self.derived_keys += indexes.len() * descriptor.keys_per_script();
        for index in indexes {
            let Some(script) = descriptor.script(index) else { continue };
            // Of two descriptors for one script, the one that says how to spend it is kept.
            let earlier = self.places.get(&script);
            if earlier.is_none_or(|it| !self.keychains[it.keychain].descriptor.has_keys()) {
                let hash = script_hash(&script);
                self.places.insert(script, Place { keychain, index, hash });
            }
        }
    }

    /// Marks the indexes of a keychain below `next_index` as used. Returns whether any was not.
    pub(super) fn advance(&mut self, position: usize, next_index: u32) -> bool {
        let Some(keychain) = self.keychains.get_mut(position) else { return false };
        if next_index <= keychain.next_index || !keychain.descriptor.is_ranged() {
            return false;
        }
        let old_end = keychain.range.end;
        keychain.next_index = next_index;
        keychain.range = keychain.widened_range();
        let added = old_end..keychain.range.end;
        self.derive(position, added);
        true
    }

    /// Advances each keychain past its last script that has been paid. Returns whether any moved.
    pub(super) fn advance_past_payments(&mut self, chain: &Chain) -> bool {
        let mut has_moved = false;
        loop {
            let unused = self.places.values().filter(|place| {
                let keychain = &self.keychains[place.keychain];
                place.index >= keychain.next_index && keychain.descriptor.is_ranged()
            });
            let paid = unused.filter(|place| self.outputs_at(**place, chain).next().is_some());
            let paid: Vec<Place> = paid.copied().collect();
            if paid.is_empty() {
                return has_moved;
            }
            for place in paid {
                has_moved |= self.advance(place.keychain, place.index + 1);
            }
        }
    }

    /// Counts the coins of every keychain from `height` on. Returns whether any did not yet.
    pub(super) fn count_from(&mut self, height: u32) -> bool {
        let has_changed = self.keychains.iter().any(|keychain| keychain.first_height > height);
        for keychain in &mut self.keychains {
            keychain.first_height = keychain.first_height.min(height);
        }
        has_changed
    }

    /// The position of the keychain that gives out this type of address.
    pub(super) fn active(&self, address_type: AddressType, is_internal: bool) -> Option<usize> {
        self.keychains.iter().position(|it| it.serves(Some(address_type), is_internal))
    }

    pub(super) fn place(&self, script: &Script) -> Option<Place> {
        self.places.get(script).copied()
    }

    pub(super) fn scripts(&self) -> impl Iterator<Item = (&ScriptBuf, Place)> {
        self.places.iter().map(|(script, place)| (script, *place))
    }

    pub fn keychain_of(&self, script: &Script) -> Option<&Keychain> {
        self.keychains.get(self.place(script)?.keychain)
    }

    /// `None` unless a descriptor here says how the script is spent.
    pub fn solution(&self, script: &Script) -> Option<Solution> {
        self.keychain_of(script)?.descriptor.solution(self.place(script)?.index)
    }

    /// Whether an output that pays the script at `place` is late enough to count.
    pub(super) fn counts(&self, place: Place, point: &OutPoint, chain: &Chain) -> bool {
        let first_height = self.keychains[place.keychain].first_height;
        chain.place(&point.txid).is_none_or(|(height, _)| height >= first_height)
    }

    /// The outputs that pay the script at `place`, spent or not.
    pub(super) fn outputs_at(&self, place: Place, chain: &Chain) -> impl Iterator<Item = OutPoint> {
        chain.outputs_to(place.hash).filter(move |point| self.counts(place, point, chain))
    }

    /// The private keys that it has for a script of its own.
    pub(super) fn private_keys(&self, script: &Script) -> Vec<PrivateKey> {
        let Some(place) = self.place(script) else { return Vec::new() };
        self.keychains[place.keychain].descriptor.private_keys(place.index)
    }

    /// The private key of `key`, if that is the one key of a script here. With it a wallet signs
    /// for a script that it does not watch, such as a multisig that it has given a key to.
    pub(super) fn private_key_of(&self, key: PublicKey) -> Option<PrivateKey> {
        let witness = ScriptBuf::new_p2wpkh(&CompressedPublicKey(key.inner).wpubkey_hash());
        let x_only = key.inner.x_only_public_key().0;
        let scripts = [
            ScriptBuf::new_p2pkh(&key.pubkey_hash()),
            ScriptBuf::new_p2pk(&key),
            ScriptBuf::new_p2tr(&SECP, x_only, None),
            witness.to_p2sh(),
            witness,
        ];
        let mut candidates = scripts.iter().flat_map(|script| self.private_keys(script));
        candidates.find(|it| it.inner.x_only_public_key(&SECP).0 == x_only)
    }
}
