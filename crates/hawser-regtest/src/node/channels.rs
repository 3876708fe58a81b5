//! A node's channels as plain data.

use std::collections::HashSet;

use bitcoin::secp256k1::PublicKey;
use bitcoin::{OutPoint, Transaction};
use lightning::chain::channelmonitor::Balance;
use lightning::ln::channel_state::{ChannelDetails, ChannelShutdownState};
use lightning::ln::types::ChannelId;

use super::{Node, confirmed_short_id};

const BOTH_ANCHORS_SATS: u64 = 2 * 330;
/// The weight of a commitment without HTLCs, from BOLT 3.
const COMMITMENT_WEIGHT: u64 = 724;
const COMMITMENT_WEIGHT_WITH_ANCHORS: u64 = 1_124;
const HTLC_OUTPUT_WEIGHT: u64 = 172;

/// Where a channel is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChannelState {
    /// Its funding has fewer than six confirmations.
    Opening,
    /// It carries payments while both ends run.
    Open,
    /// Its closing transaction is not in a block yet.
    WaitingToClose,
    /// It was closed by agreement, fewer than six blocks ago.
    Closing,
    /// It was closed by one side, and this side's coins are still locked.
    ForceClosing,
}

/// A channel, seen from one of its ends.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Channel {
    /// The funding output, as `txid:index`.
    pub point: String,
    /// Its short channel id, once its funding is in a block. A private channel has one too.
    pub short_id: Option<u64>,
    /// The other end's public key, in hex.
    pub peer_pubkey: String,
    /// The other end's name, unless it has been removed or is an unnamed outside node.
    pub peer: Option<String>,
    /// Where it is in its life.
    pub state: ChannelState,
    /// Whether it can carry a payment now.
    pub is_active: bool,
    /// Whether it is kept out of gossip.
    pub is_private: bool,
    /// The amount it was funded with.
    pub capacity_sats: u64,
    /// This end's share. While the channel is open that includes its reserve and, for the opener,
    /// the cost of closing. After that it is what this end still has to receive.
    pub local_msat: u64,
    /// The other end's share, or 0 once the channel is closed.
    pub remote_msat: u64,
    /// The most this end can send through it now.
    pub spendable_msat: u64,
    /// What is locked in pending payments, in either direction, and so in neither share.
    pub pending_msat: u64,
    /// Once it is closed: what this end's coins wait for, in words.
    pub waiting_for: Option<String>,
    /// Once it is closed: how many more blocks end the last time lock on this end's coins.
    pub blocks_left: Option<u32>,
}

/// A channel that has a monitor: it was funded, and may have been closed since.
#[derive(Clone, Copy)]
pub(crate) struct FundedChannel {
    pub(crate) id: ChannelId,
    pub(crate) point: OutPoint,
    pub(crate) peer: PublicKey,
    pub(crate) has_anchors: bool,
}

impl Node {
    /// Every channel that it has had.
    pub(crate) fn funded_channels(&self) -> Vec<FundedChannel> {
        let ids = self.components.monitors.list_monitors().into_iter();
        ids.filter_map(|id| self.funded_channel(id)).collect()
    }

    /// The channels that LDK has closed.
    pub(crate) fn closed_channels(&self) -> Vec<FundedChannel> {
        let open: HashSet<_> =
            self.manager.list_channels().iter().map(|it| it.channel_id).collect();
        let ids = self.components.monitors.list_monitors().into_iter();
        let closed = ids.filter(|id| !open.contains(id));
        closed.filter_map(|id| self.funded_channel(id)).collect()
    }

    pub(super) fn funded_channel(&self, id: ChannelId) -> Option<FundedChannel> {
        let monitor = self.components.monitors.get_monitor(id).ok()?;
        Some(FundedChannel {
            id,
            point: monitor.get_funding_txo().into_bitcoin_outpoint(),
            peer: monitor.get_counterparty_node_id(),
            has_anchors: monitor.channel_type_features().supports_anchors_zero_fee_htlc_tx(),
        })
    }

    /// What it has still to receive from a channel. The list is empty if that is nothing.
    pub(crate) fn claimable_balances(&self, channel: ChannelId) -> Vec<Balance> {
        let monitor = self.components.monitors.get_monitor(channel);
        let balances = monitor.map(|monitor| monitor.get_claimable_balances()).unwrap_or_default();
        if balances.iter().any(is_nonzero) { balances } else { Vec::new() }
    }

    /// Its outputs of a channel's closing transaction, mined at `height`, that it can spend by now.
    pub(crate) fn released_outputs(
        &self,
        channel: ChannelId,
        closing: &Transaction,
        height: u32,
    ) -> Vec<OutPoint> {
        let monitor = self.components.monitors.get_monitor(channel).into_iter();
        let outputs = monitor.flat_map(|monitor| monitor.get_spendable_outputs(closing, height));
        let points = outputs.map(|output| output.spendable_outpoint().into_bitcoin_outpoint());
        let mut points: Vec<_> = points.collect();
        // LDK lists an output twice if its script is both the shutdown and the destination script.
        points.dedup();
        points
    }

    /// How many times a channel's monitor has been updated.
    pub(crate) fn monitor_updates(&self, channel: ChannelId) -> u64 {
        self.components.monitors.get_monitor(channel).map_or(0, |it| it.get_latest_update_id())
    }
}

impl Channel {
    /// `None` until the channel has a funding transaction.
    pub(crate) fn from_open(details: &ChannelDetails, peer: Option<&str>) -> Option<Self> {
        let state = match details.channel_shutdown_state {
            Some(state) if state != ChannelShutdownState::NotShuttingDown => {
                ChannelState::WaitingToClose
            }
            _ if details.is_channel_ready => ChannelState::Open,
            _ => ChannelState::Opening,
        };
        let (local_msat, remote_msat) = balances_msat(details);
        Some(Self {
            point: details.funding_txo?.into_bitcoin_outpoint().to_string(),
            short_id: confirmed_short_id(details),
            peer_pubkey: details.counterparty.node_id.to_string(),
            peer: peer.map(str::to_owned),
            state,
            is_active: details.is_usable,
            is_private: !details.is_announced,
            capacity_sats: details.channel_value_satoshis,
            local_msat,
            remote_msat,
            pending_msat: details.channel_value_satoshis * 1000 - local_msat - remote_msat,
            spendable_msat: if details.is_usable {
                details.next_outbound_htlc_limit_msat
            } else {
                0
            },
            waiting_for: None,
            blocks_left: None,
        })
    }
}

fn is_nonzero(balance: &Balance) -> bool {
    balance.claimable_amount_satoshis() > 0
        || !matches!(
            balance,
            Balance::ClaimableOnChannelClose { .. }
                | Balance::ClaimableAwaitingConfirmations { .. }
        )
}

pub(crate) fn has_anchors(details: &ChannelDetails) -> bool {
    details.channel_type.as_ref().is_some_and(|kind| kind.supports_anchors_zero_fee_htlc_tx())
}

/// What the opener's share pays for the commitment: its fee, and the anchors.
pub(crate) fn opener_cost_sats(details: &ChannelDetails) -> u64 {
    let inbound = details.pending_inbound_htlcs.iter().filter(|htlc| !htlc.is_dust).count();
    let outbound = details.pending_outbound_htlcs.iter().filter(|htlc| !htlc.is_dust).count();
    let (base_weight, anchors_sats) = match has_anchors(details) {
        true => (COMMITMENT_WEIGHT_WITH_ANCHORS, BOTH_ANCHORS_SATS),
        false => (COMMITMENT_WEIGHT, 0),
    };
    let weight = base_weight + (inbound + outbound) as u64 * HTLC_OUTPUT_WEIGHT;
    weight * u64::from(details.feerate_sat_per_1000_weight.unwrap_or(0)) / 1000 + anchors_sats
}

/// The local and the remote share. LDK reports only what lies above each reserve, which is nothing
/// for a small share; but then the other end's is known, and the small one is the rest.
pub(crate) fn balances_msat(details: &ChannelDetails) -> (u64, u64) {
    let outbound = details.pending_outbound_htlcs.iter().map(|htlc| htlc.amount_msat);
    let in_flight: u64 =
        outbound.chain(details.pending_inbound_htlcs.iter().map(|htlc| htlc.amount_msat)).sum();
    let total = (details.channel_value_satoshis * 1000).saturating_sub(in_flight);
    let share = |above_reserve: u64, reserve_sats: u64, is_opener: bool| {
        let anchors = if has_anchors(details) && is_opener { BOTH_ANCHORS_SATS } else { 0 };
        total.min(above_reserve + (reserve_sats + anchors) * 1000)
    };
    let local = if details.outbound_capacity_msat > 0 {
        let reserve = details.unspendable_punishment_reserve.unwrap_or(0);
        share(details.outbound_capacity_msat, reserve, details.is_outbound)
    } else {
        let reserve = details.counterparty.unspendable_punishment_reserve;
        total - share(details.inbound_capacity_msat, reserve, !details.is_outbound)
    };
    (local, total - local)
}
