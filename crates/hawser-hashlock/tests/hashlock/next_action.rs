//! A server that has seen nothing before names the right next action at every state, on both
//! sides of every deadline.

use hawser_core::Call;
use hawser_core::http::Http;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::harness::*;

/// `actions` are those due at each of `minutes`.
async fn assert_actions(harness: &Harness, minutes: &[i64], actions: &str) {
    let (mut passed, mut told) = (0, Vec::new());
    for minute in minutes {
        harness.fake.advance((minute - passed) * 60);
        passed = *minute;
        let swap = harness.swap().await;
        let open = hawser_hashlock::open_swaps(
            harness.settings(),
            harness.home.path(),
            harness.guard(),
            Http::default(),
            Call::default(),
        )
        .await
        .unwrap();
        match open.first() {
            Some(open) => assert_eq!(
                json!([open.next_action, open.deadline]),
                json!([swap["next_action"], swap["deadline"]])
            ),
            None => assert_eq!(swap["next_action"], "none"),
        }
        told.push(swap["next_action"].as_str().unwrap().to_owned());
    }
    assert_eq!(told.join(" "), actions);
}

async fn silence(harness: &Harness, silent: bool) {
    match harness.credential {
        PAPER => drop(harness.ok("advance_clock", json!({"seconds": 0, "silent": silent})).await),
        _ => harness.fake.silence_traders(silent),
    }
}

/// Takes a swap through `steps`, with the other side moving only when told.
async fn swap_after(credential: &'static str, order: serde_json::Value, steps: &[&str]) -> Harness {
    let harness = Harness::new(credential);
    let asked = harness.ok("swap_quote", order).await;
    silence(&harness, true).await;
    let id = harness
        .ok(
            "swap_execute",
            json!({"swap_handle": asked["swap_handle"], "quote_id": asked["best_bid"]["quote_id"]}),
        )
        .await["trade_id"]
        .clone();
    for step in steps {
        match *step {
            "addresses" => harness.set_addresses().await,
            "they move" => {
                silence(&harness, false).await;
                harness.swap().await;
                silence(&harness, true).await;
            }
            builder => drop(harness.send(builder, &id).await),
        }
    }
    harness
}

#[tokio::test]
async fn the_initiator_with_locks_of_four_and_six_hours() {
    let steps = ["addresses", "build_fund", "they move", "build_claim", "they move"];
    for credential in [LIVE_KEY, PAPER] {
        for (count, actions) in [
            "set_address none none none none",
            "fund none none none none",
            "wait_for_funding wait_for_funding wait_for_refund wait_for_refund refund",
            "claim claim wait_for_refund wait_for_refund refund",
            "none none none none none",
            "none none none none none",
        ]
        .into_iter()
        .enumerate()
        .skip(usize::from(credential == PAPER))
        {
            assert_actions(
                &swap_after(credential, order(json!({})), &steps[..count]).await,
                &[0, 195, 225, 245, 365],
                actions,
            )
            .await;
        }
    }
}

#[tokio::test]
async fn the_counterparty_with_locks_of_four_and_twenty_four_hours() {
    let steps = ["addresses", "they move", "build_fund", "they move", "build_claim"];
    for credential in [LIVE_KEY, PAPER] {
        for (count, actions) in [
            "set_address none none none none",
            "wait_for_funding none none none none",
            "fund none none none none",
            "wait_for_secret wait_for_secret refund refund refund",
            "claim claim claim claim claim",
            "none none none none none",
        ]
        .into_iter()
        .enumerate()
        .skip(usize::from(credential == PAPER))
        {
            assert_actions(
                &swap_after(credential, bitcoin_order(), &steps[..count]).await,
                &[0, 225, 245, 1425, 1445],
                actions,
            )
            .await;
        }
    }
}

#[tokio::test]
async fn both_roles_on_graphql() {
    for (is_initiator, long, short, actions) in [
        (true, "", "", "fund fund fund fund"),
        (true, "PENDING", "", "wait_for_funding wait_for_funding wait_for_funding refund"),
        (true, "ACTIVE", "UNDER_FUNDED", "wait_for_funding wait_for_refund wait_for_refund refund"),
        (true, "ACTIVE", "ACTIVE", "claim wait_for_refund wait_for_refund refund"),
        (true, "ACTIVE", "WITHDRAWN", "none none none none"),
        (true, "REFUNDED", "", "none none none none"),
        (false, "", "", "wait_for_funding wait_for_funding wait_for_funding wait_for_funding"),
        (false, "ACTIVE", "", "fund fund fund none"),
        (false, "ACTIVE", "ACTIVE", "wait_for_secret wait_for_secret refund refund"),
        (false, "ACTIVE", "WITHDRAWN", "claim claim claim claim"),
        (false, "REFUNDED", "WITHDRAWN", "inspect inspect inspect inspect"),
    ] {
        let harness = Harness::new(TOKEN);
        let id = harness.agree(order(json!({}))).await;
        harness.fake.edit_graphql(|state| {
            if !is_initiator {
                state.trades[0] = with(
                    state.trades[0].clone(),
                    json!({
                        "initiatorId": "maker-1",
                        "counterpartyId": "user-1",
                    }),
                );
            }
            for (role, status, hours) in [("INITIATOR", long, 6), ("COUNTERPARTY", short, 4)]
                .into_iter()
                .filter(|leg| !leg.1.is_empty())
            {
                let end =
                    (Timestamp::now() + SignedDuration::from_hours(hours)).as_second().to_string();
                state.htlcs.push(json!({
                    "tradeId": id,
                    "role": role,
                    "status": status,
                    "timelock": end,
                    "hashlock": HASHLOCK,
                    "txHash": TX,
                }));
            }
        });
        assert_actions(&harness, &[0, 225, 245, 365], actions).await;
    }
}

#[tokio::test]
async fn the_deadline_to_claim_is_half_an_hour_before_the_other_lock_ends() {
    let swap = swap_after(LIVE_KEY, order(json!({})), &["addresses", "build_fund", "they move"])
        .await
        .swap()
        .await;
    let [deadline, end]: [Timestamp; 2] = [&swap["deadline"], &swap["get"]["timelock"]]
        .map(|time| time.as_str().unwrap().parse().unwrap());
    assert_eq!(end.duration_since(deadline).as_mins(), 30);
}
