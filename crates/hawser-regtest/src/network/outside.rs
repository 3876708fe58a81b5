//! Peers that are not nodes of the network. The caller owns their sockets and carries the bytes.

use std::collections::HashMap;

use bitcoin::secp256k1::PublicKey;
use lightning::ln::peer_handler::SocketDescriptor;

use super::Network;
use super::outside_channels::Opening;
use crate::Error;
use crate::gossip::Told;
use crate::wire::{Signal, Socket};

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

#[derive(Default)]
pub(super) struct Outside {
    sockets: HashMap<Connection, Socket>,
    /// What each outside peer has been told of the graph since it connected.
    told: HashMap<PublicKey, Told>,
    pub(super) openings: HashMap<u128, Opening>,
}

pub(super) fn parse_key(text: &str) -> Result<PublicKey, Error> {
    text.parse().map_err(|_| {
        Error::InvalidInput(
            "A node's public key is 66 hex digits, and starts with 02 or 03.".into(),
        )
    })
}

#[doc(hidden)]
impl Network {
    /// Gives `node` a connection: one that it makes to the key `callee`, or else one that it takes.
    pub fn attach(&mut self, node: &str, callee: Option<&str>) -> Result<Connection, Error> {
        let callee = callee.map(|key| self.outside_key(key)).transpose()?;
        let (slot, node) = self.running_node(node)?;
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
        if !self.shared.gossip.hear_outsider(read) {
            socket.disconnect_socket();
        }
        self.settle_with_outside(socket.owner);
        self.publish_missing_policies(socket.owner);
    }

    /// Tells a node that a connection has closed.
    pub fn detach(&mut self, connection: Connection) {
        let Some(socket) = self.outside.sockets.remove(&connection) else { return };
        if let Some(node) = self.nodes.get(&socket.owner) {
            node.peers.socket_disconnected(&socket);
        }
        self.settle_with_outside(socket.owner);
    }

    /// What nodes have said to outside peers. Send it only once the changes taken after this call
    /// are stored: a node that forgets what its peer has seen can lose the channel's funds.
    pub fn take_outgoing(&mut self) -> Vec<(Connection, Outgoing)> {
        self.tell_of_graph();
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

    /// Whether `node` has shaken hands with the peer that has this key.
    pub fn is_connected(&self, node: &str, peer: &str) -> Result<bool, Error> {
        Ok(self.node(node)?.1.peers.peer_by_node_id(&parse_key(peer)?).is_some())
    }

    /// Lets time pass for the node with this key, if there is one. At the third call it gives
    /// back the parts of an outside payment whose rest has not come.
    pub fn age_parts(&mut self, payee: &str) {
        let found = parse_key(payee).ok().and_then(|key| self.node_with_key(&key));
        if let Some((slot, node)) = found.filter(|(_, node)| node.is_running) {
            node.tick(1);
            self.settle_with_outside(slot);
        }
    }

    /// Checks that `key` could be that of an outside node.
    pub fn check_outside_key(&self, key: &str) -> Result<(), Error> {
        self.outside_key(key).map(drop)
    }

    pub(super) fn outside_key(&self, text: &str) -> Result<PublicKey, Error> {
        let key = parse_key(text)?;
        match self.node_with_key(&key) {
            Some((_, node)) => Err(Error::InvalidInput(format!(
                "That is the key of {}, a node of this network. Use its name.",
                node.name()
            ))),
            None => Ok(key),
        }
    }

    /// Nodes share a graph and so relay nothing to one another, which would leave an outside peer
    /// knowing only its neighbour's channels.
    fn tell_of_graph(&mut self) {
        let mut told = HashMap::new();
        for node in self.outside.sockets.values().filter_map(|it| self.nodes.get(&it.owner)) {
            for key in node.peers.list_peers().into_iter().map(|peer| peer.counterparty_node_id) {
                if self.slots_by_key.contains_key(&key) || told.contains_key(&key) {
                    continue;
                }
                let mut known = self.outside.told.remove(&key).unwrap_or_default();
                if self.shared.gossip.queue_news_for(key, &mut known) {
                    node.peers.process_events();
                }
                told.insert(key, known);
            }
        }
        self.outside.told = told;
    }
}
