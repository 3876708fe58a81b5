//! Paper swaps whose Bitcoin leg runs on a lab network's chain.

use std::fs;

use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::{hawser, json_of};

/// A home with the started network `swaps`. Dropping it stops the lab.
struct Rehearsal(TempDir);

impl Rehearsal {
    fn new(options: &str) -> Self {
        let rehearsal = Self(tempdir().unwrap());
        let config = format!("[hashlock.paper]\nlab = \"swaps\"\n{options}");
        fs::write(rehearsal.0.path().join("config.toml"), config).unwrap();
        rehearsal.run(r#"lab create_network name=swaps nodes=[{"implementation":"bitcoind"}]"#, 0);
        rehearsal.lab("start_network");
        rehearsal
    }

    fn run(&self, line: &str, code: i32) -> Value {
        let words: Vec<_> = ["call", "--json"].into_iter().chain(line.split(' ')).collect();
        json_of(hawser(&self.0, &words), code)
    }

    fn lab(&self, line: &str) -> Value {
        self.run(&format!("lab {line} networkId=1"), 0)
    }

    fn paper(&self, line: &str) -> Value {
        self.run(&format!("--paper hashlock {line}"), 0)
    }

    /// The message of the error that a paper call ends in.
    fn refusal(&self, line: &str) -> String {
        text(&self.run(&format!("--paper hashlock {line}"), 1)["error"]["message"])
    }

    /// Agrees to buy or sell 0.1 BTC for USDC, and gives the swap's id.
    fn agree(&self, side: &str) -> String {
        let order = format!("swap_quote side={side} amount=0.1 baseToken=BTC quoteToken=USDC");
        let asked = self.paper(&order);
        let [handle, bid] = [&asked["swap_handle"], &asked["best_bid"]["quote_id"]].map(text);
        text(&self.paper(&format!("swap_execute swap_handle={handle} quote_id={bid}"))["trade_id"])
    }

    /// The call that sends what `builder` gives, which must be verified.
    fn broadcast_of(&self, builder: &str, id: &str) -> String {
        let built = self.paper(&format!("{builder} id={id}"));
        assert_eq!(built["verified"], true, "{built}");
        format!("broadcast_tx chain=bitcoin signed={}", text(&built["signed"]))
    }

    fn send(&self, builder: &str, id: &str) -> String {
        text(&self.paper(&self.broadcast_of(builder, id))["txid"])
    }

    /// The states of the user's leg and of the other.
    fn states(&self, id: &str) -> [String; 2] {
        let swap = self.paper(&format!("swap_status swap_handle={id}"));
        ["give", "get"].map(|leg| text(&swap[leg]["state"]))
    }

    /// A transaction as the lab shows it, as text.
    fn on_chain(&self, txid: &str) -> String {
        self.lab(&format!("get_transaction txid={txid}")).to_string()
    }
}

impl Drop for Rehearsal {
    fn drop(&mut self) {
        drop(hawser(&self.0, &["lab", "stop"]).output());
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text")).to_owned()
}

#[test]
fn bitcoin_is_bought_and_sold_with_papers_keys() {
    let rehearsal = Rehearsal::new("");
    let id = rehearsal.agree("BUY");
    assert_eq!(rehearsal.paper(&format!("build_fund id={id}"))["chainChecked"], true);
    rehearsal.send("build_fund", &id);
    let claim = rehearsal.paper(&format!("build_claim id={id}"));
    let sent = rehearsal.send("build_claim", &id);
    assert!(rehearsal.on_chain(&sent).contains(&text(&claim["toAddress"])));
    assert_eq!(rehearsal.states(&id), ["claimed", "claimed"]);

    let id = rehearsal.agree("SELL");
    let payment = rehearsal.paper(&format!("build_fund id={id}"));
    let made_up = format!("build_fund id={id} txHash={}", "a".repeat(64));
    assert!(rehearsal.refusal(&made_up).contains("lab network's chain"));
    let funding = rehearsal.on_chain(&rehearsal.send("build_fund", &id));
    assert!(["payTo", "feePayTo"].iter().all(|key| funding.contains(&text(&payment[key]))));
    rehearsal.send("build_claim", &id);
    assert_eq!(rehearsal.states(&id), ["claimed", "claimed"]);
}

#[test]
fn a_refund_waits_for_the_chains_own_time() {
    let rehearsal = Rehearsal::new("confirmations = true");
    let id = rehearsal.agree("SELL");
    rehearsal.paper("advance_clock seconds=0 silent=true");
    rehearsal.send("build_fund", &id);
    rehearsal.lab("mine_blocks blocks=2");
    assert_eq!(rehearsal.states(&id)[0], "unconfirmed");
    rehearsal.paper("advance_clock seconds=600");
    assert_eq!(rehearsal.states(&id)[0], "funded");

    let now = rehearsal.paper("advance_clock seconds=85800")["unixSeconds"].as_i64().unwrap();
    let lag = now - rehearsal.lab("get_blockchain_info")["mediantime"].as_i64().unwrap();
    assert!((2_900..3_900).contains(&lag), "the median time is {lag} seconds behind");
    let refund = rehearsal.broadcast_of("build_refund", &id);
    let refused = rehearsal.refusal(&refund);
    assert!(refused.contains("The lab's chain answered 400"), "{refused}");
    rehearsal.paper("advance_clock seconds=4200");
    rehearsal.paper(&refund);
    assert_eq!(rehearsal.states(&id)[0], "unconfirmed");
    rehearsal.paper("advance_clock seconds=600");
    assert_eq!(rehearsal.states(&id)[0], "refunded");
}

#[test]
fn a_network_that_cannot_be_used_is_named() {
    let rehearsal = Rehearsal::new("");
    rehearsal.lab("stop_network");
    assert!(rehearsal.refusal("list_swaps").contains("swaps, on which paper runs, is not started"));
    fs::write(rehearsal.0.path().join("config.toml"), "hashlock.paper.lab = \"swap\"").unwrap();
    assert!(rehearsal.refusal("list_swaps").contains("Did you mean 'swaps'?"));
}
