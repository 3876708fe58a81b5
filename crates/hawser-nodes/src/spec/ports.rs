//! A node's ports and outside peers. They belong to one network on one machine, so no copy of the
//! network has them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::SocketAddr;
use std::num::NonZeroU16;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Kind;

/// The user name for the built-in chain's JSON-RPC ports.
pub const RPC_USER: &str = "hawser";

/// What a port speaks, named as in a node's `ports`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub enum Protocol {
    /// bitcoind's JSON-RPC.
    Rpc,
    /// The Esplora HTTP API.
    Esplora,
    /// The Electrum protocol.
    Electrum,
    /// The JSON-RPC port that the network's own daemons use. No record shows it, so that users
    /// are free to move and close the other.
    #[schemars(skip)]
    DaemonRpc,
    /// A daemon's REST API.
    Rest,
    /// A daemon's gRPC API.
    Grpc,
    /// The Lightning or Bitcoin peer protocol.
    P2p,
    /// litd's own HTTPS port.
    Web,
    /// bitcoind's ZMQ feed of blocks.
    ZmqBlock,
    /// bitcoind's ZMQ feed of transactions.
    ZmqTx,
}

impl Protocol {
    /// The kind of built-in node that can open such a port.
    pub fn spoken_by(self) -> Kind {
        if self == Self::P2p { Kind::Lightning } else { Kind::Bitcoin }
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Where a node listens, and whom it dials outside its network.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ports {
    /// The number of each port.
    pub numbers: BTreeMap<Protocol, NonZeroU16>,
    /// The ports of a daemon whose numbers the user has fixed. It does not start without them.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub pinned: BTreeSet<Protocol>,
    /// The password of the built-in chain's JSON-RPC ports.
    pub rpc_password: Option<String>,
    /// The outside nodes that it stays connected to, by public key.
    pub peers: BTreeMap<String, SocketAddr>,
}

impl Ports {
    /// Whether it has no port, password or outside peer.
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
