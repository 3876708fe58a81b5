//! A node's forwarding history.

use std::collections::HashMap;

use bitcoin::OutPoint;
use bitcoin::secp256k1::PublicKey;

use crate::node::{Forward, Node};
use crate::{Error, Network};

/// A channel that a node has or once had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownChannel {
    pub peer: PublicKey,
    /// Its short channel id, or while a zero-conf channel is not in a block its alias.
    pub id: Option<u64>,
}

#[doc(hidden)]
impl Network {
    /// Every settled payment that a running node has forwarded, oldest first.
    pub fn forwards(&self, node: &str) -> Result<&[Forward], Error> {
        Ok(&self.running_node(node)?.1.forwards.all)
    }

    /// Every channel that a node has had, by its channel point.
    pub fn known_channels(&self, node: &str) -> Result<HashMap<OutPoint, KnownChannel>, Error> {
        let (_, node) = self.node(node)?;
        let known = node.funded_channels().into_iter().map(|channel| {
            let id = self.id_or_alias(node, &channel.point);
            (channel.point, KnownChannel { peer: channel.peer, id })
        });
        Ok(known.collect())
    }

    pub(in crate::network) fn id_or_alias(&self, node: &Node, point: &OutPoint) -> Option<u64> {
        self.short_id(point).or_else(|| node.channel_records.get(point)?.alias)
    }
}
