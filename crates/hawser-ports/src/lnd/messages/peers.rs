//! The messages about peers, and about signed messages.

use std::collections::BTreeMap;

use super::features::Feature;
use crate::lnd::schema::messages;

messages! {
    struct ConnectPeerRequest {
        1 addr: Option<LightningAddress>,
        2 perm: bool,
        3 timeout: u64,
    }

    struct LightningAddress {
        1 pubkey: String,
        2 host: String,
    }

    struct DisconnectPeerRequest {
        1 pub_key: String,
    }

    /// The response of both `ConnectPeer` and `DisconnectPeer`.
    struct PeerStatus {
        1 status: String,
    }

    struct ListPeersRequest {
        1 latest_error: bool,
    }

    struct ListPeersResponse {
        1 peers: Vec<Peer>,
    }

    struct Peer {
        1 pub_key: String,
        3 address: String,
        4 bytes_sent: u64,
        5 bytes_recv: u64,
        6 sat_sent: i64,
        7 sat_recv: i64,
        8 inbound: bool,
        9 ping_time: i64,
        10 sync_type: SyncType,
        11 features: BTreeMap<u32, Feature>,
        12 errors: Vec<TimestampedError>,
        13 flap_count: i32,
        14 last_flap_ns: i64,
        15 last_ping_payload: Vec<u8>,
    }

    enum SyncType {
        UnknownSync = 0,
        ActiveSync = 1,
    }

    struct TimestampedError {
        1 timestamp: u64,
        2 error: String,
    }

    struct PeerEvent {
        1 pub_key: String,
        2 r#type: PeerEventType,
    }

    enum PeerEventType {
        PeerOnline = 0,
        PeerOffline = 1,
    }

    struct SignMessageRequest {
        1 msg: Vec<u8>,
    }

    struct SignMessageResponse {
        1 signature: String,
    }

    struct VerifyMessageRequest {
        1 msg: Vec<u8>,
        2 signature: String,
    }

    struct VerifyMessageResponse {
        1 valid: bool,
        2 pubkey: String,
    }
}
