//! A swap as `/v1` shows it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::swap::{FEE_BPS, LEGS, Leg, Outpoint, Pending, Reservation, Swap, TAKERS_LEG};
use super::units::Units;

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Agreed,
    InitiatorFunded,
    CounterpartyFunded,
    InitiatorClaimed,
    CounterpartyClaimed,
    Refunding,
    Refunded,
    Expired,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SwapView<'a> {
    id: &'a str,
    rfq_id: &'a str,
    thread_id: &'a str,
    status: Status,
    maker_id: &'a str,
    taker_id: &'a str,
    initiator_user_id: &'a str,
    hashlock: &'a str,
    secret_ciphertext: Option<&'a str>,
    fee_bps: u32,
    fee_asset_id: &'a str,
    fee_amount: Units,
    created_at: Timestamp,
    updated_at: Timestamp,
    meta: Meta<'a>,
    timeline: Timeline,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Meta<'a> {
    /// By the name of the leg.
    fund_intent: BTreeMap<&'static str, &'a Reservation>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Timeline {
    fund_a: FundingTimes,
    fund_b: FundingTimes,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FundingTimes {
    #[serde(skip_serializing_if = "Option::is_none")]
    sent_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    short_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    done_at: Option<Timestamp>,
}

impl FundingTimes {
    fn of(leg: &Leg) -> Self {
        let sent_at = leg.progress.sent_at;
        let short_at = sent_at.filter(|_| leg.progress.pending == Some(Pending::Short));
        Self { sent_at, short_at, done_at: leg.progress.funded_at }
    }
}

/// A leg's fields. The swap has each under the leg's name, as in `aAmount`.
#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct LegView<'a> {
    asset_id: &'a str,
    chain: &'a str,
    amount: Units,
    timelock: Timestamp,
    payout_address: Option<&'a str>,
    refund_address: Option<&'a str>,
    htlc_address: Option<&'a str>,
    fund_tx: Option<&'a str>,
    fund_outpoints: Option<&'a [Outpoint]>,
    claim_tx: Option<&'a str>,
    refund_tx: Option<&'a str>,
}

impl<'a> LegView<'a> {
    fn of(leg: &'a Leg) -> Self {
        Self {
            asset_id: &leg.asset_id,
            chain: &leg.chain,
            amount: leg.amount,
            timelock: leg.timelock,
            payout_address: leg.payout_address.as_deref(),
            refund_address: leg.refund_address.as_deref(),
            htlc_address: leg.htlc_address.as_deref(),
            fund_tx: leg.fund_tx.as_deref(),
            fund_outpoints: Some(&leg.progress.outpoints[..]).filter(|list| !list.is_empty()),
            claim_tx: leg.claim_tx.as_deref(),
            refund_tx: leg.refund_tx.as_deref(),
        }
    }
}

impl Swap {
    fn status(&self, now: Timestamp) -> Status {
        let (long, short) = (&self.legs[self.long], &self.legs[1 - self.long]);
        match () {
            () if long.claim_tx.is_some() => Status::CounterpartyClaimed,
            () if long.refund_tx.is_some() => Status::Refunded,
            () if short.claim_tx.is_some() => Status::InitiatorClaimed,
            () if long.fund_tx.is_none() && now >= short.timelock => Status::Expired,
            () if now >= short.timelock => Status::Refunding,
            () if short.is_funded() => Status::CounterpartyFunded,
            () if long.is_funded() => Status::InitiatorFunded,
            () => Status::Agreed,
        }
    }

    pub(super) fn to_json(&self, now: Timestamp) -> Value {
        let [maker, taker] = &self.legs;
        let named_legs = || LEGS.into_iter().zip(&self.legs);
        let reserved = named_legs().filter_map(|(name, leg)| Some((name, leg.reservation(now)?)));
        let mut object = json!(SwapView {
            id: &self.id,
            rfq_id: &self.rfq_id,
            thread_id: &self.thread_id,
            status: self.status(now),
            maker_id: &maker.funder,
            taker_id: &taker.funder,
            initiator_user_id: &self.legs[self.long].funder,
            hashlock: &self.hashlock,
            secret_ciphertext: self.secret.as_deref(),
            fee_bps: FEE_BPS,
            fee_asset_id: &taker.asset_id,
            fee_amount: self.fee(TAKERS_LEG),
            created_at: self.created_at,
            updated_at: self.updated_at.unwrap_or(self.created_at),
            meta: Meta { fund_intent: reserved.collect() },
            timeline: Timeline { fund_a: FundingTimes::of(maker), fund_b: FundingTimes::of(taker) },
        });
        for (name, leg) in named_legs() {
            if let Value::Object(fields) = json!(LegView::of(leg)) {
                for (field, value) in fields {
                    object[format!("{name}{field}")] = value;
                }
            }
        }
        object
    }
}
