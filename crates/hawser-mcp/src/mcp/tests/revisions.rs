//! Each revision of the protocol, and connections that mix them.

use super::*;

fn legacy_echo(id: u64) -> Value {
    legacy(id, "tools/call", json!({"name": "echo", "arguments": {"text": "hi"}}))
}

fn legacy_echoed() -> Value {
    let content = json!([{"type": "text", "text": r#"{"said":"hi"}"#}]);
    json!({"content": content, "structuredContent": {"said": "hi"}, "isError": false})
}

async fn handshake_list_and_call(asked: &str, agreed: &str) {
    let mut client = Client::start();
    let opening = client.initialize(asked).await;
    assert_eq!(opening["protocolVersion"], agreed);
    assert_eq!(
        opening["serverInfo"],
        json!({"name": "hawser", "version": env!("CARGO_PKG_VERSION")})
    );
    assert_eq!(opening["instructions"], "Play nicely.");
    assert_eq!(client.ask(legacy(1, "ping", json!({}))).await["result"], json!({}));
    let list = client.ask(legacy(2, "tools/list", Value::Null)).await;
    assert_eq!(list["result"]["tools"][0]["name"], "echo");
    assert_eq!(list["result"].get("ttlMs"), None);
    assert_eq!(client.ask(legacy_echo(3)).await["result"], legacy_echoed());
}

#[tokio::test(start_paused = true)]
async fn revision_2024_11_05() {
    handshake_list_and_call("2024-11-05", "2024-11-05").await;
}

#[tokio::test(start_paused = true)]
async fn revision_2025_03_26() {
    handshake_list_and_call("2025-03-26", "2025-03-26").await;
}

#[tokio::test(start_paused = true)]
async fn revision_2025_06_18() {
    handshake_list_and_call("2025-06-18", "2025-06-18").await;
}

#[tokio::test(start_paused = true)]
async fn revision_2025_11_25() {
    handshake_list_and_call("2025-11-25", "2025-11-25").await;
}

#[tokio::test(start_paused = true)]
async fn a_handshake_for_a_revision_without_one_settles_on_the_last_that_has_it() {
    handshake_list_and_call("2026-07-28", "2025-11-25").await;
    handshake_list_and_call("2099-01-01", "2025-11-25").await;
}

#[tokio::test(start_paused = true)]
async fn revision_2026_07_28() {
    let mut client = Client::start();
    let found = &client.ask(modern(1, "server/discover", json!({}))).await["result"];
    assert_eq!(found["supportedVersions"].as_array().unwrap().len(), 5);
    assert_eq!(found["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "hawser");
    assert_eq!(found["instructions"], "Play nicely.");
    let lists = ["tools/list", "resources/list", "resources/templates/list", "prompts/list"];
    for method in lists.into_iter().chain(["server/discover"]) {
        let result = &client.ask(modern(2, method, json!({}))).await["result"];
        assert_eq!([&result["ttlMs"], &result["cacheScope"]], [&json!(60_000), &json!("private")]);
    }
    assert_eq!(client.ask(call(3, "echo", json!({}))).await["result"]["resultType"], "complete");
}

#[tokio::test(start_paused = true)]
async fn the_eras_can_follow_each_other_in_either_order() {
    let mut client = Client::start();
    client.assert_alive().await;
    client.initialize("2025-06-18").await;
    assert_eq!(client.ask(legacy_echo(1)).await["result"], legacy_echoed());
    assert_eq!(client.ask(call(2, "echo", json!({}))).await["result"]["resultType"], "complete");
    assert_eq!(client.ask(legacy_echo(3)).await["result"], legacy_echoed());
}

#[tokio::test(start_paused = true)]
async fn a_request_of_no_known_revision_is_refused() {
    let mut client = Client::start();
    assert_eq!(client.ask(legacy_echo(1)).await["error"]["code"], -32602);
    let mut future = call(2, "echo", json!({}));
    future["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2099-01-01".into();
    assert_eq!(client.ask(future).await["error"]["code"], -32022);
    client.assert_alive().await;
}

#[tokio::test(start_paused = true)]
async fn what_does_not_exist_gets_the_code_of_its_revision() {
    let mut client = Client::start();
    client.initialize("2025-11-25").await;
    let uri = json!({"uri": "file:///a"});
    let error = &client.ask(modern(1, "resources/read", uri.clone())).await["error"];
    assert_eq!([&error["code"], &error["data"]], [&json!(-32602), &uri]);
    for (method, params, code) in [
        ("resources/read", uri, -32002),
        ("resources/read", json!({}), -32602),
        ("prompts/get", json!({"name": "a"}), -32602),
        ("initialize", json!({}), -32602),
        ("tools/call", json!({}), -32602),
        ("tools/dance", json!({}), -32601),
    ] {
        assert_eq!(client.ask(legacy(2, method, params)).await["error"]["code"], code, "{method}");
    }
}
