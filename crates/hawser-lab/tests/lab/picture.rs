//! `show_network`, in each of its formats.

use super::*;

async fn show(bench: &Bench, format: &str) -> Value {
    bench.ok("show_network", json!({"format": format})).await
}

#[tokio::test]
async fn a_payment_shifts_balances_along_its_route_and_moves_no_node() {
    let bench = Bench::line().await;
    let before = show(&bench, "data").await;
    bench.pay("alice", "carol", 30_000).await;
    let after = show(&bench, "data").await;
    assert_eq!(
        column(&after["channels"], "ends"),
        json!([
            [{"node": "alice", "sats": 69_999}, {"node": "bob", "sats": 30_001}],
            [{"node": "bob", "sats": 70_000}, {"node": "carol", "sats": 30_000}],
        ])
    );
    assert_eq!(after["payments"][0]["route"], json!([column(&after["channels"], "point")]));
    assert_eq!(after["nodes"], before["nodes"]);
    assert_eq!(
        bench.ok("show_network", json!({})).await["mermaid"],
        r#"flowchart LR
  n0[("backend1 · bitcoind")]
  n1(["alice · ldk"])
  n2(["bob · ldk"])
  n3(["carol · ldk"])
  n1 ---|"alice 69,999 · bob 30,001"| n2
  n2 ---|"bob 70,000 · carol 30,000"| n3"#
    );
}

#[tokio::test]
async fn channels_are_still_drawn_when_closing_stopped_or_left_by_their_peer() {
    let bench = Bench::line().await;
    let states = async || column(&show(&bench, "data").await["channels"], "state");
    let point = bench.channels("alice").await[0]["channelPoint"].take();
    let closing = json!({"nodeName": "alice", "channelPoint": point, "force": true});
    bench.ok("close_channel", closing).await;
    assert_eq!(states().await, json!(["force_closing", "active"]));
    bench.on_node("remove_node", "carol").await;
    bench.ok("stop_network", json!({})).await;
    assert_eq!(states().await, json!(["force_closing", "inactive"]));
    let kinds = column(&show(&bench, "data").await["nodes"], "kind");
    assert_eq!(kinds, json!(["bitcoin", "lightning", "lightning", "outside"]));
}

#[tokio::test]
async fn markup_in_a_name_stays_text_in_the_svg() {
    let bench = Bench::line().await;
    bench.ok("rename_network", json!({"name": "</title><script>&\u{1}\u{202e}x"})).await;
    let result = show(&bench, "svg").await;
    let svg = result["svg"].as_str().unwrap();
    assert!(svg.contains("<title>&lt;/title&gt;&lt;script&gt;&amp;  x</title>"), "{svg}");
    assert!(!svg.contains("<script") && svg.contains(">100,000</text>"), "{svg}");
}

#[tokio::test]
async fn a_large_diagram_says_what_it_leaves_out() {
    let bench = Bench::empty();
    bench.create(34, 1).await;
    let omitted = show(&bench, "mermaid").await["omitted"].take();
    assert!(omitted.as_str().unwrap().contains("5 nodes and 0 channels"), "{omitted}");
}

#[tokio::test]
async fn the_data_has_the_conditions_that_were_set() {
    let bench = Bench::line().await;
    let calm = show(&bench, "data").await;
    assert_eq!(
        json!([calm["satsPerVbyte"], calm["cutLinks"], calm["autoMineMode"]]),
        json!([1, [], 0])
    );
    bench.ok("set_feerate", json!({"satsPerVbyte": 40})).await;
    bench.ok("advance_time", json!({"seconds": 86_400})).await;
    bench.ok("set_link", json!({"nodeName": "carol", "peerName": "bob", "online": false})).await;
    bench.ok("rename_node", json!({"oldName": "carol", "newName": "cafe"})).await;
    bench.ok("set_auto_mine_mode", json!({"mode": 600})).await;
    bench.ok("set_payment_fault", json!({"nodeName": "bob", "fault": "fail", "count": 2})).await;

    let data = show(&bench.reopened(drop).await, "data").await;
    assert_eq!(
        json!([data["satsPerVbyte"], data["cutLinks"], data["autoMineMode"], data["launcher"]]),
        json!([40, [["bob", "cafe"]], 600, "process"])
    );
    let later = data["time"].as_u64().unwrap() - calm["time"].as_u64().unwrap();
    assert!((86_400..90_000).contains(&later), "{later}");
    let fault = json!({"kind": "fail", "count": 2});
    assert_eq!(column(&data["nodes"], "fault"), json!([null, null, fault, null]));
    assert_eq!(column(&data["channels"], "state"), json!(["active", "inactive"]));
}

#[tokio::test]
async fn a_channel_closed_by_force_counts_down_the_longer_wait() {
    let bench = Bench::line().await;
    let point = bench.pay("alice", "bob", 30_000).await["route"][0][0]["channelPoint"].take();
    bench
        .ok("close_channel", json!({"nodeName": "bob", "channelPoint": point, "force": true}))
        .await;
    bench.ok("mine_blocks", json!({"blocks": 1})).await;
    let channel = show(&bench, "data").await["channels"][0].take();
    assert_eq!(channel["waitingNode"], "bob");
    assert_eq!(channel["waitingFor"], bench.channels("bob").await[0]["waitingFor"]);
    let left = channel["blocksLeft"].as_u64().unwrap();
    bench.ok("mine_blocks", json!({"blocks": left - 1})).await;
    assert_eq!(show(&bench, "data").await["channels"][0]["blocksLeft"], 1);
    bench.ok("mine_blocks", json!({"blocks": 1})).await;
    assert_eq!(column(&show(&bench, "data").await["channels"], "state"), json!(["active"]));
}
