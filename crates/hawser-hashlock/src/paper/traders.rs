//! Time passing, and the simulated traders. They are honest, act at once, and go by fixed prices.

use serde_json::{Value, json};

use super::market::{ApiError, Market, Rfq, Thread, USER, units};
use crate::model::hash;

/// Each maker, and how many basis points it keeps of the reference price.
const MAKERS: [(&str, i32); 3] =
    [("paper-maker-1", 10), ("paper-maker-2", 25), ("paper-maker-3", 40)];
const TAKER: &str = "paper-taker";
/// The traders take any quote or counter that costs them no more than this.
const TOLERANCE_BPS: i32 = 50;
/// Direction, base asset, base units, quote asset.
const STANDING_REQUESTS: [[&str; 4]; 2] = [
    ["sell_base", "eth-ethereum", "2000000000000000000", "usdc-ethereum"],
    ["buy_base", "btc-bitcoin", "10000000", "usdc-ethereum"],
];

fn secret_of(thread: &str) -> String {
    hash::digest(format!("paper secret of {thread}"))
}

impl Market {
    /// Expires what is due and lets the traders act. A move that the rules refuse is skipped.
    pub(super) fn tick(&mut self) {
        let now = self.now;
        let day_ago = self.after(-86_400);
        for rfq in self.rfqs.clone().iter().filter(|rfq| rfq.expires_at <= now) {
            if self.close(&rfq.id, "expired").is_ok() && rfq.creator_id == USER {
                self.add_event("rfq.expired", "rfqId", &rfq.id);
            }
        }
        for thread in self.threads.iter_mut().filter(|thread| thread.status == "open") {
            if thread.expires_at.is_some_and(|expiry| expiry <= now) {
                thread.status = "closed".to_owned();
            }
        }
        self.replies.retain(|_, (at, ..)| *at > day_ago);
        let is_quoted = |rfq: &Rfq| self.threads.iter().any(|thread| thread.rfq_id == rfq.id);
        self.rfqs.retain(|rfq| rfq.creator_id == USER || rfq.is_open() || is_quoted(rfq));
        if self.is_silent {
            return;
        }
        self.post_requests();
        for rfq in
            self.rfqs.clone().iter().filter(|rfq| rfq.creator_id == USER && rfq.status == "open")
        {
            for (maker, spread) in MAKERS {
                if let Some(total) =
                    self.value_in_quote(rfq, if rfq.is_sale() { -spread } else { spread })
                {
                    let _ = self.quote(maker, &rfq.id, &total.to_string(), None);
                }
            }
        }
        for thread in self.threads.clone().iter().filter(|thread| thread.status == "open") {
            let _ = self.negotiate(thread);
        }
        self.settle_swaps();
    }

    fn post_requests(&mut self) {
        for [direction, base, size, quote] in STANDING_REQUESTS {
            if !self
                .rfqs
                .iter()
                .any(|rfq| rfq.creator_id == TAKER && rfq.base_asset_id == base && rfq.is_open())
            {
                let body = json!({
                    "direction": direction,
                    "baseAssetId": base,
                    "baseAmount": size,
                    "quoteAssetId": quote,
                    "ttlSeconds": 3600,
                });
                let _ = self.open(TAKER, &body);
            }
        }
    }

    fn value_in_quote(&self, rfq: &Rfq, bps: i32) -> Option<u128> {
        self.asset(&rfq.base_asset_id).ok()?.value_in(
            units(&rfq.base_amount),
            self.asset(&rfq.quote_asset_id).ok()?,
            bps,
        )
    }

    fn negotiate(&mut self, thread: &Thread) -> Result<(), ApiError> {
        let is_taker = thread.maker_id == USER;
        let trader = if is_taker { &thread.taker_id } else { &thread.maker_id };
        let has_accepted = if is_taker { thread.taker_accepted } else { thread.maker_accepted };
        let rfq = self.rfq(&thread.rfq_id)?.clone();
        let is_paying = rfq.is_sale() != is_taker;
        let bound =
            self.value_in_quote(&rfq, if is_paying { TOLERANCE_BPS } else { -TOLERANCE_BPS });
        let is_fair = |total: &str| {
            bound.is_some_and(
                |bound| if is_paying { units(total) <= bound } else { units(total) >= bound },
            )
        };
        let hashlock = hash::hashlock_of(&secret_of(&thread.id));
        match &thread.pending_amount {
            Some(_) if thread.pending_by.as_ref() == Some(trader) => Ok(()),
            Some(total) if is_fair(total) => {
                self.accept_proposal(trader, &thread.id, total)?;
                self.accept(trader, &thread.id, total, Some(&hashlock))
            }
            Some(_) => {
                let reference = self.value_in_quote(&rfq, 0).unwrap_or_default().to_string();
                self.propose(trader, &thread.id, &reference, Some(&hashlock))
            }
            None if !has_accepted && is_fair(&thread.current_quote_amount) => {
                self.accept(trader, &thread.id, &thread.current_quote_amount, Some(&hashlock))
            }
            _ => Ok(()),
        }
    }

    fn settle_swaps(&mut self) {
        for swap in self.swaps.clone() {
            let own = usize::from(swap.legs[0].funder == USER);
            let trader = &swap.legs[own].funder;
            let secret =
                if own == swap.long { Some(secret_of(&swap.thread_id)) } else { swap.secret };
            let _ = self.execute(trader, &swap.id, own, "fund", &Value::Null);
            let _ = self.execute(trader, &swap.id, 1 - own, "claim", &json!({"secret": secret}));
            // A trader who has been paid leaves their leg to be claimed, however late.
            if self.swap(&swap.id).is_ok_and(|swap| swap.legs[1 - own].claim_tx.is_none()) {
                let _ = self.execute(trader, &swap.id, own, "refund", &Value::Null);
            }
        }
    }
}
