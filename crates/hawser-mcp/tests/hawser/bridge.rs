//! `hawser lab start --bridge`, and the programs that use the bridge.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::{hawser, json_of};

/// A home whose lab is stopped when the test ends.
struct Home(TempDir);

impl Home {
    fn say(&self, arguments: &[&str]) -> String {
        let output = hawser(&self.0, arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn status(&self) -> Value {
        self.say(&["lab", "status", "--json"]).parse().unwrap()
    }

    fn open_bridge(&self) -> String {
        let said = self.say(&["lab", "start", "--bridge", "0"]);
        let port = self.status()["bridge_port"].as_u64().unwrap().to_string();
        assert!(said.contains(&format!("http://localhost:{port}")), "{said}");
        port
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        hawser(&self.0, &["lab", "stop"]).output().ok();
    }
}

#[test]
fn a_bridge_keeps_an_idle_lab_running_and_shares_its_networks() {
    let home = Home(tempdir().unwrap());
    std::fs::write(home.0.path().join("config.toml"), "[lab]\nidle_minutes = 0.04").unwrap();
    let port = home.open_bridge();
    let before = home.status();
    // Past the idle limit, and the review that follows it.
    std::thread::sleep(Duration::from_secs(4));
    home.say(&["lab", "start", "--bridge", &port]);
    assert_eq!(home.status(), before);

    let mut through_bridge = hawser(&home.0, &["call", "polar", "create_network", "name=shared"]);
    assert!(through_bridge.env("POLAR_MCP_PORT", &port).output().unwrap().status.success());
    assert!(home.say(&["call", "lab", "list_networks"]).contains("shared"));
    home.say(&["lab", "stop"]);
    assert_eq!(home.status()["bridge_port"], Value::Null);
}

#[test]
fn the_polar_service_makes_a_payment_through_the_labs_bridge() {
    let home = Home(tempdir().unwrap());
    let port = home.open_bridge();
    let command = |line: &str| {
        let mut command = hawser(&home.0, &["call", "--json", "polar"]);
        command.args(line.split(' ')).env("POLAR_MCP_PORT", &port);
        command
    };
    let call = |line: &str| json_of(command(line), 0);

    call("create_network name=bridged");
    call("start_network networkId=1");
    for _ in 0..2 {
        call(
            "open_channel networkId=1 fromNode=alice toNode=bob sats=500000 client_request_id=one",
        );
    }
    let invoice = call("create_invoice networkId=1 nodeName=bob amount=7000")["invoice"].take();
    call(&format!("pay_invoice networkId=1 fromNode=alice invoice={}", invoice.as_str().unwrap()));
    let channels = call("list_channels networkId=1 nodeName=bob")["channels"].take();
    assert_eq!(channels.as_array().unwrap().len(), 1);
    assert_eq!(channels[0]["localBalance"], "7000");

    // Polar has no ldk nodes, so only the running app's own schema admits one.
    let refused = json_of(command("add_node networkId=1 implementation=ldk"), 1);
    assert_eq!(refused["error"]["code"], "VALIDATION_ERROR");
    let added =
        call(r#"call_app_tool tool=add_node arguments={"networkId":1,"implementation":"ldk"}"#);
    assert_eq!(added["node"]["name"], "carol");
}

#[test]
fn a_taken_port_is_an_error_that_leaves_the_open_bridge_alone() {
    let (home, other) = (Home(tempdir().unwrap()), TcpListener::bind("127.0.0.1:0").unwrap());
    let (open, taken) = (home.open_bridge(), other.local_addr().unwrap().port().to_string());
    let output = hawser(&home.0, &["lab", "start", "--bridge", &taken]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(said.contains(&format!("cannot open port {taken}: another program")), "{said}");
    assert_eq!(home.status()["bridge_port"].to_string(), open);
}

#[test]
#[ignore = "needs Node, and the path of @lightningpolar/mcp's cli.js in HAWSER_TEST_POLAR_MCP"]
fn polars_own_stdio_server_makes_a_payment_in_the_lab() {
    let home = Home(tempdir().unwrap());
    let mut server = Command::new("node")
        .arg(std::env::var("HAWSER_TEST_POLAR_MCP").unwrap())
        .env("POLAR_MCP_PORT", home.open_bridge())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut answers = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut request = move |method: &str, params: Value| {
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        writeln!(input, "{message}").unwrap();
        answers.next().unwrap().unwrap().parse::<Value>().unwrap()["result"].take()
    };
    let client = json!({"name": "test", "version": "0"});
    let hello = json!({"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": client});
    assert_eq!(request("initialize", hello)["serverInfo"]["name"], "polar-mcp-server");
    let schemas = |listing: Value| -> Vec<Value> {
        let tools = listing["tools"].as_array().unwrap().iter();
        tools.map(|tool| json!([tool["name"], tool["inputSchema"]])).collect()
    };
    let ours = home.say(&["tools", "lab", "--json"]).parse().unwrap();
    assert_eq!(schemas(request("tools/list", json!({}))), schemas(ours));

    let mut call = move |tool: &str, arguments: Value| {
        let result = request("tools/call", json!({"name": tool, "arguments": arguments}));
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text.parse::<Value>().unwrap()) }
    };
    call("create_network", json!({"name": "from Polar"})).unwrap();
    call("start_network", json!({"networkId": 1})).unwrap();
    let channel = json!({"networkId": 1, "fromNode": "alice", "toNode": "bob", "sats": 500_000});
    call("open_channel", channel).unwrap();
    let asked = call("create_invoice", json!({"networkId": 1, "nodeName": "bob", "amount": 7000}));
    let payment =
        json!({"networkId": 1, "fromNode": "alice", "invoice": asked.unwrap()["invoice"]});
    call("pay_invoice", payment.clone()).unwrap();
    assert!(call("pay_invoice", payment).unwrap_err().contains("HTTP 500"));
    let listed = call("list_channels", json!({"networkId": 1, "nodeName": "bob"})).unwrap();
    assert_eq!(listed["channels"][0]["localBalance"], "7000");
    // This closes the server's input.
    drop(call);
    assert!(server.wait().unwrap().success());
}
