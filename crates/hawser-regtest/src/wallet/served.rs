//! The wallets that a miner's node serves over JSON-RPC: making, opening and saving them.

use bitcoin::hashes::{Hash, HashEngine, sha256};

use super::Wallet;
use super::descriptors::{DescriptorWallet, OpenWallet, Settings};
use crate::Error;
use crate::chain::Chain;
use crate::records::{Change, Records};

impl Wallet {
    /// The wallets that its node serves. The first has its keys, and is made when first needed.
    pub(crate) fn served(&mut self, chain: &Chain) -> Result<&mut [DescriptorWallet], Error> {
        if self.served.is_empty() {
            let settings = Settings {
                name: String::new(),
                has_private_keys: true,
                is_blank: false,
                loads_on_startup: None,
            };
            // The keys may have been paid in any block.
            let first_block = chain.block(1).unwrap_or(chain.tip());
            let timestamp = first_block.header.time.into();
            self.served.push(DescriptorWallet::new(settings, &self.seed, timestamp)?);
        }
        Ok(&mut self.served)
    }

    /// The served wallet that has its keys, if that has been made.
    pub(super) fn served_own(&self) -> Option<&DescriptorWallet> {
        self.served.first()
    }

    /// Adds a served wallet, whose keys follow from this one's and its name. Returns its position.
    pub(crate) fn add_served(
        &mut self,
        settings: Settings,
        chain: &Chain,
        now: u64,
    ) -> Result<usize, Error> {
        let position = self.served(chain)?.len();
        let mut hash = sha256::Hash::engine();
        hash.input(b"hawser-regtest served wallet");
        hash.input(&self.seed);
        hash.input(settings.name.as_bytes());
        let seed = sha256::Hash::from_engine(hash).to_byte_array();
        self.served.push(DescriptorWallet::new(settings, &seed, now)?);
        Ok(position)
    }

    pub(crate) fn open_served<'a>(
        &'a mut self,
        position: usize,
        chain: &'a Chain,
        now: u64,
    ) -> Option<OpenWallet<'a>> {
        let miner = (position == 0).then_some(&mut self.bdk);
        Some(OpenWallet::new(self.served.get_mut(position)?, miner, chain, now))
    }

    /// Has the loaded wallets take note of the mempool, before a transaction can leave it.
    pub(crate) fn follow_chain(&mut self, chain: &Chain, now: u64) {
        let loaded = self.served.iter_mut().filter(|wallet| wallet.load_order().is_some());
        loaded.for_each(|wallet| wallet.follow(chain, now));
    }

    /// Has the wallets count the coins in the blocks that will replace those above `fork`.
    pub(crate) fn rewind_served(&mut self, fork: u32) {
        self.served.iter_mut().for_each(|wallet| wallet.count_from(fork + 1));
    }

    pub(crate) fn restart_served(&mut self) {
        self.served.iter_mut().for_each(DescriptorWallet::restart);
    }

    /// Adds the served wallets' changes to `changes`. `prefix` starts the keys of the miner's records.
    pub(crate) fn save_served(&mut self, prefix: &str, changes: &mut Vec<Change>) {
        for (position, wallet) in self.served.iter_mut().enumerate() {
            wallet.save(&served_prefix(prefix, position), changes);
        }
    }

    pub(crate) fn restore_served(
        &mut self,
        records: &Records,
        prefix: &str,
        chain: &Chain,
    ) -> Result<(), Error> {
        let read = |position| DescriptorWallet::restore(records, &served_prefix(prefix, position));
        self.served.extend(read(0)?);
        for position in 1.. {
            let Some(wallet) = read(position)? else { break };
            // The first has no records until it is changed.
            self.served(chain)?;
            self.served.push(wallet);
        }
        Ok(())
    }
}

fn served_prefix(miner_prefix: &str, position: usize) -> String {
    format!("{miner_prefix}served/{position}/")
}
