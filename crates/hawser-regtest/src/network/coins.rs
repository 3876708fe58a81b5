//! Mining, wallets and on-chain payments.

use bitcoin::address::NetworkUnchecked;
use bitcoin::{Address, OutPoint, Script, ScriptBuf};
use lightning::util::scid_utils::{
    block_from_scid, scid_from_parts, tx_index_from_scid, vout_from_scid,
};

use super::Network;
use crate::chain::{Chain, Rejection};
use crate::records::Slot;
use crate::wallet::{Recipients, SpendOptions, Wallet};
use crate::{Balance, Error, parallel};

/// The state of the chain.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ChainInfo {
    /// The number of blocks after genesis.
    pub height: u32,
    /// The hash of the last block, in hex.
    pub best_block_hash: String,
    /// The time of the last block, in Unix seconds.
    pub time: u32,
    /// The median time of the last eleven blocks, in Unix seconds.
    pub median_time: u32,
    /// The difficulty, relative to mainnet's easiest.
    pub difficulty: f64,
    /// What it costs to confirm, in satoshis per virtual byte.
    pub feerate: u64,
    /// How many transactions wait in the mempool.
    pub unconfirmed_transactions: usize,
}

impl Network {
    /// The state of the chain.
    pub fn chain_info(&self) -> ChainInfo {
        let tip = self.chain.tip();
        ChainInfo {
            height: tip.height,
            best_block_hash: tip.hash.to_string(),
            time: tip.header.time,
            median_time: self.chain.median_time(tip.height),
            difficulty: tip.header.difficulty_float(),
            feerate: self.chain.feerate(),
            unconfirmed_transactions: self.chain.unconfirmed().count(),
        }
    }

    /// Mines blocks whose rewards go to `miner`. What nodes broadcast in answer to one block is
    /// mined in the next.
    pub fn mine(&mut self, miner: &str, blocks: u32) -> Result<(), Error> {
        self.mine_to(&self.reward_script(miner)?, blocks)
    }

    pub(super) fn reward_script(&self, miner: &str) -> Result<ScriptBuf, Error> {
        let slot = self.miner_slot(miner).ok_or_else(|| Error::UnknownWallet(miner.into()))?;
        Ok(self.miners[&slot].fixed_script())
    }

    pub(super) fn mine_to(&mut self, reward_to: &Script, blocks: u32) -> Result<(), Error> {
        let mut waiting = self.waiting_nodes(self.slots_in_memory());
        let outcome = (0..blocks).try_for_each(|_| {
            self.mine_unseen(reward_to)?;
            if self.chain.tip().has_transfers() {
                self.catch_up_all();
                waiting = self.waiting_nodes(self.slots_in_memory());
            } else if !waiting.is_empty() {
                // The others are shown empty blocks together. What a waiting node broadcasts is in
                // the next block, which every node sees.
                self.catch_up(waiting.iter().copied());
                waiting = self.waiting_nodes(std::mem::take(&mut waiting));
            }
            Ok(())
        });
        self.catch_up_all();
        outcome
    }

    /// Mines a block, and leaves it to the caller to show it to the nodes.
    pub(super) fn mine_unseen(&mut self, reward_to: &Script) -> Result<(), Error> {
        self.sweep_anchors();
        self.chain.mine(reward_to.to_owned()).map_err(|cause: Rejection| {
            Error::Refused(format!("The next block is not valid: {cause}."))
        })?;
        self.follow_closes();
        Ok(())
    }

    /// What a miner or a node holds on chain.
    pub fn balance(&mut self, owner: &str) -> Result<Balance, Error> {
        let (wallet, chain) = self.usable_wallet(owner)?;
        Ok(wallet.balance(chain))
    }

    /// A fresh address of a miner or a node.
    pub fn new_address(&mut self, owner: &str) -> Result<String, Error> {
        Ok(self.wallet(owner)?.0.new_address().to_string())
    }

    /// Whether a miner or a node can spend `sats` and the fee without more coins.
    pub fn can_afford(&mut self, owner: &str, sats: u64) -> Result<bool, Error> {
        let (wallet, chain) = self.usable_wallet(owner)?;
        match wallet.blocks_to_afford(chain, sats) {
            Err(Error::BeyondSupply { .. }) => Ok(false),
            blocks => Ok(blocks? == 0),
        }
    }

    /// The fewest blocks that `miner` must mine before it can send `sats`.
    pub fn blocks_to_afford(&mut self, miner: &str, sats: u64) -> Result<u32, Error> {
        self.miner_slot(miner).ok_or_else(|| Error::UnknownWallet(miner.into()))?;
        let (wallet, chain) = self.wallet(miner)?;
        wallet.blocks_to_afford(chain, sats)
    }

    /// Checks that [`send`](Self::send) would take this address and amount, funds aside.
    pub fn check_recipient(address: &str, sats: u64) -> Result<(), Error> {
        Wallet::check_output(&parse_address(address)?.script_pubkey(), sats)
    }

    /// Sends coins from a miner or a node. Returns the id of the transaction, now in the mempool.
    pub fn send(&mut self, owner: &str, address: &str, sats: u64) -> Result<String, Error> {
        let script = parse_address(address)?.script_pubkey();
        let txid = self.spend(owner, Recipients::one(script, sats), &SpendOptions::default())?;
        Ok(txid.to_string())
    }

    pub(super) fn usable_wallet(
        &mut self,
        owner: &str,
    ) -> Result<(&mut Wallet, &mut Chain), Error> {
        if self.member(owner).is_ok() {
            self.synced_node(owner)?;
        }
        self.wallet(owner)
    }

    /// Those of these nodes that an empty block could make act.
    pub(super) fn waiting_nodes(&self, slots: Vec<Slot>) -> Vec<Slot> {
        let nodes = slots.into_iter().filter_map(|slot| Some((slot, self.nodes.get(&slot)?)));
        let following = nodes.filter(|(_, node)| node.follows_chain() && !node.was_quiet);
        let waiting = parallel::map(following.collect(), |(slot, node)| {
            node.is_waiting_on_chain(&self.chain).then_some(slot)
        });
        waiting.into_iter().flatten().collect()
    }

    /// Notes the channels that the last block has closed, and reads the nodes that must see it.
    pub(super) fn follow_closes(&mut self) {
        let spent = self.chain.tip().txs.iter().flat_map(|known| known.spent_points());
        let spent: Vec<_> = spent.collect();
        for point in &spent {
            if let Some(short_id) = self.short_id(point) {
                self.shared.gossip.forget_channel(short_id);
            }
            self.watch_anchors(*point);
        }
        if spent.iter().any(|point| self.terms.contains_key(point)) {
            let concerned = self.nodes.members().filter(|member| {
                member.status().follows_chain()
                    && member.unread().is_some_and(|summary| !summary.is_idle(&self.chain))
            });
            self.nodes.read_all(concerned, &self.chain);
        }
    }

    pub(super) fn short_id(&self, funding: &OutPoint) -> Option<u64> {
        let (height, index) = self.chain.place(&funding.txid)?;
        scid_from_parts(height.into(), index as u64, funding.vout.into()).ok()
    }

    /// The output that a short channel id names, if the chain has one there.
    pub(super) fn funding_at(&self, short_id: u64) -> Option<OutPoint> {
        let block = self.chain.block(block_from_scid(short_id))?;
        let funding = block.txs.get(tx_index_from_scid(short_id) as usize)?;
        funding.outputs().nth(vout_from_scid(short_id).into()).map(|(point, _)| point)
    }
}

/// A regtest address as a person would paste it.
pub fn parse_address(text: &str) -> Result<Address, Error> {
    let address: Address<NetworkUnchecked> = text.trim().parse().map_err(|_| {
        Error::InvalidInput("That is not a Bitcoin address, or it has a typing error.".into())
    })?;
    let is_mainnet = address.is_valid_for_network(bitcoin::Network::Bitcoin);
    address.require_network(bitcoin::Network::Regtest).map_err(|_| {
        let chain = if is_mainnet { "mainnet" } else { "testnet or signet" };
        Error::InvalidInput(format!(
            "That is a {chain} address. This chain is regtest, whose addresses start with bcrt1."
        ))
    })
}
