//! Requests and negotiation. The user and the simulated traders act through the same rules.
//! The rows are stored in this form, so a new field needs a default.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::assets::Asset;
use super::error::{Result, require};
use super::market::{Market, Subject};
use super::units::Units;
use super::wallets::USER;
use crate::model::chain::{Family, LockPlan};

/// The least that a Bitcoin escrow must hold to count as paid.
const MIN_BITCOIN_LEG: Units = Units(1_000);

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Direction {
    SellBase,
    BuyBase,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum RfqStatus {
    Open,
    Negotiating,
    Agreed,
    Cancelled,
    Expired,
}

/// The body of `POST /rfqs`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct NewRfq {
    pub(super) direction: Direction,
    pub(super) base_asset_id: String,
    pub(super) base_amount: Units,
    pub(super) quote_asset_id: String,
    pub(super) ttl_seconds: u32,
    pub(super) is_blind: Option<bool>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Rfq {
    pub(super) id: String,
    pub(super) creator_id: String,
    pub(super) direction: Direction,
    pub(super) base_asset_id: String,
    pub(super) base_amount: Units,
    pub(super) quote_asset_id: String,
    pub(super) is_blind: bool,
    pub(super) status: RfqStatus,
    pub(super) expires_at: Timestamp,
    pub(super) created_at: Timestamp,
}

impl Rfq {
    pub(super) fn is_open(&self) -> bool {
        matches!(self.status, RfqStatus::Open | RfqStatus::Negotiating)
    }

    pub(super) fn is_sale(&self) -> bool {
        self.direction == Direction::SellBase
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ThreadStatus {
    Open,
    Agreed,
    Closed,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Thread {
    pub(super) id: String,
    pub(super) rfq_id: String,
    pub(super) taker_id: String,
    pub(super) maker_id: String,
    pub(super) status: ThreadStatus,
    pub(super) current_quote_amount: Units,
    pub(super) pending_amount: Option<Units>,
    pub(super) pending_by: Option<String>,
    pub(super) taker_accepted: bool,
    pub(super) maker_accepted: bool,
    pub(super) hashlock: Option<String>,
    pub(super) created_at: Timestamp,
    pub(super) expires_at: Option<Timestamp>,
}

impl Thread {
    pub(super) fn is_open(&self) -> bool {
        self.status == ThreadStatus::Open
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum MessageKind {
    Quote,
    Accept,
}

/// The record of one move in a thread.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message {
    id: String,
    pub(super) thread_id: String,
    sender_id: String,
    kind: MessageKind,
    quote_amount: Units,
    created_at: Timestamp,
}

/// A move in a thread: who makes it, at what total, and with which hashlock.
#[derive(Clone, Copy)]
pub(super) struct Move<'a> {
    pub(super) user: &'a str,
    pub(super) thread: &'a str,
    pub(super) total: Units,
    /// It is ignored unless `user` is the initiator.
    pub(super) hashlock: Option<&'a str>,
}

impl Market {
    pub(super) fn open(&mut self, user: &str, new: NewRfq) -> Result<Rfq> {
        let base = self.asset(&new.base_asset_id)?;
        let quote = self.asset(&new.quote_asset_id)?;
        check_size(base, new.base_amount)?;
        let rfq = Rfq {
            id: self.new_id("rfq"),
            creator_id: user.to_owned(),
            direction: new.direction,
            base_asset_id: new.base_asset_id,
            base_amount: new.base_amount,
            quote_asset_id: new.quote_asset_id,
            is_blind: new.is_blind == Some(true),
            status: RfqStatus::Open,
            expires_at: self.after(new.ttl_seconds.into()),
            created_at: self.now,
        };
        if self.options.strict && user == USER {
            require(!rfq.is_blind, 400, "/v1 has no blind requests")?;
            let has_sui = [base, quote].iter().any(|asset| asset.chain.family == Family::Sui);
            require(!has_sui, 400, "/v1 does not trade on Sui")?;
            let is_mixed = base.chain.is_test() != quote.chain.is_test();
            require(!is_mixed, 400, "/v1 has no pair of a mainnet and a testnet")?;
            self.require_wallet(if rfq.is_sale() { base } else { quote })?;
        }
        self.store.save_rfq(&rfq, self.now)?;
        Ok(rfq)
    }

    /// Closes a request, and the threads on it that are still open.
    pub(super) fn close(&mut self, id: &str, status: RfqStatus) -> Result<Rfq> {
        let mut rfq = self.store.rfq(id)?;
        require(rfq.is_open(), 409, "the request is not open")?;
        rfq.status = status;
        self.store.save_rfq(&rfq, self.now)?;
        for thread in self.store.threads_of(id)?.into_iter().filter(Thread::is_open) {
            self.close_thread(thread)?;
        }
        Ok(rfq)
    }

    pub(super) fn close_thread(&mut self, mut thread: Thread) -> Result<()> {
        thread.status = ThreadStatus::Closed;
        self.store.save_thread(&thread, self.now)?;
        self.add_event("thread.closed", Subject::Thread(thread.id))
    }

    /// The assets that the taker and the maker give.
    pub(super) fn gives(&self, rfq: &Rfq) -> Result<[Asset; 2]> {
        let base = self.asset(&rfq.base_asset_id)?;
        let quote = self.asset(&rfq.quote_asset_id)?;
        Ok(if rfq.is_sale() { [base, quote] } else { [quote, base] })
    }

    pub(super) fn lock_plan(&self, rfq: &Rfq) -> Result<LockPlan> {
        let [taker, maker] = self.gives(rfq)?;
        Ok(LockPlan::new(taker.chain.name, maker.chain.name))
    }

    /// The request, if it is open and `total` is a price that it can take.
    fn check_total(&self, rfq: &str, total: Units) -> Result<Rfq> {
        let rfq = self.store.rfq(rfq)?;
        require(rfq.is_open(), 409, "the request is not open")?;
        let asset = self.asset(&rfq.quote_asset_id)?;
        require(total.0.is_multiple_of(asset.step()), 400, "a total has at most 8 decimals")?;
        check_size(asset, total)?;
        Ok(rfq)
    }

    /// Quotes `total` on a request, for `seconds` if given. It replaces the maker's earlier quote.
    pub(super) fn quote(
        &mut self,
        user: &str,
        rfq: &str,
        total: Units,
        seconds: Option<u32>,
    ) -> Result<Thread> {
        let mut rfq = self.check_total(rfq, total)?;
        require(rfq.creator_id != user, 400, "you cannot quote on your own request")?;
        if self.options.strict && user == USER {
            require(seconds.is_none(), 400, "on /v1 a quote cannot expire")?;
            let [_, given] = self.gives(&rfq)?;
            self.require_wallet(given)?;
        }
        let earlier = self.store.threads_of(&rfq.id)?.into_iter().find(|it| it.maker_id == user);
        let thread = Thread {
            id: earlier.map_or_else(|| self.new_id("thread"), |earlier| earlier.id),
            rfq_id: rfq.id.clone(),
            taker_id: rfq.creator_id.clone(),
            maker_id: user.to_owned(),
            status: ThreadStatus::Open,
            current_quote_amount: total,
            pending_amount: None,
            pending_by: None,
            taker_accepted: false,
            // An initiator is bound only once it has sent its hashlock.
            maker_accepted: self.lock_plan(&rfq)?.taker_initiates,
            hashlock: None,
            created_at: self.now,
            expires_at: seconds.map(|seconds| self.after(seconds.into())),
        };
        rfq.status = RfqStatus::Negotiating;
        self.store.save_rfq(&rfq, self.now)?;
        let quoted = Move { user, thread: &thread.id, total, hashlock: None };
        self.save_move(&thread, quoted, MessageKind::Quote)?;
        self.add_event("quote.created", Subject::Thread(thread.id.clone()))?;
        Ok(thread)
    }

    /// The thread of a move, which must be open to its total, and whether the mover initiates.
    fn thread_of(&self, made: Move<'_>) -> Result<(Thread, bool)> {
        let thread = self.store.thread(made.thread)?;
        require(thread.is_open(), 409, "the negotiation is closed")?;
        let rfq = self.check_total(&thread.rfq_id, made.total)?;
        let initiates = self.lock_plan(&rfq)?.taker_initiates == (thread.taker_id == made.user);
        Ok((thread, initiates))
    }

    fn save_move(&mut self, thread: &Thread, made: Move<'_>, kind: MessageKind) -> Result<()> {
        self.store.save_thread(thread, self.now)?;
        let message = Message {
            id: self.new_id("message"),
            thread_id: thread.id.clone(),
            sender_id: made.user.to_owned(),
            kind,
            quote_amount: made.total,
            created_at: self.now,
        };
        self.store.add_message(&message)
    }

    /// Tells the user of a trader's move.
    fn notify(&self, made: Move<'_>, kind: &str) -> Result<()> {
        if made.user == USER {
            return Ok(());
        }
        self.add_event(kind, Subject::Thread(made.thread.to_owned()))
    }

    pub(super) fn propose(&mut self, made: Move<'_>) -> Result<()> {
        let (mut thread, initiates) = self.thread_of(made)?;
        thread.pending_amount = Some(made.total);
        thread.pending_by = Some(made.user.to_owned());
        if initiates {
            thread.hashlock = made.hashlock.map(str::to_owned);
        }
        self.save_move(&thread, made, MessageKind::Quote)?;
        self.notify(made, "proposal.created")
    }

    /// Makes the other side's counter the current total. Having proposed it, that side has agreed.
    pub(super) fn accept_proposal(&mut self, made: Move<'_>) -> Result<()> {
        let (mut thread, initiates) = self.thread_of(made)?;
        let is_pending = thread.pending_amount == Some(made.total)
            && thread.pending_by.as_deref() != Some(made.user);
        require(is_pending, 409, "no such counter is pending")?;
        thread.current_quote_amount = made.total;
        thread.pending_amount = None;
        thread.pending_by = None;
        let is_proposer_bound = initiates || thread.hashlock.is_some();
        let is_taker = thread.taker_id == made.user;
        thread.taker_accepted = is_proposer_bound && !is_taker;
        thread.maker_accepted = is_proposer_bound && is_taker;
        self.store.save_thread(&thread, self.now)
    }

    pub(super) fn accept(&mut self, made: Move<'_>) -> Result<()> {
        let (mut thread, initiates) = self.thread_of(made)?;
        require(thread.current_quote_amount == made.total, 409, "the terms have moved")?;
        if initiates {
            let hashlock = made.hashlock.unwrap_or_default();
            let is_new = hex::decode(hashlock).is_ok_and(|bytes| bytes.len() == 32)
                && self.store.swap_with_hashlock(hashlock)?.is_none();
            require(is_new, 400, "the initiator must give a new hashlock")?;
            thread.hashlock = Some(hashlock.to_owned());
        }
        if thread.taker_id == made.user {
            thread.taker_accepted = true;
        } else {
            thread.maker_accepted = true;
        }
        if thread.taker_accepted && thread.maker_accepted {
            thread.status = ThreadStatus::Agreed;
        }
        self.save_move(&thread, made, MessageKind::Accept)?;
        self.notify(made, "terms.accepted")?;
        if thread.status == ThreadStatus::Agreed {
            let rfq = self.close(&thread.rfq_id, RfqStatus::Agreed)?;
            self.agree(&rfq, &thread)?;
        }
        Ok(())
    }
}

fn check_size(asset: Asset, amount: Units) -> Result<()> {
    require(amount.0 > 0, 400, "an amount must be positive")?;
    let is_enough = asset.chain.family != Family::Bitcoin || amount >= MIN_BITCOIN_LEG;
    require(is_enough, 400, "a Bitcoin leg is at least 1,000 sats")
}
