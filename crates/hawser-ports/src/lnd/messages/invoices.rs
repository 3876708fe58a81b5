//! Invoices, and decoding them.

use std::collections::BTreeMap;

use super::features::Feature;
use super::info::Empty;
use super::routes::RouteHint;
use crate::lnd::schema::messages;

messages! {
    /// The fields of an `Invoice` that `AddInvoice` reads.
    struct AddInvoiceRequest {
        1 memo: String,
        3 r_preimage: Vec<u8>,
        /// LND does not read it, but clients such as LNbits send it with the preimage.
        4 r_hash: Vec<u8>,
        5 value: i64,
        23 value_msat: i64,
        10 description_hash: Vec<u8>,
        11 expiry: i64,
        13 cltv_expiry: u64,
        15 private: bool,
        /// The request is an invoice in LND, which does not read its state either.
        21 state: InvoiceState,
    }

    struct AddInvoiceResponse {
        1 r_hash: Vec<u8>,
        2 payment_request: String,
        16 add_index: u64,
        17 payment_addr: Vec<u8>,
    }

    struct AddHoldInvoiceRequest {
        1 memo: String,
        2 hash: Vec<u8>,
        3 value: i64,
        10 value_msat: i64,
        4 description_hash: Vec<u8>,
        5 expiry: i64,
        7 cltv_expiry: u64,
        9 private: bool,
    }

    struct AddHoldInvoiceResponse {
        1 payment_request: String,
        2 add_index: u64,
        3 payment_addr: Vec<u8>,
    }

    struct SettleInvoiceRequest {
        1 preimage: Vec<u8>,
    }

    struct CancelInvoiceRequest {
        1 payment_hash: Vec<u8>,
    }

    struct LookupInvoiceRequest {
        1 r_hash_str: String,
        2 r_hash: Vec<u8>,
    }

    enum LookupModifier {
        Default = 0,
    }

    struct LookupInvoiceV2Request {
        4 lookup_modifier: LookupModifier,
        oneof invoice_ref: InvoiceRef {
            1 payment_hash: Hash(Vec<u8>),
            2 payment_addr: Secret(Vec<u8>),
        }
    }

    struct ListInvoiceRequest {
        1 pending_only: bool,
        4 index_offset: u64,
        5 num_max_invoices: u64,
        6 reversed: bool,
        7 creation_date_start: u64,
        8 creation_date_end: u64,
    }

    struct ListInvoiceResponse {
        1 invoices: Vec<Invoice>,
        2 last_index_offset: u64,
        3 first_index_offset: u64,
    }

    struct InvoiceSubscription {
        1 add_index: u64,
        2 settle_index: u64,
    }

    struct SubscribeSingleInvoiceRequest {
        2 r_hash: Vec<u8>,
    }

    struct Invoice {
        1 memo: String,
        3 r_preimage: Vec<u8>,
        4 r_hash: Vec<u8>,
        5 value: i64,
        23 value_msat: i64,
        6 settled: bool,
        7 creation_date: i64,
        8 settle_date: i64,
        9 payment_request: String,
        10 description_hash: Vec<u8>,
        11 expiry: i64,
        12 fallback_addr: String,
        13 cltv_expiry: u64,
        14 route_hints: Vec<RouteHint>,
        15 private: bool,
        16 add_index: u64,
        17 settle_index: u64,
        18 amt_paid: i64,
        19 amt_paid_sat: i64,
        20 amt_paid_msat: i64,
        21 state: InvoiceState,
        22 htlcs: Vec<InvoiceHtlc>,
        24 features: BTreeMap<u32, Feature>,
        25 is_keysend: bool,
        26 payment_addr: Vec<u8>,
        27 is_amp: bool,
        28 amp_invoice_state: BTreeMap<String, Empty>,
        29 is_blinded: bool,
        30 blinded_path_config: Option<Empty>,
    }

    enum InvoiceState {
        Open = 0,
        Settled = 1,
        Canceled = 2,
        Accepted = 3,
    }

    struct InvoiceHtlc {
        1 chan_id: u64,
        2 htlc_index: u64,
        3 amt_msat: u64,
        4 accept_height: i32,
        5 accept_time: i64,
        6 resolve_time: i64,
        7 expiry_height: i32,
        8 state: InvoiceHtlcState,
        9 custom_records: BTreeMap<u64, Vec<u8>>,
        10 mpp_total_amt_msat: u64,
        11 amp: Option<Empty>,
        12 custom_channel_data: Vec<u8>,
    }

    enum InvoiceHtlcState {
        Accepted = 0,
        Settled = 1,
        Canceled = 2,
    }

    struct PayReqString {
        1 pay_req: String,
    }

    struct PayReq {
        1 destination: String,
        2 payment_hash: String,
        3 num_satoshis: i64,
        4 timestamp: i64,
        5 expiry: i64,
        6 description: String,
        7 description_hash: String,
        8 fallback_addr: String,
        9 cltv_expiry: i64,
        10 route_hints: Vec<RouteHint>,
        11 payment_addr: Vec<u8>,
        12 num_msat: i64,
        13 features: BTreeMap<u32, Feature>,
        14 blinded_paths: Vec<Empty>,
    }
}
