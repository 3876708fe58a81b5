//! Finding nodes and wallets by name or by key.

use bitcoin::secp256k1::PublicKey;

use super::Network;
use crate::Error;
use crate::chain::Chain;
use crate::node::Node;
use crate::records::Slot;
use crate::wallet::Wallet;

impl Network {
    /// The name of the node that has this public key, which is given in hex.
    pub fn name_of_key(&self, pubkey: &str) -> Option<&str> {
        self.known_name(&pubkey.parse().ok()?)
    }

    /// The name of a node of this network, or of an outside node that has been given one.
    pub(super) fn known_name(&self, key: &PublicKey) -> Option<&str> {
        let own = self.node_with_key(key).map(|(_, node)| node.name());
        own.or_else(|| self.outside.nodes.name(key))
    }

    /// A node's name, or its key if it has none.
    pub(super) fn name_of(&self, key: &PublicKey) -> String {
        self.known_name(key).map_or_else(|| key.to_string(), str::to_owned)
    }

    /// The key of any node, of this network or outside it, that is given by name or by key.
    pub(super) fn key_of(&self, name_or_key: &str) -> Result<PublicKey, Error> {
        self.node(name_or_key).map(|(_, node)| node.id).or_else(|unknown| {
            let outside = self.outside.nodes.key(name_or_key);
            outside.or_else(|| name_or_key.parse().ok()).ok_or(unknown)
        })
    }

    /// Whether this is the key of a node of this network, and not of an outside one.
    pub(super) fn is_own(&self, key: &PublicKey) -> bool {
        self.slots_by_key.contains_key(key)
    }

    /// Whether a node, of this network or outside it, is known to be stopped.
    pub(super) fn is_stopped(&self, key: &PublicKey) -> bool {
        match self.node_with_key(key) {
            Some((_, node)) => !node.is_running,
            None => self.outside.nodes.is_stopped(key),
        }
    }

    pub(crate) fn node(&self, name: &str) -> Result<(Slot, &Node), Error> {
        let slot = self.slots_by_name.get(name);
        let found = slot.and_then(|slot| Some((*slot, self.nodes.get(slot)?)));
        found.ok_or_else(|| Error::UnknownNode(name.into()))
    }

    pub(super) fn node_mut(&mut self, name: &str) -> Result<(Slot, &mut Node), Error> {
        let slot = self.slots_by_name.get(name);
        let found = slot.and_then(|slot| Some((*slot, self.nodes.get_mut(slot)?)));
        found.ok_or_else(|| Error::UnknownNode(name.into()))
    }

    pub(super) fn running_node(&self, name: &str) -> Result<(Slot, &Node), Error> {
        let (slot, node) = self.node(name)?;
        if node.is_running { Ok((slot, node)) } else { Err(Error::NodeStopped(name.into())) }
    }

    /// A node that is running and can reach the chain.
    pub(super) fn synced_node(&self, name: &str) -> Result<(Slot, &Node), Error> {
        let (slot, node) = self.running_node(name)?;
        if node.has_chain_access {
            Ok((slot, node))
        } else {
            Err(Error::NoChainAccess(name.into()))
        }
    }

    pub(super) fn node_with_key(&self, key: &PublicKey) -> Option<(Slot, &Node)> {
        let slot = *self.slots_by_key.get(key)?;
        Some((slot, self.nodes.get(&slot)?))
    }

    pub(super) fn miner_slot(&self, name: &str) -> Option<Slot> {
        self.miners.iter().find(|(_, wallet)| wallet.owner == name).map(|(slot, _)| *slot)
    }

    /// The wallet of a miner or a node, and the chain that it reads.
    pub(super) fn wallet(&mut self, name: &str) -> Result<(&mut Wallet, &mut Chain), Error> {
        let found = match self.slots_by_name.get(name) {
            Some(slot) => self.nodes.get_mut(slot).map(|node| &mut node.wallet),
            None => self.miners.values_mut().find(|wallet| wallet.owner == name),
        };
        Ok((found.ok_or_else(|| Error::UnknownWallet(name.into()))?, &mut self.chain))
    }

    /// The wallet of a miner or a node.
    pub(super) fn wallet_to_read(&self, name: &str) -> Result<&Wallet, Error> {
        let of_node = self.node(name).ok().map(|(_, node)| &node.wallet);
        let found = of_node.or_else(|| self.miners.get(&self.miner_slot(name)?));
        found.ok_or_else(|| Error::UnknownWallet(name.into()))
    }

    pub(super) fn insert_node(&mut self, slot: Slot, node: Node) {
        self.slots_by_key.insert(node.id, slot);
        self.slots_by_name.insert(node.name().to_owned(), slot);
        self.nodes.insert(slot, node);
    }

    pub(super) fn require_unused(&self, name: &str) -> Result<(), Error> {
        if self.slots_by_name.contains_key(name) || self.miner_slot(name).is_some() {
            return Err(Error::NameTaken(name.to_owned()));
        }
        Ok(())
    }
}
