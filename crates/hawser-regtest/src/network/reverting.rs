//! Going back to earlier records without touching the nodes that are as they were then.

use std::collections::BTreeSet;

use super::Network;
use super::failures::STATE_PREFIX;
use super::payment::Ledger;
use super::saving::{FORMAT_KEY, miner_prefix, read_format};
use crate::Error;
use crate::node::Node;
use crate::records::{Record, Records, Slot};

/// Records that can be put back without the others. The chain and the graph are no part, since
/// every node depends on them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part(Kind);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Node(Slot),
    Miner(Slot),
    Ledger,
    /// The commitment that is kept for a breach, with its key.
    RichestState(String),
    Format,
}

impl Part {
    /// The part that has the record with this key, or all records with this prefix.
    pub fn of(key: &str) -> Option<Self> {
        let mut segments = key.split('/');
        Some(Self(match segments.next()? {
            "node" => Kind::Node(segments.next()?.parse().ok()?),
            "miner" => Kind::Miner(segments.next()?.parse().ok()?),
            FORMAT_KEY => Kind::Format,
            _ if key.starts_with(Ledger::KEY_PREFIX) => Kind::Ledger,
            _ if key.starts_with(STATE_PREFIX) => Kind::RichestState(key.to_owned()),
            _ => return None,
        }))
    }

    /// What the keys of its records start with.
    pub fn prefix(&self) -> String {
        match &self.0 {
            Kind::Node(slot) => Node::key_prefix(*slot),
            Kind::Miner(slot) => miner_prefix(*slot),
            Kind::Ledger => Ledger::KEY_PREFIX.to_owned(),
            Kind::RichestState(key) => key.clone(),
            Kind::Format => FORMAT_KEY.to_owned(),
        }
    }
}

#[doc(hidden)]
impl Network {
    /// Puts `parts` back as they are in `records`, which need hold no others. The network must have
    /// no changes that were not taken. The nodes among the parts are stopped, and read when needed.
    ///
    /// If a node or a miner is not the same in both, or the network deals with outside nodes, this
    /// changes nothing and gives `false`. After an error the network must be dropped.
    pub fn revert(&mut self, parts: &BTreeSet<Part>, records: &Records) -> Result<bool, Error> {
        if self.has_outside_peers() {
            return Ok(false);
        }
        let mut nodes = Vec::new();
        let mut miners = Vec::new();
        for part in parts {
            let wallet = Record::find(records, &(part.prefix() + "wallet"));
            match (&part.0, wallet) {
                (Kind::Node(slot), Ok(_)) => {
                    let prefix = part.prefix();
                    let own = Record::under(records, &prefix);
                    let own = own.map(|(_, it)| (it.key.to_owned(), it.bytes.to_vec()));
                    nodes.push((*slot, own.collect()));
                }
                (Kind::Miner(slot), Ok(_)) => {
                    miners.push((*slot, self.saved_miner(*slot, records)?))
                }
                (Kind::Node(_) | Kind::Miner(_), Err(_)) => return Ok(false),
                _ => {}
            }
        }
        let members = self.saved_members(nodes)?;
        let has_same_nodes = members.iter().all(|new| {
            self.nodes
                .member(new.slot())
                .is_some_and(|old| old.id == new.id && old.name == new.name)
        });
        let has_same_miners = (miners.iter())
            .all(|(slot, new)| self.miners.get(slot).is_some_and(|old| old.is_same_as(new)));
        if !(has_same_nodes && has_same_miners) {
            return Ok(false);
        }

        // Taken out first, so that only their peers hear of the disconnections.
        let old: Vec<_> = members.iter().filter_map(|new| self.nodes.remove(new.slot())).collect();
        old.iter().filter_map(|it| it.in_memory()).for_each(|it| it.peers.disconnect_all_peers());
        self.run_until_idle([]);
        members.into_iter().for_each(|member| self.nodes.insert(member));
        self.miners.extend(miners);
        for Part(kind) in parts {
            match kind {
                Kind::Ledger => self.ledger = Ledger::restore(records)?,
                Kind::RichestState(key) => self.faults.restore_state(key, records)?,
                Kind::Format => self.format = read_format(records)?,
                Kind::Node(_) | Kind::Miner(_) => {}
            }
        }
        Ok(true)
    }

    /// Leaves out of the next changes each node that has only started or reconnected since it was
    /// read or saved. It does that again whenever it is read, and its records stay comparable.
    pub fn discard_reconnections(&mut self) {
        self.nodes.in_memory_mut().for_each(|(_, node)| node.discard_reconnections());
    }
}
