//! Opening and listing channels.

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
use crate::wallet::Recipients;
use crate::{Channel, ChannelRequest, ChannelState, Error};

pub(super) const TERMS_PREFIX: &str = "channel/";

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
    /// is announced, once six blocks are mined. A zero-conf channel opens at once.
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
        let recipient = Recipients::one(placeholder.clone(), terms.capacity_sats);
        let mut draft = wallet.draft(chain, recipient, &request.funding())?;

        let opener = self.node(from)?.0;
        let (peer, peer_id) = self.node(to).map(|(slot, node)| (slot, node.id))?;
        self.connect(opener, peer);
        let manager = self.node(from)?.1.manager.clone();
        let channel_id = request.propose(self.node_mut(from)?.1, peer_id, 0)?;
        self.node_mut(to)?.1.proposals.insert(channel_id, request.peers_proposal());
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

    /// A running node's channels, oldest first, until its coins from each are free again.
    pub fn channels(&self, node: &str) -> Result<Vec<Channel>, Error> {
        self.running_node(node)?;
        self.last_known_channels(node)
    }

    /// As [`channels`](Self::channels), and for a stopped node as they were when it stopped.
    pub fn last_known_channels(&self, node: &str) -> Result<Vec<Channel>, Error> {
        let (_, node) = self.node(node)?;
        let open = node.manager.list_channels();
        let closing = node.closing_channels(&self.chain);
        let open = open.iter().filter_map(|details| {
            let view = Channel::from_open(details, self.known_name(&details.counterparty.node_id))?;
            Some((details.funding_txo?.into_bitcoin_outpoint(), view))
        });
        let closing = closing.iter().filter_map(|closing| {
            let point = closing.channel.point;
            let ChannelTerms { capacity_sats, is_private, .. } = *self.terms.get(&point)?;
            let channel = Channel {
                point: point.to_string(),
                short_id: self.short_id(&point),
                peer_pubkey: closing.peer().to_string(),
                peer: self.known_name(closing.peer()).map(str::to_owned),
                state: ChannelState::WaitingToClose,
                is_active: false,
                is_private,
                capacity_sats,
                local_msat: 0,
                remote_msat: 0,
                spendable_msat: 0,
                pending_msat: 0,
                waiting_for: None,
            };
            Some((point, closing.describe(node, &self.chain, channel)))
        });
        let mut all: Vec<_> = open.chain(closing).collect();
        all.sort_by_key(|(point, _)| self.funding_order(*point));
        Ok(all.into_iter().map(|(_, channel)| channel).collect())
    }

    /// A key that sorts channels by their fundings' places in the chain, the unconfirmed last.
    pub(super) fn funding_order(&self, point: OutPoint) -> impl Ord + use<> {
        (self.chain.place(&point.txid).unwrap_or((u32::MAX, 0)), point)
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

    pub(super) fn require_broadcast(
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
