//! A wallet during one call: its addresses, labels, locks and descriptors.

use std::collections::BTreeMap;

use bdk_wallet::KeychainKind;
use bitcoin::{OutPoint, Script, ScriptBuf};

use super::history::Unconfirmed;
use super::saving::Item;
use super::{AddressType, DescriptorWallet, KeyRing, Keychain, Lock, Settings};
use crate::chain::Chain;
use crate::view::ChainView;

/// How much earlier than a descriptor's timestamp a block may be dated and still count, in seconds.
const TIMESTAMP_WINDOW: u64 = 2 * 60 * 60;

/// A wallet that is up to date with the chain, which cannot change meanwhile.
pub struct OpenWallet<'a> {
    pub(super) wallet: &'a mut DescriptorWallet,
    /// The mining wallet, if this one has its keys.
    miner: Option<&'a mut bdk_wallet::Wallet>,
    pub(super) chain: &'a Chain,
    pub(super) unconfirmed: Unconfirmed,
}

impl<'a> OpenWallet<'a> {
    pub(crate) fn new(
        wallet: &'a mut DescriptorWallet,
        miner: Option<&'a mut bdk_wallet::Wallet>,
        chain: &'a Chain,
        now: u64,
    ) -> Self {
        let mut open = Self { wallet, miner, chain, unconfirmed: Unconfirmed::default() };
        open.share_counters();
        open.wallet.follow(chain, now);
        open.share_counters();
        open.unconfirmed = open.wallet.unconfirmed(chain);
        open
    }

    /// Keeps this wallet and the mining wallet from giving out the same address. Their shared
    /// keychains are the first two here.
    fn share_counters(&mut self) {
        let Some(miner) = &mut self.miner else { return };
        for (position, kind) in [(0, KeychainKind::External), (1, KeychainKind::Internal)] {
            let next = miner.derivation_index(kind).map_or(0, |last| last + 1);
            self.wallet.keys.advance(position, next);
            let own_next = self.wallet.keys.keychains().get(position).map(|it| it.next_index);
            if let Some(own_next) = own_next.filter(|own_next| *own_next > next) {
                miner.reveal_addresses_to(kind, own_next - 1).for_each(drop);
            }
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.wallet.settings
    }

    pub fn keys(&self) -> &KeyRing {
        &self.wallet.keys
    }

    pub fn chain(&self) -> ChainView<'a> {
        ChainView::new(self.chain)
    }

    /// The script that [`take_script`](Self::take_script) would give.
    pub fn next_script(&self, address_type: AddressType, is_change: bool) -> Option<ScriptBuf> {
        let keychain = &self.keys().keychains()[self.keys().active(address_type, is_change)?];
        keychain.descriptor.script(keychain.next_index)
    }

    /// A script that has not been given out. `None` if no active descriptor has such.
    pub fn take_script(&mut self, address_type: AddressType, is_change: bool) -> Option<ScriptBuf> {
        let script = self.next_script(address_type, is_change)?;
        let position = self.keys().active(address_type, is_change)?;
        let next_index = self.keys().keychains()[position].next_index + 1;
        self.wallet.keys.advance(position, next_index);
        self.wallet.change(Item::State);
        self.share_counters();
        Some(script)
    }

    pub fn is_own(&self, script: &Script) -> bool {
        self.keys().place(script).is_some()
    }

    /// Whether a script is the wallet's and was not given out for receiving.
    pub fn is_change(&self, script: &Script) -> bool {
        self.is_own(script) && self.label(script).is_none()
    }

    /// A script's label. One that was given out for receiving has "" until it gets another.
    pub fn label(&self, script: &Script) -> Option<&str> {
        self.wallet.labels.get(script).map(String::as_str).or_else(|| {
            let keychain = self.keys().keychain_of(script)?;
            let is_given_out = !keychain.descriptor.is_ranged()
                || self.keys().place(script)?.index < keychain.next_index;
            (is_given_out && !keychain.is_internal).then_some("")
        })
    }

    /// Every script that has a label, the wallet's own or not.
    pub fn labels(&self) -> BTreeMap<&Script, &str> {
        let scripts = self.keys().scripts().map(|(script, _)| script);
        let scripts = scripts.chain(self.wallet.labels.keys());
        scripts.filter_map(|script| Some((script.as_script(), self.label(script)?))).collect()
    }

    pub fn set_label(&mut self, script: ScriptBuf, label: &str) {
        if self.label(&script) != Some(label) {
            self.wallet.labels.insert(script.clone(), label.to_owned());
            self.wallet.change(Item::Label(script));
        }
    }

    /// The coins that no spend may choose.
    pub fn locks(&self) -> &BTreeMap<OutPoint, Lock> {
        &self.wallet.locks
    }

    pub fn lock(&mut self, point: OutPoint, lock: Lock) {
        if self.locks().get(&point) != Some(&Lock::Persistent) {
            self.wallet.locks.insert(point, lock);
            self.wallet.change(Item::State);
        }
    }

    pub fn unlock(&mut self, point: &OutPoint) {
        if self.wallet.locks.remove(point).is_some() {
            self.wallet.change(Item::State);
        }
    }

    /// Adds a keychain, whose coins count from its timestamp on. A descriptor of one script that is
    /// not for change gets the label.
    pub fn import(&mut self, mut keychain: Keychain, label: &str) {
        let earliest = keychain.timestamp.saturating_sub(TIMESTAMP_WINDOW);
        let mut blocks = self.chain.blocks_after(0).iter();
        let first = blocks.find(|block| u64::from(block.header.time) >= earliest);
        keychain.first_height = first.map_or(self.chain.height() + 1, |block| block.height);
        let has_label = !keychain.descriptor.is_ranged() && !keychain.is_internal;
        let labelled = keychain.descriptor.script(0).filter(|_| has_label);
        self.wallet.keys.add(keychain);
        self.wallet.change(Item::State);
        if let Some(script) = labelled {
            self.set_label(script, label);
        }
    }

    /// Counts coins from this block on, even those older than their descriptor's timestamp.
    pub fn rescan_from(&mut self, height: u32) {
        self.wallet.count_from(height);
    }
}
