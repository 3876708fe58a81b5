//! What the console shows of open swaps, and that showing them changes nothing.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use hawser_testkit::hashlock::{Fake, Fault};
use serde_json::{Value, json};

use crate::console::Console;
use crate::{hawser, json_of};

const KEY: &str = "hk_live_example";

/// A console, and the commands that share its home and its account.
struct Trader {
    console: Console,
    fake: Fake,
}

fn variables(fake: &Fake) -> [(&'static str, String); 2] {
    [("HASHLOCK_V1_URL", fake.v1_url()), ("HASHLOCK_API_KEY", KEY.to_owned())]
}

impl Trader {
    fn start() -> Self {
        let fake = Fake::start().unwrap();
        Self { console: Console::with_variables(&variables(&fake)), fake }
    }

    fn command(&self, line: &str) -> Command {
        let mut command = hawser(&self.console.home, &line.split_whitespace().collect::<Vec<_>>());
        command.envs(variables(&self.fake)).env("HAWSER_APPROVAL", "off");
        command
    }

    /// Calls a tool. `venue` is `--paper` or empty.
    fn call(&self, venue: &str, line: &str) -> Value {
        json_of(self.command(&format!("call {venue} hashlock {line} --json")), 0)
    }

    /// Agrees to sell 2 ETH, and gives the swap's id.
    fn agree(&self, venue: &str) -> String {
        let asked = self.call(venue, "swap_quote side=SELL amount=2 baseToken=ETH quoteToken=USDC");
        let [handle, quote] =
            [&asked["swap_handle"], &asked["best_bid"]["quote_id"]].map(|id| id.as_str().unwrap());
        let deal = self.call(venue, &format!("swap_execute swap_handle={handle} quote_id={quote}"));
        deal["trade_id"].as_str().unwrap().to_owned()
    }

    /// The first answer of the `swaps` action that `is_ready` accepts.
    fn shown(&self, is_ready: impl Fn(&Value) -> bool) -> Value {
        let start = Instant::now();
        loop {
            let request = json!({"quotes": true, "refresh": true});
            let shown = self.console.ask("swaps", request)["result"].take();
            if is_ready(&shown) {
                return shown;
            }
            assert!(start.elapsed() < Duration::from_secs(60), "{shown}");
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

fn first_swap<'a>(shown: &'a Value, venue: &str) -> &'a Value {
    &shown[venue]["swaps"]["value"]["swaps"][0]
}

/// The verdict of the one check whose text has `words`.
fn verdict<'a>(swap: &'a Value, words: &str) -> &'a Value {
    let checks = swap["checks"].as_array().unwrap().iter();
    let found: Vec<_> = checks.filter(|it| it["text"].as_str().unwrap().contains(words)).collect();
    assert_eq!(found.len(), 1, "{words} in {swap}");
    &found[0]["verdict"]
}

#[test]
fn with_no_credential_and_no_market_nothing_is_asked_or_created() {
    let fake = Fake::start().unwrap();
    let addresses = [("HASHLOCK_V1_URL", fake.v1_url()), ("HASHLOCK_ENDPOINT", fake.graphql_url())];
    let console = Console::with_variables(&addresses);
    let none = json!({"state": "no_account"});
    let shown = console.ask("swaps", json!({"quotes": true, "refresh": true}));
    assert_eq!(shown["result"], json!({"live": none, "paper": none}));
    assert!(!console.run("swaps").status.success());
    assert!(!console.home.path().join("hashlock-paper").exists());
    let by_console = fake.seen().into_iter().filter(|seen| seen.target.contains('/'));
    assert_eq!(by_console.count(), 0);
}

#[test]
fn a_swap_shows_its_legs_and_what_is_verified_and_never_its_secret() {
    let trader = Trader::start();
    let id = trader.agree("--paper");
    let agreed = trader.shown(|shown| first_swap(shown, "paper")["id"] == id);
    let swap = first_swap(&agreed, "paper");
    assert_eq!([&swap["stake"], &swap["next_action"]], ["paper", "fund"]);
    assert_eq!(
        [&swap["legs"][0]["funds"], &swap["legs"][0]["state"]],
        ["2 ETH on ethereum", "unfunded"]
    );
    assert_eq!(verdict(swap, "amounts and chains"), "verified");
    assert_eq!(verdict(swap, "funding is not built"), "not_verified");

    let funding = trader.call("--paper", &format!("build_fund id={id}"));
    let signed = funding["signed"].as_str().unwrap();
    trader.call("--paper", &format!("broadcast_tx chain=evm signed={signed}"));
    let funded = trader.shown(|shown| first_swap(shown, "paper")["next_action"] == "claim");
    let swap = first_swap(&funded, "paper");
    assert_eq!([&swap["legs"][0]["state"], &swap["legs"][1]["state"]], ["funded", "funded"]);
    assert_eq!(verdict(swap, "was rebuilt"), "verified");
    assert_eq!(verdict(swap, "has not let it out"), "verified");
    assert_eq!(verdict(swap, "other side's escrow"), "not_verified");

    trader.call("--paper", &format!("build_claim id={id}"));
    let released = trader.shown(|shown| shown.to_string().contains("let out for a claim"));
    let vault = std::fs::read_dir(trader.console.home.path().join("hashlock-paper/local/secrets"));
    let file = vault.unwrap().map(|it| it.unwrap().path()).find(|it| it.extension().is_some());
    let stored: Value = serde_json::from_slice(&std::fs::read(file.unwrap()).unwrap()).unwrap();
    let secret = stored["content"]["secret"].as_str().unwrap();
    let log = trader.console.ask("log", json!({"limit": 99}));
    assert!(log.to_string().contains("build_claim"));
    for answer in [agreed, funded, released, log].map(|answer| answer.to_string()) {
        assert!(!answer.contains(secret) && !answer.contains(KEY), "{answer}");
    }
}

#[test]
fn terms_that_the_venue_has_changed_are_shown_as_failed() {
    let trader = Trader::start();
    trader.agree("");
    trader.fake.rewrite(|_, reply| {
        for swap in reply.get_mut("swaps").and_then(Value::as_array_mut).into_iter().flatten() {
            swap["aAmount"] = "1000000".into();
        }
    });
    let shown = trader.shown(|shown| first_swap(shown, "live").is_object());
    assert_eq!(first_swap(&shown, "live")["stake"], "mainnet");
    assert_eq!(verdict(first_swap(&shown, "live"), "terms are not those agreed"), "failed");
}

#[test]
fn reading_leaves_the_paper_market_as_it_is() {
    let trader = Trader::start();
    trader.agree("--paper");
    // At the next trade the taker would open the requests that this option adds.
    let home = trader.console.home.path();
    std::fs::write(home.join("config.toml"), "[hashlock.paper]\nrivals = true").unwrap();
    let market = || std::fs::read(home.join("hashlock-paper/local/market.sqlite")).unwrap();
    let before = market();
    let listed = trader.command("swaps").output().unwrap();
    assert_eq!(
        String::from_utf8(listed.stdout).unwrap(),
        "No live swap is open.\n\n1 paper swap is open and not shown: add --paper.\n"
    );
    assert_eq!(json_of(trader.command("swaps --json"), 0)["hidden_paper_swaps"], 1);
    let without_key = String::from_utf8(trader.console.run("swaps").stderr).unwrap();
    assert!(without_key.contains("1 paper swap is open"), "{without_key}");
    trader.shown(|shown| first_swap(shown, "paper").is_object());
    assert!(market() == before);
    trader.call("--paper", "list_swaps");
    assert!(market() != before);
}

#[test]
fn the_venue_is_read_once_for_many_requests_and_its_failure_hides_nothing() {
    let trader = Trader::start();
    let [live, paper] = ["", "--paper"].map(|venue| trader.agree(venue));
    let lists = || trader.fake.seen().iter().filter(|seen| seen.target == "GET /swaps").count();
    let before = lists();
    for _ in 0..20 {
        trader.console.ask("swaps", json!({"quotes": true}));
    }
    assert_eq!(lists() - before, 1);

    trader.fake.fail_reads("", Some(Fault::Unauthorized));
    let shown = trader.shown(|shown| shown["live"]["swaps"]["error"].is_object());
    assert_eq!(
        [&first_swap(&shown, "live")["id"], &first_swap(&shown, "paper")["id"]],
        [&live, &paper]
    );
    assert!(!shown.to_string().contains(KEY), "{shown}");
}

#[test]
fn a_watcher_shows_as_running_until_the_last_is_killed() {
    let trader = Trader::start();
    trader.agree("");
    trader.agree("--paper");
    let watcher =
        |venue: &str| trader.console.ask("swaps", json!({}))["result"][venue]["watcher"].take();
    assert_eq!(watcher("live"), json!({"is_running": false, "last_activity": null}));
    let start = || {
        let mut command = trader.command("swaps --watch --json");
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        process
    };
    let processes = [start(), start()];
    assert_eq!(watcher("live")["last_activity"]["takes_steps"], false);
    assert_eq!(watcher("paper")["is_running"], false);
    let mut was_running = Vec::new();
    for mut process in processes {
        was_running.push(watcher("live")["is_running"].take());
        process.kill().unwrap();
        process.wait().unwrap();
    }
    assert_eq!(was_running, [true, true]);
    assert_eq!(watcher("live")["is_running"], false);
}
