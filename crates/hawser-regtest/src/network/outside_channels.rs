//! Channels with outside peers, which answer in their own time.

use bitcoin::hashes::Hash;
use bitcoin::secp256k1::rand;
use bitcoin::{OutPoint, ScriptBuf, WScriptHash};
use lightning::events::Event;

use super::channels::{Terms, refusal};
use super::{ChannelRequest, Network};
use crate::Error;
use crate::node::Slot;

/// How far a channel proposed to an outside peer has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Opening {
    /// The peer has yet to agree.
    Proposed,
    /// Its funding has been broadcast, with this channel point.
    Funded(String),
    /// It was given up, for this reason.
    Failed(String),
}

#[doc(hidden)]
impl Network {
    /// The channels with outside peers that are open or not yet wound up. While there are any,
    /// an older copy of the network holds revoked states. Peers whose keys are `copied_along` do
    /// not count.
    pub fn outside_channels(&self, copied_along: &[&str]) -> Vec<String> {
        let is_outside = |point: &OutPoint| self.terms.get(point).is_some_and(|it| it.is_outside);
        if !self.has_had_outside_channel() {
            return Vec::new();
        }
        let points = self.nodes.values().flat_map(|node| {
            let open = node.manager.list_channels().into_iter().filter_map(|it| {
                Some((it.funding_txo?.into_bitcoin_outpoint(), it.counterparty.node_id))
            });
            let closing = node.closing_channels().into_iter().map(|it| (it.point, it.peer));
            // One that closed before it was funded has nothing to wind up.
            let closing = closing.filter(|(point, _)| self.chain.output(point).is_some());
            open.chain(closing).filter(|(_, peer)| !copied_along.contains(&&*peer.to_string()))
        });
        points.map(|(point, _)| point).filter(is_outside).map(|point| point.to_string()).collect()
    }

    /// Checks that [`propose_channel`](Self::propose_channel) would take this request, funds aside.
    pub fn check_proposal(
        &self,
        from: &str,
        peer: &str,
        request: ChannelRequest,
    ) -> Result<(), Error> {
        self.synced_node(from)?;
        self.outside_key(peer)?;
        if !self.is_connected(from, peer)? {
            return Err(Error::Refused(format!("{from} is not connected to {peer}.")));
        }
        request.check(from)
    }

    /// Proposes a channel to a connected outside peer. Follow it with [`opening`](Self::opening).
    pub fn propose_channel(
        &mut self,
        from: &str,
        peer: &str,
        request: ChannelRequest,
    ) -> Result<u128, Error> {
        self.check_proposal(from, peer, request)?;
        // So that a lack of funds is reported before the peer hears anything.
        let (wallet, chain) = self.wallet(from)?;
        wallet.draft(
            chain,
            ScriptBuf::new_p2wsh(&WScriptHash::all_zeros()),
            request.capacity_sats(),
        )?;
        let ((slot, node), number) = (self.node(from)?, rand::random());
        request.propose(node, self.outside_key(peer)?, number)?;
        self.outside.openings.insert(number, Opening::Proposed);
        self.settle_with_outside(slot);
        Ok(number)
    }

    /// `None` once the network has been restored, which ends every proposal.
    pub fn opening(&self, number: u128) -> Option<&Opening> {
        self.outside.openings.get(&number)
    }

    /// Whether a transaction in the chain or the mempool spends a channel's funding.
    pub fn is_funding_spent(&self, point: &str) -> bool {
        point.trim().parse().is_ok_and(|point| self.chain.spender(&point).is_some())
    }

    /// Settles, and takes the steps that an outside peer's words call for.
    pub(super) fn settle_with_outside(&mut self, slot: Slot) {
        let mut news = self.settle([slot]);
        while !news.is_empty() {
            news.iter().for_each(|event| self.follow_opening(slot, event));
            news = self.settle([slot]);
        }
    }

    fn follow_opening(&mut self, slot: Slot, event: &Event) {
        let Some(node) = self.nodes.get_mut(&slot) else { return };
        let (number, step) = match event {
            Event::FundingGenerationReady {
                temporary_channel_id: id,
                counterparty_node_id: peer,
                channel_value_satoshis,
                output_script,
                user_channel_id,
            } => {
                let draft =
                    node.wallet.draft(&self.chain, output_script.clone(), *channel_value_satoshis);
                let funded = draft.and_then(|draft| node.wallet.sign(draft)).and_then(|funding| {
                    node.manager.funding_transaction_generated(*id, *peer, funding).map_err(refusal)
                });
                let Err(error) = funded else { return };
                node.manager.force_close_broadcasting_latest_txn(id, peer, "No funds".into()).ok();
                (user_channel_id, Opening::Failed(error.to_string()))
            }
            Event::ChannelPending { channel_id, funding_txo, user_channel_id, .. } => {
                let channels = node.manager.list_channels();
                if let Some(channel) = channels.iter().find(|it| it.channel_id == *channel_id) {
                    let (capacity_sats, is_private) =
                        (channel.channel_value_satoshis, !channel.is_announced);
                    self.record_terms(
                        *funding_txo,
                        Terms { capacity_sats, is_private, is_outside: true },
                    );
                }
                (user_channel_id, Opening::Funded(funding_txo.to_string()))
            }
            Event::ChannelClosed { user_channel_id, reason, .. } => {
                (user_channel_id, Opening::Failed(format!("{reason}.")))
            }
            _ => return,
        };
        if let Some(opening @ Opening::Proposed) = self.outside.openings.get_mut(number) {
            *opening = step;
        }
    }
}
