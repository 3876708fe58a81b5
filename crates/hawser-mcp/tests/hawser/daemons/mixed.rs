//! The same tools across real daemons and built-in nodes.

use std::net::TcpListener;
use std::process::Command;

use serde_json::{Value, json};

use super::{Lab, column};

impl Lab {
    /// Runs a scenario that must pass, and keeps its network.
    fn build(&self, yaml: &str) {
        let report = self.ok("run_scenario", json!({"yaml": yaml, "keep": true}));
        assert_eq!(report["passed"], true, "{report}");
    }

    /// alice and carol, built in, on either side of `hub`. Each side of each channel has half.
    pub(super) fn build_around(&self, hub: &str) {
        self.build(&format!(
            "version: 1\nlauncher: process\nnodes: [alice, {{name: hub, implementation: {hub}}}, carol]\n\
             channels:\n- {{from: alice, to: hub, capacity: 10000000, push: 5000000}}\n\
             - {{from: hub, to: carol, capacity: 10000000, push: 5000000}}"
        ));
    }

    fn keysend(&self, from: &str, to: &str, sats: u64) -> Result<Value, Value> {
        self.call("send_keysend", json!({"fromNode": from, "toNode": to, "amount": sats}))
    }

    /// Calls an LND's own API, as a user's app would. A `body` makes it a POST.
    fn ask_lnd(&self, name: &str, path: &str, body: Option<Value>) -> Value {
        let node = self.node(name);
        let file = |key: &str| node["paths"][key].as_str().unwrap().to_owned();
        let macaroon = std::fs::read(file("adminMacaroon")).unwrap();
        let macaroon: String = macaroon.iter().map(|byte| format!("{byte:02x}")).collect();
        let output = Command::new("curl")
            .args(["--silent", "--noproxy", "*", "--cacert", &file("tlsCert")])
            .args(["--header", &format!("Grpc-Metadata-macaroon: {macaroon}")])
            .args(body.iter().flat_map(|body| ["--data".to_owned(), body.to_string()]))
            .arg(format!("https://127.0.0.1:{}{path}", node["ports"]["rest"]))
            .output();
        serde_json::from_slice(&output.unwrap().stdout).unwrap()
    }

    /// The amount and the fee, in millisatoshis, of each payment that an LND has forwarded.
    fn forwards(&self, name: &str) -> Vec<(u64, u64)> {
        let history = self.ask_lnd(name, "/v1/switch", Some(json!({"num_max_events": 10_000})));
        let number = |value: &Value| value.as_str().unwrap().parse().unwrap();
        let events = history["forwarding_events"].as_array().unwrap().iter();
        events.map(|it| (number(&it["amt_out_msat"]), number(&it["fee_msat"]))).collect()
    }

    fn all_payments(&self) -> Vec<Value> {
        let mut all = Vec::new();
        loop {
            let mut page = self.ok("list_payments", json!({"offset": all.len()}));
            all.append(page["payments"].as_array_mut().unwrap());
            if page["omitted"].is_null() {
                return all;
            }
        }
    }

    fn set_link(&self, one: &str, other: &str, online: bool) {
        self.ok("set_link", json!({"nodeName": one, "peerName": other, "online": online}));
    }
}

/// The nodes that a payment or a route passes.
fn hops(result: &Value) -> Value {
    column(&result["route"][0], "node")
}

#[test]
#[ignore = "needs HAWSER_TEST_LND"]
fn a_hundred_payments_in_parallel_cross_an_lnd_and_traffic_counts_as_it_does() {
    let lab = Lab::with_real(&["lnd"]);
    lab.build_around("LND");
    let invoices: Vec<_> = (0..100).map(|_| lab.invoice("carol", 1_000)).collect();
    let statuses: Vec<_> = std::thread::scope(|scope| {
        let lab = &lab;
        let pay = |invoice| {
            let order = json!({"fromNode": "alice", "invoice": invoice});
            scope.spawn(move || lab.ok("pay_invoice", order)["status"].take())
        };
        let payers: Vec<_> = invoices.into_iter().map(pay).collect();
        payers.into_iter().map(|payer| payer.join().unwrap()).collect()
    });
    assert_eq!(statuses, vec!["succeeded"; 100]);
    assert_eq!(lab.channels("carol")[0]["localBalance"], "5100000");
    assert_eq!(lab.forwards("hub").len(), 100);

    let traffic = lab.ok("simulate_traffic", json!({"payments": 100}));
    assert_eq!((&traffic["succeeded"], &traffic["failed"]), (&json!(100), &json!(0)), "{traffic}");
    let payments = &lab.all_payments()[..100];
    let msat = |payment: &Value| payment["amountMsat"].as_u64().unwrap();
    assert_eq!(traffic["satsDelivered"], payments.iter().map(msat).sum::<u64>() / 1000);
    let crossing = payments.iter().filter(|it| it["fromNode"] != "hub" && it["toNode"] != "hub");
    let mut crossed: Vec<_> = crossing.map(msat).collect();
    let forwards = lab.forwards("hub").split_off(100);
    let mut forwarded: Vec<_> = forwards.iter().map(|(amount, _)| *amount).collect();
    crossed.sort_unstable();
    forwarded.sort_unstable();
    assert!(crossed.len() > 20);
    assert_eq!(crossed, forwarded);
    let earned: u64 = forwards.iter().map(|(_, fee)| fee).sum();
    assert_eq!(traffic["feesEarnedMsat"], json!({"hub": earned}));
}

/// What every daemon that has these capabilities must do as the hub.
fn keysend_fees_routes_and_links_work_across(lab: &Lab) {
    for (from, to, route) in [
        ("alice", "carol", json!(["hub", "carol"])),
        ("alice", "hub", json!(["hub"])),
        ("hub", "carol", json!(["carol"])),
    ] {
        let paid = lab.keysend(from, to, 2_000).unwrap();
        assert_eq!((&paid["status"], &paid["toNode"]), (&json!("succeeded"), &json!(to)));
        let query = json!({"fromNode": from, "toNode": to, "amount": 2_000});
        assert_eq!(hops(&lab.ok("query_route", query)), route);
    }
    assert_eq!(column(&lab.all_payments().into(), "fromNode"), json!(["hub", "alice", "alice"]));

    let fees = json!({"nodeName": "hub", "baseFeeMsat": 4_000, "feeRatePpm": 1_000});
    let changed = lab.ok("set_channel_policy", fees);
    assert_eq!((&changed["channelsChanged"], &changed["warning"]), (&json!(2), &Value::Null));
    assert_eq!(lab.keysend("alice", "carol", 5_000).unwrap()["feeMsat"], 9_000);
    let graph = lab.ok("describe_graph", json!({}));
    assert_eq!(column(&graph["channels"][0]["ends"], "node"), json!(["alice", "hub"]));
    assert_eq!(column(&graph["channels"][1]["ends"], "baseFeeMsat"), json!([1_000, 4_000]));

    for from in ["alice", "hub"] {
        let error = lab.keysend(from, "carol", 6_000_000).unwrap_err();
        assert_eq!(error["details"]["reason"], "not_enough_outbound", "{error}");
    }
    lab.set_link("hub", "carol", false);
    assert_eq!(lab.channels("carol")[0]["isActive"], false);
    for from in ["alice", "hub"] {
        let error = lab.keysend(from, "carol", 100).unwrap_err();
        assert!(error["message"].as_str().unwrap().contains("their link is down"), "{error}");
    }
    lab.set_link("hub", "carol", true);
    assert_eq!(lab.keysend("alice", "carol", 100).unwrap()["status"], "succeeded");
    lab.on_node("stop_node", "hub");
    let error = lab.keysend("alice", "carol", 100).unwrap_err();
    assert!(error["message"].as_str().unwrap().contains("hub is stopped"), "{error}");
    lab.on_node("start_node", "hub");
}

/// Going back to a snapshot takes the hub's channels back with the built-in nodes'.
fn a_snapshot_restores_every_node(lab: &Lab) {
    let balances = || column(&lab.channels("hub"), "localBalance");
    lab.ok("save_snapshot", json!({"snapshot": "before"}));
    let before = balances();
    lab.pay("alice", "carol", 70_000);
    assert_ne!(balances(), before);
    lab.ok("restore_snapshot", json!({"snapshot": "before"}));
    assert_eq!(balances(), before);
    lab.pay("carol", "alice", 1_000);
}

#[test]
#[ignore = "needs HAWSER_TEST_LND"]
fn every_tool_works_with_an_lnd_as_the_hub() {
    let lab = Lab::with_real(&["lnd"]);
    lab.build_around("LND");
    keysend_fees_routes_and_links_work_across(&lab);
    let events = lab.on_node("get_node_events", "alice").to_string();
    assert!(
        events.contains("hub") && !events.contains(lab.node("hub")["pubkey"].as_str().unwrap())
    );

    for (payer, payee, end) in [("alice", "hub", "settle"), ("hub", "carol", "cancel")] {
        let hold =
            lab.ok("create_invoice", json!({"nodeName": payee, "amount": 500, "hold": true}));
        let order = json!({"fromNode": payer, "invoice": hold["invoice"]});
        assert_eq!(lab.ok("pay_invoice", order.clone())["status"], "pending");
        assert_eq!(lab.all_payments()[0]["status"], "pending");
        lab.refused("pay_invoice", order, "still pending");
        let held = json!({"nodeName": payee, "paymentHash": hold["paymentHash"]});
        lab.ok(&format!("{end}_invoice"), held);
        let status = if end == "settle" { "succeeded" } else { "failed" };
        assert_eq!(lab.all_payments()[0]["status"], status);
    }

    let own = json!({"payment_request": lab.invoice("carol", 777)});
    assert_eq!(lab.ask_lnd("hub", "/v1/channels/transactions", Some(own))["payment_error"], "");
    let listed = lab.all_payments();
    let by_app = listed.iter().find(|payment| payment["amountMsat"] == 777_000).unwrap();
    assert_eq!([&by_app["fromNode"], &by_app["toNode"]], ["hub", "carol"]);

    a_snapshot_restores_every_node(&lab);
}

#[test]
#[ignore = "needs HAWSER_TEST_LIGHTNINGD"]
fn every_tool_works_with_core_lightning_as_the_hub_or_names_what_it_lacks() {
    let lab = Lab::with_real(&["lightningd"]);
    lab.build_around("c-lightning");
    keysend_fees_routes_and_links_work_across(&lab);
    let hold = json!({"nodeName": "hub", "amount": 500, "hold": true});
    let error = lab.refused("create_invoice", hold, "hub is c-lightning, which cannot hold");
    assert_eq!(error["details"]["capability"], "hold_invoices");
    let traffic = lab.ok("simulate_traffic", json!({"payments": 12}));
    assert_eq!(traffic["succeeded"], 12, "{traffic}");
    a_snapshot_restores_every_node(&lab);
}

#[test]
#[ignore = "needs HAWSER_TEST_LND"]
fn three_lnds_take_flags_ports_and_fees_and_a_fork_of_them_goes_its_own_way() {
    let lab = Lab::with_real(&["lnd"]);
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    lab.build(&format!(
        "version: 1\nlauncher: process\nconnectDaemons: false\nnodes:\n\
         - {{name: a, implementation: LND, flags: ['--alias=the shop'], ports: {{grpc: {port}}}}}\n\
         - {{name: b, implementation: LND, baseFeeMsat: 3000, feeRatePpm: 0}}\n\
         - {{name: c, implementation: LND}}\nchannels:\n\
         - {{from: a, to: b, capacity: 24000000}}\n- {{from: b, to: c, capacity: 1000000}}"
    ));
    assert_eq!(lab.on_node("get_node_info", "a")["info"]["alias"], "the shop");
    assert_eq!(lab.node("a")["ports"]["grpc"], port);
    let peers = column(&lab.ask_lnd("a", "/v1/peers", None)["peers"], "pub_key");
    assert_eq!(peers, json!([lab.node("b")["pubkey"]]));
    let graph = lab.ok("describe_graph", json!({}));
    assert_eq!(column(&graph["channels"], "capacity"), json!([24_000_000, 1_000_000]));
    let funding = json!({"txid": graph["channels"][0]["channelPoint"]});
    assert_eq!(lab.ok("get_transaction", funding)["purpose"], "funding");

    let hold = lab.ok("create_invoice", json!({"nodeName": "c", "amount": 500, "hold": true}));
    let held = lab.ok("pay_invoice", json!({"fromNode": "a", "invoice": hold["invoice"]}));
    assert_eq!((&held["status"], &held["feeMsat"]), (&json!("pending"), &json!(3_000)));
    assert_eq!(hops(&held), json!(["b", "c"]));
    let settled = json!({"nodeName": "c", "paymentHash": hold["paymentHash"]});
    assert_eq!(lab.ok("settle_invoice", settled)["status"], "succeeded");

    lab.set_link("a", "b", false);
    lab.on_node("restart_node", "b");
    assert_eq!(lab.channels("a")[0]["isActive"], false);
    lab.keysend("a", "c", 100).unwrap_err();
    lab.set_link("a", "b", true);

    assert_eq!(lab.ok("fork_network", json!({}))["network"]["id"], 2);
    for (id, sats) in [(1, 1_000), (2, 2_000), (1, 4_000)] {
        let keysend = json!({"networkId": id, "fromNode": "a", "toNode": "c", "amount": sats});
        assert_eq!(lab.ok("send_keysend", keysend)["status"], "succeeded");
    }
    for (id, balance) in [(1, "5500"), (2, "2500")] {
        let listed = lab.ok("list_channels", json!({"networkId": id, "nodeName": "c"}));
        assert_eq!(listed["channels"][0]["localBalance"], balance);
    }

    let too_small = json!({"fromNode": "c", "toNode": "a", "sats": 6_000});
    let error = lab.refused("open_channel", too_small, "under 20000 sats");
    assert!(error["details"]["done"].is_null(), "nothing is deposited first: {error}");
}

/// `result` without what differs from run to run: times, and whatever is drawn at random.
fn comparable(result: &Value) -> Value {
    const VARYING: [&str; 13] = [
        "networkId",
        "sentAt",
        "time",
        "txid",
        "channelPoint",
        "uniqueId",
        "shortChannelId",
        "invoice",
        "offer",
        "paymentHash",
        "preimage",
        "bestblockhash",
        "mediantime",
    ];
    match result {
        Value::Object(fields) => (fields.iter())
            .filter(|(name, _)| !VARYING.contains(&name.as_str()))
            .map(|(name, field)| (name.clone(), comparable(field)))
            .collect(),
        Value::Array(items) => items.iter().map(comparable).collect(),
        Value::String(text) => {
            let words = text.split(' ').filter(|word| word.len() < 64);
            words.collect::<Vec<_>>().join(" ").into()
        }
        other => other.clone(),
    }
}

/// The results of some calls on the built-in nodes of network `id`, errors included.
fn exercise_built_in_nodes(lab: &Lab, id: u32) -> Vec<Value> {
    let mut results = Vec::new();
    let mut call = |tool: &str, mut arguments: Value| {
        arguments["networkId"] = id.into();
        let result = lab.call(tool, arguments).unwrap_or_else(|error| error);
        results.push(json!({tool: comparable(&result)}));
        result
    };
    let node = |name: &str| json!({"nodeName": name});
    call("deposit_funds", json!({"nodeName": "carol", "sats": 300_000}));
    let opened =
        call("open_channel", json!({"fromNode": "carol", "toNode": "alice", "sats": 250_000}));
    call("get_wallet_balance", node("carol"));
    let invoice = call("create_invoice", json!({"nodeName": "carol", "amount": 9_000}));
    for _ in 0..2 {
        let paid = json!({"fromNode": "alice", "invoice": invoice["invoice"]});
        call("pay_invoice", paid);
    }
    let offer = call("create_offer", json!({"nodeName": "bob", "amount": 40}));
    call("pay_invoice", json!({"fromNode": "alice", "invoice": offer["offer"]}));
    let hold = call("create_invoice", json!({"nodeName": "bob", "amount": 70, "hold": true}));
    call("pay_invoice", json!({"fromNode": "alice", "invoice": hold["invoice"]}));
    call("settle_invoice", json!({"nodeName": "bob", "paymentHash": hold["paymentHash"]}));
    call("set_channel_policy", json!({"nodeName": "bob", "feeRatePpm": 500}));
    call("query_route", json!({"fromNode": "alice", "toNode": "carol", "amount": 50_000}));
    call("send_keysend", json!({"fromNode": "alice", "toNode": "carol", "amount": 900_000}));
    call("simulate_traffic", json!({"payments": 20, "seed": 3}));
    call("describe_graph", json!({}));
    call("list_payments", json!({}));
    let close = json!({"nodeName": "carol", "channelPoint": opened["channelPoint"], "force": true});
    call("close_channel", close);
    call("set_link", json!({"nodeName": "alice", "peerName": "bob", "online": false}));
    call("send_keysend", json!({"fromNode": "alice", "toNode": "bob", "amount": 5}));
    call("list_channels", node("bob"));
    call("get_node_info", node("alice"));
    call("get_blockchain_info", json!({}));
    results
}

#[test]
#[ignore = "needs HAWSER_TEST_LND"]
fn an_unrelated_daemon_changes_no_result() {
    let lab = Lab::with_real(&["lnd"]);
    for extra in ["", ", {name: idle, implementation: LND}"] {
        lab.build(&format!(
            "version: 1\nseed: 1\nlauncher: process\nnodes: [alice, bob, carol{extra}]\nchannels:\n\
             - {{from: alice, to: bob, capacity: 500000, push: 100000}}\n\
             - {{from: bob, to: carol, capacity: 400000, push: 100000}}"
        ));
    }
    let (alone, beside_lnd) = (exercise_built_in_nodes(&lab, 1), exercise_built_in_nodes(&lab, 2));
    for (alone, beside_lnd) in alone.iter().zip(&beside_lnd) {
        assert_eq!(alone, beside_lnd);
    }
    let has_failed = |result: &&Value| result.to_string().contains("recovery_hint");
    assert_eq!(alone.iter().filter(has_failed).count(), 3, "{alone:#?}");
}

#[test]
#[ignore = "needs HAWSER_TEST_LND"]
fn an_lnds_failures_name_their_causes_and_lock_nothing() {
    let lab = Lab::with_real(&["lnd"]);
    lab.build(
        "version: 1\nlauncher: process\nnodes: [{name: alice, implementation: LND}, bob, carol, dave]\n\
         channels:\n- {from: alice, to: bob, capacity: 2000000}\n\
         - {from: bob, to: carol, capacity: 500000}\n\
         - {from: bob, to: dave, capacity: 50000, private: true}",
    );

    let too_large = json!({"fromNode": "alice", "invoice": lab.invoice("carol", 700_000)});
    lab.refused("pay_invoice", too_large, "Not enough outbound");
    assert_eq!(lab.keysend("bob", "carol", 400_000).unwrap()["status"], "succeeded");
    let to_dave = json!({"fromNode": "alice", "toNode": "dave", "amount": 10});
    lab.refused("send_keysend", to_dave, "is private");
    assert_eq!(lab.all_payments()[0]["toNode"], "dave");
    let detour = json!({"fromNode": "alice", "toNode": "bob", "amount": 10, "via": ["carol"]});
    lab.refused("send_keysend", detour, "alice has no active channel to carol");

    let invoice = lab.invoice("carol", 1_000);
    let (lab, invoice) = (&lab, &invoice);
    let paid = std::thread::scope(|scope| {
        let pay = |from| {
            scope.spawn(move || {
                lab.call("pay_invoice", json!({"fromNode": from, "invoice": invoice}))
            })
        };
        ["alice", "bob"].map(pay).map(|payer| payer.join().unwrap().is_ok())
    });
    assert!(paid[0] != paid[1], "{paid:?}");
    assert_eq!(lab.channels("carol")[0]["localBalance"], "401000");
}
