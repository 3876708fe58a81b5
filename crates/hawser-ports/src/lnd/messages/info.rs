//! The messages in which a node describes itself.

use std::collections::BTreeMap;

use super::features::Feature;
use crate::lnd::schema::messages;

messages! {
    /// Any request or response that has no fields.
    struct Empty {}

    struct GetInfoResponse {
        14 version: String,
        20 commit_hash: String,
        1 identity_pubkey: String,
        2 alias: String,
        17 color: String,
        3 num_pending_channels: u32,
        4 num_active_channels: u32,
        15 num_inactive_channels: u32,
        5 num_peers: u32,
        6 block_height: u32,
        8 block_hash: String,
        13 best_header_timestamp: i64,
        9 synced_to_chain: bool,
        18 synced_to_graph: bool,
        10 testnet: bool,
        16 chains: Vec<Chain>,
        12 uris: Vec<String>,
        19 features: BTreeMap<u32, Feature>,
        21 require_htlc_interceptor: bool,
        22 store_final_htlc_resolutions: bool,
    }

    struct Chain {
        1 chain: String,
        2 network: String,
    }

    struct Version {
        1 commit: String,
        2 commit_hash: String,
        3 version: String,
        4 app_major: u32,
        5 app_minor: u32,
        6 app_patch: u32,
        7 app_pre_release: String,
        8 build_tags: Vec<String>,
        9 go_version: String,
    }

    /// The response of both `GetState` and `SubscribeState`.
    struct StateResponse {
        1 state: WalletState,
    }

    enum WalletState {
        NonExisting = 0,
        ServerActive = 4,
    }
}
