//! Saving a network piece by piece, and reading it back.

use super::Network;
use super::channels::TERMS_PREFIX;
use crate::Error;
use crate::chain::Chain;
use crate::gossip::Gossip;
use crate::node::{Node, Slot};
use crate::payment::Ledger;
use crate::records::{Change, Record, Records};
use crate::wallet::Wallet;

/// The version of the records' layout and contents.
const FORMAT: u32 = 1;
const FORMAT_KEY: &str = "format";

pub(super) fn format_record() -> Change {
    Change::json(FORMAT_KEY.into(), &FORMAT)
}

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
        let format: u32 = Record::find(records, FORMAT_KEY)?.json()?;
        if format > FORMAT {
            return Err(Error::NewerFormat(format));
        }
        let mut network = Self::on(Chain::restore(records)?, Gossip::restore(records)?);
        network.ledger = Ledger::restore(records)?;
        for (point, record) in Record::under(records, TERMS_PREFIX) {
            let point = point.parse().map_err(|cause| record.damaged(cause))?;
            network.terms.insert(point, record.json()?);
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
        Ok(network)
    }
}

/// Miners and nodes are found by their wallets, which hold their names and seeds.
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
