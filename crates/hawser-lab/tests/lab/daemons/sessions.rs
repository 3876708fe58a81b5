use hawser_core::ErrorCode::{NotFound, ValidationError};
use serde_json::json;

use super::{KEYS, base64};
use crate::Bench;

#[tokio::test]
async fn a_session_is_added_listed_and_revoked_in_polars_terms() {
    let (bench, [litd]) = Bench::with_fakes(["litd"]).await;
    let session = json!({
        "id": base64("0279be66"), "label": "phone", "session_state": "STATE_CREATED",
        "session_type": "TYPE_MACAROON_READONLY", "expiry_timestamp_seconds": "4000000000",
        "mailbox_server_addr": "127.0.0.1:1", "pairing_secret_mnemonic": "ten words", "account_id": "",
        "local_public_key": base64(KEYS[0]), "remote_public_key": "", "created_at": "1700000000",
    });
    litd.on("POST /v1/sessions", "litrpc.Sessions.AddSession", [json!({"session": session})]);
    litd.on("GET /v1/sessions", "litrpc.Sessions.ListSessions", [json!({"sessions": [session]})]);
    litd.on("DELETE /v1/sessions/*", "litrpc.Sessions.RevokeSession", [json!({})]);
    let terms = |time: u64| json!({"nodeName": "alice", "label": "phone", "type": "read_only", "expiresAt": time, "mailboxServerAddr": "127.0.0.1:1"});
    for past_or_milliseconds in [1_700_000_000, 4_000_000_000_000] {
        bench
            .refused(
                "add_litd_session",
                terms(past_or_milliseconds),
                ValidationError,
                "Unix seconds",
            )
            .await;
    }
    let added = bench.ok("add_litd_session", terms(4_000_000_000)).await["session"].take();
    assert_eq!(
        [&added["id"], &added["type"], &added["state"]],
        ["0279be66", "Read Only", "Created"]
    );
    assert_eq!(added["expiresAt"], 4_000_000_000_000_u64);
    assert_eq!(bench.on_node("list_litd_sessions", "alice").await["sessions"], json!([added]));

    let revoking = |key| json!({"nodeName": "alice", "localPublicKey": key});
    bench.refused("revoke_litd_session", revoking(KEYS[1]), NotFound, "no session").await;
    bench.ok("revoke_litd_session", revoking(KEYS[0])).await;
    assert_eq!(litd.requests("DELETE /v1/sessions/*").len(), 1);
}
