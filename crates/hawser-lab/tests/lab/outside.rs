//! Outside peers, played by a node of a second network. Its chain is another, so channels stay
//! unopened here; `cargo xtask interop` takes them further, with Electrum.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_util::sync::CancellationToken;

use super::*;

/// Network 1, and the uri of network 2's alice.
async fn two_networks() -> (Bench, String) {
    let bench = Bench::started(1, 1).await;
    bench.create(1, 1).await;
    bench.ok("start_network", json!({"networkId": 2})).await;
    let opened = bench.ok("open_ports", json!({"networkId": 2, "nodeName": "alice"})).await;
    (bench, opened["uri"].as_str().unwrap().to_owned())
}

#[tokio::test]
async fn connecting_needs_the_right_key() {
    let (bench, uri) = two_networks().await;
    let (key, place) = uri.split_once('@').unwrap();
    let mut stranger = TcpStream::connect(place).await.unwrap();
    stranger.write_all(&[7; 50]).await.unwrap();
    assert_eq!(stranger.read(&mut [0; 50]).await.unwrap_or(0), 0);

    let generator = "0279be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798";
    for (uri, code, words) in [
        (key.to_owned(), ErrorCode::ValidationError, "A uri is"),
        (format!("02@{place}"), ErrorCode::ValidationError, "66 hex digits"),
        (format!("{generator}@{place}"), ErrorCode::Unavailable, "handshake"),
    ] {
        bench.refused("connect_peer", json!({"nodeName": "alice", "uri": uri}), code, words).await;
    }
    let open = json!({"fromNode": "alice", "toNode": key, "sats": 50_000});
    bench.refused("open_channel", open, ErrorCode::InvalidState, "not connected").await;
    let connected = bench.ok("connect_peer", json!({"nodeName": "alice", "uri": uri})).await;
    assert_eq!(connected["pubkey"], key);
}

#[tokio::test]
async fn a_network_with_an_outside_channel_is_neither_copied_nor_rolled_back() {
    let (bench, uri) = two_networks().await;
    bench.ok("save_snapshot", json!({"snapshot": "before"})).await;
    let peer = bench.ok("connect_peer", json!({"nodeName": "alice", "uri": uri})).await;
    let cancellation = CancellationToken::new();
    let request = json!({"fromNode": "alice", "toNode": peer["pubkey"], "sats": 50_000});
    let (opened, ()) =
        tokio::join!(bench.call("open_channel", request, Call::new(cancellation.clone())), async {
            while bench.channels("alice").await[0].is_null() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            let theirs = json!({"networkId": 2, "nodeName": "alice"});
            while bench
                .call("restore_snapshot", json!({"snapshot": "none"}), Call::default())
                .await
                .unwrap_err()
                .code
                == ErrorCode::NotFound
            {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            assert_eq!(bench.ok("list_channels", theirs).await["channels"][0]["status"], "Opening");
            cancellation.cancel();
        });
    assert_eq!(opened.unwrap()["pending"], true);
    // The call may have been cancelled before it saw the funding, and then it gives no point.
    let point = bench.channels("alice").await[0]["channelPoint"].clone();
    assert!(point.is_string());

    let bench = bench.reopened(drop).await;
    bench.ok("stop_network", json!({})).await;
    for (tool, arguments) in [
        ("save_snapshot", json!({"snapshot": "after"})),
        ("restore_snapshot", json!({"snapshot": "before"})),
        ("fork_network", json!({})),
        ("fork_network", json!({"networkId": 2})),
        ("export_network_to_zip", json!({"outputPath": bench.home.path().join("copy.zip")})),
    ] {
        let error = bench.refused(tool, arguments, ErrorCode::InvalidState, "outside peer").await;
        assert_eq!(json!(error)["details"]["channelPoints"], json!([point]));
    }
}
