//! Listing and calling tools.

use hawser_core::{Call, Progress};

use super::*;

#[tokio::test(start_paused = true)]
async fn annotations_follow_the_record() {
    let list = Client::start().ask(modern(1, "tools/list", json!({}))).await;
    let hints = |title, read_only: bool, destructive: bool| {
        json!({
            "title": title,
            "readOnlyHint": read_only,
            "destructiveHint": destructive,
            "idempotentHint": read_only,
            "openWorldHint": false,
        })
    };
    let tools = &list["result"]["tools"];
    assert_eq!(tools[1]["annotations"], hints("Slow read", true, false));
    assert_eq!(tools[2]["annotations"], hints("Slow write", false, false));
    assert_eq!(tools[3]["annotations"], hints("Blow up", false, true));
    assert_eq!(tools[1]["inputSchema"]["required"], json!(["steps"]));
}

#[tokio::test(start_paused = true)]
async fn bad_arguments_are_a_result_and_an_unknown_tool_is_a_protocol_error() {
    let mut client = Client::start();
    let refused = client.ask(call(1, "echo", json!({"txet": "a"}))).await;
    assert_eq!(tool_error(&refused)["code"], "VALIDATION_ERROR");
    let error = &client.ask(call(2, "ecko", json!({}))).await["error"];
    assert_eq!(error["code"], -32602);
    assert!(error["message"].as_str().unwrap().contains("Did you mean 'echo'?"));
}

#[tokio::test(start_paused = true)]
async fn null_arguments_are_no_arguments() {
    let answer = Client::start().ask(call(1, "echo", Value::Null)).await;
    assert_eq!(answer["result"]["structuredContent"], json!({"said": null}));
}

#[tokio::test(start_paused = true)]
async fn a_panic_is_answered_and_costs_only_its_call() {
    let mut client = Client::start();
    assert_eq!(tool_error(&client.ask(call(1, "blow_up", json!({}))).await)["code"], "INTERNAL");
    client.assert_alive().await;
}

#[tokio::test(start_paused = true)]
async fn a_burst_of_progress_arrives_in_order_before_the_result() {
    let burst = hawser_testkit::tool(EXTRA, |_: Nothing, call: Call| async move {
        (1..=500).for_each(|done| call.report(Progress { done, total: 500, message: "on".into() }));
        // A listener that outlives the call must not hold up the result.
        std::mem::forget(call);
        fixture::output(json!({}))
    });
    let mut client = Client::start_with(Some(burst));
    client.send(with_progress(call(1, "extra", json!({})))).await;
    for done in 1..=500 {
        assert_eq!(
            client.next().await.unwrap()["params"],
            json!({"progressToken": "token 1", "progress": f64::from(done), "total": 500.0, "message": "on"})
        );
    }
    assert_eq!(client.next().await.unwrap()["id"], 1);
    // Without a token, the result is all that comes.
    assert_eq!(client.ask(call(2, "extra", json!({}))).await["id"], 2);
}

#[tokio::test(start_paused = true)]
async fn a_slow_call_holds_up_no_other_and_keeps_its_id() {
    let mut client = Client::start();
    client.begin(1, "slow_write").await;
    client.assert_alive().await;
    assert_eq!(client.ask(call(1, "echo", json!({}))).await["error"]["code"], -32600);
    assert_eq!(client.hang_up().await[0]["result"]["structuredContent"]["counted"], 2);
}

#[tokio::test(start_paused = true)]
async fn the_listing_leaves_output_schemas_out() {
    assert!(fixture::toy().tools[0].output_schema().is_some());
    let listing = Client::start().ask(modern(1, "tools/list", json!({}))).await;
    assert_eq!(listing["result"]["tools"][0]["name"], "echo");
    assert_eq!(listing["result"]["tools"][0].get("outputSchema"), None);
}

#[tokio::test(start_paused = true)]
async fn the_rest_of_a_writes_result_is_asked_of_a_tool_that_reads() {
    let long = hawser_testkit::tool(EXTRA, |_: Nothing, _| async {
        fixture::output(json!({"text": "a".repeat(60_000)}))
    });
    let mut client = Client::start_with(Some(long));
    let first = client.ask(call(1, "extra", json!({}))).await;
    let next = &first["result"]["structuredContent"]["next_page"];
    assert!(next["message"].as_str().unwrap().contains("call echo with"), "{next}");

    let rest = client.ask(call(2, "echo", json!({"result_page": next["result_page"]}))).await;
    assert_eq!(rest["result"]["structuredContent"]["continues"], "/text");
}
