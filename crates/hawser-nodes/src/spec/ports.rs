//! A node's ports and outside peers. They belong to one network on one machine, so no copy of the
//! network has them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::SocketAddr;
use std::num::NonZeroU16;

use hawser_core::{ToolError, random};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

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
    /// A Lightning or tapd node's REST API.
    Rest,
    /// A Lightning or tapd node's gRPC API.
    Grpc,
    /// The Lightning or Bitcoin peer protocol.
    P2p,
    /// litd's own HTTPS port.
    Web,
    /// bitcoind's ZMQ feed of blocks.
    ZmqBlock,
    /// bitcoind's ZMQ feed of transactions.
    ZmqTx,
    /// A built-in node's Nostr relay, for Nostr Wallet Connect.
    Nwc,
    /// The ZMQ feed of blocks that goes with [`DaemonRpc`](Self::DaemonRpc).
    #[schemars(skip)]
    DaemonZmqBlock,
    /// The ZMQ feed of transactions that goes with [`DaemonRpc`](Self::DaemonRpc).
    #[schemars(skip)]
    DaemonZmqTx,
}

impl Protocol {
    /// What a built-in Lightning node serves to apps.
    const FOR_APPS: [Self; 3] = [Self::Rest, Self::Grpc, Self::Nwc];

    /// The ports of a built-in bitcoin node that the network's own daemons use.
    pub const FOR_DAEMONS: [Self; 3] = [Self::DaemonRpc, Self::DaemonZmqBlock, Self::DaemonZmqTx];

    const ZMQ: [Self; 4] = [Self::ZmqBlock, Self::ZmqTx, Self::DaemonZmqBlock, Self::DaemonZmqTx];

    /// Whether it is one of [`FOR_DAEMONS`](Self::FOR_DAEMONS), which no record shows.
    pub fn is_for_daemons(self) -> bool {
        Self::FOR_DAEMONS.contains(&self)
    }

    /// The ports that a built-in node of this kind can open.
    pub fn built_in(kind: Kind) -> &'static [Self] {
        match kind {
            Kind::Bitcoin => {
                &[Self::Rpc, Self::Esplora, Self::Electrum, Self::ZmqBlock, Self::ZmqTx]
            }
            Kind::Lightning => &[Self::Rest, Self::Grpc, Self::P2p, Self::Nwc],
            Kind::Tap => &[],
        }
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Where a node listens, and whom it dials outside its network.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredPorts", into = "StoredPorts")]
pub struct Ports {
    /// The number of each port.
    pub numbers: BTreeMap<Protocol, NonZeroU16>,
    /// The ports of a daemon whose numbers the user has fixed. It does not start without them.
    pub pinned: BTreeSet<Protocol>,
    /// The password of the built-in chain's JSON-RPC ports.
    pub rpc_password: Option<String>,
    /// The outside nodes that it stays connected to, by public key.
    pub peers: BTreeMap<String, SocketAddr>,
    /// What a built-in Lightning node has while its ports for apps are open.
    pub apps: Option<AppAccess>,
}

/// What apps' access to a built-in Lightning node rests on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AppAccess {
    /// The source of its macaroons and its Nostr keys.
    pub secret: Secret,
    /// The node's public key, for its record, which is made without the engine.
    pub pubkey: String,
}

/// A random value from which a node's credentials derive. It is never shown.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Secret(String);

impl Secret {
    /// A new secret, from the operating system.
    pub fn random() -> Result<Self, ToolError> {
        random::hex::<32>().map(Self)
    }

    /// The key for one purpose, such as `macaroons`. It tells nothing of those for others.
    pub fn derive(&self, purpose: &str) -> [u8; 32] {
        Sha256::digest(format!("{purpose}:{}", self.0)).into()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret(..)")
    }
}

/// [`Ports`] as it is saved. The numbers of a built-in node's ports for apps and for ZMQ are kept
/// apart, in fields that an earlier release skips: it would refuse the names that it does not know,
/// and serve JSON-RPC on the others.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredPorts {
    numbers: BTreeMap<Protocol, NonZeroU16>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pinned: BTreeSet<Protocol>,
    rpc_password: Option<String>,
    peers: BTreeMap<String, SocketAddr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    apps: Option<AppAccess>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    app_numbers: BTreeMap<Protocol, NonZeroU16>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    zmq_numbers: BTreeMap<Protocol, NonZeroU16>,
}

impl From<Ports> for StoredPorts {
    fn from(Ports { numbers, pinned, rpc_password, peers, apps }: Ports) -> Self {
        let (app_numbers, numbers): (_, BTreeMap<_, _>) = (numbers.into_iter())
            .partition(|(protocol, _)| apps.is_some() && Protocol::FOR_APPS.contains(protocol));
        // Only a built-in bitcoin node has a password here.
        let (zmq_numbers, numbers) = (numbers.into_iter())
            .partition(|(protocol, _)| rpc_password.is_some() && Protocol::ZMQ.contains(protocol));
        Self { numbers, pinned, rpc_password, peers, apps, app_numbers, zmq_numbers }
    }
}

impl From<StoredPorts> for Ports {
    fn from(stored: StoredPorts) -> Self {
        let StoredPorts {
            mut numbers,
            pinned,
            rpc_password,
            peers,
            apps,
            app_numbers,
            zmq_numbers,
        } = stored;
        numbers.extend(app_numbers.into_iter().chain(zmq_numbers));
        Self { numbers, pinned, rpc_password, peers, apps }
    }
}

impl Ports {
    /// Whether it has no port, password or outside peer.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Closes all but what the network's daemons rely on.
    pub fn close(&mut self) {
        self.numbers.retain(|protocol, _| protocol.is_for_daemons());
        self.rpc_password.take_if(|_| self.numbers.is_empty());
        self.peers.clear();
        self.apps = None;
    }
}
