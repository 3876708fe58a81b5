//! The messages that open and close channels.

use super::channels::CommitmentType;
use super::outpoints::ChannelPoint;
use crate::lnd::schema::messages;

messages! {
    struct OpenChannelRequest {
        1 sat_per_vbyte: u64,
        2 node_pubkey: Vec<u8>,
        3 node_pubkey_string: String,
        4 local_funding_amount: i64,
        5 push_sat: i64,
        6 target_conf: i32,
        7 sat_per_byte: i64,
        8 private: bool,
        9 min_htlc_msat: i64,
        10 remote_csv_delay: u32,
        11 min_confs: i32,
        12 spend_unconfirmed: bool,
        16 remote_max_htlcs: u32,
        17 max_local_csv: u32,
        18 commitment_type: CommitmentType,
        19 zero_conf: bool,
        21 base_fee: u64,
        22 fee_rate: u64,
        23 use_base_fee: bool,
        24 use_fee_rate: bool,
        27 memo: String,
    }

    struct OpenStatusUpdate {
        4 pending_chan_id: Vec<u8>,
        oneof update: OpenUpdate {
            1 chan_pending: Pending(PendingUpdate),
            3 chan_open: Open(ChannelOpenUpdate),
        }
    }

    struct PendingUpdate {
        1 txid: Vec<u8>,
        2 output_index: u32,
        3 fee_per_vbyte: i64,
        4 local_close_tx: bool,
    }

    struct ChannelOpenUpdate {
        1 channel_point: ChannelPoint,
    }

    struct CloseChannelRequest {
        1 channel_point: Option<ChannelPoint>,
        2 force: bool,
        3 target_conf: i32,
        4 sat_per_byte: i64,
        5 delivery_address: String,
        6 sat_per_vbyte: u64,
        7 max_fee_per_vbyte: u64,
        8 no_wait: bool,
    }

    struct CloseStatusUpdate {
        oneof update: CloseUpdate {
            1 close_pending: Pending(PendingUpdate),
            3 chan_close: Closed(ChannelCloseUpdate),
            4 close_instant: Instant(InstantUpdate),
        }
    }

    struct ChannelCloseUpdate {
        1 closing_txid: Vec<u8>,
        2 success: bool,
        3 local_close_output: Option<CloseOutput>,
        4 remote_close_output: Option<CloseOutput>,
        5 additional_outputs: Vec<CloseOutput>,
    }

    struct CloseOutput {
        1 amount_sat: i64,
        2 pk_script: Vec<u8>,
        3 is_local: bool,
        4 custom_channel_data: Vec<u8>,
    }

    struct InstantUpdate {
        1 num_pending_htlcs: i32,
    }
}
