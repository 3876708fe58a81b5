//! Saving a network piece by piece, and reading it back.

use std::sync::Arc;

use super::Network;
use super::channels::TERMS_PREFIX;
use super::detail::Peerings;
use super::failures::Faults;
use super::payment::Ledger;
use crate::chain::Chain;
use crate::clock::{LATEST_TIME, NetworkClock};
use crate::gossip::Gossip;
use crate::node::Node;
use crate::records::{Change, Record, Records, Slot};
use crate::seed::WalletSecrets;
use crate::wallet::Wallet;
use crate::{Clock, Error, SystemClock};

/// The format of a network that has no seed, time offset, invoice or payment fault.
pub(super) const FIRST_FORMAT: u32 = 1;
/// The format of one that has any. A version that knows of none would ignore them.
const LATEST_FORMAT: u32 = 2;
const FORMAT_KEY: &str = "format";
const TIME_OFFSET_KEY: &str = "time-offset";

pub(super) fn miner_prefix(slot: Slot) -> String {
    format!("miner/{slot}/")
}

impl Network {
    /// Everything that changed since the last call, or since the network was made or restored.
    ///
    /// Apply the changes in order, and all of them or none: a node restored to an older state
    /// than its peer would have to close their channel.
    pub fn take_changes(&mut self) -> Vec<Change> {
        let mut changes = std::mem::take(&mut self.unsaved);
        self.chain.save(&mut changes);
        self.shared.gossip.save(&mut changes);
        self.ledger.save(&mut changes);
        self.secrets.save(&mut changes);
        self.faults.save(&mut changes);
        for (slot, wallet) in &mut self.miners {
            wallet.save(|| miner_prefix(*slot) + "wallet", &mut changes);
        }
        for (slot, node) in &mut self.nodes {
            node.save(*slot, &mut changes);
        }
        changes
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
        let format: u32 = Record::find(records, FORMAT_KEY)?.json()?;
        if format > LATEST_FORMAT {
            return Err(Error::NewerFormat(format));
        }
        let clock = NetworkClock::new(Arc::new(clock), time_offset(records)?);
        let chain = Chain::restore(records, clock.clone())?;
        let secrets = WalletSecrets::restore(records)?;
        let mut network = Self::assemble(chain, Gossip::restore(records)?, clock, secrets);
        network.ledger = Ledger::restore(records)?;
        network.format = format;
        network.faults = Faults::restore(records)?;
        network.peerings = Peerings::restore(records)?;
        network.share_feerate();
        for (point, record) in Record::under(records, TERMS_PREFIX) {
            let point = point.parse().map_err(|cause| record.damaged(cause))?;
            network.terms.insert(point, record.json()?);
            network.watch_anchors(point);
        }
        for (slot, record) in wallet_records(records, "miner/")? {
            let wallet = Wallet::restore(record)?;
            network
                .require_unused(&wallet.owner)
                .map_err(|_| record.damaged("its name is taken"))?;
            network.miners.insert(slot, wallet);
        }
        for (slot, record) in wallet_records(records, "node/")? {
            let node = Node::restore(slot, records, &network.chain, &network.shared)?;
            if network.require_unused(node.name()).is_err()
                || network.node_with_key(&node.id).is_some()
            {
                return Err(record.damaged("its name or its key is taken"));
            }
            network.insert_node(slot, node);
        }
        network.migrate_holds(records)?;
        Ok(network)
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

    pub(super) fn save_time_offset(&mut self) {
        self.unsaved.push(Change::json(TIME_OFFSET_KEY.into(), &self.time_offset_seconds()));
        self.require_latest_format();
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
