//! Lightning nodes outside the network, such as a real LND. This is for Hawser's lab, and is no
//! part of the stable interface. Nothing here is saved.

mod channels;
mod connections;
mod nodes;

use std::collections::{HashMap, HashSet};

use bitcoin::secp256k1::PublicKey;

pub use self::channels::{Begun, Opening};
pub use self::connections::{Connection, Outgoing};
use self::nodes::OutsideNodes;
pub(super) use self::nodes::ReportedChannel;
pub use self::nodes::{OutsideChannel, OutsideNode};
use crate::Error;
use crate::gossip::SentTimestamps;
use crate::records::Slot;
use crate::wire::Socket;

/// A network's connections with outside nodes, and what it knows of those nodes.
#[derive(Default)]
pub(super) struct Outside {
    pub(super) nodes: OutsideNodes,
    /// The nodes that had a tick while awaiting a peer's answer, and have received nothing since.
    pub(super) ticked_while_waiting: HashSet<Slot>,
    sockets: HashMap<Connection, Socket>,
    /// The gossip that each outside peer has been sent since it connected.
    sent_gossip: HashMap<PublicKey, SentTimestamps>,
    /// The channels proposed to outside peers, by LDK's user channel id.
    openings: HashMap<u128, Opening>,
}

impl Outside {
    /// The node at the near end of each connection.
    pub(super) fn connected_slots(&self) -> impl Iterator<Item = Slot> {
        self.sockets.values().map(|socket| socket.owner)
    }
}

fn parse_key(text: &str) -> Result<PublicKey, Error> {
    text.parse().map_err(|_| {
        Error::InvalidInput(
            "A node's public key is 66 hex digits, and starts with 02 or 03.".into(),
        )
    })
}
