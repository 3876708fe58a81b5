//! Approvals and limits, as the guard applies them to deals.

use std::collections::BTreeMap;

use hawser_core::ErrorCode::*;
use hawser_core::guard::{ApprovalMode, Deal, Limit};
use hawser_core::journal::{Binding, Filter, Hold, Outcome, Record, Scope};
use hawser_core::{Answer, Call};
use jiff::SignedDuration;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::shop::{HOUR, Order, Shop, amount, sale, scope};
use super::{Place, within};

pub(super) async fn a_repeat_of_an_order_settled_as_done_is_never_new(place: Place) {
    let shop = Shop::new(&place, ApprovalMode::Ask);
    let order = |request_id| Order { request_id, ..sale("one", 1, 10).into() };
    shop.approve(order(None)).await;
    let lost = shop.refused(Order { failure: Some(OutcomeUnknown), ..order(None) }, OutcomeUnknown);
    let write = lost.await.details["write_id"].as_str().unwrap().to_owned();
    assert_eq!(shop.journal.settle(&write, true).await.unwrap().error, None);

    // However late it comes, and under whatever id, the first repeat is told what happened.
    shop.advance(48 * HOUR);
    for request_id in [Some("fresh"), None, Some("fresh"), None] {
        let repeat = shop.refused(order(request_id), InvalidState).await;
        assert_eq!(repeat.details["write_id"], write);
    }
    assert_eq!((shop.sent(), shop.journal.open_approvals().await.unwrap().len()), (1, 0));

    let second = shop.waits(order(Some("on purpose"))).await;
    let summary = shop.journal.decide(&second, true).await.unwrap().summary;
    assert!(summary.contains("SECOND order") && summary.contains(&write), "{summary}");
    shop.place(order(Some("on purpose"))).await.unwrap();

    shop.advance(24 * HOUR);
    let next_day = shop.waits(order(None)).await;
    assert_eq!(shop.journal.approval(&next_day).await.unwrap().summary, "Sell 1 ETH.");
}

pub(super) async fn a_waiting_deal_follows_the_limits_and_the_deals_that_lapse(place: Place) {
    let shop = Shop::new(&place, ApprovalMode::Ask);
    let id = shop.waits(sale("four", 4, 10)).await;
    let shown = async || {
        let approval = shop.journal.approval(&id).await.unwrap();
        (approval.fits(), approval.limit_use().join(" "))
    };
    let request = Deal { binding: Binding::RequestFor { seconds: 60 }, ..sale("three", 3, 10) };
    shop.approve(request.clone()).await;
    shop.place(request).await.unwrap();
    assert!(matches!(shown().await, (false, text) if text.contains("7 ETH")));
    shop.advance(60);
    assert!(matches!(shown().await, (true, text) if text.contains("4 of the daily limit of 5")));

    let under = |per_trade: Option<u32>, per_day: u32| {
        let limit = Limit { per_trade: per_trade.map(Into::into), per_day: Some(per_day.into()) };
        Deal { limits: [("ETH".into(), limit)].into(), ..sale("four", 4, 10) }
    };
    shop.refused(under(None, 3), LimitExceeded).await;
    assert!(matches!(shown().await, (false, text) if text.contains("daily limit of 3")));
    shop.refused(under(Some(2), 9), LimitExceeded).await;
    assert!(matches!(shown().await, (false, text) if text.contains("per_trade limit of 2")));
    assert_eq!(shop.waits(under(None, 9)).await, id);
    assert!(matches!(shown().await, (true, text) if text.contains("4 of the daily limit of 9")));
}

pub(super) async fn an_approval_ends_with_its_offer(place: Place) {
    let shop = Shop::new(&place, ApprovalMode::Ask);
    for (offer_seconds, approval_seconds) in [(12, 12), (HOUR, 600)] {
        let deal = Deal { expires_at: Some(shop.after(offer_seconds)), ..sale("one", 1, 10) };
        let id = shop.waits(deal).await;
        let approval = shop.journal.approval(&id).await.unwrap();
        assert_eq!(approval.expires_at, shop.after(approval_seconds));
        shop.advance(approval_seconds);
        assert_eq!(shop.journal.decide(&id, true).await.unwrap_err().code, NotFound);
    }
}

pub(super) async fn what_is_denied_expired_or_over_a_limit_leaves_a_row(place: Place) {
    let shop = Shop::new(&place, ApprovalMode::Ask);
    let order = |size| Order { request_id: Some("id"), ..sale("one", size, 10).into() };
    shop.refused(order(6), LimitExceeded).await;
    shop.advance(1);
    shop.journal.decide(&shop.waits(order(1)).await, false).await.unwrap();
    shop.refused(order(1), ApprovalDenied).await;
    shop.advance(1);
    let declining = Call::default().on_question(async |_| Answer::Declined);
    shop.refused(Order { call: declining, ..order(2) }, ApprovalDenied).await;
    assert_eq!(shop.outcomes().await, ["over_limit", "denied", "denied"]);

    // The declined deal still waited, and so it expires. No refusal has used the request id up.
    shop.advance(600);
    shop.approve(order(5)).await;
    shop.advance(1);
    shop.place(order(5)).await.unwrap();
    shop.advance(600);
    for _ in 0..2 {
        assert_eq!(shop.outcomes().await, ["over_limit", "denied", "denied", "expired", "done"]);
    }
    let expired = Filter { outcomes: vec![Outcome::Expired], ..Filter::default() };
    let row = shop.journal.log(expired).await.unwrap().remove(0);
    assert_eq!(row.arguments["what"], row.summary.unwrap());
}

pub(super) async fn an_offer_counts_for_as_long_as_it_can_bind(place: Place) {
    let shop = Shop::new(&place, ApprovalMode::Off);
    let offer =
        |name| Deal { binding: Binding::OfferUntil(shop.after(168 * HOUR)), ..sale(name, 5, 10) };
    shop.place(offer("standing")).await.unwrap();
    shop.advance(191 * HOUR);
    shop.refused(offer("taken"), LimitExceeded).await;
    shop.advance(HOUR);
    shop.place(offer("taken")).await.unwrap();

    shop.guard.mark_taken(&scope(), vec!["taken".into()]).await.unwrap();
    shop.advance(23 * HOUR);
    shop.refused(offer("lost"), LimitExceeded).await;
    shop.advance(HOUR);
    shop.place(offer("lost")).await.unwrap();
    shop.guard.release(&scope(), vec!["lost".into()]).await.unwrap();
    shop.place(offer("last")).await.unwrap();
}

pub(super) async fn a_write_that_was_turned_away_keeps_its_approval(place: Place) {
    let shop = Shop::new(&place, ApprovalMode::Ask);
    let failing = |code| Order { failure: Some(code), ..sale("one", 5, 10).into() };
    shop.approve(sale("one", 5, 10)).await;
    for code in [RateLimited, Unavailable, ValidationError] {
        shop.refused(failing(code), code).await;
    }
    shop.waits(sale("one", 5, 10)).await;
}

/// Saves and replaces random records, and compares each sum with the rule applied to all of them.
pub(super) async fn running_totals_equal_a_count_of_every_record(place: Place) {
    let shop = Shop::new(&place, ApprovalMode::Off);
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let mut below = |bound: u32| random.next_u32() % bound;
    let mut records = BTreeMap::<String, Record>::new();
    for _ in 0..150 {
        let id = format!("w-{}", below(40));
        let mut record = records.get(&id).cloned().unwrap_or_else(|| {
            let caller = ["local", "bo"][below(2) as usize];
            let scope = Scope::new("shop", [["here", "there"][below(2) as usize]]);
            let amounts = [("ETH".into(), Some(amount(1 + below(9))))].into();
            Record {
                id: id.clone(),
                hold: Some(Hold { deal: None, amounts, is_released: false }),
                is_rehearsal: scope.place == "there" && below(3) == 0,
                ..Record::new(caller, scope, "sell", shop.journal.now()).unwrap()
            }
        });
        let hold = record.hold.as_mut().unwrap();
        if below(2) == 0 {
            hold.deal.get_or_insert(format!("deal-{}", below(6)));
        }
        hold.is_released = below(6) == 0;
        record.outcome = [Outcome::Done, Outcome::Unknown, Outcome::Failed][below(3) as usize];
        records.insert(id, record.clone());
        within(&shop.journal, move |tx| tx.save_record(&record)).await;
        shop.advance(i64::from(below(1500)));

        let mut deals = BTreeMap::new();
        for record in records.values() {
            let hold = record.hold.as_ref().unwrap();
            let is_shared =
                record.scope == scope() || record.caller == "local" && !record.is_rehearsal;
            let is_recent = shop.journal.now() < record.at + SignedDuration::from_hours(24);
            if is_shared && is_recent && !hold.is_released && record.outcome != Outcome::Failed {
                let key = (&record.scope.place, hold.deal.as_ref().unwrap_or(&record.id));
                let size: u32 = hold.amounts["ETH"].as_ref().unwrap().to_string().parse().unwrap();
                deals.insert(key, size.max(deals.get(&key).copied().unwrap_or(0)));
            }
        }
        let expected = format!("make {} ETH", 6 + deals.values().sum::<u32>());
        let error = shop.refused(sale("probe", 6, 10), LimitExceeded).await;
        assert!(error.message.contains(&expected), "wanted '{expected}': {error}");
    }
}
