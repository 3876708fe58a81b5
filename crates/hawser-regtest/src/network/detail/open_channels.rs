//! A node's channels that LDK has not closed, with their limits and their commitments.

use bitcoin::secp256k1::PublicKey;
use bitcoin::{OutPoint, Txid};
use lightning::ln::channel_state::{
    ChannelDetails, InboundHTLCStateDetails, OutboundHTLCStateDetails,
};

use crate::node::{
    ChannelRecord, Handshake, Node, balances_msat, confirmed_short_id, has_anchors,
    opener_cost_sats,
};
use crate::{Channel, ChannelState, Error, Network};

/// A channel that is opening, open, or whose ends are agreeing on a close.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpenChannel {
    pub point: OutPoint,
    pub peer: PublicKey,
    pub state: ChannelState,
    /// Its short channel id, once its funding is in a block.
    pub short_id: Option<u64>,
    /// For a zero-conf channel, the id that this end chose for it.
    pub alias: Option<u64>,
    /// For a zero-conf channel, the id that the peer chose for it.
    pub peer_alias: Option<u64>,
    pub is_active: bool,
    pub is_private: bool,
    pub is_opener: bool,
    pub is_zero_conf: bool,
    pub has_anchors: bool,
    pub capacity_sats: u64,
    /// What the opener gave its peer at the start.
    pub push_msat: u64,
    pub confirmations: u32,
    pub required_confirmations: u32,
    /// When it was funded, in Unix seconds of the network's time, unless an earlier version did that.
    pub funded_at: Option<u64>,
    /// The node's block height then.
    pub funded_at_height: Option<u32>,
    pub local: ChannelEnd,
    pub remote: ChannelEnd,
    /// This end's latest commitment.
    pub commitment: Commitment,
    pub htlcs: Vec<PendingHtlc>,
    /// The sum of the settled HTLCs from this end.
    pub sent_msat: u64,
    /// The sum of the settled HTLCs to this end.
    pub received_msat: u64,
    pub memo: String,
}

/// One end's balance, and the limits that it is held to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChannelEnd {
    /// Its output of the commitment: its share, less the fee and the anchors if it is the opener.
    pub balance_msat: u64,
    pub reserve_sats: u64,
    /// For how many blocks its coins are locked if it closes by force.
    pub to_self_delay: u16,
    /// The smallest HTLC that it may offer.
    pub htlc_minimum_msat: u64,
    /// The most that it may have in flight.
    pub in_flight_maximum_msat: u64,
    /// How many HTLCs it may offer at once. LDK does not tell what an outside peer answered.
    pub most_htlcs: Option<u16>,
    /// The smallest output of its commitment, with the same gap.
    pub dust_limit_sats: Option<u64>,
}

/// A commitment transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Commitment {
    pub txid: Txid,
    pub fee_sats: u64,
    pub weight: u64,
    pub sats_per_1000_weight: u32,
    /// How many times the channel's monitor has been updated.
    pub updates: u64,
}

/// An HTLC that is neither settled nor failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PendingHtlc {
    pub is_incoming: bool,
    pub id: u64,
    pub amount_msat: u64,
    pub payment_hash: [u8; 32],
    pub expiry_height: u32,
    /// Whether it is in the commitments of both ends.
    pub is_committed: bool,
}

#[doc(hidden)]
impl Network {
    /// A running node's funded channels that LDK has not closed, oldest first.
    pub fn open_channels(&self, node: &str) -> Result<Vec<OpenChannel>, Error> {
        let (_, node) = self.running_node(node)?;
        let listed = self.channels_of(node);
        let mut channels: Vec<_> =
            listed.iter().filter_map(|details| self.describe_open(node, details)).collect();
        channels.sort_by_key(|channel| self.funding_order(channel.point));
        Ok(channels)
    }

    /// Attaches a note to a node's channel.
    pub fn set_channel_memo(
        &mut self,
        node: &str,
        point: OutPoint,
        memo: String,
    ) -> Result<(), Error> {
        self.node_mut(node)?.1.edit_channel_record(point).memo = memo;
        Ok(())
    }

    fn describe_open(&self, node: &Node, details: &ChannelDetails) -> Option<OpenChannel> {
        let point = details.funding_txo?.into_bitcoin_outpoint();
        let peer = details.counterparty.node_id;
        let record = node.channel_records.get(&point).cloned().unwrap_or_default();
        let (local, remote) = self.ends(details, &record);
        let htlcs = pending_htlcs(details);

        // Only what came in is counted, since the balance then tells what went out.
        let received_msat = record.claimed_msat.saturating_add(node.forwards.incoming_msat(&point));
        let capacity_msat = details.channel_value_satoshis * 1000;
        let initial_msat = match details.is_outbound {
            true => capacity_msat.saturating_sub(record.push_msat),
            false => record.push_msat,
        };
        let offered = htlcs.iter().filter(|htlc| !htlc.is_incoming);
        let kept_msat = balances_msat(details).0 + offered.map(|it| it.amount_msat).sum::<u64>();

        let tx = node.signed_commitment(details.channel_id)?;
        let paid_out: u64 = tx.output.iter().map(|output| output.value.to_sat()).sum();
        Some(OpenChannel {
            point,
            peer,
            state: Channel::from_open(details, None)?.state,
            short_id: confirmed_short_id(details),
            alias: record.alias,
            peer_alias: details.inbound_scid_alias.filter(|_| record.is_zero_conf),
            is_active: details.is_usable,
            is_private: !details.is_announced,
            is_opener: details.is_outbound,
            is_zero_conf: record.is_zero_conf,
            has_anchors: has_anchors(details),
            capacity_sats: details.channel_value_satoshis,
            push_msat: record.push_msat,
            confirmations: details.confirmations.unwrap_or(0),
            required_confirmations: details.confirmations_required.unwrap_or(0),
            funded_at: record.funded_at,
            funded_at_height: record.funded_at_height,
            local,
            remote,
            commitment: Commitment {
                txid: tx.compute_txid(),
                fee_sats: details.channel_value_satoshis.saturating_sub(paid_out),
                weight: tx.weight().to_wu(),
                sats_per_1000_weight: details.feerate_sat_per_1000_weight?,
                updates: node.monitor_updates(details.channel_id),
            },
            htlcs,
            sent_msat: initial_msat.saturating_add(received_msat).saturating_sub(kept_msat),
            received_msat,
            memo: record.memo,
        })
    }

    /// The local and the remote end.
    fn ends(&self, details: &ChannelDetails, record: &ChannelRecord) -> (ChannelEnd, ChannelEnd) {
        let peer = &details.counterparty;
        let declared = record.peer.or_else(|| self.is_own(&peer.node_id).then(Handshake::default));
        let (local_msat, remote_msat) = balances_msat(details);
        let cost_msat = |is_opener| if is_opener { opener_cost_sats(details) * 1000 } else { 0 };
        let local = ChannelEnd {
            balance_msat: local_msat.saturating_sub(cost_msat(details.is_outbound)),
            reserve_sats: details.unspendable_punishment_reserve.unwrap_or(0),
            to_self_delay: details.force_close_spend_delay.unwrap_or(0),
            htlc_minimum_msat: peer.outbound_htlc_minimum_msat.unwrap_or(0),
            in_flight_maximum_msat: peer.outbound_htlc_maximum_msat.unwrap_or(0),
            most_htlcs: declared.map(|it| it.most_htlcs),
            dust_limit_sats: Some(record.own.dust_limit_sats),
        };
        let remote = ChannelEnd {
            balance_msat: remote_msat.saturating_sub(cost_msat(!details.is_outbound)),
            reserve_sats: peer.unspendable_punishment_reserve,
            to_self_delay: record.own.to_self_delay,
            htlc_minimum_msat: details.inbound_htlc_minimum_msat.unwrap_or(0),
            in_flight_maximum_msat: details.inbound_htlc_maximum_msat.unwrap_or(0),
            most_htlcs: Some(record.own.most_htlcs),
            dust_limit_sats: declared.map(|it| it.dust_limit_sats),
        };
        (local, remote)
    }
}

fn pending_htlcs(details: &ChannelDetails) -> Vec<PendingHtlc> {
    let incoming = details.pending_inbound_htlcs.iter().map(|htlc| PendingHtlc {
        is_incoming: true,
        id: htlc.htlc_id,
        amount_msat: htlc.amount_msat,
        payment_hash: htlc.payment_hash.0,
        expiry_height: htlc.cltv_expiry,
        is_committed: htlc.state == Some(InboundHTLCStateDetails::Committed),
    });
    let outgoing = details.pending_outbound_htlcs.iter().map(|htlc| PendingHtlc {
        is_incoming: false,
        id: htlc.htlc_id.unwrap_or(0),
        amount_msat: htlc.amount_msat,
        payment_hash: htlc.payment_hash.0,
        expiry_height: htlc.cltv_expiry,
        is_committed: htlc.state == Some(OutboundHTLCStateDetails::Committed),
    });
    incoming.chain(outgoing).collect()
}
