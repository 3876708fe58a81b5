//! Routes, and finding them.

use std::collections::BTreeMap;

use super::info::Empty;
use super::payments::PaymentFailureReason;
use crate::lnd::schema::messages;

messages! {
    struct Route {
        1 total_time_lock: u32,
        2 total_fees: i64,
        3 total_amt: i64,
        4 hops: Vec<Hop>,
        5 total_fees_msat: i64,
        6 total_amt_msat: i64,
        7 first_hop_amount_msat: i64,
        8 custom_channel_data: Vec<u8>,
    }

    /// A channel, and what the node that it reaches is told to pass on.
    struct Hop {
        1 chan_id: u64,
        2 chan_capacity: i64,
        3 amt_to_forward: i64,
        4 fee: i64,
        5 expiry: u32,
        6 amt_to_forward_msat: i64,
        7 fee_msat: i64,
        8 pub_key: String,
        9 tlv_payload: bool,
        10 mpp_record: Option<MppRecord>,
        12 amp_record: Option<Empty>,
        11 custom_records: BTreeMap<u64, Vec<u8>>,
        13 metadata: Vec<u8>,
        14 blinding_point: Vec<u8>,
        15 encrypted_data: Vec<u8>,
        16 total_amt_msat: u64,
    }

    struct MppRecord {
        11 payment_addr: Vec<u8>,
        10 total_amt_msat: i64,
    }

    struct RouteHint {
        1 hop_hints: Vec<HopHint>,
    }

    struct HopHint {
        1 node_id: String,
        2 chan_id: u64,
        3 fee_base_msat: u32,
        4 fee_proportional_millionths: u32,
        5 cltv_expiry_delta: u32,
    }

    struct FeeLimit {
        oneof limit: Limit {
            1 fixed: Sats(i64),
            3 fixed_msat: Msat(i64),
            2 percent: Percent(i64),
        }
    }

    struct NodePair {
        1 from: Vec<u8>,
        2 to: Vec<u8>,
    }

    /// What a payee understands. A built-in node uses none that every payee does not.
    enum FeatureBit {
        DatalossProtectReq = 0,
        DatalossProtectOpt = 1,
        InitialRouingSync = 3,
        UpfrontShutdownScriptReq = 4,
        UpfrontShutdownScriptOpt = 5,
        GossipQueriesReq = 6,
        GossipQueriesOpt = 7,
        TlvOnionReq = 8,
        TlvOnionOpt = 9,
        ExtGossipQueriesReq = 10,
        ExtGossipQueriesOpt = 11,
        StaticRemoteKeyReq = 12,
        StaticRemoteKeyOpt = 13,
        PaymentAddrReq = 14,
        PaymentAddrOpt = 15,
        MppReq = 16,
        MppOpt = 17,
        WumboChannelsReq = 18,
        WumboChannelsOpt = 19,
        AnchorsReq = 20,
        AnchorsOpt = 21,
        AnchorsZeroFeeHtlcReq = 22,
        AnchorsZeroFeeHtlcOpt = 23,
        RouteBlindingRequired = 24,
        RouteBlindingOptional = 25,
        AmpOpt = 31,
    }

    struct QueryRoutesRequest {
        1 pub_key: String,
        2 amt: i64,
        12 amt_msat: i64,
        4 final_cltv_delta: i32,
        5 fee_limit: Option<FeeLimit>,
        6 ignored_nodes: Vec<Vec<u8>>,
        8 source_pub_key: String,
        /// Either value gives a route that works, since the planner knows the balances.
        9 use_mission_control: bool,
        10 ignored_pairs: Vec<NodePair>,
        11 cltv_limit: u32,
        13 dest_custom_records: BTreeMap<u64, Vec<u8>>,
        14 outgoing_chan_id: u64,
        15 last_hop_pubkey: Vec<u8>,
        16 route_hints: Vec<RouteHint>,
        17 dest_features: Vec<FeatureBit>,
        /// The cheapest route is also the quickest, since it works at the first try.
        18 time_pref: f64,
        20 outgoing_chan_ids: Vec<u64>,
    }

    struct QueryRoutesResponse {
        1 routes: Vec<Route>,
        2 success_prob: f64,
    }

    struct BuildRouteRequest {
        1 amt_msat: i64,
        2 final_cltv_delta: i32,
        3 outgoing_chan_id: u64,
        4 hop_pubkeys: Vec<Vec<u8>>,
        5 payment_addr: Vec<u8>,
    }

    struct BuildRouteResponse {
        1 route: Option<Route>,
    }

    struct RouteFeeRequest {
        1 dest: Vec<u8>,
        2 amt_sat: i64,
        3 payment_request: String,
        4 timeout: u32,
    }

    struct RouteFeeResponse {
        1 routing_fee_msat: i64,
        2 time_lock_delay: i64,
        5 failure_reason: PaymentFailureReason,
    }
}
