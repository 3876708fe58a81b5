//! The wallets that a bitcoin node serves over JSON-RPC. Each is addressed by its position among them.

use crate::chain::Chain;
use crate::wallet::Wallet;
use crate::wallet::descriptors::{DescriptorWallet, OpenWallet, Settings};
use crate::{Error, Network};

#[doc(hidden)]
impl Network {
    /// The wallets of a miner's node, loaded or not. The first is named "" and has the miner's keys.
    pub fn served_wallets(&mut self, miner: &str) -> Result<&[DescriptorWallet], Error> {
        let (wallet, chain) = self.miner_wallet(miner)?;
        Ok(wallet.served(chain)?)
    }

    /// Adds a loaded wallet, under a name that the node's others do not have.
    pub fn create_served_wallet(&mut self, miner: &str, settings: Settings) -> Result<(), Error> {
        if self.served_wallets(miner)?.iter().any(|it| it.settings().name == settings.name) {
            return Err(Error::NameTaken(settings.name));
        }
        let now = self.now();
        let (wallet, chain) = self.miner_wallet(miner)?;
        let position = wallet.add_served(settings, chain, now)?;
        self.set_served_wallet_loaded(miner, position, true, None)
    }

    /// Loads or unloads a wallet. `on_startup` says whether a start of its node loads it.
    pub fn set_served_wallet_loaded(
        &mut self,
        miner: &str,
        position: usize,
        is_loaded: bool,
        on_startup: Option<bool>,
    ) -> Result<(), Error> {
        let (wallet, chain) = self.miner_wallet(miner)?;
        let wallets = wallet.served(chain)?;
        let last = wallets.iter().filter_map(DescriptorWallet::load_order).max();
        let order = is_loaded.then(|| last.unwrap_or_default().saturating_add(1));
        let wallet = wallets.get_mut(position).ok_or_else(|| unknown(miner, position))?;
        wallet.set_load_order(order, on_startup);
        Ok(())
    }

    /// A wallet, up to date with the chain.
    pub fn open_served_wallet(
        &mut self,
        miner: &str,
        position: usize,
    ) -> Result<OpenWallet<'_>, Error> {
        let now = self.now();
        let (wallet, chain) = self.miner_wallet(miner)?;
        wallet.served(chain)?;
        wallet.open_served(position, chain, now).ok_or_else(|| unknown(miner, position))
    }

    /// Does to a node's wallets what starting bitcoind does: loads or unloads those that are set to
    /// be, and drops the locks that are not persistent.
    pub fn restart_served_wallets(&mut self, miner: &str) {
        if let Ok((wallet, _)) = self.miner_wallet(miner) {
            wallet.restart_served();
        }
    }

    fn miner_wallet(&mut self, miner: &str) -> Result<(&mut Wallet, &Chain), Error> {
        let wallet = self.miners.values_mut().find(|wallet| wallet.owner == miner);
        Ok((wallet.ok_or_else(|| Error::UnknownWallet(miner.into()))?, &self.chain))
    }
}

fn unknown(miner: &str, position: usize) -> Error {
    Error::UnknownWallet(format!("{miner}/{position}"))
}
