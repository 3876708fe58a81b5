use hawser_core::guard::{ApprovalMode, Deal, Guard};
use hawser_core::journal::Scope;
use hawser_core::{Call, Id};
use tempfile::TempDir;

use super::*;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Order {
    size: Id,
}

fn trading() -> (Client, TempDir) {
    let home = tempfile::tempdir().unwrap();
    let guard = Guard::new(home.path(), ApprovalMode::Ask);
    let about = About { effect: Effect::CommitsFunds, ..EXTRA };
    let tool = hawser_testkit::tool(about, move |order: Order, call: Call| {
        let guard = guard.clone();
        let deal =
            Deal { summary: format!("Sell {} ETH.", order.size), is_real: true, ..Deal::default() };
        async move {
            let write = guard.write(&call, Scope::new("toy", []), |attempt| async move {
                attempt.committing(deal, Value::Null).await?;
                fixture::output(json!({"sold": true}))
            });
            write.await
        }
    });
    (Client::start_with(Some(tool)), home)
}

fn yes() -> Value {
    json!({"action": "accept", "content": {"approve": true}})
}

fn order(size: &str, modes: Value, repeat: Option<(&Value, Value)>) -> Value {
    let mut request = call(1, "extra", json!({ "size": size }));
    let params = &mut request["params"];
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({ "elicitation": modes });
    if let Some((state, reply)) = repeat {
        params["requestState"] = state.clone();
        params["inputResponses"] = json!({ "approval": reply });
    }
    request
}

#[tokio::test]
async fn a_repeat_with_a_yes_passes_once_and_only_for_the_deal_shown() {
    let (mut client, _home) = trading();
    let asked = client.ask(order("2", json!({}), None)).await["result"].clone();
    assert_eq!(asked["resultType"], "input_required");
    assert_eq!(asked["inputRequests"]["approval"]["params"]["message"], "Sell 2 ETH.");
    let (state, forged) = (&asked["requestState"], &json!("made-up"));
    for (size, state, reply, code) in [
        ("2", forged, yes(), "APPROVAL_REQUIRED"),
        ("20", state, yes(), "APPROVAL_REQUIRED"),
        ("2", state, json!({"action": "accept", "content": {}}), "APPROVAL_REQUIRED"),
        ("2", state, json!({"action": "cancel"}), "APPROVAL_REQUIRED"),
        ("2", state, json!({"action": "decline", "content": {"approve": true}}), "APPROVAL_DENIED"),
    ] {
        let answer = client.ask(order(size, json!({}), Some((state, reply)))).await;
        assert_eq!(tool_error(&answer)["code"], code);
    }
    let approved = order("2", json!({}), Some((state, yes())));
    assert_eq!(client.ask(approved.clone()).await["result"]["structuredContent"]["sold"], true);
    assert_eq!(tool_error(&client.ask(approved).await)["code"], "APPROVAL_REQUIRED");
}

#[tokio::test]
async fn a_client_without_forms_is_given_the_command() {
    let (mut client, _home) = trading();
    for request in [order("2", json!({"url": {}}), None), call(1, "extra", json!({"size": "2"}))] {
        let details = tool_error(&client.ask(request).await)["details"].clone();
        let id = details["approval_id"].as_str().unwrap();
        assert!(details["command"].as_str().unwrap().ends_with(&format!("approve {id}")));
    }
}

#[tokio::test]
async fn an_older_client_is_asked_in_mid_call_and_may_leave_without_answering() {
    let (mut client, _home) = trading();
    let params = json!({
        "protocolVersion": "2025-06-18",
        "capabilities": {"elicitation": {}},
        "clientInfo": {"name": "test", "version": "1"},
    });
    client.ask(legacy(0, "initialize", params)).await;
    let sell = legacy(1, "tools/call", json!({"name": "extra", "arguments": {"size": "2"}}));
    for (reply, is_error) in [(json!({"action": "decline"}), true), (yes(), false)] {
        let question = client.ask(sell.clone()).await;
        assert_eq!(question["method"], "elicitation/create");
        let reply = json!({"jsonrpc": "2.0", "id": question["id"], "result": reply});
        assert_eq!(client.ask(reply).await["result"]["isError"], is_error);
    }
    assert_eq!(client.ask(sell).await["params"]["message"], "Sell 2 ETH.");
    assert_eq!(tool_error(&client.hang_up().await[0])["code"], "APPROVAL_REQUIRED");
}
