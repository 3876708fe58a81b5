//! Connections with outside peers. The caller owns their sockets and carries the bytes.

use std::collections::HashMap;

use lightning::ln::peer_handler::SocketDescriptor;

use super::parse_key;
use crate::wire::Signal;
use crate::{Error, Network};

/// Names one connection with an outside peer. No two in a process are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Connection(u64);

/// What to do with the socket of a [`Connection`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outgoing {
    /// Write these bytes.
    Bytes(Vec<u8>),
    /// Close it.
    HangUp,
}

#[doc(hidden)]
impl Network {
    /// Gives `node` a connection: an outbound one to `callee`, a name or a key, or else an inbound
    /// one.
    pub fn attach(&mut self, node: &str, callee: Option<&str>) -> Result<Connection, Error> {
        let callee = callee.map(|key| self.outside_key(key)).transpose()?;
        // An outside peer may send a payment along any link.
        self.stop_deferring_links();
        self.shared.gossip.relay_to_peers();
        let (slot, node) = self.running_node(node)?;
        if let Some(callee) = callee.filter(|callee| self.is_cut(&node.id, callee)) {
            return Err(Error::LinkCut(node.name().into(), self.name_of(&callee)));
        }
        let mut socket = self.wire.outside_socket(slot);
        let attached = match callee {
            Some(key) => (node.peers.new_outbound_connection(key, socket.clone(), None))
                .map(|greeting| socket.send_data(&greeting, true))
                .is_ok(),
            None => node.peers.new_inbound_connection(socket.clone(), None).is_ok(),
        };
        if !attached {
            return Err(Error::Refused(format!("{} takes no more connections.", node.name())));
        }
        let connection = Connection(socket.connection);
        self.outside.sockets.insert(connection, socket);
        Ok(connection)
    }

    /// Hands a node what its outside peer sent.
    pub fn receive(&mut self, connection: Connection, bytes: &[u8]) {
        let Some(mut socket) = self.outside.sockets.get(&connection).cloned() else { return };
        let node = self.nodes.get(&socket.owner);
        let read = || node.is_some_and(|node| node.peers.read_event(&mut socket, bytes).is_ok());
        if !self.shared.gossip.read_from_external_peer(read) {
            socket.disconnect_socket();
        }
        // An inbound peer's key is known only once it has shaken hands.
        if let Some(node) = node {
            self.disconnect_cut_peers(node);
        }
        self.outside.ticked_while_waiting.remove(&socket.owner);
        self.run_until_idle([socket.owner]);
        self.refresh_gossip(socket.owner);
    }

    /// Tells a node that a connection has closed.
    pub fn detach(&mut self, connection: Connection) {
        let Some(socket) = self.outside.sockets.remove(&connection) else { return };
        if let Some(node) = self.nodes.get(&socket.owner) {
            node.peers.socket_disconnected(&socket);
        }
        self.run_until_idle([socket.owner]);
    }

    /// What nodes have for their outside peers. Send it only once the changes taken after this call
    /// are stored: a node that forgets what its peer has seen can lose the channel's funds.
    pub fn take_outgoing(&mut self) -> Vec<(Connection, Outgoing)> {
        self.send_graph();
        let mut outgoing = Vec::new();
        while let Some((socket, signal)) = self.wire.next_outside_signal() {
            let connection = Connection(socket.connection);
            outgoing.push((
                connection,
                match signal {
                    Signal::Bytes(bytes) => Outgoing::Bytes(bytes),
                    Signal::HangUp => {
                        self.outside.sockets.remove(&connection);
                        Outgoing::HangUp
                    }
                },
            ));
        }
        outgoing
    }

    /// Whether `node` has shaken hands with the peer that has this name or key.
    pub fn is_connected(&self, node: &str, peer: &str) -> Result<bool, Error> {
        let (_, node) = self.node(node)?;
        Ok(self.is_linked(node, &self.key_of(peer).or_else(|_| parse_key(peer))?))
    }

    /// Describes the first outside peer or channel that a node has, as "alice is connected to hub".
    pub(in crate::network) fn outside_dependency(&self) -> Option<String> {
        let connected = self.outside.connected_slots().min().and_then(|slot| self.nodes.get(&slot));
        let with_channel = self.live_outside_channels().next().map(|channel| {
            format!("{} has a channel with {}", channel.node.name(), self.name_of(&channel.peer))
        });
        with_channel.or_else(|| {
            let node = connected?;
            let mut peers = node.peers.list_peers().into_iter().map(|it| it.counterparty_node_id);
            let peer = peers.find(|key| !self.is_own(key));
            let peer = peer.map_or_else(|| "an outside node".into(), |key| self.name_of(&key));
            Some(format!("{} is connected to {peer}", node.name()))
        })
    }

    /// Sends each outside peer what is new in the graph.
    ///
    /// Nodes share a graph and so relay nothing to one another. That would leave an outside peer
    /// knowing only its neighbour's channels.
    fn send_graph(&mut self) {
        let mut sent_gossip = HashMap::new();
        for node in self.outside.sockets.values().filter_map(|it| self.nodes.get(&it.owner)) {
            for key in node.peers.list_peers().into_iter().map(|peer| peer.counterparty_node_id) {
                if self.is_own(&key) || sent_gossip.contains_key(&key) {
                    continue;
                }
                let mut sent = self.outside.sent_gossip.remove(&key).unwrap_or_default();
                if self.shared.gossip.queue_updates_for(key, &mut sent) {
                    node.peers.process_events();
                }
                sent_gossip.insert(key, sent);
            }
        }
        self.outside.sent_gossip = sent_gossip;
    }
}
