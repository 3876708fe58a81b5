//! What the caller reports of outside nodes: their names, whether they run, and their channels.

use std::collections::{HashMap, HashSet};

use bitcoin::OutPoint;
use bitcoin::secp256k1::PublicKey;

use super::parse_key;
use crate::network::channels::parse_point;
use crate::{Error, Network};

/// An outside node that the caller has a name for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutsideNode {
    /// Its name. A node of the network that has the same name hides it.
    pub name: String,
    /// Its public key, in hex.
    pub pubkey: String,
    /// Whether it is running.
    pub is_running: bool,
}

/// A channel of an outside node, as that node sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutsideChannel {
    /// The funding output, as `txid:index`.
    pub point: String,
    /// Its short channel id, once its funding is confirmed.
    pub short_id: Option<u64>,
    /// The other end's public key, in hex.
    pub peer_pubkey: String,
    /// The amount it was funded with.
    pub capacity_sats: u64,
    /// The outside node's share.
    pub balance_msat: u64,
    /// The most that the outside node can send through it now.
    pub spendable_msat: u64,
    /// Whether it can carry a payment now.
    pub is_active: bool,
    /// Whether it is kept out of gossip.
    pub is_private: bool,
}

/// An [`OutsideChannel`] with its point and its peer parsed.
pub(in crate::network) struct ReportedChannel {
    pub(in crate::network) point: OutPoint,
    pub(in crate::network) peer: PublicKey,
    pub(in crate::network) details: OutsideChannel,
}

/// The registry of outside nodes.
#[derive(Default)]
pub(in crate::network) struct OutsideNodes {
    by_key: HashMap<PublicKey, OutsideNode>,
    keys_by_name: HashMap<String, PublicKey>,
    /// Each node's channels, as last reported.
    pub(in crate::network) channels: HashMap<PublicKey, Vec<ReportedChannel>>,
    /// The funding of every channel ever reported, kept so that its close is recognised.
    pub(in crate::network) fundings: HashSet<OutPoint>,
}

impl OutsideNodes {
    pub(in crate::network) fn name(&self, key: &PublicKey) -> Option<&str> {
        self.by_key.get(key).map(|node| node.name.as_str())
    }

    pub(in crate::network) fn first_name(&self) -> Option<&String> {
        self.keys_by_name.keys().min()
    }

    pub(in crate::network) fn key(&self, name: &str) -> Option<PublicKey> {
        self.keys_by_name.get(name).copied()
    }

    pub(in crate::network) fn is_stopped(&self, key: &PublicKey) -> bool {
        self.by_key.get(key).is_some_and(|node| !node.is_running)
    }
}

#[doc(hidden)]
impl Network {
    /// Replaces the list of named outside nodes. Results and errors then use these names, and so
    /// can a keysend, `via` and `set_link`. The channels of a node that is left out are forgotten.
    pub fn set_outside_nodes(&mut self, nodes: Vec<OutsideNode>) -> Result<(), Error> {
        let parsed = nodes.into_iter().map(|node| Ok((parse_key(&node.pubkey)?, node)));
        let by_key: HashMap<_, _> = parsed.collect::<Result<_, Error>>()?;
        let registry = &mut self.outside.nodes;
        registry.channels.retain(|key, _| by_key.contains_key(key));
        registry.keys_by_name =
            by_key.iter().map(|(key, node)| (node.name.clone(), *key)).collect();
        registry.by_key = by_key;
        Ok(())
    }

    /// Replaces the list of an outside node's channels. Routes are planned on these balances, so
    /// call it before a payment. A node whose channels were never given is known by gossip alone.
    pub fn set_outside_channels(
        &mut self,
        pubkey: &str,
        channels: Vec<OutsideChannel>,
    ) -> Result<(), Error> {
        let key = self.outside_key(pubkey)?;
        let parsed = channels.into_iter().map(|details| {
            let point = parse_point(&details.point)?;
            Ok(ReportedChannel { point, peer: parse_key(&details.peer_pubkey)?, details })
        });
        let channels: Vec<_> = parsed.collect::<Result<_, Error>>()?;
        self.outside.nodes.fundings.extend(channels.iter().map(|channel| channel.point));
        self.outside.nodes.channels.insert(key, channels);
        Ok(())
    }

    /// Checks that `key` could be that of an outside node.
    pub fn check_outside_key(&self, key: &str) -> Result<(), Error> {
        self.outside_key(key).map(drop)
    }

    /// The key of an outside node that is given by name or by key.
    pub(super) fn outside_key(&self, name_or_key: &str) -> Result<PublicKey, Error> {
        let key = self.outside.nodes.key(name_or_key).map_or_else(|| parse_key(name_or_key), Ok)?;
        match self.node_with_key(&key) {
            Some((_, node)) => Err(Error::InvalidInput(format!(
                "That is the key of {}, a node of this network. Use its name.",
                node.name()
            ))),
            None => Ok(key),
        }
    }
}
