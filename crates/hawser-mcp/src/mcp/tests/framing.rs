//! Lines that are not the tidy JSON-RPC of the specification.

use super::super::stdio::MAX_LINE_BYTES;
use super::*;

/// Sends `line`, expects an error, and checks that the connection outlives it.
async fn refused(line: impl AsRef<[u8]>, code: i32, id: Option<u64>) -> String {
    let mut client = Client::start();
    client.write([line.as_ref(), b"\n"].concat()).await;
    let answer = client.next().await.unwrap();
    assert_eq!(answer["error"]["code"], code, "{answer}");
    assert_eq!(answer["id"].as_u64(), id, "{answer}");
    client.assert_alive().await;
    answer["error"]["message"].as_str().unwrap().to_owned()
}

fn request_holding(value: &[u8]) -> Vec<u8> {
    [br#"{"jsonrpc":"2.0","method":"ping","params":{"a":"#, value, br#"},"id":7}"#].concat()
}

#[tokio::test(start_paused = true)]
async fn a_line_that_is_not_json_is_a_parse_error() {
    refused("hello", -32700, None).await;
    refused(r#"{"jsonrpc":"2.0","id":7,"#, -32700, None).await;
}

#[tokio::test(start_paused = true)]
async fn bad_utf8_is_a_parse_error_under_its_id() {
    refused(request_holding(b"\"\xff\""), -32700, Some(7)).await;
}

#[tokio::test(start_paused = true)]
async fn a_lone_surrogate_is_a_parse_error_under_its_id() {
    refused(request_holding(br#""\ud83d""#), -32700, Some(7)).await;
}

#[tokio::test(start_paused = true)]
async fn deep_nesting_is_a_parse_error_under_its_id() {
    let nest = "[".repeat(100_000) + &"]".repeat(100_000);
    refused(request_holding(nest.as_bytes()), -32700, Some(7)).await;
}

#[tokio::test(start_paused = true)]
async fn a_batch_is_refused_by_name() {
    let batch = json!([call(1, "echo", json!({}))]).to_string();
    assert!(refused(batch, -32600, None).await.contains("Batches"));
}

#[tokio::test(start_paused = true)]
async fn json_that_is_no_request_is_an_invalid_request() {
    refused("5", -32600, None).await;
    refused(r#"{"jsonrpc":"2.0","id":7}"#, -32600, Some(7)).await;
    refused(r#"{"id":7,"method":"ping"}"#, -32600, Some(7)).await;
    refused(r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, -32600, None).await;
}

#[tokio::test(start_paused = true)]
async fn a_line_past_the_limit_is_refused_once() {
    assert!(refused(vec![b'a'; MAX_LINE_BYTES + 100_000], -32600, None).await.contains("16 MiB"));
}

#[tokio::test(start_paused = true)]
async fn a_message_of_too_many_values_is_refused_under_its_id() {
    let message = call(4, "echo", json!({"text": vec![0; 250_000]})).to_string();
    assert!(refused(message, -32600, Some(4)).await.contains("250000 keys and values"));
}

#[tokio::test(start_paused = true)]
async fn a_refusal_does_not_quote_a_long_value_whole() {
    let long = "é".repeat(200_000);
    for (method, params) in [
        ("tools/call", json!({"name": "echo", "arguments": long})),
        ("tools/list", json!({"_meta": {"io.modelcontextprotocol/protocolVersion": long}})),
    ] {
        let request = json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params});
        assert!(refused(request.to_string(), -32602, Some(7)).await.len() < 1_000, "{method}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_last_line_without_a_newline_is_served() {
    let mut client = Client::start();
    client.write(call(1, "echo", json!({"text": "last"})).to_string()).await;
    assert_eq!(client.hang_up().await[0]["result"]["structuredContent"]["said"], "last");
}

#[tokio::test(start_paused = true)]
async fn half_a_line_survives_the_answer_to_another_call() {
    let mut client = Client::start();
    let line = call(2, "echo", json!({"text": "whole"})).to_string();
    let (head, tail) = line.split_at(40);
    client.write(format!("{}\n{head}", call(1, "slow_read", json!({"steps": 1})))).await;
    assert_eq!(client.next().await.unwrap()["id"], 1);
    client.write(format!("{tail}\n")).await;
    assert_eq!(client.next().await.unwrap()["result"]["structuredContent"]["said"], "whole");
}

#[tokio::test(start_paused = true)]
async fn marks_blank_lines_and_stray_messages_pass_unanswered() {
    let mut client = Client::start();
    client.write("\u{feff}\r\n \n").await;
    client.send(json!({"jsonrpc": "2.0", "id": 5, "result": {}})).await;
    client.send(json!({"jsonrpc": "2.0", "id": null, "error": {"code": 1, "message": "a"}})).await;
    client.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": 5})).await;
    client.write(format!("\u{feff}{}\r\n", call(1, "echo", json!({})))).await;
    let answers = client.hang_up().await;
    assert_eq!(answers.len(), 1, "{answers:?}");
    assert_eq!(answers[0]["result"]["isError"], false);
}
