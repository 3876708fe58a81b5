//! What a node notes about its channels, because LDK does not tell it or forgets it at the close.

use bitcoin::{OutPoint, ScriptBuf};
use lightning::events::{ClosureReason, Event, InboundChannelFunds};
use lightning::ln::types::ChannelId;
use lightning::util::config::ChannelConfigOverrides;
use serde::{Deserialize, Serialize};

use super::Node;
use super::components::{DUST_LIMIT_SATS, MOST_HTLCS, TO_SELF_DELAY};
use super::forwards::Forward;
use crate::wallet::SpendOptions;

/// One of a channel's two ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Party {
    /// The node that is asked.
    Local,
    /// Its peer.
    Remote,
}

/// What one end declared when the channel was agreed.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Handshake {
    /// For how many blocks it has the other end lock its coins after a close by force.
    pub(crate) to_self_delay: u16,
    /// How many HTLCs it takes at once.
    pub(crate) most_htlcs: u16,
    /// The smallest output of its commitment.
    pub(crate) dust_limit_sats: u64,
}

impl Default for Handshake {
    /// What a node of this network declares unless it is told otherwise.
    fn default() -> Self {
        Self {
            to_self_delay: TO_SELF_DELAY,
            most_htlcs: MOST_HTLCS,
            dust_limit_sats: DUST_LIMIT_SATS,
        }
    }
}

/// The notes on one channel. A channel that an earlier version opened starts with the defaults.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ChannelRecord {
    /// When it was funded, in Unix seconds of the network's time.
    pub(crate) funded_at: Option<u64>,
    /// The node's block height then.
    pub(crate) funded_at_height: Option<u32>,
    pub(crate) push_msat: u64,
    pub(crate) own: Handshake,
    /// Known only where the peer opened the channel.
    pub(crate) peer: Option<Handshake>,
    pub(crate) is_zero_conf: bool,
    /// The id by which the node routes over it while it is not in a block.
    pub(crate) alias: Option<u64>,
    /// The sum of the payments to the node itself that came in on it.
    pub(crate) claimed_msat: u64,
    pub(crate) closed_by: Option<Party>,
    /// The node's share when it was closed.
    pub(crate) last_balance_msat: Option<u64>,
    /// Where it asked to be paid in a close by agreement, if not to its wallet.
    pub(crate) delivery_script: Option<ScriptBuf>,
    pub(crate) memo: String,
}

/// A channel that is not funded yet.
#[derive(Default)]
pub(crate) struct Proposal {
    pub(crate) record: ChannelRecord,
    /// How to fund it, if it is the node's own.
    pub(crate) funding: SpendOptions,
    /// The settings to accept it with, if it is a peer's.
    pub(crate) settings: Option<ChannelConfigOverrides>,
}

impl Node {
    /// Accepts a peer's channel. It is usable at once if its opener asked for that.
    pub(super) fn accept_channel(&mut self, request: &Event) {
        let Event::OpenChannelRequest {
            temporary_channel_id: id,
            counterparty_node_id: peer,
            channel_negotiation_type: funds,
            channel_type,
            params,
            ..
        } = request
        else {
            return;
        };
        // LDK cannot ask for a zero-conf channel, so the network enters that proposal beforehand.
        let Proposal { record, settings, .. } = self.proposals.entry(*id).or_default();
        let settings = settings.take();
        record.is_zero_conf |= channel_type.requires_zero_conf();
        record.peer = Some(Handshake {
            to_self_delay: params.to_self_delay,
            most_htlcs: params.max_accepted_htlcs,
            dust_limit_sats: params.dust_limit_satoshis,
        });
        if let InboundChannelFunds::PushMsat(msat) = funds {
            record.push_msat = *msat;
        }
        let accepted = if record.is_zero_conf {
            self.manager.accept_inbound_channel_from_trusted_peer_0conf(id, peer, 0, settings)
        } else {
            self.manager.accept_inbound_channel(id, peer, 0, settings)
        };
        // LDK tells the opener, whose call reports it.
        if accepted.is_err() {
            self.proposals.remove(id);
        }
    }

    /// Notes what an event says about the node's channels and forwards.
    pub(super) fn update_channel_records(&mut self, event: &Event) -> Option<()> {
        match event {
            Event::ChannelPending {
                channel_id,
                former_temporary_channel_id,
                counterparty_node_id: peer,
                funding_txo,
                ..
            } => {
                let mut record = self.proposals.remove(&(*former_temporary_channel_id)?)?.record;
                let channels = self.manager.list_channels_with_counterparty(peer);
                let channel = channels.iter().find(|it| it.channel_id == *channel_id)?;
                record.funded_at = Some(self.clock.now().as_secs());
                record.funded_at_height = Some(self.height());
                record.is_zero_conf = channel.confirmations_required == Some(0);
                record.alias = channel.outbound_scid_alias.filter(|_| record.is_zero_conf);
                *self.channel_records.edit(*funding_txo) = record;
            }
            // LDK tells the accepting end its alias only now.
            Event::ChannelReady { channel_id, counterparty_node_id: peer, funding_txo, .. } => {
                let point = (*funding_txo)?;
                self.channel_records.get(&point).filter(|record| record.is_zero_conf)?;
                let channels = self.manager.list_channels_with_counterparty(peer);
                let channel = channels.iter().find(|it| it.channel_id == *channel_id)?;
                let record = self.channel_records.edit(point);
                record.alias = record.alias.or(channel.outbound_scid_alias);
            }
            Event::ChannelClosed {
                channel_id,
                channel_funding_txo,
                reason,
                last_local_balance_msat,
                ..
            } => {
                self.proposals.remove(channel_id);
                let point = (*channel_funding_txo)?.into_bitcoin_outpoint();
                let record = self.channel_records.edit(point);
                record.closed_by = record.closed_by.or(closer(reason));
                record.last_balance_msat = record.last_balance_msat.or(*last_local_balance_msat);
            }
            Event::PaymentClaimed { htlcs, .. } => {
                for htlc in htlcs {
                    let record = self.channel_records.edit(self.funding_of(htlc.channel_id)?);
                    record.claimed_msat = record.claimed_msat.saturating_add(htlc.value_msat);
                }
            }
            Event::PaymentForwarded {
                prev_channel_id,
                next_channel_id,
                outbound_amount_forwarded_msat,
                total_fee_earned_msat,
                ..
            } => self.forwards.add(Forward {
                time_ns: self.clock.now().as_nanos().try_into().unwrap_or(u64::MAX),
                incoming: self.funding_of((*prev_channel_id)?)?,
                outgoing: self.funding_of((*next_channel_id)?)?,
                amount_msat: (*outbound_amount_forwarded_msat)?,
                // LDK gives no fee for a claim on a closed channel, and may report that one twice.
                fee_msat: (*total_fee_earned_msat)?,
            }),
            _ => {}
        }
        Some(())
    }

    /// The notes on a channel, to change.
    pub(crate) fn edit_channel_record(&mut self, point: OutPoint) -> &mut ChannelRecord {
        self.is_unsaved = true;
        self.channel_records.edit(point)
    }

    fn funding_of(&self, channel: ChannelId) -> Option<OutPoint> {
        Some(self.funded_channel(channel)?.point)
    }
}

/// Who closed a channel, where LDK's reason tells it.
fn closer(reason: &ClosureReason) -> Option<Party> {
    match reason {
        ClosureReason::LocallyInitiatedCooperativeClosure
        | ClosureReason::HolderForceClosed { .. }
        | ClosureReason::HTLCsTimedOut { .. } => Some(Party::Local),
        ClosureReason::CounterpartyInitiatedCooperativeClosure
        | ClosureReason::CounterpartyForceClosed { .. }
        | ClosureReason::CommitmentTxConfirmed => Some(Party::Remote),
        _ => None,
    }
}
