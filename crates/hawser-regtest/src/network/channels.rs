//! Opening, listing and closing channels.

use bitcoin::hashes::Hash;
use bitcoin::secp256k1::PublicKey;
use bitcoin::{OutPoint, ScriptBuf, WScriptHash};
use lightning::events::Event;
use lightning::ln::channel_state::ChannelDetails;
use lightning::ln::types::ChannelId;
use lightning::util::errors::APIError;
use serde::{Deserialize, Serialize};

use super::Network;
use crate::chain::Chain;
use crate::node::Node;
use crate::records::Change;
use crate::{Channel, Error};

/// Below this, reserves and the cost of closing leave a channel next to nothing to carry.
pub const SMALLEST_CHANNEL_SATS: u64 = 5_000;

/// What the opener sets aside for closing: two anchors, and a
/// commitment's fee with room for the four payments that LDK insists on.
const CLOSING_COST_SATS: u64 = 1_600;

pub(super) const TERMS_PREFIX: &str = "channel/";

/// A channel to open.
#[derive(Clone, Copy, Debug)]
pub struct ChannelRequest {
    terms: ChannelTerms,
    push_sats: u64,
}

impl ChannelRequest {
    /// A public channel, all of it on the opener's side.
    pub fn new(capacity_sats: u64) -> Self {
        Self {
            terms: ChannelTerms { capacity_sats, is_private: false, is_outside: false },
            push_sats: 0,
        }
    }

    /// Gives the other end this much of the capacity from the start.
    #[must_use]
    pub fn push(self, push_sats: u64) -> Self {
        Self { push_sats, ..self }
    }

    pub(super) fn capacity_sats(&self) -> u64 {
        self.terms.capacity_sats
    }

    pub(super) fn check(&self, from: &str) -> Result<(), Error> {
        let capacity = self.terms.capacity_sats;
        let most_pushed = capacity.saturating_sub((capacity / 100).max(1_000) + CLOSING_COST_SATS);
        if capacity < SMALLEST_CHANNEL_SATS {
            Err(Error::InvalidInput(format!(
                "A channel of {capacity} sats is too small: the least is {SMALLEST_CHANNEL_SATS}."
            )))
        } else if self.push_sats > most_pushed {
            Err(Error::InvalidInput(format!(
                "At most {most_pushed} sats can be pushed: {from} keeps a reserve and the cost of closing."
            )))
        } else {
            Ok(())
        }
    }

    /// Has `opener` ask for the channel. LDK's events about it carry `number`.
    pub(super) fn propose(
        &self,
        opener: &Node,
        peer: PublicKey,
        number: u128,
    ) -> Result<ChannelId, Error> {
        let mut settings = opener.manager.get_current_config();
        settings.channel_handshake_config.announce_for_forwarding = !self.terms.is_private;
        let sats = self.terms.capacity_sats;
        let push_msat = self.push_sats * 1000;
        opener
            .manager
            .create_channel(peer, sats, push_msat, number, None, Some(settings))
            .map_err(refusal)
    }

    /// Keeps the channel out of gossip: only its ends, and invoices that name it, know of it.
    #[must_use]
    pub fn private(mut self, is_private: bool) -> Self {
        self.terms.is_private = is_private;
        self
    }
}

impl From<u64> for ChannelRequest {
    fn from(capacity_sats: u64) -> Self {
        Self::new(capacity_sats)
    }
}

/// The facts of a channel that are saved here, since LDK forgets them when it closes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct ChannelTerms {
    pub(super) capacity_sats: u64,
    pub(super) is_private: bool,
    /// Whether its peer was never a node of this network.
    #[serde(default)]
    pub(super) is_outside: bool,
}

impl Network {
    /// Checks that [`open_channel`](Self::open_channel) would take this request, funds aside.
    pub fn check_channel(
        &self,
        from: &str,
        to: &str,
        request: ChannelRequest,
    ) -> Result<(), Error> {
        let opener = self.synced_node(from)?.1.id;
        let peer = self.synced_node(to)?.1.id;
        if opener == peer {
            return Err(Error::InvalidInput(format!("{from} cannot open a channel to itself.")));
        }
        request.check(from)?;
        if self.is_cut(&opener, &peer) {
            return Err(Error::LinkCut(from.into(), to.into()));
        }
        Ok(())
    }

    /// Funds a channel from `from`'s wallet and returns its channel point. It opens, and if public
    /// is announced, once six blocks are mined.
    pub fn open_channel(
        &mut self,
        from: &str,
        to: &str,
        request: ChannelRequest,
    ) -> Result<String, Error> {
        self.check_channel(from, to, request)?;
        let terms = request.terms;
        // Drafted first, to a script of the right size, so that a lack of funds disturbs nothing.
        let placeholder = ScriptBuf::new_p2wsh(&WScriptHash::all_zeros());
        let (wallet, chain) = self.wallet(from)?;
        let mut draft = wallet.draft(chain, placeholder.clone(), terms.capacity_sats)?;

        let opener = self.node(from)?.0;
        let (peer, peer_id) = self.node(to).map(|(slot, node)| (slot, node.id))?;
        self.connect(opener, peer);
        let manager = self.node(from)?.1.manager.clone();
        let channel_id = request.propose(self.node(from)?.1, peer_id, 0)?;
        let script = outcome(self.run_until_idle([opener]), |event| match event {
            Event::FundingGenerationReady { output_script, .. } => Some(output_script.clone()),
            _ => None,
        })?;

        let outputs = draft.unsigned_tx.output.iter_mut();
        for output in outputs.filter(|output| output.script_pubkey == placeholder) {
            output.script_pubkey = script.clone();
        }
        let funding = self.node(from)?.1.wallet.sign(draft)?;
        manager.funding_transaction_generated(channel_id, peer_id, funding).map_err(refusal)?;
        let point = outcome(self.run_until_idle([opener]), |event| match event {
            Event::ChannelPending { funding_txo, .. } => Some(*funding_txo),
            _ => None,
        })?;
        self.record_terms(point, terms);
        self.require_broadcast(|chain| chain.transaction(&point.txid).is_some(), "funding")?;
        Ok(point.to_string())
    }

    /// Closes a channel by agreement, which needs its peer running. Each side's coins reach its
    /// wallet with the next block.
    pub fn close_channel(&mut self, node: &str, point: &str) -> Result<(), Error> {
        let (slot, closer) = self.synced_node(node)?;
        let (funding, channel) = find_channel(closer, point)?;
        let peer_id = channel.counterparty.node_id;
        if self.is_outside_channel(&funding) {
            if closer.peers.peer_by_node_id(&peer_id).is_none() {
                return Err(Error::Refused(format!(
                    "{node} is not connected to {}. Connect them, or close by force.",
                    self.name_of(&peer_id)
                )));
            }
            closer.manager.close_channel(&channel.channel_id, &peer_id).map_err(refusal)?;
            self.run_until_idle([slot]);
            return Ok(());
        }
        let (_, peer) =
            self.node_with_key(&peer_id).ok_or_else(|| Error::PeerRemoved(funding.to_string()))?;
        if self.is_cut(&closer.id, &peer_id) {
            return Err(Error::LinkCut(node.into(), peer.name().into()));
        }
        let peer = self.running_node(peer.name())?.0;
        let manager = closer.manager.clone();
        require_no_pending_htlcs(funding, &channel)?;
        self.connect(slot, peer);
        manager.close_channel(&channel.channel_id, &peer_id).map_err(refusal)?;
        self.run_until_idle([slot]);
        self.require_broadcast(|chain| chain.unconfirmed_spender(&funding).is_some(), "closing")
    }

    /// Closes a channel alone, by broadcasting its latest commitment. The peer's coins are swept
    /// to its wallet after six blocks, and the closer's after 144.
    pub fn force_close_channel(&mut self, node: &str, point: &str) -> Result<(), Error> {
        let (slot, closer) = self.synced_node(node)?;
        let (funding, channel) = find_channel(closer, point)?;
        if self.chain.place(&funding.txid).is_none() {
            let cause = format!("Channel {funding} is not in a block yet. Mine one first.");
            return Err(Error::Refused(cause));
        }
        let id = channel.channel_id;
        let peer_id = channel.counterparty.node_id;
        (closer.manager.force_close_broadcasting_latest_txn(&id, &peer_id, "On request".into()))
            .map_err(refusal)?;
        self.run_until_idle([slot]);
        self.require_broadcast(|chain| chain.unconfirmed_spender(&funding).is_some(), "commitment")
    }

    /// A running node's channels, oldest first, until its coins from each are free again.
    pub fn channels(&self, node: &str) -> Result<Vec<Channel>, Error> {
        self.running_node(node)?;
        self.last_known_channels(node)
    }

    /// As [`channels`](Self::channels), and for a stopped node as they were when it stopped.
    pub fn last_known_channels(&self, node: &str) -> Result<Vec<Channel>, Error> {
        let (_, node) = self.node(node)?;
        let open = node.manager.list_channels();
        let closing = node.closing_channels();
        let open = open.iter().filter_map(|details| {
            let view = Channel::from_open(details, self.known_name(&details.counterparty.node_id))?;
            Some((details.funding_txo?.into_bitcoin_outpoint(), view))
        });
        let closing = closing.iter().filter_map(|channel| {
            let ChannelTerms { capacity_sats, is_private, .. } = *self.terms.get(&channel.point)?;
            let peer = self.known_name(&channel.peer);
            let short_id = self.short_id(&channel.point);
            Some((channel.point, channel.view(peer, short_id, capacity_sats, is_private)))
        });
        let mut all: Vec<_> = open.chain(closing).collect();
        all.sort_by_key(|(point, _)| {
            (self.chain.place(&point.txid).unwrap_or((u32::MAX, 0)), *point)
        });
        Ok(all.into_iter().map(|(_, channel)| channel).collect())
    }

    /// Whether this is the funding of a channel between a node of this network and an outside one.
    pub(super) fn is_outside_channel(&self, funding: &OutPoint) -> bool {
        self.terms.get(funding).is_some_and(|terms| terms.is_outside)
    }

    pub(super) fn has_had_outside_channel(&self) -> bool {
        self.terms.values().any(|terms| terms.is_outside)
    }

    pub(super) fn record_terms(&mut self, point: OutPoint, terms: ChannelTerms) {
        self.terms.insert(point, terms);
        self.unsaved.push(Change::json(format!("{TERMS_PREFIX}{point}"), &terms));
    }

    fn require_broadcast(
        &self,
        is_there: impl Fn(&Chain) -> bool,
        kind: &str,
    ) -> Result<(), Error> {
        if is_there(&self.chain) {
            return Ok(());
        }
        let cause = match self.chain.feerate() {
            1 => String::new(),
            feerate => format!(
                " At {feerate} sat/vB its fee is more than the node can pay. Give it coins on \
                 chain, or lower the feerate."
            ),
        };
        Err(Error::Refused(format!("The {kind} transaction did not reach the mempool.{cause}")))
    }
}

pub(super) fn parse_point(point: &str) -> Result<OutPoint, Error> {
    point.trim().parse().map_err(|_| {
        Error::InvalidInput("A channel point is a transaction id, a colon and an index.".into())
    })
}

pub(super) fn find_channel(node: &Node, point: &str) -> Result<(OutPoint, ChannelDetails), Error> {
    let funding = parse_point(point)?;
    let has_point = |channel: &ChannelDetails| {
        channel.funding_txo.is_some_and(|txo| txo.into_bitcoin_outpoint() == funding)
    };
    match node.manager.list_channels().into_iter().find(has_point) {
        Some(channel) => Ok((funding, channel)),
        None => Err(Error::UnknownChannel { node: node.name().into(), point: funding.to_string() }),
    }
}

pub(super) fn require_no_pending_htlcs(
    funding: OutPoint,
    channel: &ChannelDetails,
) -> Result<(), Error> {
    if channel.pending_inbound_htlcs.is_empty() && channel.pending_outbound_htlcs.is_empty() {
        return Ok(());
    }
    Err(Error::Refused(format!(
        "Channel {funding} has a payment pending. Settle or cancel it, or close by force."
    )))
}

/// What `pick` finds in `events`, or else why the channel was given up.
fn outcome<T>(events: Vec<Event>, pick: impl Fn(&Event) -> Option<T>) -> Result<T, Error> {
    events.iter().find_map(pick).ok_or_else(|| {
        let reason = events.iter().find_map(|event| match event {
            Event::ChannelClosed { reason, .. } => Some(reason.to_string()),
            _ => None,
        });
        let reason = reason.unwrap_or_else(|| "The peer did not answer".into());
        Error::Refused(format!("The channel was not opened. {reason}."))
    })
}

pub(super) fn refusal(error: APIError) -> Error {
    Error::Refused(format!("The node refused: {error:?}."))
}
