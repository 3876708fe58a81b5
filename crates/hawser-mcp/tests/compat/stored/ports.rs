//! Snapshots of what the chain's ports answer for the stored network, byte for byte.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use insta::assert_snapshot;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{recorded, released_home};
use crate::client::Home;

/// The block with the first channel's funding.
const HEIGHT: u32 = 108;
const UNKNOWN: &str = "1111111111111111111111111111111111111111111111111111111111111111";
/// Longer answers are cut to this, and followed by their hash.
const SHOWN_CHARACTERS: usize = 400;

/// The stored network's open ports, and the answers that they have given.
struct Ports {
    _home: Home,
    node: Value,
    transcript: String,
}

/// What the requests ask about.
struct Subjects {
    funding: String,
    block: String,
    /// A transaction of the stored wallet that the release signed and this chain has not seen.
    unsent: Value,
}

impl Ports {
    fn open() -> (Self, Subjects) {
        let home = released_home();
        let arguments = json!({"networkId": 1, "nodeName": "backend1"});
        let node = home.serve("lab").ok("open_ports", arguments)["node"].take();
        let ports = Self { _home: home, node, transcript: String::new() };
        let subjects = Subjects {
            funding: recorded()["firstChannel"].as_str().unwrap()[..64].to_owned(),
            block: ports.http("esplora", &format!("GET /block-height/{HEIGHT}"), "").1,
            unsent: recorded()["unsent"].take(),
        };
        (ports, subjects)
    }

    fn connect(&self, port: &str) -> TcpStream {
        TcpStream::connect(format!("127.0.0.1:{}", self.node["ports"][port])).unwrap()
    }

    /// The response's status and headers without its date, and its body.
    fn http(&self, port: &str, request: &str, body: &str) -> (String, String) {
        let [user, password] = ["user", "pass"].map(|it| self.node["credentials"][it].as_str());
        let login = STANDARD.encode(format!("{}:{}", user.unwrap(), password.unwrap()));
        let head = format!("Authorization: Basic {login}\r\nContent-Length: {}", body.len());
        let mut stream = self.connect(port);
        write!(stream, "{request} HTTP/1.1\r\n{head}\r\n\r\n{body}").unwrap();
        stream.shutdown(Shutdown::Write).unwrap();
        let mut response = Vec::new();
        stream.read_to_end(&mut response).unwrap();
        let end = response.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
        let head = str::from_utf8(&response[..end]).unwrap().trim_start_matches("HTTP/1.1 ");
        let head: Vec<_> = head.lines().filter(|line| !line.starts_with("Date:")).collect();
        let body = &response[end + 4..];
        let text =
            str::from_utf8(body).map_or_else(|_| body.escape_ascii().to_string(), Into::into);
        (head.join("; "), text)
    }

    fn record(&mut self, request: &str, answer: &str) {
        let shown: String = answer.trim_end().chars().take(SHOWN_CHARACTERS).collect();
        self.transcript += &format!("> {request:.120}\n{shown}");
        if shown.len() < answer.trim_end().len() {
            self.transcript += &format!("… {}", STANDARD.encode(&Sha256::digest(answer)[..9]));
        }
        self.transcript += "\n";
    }

    fn rpc(&mut self, method: &str, params: Value) {
        let request = json!({"id": 1, "method": method, "params": params});
        let (head, body) = self.http("rpc", "POST /", &request.to_string());
        self.record(
            &format!("{method} {params}"),
            &format!("{head}\n{}", without_arrival(&body, method)),
        );
    }

    fn esplora(&mut self, request: &str, body: &str) {
        let (head, body) = self.http("esplora", request, body);
        self.record(request, &format!("{head}\n{body}"));
    }
}

/// A mempool entry has the time of its arrival, which is replaced here.
fn without_arrival(body: &str, method: &str) -> String {
    if !method.contains("mempool") {
        return body.to_owned();
    }
    regex_lite::Regex::new(r#""time":\d+"#).unwrap().replace_all(body, r#""time":0"#).into_owned()
}

#[test]
fn bitcoind_rpc() {
    let (mut ports, Subjects { funding, block, unsent }) = Ports::open();
    let Value::String(txid) = &unsent["txid"] else { panic!("{unsent}") };
    let hex = &unsent["hex"];
    for (method, params) in [
        ("decoderawtransaction", json!([hex])),
        ("testmempoolaccept", json!([[hex]])),
        ("submitpackage", json!([[hex]])),
        ("sendrawtransaction", json!([hex])),
        ("testmempoolaccept", json!([[hex]])),
        ("getrawmempool", json!([true])),
        ("getmempoolentry", json!([txid])),
        ("getrawtransaction", json!([txid, true])),
        ("getrawtransaction", json!([funding])),
        ("getrawtransaction", json!([funding, 1])),
        ("getrawtransaction", json!([UNKNOWN])),
        ("gettxout", json!([funding, 0])),
        ("gettxout", json!([txid, 0])),
        ("gettxout", json!([txid, 0, false])),
        ("gettxout", unsent["spends"].clone()),
        ("gettxout", json!([unsent["spends"][0], unsent["spends"][1], false])),
        (
            "gettxspendingprevout",
            json!([[{"txid": unsent["spends"][0], "vout": unsent["spends"][1]}]]),
        ),
        ("gettxspendingprevout", json!([[{"txid": funding, "vout": 0}]])),
        ("getblockhash", json!({"height": HEIGHT})),
        ("getblockhash", json!({"hight": HEIGHT})),
        ("getblockheader", json!([block])),
        ("getblockheader", json!([block, false])),
        ("getblock", json!([block, 0])),
        ("getblock", json!([block])),
        ("getblock", json!([block, 2])),
        ("estimatesmartfee", json!([1])),
        ("validateaddress", json!([unsent["address"]])),
        ("validateaddress", json!(["x"])),
        ("listunspent", json!([0])),
        ("loadwallet", json!(["any"])),
    ] {
        ports.rpc(method, params);
    }
    let without_parameters = "getblockcount getbestblockhash getdifficulty getblockchaininfo \
        getchaintips getdeploymentinfo getindexinfo getrawmempool getmempoolinfo listwallets \
        getwalletinfo getbalance getbalances getnewaddress getconnectioncount getpeerinfo ping getinfo";
    for method in without_parameters.split_whitespace() {
        ports.rpc(method, json!([]));
    }
    assert_snapshot!("bitcoind_rpc", ports.transcript);
}

#[test]
fn esplora() {
    let (mut ports, Subjects { funding, block, unsent }) = Ports::open();
    let [txid, hex, address, script] =
        ["txid", "hex", "address", "scriptHash"].map(|key| unsent[key].as_str().unwrap());
    ports.esplora("POST /tx", "00");
    ports.esplora("POST /api/tx", hex);
    let spent = unsent["spends"][0].as_str().unwrap();
    let transaction = "/ /status /hex /raw /outspend/0 /outspends /merkle-proof /merkleblock-proof";
    for (base, paths) in [
        (format!("/tx/{funding}"), transaction),
        (format!("/tx/{txid}"), "/ /status /merkle-proof"),
        (format!("/tx/{spent}"), "/ /outspends"),
        (format!("/tx/{UNKNOWN}"), "/ /status"),
        (format!("/block/{block}"), "/ /header /raw /status /txids /txid/1 /txid/9 /txs /txs/1"),
        (format!("/block/{UNKNOWN}"), "/ /status"),
        (format!("/address/{address}"), "/ /txs /txs/mempool /txs/chain /utxo"),
        (format!("/scripthash/{script}"), "/ /utxo"),
        ("/blocks".to_owned(), "/ /0 /tip/height /tip/hash"),
        ("/mempool".to_owned(), "/ /txids /recent"),
        (String::new(), "/fee-estimates /address/x /tx/x /nothing"),
    ] {
        for path in paths.split(' ') {
            ports.esplora(&format!("GET {base}{path}"), "");
        }
    }
    assert_snapshot!("esplora", ports.transcript);
}

#[test]
fn electrum() {
    let (mut ports, Subjects { funding, unsent, .. }) = Ports::open();
    let script = json!([unsent["electrumScriptHash"]]);
    let mut stream = ports.connect("electrum");
    let mut lines = BufReader::new(stream.try_clone().unwrap()).lines();
    for (method, params) in [
        ("headers.subscribe", json!([])),
        ("block.header", json!([HEIGHT])),
        ("block.header", json!([HEIGHT, 120])),
        ("block.headers", json!([125, 5])),
        ("estimatefee", json!([2])),
        ("relayfee", json!([])),
        ("scripthash.subscribe", script.clone()),
        ("transaction.broadcast", json!([unsent["hex"]])),
        ("scripthash.get_history", script.clone()),
        ("scripthash.get_mempool", script.clone()),
        ("scripthash.get_balance", script.clone()),
        ("scripthash.listunspent", script.clone()),
        ("scripthash.unsubscribe", script),
        ("scripthash.subscribe", json!(["x"])),
        ("transaction.get", json!([funding])),
        ("transaction.get", json!([funding, true])),
        ("transaction.get", json!([UNKNOWN])),
        ("transaction.get_merkle", json!([funding, HEIGHT])),
        ("transaction.get_merkle", json!([funding, 1])),
        ("transaction.id_from_pos", json!([HEIGHT, 1, true])),
        ("transaction.id_from_pos", json!([HEIGHT, 9])),
    ] {
        let request = json!({"id": 1, "method": format!("blockchain.{method}"), "params": params});
        writeln!(stream, "{request}").unwrap();
        ports.record(&format!("{method} {params}"), &lines.next().unwrap().unwrap());
        if method == "transaction.broadcast" {
            ports.record("(notification)", &lines.next().unwrap().unwrap());
        }
    }
    assert_snapshot!("electrum", ports.transcript);
}
