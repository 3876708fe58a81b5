//! Each release of a swap's secret leaves a row in the journal, and no claim waits for that row.

use std::sync::{Arc, mpsc};

use hawser_core::ErrorCode::InvalidState;
use hawser_core::ToolError;
use hawser_core::journal::{Durability, Filter, Journal, Outcome, Record, Store, Work};
use hawser_testkit::hashlock::Fault;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::harness::*;

/// The rows of `build_claim`, newest first.
async fn releases(harness: &Harness) -> Vec<Record> {
    let filter = Filter { tool: Some("build_claim".into()), ..Filter::default() };
    harness.journal.log(filter).await.unwrap()
}

fn result_text(row: &Record) -> String {
    row.result.as_ref().unwrap().text()
}

/// A swap that the user initiates, with both legs funded.
async fn claimable_swap(credential: &'static str) -> (Harness, Value) {
    let harness = Harness::new(credential);
    let id = harness.agree(order(json!({}))).await;
    if credential == LIVE_KEY {
        harness.set_addresses().await;
    }
    if credential != TOKEN {
        harness.send("build_fund", &id).await;
        return (harness, id);
    }
    let hashlock = harness.ok("build_fund", json!({"id": id})).await["hashlock"].clone();
    harness.fake.edit_graphql(|state| {
        for (role, minutes) in [("INITIATOR", 360), ("COUNTERPARTY", 120)] {
            state.htlcs.push(json!({
                "tradeId": id,
                "role": role,
                "status": "ACTIVE",
                "contractAddress": role,
                "hashlock": hashlock,
                "timelock": in_minutes(minutes),
            }));
        }
    });
    (harness, id)
}

/// Asserts that `claim` is built with `secret`, and for the other side's leg.
fn assert_is_claim(credential: &str, secret: &str, claim: &Value) {
    if credential == TOKEN {
        assert_eq!(claim["preimage"], format!("0x{secret}"));
        assert_eq!(claim["contractAddress"], "COUNTERPARTY");
    } else {
        assert!(claim["signed"].as_str().unwrap().contains(&hex::encode(secret)), "{claim}");
        assert_eq!(claim["leg"], "a");
    }
}

#[tokio::test]
async fn each_release_is_journaled_without_the_secret() {
    for credential in [TOKEN, LIVE_KEY, PAPER] {
        let (harness, id) = claimable_swap(credential).await;
        let secret = harness.drawn_secret();
        assert!(releases(&harness).await.is_empty());
        for arguments in [json!({"id": id}), json!({"id": id, "secret": secret})] {
            assert_is_claim(credential, &secret, &harness.ok("build_claim", arguments).await);
        }

        let rows = releases(&harness).await;
        let hashlock = &harness.swap().await["hashlock"];
        assert_eq!(rows.len(), 2);
        for row in &rows {
            assert_eq!(json!(row.arguments), json!({"id": id, "releasedSecretOf": hashlock}));
            assert_eq!(row.outcome, Outcome::Done);
        }
        assert!(result_text(&rows[1]).ends_with("This is its first release."));
        assert!(result_text(&rows[0]).ends_with("It had been released before."));
        // Paper's signing material holds the secret's digits in hex once more.
        let stored = harness.journal_text();
        assert!(!stored.contains(&secret) && !stored.contains(&hex::encode(&secret)));
    }
}

#[tokio::test]
async fn a_secret_that_is_withheld_leaves_no_row() {
    let (harness, id) = agreed_swap(order(json!({}))).await;
    harness.refused("build_claim", json!({"id": id}), InvalidState, "stays private").await;
    assert!(releases(&harness).await.is_empty());
}

#[tokio::test]
async fn the_row_stays_when_the_venue_then_fails() {
    let (harness, id) = claimable_swap(LIVE_KEY).await;
    harness.fake.fail_writes([Fault::HtmlPage]);
    assert!(harness.ok("build_claim", json!({"id": id})).await["replaced"].is_array());
    assert_eq!(harness.writes().pop().unwrap().body["secret"], harness.drawn_secret());
    assert_eq!(releases(&harness).await.len(), 1);
}

#[tokio::test]
async fn a_claim_with_a_public_secret_is_journaled_even_if_the_swap_cannot_be_read() {
    let (mut harness, id) = agreed_swap(bitcoin_order()).await;
    harness.send("build_fund", &id).await;
    let secret = harness.ok("get_htlc", json!({"tradeId": id})).await[0]["preimage"].clone();
    harness.ok("build_claim", json!({"id": id})).await;
    harness.fake.fail_reads("", Some(Fault::HtmlPage));
    // In another home, the swap is not remembered either.
    let first_home = std::mem::replace(&mut harness.home, tempfile::tempdir().unwrap());
    harness.ok("build_claim", json!({"id": id, "leg": "a", "secret": secret})).await;
    // A caller can mix up the two arguments.
    let mixed_up = json!({"id": secret, "leg": "a", "secret": secret});
    harness.call("build_claim", mixed_up).await.unwrap_err();
    harness.home = first_home;

    let rows = releases(&harness).await;
    assert_eq!(rows[0].arguments["id"], "(hidden)");
    assert!(result_text(&rows[1]).ends_with("the swap could not be read."));
    assert!(result_text(&rows[2]).ends_with("It was public."));
    assert!(!harness.journal_text().contains(&secret.as_str().unwrap()[2..]));
}

/// A store whose every transaction fails. It first blocks until the channel's sender is dropped.
struct BrokenStore(Mutex<mpsc::Receiver<()>>);

impl Store for BrokenStore {
    fn transact(&self, _: Durability, _: Work<'_>) -> Result<(), ToolError> {
        let _ = self.0.lock().recv();
        Err(ToolError::internal("The disk is full."))
    }
}

/// Breaks the journal. It stalls while the sender lives, and then fails at once.
fn break_journal(harness: &mut Harness) -> mpsc::Sender<()> {
    let (sender, receiver) = mpsc::channel();
    let store = Arc::new(BrokenStore(Mutex::new(receiver)));
    harness.journal = Journal::on(store).with_clock(harness.fake.clock());
    sender
}

#[tokio::test]
async fn a_journal_that_stalls_or_fails_does_not_stop_a_claim() {
    let check = async |credential| {
        let (mut harness, id) = claimable_swap(credential).await;
        let secret = harness.drawn_secret();
        let stall = break_journal(&mut harness);
        assert_is_claim(credential, &secret, &harness.ok("build_claim", json!({"id": id})).await);
        drop(stall);
        assert_is_claim(credential, &secret, &harness.ok("build_claim", json!({"id": id})).await);
    };
    futures_util::future::join_all([TOKEN, LIVE_KEY, PAPER].map(check)).await;
}

#[tokio::test]
async fn a_failed_journal_does_not_weaken_the_checks_on_a_release() {
    for credential in [TOKEN, LIVE_KEY, PAPER] {
        let (mut harness, id) = claimable_swap(credential).await;
        drop(break_journal(&mut harness));
        // The other side's lock ends in 20 minutes.
        harness.fake.advance(if credential == TOKEN { 100 * 60 } else { 220 * 60 });
        harness.refused("build_claim", json!({"id": id}), InvalidState, "30 minutes").await;
    }
}

#[tokio::test]
async fn a_failed_journal_does_not_stop_the_refund_of_a_short_leg() {
    let (mut harness, id) = agreed_swap(order(json!({"baseToken": "BTC", "amount": "0.1"}))).await;
    harness.send("build_fund", &id).await;
    harness.fake.advance(25 * 3600);
    // Only a live swap whose leg is short or unfunded has its notes read.
    alter_swaps(&harness, json!({"status": "agreed", "bFundOutpoints": [{"value": 1}]}));
    drop(break_journal(&mut harness));
    assert_eq!(harness.ok("build_refund", json!({"id": id})).await["leg"], "b");
}
