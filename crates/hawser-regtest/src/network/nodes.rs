//! A network's nodes. One that was saved stays as its records until a call first needs it.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use bitcoin::secp256k1::PublicKey;
use lightning::routing::gossip::NodeId;

use crate::chain::Chain;
use crate::node::{Faults, Node, Shared, Summary};
use crate::records::{Record, Records, Slot};
use crate::wallet::Wallet;
use crate::{Error, parallel};

/// What a caller has switched on for a node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Status {
    pub(super) is_running: bool,
    pub(super) has_chain_access: bool,
}

impl Status {
    pub(super) fn follows_chain(self) -> bool {
        self.is_running && self.has_chain_access
    }
}

/// One node, whether or not it has been read.
pub(super) struct Member {
    slot: Slot,
    pub(super) id: PublicKey,
    pub(super) name: String,
    status: Status,
    /// Whether it was started without connecting it to its peers. See [`links`](super::links).
    pub(super) defers_links: bool,
    saved: Option<Saved>,
    node: OnceLock<Result<Box<Node>, Error>>,
}

/// What a node is read from.
struct Saved {
    summary: Summary,
    records: Records,
    /// Its wallet alone, which is much quicker to read.
    wallet: OnceLock<Option<Box<Wallet>>>,
}

impl Member {
    pub(super) fn new(slot: Slot, node: Node) -> Self {
        Self {
            slot,
            id: node.id,
            name: node.name().to_owned(),
            status: Status { is_running: node.is_running, has_chain_access: node.has_chain_access },
            defers_links: false,
            saved: None,
            node: OnceLock::from(Ok(Box::new(node))),
        }
    }

    /// The stopped node that has these records. It is read at once only if it has no summary.
    pub(super) fn saved(
        slot: Slot,
        records: Records,
        chain: &Chain,
        shared: &Shared,
    ) -> Result<Self, Error> {
        let Some(summary) = Summary::find(slot, &records) else {
            return Ok(Self::new(slot, Node::restore(slot, &records, chain, shared)?));
        };
        Ok(Self {
            slot,
            id: summary.id,
            name: Wallet::owner_in(wallet_record(slot, &records)?)?,
            status: Status { is_running: false, has_chain_access: true },
            defers_links: false,
            saved: Some(Saved { summary, records, wallet: OnceLock::new() }),
            node: OnceLock::new(),
        })
    }

    pub(super) fn slot(&self) -> Slot {
        self.slot
    }

    pub(super) fn status(&self) -> Status {
        self.status
    }

    pub(super) fn set_status(&mut self, status: Status) {
        self.status = status;
        if let Some(node) = self.in_memory_mut() {
            node.is_running = status.is_running;
            node.has_chain_access = status.has_chain_access;
        }
    }

    /// Its summary, for as long as it has not been read.
    pub(super) fn unread(&self) -> Option<&Summary> {
        self.saved.as_ref().filter(|_| self.node.get().is_none()).map(|saved| &saved.summary)
    }

    /// The node, if it has been read.
    pub(super) fn in_memory(&self) -> Option<&Node> {
        self.node.get()?.as_deref().ok()
    }

    /// As [`in_memory`](Self::in_memory). It also frees the records that the node was read from.
    pub(super) fn in_memory_mut(&mut self) -> Option<&mut Node> {
        let node = self.node.get_mut()?.as_deref_mut().ok()?;
        self.saved = None;
        Some(node)
    }

    /// Its wallet, for which the rest of the node is not read.
    pub(super) fn wallet(&self) -> Option<&Wallet> {
        self.in_memory().map(|node| &node.wallet).or_else(|| {
            let saved = self.saved.as_ref()?;
            let read = || wallet_record(self.slot, &saved.records).and_then(Wallet::restore);
            saved.wallet.get_or_init(|| read().ok().map(Box::new)).as_deref()
        })
    }

    /// Its payment faults, for which the rest of the node is not read.
    pub(super) fn faults(&self) -> Option<Cow<'_, Faults>> {
        self.in_memory().map(|node| Cow::Borrowed(&node.faults)).or_else(|| {
            Faults::restore(self.slot, &self.saved.as_ref()?.records).ok().map(Cow::Owned)
        })
    }

    /// Its summary, if it has not been read and reading it would show nothing new.
    pub(super) fn idle_summary(&self, chain: &Chain) -> Option<&Summary> {
        self.unread().filter(|summary| summary.is_idle(chain))
    }

    fn read(&self, chain: &Chain, shared: &Shared) -> Result<&Node, Error> {
        let read = || {
            let saved = self.saved.as_ref().ok_or_else(|| Error::UnknownNode(self.name.clone()))?;
            let mut node = Node::restore(self.slot, &saved.records, chain, shared)?;
            node.is_running = self.status.is_running;
            node.has_chain_access = self.status.has_chain_access;
            // One that has work to do is shown its blocks by the event loop.
            if node.follows_chain() && saved.summary.is_idle(chain) {
                node.catch_up_unsaved(chain);
            }
            Ok(Box::new(node))
        };
        self.node.get_or_init(read).as_deref().map_err(Error::clone)
    }
}

fn wallet_record(slot: Slot, records: &Records) -> Result<Record<'_>, Error> {
    Record::find(records, &(Node::key_prefix(slot) + "wallet"))
}

/// The nodes by slot, name and key. A method that takes the chain reads the nodes that it names.
pub(super) struct Nodes {
    members: BTreeMap<Slot, Member>,
    slots_by_id: HashMap<NodeId, Slot>,
    slots_by_name: HashMap<String, Slot>,
    shared: Shared,
}

impl Nodes {
    pub(super) fn new(shared: Shared) -> Self {
        let (slots_by_id, slots_by_name) = Default::default();
        Self { members: BTreeMap::new(), slots_by_id, slots_by_name, shared }
    }

    pub(super) fn next_slot(&self) -> Slot {
        super::next_slot(&self.members)
    }

    pub(super) fn insert(&mut self, member: Member) {
        self.slots_by_id.insert(NodeId::from_pubkey(&member.id), member.slot);
        self.slots_by_name.insert(member.name.clone(), member.slot);
        self.members.insert(member.slot, member);
    }

    pub(super) fn remove(&mut self, slot: Slot) -> Option<Member> {
        let member = self.members.remove(&slot)?;
        self.slots_by_id.remove(&NodeId::from_pubkey(&member.id));
        self.slots_by_name.remove(&member.name);
        Some(member)
    }

    pub(super) fn members(&self) -> impl Iterator<Item = &Member> {
        self.members.values()
    }

    pub(super) fn member(&self, slot: Slot) -> Option<&Member> {
        self.members.get(&slot)
    }

    pub(super) fn member_mut(&mut self, slot: Slot) -> Option<&mut Member> {
        self.members.get_mut(&slot)
    }

    pub(super) fn named(&self, name: &str) -> Option<&Member> {
        self.member(*self.slots_by_name.get(name)?)
    }

    pub(super) fn with_key(&self, key: &PublicKey) -> Option<&Member> {
        self.with_id(&NodeId::from_pubkey(key))
    }

    pub(super) fn with_id(&self, id: &NodeId) -> Option<&Member> {
        self.member(*self.slots_by_id.get(id)?)
    }

    /// The node in `slot`, if it has been read.
    pub(super) fn get(&self, slot: &Slot) -> Option<&Node> {
        self.members.get(slot)?.in_memory()
    }

    pub(super) fn get_mut(&mut self, slot: &Slot) -> Option<&mut Node> {
        self.members.get_mut(slot)?.in_memory_mut()
    }

    /// The nodes that have been read.
    pub(super) fn in_memory(&self) -> impl Iterator<Item = (Slot, &Node)> {
        self.members.values().filter_map(|member| Some((member.slot, member.in_memory()?)))
    }

    pub(super) fn in_memory_mut(&mut self) -> impl Iterator<Item = (Slot, &mut Node)> {
        self.members.values_mut().filter_map(|member| Some((member.slot, member.in_memory_mut()?)))
    }

    /// Every node's wallet. Those that have not been read are quicker to read together.
    pub(super) fn wallets(&self) -> impl Iterator<Item = &Wallet> {
        let unread = self.members().filter(|member| member.unread().is_some());
        parallel::map(unread.collect(), Member::wallet);
        self.members().filter_map(Member::wallet)
    }

    pub(super) fn read<'a>(&self, member: &'a Member, chain: &Chain) -> Result<&'a Node, Error> {
        member.read(chain, &self.shared)
    }

    /// Reads several nodes at once. One that is damaged says so when it is asked for by name.
    pub(super) fn read_all<'a>(&self, members: impl Iterator<Item = &'a Member>, chain: &Chain) {
        let unread = members.filter(|member| member.unread().is_some()).collect();
        parallel::map(unread, |member| self.read(member, chain).is_ok());
    }

    /// Has nodes that are in memory work on their items, all nodes at once and each on its own in
    /// order. Gives the results in the items' order.
    pub(super) fn each<Item: Send, T: Send>(
        &mut self,
        items: impl IntoIterator<Item = (Slot, Item)>,
        work: impl Fn(&mut Node, Item) -> T + Send + Sync,
    ) -> Vec<(Slot, T)> {
        let mut by_slot: BTreeMap<Slot, Vec<(usize, Item)>> = BTreeMap::new();
        for (position, (slot, item)) in items.into_iter().enumerate() {
            by_slot.entry(slot).or_default().push((position, item));
        }
        // Taken out of the map, which could lend several only by visiting them all.
        let taken = by_slot.into_iter();
        let taken = taken.filter_map(|(slot, items)| Some((self.members.remove(&slot)?, items)));
        let done = parallel::map(taken.collect(), |(mut member, items)| {
            let slot = member.slot;
            let mut results = Vec::new();
            if let Some(node) = member.in_memory_mut() {
                results.extend(items.into_iter().map(|(at, item)| (at, slot, work(node, item))));
            }
            (member, results)
        });
        let mut all = Vec::new();
        for (member, results) in done {
            self.members.insert(member.slot, member);
            all.extend(results);
        }
        all.sort_by_key(|(position, ..)| *position);
        all.into_iter().map(|(_, slot, result)| (slot, result)).collect()
    }
}
