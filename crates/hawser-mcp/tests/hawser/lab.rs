//! The lab as a process: shared, killed, stopped and idle.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{hawser, stateless};

/// A home whose lab is stopped at the end of the test.
pub(crate) struct Home(pub(crate) TempDir);

impl Home {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> String {
        let output = hawser(&self.0, arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn pid(&self) -> Option<i32> {
        let status: Value = serde_json::from_str(&self.run(&["lab", "status", "--json"])).unwrap();
        assert_eq!(status["running"], status["pid"].is_number());
        status["pid"].as_i64().map(|pid| pid as i32)
    }

    pub(crate) fn client(&self) -> Client {
        let mut command = hawser(&self.0, &["serve", "lab"]);
        command.env("HULY_TOKEN", "hush").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().unwrap();
        let lines = BufReader::new(server.stdout.take().unwrap()).lines();
        Client { server, lines, requests: 0 }
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        hawser(&self.0, &["lab", "stop"]).output().ok();
    }
}

fn kill(pid: i32) {
    kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
}

pub(crate) struct Client {
    server: Child,
    lines: Lines<BufReader<ChildStdout>>,
    requests: u32,
}

impl Client {
    fn send(&mut self, tool: &str, mut arguments: Value, progress: bool) {
        self.requests += 1;
        if !["create_network", "list_networks"].contains(&tool) {
            arguments["networkId"] = 1.into();
        }
        let mut meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        if progress {
            meta["progressToken"] = self.requests.into();
        }
        let params = json!({"name": tool, "arguments": arguments, "_meta": meta});
        self.write(json!({"jsonrpc": "2.0", "id": self.requests, "method": "tools/call", "params": params}));
    }

    /// The answer to any request.
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        self.write(stateless(method, params));
        self.next()
    }

    fn write(&mut self, message: Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn next(&mut self) -> Value {
        serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap()
    }

    /// The result of the last request, or its error envelope.
    fn answer(&mut self) -> Value {
        loop {
            let message = self.next();
            if message["id"] == self.requests {
                let text = message["result"]["content"][0]["text"].as_str().unwrap();
                return serde_json::from_str(text).unwrap();
            }
        }
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.send(tool, arguments, false);
        self.answer()
    }

    fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.call(tool, arguments);
        assert!(result["error"].is_null(), "{tool}: {result}");
        result
    }

    fn build_line(&mut self) {
        let nodes = json!([{"implementation": "ldk", "count": 3}, {"implementation": "bitcoind"}]);
        self.ok("create_network", json!({"name": "line", "nodes": nodes}));
        self.ok("start_network", json!({}));
        for (from, to) in [("alice", "bob"), ("bob", "carol")] {
            self.ok("open_channel", json!({"fromNode": from, "toNode": to, "sats": 1_000_000}));
        }
    }

    fn height(&mut self) -> u64 {
        self.ok("get_blockchain_info", json!({}))["blocks"].as_u64().unwrap()
    }

    /// Every satoshi in a wallet or a channel, all of which must be open.
    fn coins(&mut self) -> u64 {
        let wallet = self.ok("get_bitcoin_wallet_info", json!({}))["walletInfo"].take();
        let btc = ["balance", "unconfirmed_balance", "immature_balance"];
        let mut total =
            btc.map(|field| (wallet[field].as_f64().unwrap() * 1e8).round() as u64).iter().sum();
        for node in ["alice", "bob", "carol"] {
            total +=
                sats(&self.ok("get_wallet_balance", json!({"nodeName": node}))["balance"]["total"]);
            for channel in
                self.ok("list_channels", json!({"nodeName": node}))["channels"].as_array().unwrap()
            {
                assert!(channel["status"] == "Open" && channel["isActive"] == true, "{channel}");
                total += sats(&channel["localBalance"]);
            }
        }
        total
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        self.server.wait().ok();
    }
}

fn sats(text: &Value) -> u64 {
    text.as_str().unwrap().parse().unwrap()
}

#[test]
fn the_demo_pays_and_leaves_no_trace() {
    let home = Home::new();
    let shown = home.run(&["demo"]);
    assert!(shown.contains("749,999") && shown.contains("1 sat, kept by bob"), "{shown}");
    assert_eq!(home.0.path().read_dir().unwrap().count(), 0);
}

#[test]
fn clients_that_start_together_share_one_lab_without_their_credentials() {
    let home = Home::new();
    assert_eq!(home.pid(), None);
    let mut clients: Vec<_> = (0..6).map(|_| home.client()).collect();
    clients
        .iter_mut()
        .for_each(|client| client.send("create_network", json!({"name": "x"}), false));
    let mut ids: Vec<_> =
        clients.iter_mut().map(|it| it.answer()["network"]["id"].as_u64()).collect();
    ids.sort();
    assert_eq!(ids, [1, 2, 3, 4, 5, 6].map(Some));
    drop(clients);

    let pid = home.pid().unwrap();
    if let Ok(variables) = std::fs::read_to_string(format!("/proc/{pid}/environ")) {
        assert!(variables.contains("HAWSER_HOME") && !variables.contains("hush"));
    }
    assert!(home.run(&["lab", "start"]).contains(&pid.to_string()));
    home.run(&["lab", "stop"]);
    assert_eq!(home.pid(), None);
}

#[test]
fn a_kill_at_any_moment_keeps_what_was_reported_and_every_coin() {
    let home = Home::new();
    let mut client = home.client();
    client.build_line();
    let (mut reported, mut unknown) = (0, 0);
    for round in 0..12 {
        let (pid, (done, is_done)) = (home.pid().unwrap(), mpsc::channel());
        thread::spawn(move || {
            thread::sleep(Duration::from_millis(3 + round * 17));
            kill(pid);
            done.send(())
        });
        while is_done.try_recv().is_err() {
            let invoice =
                client.call("create_invoice", json!({"nodeName": "carol", "amount": 100}));
            if invoice["error"].is_null() {
                let paid = client.call(
                    "pay_invoice",
                    json!({"fromNode": "alice", "invoice": invoice["invoice"]}),
                );
                match paid["error"]["code"].as_str() {
                    None => reported += 100,
                    Some("OUTCOME_UNKNOWN") => unknown += 100,
                    Some(_) => panic!("{paid}"),
                }
            }
            if round % 3 == 2 {
                client.call(
                    "open_channel",
                    json!({"fromNode": "bob", "toNode": "alice", "sats": 400_000}),
                );
            }
        }
        let issued: u64 = (1..=client.height()).map(|height| 5_000_000_000 >> (height / 150)).sum();
        assert_eq!(client.coins(), issued);
        let channels = client.ok("list_channels", json!({"nodeName": "carol"}));
        let received = sats(&channels["channels"][0]["localBalance"]);
        assert!((reported..=reported + unknown).contains(&received), "{received} of {reported}");
    }
    assert!(reported > 0);
}

#[test]
fn a_write_cut_off_by_a_kill_is_unknown_and_all_or_nothing() {
    let home = Home::new();
    let mut client = home.client();
    client.build_line();
    let (pid, height) = (home.pid().unwrap(), client.height());
    client.send("mine_blocks", json!({"blocks": 10_000}), true);
    assert_eq!(client.next()["params"]["total"], 10_000.0);
    kill(pid);
    let error = client.answer()["error"].take();
    assert_eq!(
        (&error["code"], &error["is_retryable"]),
        (&json!("OUTCOME_UNKNOWN"), &json!(false))
    );
    assert_eq!(client.height(), height);
}

#[test]
fn a_cancellation_reaches_the_lab_and_the_end_of_input_does_not() {
    let home = Home::new();
    let mut client = home.client();
    client.build_line();
    let height = client.height();
    client.send("mine_blocks", json!({"blocks": 10_000}), true);
    client.next();
    let params = json!({"requestId": client.requests});
    client.write(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}));
    assert_eq!(client.height(), height);

    client.send("mine_blocks", json!({"blocks": 500}), false);
    drop(client.server.stdin.take());
    assert_eq!(client.answer()["blocksMined"], 500);
}

#[test]
fn an_idle_lab_exits_and_the_next_call_resumes_its_networks() {
    let home = Home::new();
    std::fs::write(home.0.path().join("config.toml"), "[lab]\nidle_minutes = 0.01").unwrap();
    let mut client = home.client();
    client.build_line();
    let has_exited = (0..600).any(|_| {
        thread::sleep(Duration::from_millis(100));
        home.pid().is_none()
    });
    assert!(has_exited);
    assert_eq!(
        client.ok("get_node_info", json!({"nodeName": "bob"}))["info"]["numActiveChannels"],
        2
    );
}

#[test]
fn a_scenario_gives_its_exit_code_a_report_and_a_command_its_network() {
    let home = Home::new();
    let [file, report] =
        ["s.yaml", "junit.xml"].map(|name| home.0.path().join(name).display().to_string());
    let run = |expected: &str, rest: &[&str]| {
        let step = format!("{{call: get_blockchain_info, expect: {{chain: {expected}}}}}");
        std::fs::write(&file, format!("version: 1\nname: a <b>\nsteps:\n- {step}")).unwrap();
        hawser(&home.0, &[&["lab", "run", &file, "--junit", &report], rest].concat())
            .output()
            .unwrap()
    };
    let script = "test -d \"$HAWSER_HOME/networks/$HAWSER_NETWORK_ID\" && exit 7";
    assert_eq!(run("regtest", &["--", "sh", "-c", script]).status.code(), Some(7));
    assert!(std::fs::read_to_string(&report).unwrap().contains("It exited with 7"));
    assert_eq!(run("[", &[]).status.code(), Some(1));
    assert!(std::fs::read_to_string(&report).unwrap().contains("not YAML"));
    assert_eq!(run("main", &["--", "sh", "-c", script]).status.code(), Some(1));
    let report = std::fs::read_to_string(&report).unwrap();
    let suite = r#"name="a &lt;b&gt;" tests="1" skipped="0" errors="0" failures="1""#;
    assert!(report.contains(suite) && report.contains(r#"s.yaml" line="4""#), "{report}");
    assert!(report.contains("line 4: chain is &quot;regtest&quot;"), "{report}");
    assert!(run("regtest", &["--keep"]).status.success());
    assert_eq!(home.0.path().join("networks").read_dir().unwrap().count(), 1);

    // The command may delete the run's network. One that it makes is not the run's to remove.
    let script = r#""$0" call lab delete_network networkId=$HAWSER_NETWORK_ID &&
        "$0" call lab create_network name=later"#;
    assert!(
        run("regtest", &["--", "sh", "-c", script, env!("CARGO_BIN_EXE_hawser")]).status.success()
    );
    assert_eq!(home.0.path().join("networks").read_dir().unwrap().count(), 2);
}

#[test]
fn a_home_too_long_for_a_socket_works() {
    let home = Home(TempDir::with_prefix("long name ".repeat(15)).unwrap());
    assert!(home.run(&["call", "lab", "list_networks", "--json"]).contains("\"networks\": []"));
}

#[test]
fn an_older_lab_is_replaced_and_a_newer_one_is_left_alone() {
    for (protocol, version, is_replaced) in [(1, "0.0.1", true), (999, "9.0.0", false)] {
        let home = Home::new();
        let (folder, socket) = (home.0.path().join("lab"), home.0.path().join("s"));
        std::fs::create_dir(&folder).unwrap();
        std::fs::write(folder.join("address"), socket.to_str().unwrap()).unwrap();
        let listener = std::os::unix::net::UnixListener::bind(&socket).unwrap();
        let (heard, requests) = mpsc::channel();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                writeln!(stream, "{}", json!({"protocol": protocol, "version": version, "pid": 0}))
                    .ok();
                if let Some(Ok(request)) = BufReader::new(stream).lines().next() {
                    return heard.send(request).unwrap();
                }
            }
        });
        let result = home.client().call("list_networks", json!({}));
        if is_replaced {
            assert_eq!(
                (requests.recv().unwrap(), result),
                ("\"stop\"".into(), json!({"networks": []}))
            );
        } else {
            assert!(result["error"]["message"].as_str().unwrap().contains("too new"));
            assert!(requests.try_recv().is_err());
        }
    }
}

#[test]
fn a_stop_waits_for_a_call_only_while_its_client_does_and_says_so() {
    let home = Home::new();
    let mut client = home.client();
    client.build_line();
    let sent = client.call("list_payments", json!({}))["total"].take();
    client.send("simulate_traffic", json!({"payments": 10_000}), true);
    assert!(client.lines.next().unwrap().unwrap().contains("notifications/progress"));
    let mut stop = hawser(&home.0, &["lab", "stop"]).stdout(Stdio::null()).spawn().unwrap();
    while !home.run(&["lab", "status"]).contains("is stopping") {
        assert!(home.pid().is_some());
        thread::sleep(Duration::from_millis(20));
    }
    client.server.kill().unwrap();
    assert!(stop.wait().unwrap().success());
    assert_eq!(home.pid(), None);
    assert_eq!(home.client().call("list_payments", json!({}))["total"], sent);
}

#[cfg(target_os = "linux")]
#[test]
fn a_lab_that_cannot_write_says_so_and_still_answers_reads() {
    use rustix::process::{Resource, Rlimit, prlimit};

    let home = Home::new();
    let mut client = home.client();
    client.build_line();
    let height = client.call("get_blockchain_info", json!({}))["blocks"].take();
    let pid = home.pid().unwrap();
    let limit_files_to = |current| {
        prlimit(Pid::from_raw(pid), Resource::Fsize, Rlimit { current, maximum: None }).unwrap()
    };
    limit_files_to(Some(1_000));
    let error = client.call("mine_blocks", json!({"blocks": 1}))["error"].take();
    assert_eq!(error["code"], "UNAVAILABLE", "{error}");
    assert_eq!(client.call("get_blockchain_info", json!({}))["blocks"], height);
    limit_files_to(None);
    assert_eq!(client.call("mine_blocks", json!({"blocks": 1}))["success"], true);
    assert_eq!(home.pid(), Some(pid));
}
