//! Opening channels between a network's own nodes, any number at once.

use std::collections::HashMap;

use bitcoin::hashes::Hash;
use bitcoin::secp256k1::PublicKey;
use bitcoin::{OutPoint, Psbt, ScriptBuf, WScriptHash};
use lightning::events::Event;
use lightning::ln::types::ChannelId;

use super::Network;
use super::channels::refusal;
use crate::node::Node;
use crate::records::Slot;
use crate::wallet::{Recipients, SpendOptions};
use crate::{ChannelRequest, Error};

/// A channel that has passed [`Network::check_channel`].
pub(super) struct NewChannel {
    opener: Slot,
    peer: Slot,
    peer_id: PublicKey,
    request: ChannelRequest,
    /// The coin to fund it from. Each of several channels of one opener needs one.
    pub(super) coin: Option<OutPoint>,
}

impl NewChannel {
    pub(super) fn opener(&self) -> Slot {
        self.opener
    }
}

/// Stands in a draft for the funding's script, which has the same size.
pub(super) fn placeholder_script() -> ScriptBuf {
    ScriptBuf::new_p2wsh(&WScriptHash::all_zeros())
}

impl Network {
    pub(super) fn new_channel(
        &self,
        from: &str,
        to: &str,
        request: ChannelRequest,
    ) -> Result<NewChannel, Error> {
        let (opener, peer) = (self.member(from)?.slot(), self.member(to)?);
        Ok(NewChannel { opener, peer: peer.slot(), peer_id: peer.id, request, coin: None })
    }

    /// Has each channel agreed and its funding broadcast, and returns their points.
    pub(super) fn fund_channels(
        &mut self,
        channels: &[NewChannel],
    ) -> Result<Vec<OutPoint>, Error> {
        // Drafted first, so that a lack of funds disturbs nothing.
        let chain = &self.chain;
        let drafts = self.nodes.each(by_opener(channels, channels), |node, (channel, _)| {
            let recipient = Recipients::one(placeholder_script(), channel.request.capacity_sats());
            let inputs = Vec::from_iter(channel.coin);
            node.wallet.draft(
                chain,
                recipient,
                &SpendOptions { inputs, ..channel.request.funding() },
            )
        });
        let drafts = all_of(drafts)?;

        self.connect(channels.iter().map(|channel| (channel.opener, channel.peer)));
        let ids = self.propose_all(channels)?;
        let events = self.run_until_idle(channels.iter().map(NewChannel::opener));
        let scripts = outcomes(&ids, &events, |event| match event {
            Event::FundingGenerationReady { temporary_channel_id: id, output_script, .. } => {
                Some((*id, output_script.clone()))
            }
            _ => None,
        })?;

        let unsigned = ids.iter().zip(drafts).zip(scripts);
        let funded = self.nodes.each(by_opener(channels, unsigned), |node, (channel, unsigned)| {
            let ((id, draft), script) = unsigned;
            hand_over_funding(node, channel, *id, draft, &script)
        });
        all_of(funded)?;
        let events = self.run_until_idle(channels.iter().map(NewChannel::opener));
        let points = outcomes(&ids, &events, |event| match event {
            Event::ChannelPending { former_temporary_channel_id: id, funding_txo, .. } => {
                Some(((*id)?, *funding_txo))
            }
            _ => None,
        })?;

        for (channel, point) in channels.iter().zip(&points) {
            self.record_terms(*point, channel.request.terms);
            self.require_broadcast(|chain| chain.transaction(&point.txid).is_some(), "funding")?;
        }
        // Channels are listed in the order of their fundings.
        self.chain.order_last(points.iter().map(|point| point.txid).collect());
        Ok(points)
    }

    /// Has each opener ask for its channel, and returns their temporary ids.
    fn propose_all(&mut self, channels: &[NewChannel]) -> Result<Vec<ChannelId>, Error> {
        let ids = self.nodes.each(by_opener(channels, channels), |node, (channel, _)| {
            channel.request.propose(node, channel.peer_id, 0)
        });
        let ids = all_of(ids)?;
        for (channel, id) in channels.iter().zip(&ids) {
            if let Some(peer) = self.nodes.get_mut(&channel.peer) {
                peer.proposals.insert(*id, channel.request.peers_proposal());
            }
        }
        Ok(ids)
    }
}

/// Each channel with its item, under its opener's slot.
fn by_opener<T>(
    channels: &[NewChannel],
    items: impl IntoIterator<Item = T>,
) -> impl Iterator<Item = (Slot, (&NewChannel, T))> {
    channels.iter().zip(items).map(|(channel, item)| (channel.opener, (channel, item)))
}

fn all_of<T>(results: Vec<(Slot, Result<T, Error>)>) -> Result<Vec<T>, Error> {
    results.into_iter().map(|(_, result)| result).collect()
}

/// Signs `draft` with the agreed `script` in it, and gives it to LDK.
fn hand_over_funding(
    opener: &Node,
    channel: &NewChannel,
    id: ChannelId,
    mut draft: Psbt,
    script: &ScriptBuf,
) -> Result<(), Error> {
    let outputs = draft.unsigned_tx.output.iter_mut();
    for output in outputs.filter(|output| output.script_pubkey == placeholder_script()) {
        output.script_pubkey = script.clone();
    }
    let funding = opener.wallet.sign(draft)?;
    opener.manager.funding_transaction_generated(id, channel.peer_id, funding).map_err(refusal)
}

/// What `pick` finds in `events` for each channel, or else why one was given up.
fn outcomes<T>(
    ids: &[ChannelId],
    events: &[Event],
    pick: impl Fn(&Event) -> Option<(ChannelId, T)>,
) -> Result<Vec<T>, Error> {
    let mut found: HashMap<_, _> = events.iter().filter_map(pick).collect();
    ids.iter().map(|id| found.remove(id)).collect::<Option<_>>().ok_or_else(|| {
        let reason = events.iter().find_map(|event| match event {
            Event::ChannelClosed { reason, .. } => Some(reason.to_string()),
            _ => None,
        });
        let reason = reason.unwrap_or_else(|| "The peer did not answer".into());
        Error::Refused(format!("The channel was not opened. {reason}."))
    })
}
