//! Payments, and sending them.

use std::collections::BTreeMap;

use super::info::Empty;
use super::routes::{FeatureBit, FeeLimit, Route, RouteHint};
use crate::lnd::schema::messages;

messages! {
    struct SendPaymentRequest {
        1 dest: Vec<u8>,
        2 amt: i64,
        3 payment_hash: Vec<u8>,
        4 final_cltv_delta: i32,
        5 payment_request: String,
        /// Never reached, like `cancelable`: both end the retries, and there is one attempt.
        6 timeout_seconds: i32,
        7 fee_limit_sat: i64,
        8 outgoing_chan_id: u64,
        9 cltv_limit: i32,
        10 route_hints: Vec<RouteHint>,
        11 dest_custom_records: BTreeMap<u64, Vec<u8>>,
        12 amt_msat: i64,
        13 fee_limit_msat: i64,
        14 last_hop_pubkey: Vec<u8>,
        15 allow_self_payment: bool,
        16 dest_features: Vec<FeatureBit>,
        17 max_parts: u32,
        18 no_inflight_updates: bool,
        19 outgoing_chan_ids: Vec<u64>,
        20 payment_addr: Vec<u8>,
        /// The cheapest route is also the quickest, since it works at the first try.
        23 time_pref: f64,
        24 cancelable: bool,
    }

    /// The request of the older `SendPaymentSync`.
    struct SendRequest {
        1 dest: Vec<u8>,
        2 dest_string: String,
        3 amt: i64,
        12 amt_msat: i64,
        4 payment_hash: Vec<u8>,
        5 payment_hash_string: String,
        6 payment_request: String,
        7 final_cltv_delta: i32,
        8 fee_limit: Option<FeeLimit>,
        9 outgoing_chan_id: u64,
        13 last_hop_pubkey: Vec<u8>,
        10 cltv_limit: u32,
        11 dest_custom_records: BTreeMap<u64, Vec<u8>>,
        14 allow_self_payment: bool,
        15 dest_features: Vec<FeatureBit>,
        16 payment_addr: Vec<u8>,
    }

    struct SendResponse {
        1 payment_error: String,
        2 payment_preimage: Vec<u8>,
        3 payment_route: Option<Route>,
        4 payment_hash: Vec<u8>,
    }

    struct SendToRouteRequest {
        1 payment_hash: Vec<u8>,
        2 route: Option<Route>,
    }

    struct TrackPaymentRequest {
        1 payment_hash: Vec<u8>,
        2 no_inflight_updates: bool,
    }

    struct TrackPaymentsRequest {
        1 no_inflight_updates: bool,
    }

    struct ListPaymentsRequest {
        1 include_incomplete: bool,
        2 index_offset: u64,
        3 max_payments: u64,
        4 reversed: bool,
        5 count_total_payments: bool,
        6 creation_date_start: u64,
        7 creation_date_end: u64,
    }

    struct ListPaymentsResponse {
        1 payments: Vec<Payment>,
        2 first_index_offset: u64,
        3 last_index_offset: u64,
        4 total_num_payments: u64,
    }

    struct Payment {
        1 payment_hash: String,
        2 value: i64,
        3 creation_date: i64,
        5 fee: i64,
        6 payment_preimage: String,
        7 value_sat: i64,
        8 value_msat: i64,
        9 payment_request: String,
        10 status: PaymentStatus,
        11 fee_sat: i64,
        12 fee_msat: i64,
        13 creation_time_ns: i64,
        14 htlcs: Vec<HtlcAttempt>,
        15 payment_index: u64,
        16 failure_reason: PaymentFailureReason,
        17 first_hop_custom_records: BTreeMap<u64, Vec<u8>>,
    }

    enum PaymentStatus {
        Unknown = 0,
        InFlight = 1,
        Succeeded = 2,
        Failed = 3,
    }

    enum PaymentFailureReason {
        FailureReasonNone = 0,
        FailureReasonNoRoute = 2,
        FailureReasonIncorrectPaymentDetails = 4,
        FailureReasonInsufficientBalance = 5,
    }

    struct HtlcAttempt {
        7 attempt_id: u64,
        1 status: HtlcStatus,
        2 route: Option<Route>,
        3 attempt_time_ns: i64,
        4 resolve_time_ns: i64,
        5 failure: Option<Failure>,
        6 preimage: Vec<u8>,
    }

    enum HtlcStatus {
        InFlight = 0,
        Succeeded = 1,
        Failed = 2,
    }

    struct Failure {
        1 code: FailureCode,
        3 channel_update: Option<Empty>,
        4 htlc_msat: u64,
        5 onion_sha_256: Vec<u8>,
        6 cltv_expiry: u32,
        7 flags: u32,
        8 failure_source_index: u32,
        9 height: u32,
    }

    enum FailureCode {
        Reserved = 0,
        IncorrectOrUnknownPaymentDetails = 1,
        ExpiryTooSoon = 7,
        AmountBelowMinimum = 11,
        FeeInsufficient = 12,
        IncorrectCltvExpiry = 13,
        ChannelDisabled = 14,
        TemporaryChannelFailure = 15,
        UnknownNextPeer = 18,
        TemporaryNodeFailure = 19,
        ExpiryTooFar = 22,
        MppTimeout = 23,
        UnknownFailure = 998,
    }
}
