//! The [`Network`]: its nodes and wallets, and starting and stopping them.

mod channels;
mod coins;
mod saving;
mod settling;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use bitcoin::OutPoint;
use bitcoin::secp256k1::PublicKey;

use self::channels::Terms;
pub use self::channels::{ChannelRequest, SMALLEST_CHANNEL_SATS};
pub use self::coins::ChainInfo;
use crate::Error;
use crate::chain::Chain;
use crate::gossip::Gossip;
use crate::node::{Node, Shared, Slot};
use crate::payment::Ledger;
use crate::records::Change;
use crate::wallet::Wallet;
use crate::wire::Wire;

/// What a running node says of itself.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NodeInfo {
    /// Its public key, in hex.
    pub pubkey: String,
    /// The name it announces.
    pub alias: String,
    /// The last block it has seen.
    pub height: u32,
    /// Whether it can reach the chain, and so is at its tip.
    pub is_synced: bool,
}

/// A chain, the wallets that mine on it, and Lightning nodes. Nodes and mining wallets are
/// addressed by name, and no two share one.
///
/// Every method returns once nothing more can happen without a new block or a new call.
pub struct Network {
    pub(crate) chain: Chain,
    pub(crate) shared: Shared,
    pub(crate) nodes: BTreeMap<Slot, Node>,
    pub(crate) ledger: Ledger,
    miners: BTreeMap<Slot, Wallet>,
    slots_by_key: HashMap<PublicKey, Slot>,
    /// Every channel ever funded.
    terms: HashMap<OutPoint, Terms>,
    wire: Wire,
    /// Changes that no part of the network keeps track of itself.
    unsaved: Vec<Change>,
}

impl Default for Network {
    fn default() -> Self {
        Self::new()
    }
}

impl Network {
    /// A chain with only its genesis block, and nothing on it.
    pub fn new() -> Self {
        Self { unsaved: vec![saving::format_record()], ..Self::on(Chain::new(), Gossip::new()) }
    }

    fn on(chain: Chain, gossip: Gossip) -> Self {
        Self {
            chain,
            shared: Shared { gossip: Arc::new(gossip), fees: Arc::default() },
            nodes: BTreeMap::new(),
            ledger: Ledger::default(),
            miners: BTreeMap::new(),
            slots_by_key: HashMap::new(),
            terms: HashMap::new(),
            wire: Wire::new(),
            unsaved: Vec::new(),
        }
    }

    /// Adds a wallet that can mine and send coins.
    pub fn add_miner(&mut self, name: &str) -> Result<(), Error> {
        self.require_unused(name)?;
        self.miners.insert(next_slot(&self.miners), Wallet::generate(name)?);
        Ok(())
    }

    /// Adds a running Lightning node with an empty wallet.
    pub fn add_node(&mut self, name: &str) -> Result<(), Error> {
        self.require_unused(name)?;
        let mut node = Node::new(Wallet::generate(name)?, &self.chain, &self.shared);
        node.is_running = true;
        self.insert_node(next_slot(&self.nodes), node);
        Ok(())
    }

    /// The names of the mining wallets, oldest first.
    pub fn miner_names(&self) -> impl Iterator<Item = &str> {
        self.miners.values().map(|wallet| wallet.owner.as_str())
    }

    /// The names of the Lightning nodes, oldest first.
    pub fn node_names(&self) -> impl Iterator<Item = &str> {
        self.nodes.values().map(Node::name)
    }

    /// Removes a node or a mining wallet with its keys, and so its coins. A node's peers keep
    /// their channels with it, inactive, until they close them by force.
    pub fn remove(&mut self, name: &str) -> Result<(), Error> {
        let prefix = if let Some(slot) = self.miner_slot(name) {
            self.miners.remove(&slot);
            saving::miner_prefix(slot)
        } else {
            let (slot, id) = self.node(name).map(|(slot, node)| (slot, node.id))?;
            self.stop_node(name)?;
            self.nodes.remove(&slot);
            self.slots_by_key.remove(&id);
            Node::key_prefix(slot)
        };
        self.unsaved.push(Change::RemovePrefix(prefix));
        Ok(())
    }

    /// Renames a node or a mining wallet.
    pub fn rename(&mut self, name: &str, new_name: &str) -> Result<(), Error> {
        self.require_unused(new_name)?;
        self.wallet(name)?.0.owner = new_name.to_owned();
        if let Ok((slot, node)) = self.running_node(new_name) {
            node.announce();
            self.settle([slot]);
        }
        Ok(())
    }

    /// Starts a node: it catches up with the chain and reconnects to its running peers.
    pub fn start_node(&mut self, name: &str) -> Result<(), Error> {
        let (slot, node) = self.node_mut(name)?;
        node.is_running = true;
        self.catch_up(slot);
        self.reconnect(slot);
        Ok(())
    }

    /// Stops a node. It keeps its channels, and sees nothing until it is started.
    pub fn stop_node(&mut self, name: &str) -> Result<(), Error> {
        let (_, node) = self.node_mut(name)?;
        node.peers.disconnect_all_peers();
        node.is_running = false;
        self.settle([]);
        Ok(())
    }

    /// Cuts a node off from the chain, or lets it back, as when its backend stops or starts.
    /// Cut off, it still pays and forwards, but sees no blocks and cannot use its wallet.
    pub fn set_chain_access(&mut self, name: &str, has_access: bool) -> Result<(), Error> {
        let (slot, node) = self.node_mut(name)?;
        if std::mem::replace(&mut node.has_chain_access, has_access) != has_access {
            self.catch_up(slot);
        }
        Ok(())
    }

    /// Whether a node is running.
    pub fn is_running(&self, name: &str) -> Result<bool, Error> {
        Ok(self.node(name)?.1.is_running)
    }

    /// A running node's identity and its view of the chain.
    pub fn node_info(&self, name: &str) -> Result<NodeInfo, Error> {
        let (_, node) = self.running_node(name)?;
        Ok(NodeInfo {
            pubkey: node.id.to_string(),
            alias: node.alias().to_owned(),
            height: node.height(),
            is_synced: node.follows_chain(),
        })
    }

    pub(crate) fn node(&self, name: &str) -> Result<(Slot, &Node), Error> {
        let found = self.nodes.iter().find(|(_, node)| node.name() == name);
        found.map(|(slot, node)| (*slot, node)).ok_or_else(|| Error::UnknownNode(name.into()))
    }

    fn node_mut(&mut self, name: &str) -> Result<(Slot, &mut Node), Error> {
        let found = self.nodes.iter_mut().find(|(_, node)| node.name() == name);
        found.map(|(slot, node)| (*slot, node)).ok_or_else(|| Error::UnknownNode(name.into()))
    }

    pub(crate) fn running_node(&self, name: &str) -> Result<(Slot, &Node), Error> {
        let (slot, node) = self.node(name)?;
        if node.is_running { Ok((slot, node)) } else { Err(Error::NodeStopped(name.into())) }
    }

    fn synced_node(&self, name: &str) -> Result<(Slot, &Node), Error> {
        let (slot, node) = self.running_node(name)?;
        if node.has_chain_access {
            Ok((slot, node))
        } else {
            Err(Error::NoChainAccess(name.into()))
        }
    }

    pub(crate) fn node_with_key(&self, key: &PublicKey) -> Option<(Slot, &Node)> {
        let slot = *self.slots_by_key.get(key)?;
        Some((slot, self.nodes.get(&slot)?))
    }

    fn miner_slot(&self, name: &str) -> Option<Slot> {
        self.miners.iter().find(|(_, wallet)| wallet.owner == name).map(|(slot, _)| *slot)
    }

    /// The wallet of a miner or a node, and the chain that it reads.
    fn wallet(&mut self, name: &str) -> Result<(&mut Wallet, &mut Chain), Error> {
        let node_wallets = self.nodes.values_mut().map(|node| &mut node.wallet);
        let found = self.miners.values_mut().chain(node_wallets).find(|own| own.owner == name);
        Ok((found.ok_or_else(|| Error::UnknownWallet(name.into()))?, &mut self.chain))
    }

    fn insert_node(&mut self, slot: Slot, node: Node) {
        self.slots_by_key.insert(node.id, slot);
        self.nodes.insert(slot, node);
    }

    fn require_unused(&self, name: &str) -> Result<(), Error> {
        if self.miner_names().chain(self.node_names()).any(|taken| taken == name) {
            return Err(Error::NameTaken(name.to_owned()));
        }
        Ok(())
    }
}

fn next_slot<T>(taken: &BTreeMap<Slot, T>) -> Slot {
    taken.last_key_value().map_or(0, |(slot, _)| slot + 1)
}
