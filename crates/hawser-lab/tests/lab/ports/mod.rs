//! The chain ports, spoken to byte by byte.

mod like_core;
mod reorgs;
mod wallets;
mod zmq;

use std::net::TcpListener;

use base64::Engine;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::*;

async fn connect(port: &Value) -> std::io::Result<TcpStream> {
    TcpStream::connect(format!("127.0.0.1:{port}")).await
}

async fn exchange(port: &Value, request: &str) -> (u16, String) {
    let (mut stream, mut response) = (connect(port).await.unwrap(), String::new());
    stream.write_all(request.as_bytes()).await.unwrap();
    stream.shutdown().await.unwrap();
    stream.read_to_string(&mut response).await.unwrap();
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    (head[9..12].parse().unwrap(), body.to_owned())
}

async fn http(port: &Value, line: &str, headers: &str, body: &str) -> (u16, String) {
    let size = body.len();
    exchange(port, &format!("{line} HTTP/1.1\r\n{headers}Content-Length: {size}\r\n\r\n{body}"))
        .await
}

async fn get(node: &Value, path: &str) -> (u16, String) {
    http(&node["ports"]["esplora"], &format!("GET {path}"), "Host: localhost\r\n", "").await
}

fn authorization(password: &str) -> String {
    let token = base64::engine::general_purpose::STANDARD.encode(format!("hawser:{password}"));
    format!("Authorization: Basic {token}\r\n")
}

async fn post(node: &Value, body: &str) -> (u16, Value) {
    let headers = authorization(node["credentials"]["pass"].as_str().unwrap());
    let (status, answer) = http(&node["ports"]["rpc"], "POST /", &headers, body).await;
    (status, serde_json::from_str(&answer).unwrap_or_default())
}

async fn rpc(node: &Value, method: &str, params: Value) -> Value {
    post(node, &json!({"id": 1, "method": method, "params": params}).to_string()).await.1
}

async fn result(node: &Value, method: &str, params: Value) -> Value {
    let mut answer = rpc(node, method, params).await;
    assert_eq!(answer["error"], Value::Null, "{method}");
    answer["result"].take()
}

async fn backend() -> (Bench, Value) {
    let bench = Bench::started(1, 1).await;
    let node = bench.on_node("open_ports", "backend1").await["node"].take();
    (bench, node)
}

#[tokio::test]
async fn a_script_mines_and_sends_and_it_is_saved() {
    let (bench, node) = backend().await;
    let own = rpc(&node, "getnewaddress", json!([])).await["result"].take();
    rpc(&node, "generatetoaddress", json!({"nblocks": 101, "address": own})).await;
    let theirs = "bcrt1qw508d6qejxtdg4y5r3zarvary0c5xw7kygt080";
    let txid = rpc(&node, "sendtoaddress", json!([theirs, 0.00000546])).await["result"].take();
    let height = bench.height().await;

    let bench = bench.reopened(drop).await;
    assert_eq!(bench.listed().await[0]["nodes"]["bitcoin"][0], node);
    assert_eq!(rpc(&node, "getblockcount", json!([])).await["result"], height);
    let coins: Value = get(&node, &format!("/address/{theirs}/utxo")).await.1.parse().unwrap();
    assert_eq!((&coins[0]["txid"], &coins[0]["value"]), (&txid, &json!(546)));
}

#[tokio::test]
async fn a_send_pays_the_feerate_that_it_asks_for() {
    let (bench, node) = backend().await;
    let address = rpc(&node, "getnewaddress", json!([])).await["result"].take();
    rpc(&node, "generatetoaddress", json!([102, address])).await;
    for (fee_rate, sats_per_vbyte) in [(json!(100), 100), (json!("7.000"), 7)] {
        let send = json!({"address": address, "amount": 30, "fee_rate": fee_rate});
        let txid = rpc(&node, "sendtoaddress", send).await["result"].take();
        let sent = bench.ok("get_transaction", json!({"txid": txid})).await;
        let [fee, vbytes] = ["fee", "vbytes"].map(|field| sent[field].as_u64().unwrap());
        // The fee is set before signing, for signatures of the greatest length.
        let allowed = (vbytes - 1) * sats_per_vbyte..=(vbytes + 2) * sats_per_vbyte;
        assert!(allowed.contains(&fee), "{sent}");
    }
}

#[tokio::test]
async fn a_replaced_block_still_leads_back_to_the_fork() {
    let (bench, node) = backend().await;
    bench.ok("mine_blocks", json!({"blocks": 3})).await;
    let old_tip = rpc(&node, "getbestblockhash", json!([])).await["result"].take();
    bench.ok("reorg_chain", json!({"depth": 1})).await;
    let stale = rpc(&node, "getblockheader", json!([old_tip])).await["result"].take();
    let fork = rpc(&node, "getblock", json!([stale["previousblockhash"]])).await["result"].take();
    assert_eq!((&stale["confirmations"], &fork["confirmations"]), (&json!(-1), &json!(3)));
}

#[tokio::test]
async fn rpc_errors_have_bitcoin_cores_codes() {
    let (_bench, node) = backend().await;
    let (address, zeros) = ("bcrt1qw508d6qejxtdg4y5r3zarvary0c5xw7kygt080", "0".repeat(64));
    let orphan = format!(
        "0200000001{}0000000000ffffffff010000000000000000066a040102030400000000",
        "11".repeat(32)
    );
    for (method, params, code) in [
        ("getinfo", json!([]), -32601),
        ("getblockhash", json!([]), -1),
        ("getblockhash", json!(["1"]), -3),
        ("getblockhash", json!([-1]), -8),
        ("getblock", json!(["xyz"]), -8),
        ("getblock", json!([zeros]), -5),
        ("getrawtransaction", json!([zeros]), -5),
        ("sendrawtransaction", json!(["00"]), -22),
        ("sendrawtransaction", json!([orphan]), -25),
        ("sendtoaddress", json!(["bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4", 1]), -5),
        ("sendtoaddress", json!([address, 0.000000001]), -3),
        ("sendtoaddress", json!([address, 1_000_000]), -6),
        ("sendtoaddress", json!({"address": address, "amount": 1, "fee_rate": 0}), -6),
        ("sendtoaddress", json!([address, 0.00000001]), -6),
        ("generatetoaddress", json!([10_001, address]), -8),
    ] {
        assert_eq!(
            rpc(&node, method, params.clone()).await["error"]["code"],
            code,
            "{method} {params}"
        );
    }
    assert_eq!(post(&node, r#"{"id": 1, "method": "x"}"#).await.0, 404);
    assert_eq!(post(&node, r#"{"jsonrpc": "2.0", "id": 1, "method": "x"}"#).await.0, 200);
    let batch = post(&node, r#"[{"id": 1, "method": "ping"}, 7]"#).await.1;
    assert_eq!((&batch[0]["error"], &batch[1]["error"]["code"]), (&Value::Null, &json!(-32600)));
}

#[tokio::test]
async fn http_ports_refuse_bad_requests_and_live_on() {
    let (bench, node) = backend().await;
    let password = authorization(node["credentials"]["pass"].as_str().unwrap());
    for port in [&node["ports"]["rpc"], &node["ports"]["esplora"]] {
        assert_eq!(exchange(port, "\0\u{1}nonsense\r\n\r\n").await.0, 400);
        assert_eq!(http(port, "POST /tx", &password, &"0".repeat(5 << 20)).await.0, 413);
        for foreign in [
            "Host: example.com",
            "Host: 127.0.0.1.example.com",
            "Origin: https://example.com",
            "Origin: null",
        ] {
            let headers = format!("{password}{foreign}\r\n");
            assert_eq!(http(port, "POST /tx", &headers, "").await.0, 403, "{foreign}");
        }
    }
    for headers in [String::new(), authorization("wrong")] {
        assert_eq!(http(&node["ports"]["rpc"], "POST /", &headers, "{}").await.0, 401);
    }
    assert_eq!(post(&node, &"[".repeat(100_000)).await.1["error"]["code"], -32700);
    assert_eq!(get(&node, "/tx/xyz").await.0, 400);
    assert_eq!(get(&node, "/block-height/4294967295").await.0, 404);
    assert_eq!(get(&node, "/blocks/tip/height").await, (200, bench.height().await.to_string()));

    bench.on_node("stop_node", "backend1").await;
    assert_eq!(get(&node, "/blocks/tip/height").await.0, 503);
}

#[tokio::test]
async fn electrum_refuses_bad_lines_and_still_notifies() {
    let (bench, node) = backend().await;
    let (reader, mut writer) = connect(&node["ports"]["electrum"]).await.unwrap().into_split();
    let mut lines = BufReader::new(reader).lines();
    let mut next = async || lines.next_line().await.unwrap().unwrap().parse::<Value>().unwrap();
    for (line, code) in [
        ("{", -32700),
        (&"x".repeat(3 << 20), -32600),
        ("[]", -32600),
        (r#"{"id": 1, "method": "x"}"#, -32601),
        (r#"{"id": 1, "method": "blockchain.block.header"}"#, -32602),
        (r#"{"id": 1, "method": "blockchain.block.header", "params": [99999]}"#, 1),
    ] {
        writer.write_all(format!("{line}\n").as_bytes()).await.unwrap();
        assert_eq!(next().await["error"]["code"], code, "{line:.80}");
    }
    writer.write_all(b"{\"id\": 2, \"method\": \"blockchain.headers.subscribe\"}\n").await.unwrap();
    assert_eq!(next().await["result"]["height"], bench.height().await);
    bench.ok("mine_blocks", json!({"blocks": 2})).await;
    assert_eq!(next().await["params"][0]["height"], bench.height().await);
}

#[tokio::test]
async fn ports_stay_with_their_network() {
    let (bench, node) = backend().await;
    assert_eq!(bench.on_node("open_ports", "backend1").await["node"], node);
    bench.ok("save_snapshot", json!({"snapshot": "one"})).await;
    let fork = bench.ok("fork_network", json!({})).await["network"]["nodes"]["bitcoin"][0].take();
    assert_eq!((&fork["ports"], &fork["credentials"]), (&json!({}), &Value::Null));

    bench.ok("restore_snapshot", json!({"snapshot": "one"})).await;
    assert_eq!(get(&node, "/mempool").await.0, 200);
    bench.ok("close_ports", json!({})).await;
    let restored = bench.ok("restore_snapshot", json!({"snapshot": "one"})).await;
    assert_eq!(restored["network"]["nodes"]["bitcoin"][0]["ports"], json!({}));
}

#[tokio::test]
async fn a_port_in_use_fails_the_call_or_is_reported_on_resuming() {
    let bench = Bench::started(1, 1).await;
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let pinned = json!({"nodeName": "backend1", "electrum": port});
    bench.refused("open_ports", pinned, ErrorCode::InvalidState, "cannot be opened").await;
    let wrong = json!({"nodeName": "alice", "rpc": port});
    bench.refused("open_ports", wrong, ErrorCode::ValidationError, "has no").await;
    assert_eq!(bench.listed().await[0]["nodes"]["bitcoin"][0]["ports"], json!({}));

    let port = bench.on_node("open_ports", "alice").await["node"]["ports"]["p2p"].take();
    let mut intruder = None;
    let bench =
        bench.reopened(|_| intruder = TcpListener::bind(format!("127.0.0.1:{port}")).ok()).await;
    assert_eq!(bench.listed().await[0]["blockedPorts"], json!([port]));
    let drawn = async || bench.ok("show_network", json!({"format": "data"})).await;
    assert_eq!(drawn().await["blockedPorts"], json!([port]));
    let moved = bench.on_node("open_ports", "alice").await["node"]["ports"]["p2p"].take();
    assert_ne!(moved, port);
    std::net::TcpStream::connect(format!("127.0.0.1:{moved}")).unwrap();
    assert_eq!(drawn().await["blockedPorts"], Value::Null);
    assert_eq!(bench.listed().await[0]["blockedPorts"], Value::Null);
}

#[tokio::test]
async fn what_lnd_ldk_node_and_scripts_rely_on_is_answered() {
    let (bench, node) = backend().await;
    assert!(rpc(&node, "uptime", json!([])).await["result"].is_u64());
    assert_eq!(rpc(&node, "createwallet", json!(["w"])).await["result"]["name"], "w");
    bench.ok("mine_blocks", json!({"blocks": 102})).await;
    let address = "bcrt1qw508d6qejxtdg4y5r3zarvary0c5xw7kygt080";
    let slip = json!({"address": address, "amount": 1, "feerate": 50});
    assert_eq!(rpc(&node, "sendtoaddress", slip).await["error"]["code"], -8);
    let mut times = Vec::new();
    for _ in 0..2 {
        let txid = rpc(&node, "sendtoaddress", json!([address, 1])).await["result"].take();
        times.push(
            rpc(&node, "getmempoolentry", json!([txid])).await["result"]["time"].as_u64().unwrap(),
        );
    }
    assert!(times[0] < times[1]);
}

#[tokio::test]
async fn a_client_past_the_limit_of_connections_is_told_so() {
    let (_bench, node) = backend().await;
    let mut idle = Vec::new();
    for _ in 0..128 {
        idle.push(connect(&node["ports"]["esplora"]).await.unwrap());
    }
    assert_eq!(
        get(&node, "/blocks/tip/height").await,
        (503, "There are too many connections.".into())
    );
    let mut last = idle.pop().unwrap();
    last.shutdown().await.unwrap();
    last.read_to_end(&mut Vec::new()).await.unwrap();
    assert_eq!(get(&node, "/blocks/tip/height").await.0, 200);
}

#[tokio::test]
async fn the_answers_to_a_batch_stop_at_their_limit() {
    let (bench, node) = backend().await;
    bench.ok("mine_blocks", json!({"blocks": 120})).await;
    let request = json!({"id": 1, "method": "blockchain.block.headers", "params": [0, 120]});
    let mut stream = BufReader::new(connect(&node["ports"]["electrum"]).await.unwrap());
    stream.write_all(format!("{}\n", json!(vec![request; 1_000])).as_bytes()).await.unwrap();
    let mut line = String::new();
    stream.read_line(&mut line).await.unwrap();
    let answers: Value = line.parse().unwrap();
    assert_eq!(answers[0]["result"]["count"], 120);
    assert!(answers[999]["error"]["message"].as_str().unwrap().contains("16 MiB"));
    assert!(line.len() < 17 << 20);
}

#[tokio::test]
async fn what_has_no_meaning_here_is_refused() {
    let bench = Bench::started(1, 2).await;
    let node = bench.on_node("open_ports", "backend1").await["node"].take();
    let address = "bcrt1qw508d6qejxtdg4y5r3zarvary0c5xw7kygt080";
    assert_eq!(result(&node, "addnode", json!(["backend2", "add"])).await, Value::Null);
    assert_eq!(
        result(&node, "help", json!(["getblock"])).await,
        "getblock blockhash verbosity|verbose"
    );
    for (method, params, code) in [
        ("addnode", json!(["backend2", "remove"]), -1),
        ("addnode", json!(["backend3", "add"]), -1),
        ("addnode", json!(["backend2", "add", true]), -1),
        ("generatetoaddress", json!([10, address, 5]), -8),
    ] {
        assert_eq!(rpc(&node, method, params.clone()).await["error"]["code"], code, "{params}");
    }
}
