//! How a node meets outside software. This belongs to one network on one machine, so no copy of
//! the network has it.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::num::NonZeroU16;

use serde::{Deserialize, Serialize};

use super::Kind;

pub const RPC_USER: &str = "hawser";

/// Named as in a node's `ports`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Protocol {
    Rpc,
    Esplora,
    Electrum,
    /// The JSON-RPC port that the network's own daemons use. No record shows it, so that users
    /// are free to move and close the other.
    DaemonRpc,
    Rest,
    Grpc,
    P2p,
    Web,
    ZmqBlock,
    ZmqTx,
}

impl Protocol {
    /// Of the nodes that run inside Hawser.
    pub fn spoken_by(self) -> Kind {
        if self == Self::P2p { Kind::Lightning } else { Kind::Bitcoin }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ports {
    pub numbers: BTreeMap<Protocol, NonZeroU16>,
    pub rpc_password: Option<String>,
    /// The outside nodes that it stays connected to, by public key.
    pub peers: BTreeMap<String, SocketAddr>,
}

impl Ports {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Closes all but what the network's daemons rely on.
    pub fn close(&mut self) {
        self.numbers.retain(|protocol, _| *protocol == Protocol::DaemonRpc);
        self.rpc_password.take_if(|_| self.numbers.is_empty());
        self.peers.clear();
    }
}
