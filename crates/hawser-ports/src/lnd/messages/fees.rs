//! The messages about forwarding: what a node asks for it, and what it has earned.

use super::outpoints::{ChannelPoint, OutPoint};
use crate::lnd::schema::messages;

messages! {
    struct PolicyUpdateRequest {
        3 base_fee_msat: i64,
        4 fee_rate: f64,
        9 fee_rate_ppm: u32,
        5 time_lock_delta: u32,
        6 max_htlc_msat: u64,
        7 min_htlc_msat: u64,
        8 min_htlc_msat_specified: bool,
        10 inbound_fee: InboundFee,
        oneof scope: PolicyScope {
            1 global: Global(bool),
            2 chan_point: Channel(ChannelPoint),
        }
    }

    struct InboundFee {
        1 base_fee_msat: i32,
        2 fee_rate_ppm: i32,
    }

    struct PolicyUpdateResponse {
        1 failed_updates: Vec<FailedUpdate>,
    }

    struct FailedUpdate {
        1 outpoint: OutPoint,
        2 reason: UpdateFailure,
        3 update_error: String,
    }

    enum UpdateFailure {
        UpdateFailureUnknown = 0,
        UpdateFailurePending = 1,
        UpdateFailureNotFound = 2,
    }

    struct FeeReportResponse {
        1 channel_fees: Vec<ChannelFeeReport>,
        2 day_fee_sum: u64,
        3 week_fee_sum: u64,
        4 month_fee_sum: u64,
    }

    struct ChannelFeeReport {
        5 chan_id: u64,
        1 channel_point: String,
        2 base_fee_msat: i64,
        3 fee_per_mil: i64,
        4 fee_rate: f64,
        6 inbound_base_fee_msat: i32,
        7 inbound_fee_per_mil: i32,
    }

    struct ForwardingHistoryRequest {
        1 start_time: u64,
        2 end_time: u64,
        3 index_offset: u32,
        4 num_max_events: u32,
        5 peer_alias_lookup: bool,
        6 incoming_chan_ids: Vec<u64>,
        7 outgoing_chan_ids: Vec<u64>,
    }

    struct ForwardingHistoryResponse {
        1 forwarding_events: Vec<ForwardingEvent>,
        2 last_offset_index: u32,
    }

    struct ForwardingEvent {
        1 timestamp: u64,
        2 chan_id_in: u64,
        4 chan_id_out: u64,
        5 amt_in: u64,
        6 amt_out: u64,
        7 fee: u64,
        8 fee_msat: u64,
        9 amt_in_msat: u64,
        10 amt_out_msat: u64,
        11 timestamp_ns: u64,
        12 peer_alias_in: String,
        13 peer_alias_out: String,
        /// LDK does not tell the ids of a forward's HTLCs, so these two are never set.
        14 incoming_htlc_id: Option<u64>,
        15 outgoing_htlc_id: Option<u64>,
    }
}
