//! Saving a network piece by piece, and reading it back.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Network;
use super::channels::{ChannelTerms, TERMS_PREFIX};
use super::detail::Peerings;
use super::failures::Faults;
use super::nodes::Member;
use super::payment::Ledger;
use crate::chain::{Chain, Scripts};
use crate::clock::{LATEST_TIME, NetworkClock};
use crate::gossip::Gossip;
use crate::node::Node;
use crate::records::{Change, Record, Records, Slot};
use crate::seed::WalletSecrets;
use crate::wallet::Wallet;
use crate::{Clock, Error, SystemClock, parallel};

/// The format of a network that has no seed, time offset, invoice, payment fault or served wallet.
pub(super) const FIRST_FORMAT: u32 = 1;
/// The format of one that has any. A version that knows of none would ignore them.
const LATEST_FORMAT: u32 = 2;
pub(super) const FORMAT_KEY: &str = "format";
const TIME_OFFSET_KEY: &str = "time-offset";
const MOCK_TIME_KEY: &str = "mock-time";
const NODES_SAVED_AT_ONCE: usize = 64;

pub(super) fn miner_prefix(slot: Slot) -> String {
    format!("miner/{slot}/")
}

impl Network {
    /// Everything that changed since the last call, or since the network was made or restored.
    ///
    /// Apply the changes in order, and all of them or none: a node restored to an older state
    /// than its peer would have to close their channel.
    pub fn take_changes(&mut self) -> Vec<Change> {
        self.drain_changes().collect()
    }

    /// As [`take_changes`](Self::take_changes), but nodes are written out a few at a time, so that a
    /// large network is not in memory twice. Every change must be taken from it.
    #[doc(hidden)]
    pub fn drain_changes(&mut self) -> impl Iterator<Item = Change> {
        let mut of_chain = Vec::new();
        self.chain.save(&mut of_chain);
        let of_served_wallets = self.save_served_wallets(!of_chain.is_empty());
        let mut changes = std::mem::take(&mut self.unsaved);
        changes.extend(of_chain.into_iter().chain(of_served_wallets));
        self.shared.gossip.save(&mut changes);
        self.ledger.save(&mut changes);
        self.secrets.save(&mut changes);
        self.faults.save(&mut changes);
        for (slot, wallet) in &mut self.miners {
            wallet.save(|| miner_prefix(*slot) + "wallet", &mut changes);
        }
        let mut changed = Vec::new();
        for (slot, node) in self.nodes.in_memory_mut() {
            changed.extend(node.save_notes(slot, &mut changes).then_some((slot, node)));
        }
        let gossip = &self.shared.gossip;
        let mut changed = changed.into_iter();
        let saved = std::iter::from_fn(move || {
            let some: Vec<_> = changed.by_ref().take(NODES_SAVED_AT_ONCE).collect();
            (!some.is_empty())
                .then(|| parallel::map(some, |(slot, node)| node.save_channels(slot, gossip)))
        });
        changes.into_iter().chain(saved.flatten().flatten())
    }

    fn save_served_wallets(&mut self, has_chain_changed: bool) -> Vec<Change> {
        let now = self.now();
        let mut changes = Vec::new();
        for (slot, wallet) in &mut self.miners {
            if has_chain_changed {
                wallet.follow_chain(&self.chain, now);
            }
            wallet.save_served(&miner_prefix(*slot), &mut changes);
        }
        if !changes.is_empty() {
            self.require_latest_format();
        }
        changes
    }

    /// The wallet of the miner in `slot`, with those that its node serves.
    pub(super) fn saved_miner(&self, slot: Slot, records: &Records) -> Result<Wallet, Error> {
        let prefix = miner_prefix(slot);
        let mut wallet = Wallet::restore(Record::find(records, &format!("{prefix}wallet"))?)?;
        wallet.restore_served(records, &prefix, &self.chain)?;
        Ok(wallet)
    }

    /// The network that `records` describe, with every node stopped.
    pub fn restore(records: &Records) -> Result<Self, Error> {
        Self::restore_with_clock(records, SystemClock)
    }

    /// As [`restore`](Self::restore), on another clock than the system's. The seed, and what
    /// [`advance_time`](Self::advance_time) has added, are among the records.
    pub fn restore_with_clock(
        records: &Records,
        clock: impl Clock + 'static,
    ) -> Result<Self, Error> {
        let mut network = Self::restore_without_nodes(records, Arc::new(clock), Scripts::Verify)?;
        let slots = wallet_records(records, "node/")?.into_iter().map(|(slot, _)| slot).collect();
        let members = parallel::map(slots, |slot| {
            Ok(Member::new(slot, Node::restore(slot, records, &network.chain, &network.shared)?))
        });
        network.add_members(members.into_iter().collect::<Result<_, Error>>()?)?;
        network.migrate_holds(records)?;
        Ok(network)
    }

    /// As [`restore`](Self::restore), for records that are known to be as they were saved. No
    /// script is run again, and a node is read only when a call first needs it.
    #[doc(hidden)]
    pub fn open(mut records: Records) -> Result<Self, Error> {
        let mut network =
            Self::restore_without_nodes(&records, Arc::new(SystemClock), Scripts::Trust)?;
        let slots = wallet_records(&records, "node/")?.into_iter().map(|(slot, _)| slot);
        let mut by_slot: BTreeMap<Slot, Vec<_>> = slots.map(|slot| (slot, Vec::new())).collect();
        // The keys from "node/" on, less those from "node0" on, are the nodes'.
        let mut of_nodes = records.split_off("node/");
        drop(of_nodes.split_off("node0"));
        for (key, value) in of_nodes {
            let slot = key.split('/').nth(1).and_then(|slot| slot.parse().ok());
            if let Some(own) = slot.and_then(|slot: Slot| by_slot.get_mut(&slot)) {
                own.push((key, value));
            }
        }
        let nodes = by_slot.into_iter().map(|(slot, own)| (slot, Records::from_iter(own)));
        network.add_members(network.saved_members(nodes.collect())?)?;
        network.migrate_holds(&records)?;
        if network.has_had_outside_channel {
            network.stop_deferring_links();
        }
        Ok(network)
    }

    /// How many nodes have been made or read, and are no longer just records.
    #[doc(hidden)]
    pub fn nodes_in_memory(&self) -> usize {
        self.nodes.in_memory().count()
    }

    fn restore_without_nodes(
        records: &Records,
        clock: Arc<dyn Clock>,
        scripts: Scripts,
    ) -> Result<Self, Error> {
        let format = read_format(records)?;
        let clock = NetworkClock::new(clock, time_offset(records)?);
        clock.set_mock_time(Record::optional_json(records, MOCK_TIME_KEY)?);
        let chain = Chain::restore(records, clock.clone(), scripts)?;
        let secrets = WalletSecrets::restore(records)?;
        let mut network = Self::assemble(chain, Gossip::restore(records)?, clock, secrets);
        network.ledger = Ledger::restore(records)?;
        network.format = format;
        network.faults = Faults::restore(records)?;
        network.peerings = Peerings::restore(records)?;
        network.share_feerate();
        for (point, record) in Record::under(records, TERMS_PREFIX) {
            let point = point.parse().map_err(|cause| record.damaged(cause))?;
            let terms: ChannelTerms = record.json()?;
            network.has_had_outside_channel |= terms.is_outside;
            network.terms.insert(point, terms);
            network.watch_anchors(point);
        }
        for (slot, record) in wallet_records(records, "miner/")? {
            let wallet = network.saved_miner(slot, records)?;
            network
                .require_unused(&wallet.owner)
                .map_err(|_| record.damaged("its name is taken"))?;
            network.miners.insert(slot, wallet);
        }
        Ok(network)
    }

    /// The stopped nodes that have these records.
    pub(super) fn saved_members(&self, nodes: Vec<(Slot, Records)>) -> Result<Vec<Member>, Error> {
        let read = |(slot, records)| Member::saved(slot, records, &self.chain, &self.shared);
        parallel::map(nodes, read).into_iter().collect()
    }

    fn add_members(&mut self, members: Vec<Member>) -> Result<(), Error> {
        for member in members {
            if self.require_unused(&member.name).is_err() || self.is_own(&member.id) {
                let key = Node::key_prefix(member.slot()) + "wallet";
                return Err(Error::Damaged { key, cause: "its name or its key is taken".into() });
            }
            self.nodes.insert(member);
        }
        Ok(())
    }

    pub(super) fn save_format(&mut self) {
        self.unsaved.push(Change::json(FORMAT_KEY.into(), &self.format));
    }

    /// Keeps older versions from opening the network, which now has something they would ignore.
    pub(super) fn require_latest_format(&mut self) {
        if std::mem::replace(&mut self.format, LATEST_FORMAT) != LATEST_FORMAT {
            self.save_format();
        }
    }

    pub(super) fn save_clock(&mut self) {
        self.unsaved.push(match self.mock_time() {
            Some(time) => Change::json(MOCK_TIME_KEY.into(), &time),
            None => Change::RemovePrefix(MOCK_TIME_KEY.into()),
        });
        self.unsaved.push(Change::json(TIME_OFFSET_KEY.into(), &self.time_offset_seconds()));
        self.require_latest_format();
    }
}

pub(super) fn read_format(records: &Records) -> Result<u32, Error> {
    match Record::find(records, FORMAT_KEY)?.json()? {
        format @ ..=LATEST_FORMAT => Ok(format),
        newer => Err(Error::NewerFormat(newer)),
    }
}

fn time_offset(records: &Records) -> Result<u64, Error> {
    let Ok(record) = Record::find(records, TIME_OFFSET_KEY) else { return Ok(0) };
    match record.json()? {
        seconds @ ..=LATEST_TIME => Ok(seconds),
        _ => Err(record.damaged("it is past the latest time that a block can have")),
    }
}

/// The wallet records under `prefix`, with their slots. Each miner and node has one, which holds
/// its name and its seed.
fn wallet_records<'a>(
    records: &'a Records,
    prefix: &'a str,
) -> Result<Vec<(Slot, Record<'a>)>, Error> {
    Record::under(records, prefix)
        .filter_map(|(rest, record)| Some((rest.strip_suffix("/wallet")?, record)))
        .map(|(slot, record)| match slot.parse() {
            Ok(slot) if slot < Slot::MAX => Ok((slot, record)),
            _ => Err(record.damaged("its number is out of range")),
        })
        .collect()
}
