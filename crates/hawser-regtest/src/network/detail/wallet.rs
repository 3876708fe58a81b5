//! A node's wallet: its coins, its transactions, and spends with a choice of feerate and coins.

use bitcoin::{Address, Amount, OutPoint, Script, TxOut, Txid};

use crate::wallet::{Recipients, SpendOptions};
use crate::{Error, Network};

/// A coin that a wallet can spend.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unspent {
    pub point: OutPoint,
    pub output: TxOut,
    /// 0 in the mempool.
    pub confirmations: u32,
}

/// A transaction that pays a wallet or spends from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WalletTransaction {
    pub txid: Txid,
    /// The height of its block, unless it is in the mempool.
    pub height: Option<u32>,
}

#[doc(hidden)]
impl Network {
    /// The coins of a miner or a node, largest first, without immature rewards.
    pub fn unspent(&self, owner: &str) -> Result<Vec<Unspent>, Error> {
        let coins = self.wallet_to_read(owner)?.unspent(&self.chain).into_iter();
        let mature = coins.filter(|coin| coin.blocks_to_mature == 0).map(|coin| Unspent {
            point: coin.point,
            output: coin.output,
            confirmations: coin.confirmations,
        });
        Ok(mature.collect())
    }

    /// The transactions of a miner or a node in the order of the chain, then those of the mempool.
    pub fn wallet_transactions(&self, owner: &str) -> Result<Vec<WalletTransaction>, Error> {
        let mut txids = Vec::from_iter(self.wallet_to_read(owner)?.transactions(&self.chain));
        txids.sort_by_cached_key(|txid| (self.chain.arrival(txid), self.chain.place(txid)));
        let transactions = txids.into_iter().map(|txid| WalletTransaction {
            txid,
            height: self.chain.place(&txid).map(|(height, _)| height),
        });
        Ok(transactions.collect())
    }

    /// Whether a script is of the wallet of a miner or a node.
    pub fn is_own_script(&self, owner: &str, script: &Script) -> bool {
        self.wallet_to_read(owner).is_ok_and(|wallet| wallet.owns(&script.to_owned()))
    }

    /// The last address given out if nothing has paid it yet, or else a fresh one.
    pub fn unused_address(&mut self, owner: &str) -> Result<Address, Error> {
        let (wallet, chain) = self.wallet(owner)?;
        Ok(wallet.unused_address(chain))
    }

    /// Sends coins from a miner or a node. Returns the id of the transaction, now in the mempool.
    pub fn spend(
        &mut self,
        owner: &str,
        recipients: Recipients,
        options: &SpendOptions,
    ) -> Result<Txid, Error> {
        let (wallet, chain) = self.usable_wallet(owner)?;
        let draft = wallet.draft(chain, recipients, options)?;
        chain.submit(wallet.sign(draft)?).map_err(|cause| {
            Error::Refused(format!("The chain rejected the transaction: {cause}."))
        })
    }

    /// The fee that [`spend`](Self::spend) would pay. Nothing changes.
    pub fn spend_fee(
        &mut self,
        owner: &str,
        recipients: Recipients,
        options: &SpendOptions,
    ) -> Result<Amount, Error> {
        let (wallet, chain) = self.usable_wallet(owner)?;
        wallet.fee(chain, recipients, options)
    }

    /// The label that a node has given a transaction.
    pub fn label(&self, node: &str, txid: &Txid) -> Option<&str> {
        self.node(node).ok()?.1.labels.get(txid).map(String::as_str)
    }

    /// Labels a transaction for a node.
    pub fn set_label(&mut self, node: &str, txid: Txid, label: String) -> Result<(), Error> {
        self.node_mut(node)?.1.set_label(txid, label);
        Ok(())
    }
}
