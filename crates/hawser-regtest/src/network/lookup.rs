//! Finding nodes and wallets by name or by key.

use bitcoin::secp256k1::PublicKey;

use super::Network;
use super::nodes::Member;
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
        let own = self.nodes.with_key(key).map(|member| member.name.as_str());
        own.or_else(|| self.outside.nodes.name(key))
    }

    /// A node's name, or its key if it has none.
    pub(super) fn name_of(&self, key: &PublicKey) -> String {
        self.known_name(key).map_or_else(|| key.to_string(), str::to_owned)
    }

    /// The key of any node, of this network or outside it, that is given by name or by key.
    pub(super) fn key_of(&self, name_or_key: &str) -> Result<PublicKey, Error> {
        self.member(name_or_key).map(|member| member.id).or_else(|unknown| {
            let outside = self.outside.nodes.key(name_or_key);
            outside.or_else(|| name_or_key.parse().ok()).ok_or(unknown)
        })
    }

    /// Whether this is the key of a node of this network, and not of an outside one.
    pub(super) fn is_own(&self, key: &PublicKey) -> bool {
        self.nodes.with_key(key).is_some()
    }

    /// Whether a node, of this network or outside it, is known to be stopped.
    pub(super) fn is_stopped(&self, key: &PublicKey) -> bool {
        match self.nodes.with_key(key) {
            Some(member) => !member.status().is_running,
            None => self.outside.nodes.is_stopped(key),
        }
    }

    pub(super) fn member(&self, name: &str) -> Result<&Member, Error> {
        self.nodes.named(name).ok_or_else(|| Error::UnknownNode(name.into()))
    }

    /// The node called `name`, which is read now if it has not been.
    pub(crate) fn node(&self, name: &str) -> Result<(Slot, &Node), Error> {
        let member = self.member(name)?;
        Ok((member.slot(), self.nodes.read(member, &self.chain)?))
    }

    pub(super) fn node_mut(&mut self, name: &str) -> Result<(Slot, &mut Node), Error> {
        let slot = self.node(name)?.0;
        Ok((slot, self.nodes.get_mut(&slot).ok_or_else(|| Error::UnknownNode(name.into()))?))
    }

    pub(super) fn running_node(&self, name: &str) -> Result<(Slot, &Node), Error> {
        if self.is_running(name)? { self.node(name) } else { Err(Error::NodeStopped(name.into())) }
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

    /// The node with this key, which is read now if it has not been.
    pub(super) fn node_with_key(&self, key: &PublicKey) -> Option<(Slot, &Node)> {
        let member = self.nodes.with_key(key)?;
        Some((member.slot(), self.nodes.read(member, &self.chain).ok()?))
    }

    pub(super) fn node_with_key_mut(&mut self, key: &PublicKey) -> Option<(Slot, &mut Node)> {
        let slot = self.node_with_key(key)?.0;
        Some((slot, self.nodes.get_mut(&slot)?))
    }

    /// Reads the nodes that have these keys, at once.
    pub(super) fn read_nodes_with<'a>(&self, keys: impl Iterator<Item = &'a PublicKey>) {
        self.nodes.read_all(keys.filter_map(|key| self.nodes.with_key(key)), &self.chain);
    }

    /// Reads the nodes in these slots, at once.
    pub(super) fn read_nodes_in(&self, slots: &[Slot]) {
        self.nodes.read_all(slots.iter().filter_map(|slot| self.nodes.member(*slot)), &self.chain);
    }

    pub(super) fn slots_in_memory(&self) -> Vec<Slot> {
        self.nodes.in_memory().map(|(slot, _)| slot).collect()
    }

    pub(super) fn miner_slot(&self, name: &str) -> Option<Slot> {
        self.miners.iter().find(|(_, wallet)| wallet.owner == name).map(|(slot, _)| *slot)
    }

    /// The wallet of a miner or a node, and the chain that it reads.
    pub(super) fn wallet(&mut self, name: &str) -> Result<(&mut Wallet, &mut Chain), Error> {
        let found = match self.nodes.named(name).map(|_| self.node(name)).transpose()? {
            Some((slot, _)) => self.nodes.get_mut(&slot).map(|node| &mut node.wallet),
            None => self.miners.values_mut().find(|wallet| wallet.owner == name),
        };
        Ok((found.ok_or_else(|| Error::UnknownWallet(name.into()))?, &mut self.chain))
    }

    /// The wallet of a miner or a node.
    pub(super) fn wallet_to_read(&self, name: &str) -> Result<&Wallet, Error> {
        let of_node = self.nodes.named(name).and_then(Member::wallet);
        let found = of_node.or_else(|| self.miners.get(&self.miner_slot(name)?));
        found.ok_or_else(|| Error::UnknownWallet(name.into()))
    }

    pub(super) fn require_unused(&self, name: &str) -> Result<(), Error> {
        if self.nodes.named(name).is_some() || self.miner_slot(name).is_some() {
            return Err(Error::NameTaken(name.to_owned()));
        }
        Ok(())
    }
}
