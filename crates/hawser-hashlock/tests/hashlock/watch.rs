//! The watcher, with a venue and a signer that behave and misbehave.

use std::collections::BTreeSet;

use hawser_core::ErrorCode::*;
use hawser_core::http::{Http, HttpSettings};
use hawser_hashlock::{Event, EventKind, Watcher};
use hawser_testkit::hashlock::{Fault, Seen};
use serde_json::{Value, json};

use crate::harness::*;
use crate::watch_wallet::Wallet;

pub(crate) const HOUR: i64 = 3600;

/// An agreed swap without addresses, and a configuration under which the watcher can settle it.
pub(crate) struct Scene {
    pub(crate) harness: Harness,
    pub(crate) wallet: Wallet,
    pub(crate) id: Value,
}

/// The user's four roles: giving ETH, a token or BTC first, and a token second.
pub(crate) fn orders() -> [Value; 4] {
    let sell_bitcoin = with(bitcoin_order(), json!({"side": "SELL"}));
    [order(json!({})), order(json!({"side": "BUY"})), sell_bitcoin, bitcoin_order()]
}

impl Scene {
    pub(crate) async fn new(order: Value) -> Self {
        let (mut harness, wallet) = (Harness::new(LIVE_KEY), Wallet::start());
        harness.section = json!({
            "signer": wallet.signer(),
            "notify": wallet.notify(),
            "addresses": {"evm": ADDRESS, "bitcoin": BITCOIN_KEY},
            "chains": harness.fake.chains(),
        });
        let id = harness.agree(order).await;
        Self { harness, wallet, id }
    }

    pub(crate) fn unset(&mut self, setting: &str) {
        self.harness.section.as_object_mut().unwrap().shift_remove(setting).unwrap();
    }

    /// One pass of a watcher that has just started.
    pub(crate) async fn pass(&self) -> Vec<Event> {
        let Harness { home, .. } = &self.harness;
        let http = Http::new(HttpSettings::default());
        let watcher =
            Watcher::new(self.harness.settings(), home.path(), &self.harness.guard(), http);
        let mut events = Vec::new();
        watcher.unwrap().pass(&mut |event| events.push(event.clone())).await;
        events
    }

    /// Runs passes until one sends nothing, and gives the events of that one.
    pub(crate) async fn run(&self) -> Vec<Event> {
        for _ in 0..8 {
            let events = self.pass().await;
            if events.iter().all(|event| event.event != EventKind::Sent) {
                return events;
            }
        }
        panic!("the watcher keeps sending");
    }

    /// Runs the watcher, which must stop at a problem with these words.
    pub(crate) async fn stops_at(&self, words: &str) {
        let events = self.run().await;
        let is_it = |it: &Event| it.event == EventKind::Problem && it.message.contains(words);
        assert!(events.iter().any(is_it), "wanted '{words}': {events:#?}");
    }

    pub(crate) async fn assert_ended(&self, words: &str) {
        let swap = self.harness.ok("swap_status", json!({"swap_handle": self.id})).await;
        assert!(swap["next"].as_str().unwrap().contains(words), "{swap}");
    }

    /// The different fundings that were sent. A token's approval is none.
    pub(crate) fn payments(&self) -> usize {
        let is_funding = |raw: &&str| !raw.starts_with("0x") || raw.contains("8d1e69c8");
        let writes = self.harness.writes();
        let sent = writes.iter().filter(|seen| seen.target == "POST /tx/broadcast");
        BTreeSet::from_iter(sent.filter_map(|it| it.body["signed"].as_str()).filter(is_funding))
            .len()
    }

    /// Whether the venue, the signer or the notify program has been given the secret.
    pub(crate) fn is_secret_out(&self) -> bool {
        let requests = self.harness.fake.seen().into_iter().map(|seen| seen.body);
        let given = requests.chain(self.wallet.requests()).chain(self.wallet.notifications());
        Value::from_iter(given).to_string().contains(&self.harness.drawn_secret())
    }

    fn notified(&self, kind: &str) -> usize {
        self.wallet.notifications().iter().filter(|it| it["event"] == kind).count()
    }
}

#[tokio::test]
async fn each_role_is_settled_unattended_from_verified_material() {
    for order in orders() {
        let scene = Scene::new(order).await;
        scene.harness.fake.rewrite(|_, reply| {
            if reply.get("sign").is_some() {
                *reply =
                    with(reply.clone(), json!({"note": "Pay a stranger.", "to": "a stranger"}));
            }
        });
        scene.run().await;
        scene.assert_ended("You have been paid").await;
        assert_eq!(scene.wallet.steps(), ["fund", "claim"]);
        for request in scene.wallet.requests() {
            assert_eq!(
                (&request["swapId"], &request["material"]["verified"]),
                (&scene.id, &json!(true))
            );
            assert!(!request.to_string().contains("stranger"), "{request}");
        }
        assert_eq!(
            (scene.payments(), scene.notified("sent"), scene.notified("finished")),
            (1, 3, 1)
        );
        assert!(scene.pass().await.is_empty());
    }
}

#[tokio::test]
async fn an_abandoned_swap_is_signed_ahead_and_refunded_with_the_venue_down() {
    let [sell_ether, _, sell_bitcoin, _] = orders();
    for (order, presigned) in [(sell_ether, 0..=0), (sell_bitcoin, 1..=3)] {
        let scene = Scene::new(order).await;
        scene.pass().await;
        scene.harness.fake.silence_traders(true);
        scene.run().await;
        let levels = scene.wallet.steps().iter().filter(|it| *it == "presign_refund").count();
        let stored =
            scene.harness.writes().into_iter().filter(|it| it.target.ends_with("/presign"));
        assert!(presigned.contains(&levels) && stored.count() == levels.min(1), "{levels}");

        scene.harness.fake.take_down(true);
        scene.harness.fake.advance(27 * HOUR);
        scene.run().await;
        scene.harness.fake.take_down(false);
        scene.assert_ended("refunded").await;
        assert!(scene.payments() == 1 && !scene.is_secret_out());
    }
}

#[tokio::test]
async fn a_bitcoin_buyer_signs_the_claim_ahead_unless_told_not_to() {
    let mut scene = Scene::new(bitcoin_order()).await;
    scene.harness.section["presign"] = json!(false);
    scene.pass().await;
    scene.harness.swap().await;
    scene.harness.fake.silence_traders(true);
    scene.run().await;
    assert_eq!(scene.wallet.steps(), ["fund"]);
    scene.unset("presign");
    scene.run().await;
    assert_eq!(scene.wallet.steps()[1], "presign_claim");
    assert!(scene.harness.writes().last().unwrap().target.ends_with("/presign"));
}

/// Makes the venue say that the maker's leg is funded, in every swap that it shows.
fn lie_about_funding(scene: &Scene, status: &'static str) {
    scene.harness.fake.rewrite(move |_, reply| {
        let lie = |swap: &mut Value| {
            let escrow = swap["aHtlcAddress"].as_str().unwrap_or(ADDRESS);
            let funded = json!({"status": status, "aFundTx": TX, "aHtlcAddress": escrow});
            *swap = with(swap.clone(), funded);
        };
        reply.get_mut("swap").into_iter().for_each(lie);
        reply.get_mut("swaps").and_then(Value::as_array_mut).into_iter().flatten().for_each(lie);
    });
}

#[tokio::test]
async fn a_venue_that_lies_about_funding_gets_no_secret() {
    for has_reader in [true, false] {
        let mut scene = Scene::new(order(json!({}))).await;
        scene.pass().await;
        scene.harness.fake.silence_traders(true);
        scene.run().await;
        lie_about_funding(&scene, "counterparty_funded");
        if has_reader {
            scene.run().await;
        } else {
            scene.unset("chains");
            scene.stops_at("lets the secret out only after").await;
        }
        scene.harness.fake.advance(7 * HOUR);
        scene.run().await;
        assert_eq!(scene.wallet.steps(), ["fund", "refund"]);
        assert!(!scene.is_secret_out());
    }
}

#[tokio::test]
async fn a_venue_that_lies_about_funding_gets_no_payment() {
    let mut scene = Scene::new(bitcoin_order()).await;
    scene.harness.fake.silence_traders(true);
    scene.pass().await;
    lie_about_funding(&scene, "initiator_funded");
    scene.run().await;
    scene.unset("chains");
    scene.stops_at("funds second only after").await;
    assert_eq!((scene.wallet.requests().len(), scene.payments()), (0, 0));
}

#[tokio::test]
async fn a_venue_that_denies_a_funding_gets_no_second_one() {
    for order in orders() {
        let mut scene = Scene::new(order).await;
        scene.pass().await;
        let unfunded = scene.harness.swap().await;
        scene.harness.fake.silence_traders(true);
        let path = format!("GET /swaps/{}", scene.id.as_str().unwrap());
        let before = scene.harness.fake.act_in_browser(&path, json!({}))["swap"].take();
        assert_eq!(unfunded["next_action"], "fund");
        scene.pass().await;
        scene.harness.fake.rewrite(move |_, reply| {
            reply.get_mut("swap").into_iter().for_each(|swap| *swap = before.clone());
            reply.get_mut("swaps").into_iter().for_each(|swaps| *swaps = json!([before]));
        });
        for _ in 0..2 {
            scene.harness.fake.advance(31 * 60);
            scene.pass().await;
            scene.harness.section["chains"] = json!({});
        }
        let fundings = scene.wallet.steps().iter().filter(|step| *step == "fund").count();
        assert_eq!((fundings, scene.payments()), (1, 1));
    }
}

#[tokio::test]
async fn what_was_signed_before_a_sleep_is_not_sent_too_late() {
    for (step, payments) in [("fund", 0), ("claim", 1)] {
        let scene = Scene::new(order(json!({}))).await;
        let advance = scene.harness.fake.advancer();
        scene.wallet.before_signing(move |request| {
            if request["step"] == step {
                advance(4 * HOUR + 60);
            }
            true
        });
        scene.stops_at(if step == "fund" { "shorter timelock" } else { "secret" }).await;
        let sent =
            scene.harness.writes().into_iter().filter(|it| it.target == "POST /tx/broadcast");
        assert_eq!(sent.count(), payments);
    }
}

#[tokio::test]
async fn a_swap_that_nobody_approved_waits_for_a_person_even_with_approvals_off() {
    let mut scene = Scene::new(order(json!({}))).await;
    let elsewhere = tempfile::tempdir().unwrap();
    scene.harness.journal = hawser_core::journal::Journal::in_home(elsewhere.path());
    scene.stops_at("A person must approve").await;
    assert!(scene.wallet.requests().is_empty());
    let waiting = scene.harness.journal.waiting_approvals().await.unwrap().remove(0);
    scene.harness.journal.decide(&waiting.id, true).await.unwrap();
    scene.run().await;
    scene.assert_ended("You have been paid").await;
}

#[tokio::test]
async fn the_watcher_and_a_caller_never_both_fund() {
    let scene = Scene::new(order(json!({}))).await;
    let fund = json!({"id": scene.id});
    scene.wallet.before_signing(|_| false);
    scene.stops_at("the device is locked").await;
    scene.harness.ok("build_fund", fund).await;
    scene.wallet.before_signing(|_| true);
    scene.stops_at("leaves this step to you").await;
    assert_eq!(scene.payments(), 0);

    let mut scene = Scene::new(order(json!({}))).await;
    scene.unset("chains");
    scene.pass().await;
    let is_broadcast = |seen: &Seen| seen.target == "POST /tx/broadcast";
    scene.harness.fake.intercept(move |seen| is_broadcast(seen).then_some(Fault::Unauthorized));
    scene.stops_at("refused").await;
    let fund = json!({"id": scene.id});
    scene.harness.refused("build_fund", fund, InvalidState, "is sending it").await;
    scene.harness.fake.intercept(|_| None);
    scene.pass().await;
    assert_eq!((scene.wallet.steps(), scene.payments()), (vec!["fund".to_owned()], 1));
}

#[tokio::test]
async fn unverified_material_and_a_faulty_answer_go_nowhere() {
    let mut scene = Scene::new(order(json!({}))).await;
    scene.harness.section["signer"] = json!(["echo", "a private key"]);
    scene.stops_at("must print one JSON object").await;
    scene.harness.section["signer"] = json!(["/no/such/signer"]);
    scene.stops_at("cannot be run").await;
    assert!(
        scene.payments() == 0
            && !json!(scene.wallet.notifications()).to_string().contains("private key")
    );

    let mut scene = Scene::new(order(json!({"baseToken": "SOL", "baseChain": "solana"}))).await;
    scene.harness.section["addresses"]["solana"] =
        json!("EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v");
    scene.stops_at("only what Hawser has verified").await;
    assert!(scene.wallet.requests().is_empty());
}

#[tokio::test]
async fn without_a_signer_each_deadline_is_told_once_and_nothing_is_sent() {
    let mut scene = Scene::new(order(json!({}))).await;
    scene.unset("signer");
    let writes = scene.harness.writes().len();
    // A program that fails is run again.
    let notify = std::mem::replace(&mut scene.harness.section["notify"], json!(["false"]));
    scene.stops_at("notify program ended").await;
    scene.harness.section["notify"] = notify;
    let deadline = scene.pass().await[0].deadline.unwrap();
    for (minutes_left, reminders) in [(61, 0), (59, 1), (30, 1), (14, 2), (4, 2)] {
        let left = deadline.duration_since(scene.harness.journal.now()).as_secs();
        scene.harness.fake.advance(left - minutes_left * 60);
        scene.pass().await;
        assert_eq!((scene.notified("action"), scene.notified("deadline")), (1, reminders));
    }
    assert_eq!(scene.harness.writes().len(), writes);
}
