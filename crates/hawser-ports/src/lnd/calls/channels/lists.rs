//! Listing open and closed channels, and adding up their balances.

use bitcoin::constants::genesis_block;
use bitcoin::hashes::Hash;
use bitcoin::{Network as Chain, Txid};
use hawser_regtest::detail::{ChannelEnd, CloseKind, ClosedChannel, OpenChannel, Party};
use hawser_regtest::{ChannelState, Network};

use crate::LightningNode;
use crate::lnd::calls::arguments::node_key;
use crate::lnd::messages::channels::{
    Amount, Channel, ChannelBalanceResponse, ChannelCloseSummary, ChannelConstraints,
    ClosedChannelsRequest, ClosedChannelsResponse, ClosureType, CommitmentType, Htlc, Initiator,
    ListChannelsRequest, ListChannelsResponse, Resolution, ResolutionOutcome, ResolutionType,
};
use crate::lnd::messages::info::Empty;
use crate::lnd::methods::Methods;
use crate::lnd::methods::Route::Get;
use crate::lnd::permissions::OFFCHAIN_READ;
use crate::lnd::status::Status;

pub(super) fn register(methods: &mut Methods) {
    methods.unary(
        "lnrpc.Lightning/ChannelBalance",
        &[Get("/v1/balance/channels")],
        &[OFFCHAIN_READ],
        channel_balance,
    );
    methods.unary(
        "lnrpc.Lightning/ListChannels",
        &[Get("/v1/channels")],
        &[OFFCHAIN_READ],
        list_channels,
    );
    methods.unary(
        "lnrpc.Lightning/ClosedChannels",
        &[Get("/v1/channels/closed")],
        &[OFFCHAIN_READ],
        closed_channels,
    );
}

/// Whole satoshis, as LND's signed fields hold them.
pub(super) fn sats(msat: u64) -> i64 {
    (msat / 1000) as i64
}

async fn channel_balance(node: LightningNode, _: Empty) -> Result<ChannelBalanceResponse, Status> {
    let channels = node.run(|engine, name| engine.open_channels(name)).await??;
    let total = |state, share: fn(&OpenChannel) -> u64| {
        let msat: u64 = channels.iter().filter(|it| it.state == state).map(share).sum();
        Amount { sat: msat / 1000, msat }
    };
    let local_balance = total(ChannelState::Open, |it| it.local.balance_msat);
    let pending_open_local_balance = total(ChannelState::Opening, |it| it.local.balance_msat);
    Ok(ChannelBalanceResponse {
        balance: sats(local_balance.msat),
        pending_open_balance: sats(pending_open_local_balance.msat),
        local_balance,
        remote_balance: total(ChannelState::Open, |it| it.remote.balance_msat),
        // An HTLC counts for the end that would receive it.
        unsettled_local_balance: total(ChannelState::Open, |it| in_flight_msat(it, true)),
        unsettled_remote_balance: total(ChannelState::Open, |it| in_flight_msat(it, false)),
        pending_open_local_balance,
        pending_open_remote_balance: total(ChannelState::Opening, |it| it.remote.balance_msat),
        custom_channel_data: Vec::new(),
    })
}

fn in_flight_msat(channel: &OpenChannel, is_incoming: bool) -> u64 {
    let htlcs = channel.htlcs.iter().filter(|htlc| htlc.is_incoming == is_incoming);
    htlcs.map(|htlc| htlc.amount_msat).sum()
}

async fn list_channels(
    node: LightningNode,
    request: ListChannelsRequest,
) -> Result<ListChannelsResponse, Status> {
    let ListChannelsRequest { active_only, inactive_only, public_only, private_only, .. } = request;
    for (is_both, one, other) in [
        (active_only && inactive_only, "active_only", "inactive_only"),
        (public_only && private_only, "public_only", "private_only"),
    ] {
        if is_both {
            let message = format!("either `{one}` or `{other}` can be set, but not both");
            return Err(Status::unknown(message));
        }
    }
    let peer = (!request.peer.is_empty()).then(|| node_key(&request.peer)).transpose();
    let peer = peer.map_err(|it| Status::unknown(format!("invalid `peer` key: {}", it.message)))?;
    let listed = node.run(move |engine, name| {
        let mut open = engine.open_channels(name)?;
        open.retain(|it| {
            it.state == ChannelState::Open
                && !if it.is_active { inactive_only } else { active_only }
                && !if it.is_private { public_only } else { private_only }
                && peer.as_ref().is_none_or(|peer| *peer == it.peer.to_string())
        });
        let channels = open.iter().map(|open| {
            let mut channel = channel_of(engine, open);
            if request.peer_alias_lookup {
                channel.peer_alias = engine.graph_node(open.peer).alias;
            }
            channel
        });
        Ok(ListChannelsResponse { channels: channels.collect() })
    });
    listed.await?
}

pub(super) fn channel_of(engine: &Network, channel: &OpenChannel) -> Channel {
    let OpenChannel { local, remote, commitment, .. } = channel;
    let htlcs = channel.htlcs.iter().map(|htlc| Htlc {
        incoming: htlc.is_incoming,
        amount: sats(htlc.amount_msat),
        hash_lock: htlc.payment_hash.into(),
        expiration_height: htlc.expiry_height,
        htlc_index: htlc.id,
        locked_in: htlc.is_committed,
        ..Htlc::default()
    });
    let lifetime = channel.funded_at.map_or(0, |time| engine.now().saturating_sub(time)) as i64;
    Channel {
        active: channel.is_active,
        remote_pubkey: channel.peer.to_string(),
        channel_point: channel.point.to_string(),
        chan_id: channel.short_id.or(channel.alias).unwrap_or(0),
        capacity: channel.capacity_sats as i64,
        local_balance: sats(local.balance_msat),
        remote_balance: sats(remote.balance_msat),
        commit_fee: commitment.fee_sats as i64,
        commit_weight: commitment.weight as i64,
        fee_per_kw: commitment.sats_per_1000_weight.into(),
        unsettled_balance: channel.htlcs.iter().map(|htlc| sats(htlc.amount_msat)).sum(),
        total_satoshis_sent: sats(channel.sent_msat),
        total_satoshis_received: sats(channel.received_msat),
        num_updates: commitment.updates,
        pending_htlcs: htlcs.collect(),
        csv_delay: local.to_self_delay.into(),
        private: channel.is_private,
        initiator: channel.is_opener,
        chan_status_flags: "ChanStatusDefault".into(),
        local_chan_reserve_sat: local.reserve_sats as i64,
        remote_chan_reserve_sat: remote.reserve_sats as i64,
        static_remote_key: !channel.has_anchors,
        commitment_type: CommitmentType::of(channel.has_anchors),
        lifetime,
        // No record is kept of when a peer was away.
        uptime: if channel.is_active { lifetime } else { 0 },
        push_amount_sat: channel.push_msat / 1000,
        local_constraints: constraints_of(local),
        remote_constraints: constraints_of(remote),
        alias_scids: Vec::from_iter(channel.alias),
        zero_conf: channel.is_zero_conf,
        zero_conf_confirmed_scid: channel.alias.and(channel.short_id).unwrap_or(0),
        peer_scid_alias: channel.peer_alias.unwrap_or(0),
        memo: channel.memo.clone(),
        ..Channel::default()
    }
}

fn constraints_of(end: &ChannelEnd) -> ChannelConstraints {
    ChannelConstraints {
        csv_delay: end.to_self_delay.into(),
        chan_reserve_sat: end.reserve_sats,
        dust_limit_sat: end.dust_limit_sats.unwrap_or(0),
        max_pending_amt_msat: end.in_flight_maximum_msat,
        min_htlc_msat: end.htlc_minimum_msat,
        max_accepted_htlcs: end.most_htlcs.unwrap_or(0).into(),
    }
}

async fn closed_channels(
    node: LightningNode,
    request: ClosedChannelsRequest,
) -> Result<ClosedChannelsResponse, Status> {
    let closed = node.run(|engine, name| engine.closed_channels(name)).await??;
    let is_unfiltered = request == ClosedChannelsRequest::default();
    let is_wanted = |summary: &ChannelCloseSummary| match summary.close_type {
        ClosureType::CooperativeClose => request.cooperative,
        ClosureType::LocalForceClose => request.local_force,
        ClosureType::RemoteForceClose => request.remote_force,
        ClosureType::BreachClose => request.breach,
        ClosureType::FundingCanceled => request.funding_canceled,
        ClosureType::Abandoned => request.abandoned,
    };
    let resolved = closed.iter().filter(|channel| channel.is_resolved).map(summary_of);
    let mut channels: Vec<_> = resolved.filter(|it| is_unfiltered || is_wanted(it)).collect();
    channels.sort_by_key(|summary| summary.close_height);
    Ok(ClosedChannelsResponse { channels })
}

pub(super) fn summary_of(channel: &ClosedChannel) -> ChannelCloseSummary {
    let close_type = match channel.kind {
        Some(CloseKind::Cooperative) => ClosureType::CooperativeClose,
        Some(CloseKind::Forced(Party::Local)) => ClosureType::LocalForceClose,
        Some(CloseKind::Forced(Party::Remote)) => ClosureType::RemoteForceClose,
        Some(CloseKind::Breach) => ClosureType::BreachClose,
        Some(CloseKind::Unfunded) | None => ClosureType::FundingCanceled,
    };
    let swept = channel.outputs.iter().filter(|_| close_type != ClosureType::CooperativeClose);
    let resolutions = swept.map(|output| Resolution {
        resolution_type: ResolutionType::Commit,
        outcome: match output.spent_by {
            Some(_) => ResolutionOutcome::Claimed,
            None => ResolutionOutcome::Unclaimed,
        },
        outpoint: output.point.into(),
        amount_sat: output.sats,
        sweep_txid: output.spent_by.map(|txid| txid.to_string()).unwrap_or_default(),
    });
    let settled_balance = channel.settled_sats as i64;
    ChannelCloseSummary {
        channel_point: channel.point.to_string(),
        chan_id: channel.short_id.or(channel.alias).unwrap_or(0),
        chain_hash: genesis_block(Chain::Regtest).block_hash().to_string(),
        closing_tx_hash: channel.closing_txid.unwrap_or_else(Txid::all_zeros).to_string(),
        remote_pubkey: channel.peer.to_string(),
        capacity: channel.capacity_sats as i64,
        close_height: channel.closing_height.unwrap_or(0),
        settled_balance,
        time_locked_balance: match close_type {
            ClosureType::LocalForceClose => settled_balance,
            _ => 0,
        },
        close_type,
        open_initiator: Initiator::of(channel.is_opener),
        close_initiator: (channel.closed_by)
            .map_or(Initiator::InitiatorUnknown, |party| Initiator::of(party == Party::Local)),
        resolutions: resolutions.collect(),
        alias_scids: Vec::from_iter(channel.alias),
        zero_conf_confirmed_scid: channel.alias.and(channel.short_id).unwrap_or(0),
        custom_channel_data: Vec::new(),
    }
}
