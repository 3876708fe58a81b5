//! One server for several people, each with a credential of their own.

use super::*;

fn last_credential(fake: &Fake) -> String {
    fake.seen().pop().and_then(|seen| seen.authorization).unwrap_or_default()
}

#[test]
fn each_caller_trades_with_their_own_credential_and_never_the_servers() {
    let fake = Fake::start().unwrap();
    let server = Server::trading(&fake, "hashlock", TEAM, &[("HASHLOCK_V1_URL", &fake.v1_url())]);
    let read = |token| server.call("list_open_rfqs", json!({})).by(token);
    let refusal = read("ben-token").outcome()["error"].clone();
    assert!(refusal["code"] == "UNAUTHORIZED" && refusal.to_string().contains("X-Hashlock-Token"));
    assert_eq!(read("ben-token").with("x-hashlock-token", "ben-token").send().status, 400);
    assert!(fake.seen().is_empty());
    for (token, brought, expected) in [
        ("ada-token", "", "ada-hashlock"),
        ("ben-token", "ben-hashlock", "ben-hashlock"),
        ("ada-token", "hk_test_ada", "hk_test_ada"),
        ("ada-token", "", "ada-hashlock"),
    ] {
        assert_eq!(read(token).with("x-hashlock-token", brought).outcome()["error"], Value::Null);
        assert_eq!(last_credential(&fake), format!("Bearer {expected}"));
    }
    assert_eq!(read("ben-token").outcome()["error"]["code"], "UNAUTHORIZED");
}

#[test]
fn a_shared_credential_still_leaves_each_caller_their_own_ids_and_rights() {
    let fake = Fake::start().unwrap();
    let line = "hashlock --share-credentials";
    let server = Server::trading(&fake, line, TEAM, &[("HAWSER_APPROVAL", "off")]);
    let mut order = order();
    order["client_request_id"] = "one".into();
    let sell = |token| server.call("create_rfq", order.clone()).by(token).outcome();
    assert_eq!(sell("ada-token"), sell("ada-token"));
    assert_ne!(sell("ada-token"), sell("ben-token"));
    assert_eq!(last_credential(&fake), "Bearer the-servers-own");
    assert_eq!((&sell("cy-token")["error"]["code"], fake.orders()), (&json!("INVALID_STATE"), 2));
    let log = crate::json_of(hawser(&server.home, &["log", "--json", "--caller", "ben"]), 0);
    assert_eq!(log["writes"].as_array().unwrap().len(), 1);
}

#[test]
fn those_who_share_an_account_share_its_limit() {
    let fake = Fake::start().unwrap();
    let config = format!("[hashlock.limits]\nETH = {{ per_day = '3' }}\n{TEAM}");
    let server = Server::trading(&fake, "hashlock", &config, &[("HAWSER_APPROVAL", "off")]);
    let sell = |token| {
        server.call("create_rfq", order()).by(token).with("x-hashlock-token", "ours").outcome()
    };
    assert_eq!(sell("ada-token")["error"], Value::Null);
    assert_eq!((&sell("ben-token")["error"]["code"], fake.orders()), (&json!("LIMIT_EXCEEDED"), 1));
}

#[cfg(feature = "huly")]
#[test]
fn each_caller_sees_the_workspaces_of_their_own_huly_token() {
    use hawser_testkit::huly::{ADA, BEN, FakeHuly, PASSWORD};
    let huly = FakeHuly::start().unwrap();
    let config = format!("{TEAM}huly_token = '{}'", huly.token(BEN, None));
    let own = [("HULY_URL", &*huly.url()), ("HULY_EMAIL", ADA), ("HULY_PASSWORD", PASSWORD)];
    let server = Server::start("huly", &config, &own);
    let list = |token, brought: &str| {
        let call = server.call("list_workspaces", json!({})).by(token);
        call.with("x-huly-token", brought).outcome().to_string()
    };
    assert!(list("ben-token", "").contains("X-Huly-Token") && huly.take_requests().is_empty());
    assert!(list("ada-token", &huly.token(ADA, None)).contains("sidegarden"));
    for bens in [list("cy-token", ""), list("ada-token", &huly.token(BEN, None))] {
        assert!(bens.contains("acmeworks") && !bens.contains("sidegarden"), "{bens}");
    }
    assert!(list("ada-token", "expired").contains("Check your own huly credential"));
}

#[test]
fn a_resource_is_read_with_the_callers_own_credential_too() {
    let fake = Fake::start().unwrap();
    let server = Server::trading(&fake, "hashlock", TEAM, &[]);
    let uri = "hawser://hashlock/swaps";
    let request = server.stateless(&stateless("resources/read", json!({ "uri": uri })));
    let read = |token| request.clone().with("mcp-name", uri).by(token).send().next();
    assert_eq!(read("ben-token")["error"]["data"]["error"]["code"], "UNAUTHORIZED");
    assert!(fake.seen().is_empty());
    assert_eq!(read("ada-token")["result"]["contents"][0]["uri"], uri);
    assert_eq!(last_credential(&fake), "Bearer ada-hashlock");
}
