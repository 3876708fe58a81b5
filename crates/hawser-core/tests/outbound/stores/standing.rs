//! Standing approvals.

use hawser_core::Call;
use hawser_core::ErrorCode::*;
use hawser_core::guard::{ApprovalMode, Deal};
use hawser_core::journal::{Asset, Binding, Bounds, Exchange, Filter, Side};

use super::Place;
use super::shop::{HOUR, Order, Shop, amount, asset, sale, scope};

/// Up to 2 ETH a deal and 4 in all, at 10 to 20 USD.
fn bounds(shop: &Shop) -> Bounds {
    Bounds {
        service: "shop".into(),
        caller: "local".into(),
        is_rehearsal: false,
        side: Side::Sell,
        base: asset("eth"),
        quote: Asset { chain: None, ..asset("USD") },
        max_size: amount(2),
        min_price: Some(amount(10)),
        max_price: Some(amount(20)),
        total: amount(4),
        expires_at: shop.after(72 * HOUR),
    }
}

pub(super) async fn a_standing_approval_covers_only_what_is_within_every_bound(place: Place) {
    let shop = Shop::new(&place, ApprovalMode::Outside);
    for open in [
        Bounds { min_price: None, ..bounds(&shop) },
        Bounds { side: Side::Buy, max_price: None, ..bounds(&shop) },
        Bounds { min_price: Some(amount(21)), ..bounds(&shop) },
        Bounds { total: amount(1), ..bounds(&shop) },
        Bounds { expires_at: shop.after(0), ..bounds(&shop) },
    ] {
        assert_eq!(shop.journal.give_standing(open).await.unwrap_err().code, ValidationError);
    }
    let id = shop.journal.give_standing(bounds(&shop)).await.unwrap().id;
    let changed = |change: fn(&mut Exchange)| {
        let mut deal = sale("other", 1, 10);
        change(deal.exchange.as_mut().unwrap());
        deal
    };
    for outside in [
        sale("large", 3, 10),
        sale("cheap", 1, 9),
        sale("dear", 1, 21),
        changed(|it| std::mem::swap(&mut it.give, &mut it.get)),
        changed(|it| it.get.0.token = "EUR".into()),
        changed(|it| it.give.0.chain = Some("base".into())),
        changed(|it| it.give.0.chain = None),
        changed(|it| it.give.1 = None),
        Deal { exchange: None, ..sale("other", 1, 10) },
        Deal { hold: None, ..sale("other", 1, 10) },
        Deal { is_rehearsal: true, ..sale("other", 1, 10) },
    ] {
        shop.waits(outside).await;
    }
    shop.waits(Order { call: Call::default().by("bo"), ..sale("one", 1, 10).into() }).await;
    assert_eq!(shop.sent(), 0);

    shop.place(sale("low", 2, 10)).await.unwrap();
    shop.place(sale("high", 1, 20)).await.unwrap();
    let made = Filter { approval_id: Some(id.clone()), ..Filter::default() };
    assert_eq!(shop.journal.log(made).await.unwrap().len(), 2);
    assert_eq!(shop.journal.withdraw_standing(&id).await.unwrap().used, 3.into());
    shop.waits(sale("late", 1, 10)).await;
    assert_eq!(shop.journal.withdraw_standing(&id).await.unwrap_err().code, NotFound);
}

pub(super) async fn a_standing_approval_runs_out_and_gets_back_what_lapsed(place: Place) {
    let shop = Shop::new(&place, ApprovalMode::Outside);
    shop.journal.give_standing(bounds(&shop)).await.unwrap();
    let request = Deal { binding: Binding::RequestFor { seconds: 60 }, ..sale("asked", 2, 10) };
    shop.place(request).await.unwrap();
    shop.advance(60);
    for name in ["one", "one", "two"] {
        shop.place(sale(name, 2, 10)).await.unwrap();
    }
    // The daily limit forgets these deals, and the total does not.
    shop.advance(25 * HOUR);
    shop.waits(sale("three", 1, 10)).await;
    assert_eq!(shop.guard.held(&Call::default(), &scope()).await.unwrap().len(), 3);
    shop.guard.release(&scope(), vec!["two".into()]).await.unwrap();
    shop.place(sale("three", 1, 10)).await.unwrap();
    assert_eq!(shop.journal.open_approvals().await.unwrap(), []);

    shop.advance(47 * HOUR);
    shop.waits(sale("four", 1, 10)).await;
    assert_eq!(shop.journal.standing_approvals().await.unwrap(), []);
}

pub(super) async fn a_standing_approval_lifts_no_limit_and_no_denial(place: Place) {
    let shop = Shop::new(&place, ApprovalMode::Outside);
    shop.journal.decide(&shop.waits(sale("denied", 1, 10)).await, false).await.unwrap();
    shop.journal.give_standing(Bounds { total: amount(50), ..bounds(&shop) }).await.unwrap();
    shop.refused(sale("denied", 1, 10), ApprovalDenied).await;
    shop.place(sale("one", 2, 10)).await.unwrap();
    shop.place(sale("two", 2, 10)).await.unwrap();
    shop.refused(sale("three", 2, 10), LimitExceeded).await;
}
