//! Time passing, and the simulated traders. They are honest, act at once, and go by fixed prices.

use jiff::Timestamp;

use super::error::{Result, unless_refused};
use super::market::{Market, Subject, later};
use super::requests::Direction::{BuyBase, SellBase};
use super::requests::{Direction, Move, NewRfq, Rfq, RfqStatus, Thread};
use super::units::Units;
use super::wallets::USER;
use crate::model::hash;

/// Each maker, and how many basis points it keeps of the reference price.
const MAKERS: [(&str, i32); 3] =
    [("paper-maker-1", 10), ("paper-maker-2", 25), ("paper-maker-3", 40)];
const TAKER: &str = "paper-taker";
/// The traders take any quote or counter that costs them no more than this.
const TOLERANCE_BPS: i32 = 50;
/// The makers do not bid on a request that is worth more.
const MAX_DOLLARS: u128 = 100_000_000;
/// How long a taker who has a rival's bid waits for the user to better their quote.
const DECISION_SECONDS: i64 = 60;

/// A request that the taker keeps open.
struct Standing {
    direction: Direction,
    base: &'static str,
    units: u128,
    quote: &'static str,
}

const fn standing(
    direction: Direction,
    base: &'static str,
    units: u128,
    quote: &'static str,
) -> Standing {
    Standing { direction, base, units, quote }
}

const ETHER: u128 = 10_u128.pow(18);
const STANDING: [Standing; 2] = [
    standing(SellBase, "eth-ethereum", 2 * ETHER, "usdc-ethereum"),
    standing(BuyBase, "btc-bitcoin", 10_000_000, "usdc-ethereum"),
];
/// The requests that the option `rivals` adds.
const MORE_STANDING: [Standing; 4] = [
    standing(BuyBase, "eth-ethereum", 5 * ETHER, "usdt-ethereum"),
    standing(SellBase, "btc-bitcoin", 25_000_000, "eth-ethereum"),
    standing(SellBase, "eth-base", ETHER, "usdc-base"),
    standing(BuyBase, "wbtc-ethereum", 50_000_000, "usdc-ethereum"),
];

/// The secret that a trader uses as the initiator of this thread's swap.
pub(super) fn secret_of(thread: &str) -> String {
    hash::digest(format!("paper secret of {thread}"))
}

/// A number from 0 to `bound - 1` that depends on `seed` alone.
fn draw(seed: &str, bound: u16) -> u16 {
    u16::from_str_radix(&hash::digest(seed)[..4], 16).unwrap_or(0) % bound
}

impl Market {
    /// Brings the market up to its clock.
    pub(super) fn tick(&mut self) -> Result<()> {
        self.run_due()?;
        if self.state.is_silent { Ok(()) } else { self.post_requests() }
    }

    /// Does everything that has fallen due, each thing at its own time. So one long step of the
    /// clock has the same outcome as many short ones.
    pub(super) fn run_due(&mut self) -> Result<()> {
        let end = self.now;
        let outcome = self.run_until(end);
        self.now = end;
        outcome
    }

    fn run_until(&mut self, end: Timestamp) -> Result<()> {
        // Requests come first, since they make swaps and swaps never touch them.
        while let Some(due) = self.store.first_due_rfq(end)? {
            self.now = due.at;
            self.tick_request(&due.row)?;
        }
        while let Some(due) = self.store.first_due_swap(end)? {
            self.now = due.at;
            self.tick_swap(due.row)?;
        }
        Ok(())
    }

    fn post_requests(&mut self) -> Result<()> {
        let open = self.store.traders_rfqs()?;
        let more = if self.options.rivals { &MORE_STANDING[..] } else { &[] };
        for wanted in STANDING.iter().chain(more) {
            let is_it =
                |rfq: &Rfq| rfq.base_asset_id == wanted.base && rfq.quote_asset_id == wanted.quote;
            if open.iter().any(is_it) {
                continue;
            }
            // With rivals, sizes run from 0.5 to 1.5 times the usual one.
            let tenths = if self.options.rivals { 5 + draw(&self.new_id("size"), 11) } else { 10 };
            let new = NewRfq {
                direction: wanted.direction,
                base_asset_id: wanted.base.to_owned(),
                base_amount: Units(wanted.units / 10 * u128::from(tenths)),
                quote_asset_id: wanted.quote.to_owned(),
                ttl_seconds: 3600,
                is_blind: None,
            };
            if let Some(rfq) = unless_refused(self.open(TAKER, new))? {
                self.store.schedule_rfq(&rfq.id, rfq.expires_at)?;
            }
        }
        Ok(())
    }

    fn tick_request(&mut self, rfq: &Rfq) -> Result<()> {
        if rfq.expires_at <= self.now {
            return self.expire(rfq);
        }
        if !self.state.is_silent && rfq.creator_id == USER && rfq.status == RfqStatus::Open {
            self.bid(rfq)?;
        }
        let mut timers = vec![rfq.expires_at];
        for thread in self.store.threads_of(&rfq.id)?.into_iter().filter(Thread::is_open) {
            timers.extend(thread.expires_at);
            timers.extend(self.decision_time(&thread));
            if thread.expires_at.is_some_and(|end| end <= self.now) {
                self.close_thread(thread)?;
            } else if !self.state.is_silent {
                unless_refused(self.negotiate(rfq, &thread))?;
            }
        }
        let next = timers.into_iter().filter(|time| *time > self.now).min();
        self.store.schedule_rfq(&rfq.id, next.unwrap_or(rfq.expires_at))
    }

    fn expire(&mut self, rfq: &Rfq) -> Result<()> {
        self.close(&rfq.id, RfqStatus::Expired)?;
        if rfq.creator_id == USER {
            self.add_event("rfq.expired", Subject::Rfq(rfq.id.clone()))
        } else if self.store.threads_of(&rfq.id)?.is_empty() {
            self.store.remove_rfq(&rfq.id)
        } else {
            Ok(())
        }
    }

    /// Has each maker quote on the user's request.
    fn bid(&mut self, rfq: &Rfq) -> Result<()> {
        let base = unless_refused(self.asset(&rfq.base_asset_id))?;
        let dollars = base.and_then(|base| base.dollars(rfq.base_amount));
        if dollars.is_none_or(|dollars| dollars > MAX_DOLLARS) {
            return Ok(());
        }
        for (maker, spread) in MAKERS {
            if let Some(total) = self.makers_total(rfq, spread) {
                unless_refused(self.quote(maker, &rfq.id, total, None))?;
            }
        }
        Ok(())
    }

    /// The total at which a maker keeps `spread` basis points of the reference price.
    fn makers_total(&self, rfq: &Rfq, spread: i32) -> Option<Units> {
        let base = self.asset(&rfq.base_asset_id).ok()?;
        let quote = self.asset(&rfq.quote_asset_id).ok()?;
        base.value_in(rfq.base_amount, quote, if rfq.is_sale() { -spread } else { spread })
    }

    /// When the taker chooses between the user's quote and a rival's, if there are rivals.
    fn decision_time(&self, thread: &Thread) -> Option<Timestamp> {
        (self.options.rivals && thread.maker_id == USER)
            .then(|| later(thread.created_at, DECISION_SECONDS))
    }

    /// Makes the trader's move in a thread, if it has one.
    fn negotiate(&mut self, rfq: &Rfq, thread: &Thread) -> Result<()> {
        let is_taker = thread.maker_id == USER;
        let trader = if is_taker { &thread.taker_id } else { &thread.maker_id };
        let has_accepted = if is_taker { thread.taker_accepted } else { thread.maker_accepted };
        let decision_time = self.decision_time(thread);
        // The spread of the worst total that the trader takes. A rival keeps 5 to 44 basis points.
        let spread = match (is_taker, decision_time) {
            (true, Some(_)) => 5 + i32::from(draw(&rfq.id, 40)),
            (true, None) => TOLERANCE_BPS,
            (false, _) => -TOLERANCE_BPS,
        };
        let is_paying = rfq.is_sale() != is_taker;
        let bound = self.makers_total(rfq, spread);
        let is_fair = |total: Units| {
            bound.is_some_and(|bound| if is_paying { total <= bound } else { total >= bound })
        };
        let hashlock = hash::hashlock_of(&secret_of(&thread.id));
        let at =
            |total| Move { user: trader, thread: &thread.id, total, hashlock: Some(&hashlock) };
        let is_users_counter = thread.pending_by.as_deref() == Some(USER);
        match thread.pending_amount {
            Some(total) if is_users_counter && is_fair(total) => {
                self.accept_proposal(at(total))?;
                self.accept(at(total))
            }
            None if !has_accepted && is_fair(thread.current_quote_amount) => {
                self.accept(at(thread.current_quote_amount))
            }
            _ if !has_accepted && decision_time.is_some_and(|time| time <= self.now) => {
                self.close(&rfq.id, RfqStatus::Agreed).map(drop)
            }
            Some(_) if is_users_counter => {
                self.propose(at(self.makers_total(rfq, 0).unwrap_or_default()))
            }
            _ => Ok(()),
        }
    }
}
