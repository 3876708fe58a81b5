//! `hawser lab env`, `exec` and `logs`.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{given, write_script};
use crate::hawser;
use crate::lab::Home;

const PAIR: &str = "name: my pair\nnodes: [{name: my-shop, ports: true}, bob]\n\
    channels: [{from: bob, to: my-shop, capacity: 100000}]";

/// The exit code and what was said on stderr.
fn refusal(home: &Home, arguments: &[&str]) -> (i32, String) {
    let output = hawser(&home.0, arguments).output().unwrap();
    assert_eq!(output.stdout, b"");
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_credential_is_given_as_a_path_in_hex_in_base64_and_in_a_uri() {
    let home = Home::new().with_scenario(PAIR);
    let variables = home.variables();
    let shop = |setting: &str| variables[&format!("HAWSER_MY_SHOP_{setting}")].as_str();
    for file in ["TLS_CERT", "ADMIN_MACAROON", "INVOICE_MACAROON", "READONLY_MACAROON"] {
        let bytes = std::fs::read(shop(file)).unwrap();
        assert_eq!(hex::decode(shop(&format!("{file}_HEX"))).unwrap(), bytes);
        assert_eq!(STANDARD.decode(shop(&format!("{file}_BASE64"))).unwrap(), bytes);
    }
    let pem = std::fs::read_to_string(shop("TLS_CERT")).unwrap();
    let der = STANDARD.decode(String::from_iter(pem.lines().filter(|it| !it.starts_with('-'))));
    let query = format!(
        "?cert={}&macaroon={}",
        URL_SAFE_NO_PAD.encode(der.unwrap()),
        URL_SAFE_NO_PAD.encode(std::fs::read(shop("ADMIN_MACAROON")).unwrap())
    );
    assert_eq!(shop("LNDCONNECT_URI"), format!("lndconnect://{}{query}", shop("GRPC_ADDRESS")));
    assert_eq!(shop("REST_URL"), format!("https://127.0.0.1:{}", shop("REST_PORT")));
    let info = home.call("get_node_info", json!({"nodeName": "my-shop"}));
    assert_eq!(info["info"]["pubkey"], shop("PUBKEY"));
}

#[test]
fn a_shell_reads_the_exports_back_exactly_whatever_the_home_is_called() {
    let folder = TempDir::with_prefix("it's $(echo a) `echo b` {c,d} \"é\" \\ ").unwrap();
    let home = Home(folder).with_scenario(PAIR);
    let exports = home.run(&["lab", "env", "my pair"]);
    let read = Command::new("sh").args(["-c", "eval \"$0\" && env", &exports]).output().unwrap();
    let read = String::from_utf8(read.stdout).unwrap();
    let variables = home.variables();
    assert_eq!(variables["HAWSER_HOME"], home.0.path().to_str().unwrap());
    for (name, value) in variables {
        assert!(read.lines().any(|line| line == format!("{name}={value}")), "{name}: {read}");
    }
}

#[test]
fn lab_run_gives_its_command_the_same_variables() {
    let home = Home::new().with_scenario(PAIR);
    let file = home.0.path().join("scenario.yaml");
    let script = r#"before=$(env | sort); eval "$("$0" lab env "$HAWSER_NETWORK_ID")" &&
        test "$before" = "$(env | sort)" && echo "$HAWSER_MY_SHOP_LNDCONNECT_URI""#;
    let program = env!("CARGO_BIN_EXE_hawser");
    let shown =
        home.run(&["lab", "run", file.to_str().unwrap(), "--", "sh", "-c", script, program]);
    assert!(shown.contains("lndconnect://127.0.0.1:"), "{shown}");
}

#[test]
fn env_says_which_nodes_are_closed_and_opens_them_when_asked() {
    let home = Home::new().with_scenario(PAIR);
    let notes = |arguments| hawser(&home.0, arguments).output().unwrap().stderr;
    let said = String::from_utf8(notes(&["lab", "env", "1"])).unwrap();
    assert!(said.contains("backend1, bob.") && said.contains("lab env 1 --open"), "{said}");
    let before = home.variables();
    assert!(!before.contains_key("HAWSER_BOB_GRPC_PORT"));
    assert_eq!(notes(&["lab", "env", "1", "--open"]), b"");
    let after = home.variables();
    assert!(after.contains_key("HAWSER_BOB_GRPC_PORT"));
    assert!(before.iter().all(|(name, value)| after[name] == *value));
    for missing in ["my pear", "0", "2"] {
        assert!(refusal(&home, &["lab", "env", missing]).1.contains("NOT_FOUND"), "{missing}");
    }
}

#[test]
fn exec_opens_the_nodes_ports_and_passes_on_arguments_and_the_exit_code() {
    let home = Home::new().with_scenario(PAIR);
    let lncli = home.0.path().join("lncli");
    write_script(
        &lncli,
        r#"echo "$LNCLI_RPCSERVER $LNCLI_MACAROONPATH $LNCLI_PROFILE|$1"; exit 7"#,
    );
    let words = ["lab", "exec", "my pair", "bob", "--", lncli.to_str().unwrap(), "--a $b"];
    let output = hawser(&home.0, &words).env("LNCLI_PROFILE", "mainnet").output().unwrap();
    let variables = home.variables();
    let [address, macaroon] =
        ["GRPC_ADDRESS", "ADMIN_MACAROON"].map(|it| &variables[&format!("HAWSER_BOB_{it}")]);
    assert_eq!(
        String::from_utf8(output.stdout).unwrap(),
        format!("{address} {macaroon} |--a $b\n")
    );
    assert_eq!(output.status.code(), Some(7));

    // Under that name Hawser takes bitcoin-cli's flags, and calls the port that they give.
    let bitcoin_cli = home.0.path().join("bitcoin-cli");
    symlink(env!("CARGO_BIN_EXE_hawser"), &bitcoin_cli).unwrap();
    let words = ["lab", "exec", "1", "bob", "--", bitcoin_cli.to_str().unwrap(), "getblockcount"];
    let height = home.call("get_blockchain_info", json!({}))["blocks"].to_string();
    assert_eq!(home.run(&words).trim(), height);
}

#[test]
fn exec_runs_nothing_that_could_not_reach_the_node() {
    let home = Home::new().with_scenario(PAIR);
    home.call("stop_node", json!({"nodeName": "bob"}));
    for (node, program, code, cause) in [
        ("backend1", "lncli", 1, "lncli cannot talk to backend1"),
        ("my-shop", "lightning-cli", 1, "needs a Core Lightning node"),
        ("bob", "true", 1, "bob is not running"),
        ("bop", "true", 1, "bob"),
        ("my-shop", "no-such-program", 127, "Could not run no-such-program"),
    ] {
        let (given, said) = refusal(&home, &["lab", "exec", "1", node, "--", program]);
        assert!(given == code && said.contains(cause), "{node} {program}: {given} {said}");
    }
}

#[test]
fn logs_gives_every_event_once_in_order_and_follows_new_ones() {
    let home = Home::new().with_scenario("shape: {kind: line, nodes: 2}");
    // More than one page of them.
    home.call("simulate_traffic", json!({"payments": 55, "maxAmount": 100}));
    let before = home.run(&["lab", "logs", "1", "alice"]);
    let numbers = before.lines().map(|line| line.split(' ').nth(1).unwrap().to_owned());
    let count = before.lines().count();
    assert!(count > 50 && numbers.eq((0..count).map(|it| format!("#{it}"))), "{before}");

    let mut follower = hawser(&home.0, &["lab", "logs", "1", "alice", "--follow"]);
    let mut follower = follower.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.by_ref().take(count).eq(before.lines()));
    let keysend = json!({"fromNode": "bob", "toNode": "alice", "amount": 321});
    home.call("send_keysend", keysend.clone());
    let added = lines.next().unwrap();
    assert!(added.contains(&format!("#{count} ")) && added.contains("321000 msat"), "{added}");
    drop(lines);
    home.call("send_keysend", keysend);
    assert!(follower.wait().unwrap().success());

    assert!(home.run(&["lab", "logs", "1", "bob", "--ldk"]).starts_with("INFO "));
    assert!(refusal(&home, &["lab", "logs", "1", "backend1"]).1.contains("keeps no log"));
}

#[test]
#[ignore = "needs HAWSER_TEST_LNCLI"]
fn the_real_lncli_makes_an_invoice_on_one_node_and_pays_it_from_another() {
    let (home, lncli) = (Home::new().with_scenario(PAIR), given("HAWSER_TEST_LNCLI"));
    let lncli = |node, arguments: &[&str]| {
        let exec = ["lab", "exec", "1", node, "--", lncli.to_str().unwrap()];
        serde_json::from_str::<Value>(&home.run(&[&exec, arguments].concat())).unwrap()
    };
    assert_eq!(lncli("bob", &["getinfo"])["alias"], "bob");
    let invoice = lncli("my-shop", &["addinvoice", "--amt=250", "--memo=it's tea"]);
    let [request, hash] = ["payment_request", "r_hash"].map(|it| invoice[it].as_str().unwrap());
    assert_eq!(lncli("bob", &["payinvoice", "--force", "--json", request])["status"], "SUCCEEDED");
    let paid = lncli("my-shop", &["lookupinvoice", hash]);
    assert_eq!([&paid["state"], &paid["memo"]], ["SETTLED", "it's tea"]);
    assert_eq!(lncli("my-shop", &["listchannels"])["channels"][0]["local_balance"], "250");
}
