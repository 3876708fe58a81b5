use super::*;

fn compact(selection: Selection) -> Client {
    let built = vec![fixture::toy()];
    let listing = ToolListing::new(&[&fixture::TOY], built, Naming::Prefixed, &selection, None);
    Client::serving(listing.unwrap())
}

fn names(tools: &Value) -> Vec<&str> {
    tools.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_tool_is_found_and_then_called_through_its_gateway_or_by_name() {
    let mut client = compact(Selection::default());
    let listing = client.ask(modern(1, "tools/list", json!({}))).await;
    let expected = ["find_tools", "call_read", "call_write", "call_destructive"];
    assert_eq!(names(&listing["result"]["tools"]), expected);

    let found = client.ask(call(2, "find_tools", json!({"query": "echoing", "limit": "1"}))).await;
    let found = &found["result"]["structuredContent"];
    let best = &found["tools"][0];
    assert_eq!(
        [&best["name"], &best["call_with"], &found["guide"]],
        ["toy_echo", "call_read", "Play nicely."]
    );
    assert_eq!(found["other_tools"], json!(["toy_slow_read", "toy_slow_write", "toy_blow_up"]));
    assert_eq!(best["inputSchema"]["properties"]["text"]["type"], "string");
    for (tool, arguments) in [
        ("toy_echo", json!({"text": "hi"})),
        ("call_read", json!({"name": "toy_echo", "arguments": {"text": "hi"}})),
        ("call_read", json!({"name": "echo", "arguments": {"text": "hi"}, "toolCallId": "c"})),
        ("call_write", json!({"name": "toy_echo", "arguments": r#"{"text": "hi"}"#})),
    ] {
        let answer = client.ask(call(3, tool, arguments)).await;
        assert_eq!(answer["result"]["structuredContent"]["said"], "hi");
    }
}

#[tokio::test(start_paused = true)]
async fn a_gateway_runs_nothing_stronger_than_it_says_and_names_each_slip() {
    let mut client = compact(Selection::default());
    for (gateway, arguments, expected) in [
        (
            "call_read",
            json!({"name": "toy_slow_write", "arguments": {"steps": 0}}),
            "with call_write",
        ),
        ("call_write", json!({"name": "toy_blow_up"}), "with call_destructive"),
        ("call_read", json!({"name": "toy_ecko"}), "Did you mean 'toy_echo'?"),
        ("call_read", json!({"name": "call_destructive"}), "Unknown tool"),
        ("call_read", json!({"name": "toy_echo", "text": "hi"}), "'text' is not known"),
        ("call_read", json!({"name": "toy_echo", "arguments": {"txt": 1}}), "did you mean 'text'"),
        ("call_read", json!({"name": "toy_echo", "arguments": {"txt": 1}}), "echo(text"),
        ("find_tools", json!({"query": "echo", "service": "tyo"}), "Unknown service"),
    ] {
        let error = tool_error(&client.ask(call(1, gateway, arguments)).await).to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_withheld_is_neither_found_nor_run() {
    let mut client = compact(Selection { read_only: true, toolsets: vec!["slow".into()] });
    let listing = client.ask(modern(1, "tools/list", json!({}))).await;
    assert_eq!(names(&listing["result"]["tools"]), ["find_tools", "call_read"]);
    let found = client.ask(call(2, "find_tools", json!({"query": "toy"}))).await;
    assert_eq!(names(&found["result"]["structuredContent"]["tools"]), ["toy_slow_read"]);
    assert_eq!(found["result"]["structuredContent"]["other_tools"], json!([]));
    for name in ["toy_slow_write", "toy_echo"] {
        let answer = client.ask(call(3, "call_destructive", json!({ "name": name }))).await;
        assert_eq!(tool_error(&answer)["code"], "INVALID_STATE");
    }
}
