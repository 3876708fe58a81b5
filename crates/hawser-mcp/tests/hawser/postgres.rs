//! Servers with homes of their own, as on separate hosts, and one journal on PostgreSQL.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use hawser_testkit::hashlock::{Fake, Fault};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::{hawser, json_of, stateless};

/// Claims `{"sub":"user-1"}`. Each server signs it with its own number, which shows who sent what.
const TOKEN: &str = "e30.eyJzdWIiOiJ1c2VyLTEifQ.";

/// All tests share the database, so each has a venue and a request id of its own.
struct Account {
    fake: Fake,
    request_id: String,
}

impl Account {
    fn new() -> Self {
        Self { fake: Fake::start().unwrap(), request_id: hawser_core::random::hex::<8>().unwrap() }
    }

    fn command(&self, home: &TempDir, arguments: &[&str]) -> Command {
        let mut command = hawser(home, arguments);
        command
            .env("HAWSER_DATABASE_URL", std::env::var("HAWSER_TEST_DATABASE_URL").unwrap())
            .env("HASHLOCK_ENDPOINT", self.fake.graphql_url())
            .env("HASHLOCK_V1_URL", self.fake.v1_url())
            .env("HAWSER_APPROVAL", "off")
            .env("HAWSER_TIMEOUT", "600");
        command
    }

    /// The number of the server behind each write that has arrived.
    fn senders(&self) -> Vec<usize> {
        let writes = self.fake.seen().into_iter().filter(|seen| seen.is_write);
        writes
            .map(|seen| seen.authorization.unwrap().rsplit('.').next().unwrap().parse().unwrap())
            .collect()
    }
}

struct Server {
    process: Child,
    home: TempDir,
}

impl Server {
    fn start(account: &Account, number: usize) -> Self {
        let home = tempdir().unwrap();
        let mut command = account.command(&home, &["serve", "hashlock"]);
        command.env("HASHLOCK_ACCESS_TOKEN", format!("{TOKEN}{number}"));
        Self {
            process: command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap(),
            home,
        }
    }

    fn order(&mut self, account: &Account) {
        let arguments = json!({
            "side": "SELL", "amount": "2", "baseToken": "ETH", "quoteToken": "USDC",
            "client_request_id": account.request_id,
        });
        let request =
            stateless("tools/call", json!({"name": "create_rfq", "arguments": arguments}));
        writeln!(self.process.stdin.as_mut().unwrap(), "{request}").unwrap();
    }

    fn order_id(&mut self) -> String {
        let line = BufReader::new(self.process.stdout.as_mut().unwrap()).lines().next();
        let answer: Value = line.unwrap().unwrap().parse().unwrap();
        let id = answer["result"]["structuredContent"]["id"].as_str();
        id.unwrap_or_else(|| panic!("{answer}")).to_owned()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

#[test]
#[ignore = "needs HAWSER_TEST_DATABASE_URL"]
fn servers_given_one_order_at_once_send_it_once() {
    let account = Account::new();
    let mut servers = [0, 1, 2, 3].map(|number| Server::start(&account, number));
    servers.iter_mut().for_each(|server| server.order(&account));
    let ids = servers.each_mut().map(Server::order_id);
    assert!(ids.iter().all(|id| *id == ids[0]), "{ids:?}");
    assert_eq!((account.senders().len(), account.fake.orders()), (1, 1));
    assert!(!servers[0].home.path().join("journal.sqlite").exists());
}

#[test]
#[ignore = "needs HAWSER_TEST_DATABASE_URL"]
fn the_survivor_finds_the_order_of_a_server_killed_midway() {
    let account = Account::new();
    account.fake.fail_writes([Fault::Silence]);
    let mut servers = vec![Server::start(&account, 0), Server::start(&account, 1)];
    servers.iter_mut().for_each(|server| server.order(&account));
    for _ in (0..6000).take_while(|_| account.senders().is_empty()) {
        std::thread::sleep(Duration::from_millis(10));
    }
    let outcomes = || {
        let log = json_of(account.command(&tempdir().unwrap(), &["log", "--json"]), 0);
        let is_ours = |write: &&Value| write.to_string().contains(&account.request_id);
        let ours = log["writes"].as_array().unwrap().iter().filter(is_ours);
        ours.map(|write| write["outcome"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(outcomes(), ["sending"]);
    // The one that won the race, and waits for an answer that never comes.
    drop(servers.remove(account.senders()[0]));

    assert!(servers[0].order_id().starts_with("rfq"));
    assert_eq!((account.senders().len(), account.fake.orders()), (1, 1));
    assert_eq!(outcomes(), ["done"]);
}

#[test]
#[ignore = "needs HAWSER_TEST_DATABASE_URL"]
fn a_swap_needs_the_callers_hashlock_and_can_then_be_funded_from_any_host() {
    let account = Account::new();
    let call = |tool: &str, arguments: Value, code: i32| {
        let (home, arguments) = (tempdir().unwrap(), arguments.to_string());
        let mut command = account.command(&home, &["call", "hashlock", tool, &arguments, "--json"]);
        command.env("HASHLOCK_API_KEY", format!("hk_live_{}", account.request_id));
        json_of(command, code)
    };
    let order = json!({"side": "SELL", "amount": "2", "baseToken": "ETH", "quoteToken": "USDC"});
    let asked = call("swap_quote", order, 0);
    let mut choice =
        json!({"swap_handle": asked["swap_handle"], "quote_id": asked["best_bid"]["quote_id"]});
    assert!(call("swap_execute", choice.clone(), 1).to_string().contains("keeps no swap secrets"));
    choice["hashlock"] = "ab".repeat(32).into();
    let id = call("swap_execute", choice, 0)["trade_id"].take();

    let swap = call("list_swaps", json!({}), 0)["swaps"][0].take();
    for leg in [&swap["give"], &swap["get"]] {
        let address = format!("0x{}", "1".repeat(40));
        let payout =
            json!({"id": id, "chain": leg["chain"], "leg": leg["leg"], "address": address});
        call("set_swap_address", payout, 0);
    }
    assert!(call("build_fund", json!({"id": id}), 0).get("signed").is_some());
}

#[test]
#[ignore = "needs HAWSER_TEST_DATABASE_URL"]
fn the_password_is_in_no_output_even_when_everything_is_logged() {
    let (home, url) = (tempdir().unwrap(), std::env::var("HAWSER_TEST_DATABASE_URL").unwrap());
    let joint = if url.contains('?') { '&' } else { '?' };
    for (options, code) in [("password=hunter2", 1), ("password=hunter2&colour=red", 2)] {
        let mut log = hawser(&home, &["log"]);
        log.env("HAWSER_DATABASE_URL", format!("{url}{joint}{options}")).env("HAWSER_LOG", "trace");
        let output = log.output().unwrap();
        assert_eq!(output.status.code(), Some(code));
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(said.contains("HAWSER_DATABASE_URL") && !said.contains("hunter2"), "{said}");
    }
}
