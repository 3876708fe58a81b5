//! The transport: framing, sessions, streams, questions and the end.

use super::*;

#[test]
fn a_faulty_message_gets_its_status_and_code() {
    let server = Server::on_paper("");
    let call = || server.call("whoami", json!({}));
    let ping = || server.post(legacy("ping", json!({})));
    for (request, status, code) in [
        (server.post("{"), 400, -32700),
        (server.post(""), 400, -32600),
        (server.post("[]"), 400, -32600),
        (call().with("mcp-name", "create_rfq"), 400, -32020),
        (call().with("mcp-method", ""), 400, -32020),
        (call().with("mcp-protocol-version", "2025-11-25"), 400, -32020),
        (ping().with("mcp-protocol-version", "2026-07-28"), 400, -32602),
        (ping().with("mcp-protocol-version", "1999-01-01"), 400, -32600),
        (ping().with("mcp-session-id", "unheard-of"), 404, -32600),
        (server.stateless(&stateless("nothing/much", json!({}))), 404, -32601),
        (server.stateless(&stateless("initialize", json!({}))), 404, -32601),
        (call().with("content-type", "text/plain"), 415, -32600),
        (call().with("accept", "text/html"), 406, -32600),
        (server.request("GET /mcp"), 405, -32600),
        (server.call("nothing", json!({})), 200, -32602),
    ] {
        let mut response = request.send();
        let error = response.next()["error"].clone();
        assert_eq!((response.status, &error["code"]), (status, &json!(code)), "{error}");
    }
    for accept in ["application/json", "*/*", "", "text/event-stream"] {
        let call = server.call("whoami", Value::Null).with("accept", accept);
        assert_eq!(call.outcome()["venue"], "paper");
    }
}

#[test]
fn a_session_works_on_another_server_and_not_after_its_end() {
    let (first, second) = (Server::on_paper(""), Server::on_paper(""));
    let session = first.open_session("unused");
    let list =
        || second.post(legacy("tools/list", json!({}))).with("mcp-session-id", &session).send();
    let result = list().next()["result"].clone();
    assert!(result["tools"].is_array() && result.get("resultType").is_none());
    assert_eq!(second.request("DELETE /mcp").with("mcp-session-id", &session).send().status, 200);
    assert_eq!(list().status, 404);
}

#[test]
fn progress_comes_ahead_of_the_result() {
    let server = Server::start("lab --no-auth", "", &[]);
    server.call("create_network", json!({"name": "one"})).outcome();
    server.call("start_network", json!({"networkId": 1})).outcome();
    let arguments = json!({"networkId": 1, "blocks": 200});
    let params =
        json!({"name": "mine_blocks", "arguments": arguments, "_meta": {"progressToken": 7}});
    let mut stream = server.stateless(&stateless("tools/call", params)).send();
    assert_eq!(stream.next()["params"]["progressToken"], 7);
    let last = std::iter::repeat_with(|| stream.next()).find(|it| it.get("method").is_none());
    assert_eq!(last.unwrap()["result"]["isError"], false);
}

#[test]
fn only_the_caller_who_was_asked_in_mid_call_can_answer_or_cancel() {
    let fake = Fake::start().unwrap();
    let config = format!("[http]\nconcurrent_requests = 1\n{TEAM}");
    let server = Server::trading(&fake, "hashlock", &config, &[]);
    let session = server.open_session("ada-token");
    let post =
        |token, body: Value| server.post(body).by(token).with("mcp-session-id", &session).send();
    let sell = || {
        post("ada-token", legacy("tools/call", json!({"name": "create_rfq", "arguments": order()})))
    };
    let reply = |question: &Value, approve: bool| {
        let result = json!({"action": "accept", "content": {"approve": approve}});
        json!({"jsonrpc": "2.0", "id": question["id"], "result": result})
    };
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});

    let mut stream = sell();
    let question = stream.next();
    assert_eq!(post("ada-token", legacy("ping", json!({}))).status, 429);
    assert_eq!(post("ben-token", reply(&question, true)).status, 202);
    post("ada-token", cancel.clone());
    assert_eq!((&stream.next()["result"]["isError"], fake.orders()), (&json!(true), 0));

    let mut stream = sell();
    let question = stream.next();
    post("ben-token", cancel);
    post("ada-token", reply(&question, true));
    assert_eq!((&stream.next()["result"]["isError"], fake.orders()), (&json!(false), 1));
}

#[test]
fn an_approval_by_repeat_is_the_callers_own_and_passes_through_a_gateway() {
    let fake = Fake::start().unwrap();
    let server =
        Server::trading(&fake, "hashlock --listing compact --share-credentials", TEAM, &[]);
    let arguments = json!({"name": "create_rfq", "arguments": order()});
    let mut call =
        stateless("tools/call", json!({"name": "call_destructive", "arguments": arguments}));
    call["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
        json!({"elicitation": {}});
    let asked = server.stateless(&call).by("ada-token").send().next();
    call["params"]["requestState"] = asked["result"]["requestState"].clone();
    call["params"]["inputResponses"] =
        json!({"approval": {"action": "accept", "content": {"approve": true}}});
    let code = |token| server.stateless(&call).by(token).outcome()["error"]["code"].clone();
    assert_eq!((code("ben-token"), fake.orders()), (json!("APPROVAL_REQUIRED"), 0));
    assert_eq!((code("ada-token"), fake.orders()), (Value::Null, 1));
    assert_eq!((code("ada-token"), fake.orders()), (json!("APPROVAL_REQUIRED"), 1));
}

#[cfg(unix)]
#[test]
fn a_write_under_way_is_answered_before_the_server_stops() {
    use rustix::process::{Pid, Signal, kill_process};
    let fake = Fake::start().unwrap();
    fake.fail_writes([hawser_testkit::hashlock::Fault::Silence]);
    let variables = [("HAWSER_APPROVAL", "off"), ("HAWSER_TIMEOUT", "6")];
    let mut server = Server::trading(&fake, "hashlock", TEAM, &variables);
    let _idle = TcpStream::connect(&server.address).unwrap();
    let call = server.call("create_rfq", order()).by("ada-token");
    let call = std::thread::spawn(|| call.outcome());
    while fake.orders() == 0 && !call.is_finished() {
        std::thread::sleep(Duration::from_millis(10));
    }
    kill_process(Pid::from_child(&server.process), Signal::TERM).unwrap();
    let answer = call.join().unwrap();
    assert!(server.process.wait().unwrap().success());
    let write = crate::json_of(hawser(&server.home, &["log", "--json"]), 0)["writes"][0].clone();
    assert_eq!((&write["outcome"], &write["result"]), (&json!("done"), &answer));
}

#[test]
fn calls_are_counted_and_logged_with_their_trace_and_without_a_token() {
    const TRACE: &str = "00-11111111111111111111111111111111-2222222222222222-01";
    let fake = Fake::start().unwrap();
    let variables = [("HAWSER_LOG", "trace"), ("HAWSER_LOG_FORMAT", "json")];
    let server = Server::trading(&fake, "hashlock", TEAM, &variables);
    server.call("list_open_rfqs", json!({})).by("ada-token").with("traceparent", TRACE).outcome();
    let params = json!({"name": "create_rfq", "_meta": {"traceparent": TRACE}});
    server.stateless(&stateless("tools/call", params)).by("ada-token").outcome();

    let metrics = server.request("GET /metrics").by("ben-token").send().text();
    for line in [
        r#"hawser_tool_calls_total{tool="list_open_rfqs",outcome="OK"} 1"#,
        r#"hawser_tool_calls_total{tool="create_rfq",outcome="VALIDATION_ERROR"} 1"#,
        r#"hawser_tool_duration_seconds_bucket{tool="create_rfq",le="+Inf"} 1"#,
    ] {
        assert!(metrics.contains(line), "{metrics}");
    }
    let log = server.log();
    let lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let calls: Vec<_> = lines.filter(|line| line["target"] == "hawser::calls").collect();
    assert_eq!(calls.len(), 2, "{log}");
    assert!(
        calls.iter().all(|call| call["caller"] == "ada" && call["span"]["traceparent"] == TRACE)
    );
    assert!(!log.contains("ada-token") && !log.contains("ada-hashlock"));
}
