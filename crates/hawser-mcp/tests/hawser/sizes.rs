//! No result, resource or error passes 50 kB, on a large network or after a long history.

use serde_json::{Value, json};

use crate::lab::{Client, Home};

const MAX_BYTES: usize = 50_000;

/// The text of a tool's result or a resource, or else the protocol's error. It must fit.
fn text_of(client: &mut Client, method: &str, params: Value) -> String {
    let answer = client.request(method, params);
    let result = &answer["result"];
    let text = result["content"][0]["text"].as_str().or(result["contents"][0]["text"].as_str());
    let text = text.map_or_else(|| answer["error"].to_string(), str::to_owned);
    assert!(text.len() <= MAX_BYTES, "{} bytes: {text:.200}", text.len());
    assert!(result["structuredContent"].to_string().len() <= MAX_BYTES);
    text
}

fn call(client: &mut Client, tool: &str, arguments: Value) -> Value {
    let params = json!({"name": tool, "arguments": arguments});
    serde_json::from_str(&text_of(client, "tools/call", params)).unwrap()
}

fn read(client: &mut Client, uri: &str) -> Value {
    serde_json::from_str(&text_of(client, "resources/read", json!({ "uri": uri }))).unwrap()
}

/// The whole result that starts with `first`, and its number of pages.
fn join(mut first: Value, mut get_page: impl FnMut(&str) -> Value) -> (Value, usize) {
    let mut next = first.as_object_mut().unwrap().shift_remove("next_page");
    let mut pages = 1;
    while let Some(note) = next {
        let mut page = get_page(note["result_page"].as_str().unwrap());
        let more = page["with"].take();
        match (first.pointer_mut(page["continues"].as_str().unwrap()).unwrap(), more) {
            (Value::String(text), Value::String(more)) => text.push_str(&more),
            (Value::Array(items), Value::Array(more)) => items.extend(more),
            unlike => panic!("{unlike:?}"),
        }
        next = page.get("next_page").cloned();
        pages += 1;
    }
    (first, pages)
}

#[test]
fn a_large_network_is_read_in_pages_that_add_up_to_the_whole() {
    let home = Home::new();
    let mut client = home.client();
    let scenario = "{version: 1, shape: {kind: line, nodes: 18}}";
    call(&mut client, "run_scenario", json!({"yaml": scenario, "keep": true}));
    let listed = call(&mut client, "list_networks", json!({}));
    let line = listed["networks"][0]["nodes"]["lightning"].as_array().unwrap();
    let order = json!({
        "networkId": 1, "fromNode": line[0]["name"], "toNode": line[17]["name"], "amount": 1,
    });
    for _ in 0..30 {
        assert_eq!(call(&mut client, "send_keysend", order.clone())["status"], "succeeded");
    }
    let nodes = json!([{"implementation": "ldk", "count": 400}, {"implementation": "bitcoind"}]);
    let created = call(&mut client, "create_network", json!({"name": "large", "nodes": nodes}));
    assert_eq!(created["network"]["id"], 2);
    call(&mut client, "list_networks", json!({}));

    for (tool, arguments) in [
        ("list_payments", json!({"networkId": 1})),
        ("show_network", json!({"networkId": 2, "format": "data"})),
        ("show_network", json!({"networkId": 2, "format": "svg"})),
    ] {
        let first = call(&mut client, tool, arguments.clone());
        let (whole, pages) = join(first, |id| call(&mut client, tool, json!({"result_page": id})));
        let unpaged = home.run(&["call", "lab", tool, &arguments.to_string(), "--json"]);
        let mut unpaged: Value = serde_json::from_str(&unpaged).unwrap();
        // The network's clock has moved on between the two calls.
        if let Some(time) = unpaged.get_mut("time") {
            assert!(time.as_u64() >= whole["time"].as_u64() && whole["time"].is_u64());
            time.clone_from(&whole["time"]);
        }
        assert_eq!(whole, unpaged, "{tool}");
        assert!(pages > 1, "{tool} fits: {} bytes", whole.to_string().len());
    }

    let first = read(&mut client, "hawser://lab/networks/2");
    let (whole, _) = join(first, |id| read(&mut client, &format!("hawser://pages/{id}")));
    assert_eq!(whole["nodes"].as_array().unwrap().len(), 401);
    text_of(&mut client, "resources/read", json!({"uri": "ui://hawser/network"}));
}

#[test]
fn no_error_repeats_a_huge_argument() {
    let home = Home::new();
    let mut client = home.client();
    // Each of these takes six bytes in JSON.
    let huge = "\u{1}".repeat(10_000);
    let tools = client.request("tools/list", json!({}))["result"]["tools"].take();
    for tool in tools.as_array().unwrap() {
        let names = tool["inputSchema"]["properties"].as_object().unwrap().keys();
        let arguments = names.take(1).chain([&huge]).map(|name| (name.clone(), json!(huge)));
        let answer = call(&mut client, tool["name"].as_str().unwrap(), arguments.collect());
        assert_eq!(answer["error"]["code"], "VALIDATION_ERROR");
    }
    assert!(call(&mut client, &huge, json!({}))["message"].is_string());
    let page = call(&mut client, "list_networks", json!({"result_page": huge}));
    assert_eq!(page["error"]["code"], "NOT_FOUND");
    for start in ["", "hawser://lab/networks/", "hawser://pages/"] {
        assert!(read(&mut client, &format!("{start}{huge}"))["message"].is_string());
    }
}
