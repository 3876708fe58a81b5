//! Listing the channels that are opening or closing.

use std::collections::HashSet;

use bitcoin::consensus::encode::serialize_hex;
use hawser_regtest::detail::{CloseKind, ClosedChannel, OpenChannel, Party};
use hawser_regtest::view::ChainView;
use hawser_regtest::{ChannelState, Network};

use super::lists::sats;
use crate::LightningNode;
use crate::lnd::messages::channels::{CommitmentType, Initiator};
use crate::lnd::messages::pending_channels::{
    AnchorState, Commitments, ForceClosedChannel, PendingChannel, PendingChannelsRequest,
    PendingChannelsResponse, PendingHtlc, PendingOpenChannel, WaitingCloseChannel,
};
use crate::lnd::methods::Methods;
use crate::lnd::methods::Route::Get;
use crate::lnd::permissions::OFFCHAIN_READ;
use crate::lnd::status::Status;

/// For how many blocks the end that accepted a channel waits for its funding, by BOLT 2.
const FUNDING_TIMEOUT_BLOCKS: i32 = 2_016;
const AGREED: &str = "ChanStatusCoopBroadcasted";
const FORCED: &str = "ChanStatusBorked|ChanStatusCommitBroadcasted";

pub(super) fn register(methods: &mut Methods) {
    methods.unary(
        "lnrpc.Lightning/PendingChannels",
        &[Get("/v1/channels/pending")],
        &[OFFCHAIN_READ],
        pending_channels,
    );
}

async fn pending_channels(
    node: LightningNode,
    request: PendingChannelsRequest,
) -> Result<PendingChannelsResponse, Status> {
    node.run(move |engine, name| list(engine, name, request.include_raw_tx)).await?
}

fn list(engine: &Network, name: &str, with_hex: bool) -> Result<PendingChannelsResponse, Status> {
    let chain = ChainView::of(engine);
    let height = engine.node_info(name)?.height;
    let mut lists = PendingChannelsResponse::default();
    for channel in engine.open_channels(name)? {
        match channel.state {
            ChannelState::Open => {}
            ChannelState::Opening => lists.pending_open_channels.push(opening(&channel, height)),
            _ => lists.waiting_close_channels.push(agreeing(&channel)),
        }
    }
    for channel in engine.closed_channels(name)?.iter().filter(|channel| !channel.is_resolved) {
        match channel.closing_height {
            Some(_) => lists.pending_force_closing_channels.push(locked(chain, channel, height)),
            None => lists.waiting_close_channels.push(unconfirmed(chain, channel, with_hex)),
        }
    }
    let waiting = lists.waiting_close_channels.iter().map(|channel| channel.limbo_balance);
    let forced = lists.pending_force_closing_channels.iter().map(|channel| channel.limbo_balance);
    lists.total_limbo_balance = waiting.chain(forced).sum();
    Ok(lists)
}

fn outline_of_open(channel: &OpenChannel) -> PendingChannel {
    PendingChannel {
        remote_node_pub: channel.peer.to_string(),
        channel_point: channel.point.to_string(),
        capacity: channel.capacity_sats as i64,
        local_balance: sats(channel.local.balance_msat),
        remote_balance: sats(channel.remote.balance_msat),
        local_chan_reserve_sat: channel.local.reserve_sats as i64,
        remote_chan_reserve_sat: channel.remote.reserve_sats as i64,
        initiator: Initiator::of(channel.is_opener),
        commitment_type: CommitmentType::of(channel.has_anchors),
        private: channel.is_private,
        memo: channel.memo.clone(),
        ..PendingChannel::default()
    }
}

fn outline_of_closed(channel: &ClosedChannel) -> PendingChannel {
    let capacity = channel.capacity_sats as i64;
    let share = channel.last_balance_msat.map(sats);
    PendingChannel {
        remote_node_pub: channel.peer.to_string(),
        channel_point: channel.point.to_string(),
        capacity,
        local_balance: channel.limbo_sats as i64,
        remote_balance: share.map_or(0, |share| capacity - share),
        initiator: Initiator::of(channel.is_opener),
        commitment_type: CommitmentType::of(channel.has_anchors),
        private: channel.is_private,
        memo: channel.memo.clone(),
        ..PendingChannel::default()
    }
}

fn opening(channel: &OpenChannel, height: u32) -> PendingOpenChannel {
    let OpenChannel { confirmations, required_confirmations, commitment, .. } = *channel;
    let waited_blocks = channel.funded_at_height.map_or(0, |at| height.saturating_sub(at));
    PendingOpenChannel {
        channel: outline_of_open(channel),
        commit_fee: commitment.fee_sats as i64,
        commit_weight: commitment.weight as i64,
        fee_per_kw: commitment.sats_per_1000_weight.into(),
        funding_expiry_blocks: FUNDING_TIMEOUT_BLOCKS - waited_blocks as i32,
        confirmations_until_active: required_confirmations.saturating_sub(confirmations),
        confirmation_height: match confirmations {
            0 => 0,
            _ => (height + 1).saturating_sub(confirmations),
        },
    }
}

/// A channel whose ends have yet to sign its close.
fn agreeing(channel: &OpenChannel) -> WaitingCloseChannel {
    WaitingCloseChannel {
        channel: PendingChannel { chan_status_flags: AGREED.into(), ..outline_of_open(channel) },
        limbo_balance: sats(channel.local.balance_msat),
        commitments: Commitments {
            local_txid: channel.commitment.txid.to_string(),
            local_commit_fee_sat: channel.commitment.fee_sats,
            ..Commitments::default()
        },
        ..WaitingCloseChannel::default()
    }
}

/// A channel whose closing transaction is not in a block.
fn unconfirmed(
    chain: ChainView<'_>,
    channel: &ClosedChannel,
    with_hex: bool,
) -> WaitingCloseChannel {
    let manner = if channel.kind == Some(CloseKind::Cooperative) { AGREED } else { FORCED };
    let chan_status_flags = match channel.closed_by {
        Some(Party::Local) => format!("{manner}|ChanStatusLocalCloseInitiator"),
        Some(Party::Remote) => format!("{manner}|ChanStatusRemoteCloseInitiator"),
        None => manner.to_owned(),
    };
    let closing_txid = channel.closing_txid.map(|txid| txid.to_string()).unwrap_or_default();
    let mut commitments = Commitments::default();
    match channel.kind {
        Some(CloseKind::Forced(Party::Local)) => commitments.local_txid.clone_from(&closing_txid),
        Some(CloseKind::Forced(Party::Remote)) => commitments.remote_txid.clone_from(&closing_txid),
        _ => {}
    }
    let shown = channel.closing_txid.filter(|_| with_hex).and_then(|txid| chain.transaction(&txid));
    WaitingCloseChannel {
        channel: PendingChannel { chan_status_flags, ..outline_of_closed(channel) },
        limbo_balance: channel.limbo_sats as i64,
        commitments,
        closing_txid,
        closing_tx_hex: shown.map(|known| serialize_hex(known.tx)).unwrap_or_default(),
    }
}

/// A channel whose commitment is in a block, with coins that are not free yet.
fn locked(chain: ChainView<'_>, channel: &ClosedChannel, height: u32) -> ForceClosedChannel {
    let blocks_until = |maturity: u32| maturity as i32 - height as i32;
    let closing = channel.closing_txid.and_then(|txid| chain.transaction(&txid));
    // LDK gives the last block of the wait, and LND the first that can hold the sweep.
    let maturity_height = channel.maturity_height.map(|height| height + 1);
    let mut taken = HashSet::new();
    let htlcs = channel.htlcs.iter().map(|htlc| {
        // LDK gives only an HTLC's amount, so its output is found by that.
        let mut outputs = closing.iter().flat_map(|it| it.output_points().zip(&it.tx.output));
        let own =
            outputs.find(|(point, it)| it.value.to_sat() == htlc.sats && taken.insert(*point));
        PendingHtlc {
            incoming: htlc.is_incoming,
            amount: htlc.sats as i64,
            outpoint: own.map(|(point, _)| point).unwrap_or_default().to_string(),
            maturity_height: htlc.maturity_height,
            blocks_til_maturity: blocks_until(htlc.maturity_height),
            stage: if htlc.is_claimed { 2 } else { 1 },
        }
    });
    ForceClosedChannel {
        channel: PendingChannel {
            local_balance: channel.settled_sats as i64,
            ..outline_of_closed(channel)
        },
        closing_txid: channel.closing_txid.map(|txid| txid.to_string()).unwrap_or_default(),
        limbo_balance: channel.limbo_sats as i64,
        maturity_height: maturity_height.unwrap_or(0),
        blocks_til_maturity: maturity_height.map_or(0, blocks_until),
        recovered_balance: channel.outputs.iter().map(|output| output.sats as i64).sum(),
        pending_htlcs: htlcs.collect(),
        // LDK spends an anchor only to raise a fee, and never sweeps one.
        anchor: AnchorState::Lost,
    }
}
