//! Opening, listing and closing channels.

use bitcoin::hashes::Hash;
use bitcoin::{OutPoint, ScriptBuf, WScriptHash};
use lightning::events::Event;
use lightning::ln::channel_state::ChannelDetails;
use lightning::util::errors::APIError;
use serde::{Deserialize, Serialize};

use super::Network;
use crate::chain::Chain;
use crate::node::Node;
use crate::records::Change;
use crate::{Channel, Error};

/// Below this, reserves and the cost of closing leave a channel next to nothing to carry.
pub const SMALLEST_CHANNEL_SATS: u64 = 5_000;

pub(super) const TERMS_PREFIX: &str = "channel/";

/// A channel to open.
#[derive(Clone, Copy, Debug)]
pub struct ChannelRequest {
    terms: Terms,
}

impl ChannelRequest {
    /// A public channel, all of it on the opener's side.
    pub fn new(capacity_sats: u64) -> Self {
        Self { terms: Terms { capacity_sats, is_private: false } }
    }

    /// Keeps the channel out of gossip: only its ends, and invoices that name it, know of it.
    #[must_use]
    pub fn private(mut self, is_private: bool) -> Self {
        self.terms.is_private = is_private;
        self
    }
}

/// What LDK forgets of a channel when it closes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Terms {
    capacity_sats: u64,
    is_private: bool,
}

impl Network {
    /// Checks that [`open_channel`](Self::open_channel) would take this request, funds aside.
    pub fn check_channel(
        &self,
        from: &str,
        to: &str,
        request: ChannelRequest,
    ) -> Result<(), Error> {
        let capacity = request.terms.capacity_sats;
        if self.synced_node(from)?.0 == self.synced_node(to)?.0 {
            Err(Error::InvalidInput(format!("{from} cannot open a channel to itself.")))
        } else if capacity < SMALLEST_CHANNEL_SATS {
            Err(Error::InvalidInput(format!(
                "A channel of {capacity} sats is too small: the least is {SMALLEST_CHANNEL_SATS}."
            )))
        } else {
            Ok(())
        }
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
        let mut settings = manager.get_current_config();
        settings.channel_handshake_config.announce_for_forwarding = !terms.is_private;
        let channel_id = manager
            .create_channel(peer_id, terms.capacity_sats, 0, 0, None, Some(settings))
            .map_err(refusal)?;
        let script = outcome(self.settle([opener]), |event| match event {
            Event::FundingGenerationReady { output_script, .. } => Some(output_script.clone()),
            _ => None,
        })?;

        let outputs = draft.unsigned_tx.output.iter_mut();
        for output in outputs.filter(|output| output.script_pubkey == placeholder) {
            output.script_pubkey = script.clone();
        }
        let funding = self.node(from)?.1.wallet.sign(draft)?;
        manager.funding_transaction_generated(channel_id, peer_id, funding).map_err(refusal)?;
        let point = outcome(self.settle([opener]), |event| match event {
            Event::ChannelPending { funding_txo, .. } => Some(*funding_txo),
            _ => None,
        })?;
        self.terms.insert(point, terms);
        self.unsaved.push(Change::json(format!("{TERMS_PREFIX}{point}"), &terms));
        self.require_broadcast(|chain| chain.transaction(&point.txid).is_some(), "funding")?;
        Ok(point.to_string())
    }

    /// Closes a channel by agreement, which needs its peer running. Each side's coins reach its
    /// wallet with the next block.
    pub fn close_channel(&mut self, node: &str, point: &str) -> Result<(), Error> {
        let (slot, closer) = self.synced_node(node)?;
        let (funding, channel) = find_channel(closer, point)?;
        let peer_id = channel.counterparty.node_id;
        let (_, peer) =
            self.node_with_key(&peer_id).ok_or_else(|| Error::PeerRemoved(funding.to_string()))?;
        let (peer, manager) = (self.running_node(peer.name())?.0, closer.manager.clone());
        self.connect(slot, peer);
        manager.close_channel(&channel.channel_id, &peer_id).map_err(refusal)?;
        self.settle([slot]);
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
        let (id, peer_id) = (channel.channel_id, channel.counterparty.node_id);
        (closer.manager.force_close_broadcasting_latest_txn(&id, &peer_id, "On request".into()))
            .map_err(refusal)?;
        self.settle([slot]);
        self.require_broadcast(|chain| chain.unconfirmed_spender(&funding).is_some(), "commitment")
    }

    /// A running node's channels, oldest first, until its coins from each are free again.
    pub fn channels(&self, node: &str) -> Result<Vec<Channel>, Error> {
        let (_, node) = self.running_node(node)?;
        let name_of = |key| self.node_with_key(key).map(|(_, peer)| peer.name());
        let (open, closing) = (node.manager.list_channels(), node.closing_channels());
        let open = open.iter().filter_map(|details| {
            let view = Channel::from_open(details, name_of(&details.counterparty.node_id))?;
            Some((details.funding_txo?.into_bitcoin_outpoint(), view))
        });
        let closing = closing.iter().filter_map(|channel| {
            let Terms { capacity_sats, is_private } = *self.terms.get(&channel.point)?;
            Some((channel.point, channel.view(name_of(channel.peer()), capacity_sats, is_private)))
        });
        let mut all: Vec<_> = open.chain(closing).collect();
        all.sort_by_key(|(point, _)| {
            (self.chain.place(&point.txid).unwrap_or((u32::MAX, 0)), *point)
        });
        Ok(all.into_iter().map(|(_, channel)| channel).collect())
    }

    fn require_broadcast(
        &self,
        is_there: impl Fn(&Chain) -> bool,
        kind: &str,
    ) -> Result<(), Error> {
        if is_there(&self.chain) {
            return Ok(());
        }
        Err(Error::Refused(format!("The {kind} transaction did not reach the mempool.")))
    }
}

fn find_channel(node: &Node, point: &str) -> Result<(OutPoint, ChannelDetails), Error> {
    let funding: OutPoint = point.trim().parse().map_err(|_| {
        Error::InvalidInput("A channel point is a transaction id, a colon and an index.".into())
    })?;
    let has_point = |channel: &ChannelDetails| {
        channel.funding_txo.is_some_and(|txo| txo.into_bitcoin_outpoint() == funding)
    };
    match node.manager.list_channels().into_iter().find(has_point) {
        Some(channel) => Ok((funding, channel)),
        None => Err(Error::UnknownChannel { node: node.name().into(), point: funding.to_string() }),
    }
}

/// What `pick` finds in `news`, or else why the channel was given up.
fn outcome<T>(news: Vec<Event>, pick: impl Fn(&Event) -> Option<T>) -> Result<T, Error> {
    news.iter().find_map(pick).ok_or_else(|| {
        let reason = news.iter().find_map(|event| match event {
            Event::ChannelClosed { reason, .. } => Some(reason.to_string()),
            _ => None,
        });
        let reason = reason.unwrap_or_else(|| "The peer did not answer".into());
        Error::Refused(format!("The channel was not opened. {reason}."))
    })
}

fn refusal(error: APIError) -> Error {
    Error::Refused(format!("The node refused: {error:?}."))
}
