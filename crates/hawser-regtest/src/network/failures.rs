//! Faults that a caller can inject: cut links, fee spikes and breaches.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::Ordering;

use bitcoin::consensus::{deserialize, serialize};
use bitcoin::secp256k1::PublicKey;
use bitcoin::{OutPoint, Transaction, Txid};

use super::Network;
use super::channels::{find_channel, require_no_pending_htlcs};
use crate::node::{Node, balances_msat};
use crate::records::{Change, Record, Records};
use crate::wallet::checked_feerate;
use crate::{Error, parallel};

const LINKS_KEY: &str = "cut-links";
pub(super) const STATE_PREFIX: &str = "richest-state/";

/// The state behind injected faults.
#[derive(Default)]
pub(super) struct Faults {
    /// Pairs that cannot connect, by their keys in order.
    cut_links: BTreeSet<(String, String)>,
    are_links_unsaved: bool,
    /// For each end of each channel, the signed commitment in which it held most, and how much.
    richest: HashMap<String, (u64, Transaction)>,
}

impl Faults {
    pub(super) fn restore(records: &Records) -> Result<Self, Error> {
        let cut_links = Record::optional_json(records, LINKS_KEY)?;
        let richest = Record::under(records, STATE_PREFIX)
            .map(|(_, record)| Ok((record.key.to_owned(), read_state(record)?)));
        Ok(Self {
            cut_links: cut_links.unwrap_or_default(),
            are_links_unsaved: false,
            richest: richest.collect::<Result<_, Error>>()?,
        })
    }

    /// Makes the state under `key` that of `records`, which may have none.
    pub(super) fn restore_state(&mut self, key: &str, records: &Records) -> Result<(), Error> {
        match Record::find(records, key) {
            Ok(record) => self.richest.insert(key.to_owned(), read_state(record)?),
            Err(_) => self.richest.remove(key),
        };
        Ok(())
    }

    pub(super) fn save(&mut self, changes: &mut Vec<Change>) {
        if std::mem::take(&mut self.are_links_unsaved) {
            changes.push(Change::json(LINKS_KEY.into(), &self.cut_links));
        }
    }
}

fn read_state(record: Record<'_>) -> Result<(u64, Transaction), Error> {
    deserialize(record.bytes).map_err(|cause| record.damaged(cause))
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
        let ends = [self.key_of(one)?, self.key_of(other)?];
        let [first, second] = &ends;
        if first == second {
            return Err(Error::InvalidInput(format!("{one} has no link to itself.")));
        }
        if is_up {
            self.faults.cut_links.remove(&link(first, second));
        } else {
            self.faults.cut_links.insert(link(first, second));
        }
        self.faults.are_links_unsaved = true;
        // One end is enough: the other sees the connection close or open.
        let own_end = ends.iter().find_map(|key| self.node_with_key(key));
        if let Some((slot, node)) = own_end.filter(|(_, node)| node.is_running) {
            self.disconnect_cut_peers(node);
            self.run_until_idle([slot]);
            if is_up {
                self.reconnect(&[slot]);
            }
        }
        Ok(())
    }

    /// Cuts many links, and has gossip show their channels as disabled at once.
    #[doc(hidden)]
    pub fn disable_links(&mut self, links: &[[String; 2]]) -> Result<(), Error> {
        let mut ends = BTreeSet::new();
        for [one, other] in links {
            let ((slot, node), (peer_slot, peer)) = (self.node(one)?, self.node(other)?);
            node.peers.disconnect_by_node_id(peer.id);
            self.faults.cut_links.insert(link(&node.id, &peer.id));
            self.faults.are_links_unsaved = true;
            ends.extend([slot, peer_slot]);
        }
        self.run_until_idle([]);
        self.announce_disabled_channels(&Vec::from_iter(ends));
        Ok(())
    }

    /// Whether [`set_link`](Self::set_link) has cut the link between two nodes, each given by name
    /// or by key.
    pub fn is_link_cut(&self, one: &str, other: &str) -> bool {
        let keys = self.key_of(one).ok().zip(self.key_of(other).ok());
        keys.is_some_and(|(one, other)| self.is_cut(&one, &other))
    }

    /// The names of the ends of each link that is cut, unless one of them has been removed.
    #[doc(hidden)]
    pub fn cut_links(&self) -> Vec<[String; 2]> {
        let name = |key: &String| self.name_of_key(key).map(str::to_owned);
        let links = self.faults.cut_links.iter();
        links.filter_map(|(one, other)| Some([name(one)?, name(other)?])).collect()
    }

    pub(super) fn disconnect_cut_peers(&self, node: &Node) {
        if self.faults.cut_links.is_empty() {
            return;
        }
        for peer in node.peers.list_peers() {
            if self.is_cut(&node.id, &peer.counterparty_node_id) {
                node.peers.disconnect_by_node_id(peer.counterparty_node_id);
            }
        }
    }

    pub(super) fn is_cut(&self, one: &PublicKey, other: &PublicKey) -> bool {
        !self.faults.cut_links.is_empty() && self.faults.cut_links.contains(&link(one, other))
    }

    /// Sets what it costs to confirm. Wallets and nodes pay that rate from now on, and above 1,
    /// miners leave out transactions that pay less, even with their children's help.
    pub fn set_feerate(&mut self, sats_per_vbyte: u32) -> Result<(), Error> {
        self.chain.set_feerate(checked_feerate(sats_per_vbyte.into())?);
        self.share_feerate();
        self.retry_claims(self.slots_in_memory());
        Ok(())
    }

    pub(super) fn share_feerate(&self) {
        self.shared.fees.urgent.store(self.chain.sats_per_1000_weight(), Ordering::Relaxed);
    }

    /// Has `node` cheat: broadcasts the revoked commitment in which it held most. Returns its
    /// txid. A running peer answers with a justice transaction once that is in a block. The cheat
    /// never collects, so the peer can answer however late.
    pub fn broadcast_revoked_state(&mut self, node: &str, point: &str) -> Result<String, Error> {
        let (_, cheater) = self.synced_node(node)?;
        let (funding, channel) = find_channel(cheater, point)?;
        // LDK never learns what became of a payment in a state that it has itself revoked.
        require_no_pending_htlcs(funding, &channel)?;
        let state = self.faults.richest.get(&state_key(funding, &cheater.id));
        let Some((_, commitment)) = state.filter(|(held, _)| *held > balances_msat(&channel).0)
        else {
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

    /// Whether `txid` is the commitment that is kept for `holder` to cheat with.
    pub(super) fn is_kept_state(&self, funding: OutPoint, holder: &PublicKey, txid: Txid) -> bool {
        let state = self.faults.richest.get(&state_key(funding, holder));
        state.is_some_and(|(_, commitment)| commitment.compute_txid() == txid)
    }

    /// Keeps the commitment of each sender that has never held more in its channel, for
    /// [`broadcast_revoked_state`](Self::broadcast_revoked_state). Call it before each payment,
    /// with the sender, the receiver and the short id of each leg.
    pub(super) fn remember_states(&mut self, legs: Vec<(PublicKey, PublicKey, u64)>) {
        let states =
            parallel::map(legs, |(from, to, short_id)| self.richer_state(&from, &to, short_id));
        for (key, state) in states.into_iter().flatten() {
            self.unsaved.push(Change::Put(key.clone(), serialize(&state)));
            self.faults.richest.insert(key, state);
        }
    }

    /// A sender's present state with its key, if it holds more in that than in the one kept.
    fn richer_state(
        &self,
        sender: &PublicKey,
        peer: &PublicKey,
        short_id: u64,
    ) -> Option<(String, (u64, Transaction))> {
        let (_, node) = self.node_with_key(sender)?;
        let mut channels = node.manager.list_channels_with_counterparty(peer).into_iter();
        let channel =
            channels.find(|channel| channel.get_outbound_payment_scid() == Some(short_id))?;
        let key = state_key(channel.funding_txo?.into_bitcoin_outpoint(), sender);
        let held = balances_msat(&channel).0;
        if self.faults.richest.get(&key).is_some_and(|(most, _)| held <= *most) {
            return None;
        }
        Some((key, (held, node.signed_commitment(channel.channel_id)?)))
    }
}
