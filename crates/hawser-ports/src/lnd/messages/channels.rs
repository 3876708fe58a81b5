//! The messages that list open and closed channels, and tell of their changes.

use super::channel_changes::PendingUpdate;
use super::outpoints::{ChannelPoint, OutPoint};
use crate::lnd::schema::messages;

messages! {
    struct ChannelBalanceResponse {
        1 balance: i64,
        2 pending_open_balance: i64,
        3 local_balance: Amount,
        4 remote_balance: Amount,
        5 unsettled_local_balance: Amount,
        6 unsettled_remote_balance: Amount,
        7 pending_open_local_balance: Amount,
        8 pending_open_remote_balance: Amount,
        9 custom_channel_data: Vec<u8>,
    }

    struct Amount {
        1 sat: u64,
        2 msat: u64,
    }

    struct ListChannelsRequest {
        1 active_only: bool,
        2 inactive_only: bool,
        3 public_only: bool,
        4 private_only: bool,
        5 peer: Vec<u8>,
        6 peer_alias_lookup: bool,
    }

    struct ListChannelsResponse {
        11 channels: Vec<Channel>,
    }

    struct Channel {
        1 active: bool,
        2 remote_pubkey: String,
        3 channel_point: String,
        4 chan_id: u64,
        5 capacity: i64,
        6 local_balance: i64,
        7 remote_balance: i64,
        8 commit_fee: i64,
        9 commit_weight: i64,
        10 fee_per_kw: i64,
        11 unsettled_balance: i64,
        12 total_satoshis_sent: i64,
        13 total_satoshis_received: i64,
        14 num_updates: u64,
        15 pending_htlcs: Vec<Htlc>,
        16 csv_delay: u32,
        17 private: bool,
        18 initiator: bool,
        19 chan_status_flags: String,
        20 local_chan_reserve_sat: i64,
        21 remote_chan_reserve_sat: i64,
        22 static_remote_key: bool,
        26 commitment_type: CommitmentType,
        23 lifetime: i64,
        24 uptime: i64,
        25 close_address: String,
        27 push_amount_sat: u64,
        28 thaw_height: u32,
        29 local_constraints: ChannelConstraints,
        30 remote_constraints: ChannelConstraints,
        31 alias_scids: Vec<u64>,
        32 zero_conf: bool,
        33 zero_conf_confirmed_scid: u64,
        34 peer_alias: String,
        35 peer_scid_alias: u64,
        36 memo: String,
        37 custom_channel_data: Vec<u8>,
    }

    struct Htlc {
        1 incoming: bool,
        2 amount: i64,
        3 hash_lock: Vec<u8>,
        4 expiration_height: u32,
        5 htlc_index: u64,
        6 forwarding_channel: u64,
        7 forwarding_htlc_index: u64,
        8 locked_in: bool,
    }

    enum CommitmentType {
        UnknownCommitmentType = 0,
        StaticRemoteKey = 2,
        Anchors = 3,
    }

    struct ChannelConstraints {
        1 csv_delay: u32,
        2 chan_reserve_sat: u64,
        3 dust_limit_sat: u64,
        4 max_pending_amt_msat: u64,
        5 min_htlc_msat: u64,
        6 max_accepted_htlcs: u32,
    }

    struct ClosedChannelsRequest {
        1 cooperative: bool,
        2 local_force: bool,
        3 remote_force: bool,
        4 breach: bool,
        5 funding_canceled: bool,
        6 abandoned: bool,
    }

    struct ClosedChannelsResponse {
        1 channels: Vec<ChannelCloseSummary>,
    }

    struct ChannelCloseSummary {
        1 channel_point: String,
        2 chan_id: u64,
        3 chain_hash: String,
        4 closing_tx_hash: String,
        5 remote_pubkey: String,
        6 capacity: i64,
        7 close_height: u32,
        8 settled_balance: i64,
        9 time_locked_balance: i64,
        10 close_type: ClosureType,
        11 open_initiator: Initiator,
        12 close_initiator: Initiator,
        13 resolutions: Vec<Resolution>,
        14 alias_scids: Vec<u64>,
        15 zero_conf_confirmed_scid: u64,
        16 custom_channel_data: Vec<u8>,
    }

    enum ClosureType {
        CooperativeClose = 0,
        LocalForceClose = 1,
        RemoteForceClose = 2,
        BreachClose = 3,
        FundingCanceled = 4,
        Abandoned = 5,
    }

    enum Initiator {
        InitiatorUnknown = 0,
        InitiatorLocal = 1,
        InitiatorRemote = 2,
    }

    struct Resolution {
        1 resolution_type: ResolutionType,
        2 outcome: ResolutionOutcome,
        3 outpoint: OutPoint,
        4 amount_sat: u64,
        5 sweep_txid: String,
    }

    enum ResolutionType {
        TypeUnknown = 0,
        Commit = 4,
    }

    enum ResolutionOutcome {
        OutcomeUnknown = 0,
        Claimed = 1,
        Unclaimed = 2,
    }

    struct ChannelEventUpdate {
        5 r#type: ChannelEventType,
        oneof channel: ChannelEvent {
            1 open_channel: Open(Channel),
            2 closed_channel: Closed(ChannelCloseSummary),
            3 active_channel: Active(ChannelPoint),
            4 inactive_channel: Inactive(ChannelPoint),
            6 pending_open_channel: PendingOpen(PendingUpdate),
            7 fully_resolved_channel: FullyResolved(ChannelPoint),
        }
    }

    enum ChannelEventType {
        OpenChannel = 0,
        ClosedChannel = 1,
        ActiveChannel = 2,
        InactiveChannel = 3,
        PendingOpenChannel = 4,
        FullyResolvedChannel = 5,
    }
}

impl CommitmentType {
    /// The type of a built-in node's channel. Every one has a static remote key.
    pub(crate) fn of(has_anchors: bool) -> Self {
        if has_anchors { Self::Anchors } else { Self::StaticRemoteKey }
    }
}

impl Initiator {
    pub(crate) fn of(is_local: bool) -> Self {
        if is_local { Self::InitiatorLocal } else { Self::InitiatorRemote }
    }
}
