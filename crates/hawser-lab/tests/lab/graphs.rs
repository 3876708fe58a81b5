//! Networks built from LND's, SimLN's and Polar's files.

use std::path::Path;

use hawser_core::ErrorCode::{InvalidState, LimitExceeded, ValidationError};

use super::*;

const LND: &str = include_str!("graphs/describegraph.json");
const SIMLN: &str = include_str!("graphs/simln.json");
const POLAR: &str = include_str!("graphs/networks.json");

impl Bench {
    /// The arguments that name a new file with these contents.
    fn graph_file(&self, contents: impl AsRef<[u8]>) -> Value {
        let path = self.home.path().join("graph.json");
        std::fs::write(&path, contents).unwrap();
        json!({"path": path})
    }

    async fn import_and_start(&self, text: &str) -> Value {
        let imported = self.ok("import_network_from_zip", self.graph_file(text)).await;
        assert_eq!(imported["network"]["status"], "Stopped");
        self.ok("start_network", json!({})).await;
        imported
    }

    async fn keysend(&self, from: &str, to: &str, msat: u64) -> Result<Value, ToolError> {
        let arguments = json!({"fromNode": from, "toNode": to, "amountMsat": msat});
        self.call("send_keysend", arguments, Call::default()).await
    }
}

/// How often each kind of adjustment was made.
fn counts(result: &Value) -> Value {
    let adjustments = result["adjustments"].as_array().unwrap().iter();
    adjustments.map(|it| (it["kind"].as_str().unwrap(), it["count"].clone())).collect()
}

/// Each end's name, base fee, rate and delta, for one channel of a network.
async fn policies(bench: &Bench, network: u32, channel: usize) -> Value {
    let graph = bench.ok("describe_graph", json!({"networkId": network})).await;
    let ends = graph["channels"][channel]["ends"].as_array().unwrap().iter();
    ends.map(|it| json!([it["node"], it["baseFeeMsat"], it["feeRatePpm"], it["cltvDelta"]]))
        .collect()
}

#[tokio::test]
async fn an_lnd_graph_keeps_each_directions_fees_and_limits() {
    let bench = Bench::empty();
    let imported = bench.import_and_start(LND).await;
    let message = "Imported 6 nodes and 5 channels from an LND graph as network 1. It is stopped.";
    assert_eq!(imported["message"], message);
    let (first_twin, second_twin) = ("twin-02628b49", "twin-02c44474");
    assert_eq!(
        column(&imported["network"]["nodes"]["lightning"], "name"),
        json!(["Cafe-shop", "hub", first_twin, second_twin, "node-020bfe93", "node-02512eea"])
    );
    assert_eq!(
        counts(&imported),
        json!({
            "renamed": 5, "unlisted_node": 1, "parallel_channel": 1, "unknown_balance": 3,
            "missing_policy": 1, "disabled_direction": 2, "disabled_channel": 1, "cltv_delta": 1,
            "inbound_fee": 1, "htlc_maximum": 1,
        })
    );
    assert_eq!(
        policies(&bench, 1, 0).await,
        json!([["Cafe-shop", 0, 1, 80], ["hub", 2000, 500, 48]])
    );
    assert_eq!(
        policies(&bench, 1, 1).await,
        json!([["hub", 3000, 100, 144], [first_twin, 1000, 0, 72]])
    );

    let there = bench.keysend("Cafe-shop", first_twin, 90_000_000).await.unwrap();
    let back = bench.keysend(first_twin, "Cafe-shop", 200_000_000).await.unwrap();
    assert_eq!([&there["feeMsat"], &back["feeMsat"]], [12_000, 102_000]);
    for (to, msat, words) in [
        (first_twin, 1_000, "takes no payment under 50000 msat"),
        (first_twin, 100_001_000, "can send 100000 of its"),
        (second_twin, 5_000, "can send 0 of its 0 sats"),
    ] {
        let error = bench.keysend("hub", to, msat).await.unwrap_err();
        assert!(error.message.contains(words), "{error}");
    }
    bench.keysend(second_twin, "hub", 5_000).await.unwrap();
    let error = bench.keysend("Cafe-shop", "node-02512eea", 5_000).await.unwrap_err();
    assert!(error.message.contains("link is down"), "{error}");

    let saved = std::fs::read(imported["importFile"].as_str().unwrap()).unwrap();
    let shop = serde_json::from_slice::<Value>(&saved).unwrap()["nodes"][1].take();
    assert_eq!([&shop["name"], &shop["alias"]], ["Cafe-shop", "Café ⚡ shop"]);
    assert!(LND.contains(shop["pubkey"].as_str().unwrap()));
}

#[tokio::test]
async fn a_graph_is_read_as_clients_and_shells_save_it() {
    let camel_case = [
        ("pub_key", "pubKey"),
        ("_pub", "Pub"),
        ("_policy", "Policy"),
        ("time_lock_delta", "timeLockDelta"),
        ("\"fee_base_msat\": \"0\",", ""),
        ("\"fee_base_msat\": \"2000\"", "\"feeBaseMsat\": 2e3"),
    ];
    let camel_case =
        camel_case.iter().fold(LND.to_owned(), |text, (old, new)| text.replace(old, new));
    let one_line = serde_json::from_str::<Value>(LND).unwrap().to_string();
    let power_shell = format!("\u{feff}{}", LND.replace('\n', "\r\n"));
    let power_shell: Vec<_> = power_shell.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let bench = Bench::empty();
    for (id, file) in (1..).zip([camel_case.as_bytes(), one_line.as_bytes(), &power_shell]) {
        let mut arguments = bench.graph_file(file);
        arguments["keep"] = true.into();
        let report = bench.ok("run_scenario", arguments).await;
        assert_eq!(report["message"], "Built 6 nodes and 5 channels from an LND graph.");
        let expected = json!([["Cafe-shop", 0, 1, 80], ["hub", 2000, 500, 48]]);
        assert_eq!(policies(&bench, id, 0).await, expected);
    }
}

#[tokio::test]
async fn a_misspelt_field_of_a_policy_is_reported_and_nothing_is_kept_unasked() {
    let bench = Bench::empty();
    let text = LND.replace("\"fee_base_msat\": \"3000\"", "\"base_fee_msat\": \"3000\"");
    let report = bench.ok("run_scenario", json!({"yaml": text})).await;
    let mut adjustments = report["adjustments"].as_array().unwrap().iter();
    let unknown = adjustments.find(|it| it["kind"] == "unknown_field").unwrap();
    assert_eq!(unknown["cases"], json!(["line 83, edges[1]: node1_policy.base_fee_msat"]));
    assert_eq!((&report["importFile"], bench.listed().await), (&Value::Null, json!([])));
}

#[tokio::test]
async fn a_simln_network_limits_what_each_end_sends() {
    let bench = Bench::empty();
    let imported = bench.import_and_start(SIMLN).await;
    assert_eq!(
        counts(&imported),
        json!({
            "renamed": 1, "fractional_capacity": 1, "small_capacity": 1, "openers_reserve": 1,
            "htlc_maximum": 2, "htlc_count": 1, "activity": 1,
        })
    );
    assert_eq!(policies(&bench, 1, 1).await, json!([["ben", 400, 40, 144], ["cy", 300, 30, 144]]));
    assert_eq!(column(&bench.channels("ben").await, "localBalance"), json!(["250000", "250000"]));
    assert_eq!(bench.keysend("ann", "cy", 50_000_000).await.unwrap()["feeMsat"], 2_400);
    assert!(bench.keysend("ben", "cy", 50_001_000).await.is_err());
    bench.keysend("cy", "ben", 100_000_000).await.unwrap();

    // ben may have two payments in flight to cy.
    for held in 0..3 {
        let invoice = json!({"nodeName": "cy", "amount": 1_000, "hold": true});
        let invoice = bench.ok("create_invoice", invoice).await["invoice"].take();
        let arguments = json!({"fromNode": "ben", "invoice": invoice});
        match held {
            2 => drop(bench.refused("pay_invoice", arguments, InvalidState, "ben").await),
            _ => assert_eq!(bench.ok("pay_invoice", arguments).await["status"], "pending"),
        }
    }
}

#[tokio::test]
async fn a_polar_network_gets_its_backends_and_the_channels_of_its_chart() {
    let bench = Bench::empty();
    let imported = bench.import_and_start(POLAR).await;
    assert_eq!(counts(&imported), json!({"built_in": 5, "assets": 1, "not_open": 1}));
    let network = &bench.listed().await[0];
    assert_eq!(network["name"], "shop ⚡");
    let lightning = &network["nodes"]["lightning"];
    assert_eq!(column(lightning, "backendName"), json!(["backend2", "backend2", "backend1"]));
    assert!(lightning[0]["ports"]["grpc"].is_u64());
    let channels = bench.channels("bob").await;
    assert_eq!(column(&channels, "localBalance"), json!(["50000", "300000"]));
    assert_eq!(column(&channels, "isPrivate"), json!([false, true]));
    bench.pay("alice", "carol", 1_000).await;
}

#[tokio::test]
async fn one_of_several_polar_networks_is_chosen_by_name_or_id() {
    let mut file: Value = serde_json::from_str(POLAR).unwrap();
    let mut second = file["networks"][0].clone();
    (second["id"], second["name"]) = (7.into(), "other".into());
    file["networks"].as_array_mut().unwrap().push(second);
    let bench = Bench::empty();
    let mut arguments = bench.graph_file(file.to_string());
    let words = "2 networks. Known: 3 (shop ⚡), 7 (other).";
    bench.refused("run_scenario", arguments.clone(), ValidationError, words).await;
    for (chosen, channels) in [(json!("other"), "0 channels"), (json!(3), "2 channels")] {
        arguments["network"] = chosen;
        let report = bench.ok("run_scenario", arguments.clone()).await;
        assert_eq!(
            report["message"],
            format!("Built 3 nodes and {channels} from a Polar network.")
        );
    }
    bench.graph_file(LND);
    bench.refused("import_network_from_zip", arguments, ValidationError, "Only Polar's").await;
}

#[tokio::test]
async fn a_refusal_names_its_line_and_cause() {
    let with = |text: &str, old: &str, new: &str| text.replacen(old, new, 1).into_bytes();
    let mut latin_1 = with(LND, "é ⚡", "#");
    let at = latin_1.windows(4).position(|it| it == b"Caf#").unwrap();
    latin_1[at + 3] = 0xe9;
    let cases = [
        (
            with(LND, "\"3000\"", "\"3,000\""),
            "line 93: edges[1].node1_policy.fee_base_msat: \"3,000\" is not",
        ),
        (
            with(LND, "\"3000\"", "-3"),
            "line 93: edges[1].node1_policy.fee_base_msat: -3 is negative",
        ),
        (with(LND, "\"1000000\"", "0.01"), "line 56: edges[0].capacity: 0.01 is not a whole"),
        (with(LND, "\"1000000\"", "2e15"), "line 50: edges[0]: 2000000000000000 sats are more"),
        (with(LND, "\"capacity\"", "\"size\""), "edges[0]: missing field `capacity`"),
        (with(LND, "\"pub_key\": \"02", "\"pub_key\": \""), "line 5: nodes[0].pub_key: '"),
        (
            with(LND, "{", "$ lncli describegraph\n{"),
            "line 1: not JSON at column 1, near '$ lncli describegraph'",
        ),
        (LND.lines().take(20).collect::<Vec<_>>().join("\n").into(), "line 20: the file ends"),
        (latin_1, "line 6: The text is not valid UTF-8"),
        (
            with(SIMLN, "\"scid\": 2", "\"scid\": 1"),
            "line 29: sim_network[1]: its scid is also at line 3",
        ),
        (with(SIMLN, "sim_network", "nodes"), "lists running nodes describes no channels"),
        (with(POLAR, "\"50000\"", "\"950000\""), "its toBalance is more than its capacity"),
        (with(POLAR, "\"name\": \"bob\"", "\"name\": \"rob\""), "Unknown Lightning node 'bob'"),
    ];
    let bench = Bench::empty();
    for (file, words) in cases {
        for tool in ["run_scenario", "import_network_from_zip"] {
            bench.refused(tool, bench.graph_file(&file), ValidationError, words).await;
        }
    }
    assert_eq!(bench.listed().await, json!([]));
}

#[tokio::test]
async fn a_graph_past_a_limit_is_refused_before_anything_is_built() {
    let bench = Bench::empty();
    let most = hawser_nodes::limits::NODES.most;
    let nodes: Value = (0..most).map(|it| json!({"pub_key": format!("{it:066}")})).collect();
    let arguments = bench.graph_file(json!({"nodes": nodes, "edges": []}).to_string());
    bench.refused("run_scenario", arguments.clone(), LimitExceeded, "nodes in one network").await;

    let file =
        std::fs::File::options().write(true).open(Path::new(arguments["path"].as_str().unwrap()));
    file.unwrap().set_len(1 << 30).unwrap();
    bench.refused("import_network_from_zip", arguments, LimitExceeded, "in a graph file").await;
}
