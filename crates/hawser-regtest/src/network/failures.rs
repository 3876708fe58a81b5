//! Things going wrong, on request.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::Ordering;

use bitcoin::consensus::{deserialize, serialize};
use bitcoin::secp256k1::PublicKey;
use bitcoin::{OutPoint, Transaction};
use lightning::util::scid_utils::block_from_scid;

use super::Network;
use super::channels::{find_channel, require_nothing_pending};
use crate::Error;
use crate::chain::COINBASE_MATURITY;
use crate::node::shares;
use crate::records::{Change, Record, Records};

const LINKS_KEY: &str = "cut-links";
const STATE_PREFIX: &str = "richest-state/";
const HIGHEST_SATS_PER_VBYTE: u32 = 10_000;

/// What the network keeps in order to stage failures.
#[derive(Default)]
pub(super) struct Staging {
    /// Pairs that cannot connect, by their keys in order.
    cut_links: BTreeSet<(String, String)>,
    /// For each end of each channel, the signed commitment in which it held most, and how much.
    richest: HashMap<String, (u64, Transaction)>,
}

impl Staging {
    pub(super) fn restore(records: &Records) -> Result<Self, Error> {
        let cut_links = Record::find(records, LINKS_KEY).ok().map(Record::json).transpose()?;
        let richest = Record::under(records, STATE_PREFIX).map(|(_, record)| {
            let state = deserialize(record.bytes).map_err(|cause| record.damaged(cause))?;
            Ok((record.key.to_owned(), state))
        });
        Ok(Self {
            cut_links: cut_links.unwrap_or_default(),
            richest: richest.collect::<Result<_, Error>>()?,
        })
    }
}

fn link(one: &PublicKey, other: &PublicKey) -> (String, String) {
    (one.min(other).to_string(), one.max(other).to_string())
}

fn state_key(funding: OutPoint, holder: &PublicKey) -> String {
    format!("{STATE_PREFIX}{funding}/{holder}")
}

impl Network {
    /// Cuts the connection between two nodes, or mends it. Their channels with each other are
    /// inactive meanwhile, and all their others go on working.
    pub fn set_link(&mut self, one: &str, other: &str, is_up: bool) -> Result<(), Error> {
        let ((slot, node), (_, peer)) = (self.node(one)?, self.node(other)?);
        if node.id == peer.id {
            return Err(Error::InvalidInput(format!("{one} has no link to itself.")));
        }
        let (pair, is_running) = (link(&node.id, &peer.id), node.is_running);
        if is_up {
            self.staging.cut_links.remove(&pair);
        } else {
            node.peers.disconnect_by_node_id(peer.id);
            self.staging.cut_links.insert(pair);
        }
        self.unsaved.push(Change::json(LINKS_KEY.into(), &self.staging.cut_links));
        self.settle([]);
        if is_running {
            self.reconnect(slot);
        }
        Ok(())
    }

    pub(crate) fn is_link_cut(&self, one: &PublicKey, other: &PublicKey) -> bool {
        !self.staging.cut_links.is_empty() && self.staging.cut_links.contains(&link(one, other))
    }

    /// Sets what it costs to confirm. Wallets and nodes pay that rate from now on, and above 1,
    /// miners leave out transactions that pay less, even with their children's help.
    pub fn set_feerate(&mut self, sats_per_vbyte: u32) -> Result<(), Error> {
        if !(1..=HIGHEST_SATS_PER_VBYTE).contains(&sats_per_vbyte) {
            let cause = format!("A feerate is between 1 and {HIGHEST_SATS_PER_VBYTE} sat/vB.");
            return Err(Error::InvalidInput(cause));
        }
        self.chain.set_feerate(sats_per_vbyte);
        self.share_feerate();
        Ok(())
    }

    pub(super) fn share_feerate(&self) {
        self.shared.fees.urgent.store(self.chain.sats_per_1000_weight(), Ordering::Relaxed);
    }

    /// Replaces the last `depth` blocks with one more than that, mined by `miner`. Their
    /// transactions are mined again as soon as they are valid.
    ///
    /// LDK closes a channel by force when its funding is unconfirmed, however briefly, and takes
    /// anything six blocks deep as final.
    pub fn reorg(&mut self, miner: &str, depth: u32) -> Result<(), Error> {
        self.mine(miner, 0)?;
        // Any deeper, and a reward that has been spent could vanish.
        let deepest = self.chain.height().min(COINBASE_MATURITY - 1);
        if !(1..=deepest).contains(&depth) {
            return Err(Error::InvalidInput(format!(
                "A reorg here is 1 to {deepest} blocks deep."
            )));
        }
        let fork = self.chain.height() - depth;
        for short_id in self.terms.keys().filter_map(|funding| self.short_id(funding)) {
            if block_from_scid(short_id) > fork {
                self.shared.gossip.forget_channel(short_id);
            }
        }
        let mut dropped = self.chain.rewind(fork);
        self.nodes.values().for_each(|node| node.rewind(self.chain.tip()));
        for round in 0..=depth {
            dropped = self.chain.readmit(dropped);
            if round == 0 {
                self.settle(self.nodes.keys().copied().collect::<Vec<_>>());
            }
            self.mine(miner, 1)?;
        }
        Ok(())
    }

    /// Has `node` cheat: broadcasts the revoked commitment in which it held most. Returns its
    /// txid. A running peer answers with a justice transaction once that is in a block. The cheat
    /// never collects, so the peer can answer however late.
    pub fn broadcast_revoked_state(&mut self, node: &str, point: &str) -> Result<String, Error> {
        let (_, cheater) = self.synced_node(node)?;
        let (funding, channel) = find_channel(cheater, point)?;
        // LDK never learns what became of a payment in a state that it has itself revoked.
        require_nothing_pending(funding, &channel)?;
        let state = self.staging.richest.get(&state_key(funding, &cheater.id));
        let Some((_, commitment)) = state.filter(|(held, _)| *held > shares(&channel).0) else {
            return Err(Error::Refused(format!(
                "{node} never held more in this channel than it does now, so has nothing to cheat \
                 with. Have it pay through the channel first."
            )));
        };
        let txid = self.chain.submit(commitment.clone()).map_err(|cause| {
            Error::Refused(format!("The chain rejected the revoked state: {cause}."))
        })?;
        Ok(txid.to_string())
    }

    /// Called before `sender` pays through a channel, which revokes its present state.
    pub(crate) fn remember_state(&mut self, sender: &PublicKey, short_id: u64) -> Option<()> {
        let (_, node) = self.node_with_key(sender)?;
        let channel = node.channel_with_short_id(short_id)?;
        let key = state_key(channel.funding_txo?.into_bitcoin_outpoint(), sender);
        let held = shares(&channel).0;
        if self.staging.richest.get(&key).is_none_or(|(most, _)| held > *most) {
            let state = (held, node.signed_commitment(channel.channel_id)?);
            self.unsaved.push(Change::Put(key.clone(), serialize(&state)));
            self.staging.richest.insert(key, state);
        }
        Some(())
    }
}
