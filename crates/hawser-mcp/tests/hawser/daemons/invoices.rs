//! The invoice tools and Lightning addresses, between a real LND and built-in nodes.

use serde_json::json;

use super::{Lab, column};

#[test]
#[ignore = "needs HAWSER_TEST_LND"]
fn lnd_pays_an_address_and_its_invoices_are_listed_and_awaited() {
    let lab = Lab::with_real(&["lnd"]);
    lab.build_around("LND");
    let address = lab.on_node("open_ports", "carol")["node"]["lightningAddress"].take();
    let records = json!([{"type": 65_536, "value": "c0ffee"}]);
    let order = json!({"fromNode": "hub", "invoice": address, "amountMsat": 1_500,
        "comment": "thanks", "customRecords": records});
    assert_eq!(lab.ok("pay_invoice", order)["message"], "Paid 1500 msat: hub → carol.");
    let received = lab.on_node("list_invoices", "carol")["invoices"][0].take();
    assert_eq!((&received["memo"], &received["customRecords"]), (&json!("thanks"), &records));

    let brief = lab.ok("create_invoice", json!({"nodeName": "hub", "amount": 1, "expiry": 2}));
    let made = lab.ok("create_invoice", json!({"nodeName": "hub", "amountMsat": 2_500}));
    let awaited = |made: &serde_json::Value| {
        let wait =
            json!({"nodeName": "hub", "paymentHash": made["paymentHash"], "waitSeconds": 60});
        lab.ok("list_invoices", wait)["invoices"][0].take()
    };
    let settled = std::thread::scope(|scope| {
        let waiting = scope.spawn(|| awaited(&made));
        assert_eq!(awaited(&brief)["status"], "expired");
        let order =
            json!({"fromNode": "alice", "invoice": made["invoice"], "customRecords": records});
        lab.ok("pay_invoice", order);
        waiting.join().unwrap()
    });
    assert_eq!((&settled["status"], &settled["customRecords"]), (&json!("settled"), &records));
    let listed = lab.on_node("list_invoices", "hub");
    assert_eq!(column(&listed["invoices"], "receivedMsat"), json!([2_500, 0]));
    let by_hash = lab.ok("list_payments", json!({"paymentHash": received["paymentHash"]}));
    assert_eq!(column(&by_hash["payments"], "fromNode"), json!(["hub"]));

    lab.ok("set_payment_fault", json!({"nodeName": "carol", "fault": "fail"}));
    let keysend = json!({"fromNode": "hub", "toNode": "carol", "amount": 5});
    lab.refused("send_keysend", keysend.clone(), "refused");
    assert_eq!(lab.ok("send_keysend", keysend)["status"], "succeeded");
    let fault = json!({"nodeName": "hub", "fault": "fail"});
    lab.refused("set_payment_fault", fault, "hub is LND, which cannot fail or stall");
}
