//! How a node meets outside software. This belongs to one network on one machine, so no copy of
//! the network has it.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::num::NonZeroU16;

use serde::{Deserialize, Serialize};

use super::Kind;

pub(crate) const RPC_USER: &str = "hawser";

/// Named as in a node's `ports`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Protocol {
    Rpc,
    Esplora,
    Electrum,
    P2p,
}

impl Protocol {
    pub(crate) fn spoken_by(self) -> Kind {
        if self == Self::P2p { Kind::Lightning } else { Kind::Bitcoin }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ports {
    pub(crate) numbers: BTreeMap<Protocol, NonZeroU16>,
    pub(crate) rpc_password: Option<String>,
    /// The outside nodes that it stays connected to, by public key.
    pub(crate) peers: BTreeMap<String, SocketAddr>,
}

impl Ports {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
