//! A node's peers, and connections between nodes of the network that have no channel.

use std::collections::BTreeSet;

use bitcoin::secp256k1::PublicKey;

use crate::records::{Change, Record, Records};
use crate::{Error, Network};

const KEY: &str = "peerings";

/// A node that another is connected to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peer {
    pub pubkey: PublicKey,
    /// Whether it made the connection.
    pub is_inbound: bool,
    /// Whether it is a node of this network, and so is reached without a socket.
    pub is_built_in: bool,
    /// The feature bits of its greeting, lowest byte first.
    pub feature_flags: Vec<u8>,
}

/// The pairs of nodes that were asked to connect, the caller first. They connect again whenever
/// one of them starts.
#[derive(Default)]
pub(in crate::network) struct Peerings(BTreeSet<(PublicKey, PublicKey)>);

impl Peerings {
    pub(in crate::network) fn restore(records: &Records) -> Result<Self, Error> {
        Ok(Self(Record::optional_json(records, KEY)?.unwrap_or_default()))
    }

    pub(in crate::network) fn all(&self) -> Vec<(PublicKey, PublicKey)> {
        self.0.iter().copied().collect()
    }

    /// The pairs that `node` is part of.
    pub(in crate::network) fn of(&self, node: &PublicKey) -> Vec<(PublicKey, PublicKey)> {
        self.0.iter().filter(|(caller, callee)| caller == node || callee == node).copied().collect()
    }
}

#[doc(hidden)]
impl Network {
    /// The nodes that a running node is connected to, in the order of their keys.
    pub fn peers(&self, node: &str) -> Result<Vec<Peer>, Error> {
        let (_, node) = self.running_node(node)?;
        let connected = node.peers.list_peers().into_iter().map(|peer| Peer {
            pubkey: peer.counterparty_node_id,
            is_inbound: peer.is_inbound_connection,
            is_built_in: self.is_own(&peer.counterparty_node_id),
            feature_flags: peer.init_features.le_flags().to_vec(),
        });
        let deferred = self.deferred_links(node).into_iter().filter_map(|(own, other)| {
            Some(Peer {
                pubkey: self.nodes.member(other)?.id,
                is_inbound: other < own,
                is_built_in: true,
                // Every node of a network has the same.
                feature_flags: node.greeting_features().le_flags().to_vec(),
            })
        });
        let mut peers: Vec<_> = connected.chain(deferred).collect();
        peers.sort_by_key(|peer| peer.pubkey);
        Ok(peers)
    }

    /// Connects two running nodes of this network, and keeps them connected across restarts.
    pub fn connect_nodes(&mut self, caller: &str, callee: &str) -> Result<(), Error> {
        let (slot, from) = self.running_node(caller)?;
        let pair = (from.id, self.running_node(callee)?.1.id);
        if pair.0 == pair.1 {
            return Err(Error::InvalidInput(format!("{caller} cannot connect to itself.")));
        }
        if self.is_cut(&pair.0, &pair.1) {
            return Err(Error::LinkCut(caller.into(), callee.into()));
        }
        self.peerings.0.insert(pair);
        self.unsaved.push(Change::json(KEY.into(), &self.peerings.0));
        self.reconnect(&[slot]);
        Ok(())
    }

    /// Ends the connection between two nodes of this network. If they have a channel, they connect
    /// again when either starts; [`set_link`](Self::set_link) keeps them apart.
    pub fn disconnect_nodes(&mut self, one: &str, other: &str) -> Result<(), Error> {
        // Or their link would be taken for one that is deferred.
        self.connect_all_deferred(&[self.running_node(one)?.0, self.member(other)?.slot()]);
        let (slot, node) = self.running_node(one)?;
        let ends = [node.id, self.node(other)?.1.id];
        node.peers.disconnect_by_node_id(ends[1]);
        self.peerings
            .0
            .retain(|(caller, callee)| !(ends.contains(caller) && ends.contains(callee)));
        self.unsaved.push(Change::json(KEY.into(), &self.peerings.0));
        self.run_until_idle([slot]);
        Ok(())
    }
}
