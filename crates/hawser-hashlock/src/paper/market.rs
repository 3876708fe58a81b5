//! Requests and negotiation. The user and the simulated traders act through the same rules.
//! These types are the stored form of `market.json`: a new field needs a default.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::assets::Asset;
use super::ledger::Swap;
use crate::model::chain::{LockPlan, Network};
use crate::model::fields::Fields;

pub(super) const USER: &str = "you";

/// A refused request.
pub(super) struct ApiError {
    pub(super) status: u16,
    pub(super) reason: String,
}

impl ApiError {
    pub(super) fn new(status: u16, reason: &str) -> Self {
        Self { status, reason: reason.to_owned() }
    }
}

pub(super) fn require(holds: bool, status: u16, reason: &str) -> Result<(), ApiError> {
    if holds { Ok(()) } else { Err(ApiError::new(status, reason)) }
}

pub(super) fn not_found(kind: &str) -> ApiError {
    ApiError::new(404, &format!("no such {kind}"))
}

pub(super) fn units(text: &str) -> u128 {
    text.parse().unwrap_or(0)
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Rfq {
    pub(super) id: String,
    pub(super) creator_id: String,
    pub(super) direction: String,
    pub(super) base_asset_id: String,
    pub(super) base_amount: String,
    pub(super) quote_asset_id: String,
    pub(super) is_blind: bool,
    pub(super) status: String,
    pub(super) expires_at: Timestamp,
    pub(super) created_at: Timestamp,
}

impl Rfq {
    pub(super) fn is_open(&self) -> bool {
        matches!(self.status.as_str(), "open" | "negotiating")
    }

    pub(super) fn is_sale(&self) -> bool {
        self.direction == "sell_base"
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Thread {
    pub(super) id: String,
    pub(super) rfq_id: String,
    pub(super) taker_id: String,
    pub(super) maker_id: String,
    pub(super) status: String,
    pub(super) current_quote_amount: String,
    pub(super) pending_amount: Option<String>,
    pub(super) pending_by: Option<String>,
    pub(super) taker_accepted: bool,
    pub(super) maker_accepted: bool,
    pub(super) hashlock: Option<String>,
    pub(super) created_at: Timestamp,
    pub(super) expires_at: Option<Timestamp>,
}

/// A simulated market that answers as `/v1` does. The fake of that API is built on it too.
#[derive(Default, Serialize, Deserialize)]
pub struct Market {
    /// The chains that it serves.
    pub network: Network,
    #[serde(skip)]
    pub(crate) now: Timestamp,
    /// How far the market's clock is ahead of the real one.
    lead_seconds: i64,
    /// Whether the simulated traders have stopped acting.
    pub is_silent: bool,
    /// When the market was made. It is part of every id, so that a new market's ids never meet an
    /// old one's notes.
    epoch: i64,
    last_id: u64,
    pub(super) rfqs: Vec<Rfq>,
    pub(super) threads: Vec<Thread>,
    pub(super) swaps: Vec<Swap>,
    pub(super) events: Vec<Value>,
    pub(super) proven: Vec<(String, String)>,
    /// By idempotency key: format_time, and the status and body answered.
    pub(super) replies: BTreeMap<String, (Timestamp, u16, Value)>,
}

impl Market {
    /// Sets the market's clock from the real time, and lets everything happen that is due by then.
    pub fn set_time(&mut self, real_time: Timestamp) {
        if self.epoch == 0 {
            self.epoch = real_time.as_millisecond();
        }
        self.now =
            Timestamp::from_second(real_time.as_second() + self.lead_seconds).unwrap_or(real_time);
        self.tick();
    }

    pub(crate) fn advance(&mut self, seconds: i64) {
        self.lead_seconds += seconds;
        self.now = self.after(seconds);
        self.tick();
    }

    pub(super) fn after(&self, seconds: i64) -> Timestamp {
        self.now.checked_add(SignedDuration::from_secs(seconds)).unwrap_or(self.now)
    }

    pub(super) fn new_id(&mut self, kind: &str) -> String {
        self.last_id += 1;
        format!("{kind}-{:06x}-{}", self.epoch & 0xff_ffff, self.last_id)
    }

    pub(super) fn add_event(&mut self, kind: &str, key: &str, id: &str) {
        let number = self.events.len() + 1;
        self.events.push(json!({"id": number, "type": kind, "createdAt": self.now, key: id}));
    }

    pub(super) fn asset(&self, id: &str) -> Result<Asset, ApiError> {
        Asset::all(self.network)
            .find(|asset| asset.id() == id)
            .ok_or_else(|| ApiError::new(400, "unknown asset"))
    }

    pub(super) fn rfq(&mut self, id: &str) -> Result<&mut Rfq, ApiError> {
        self.rfqs.iter_mut().find(|rfq| rfq.id == id).ok_or_else(|| not_found("request"))
    }

    pub(super) fn thread(&mut self, id: &str) -> Result<&mut Thread, ApiError> {
        self.threads.iter_mut().find(|thread| thread.id == id).ok_or_else(|| not_found("thread"))
    }

    pub(super) fn open(&mut self, user: &str, body: &Value) -> Result<Rfq, ApiError> {
        let text = |key| body.optional_text(key).unwrap_or_default().to_owned();
        require(units(&text("baseAmount")) > 0, 400, "baseAmount must be a positive integer")?;
        let rfq = Rfq {
            creator_id: user.to_owned(),
            direction: text("direction"),
            base_amount: text("baseAmount"),
            base_asset_id: self.asset(&text("baseAssetId"))?.id(),
            quote_asset_id: self.asset(&text("quoteAssetId"))?.id(),
            is_blind: body["isBlind"] == true,
            status: "open".to_owned(),
            expires_at: self.after(body["ttlSeconds"].as_i64().unwrap_or(0)),
            created_at: self.now,
            id: self.new_id("rfq"),
        };
        self.rfqs.push(rfq.clone());
        Ok(rfq)
    }

    pub(super) fn close(&mut self, id: &str, status: &str) -> Result<Rfq, ApiError> {
        require(self.rfq(id)?.is_open(), 409, "the request is not open")?;
        for thread in
            self.threads.iter_mut().filter(|thread| thread.rfq_id == id && thread.status == "open")
        {
            thread.status = "closed".to_owned();
        }
        let rfq = self.rfq(id)?;
        rfq.status = status.to_owned();
        Ok(rfq.clone())
    }

    /// The assets that the taker and the maker give.
    pub(super) fn gives(&self, rfq: &Rfq) -> Result<[Asset; 2], ApiError> {
        let (base, quote) = (self.asset(&rfq.base_asset_id)?, self.asset(&rfq.quote_asset_id)?);
        Ok(if rfq.is_sale() { [base, quote] } else { [quote, base] })
    }

    fn check_total(&mut self, rfq: &str, total: &str) -> Result<Rfq, ApiError> {
        let rfq = self.rfq(rfq)?.clone();
        require(rfq.is_open(), 409, "the request is not open")?;
        let is_round = units(total) > 0
            && units(total).is_multiple_of(self.asset(&rfq.quote_asset_id)?.step());
        require(is_round, 400, "a total is positive, with at most 8 decimals").map(|()| rfq)
    }

    /// Quotes `total` on a request, and gives the thread's id.
    pub(super) fn quote(
        &mut self,
        user: &str,
        rfq: &str,
        total: &str,
        seconds: Option<i64>,
    ) -> Result<String, ApiError> {
        let rfq = self.check_total(rfq, total)?;
        require(rfq.creator_id != user, 400, "you cannot quote on your own request")?;
        let [taker, maker] = self.gives(&rfq)?;
        let earlier = self
            .threads
            .iter()
            .position(|thread| thread.rfq_id == rfq.id && thread.maker_id == user);
        let id = match earlier {
            Some(index) => self.threads.remove(index).id,
            None => self.new_id("thread"),
        };
        self.threads.push(Thread {
            id: id.clone(),
            rfq_id: rfq.id.clone(),
            taker_id: rfq.creator_id,
            maker_id: user.to_owned(),
            status: "open".to_owned(),
            current_quote_amount: total.to_owned(),
            maker_accepted: LockPlan::new(taker.chain, maker.chain).taker_initiates,
            created_at: self.now,
            expires_at: seconds.map(|seconds| self.after(seconds)),
            ..Thread::default()
        });
        self.rfq(&rfq.id)?.status = "negotiating".to_owned();
        self.add_event("quote.created", "threadId", &id);
        Ok(id)
    }

    /// Whether `user` initiates on this thread, which must be open to `total`.
    fn initiates(&mut self, user: &str, id: &str, total: &str) -> Result<bool, ApiError> {
        let thread = self.thread(id)?.clone();
        require(thread.status == "open", 409, "the negotiation is closed")?;
        let rfq = self.check_total(&thread.rfq_id, total)?;
        let [taker, maker] = self.gives(&rfq)?;
        Ok(LockPlan::new(taker.chain, maker.chain).taker_initiates == (thread.taker_id == user))
    }

    pub(super) fn propose(
        &mut self,
        user: &str,
        id: &str,
        total: &str,
        hashlock: Option<&str>,
    ) -> Result<(), ApiError> {
        let initiates = self.initiates(user, id, total)?;
        let thread = self.thread(id)?;
        thread.pending_amount = Some(total.to_owned());
        thread.pending_by = Some(user.to_owned());
        if initiates {
            thread.hashlock = hashlock.map(str::to_owned);
        }
        Ok(())
    }

    /// Makes the other side's counter the current total. Having proposed it, that side has agreed.
    pub(super) fn accept_proposal(
        &mut self,
        user: &str,
        id: &str,
        total: &str,
    ) -> Result<(), ApiError> {
        let initiates = self.initiates(user, id, total)?;
        let thread = self.thread(id)?;
        require(
            thread.pending_amount.as_deref() == Some(total)
                && thread.pending_by.as_deref() != Some(user),
            409,
            "no such counter is pending",
        )?;
        thread.current_quote_amount = total.to_owned();
        thread.pending_amount = None;
        thread.pending_by = None;
        let is_bound = initiates || thread.hashlock.is_some();
        let is_taker = thread.taker_id == user;
        thread.taker_accepted = is_bound && !is_taker;
        thread.maker_accepted = is_bound && is_taker;
        Ok(())
    }

    pub(super) fn accept(
        &mut self,
        user: &str,
        id: &str,
        total: &str,
        hashlock: Option<&str>,
    ) -> Result<(), ApiError> {
        let initiates = self.initiates(user, id, total)?;
        let is_used = self.swaps.iter().any(|swap| Some(swap.hashlock.as_str()) == hashlock);
        let thread = self.thread(id)?;
        require(thread.current_quote_amount == total, 409, "the terms have moved")?;
        if initiates {
            require(
                hashlock.is_some_and(|lock| lock.len() == 64) && !is_used,
                400,
                "the initiator must give a new hashlock",
            )?;
            thread.hashlock = hashlock.map(str::to_owned);
        }
        *(if thread.taker_id == user {
            &mut thread.taker_accepted
        } else {
            &mut thread.maker_accepted
        }) = true;
        if thread.taker_accepted && thread.maker_accepted {
            thread.status = "agreed".to_owned();
            let thread = thread.clone();
            let rfq = self.close(&thread.rfq_id, "agreed")?;
            self.agree(&rfq, &thread)?;
        }
        Ok(())
    }
}
