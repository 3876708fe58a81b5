//! A node as records under `node/SLOT/`: `wallet`, `manager`, `unswept`, `faults`, `event/N`,
//! `invoice/N`, `forward/N`, `label/TXID`, and for each channel `channel/POINT` and `monitor/ID`
//! with the later `update/ID/NUMBER`s. A version that does not know a kind of record passes over it.

use std::collections::HashSet;
use std::ops::Deref;
use std::sync::Arc;

use bitcoin::BlockHash;
use lightning::chain::BestBlock;
use lightning::chain::channelmonitor::ChannelMonitorUpdate;
use lightning::ln::channelmanager::ChannelManagerReadArgs;
use lightning::ln::types::ChannelId;
use lightning::util::ser::{Readable, ReadableArgs};

use super::components::{self, Manager, Monitor, Watcher};
use super::forwards::Forwards;
use super::history::History;
use super::invoices::Invoices;
use super::monitor_log::Unsaved;
use super::saved_map::SavedMap;
use super::watchlist::Watchlist;
use super::{Components, Faults, Node, Shared, Summary};
use crate::Error;
use crate::chain::Chain;
use crate::gossip::Gossip;
use crate::records::{Change, Record, Records, Slot, encoded};
use crate::wallet::Wallet;

const CHANNEL_FOLDER: &str = "channel";
const LABEL_FOLDER: &str = "label";

impl Node {
    pub(crate) fn key_prefix(slot: Slot) -> String {
        format!("node/{slot}/")
    }

    /// Saves what is quick to write, and says whether [`save_channels`](Self::save_channels) is due.
    pub(crate) fn save_notes(&mut self, slot: Slot, changes: &mut Vec<Change>) -> bool {
        self.wallet.save(|| Self::key_prefix(slot) + "wallet", changes);
        self.invoices.save(|| Self::key_prefix(slot), changes);
        if std::mem::take(&mut self.faults.is_unsaved) {
            changes.push(Change::json(Self::key_prefix(slot) + "faults", &self.faults));
        }
        let is_unsaved = std::mem::take(&mut self.is_unsaved) | std::mem::take(&mut self.was_woken);
        self.manager.get_and_clear_needs_persistence()
            || is_unsaved
            || !self.components.monitor_log.is_empty()
    }

    /// Saves the manager and the monitors, always together: a manager that is older than its
    /// monitors closes their channels on being read.
    pub(crate) fn save_channels(&mut self, slot: Slot, gossip: &Gossip) -> Vec<Change> {
        let mut saved = Vec::new();
        let changes = &mut saved;
        let prefix = Self::key_prefix(slot);
        let open = self.manager.list_channels();
        let summary = self.summary(&open, gossip);
        self.was_quiet = summary.is_quiet();
        self.is_ahead_of_records = false;
        let mut manager = encoded(&*self.manager);
        summary.append_to(&mut manager);
        changes.push(Change::Put(format!("{prefix}manager"), manager));
        let unswept = self.unswept.iter().flat_map(encoded).collect();
        changes.push(Change::Put(format!("{prefix}unswept"), unswept));
        self.history.save(&prefix, changes);
        self.forwards.save(&prefix, changes);
        self.channel_records.save(&prefix, CHANNEL_FOLDER, changes);
        self.labels.save(&prefix, LABEL_FOLDER, changes);
        let open: HashSet<_> = open.iter().map(|channel| channel.channel_id).collect();
        for (id, mut unsaved) in self.components.monitor_log.take() {
            // A closed channel's updates depend on the blocks between them, so cannot be replayed.
            unsaved.needs_rewrite |= !open.contains(&id);
            self.save_monitor(&prefix, id, unsaved, changes);
        }
        saved
    }

    /// Forgets that it was woken. It is still saved if it has had an event or a monitor has
    /// changed, and LDK recovers from a manager that lags in anything else.
    pub(crate) fn discard_reconnections(&mut self) {
        self.is_ahead_of_records |= std::mem::take(&mut self.was_woken);
        self.manager.get_and_clear_needs_persistence();
    }

    /// Connects the blocks that an idle node has missed. That is not worth saving, as it is done
    /// again whenever the node is read.
    pub(crate) fn catch_up_unsaved(&mut self, chain: &Chain) {
        self.is_ahead_of_records = self.height() < chain.height();
        self.catch_up(chain);
        self.components.monitor_log.take();
        self.discard_reconnections();
        self.was_quiet = true;
    }

    /// Has the last block that it saw saved, since it is to see no more.
    pub(crate) fn require_saved_height(&mut self) {
        self.is_unsaved |= self.is_ahead_of_records;
    }

    fn save_monitor(
        &mut self,
        prefix: &str,
        id: ChannelId,
        unsaved: Unsaved,
        changes: &mut Vec<Change>,
    ) {
        let allowance = self.update_allowance.entry(id).or_default();
        let size: usize = unsaved.updates.iter().map(|(_, update)| update.len()).sum();
        if !unsaved.needs_rewrite && size <= *allowance {
            *allowance -= size;
            changes.extend(unsaved.updates.into_iter().map(|(number, update)| {
                Change::Put(format!("{prefix}update/{id}/{number:020}"), update)
            }));
        } else if let Ok(monitor) = self.components.monitors.get_monitor(id) {
            let whole = encoded(&*monitor);
            *allowance = whole.len();
            changes.push(Change::RemovePrefix(format!("{prefix}update/{id}/")));
            changes.push(Change::Put(format!("{prefix}monitor/{id}"), whole));
        }
    }

    /// The saved node, stopped.
    pub(crate) fn restore(
        slot: Slot,
        records: &Records,
        chain: &Chain,
        shared: &Shared,
    ) -> Result<Self, Error> {
        let prefix = Self::key_prefix(slot);
        let find = |name: &str| Record::find(records, &format!("{prefix}{name}"));
        let wallet = Wallet::restore(find("wallet")?)?;
        let components = Components::new(&wallet, shared);

        let monitor_prefix = format!("{prefix}monitor/");
        let mut monitors = Vec::new();
        for (id, record) in Record::under(records, &monitor_prefix) {
            let update_prefix = format!("{prefix}update/{id}/");
            let updates = Record::under(records, &update_prefix).map(|(_, update)| update);
            let monitor = components.read_monitor(record, updates)?;
            require_on_chain(record, monitor.current_best_block(), chain)?;
            monitors.push((record, monitor));
        }

        let record = find("manager")?;
        let manager =
            components.read_manager(record, monitors.iter().map(|(_, monitor)| monitor))?;
        let seen = manager.current_best_block();
        require_on_chain(record, seen, chain)?;
        // A network trusts the summary until it reads the node, so an import must not let a false
        // one in.
        let identity = (manager.get_our_node_id(), seen.height);
        if Summary::find(slot, records).is_some_and(|it| (it.id, it.height) != identity) {
            return Err(record.damaged("its summary has another key or height"));
        }
        for (record, monitor) in monitors {
            components.advance_monitor(&monitor, chain, seen.height);
            (components.monitors.load_existing_monitor(monitor.channel_id(), monitor))
                .map_err(|()| record.damaged("its channel is saved twice"))?;
        }

        let record = find("unswept")?;
        let mut rest = record.bytes;
        let mut unswept = Vec::new();
        while !rest.is_empty() {
            unswept.push(Readable::read(&mut rest).map_err(|cause| record.damaged(cause))?);
        }
        Ok(Self {
            unswept,
            was_read: true,
            history: History::restore(&prefix, records)?,
            invoices: Invoices::restore(&prefix, records)?,
            faults: Faults::restore(slot, records)?,
            forwards: Forwards::restore(&prefix, records)?,
            channel_records: SavedMap::restore(&prefix, CHANNEL_FOLDER, records)?,
            labels: SavedMap::restore(&prefix, LABEL_FOLDER, records)?,
            ..Self::assemble(wallet, components, manager, shared)
        })
    }

    /// Replaces its manager with a copy, as a restart does. It must have no connections.
    pub(crate) fn reread_manager(&mut self, shared: &Shared) -> Result<(), Error> {
        let record = Record { key: "manager", bytes: &encoded(&*self.manager) };
        let all = &self.components.monitors;
        let ids = all.list_monitors().into_iter();
        let monitors: Vec<_> = ids.filter_map(|id| all.get_monitor(id).ok()).collect();
        let manager = self.components.read_manager(record, monitors.iter().map(Deref::deref))?;
        self.manager = Arc::new(manager);
        self.peers = self.components.peers(&self.manager, shared);
        self.is_unsaved = true;
        Ok(())
    }
}

impl Components {
    fn read_monitor<'a>(
        &self,
        record: Record<'_>,
        updates: impl Iterator<Item = Record<'a>>,
    ) -> Result<Monitor, Error> {
        let keys = (&*self.keys.manager, &*self.keys);
        let (_, monitor) = <(BlockHash, Monitor)>::read(&mut &*record.bytes, keys)
            .map_err(|cause| record.damaged(cause))?;
        for record in updates {
            let update = ChannelMonitorUpdate::read(&mut &*record.bytes)
                .map_err(|cause| record.damaged(cause))?;
            // LDK panics on an update out of order.
            if monitor.get_latest_update_id().checked_add(1) != Some(update.update_id) {
                return Err(record.damaged("the update before it is missing"));
            }
            (monitor.update_monitor(&update, &self.broadcasts, &self.fees, &self.log))
                .map_err(|()| record.damaged("it does not fit its channel"))?;
        }
        Ok(monitor)
    }

    fn read_manager<'a>(
        &self,
        record: Record<'_>,
        monitors: impl Iterator<Item = &'a Monitor>,
    ) -> Result<Manager, Error> {
        let arguments = ChannelManagerReadArgs::new(
            self.keys.manager.clone(),
            self.keys.manager.clone(),
            self.keys.clone(),
            self.fees.clone(),
            Arc::new(Watcher(self.monitors.clone())),
            self.broadcasts.clone(),
            self.routers.clone(),
            self.routers.clone(),
            self.log.clone(),
            components::settings(),
            monitors.collect(),
        );
        let read = <(BlockHash, Manager)>::read(&mut &*record.bytes, arguments);
        read.map(|(_, manager)| manager).map_err(|cause| record.damaged(cause))
    }

    /// Connects blocks to a monitor up to `height`. An open channel's monitor is not saved for
    /// every block, so it may lag its manager.
    fn advance_monitor(&self, monitor: &Monitor, chain: &Chain, height: u32) {
        let missed = chain.blocks_after(monitor.current_best_block().height).iter();
        let broadcasts = &*self.broadcasts;
        let fees = &*self.fees;
        let log = &self.log;
        for block in missed.take_while(|block| block.height <= height) {
            let watchlist = Watchlist::default();
            if block.has_transfers() {
                monitor.load_outputs_to_watch(&&watchlist, log);
            }
            let txs = watchlist.relevant_transactions(block, chain);
            if !txs.is_empty() {
                monitor.transactions_confirmed(
                    &block.header,
                    &txs,
                    block.height,
                    broadcasts,
                    fees,
                    log,
                );
            }
            if block.height == height {
                monitor.best_block_updated(&block.header, height, broadcasts, fees, log);
            }
        }
    }
}

fn require_on_chain(record: Record<'_>, seen: BestBlock, chain: &Chain) -> Result<(), Error> {
    match chain.block(seen.height) {
        Some(block) if block.hash == seen.block_hash => Ok(()),
        _ => Err(record.damaged("it has seen a block that the chain lacks")),
    }
}
