//! The messages that list channels which are opening or closing.

use super::channels::{CommitmentType, Initiator};
use crate::lnd::schema::messages;

messages! {
    struct PendingChannelsRequest {
        1 include_raw_tx: bool,
    }

    struct PendingChannelsResponse {
        1 total_limbo_balance: i64,
        2 pending_open_channels: Vec<PendingOpenChannel>,
        /// LND has deprecated this list and leaves it empty.
        3 pending_closing_channels: Vec<PendingClosingChannel>,
        4 pending_force_closing_channels: Vec<ForceClosedChannel>,
        5 waiting_close_channels: Vec<WaitingCloseChannel>,
    }

    struct PendingChannel {
        1 remote_node_pub: String,
        2 channel_point: String,
        3 capacity: i64,
        4 local_balance: i64,
        5 remote_balance: i64,
        6 local_chan_reserve_sat: i64,
        7 remote_chan_reserve_sat: i64,
        8 initiator: Initiator,
        9 commitment_type: CommitmentType,
        10 num_forwarding_packages: i64,
        11 chan_status_flags: String,
        12 private: bool,
        13 memo: String,
        34 custom_channel_data: Vec<u8>,
    }

    struct PendingOpenChannel {
        1 channel: PendingChannel,
        4 commit_fee: i64,
        5 commit_weight: i64,
        6 fee_per_kw: i64,
        3 funding_expiry_blocks: i32,
        7 confirmations_until_active: u32,
        8 confirmation_height: u32,
    }

    struct PendingClosingChannel {
        1 channel: PendingChannel,
        2 closing_txid: String,
    }

    struct WaitingCloseChannel {
        1 channel: PendingChannel,
        2 limbo_balance: i64,
        3 commitments: Commitments,
        4 closing_txid: String,
        5 closing_tx_hex: String,
    }

    struct Commitments {
        1 local_txid: String,
        2 remote_txid: String,
        3 remote_pending_txid: String,
        4 local_commit_fee_sat: u64,
        5 remote_commit_fee_sat: u64,
        6 remote_pending_commit_fee_sat: u64,
    }

    struct ForceClosedChannel {
        1 channel: PendingChannel,
        2 closing_txid: String,
        3 limbo_balance: i64,
        4 maturity_height: u32,
        5 blocks_til_maturity: i32,
        6 recovered_balance: i64,
        8 pending_htlcs: Vec<PendingHtlc>,
        9 anchor: AnchorState,
    }

    enum AnchorState {
        Limbo = 0,
        Lost = 2,
    }

    struct PendingHtlc {
        1 incoming: bool,
        2 amount: i64,
        3 outpoint: String,
        4 maturity_height: u32,
        5 blocks_til_maturity: i32,
        6 stage: u32,
    }
}
