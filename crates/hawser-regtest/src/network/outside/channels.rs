//! Channels with outside peers, which answer in their own time.

use bitcoin::OutPoint;
use bitcoin::secp256k1::{PublicKey, rand};
use lightning::events::Event;

use crate::network::channels::{ChannelTerms, refusal};
use crate::network::funding::placeholder_script;
use crate::node::Node;
use crate::records::Slot;
use crate::wallet::Recipients;
use crate::{ChannelRequest, Error, Network};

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

/// How far a call has taken a channel with any peer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Begun {
    /// Its funding has been broadcast, with this channel point.
    Funded(String),
    /// It has been proposed to an outside peer, under this number.
    Proposed(u128),
}

/// A channel with an outside peer that is open, or closed with coins still to claim.
pub(super) struct LiveChannel<'a> {
    pub(super) node: &'a Node,
    pub(super) peer: PublicKey,
    point: OutPoint,
}

#[doc(hidden)]
impl Network {
    /// The channels with outside peers that are open or not yet wound up. While there are any,
    /// an older copy of the network holds revoked states. Peers whose keys are `copied_along` do
    /// not count.
    pub fn outside_channels(&self, copied_along: &[&str]) -> Vec<String> {
        let channels = self.live_outside_channels();
        let kept = channels.filter(|channel| !copied_along.contains(&&*channel.peer.to_string()));
        kept.map(|channel| channel.point.to_string()).collect()
    }

    pub(super) fn live_outside_channels(&self) -> impl Iterator<Item = LiveChannel<'_>> {
        let nodes = self.has_had_outside_channel.then(|| self.nodes.in_memory());
        let channels = nodes.into_iter().flatten().flat_map(|(_, node)| {
            let open = node.manager.list_channels().into_iter().filter_map(|it| {
                Some((it.funding_txo?.into_bitcoin_outpoint(), it.counterparty.node_id))
            });
            let closing = node.closing_channels(&self.chain).into_iter();
            let closing = closing.map(|it| (it.channel.point, it.channel.peer));
            // One that closed before it was funded has nothing to claim.
            let closing = closing.filter(|(point, _)| self.chain.output(point).is_some());
            open.chain(closing).map(move |(point, peer)| LiveChannel { node, peer, point })
        });
        channels.filter(|channel| self.is_outside_channel(&channel.point))
    }

    /// Checks that [`propose_channel`](Self::propose_channel) would take this request, funds aside.
    pub fn check_proposal(
        &self,
        from: &str,
        peer: &str,
        request: ChannelRequest,
    ) -> Result<(), Error> {
        self.synced_node(from)?;
        let key = self.outside_key(peer)?;
        if self.is_link_cut(from, peer) {
            return Err(Error::LinkCut(from.into(), self.name_of(&key)));
        }
        if !self.is_connected(from, peer)? {
            let peer = self.name_of(&key);
            return Err(Error::Refused(format!("{from} is not connected to {peer}.")));
        }
        if request.is_zero_conf {
            return Err(Error::Refused(format!(
                "{from} cannot ask {} for a zero-conf channel: LDK leaves that to the peer.",
                self.name_of(&key)
            )));
        }
        request.check(from)
    }

    /// Opens a channel to a node of this network, or proposes one to an outside peer. The peer is
    /// given by name or by key.
    pub fn begin_channel(
        &mut self,
        from: &str,
        peer: &str,
        request: ChannelRequest,
    ) -> Result<Begun, Error> {
        match self.node_with_key(&self.key_of(peer)?).map(|(_, node)| node.name().to_owned()) {
            Some(own) => self.open_channel(from, &own, request).map(Begun::Funded),
            None => self.propose_channel(from, peer, request).map(Begun::Proposed),
        }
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
        wallet.fee(
            chain,
            Recipients::one(placeholder_script(), request.capacity_sats()),
            &request.funding(),
        )?;
        let key = self.outside_key(peer)?;
        let (slot, node) = self.node_mut(from)?;
        let number = rand::random();
        request.propose(node, key, number)?;
        self.outside.openings.insert(number, Opening::Proposed);
        self.run_until_idle([slot]);
        Ok(number)
    }

    /// `None` once the network has been restored, which ends every proposal.
    pub fn opening(&self, number: u128) -> Option<&Opening> {
        self.outside.openings.get(&number)
    }

    /// Whether a transaction in the chain or the mempool spends a channel's funding.
    pub fn is_funding_spent(&self, point: &str) -> bool {
        self.spender_of(point).is_some()
    }

    /// The id of the transaction that spends an output.
    pub fn spender_of(&self, point: &str) -> Option<String> {
        Some(self.chain.spender(&point.trim().parse().ok()?)?.to_string())
    }

    /// Takes the next step of opening a channel with an outside peer. Returns whether that has
    /// given the node more to do.
    pub(in crate::network) fn follow_opening(&mut self, slot: Slot, event: &Event) -> bool {
        match event {
            Event::FundingGenerationReady {
                temporary_channel_id: id,
                counterparty_node_id: peer,
                channel_value_satoshis: sats,
                output_script,
                user_channel_id,
            } if !self.is_own(peer) => {
                let Some(node) = self.nodes.get_mut(&slot) else { return false };
                let options =
                    node.proposals.get(id).map(|it| it.funding.clone()).unwrap_or_default();
                let recipient = Recipients::one(output_script.clone(), *sats);
                let draft = node.wallet.draft(&self.chain, recipient, &options);
                let funded = draft.and_then(|draft| node.wallet.sign(draft)).and_then(|funding| {
                    node.manager.funding_transaction_generated(*id, *peer, funding).map_err(refusal)
                });
                if let Err(error) = funded {
                    node.manager
                        .force_close_broadcasting_latest_txn(id, peer, "No funds".into())
                        .ok();
                    self.end_opening(*user_channel_id, Opening::Failed(error.to_string()));
                }
                return true;
            }
            Event::ChannelPending {
                channel_id,
                funding_txo,
                user_channel_id,
                counterparty_node_id: peer,
                ..
            } if !self.is_own(peer) => {
                let Some(node) = self.nodes.get(&slot) else { return false };
                let channels = node.manager.list_channels_with_counterparty(peer);
                if let Some(channel) = channels.iter().find(|it| it.channel_id == *channel_id) {
                    let terms = ChannelTerms {
                        capacity_sats: channel.channel_value_satoshis,
                        is_private: !channel.is_announced,
                        is_outside: true,
                    };
                    self.record_terms(*funding_txo, terms);
                }
                self.end_opening(*user_channel_id, Opening::Funded(funding_txo.to_string()));
            }
            Event::ChannelClosed { user_channel_id, reason, .. } => {
                self.end_opening(*user_channel_id, Opening::Failed(format!("{reason}.")));
            }
            _ => {}
        }
        false
    }

    fn end_opening(&mut self, number: u128, outcome: Opening) {
        if let Some(opening @ Opening::Proposed) = self.outside.openings.get_mut(&number) {
            *opening = outcome;
        }
    }
}
