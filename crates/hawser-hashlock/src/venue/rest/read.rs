//! The objects of `/v1` in Hawser's form. Amounts become decimals here.

use hawser_core::Amount;
use serde_json::Value;

use crate::Result;
use crate::api::rest::assets::{Asset, assets, chain_name, decimal_amount, funds_of};
use crate::api::rest::{get, get_one, pages, segment, user_id};
use crate::model::deal::{Funds, Side};
use crate::model::fields::{Fields, unreadable};
use crate::model::market::{Bid, Book, Rfq};
use crate::model::swap::{Leg, LegName, LockState, Swap};
use crate::model::text::sanitize;
use crate::model::{hash, money};
use crate::session::TradingSession;

pub(super) fn side(rfq: &Value) -> Result<Side> {
    match rfq.text("direction")? {
        "sell_base" => Ok(Side::Sell),
        "buy_base" => Ok(Side::Buy),
        _ => Err(unreadable("direction")),
    }
}

/// The request's status under GraphQL's name for it.
pub(super) fn rfq_status(rfq: &Value) -> Result<String> {
    Ok(match rfq.text("status")? {
        "open" => "ACTIVE".to_owned(),
        "negotiating" => "QUOTES_RECEIVED".to_owned(),
        "agreed" => "ACCEPTED".to_owned(),
        other => sanitize(other).to_uppercase(),
    })
}

/// The base and the quote of a request.
pub(super) fn pair(assets: &[Asset], rfq: &Value) -> Result<(Funds, Funds)> {
    Ok((
        funds_of(assets, rfq, "baseAssetId", "baseAmount")?,
        funds_of(assets, rfq, "quoteAssetId", "askAmount")?,
    ))
}

pub(crate) fn read_rfq(assets: &[Asset], source: &Value) -> Result<Rfq> {
    let (base, quote) = pair(assets, source)?;
    Ok(Rfq {
        id: segment(source.text("id")?)?.to_owned(),
        owner: source.optional_text("creatorId").map(str::to_owned),
        side: side(source)?,
        size: base
            .amount
            .clone()
            .filter(|_| quote.chain.is_some())
            .ok_or_else(|| unreadable("baseAmount of a listed pair"))?,
        base,
        quote,
        status: rfq_status(source)?,
        expires_at: source.time("expiresAt"),
    })
}

pub(crate) async fn rfq(session: &TradingSession, id: &str) -> Result<Rfq> {
    let found = get_one(session, "rfq", id).await?;
    read_rfq(&assets(session).await?, &found["rfq"])
}

/// The amount of the request's quote token that `source[key]` gives in base units.
pub(crate) fn total_of(rfq: &Rfq, source: &Value, key: &str) -> Option<Amount> {
    decimal_amount(source.optional_text(key), rfq.quote.decimals)
}

/// Whether the maker has made a counter that the taker has not answered.
pub(crate) fn has_maker_counter(thread: &Value) -> bool {
    thread.optional_text("pendingAmount").is_some() && thread["pendingBy"] == thread["makerId"]
}

/// The total that the maker offers now, if the thread is open.
fn maker_total(rfq: &Rfq, thread: &Value) -> Option<Amount> {
    let key = if has_maker_counter(thread) { "pendingAmount" } else { "currentQuoteAmount" };
    total_of(rfq, thread, key).filter(|_| thread["status"] == "open")
}

/// Every thread on a request, as the API gives them.
pub(crate) async fn threads(session: &TradingSession, rfq: &Rfq) -> Result<Vec<Value>> {
    let found = get(session, &format!("/rfqs/{}/threads", rfq.id), Value::Null).await?;
    Ok(found.list("threads")?.to_vec())
}

pub(crate) async fn book(session: &TradingSession, rfq: &Rfq) -> Result<Book> {
    let threads = threads(session, rfq).await?;
    let bid = |thread: &Value| {
        let total = maker_total(rfq, thread)?;
        let id = thread.optional_text("id")?.to_owned();
        let price = money::unit_price(&total, &rfq.size)?;
        Some(Bid {
            id,
            price,
            size: rfq.size.clone(),
            total,
            expires_at: rfq.expires_at,
            source: thread.clone(),
        })
    };
    Ok(Book { seen: threads.len(), bids: threads.iter().filter_map(bid).collect() })
}

pub(crate) async fn swap(session: &TradingSession, id: &str) -> Result<Swap> {
    read_swap(session, &get_one(session, "swap", id).await?["swap"]).await
}

pub(crate) async fn swaps(session: &TradingSession) -> Result<Vec<Swap>> {
    let sources = pages(session, "/swaps", "swaps", usize::MAX).await?;
    let assets = assets(session).await.unwrap_or_default();
    let mut swaps = Vec::new();
    for source in sources {
        swaps.push(convert_swap(session, &assets, &source).await?);
    }
    Ok(swaps)
}

/// Converts a swap. If the asset registry cannot be read it has no amounts, which stops its funding
/// but no claim or refund.
pub(crate) async fn read_swap(session: &TradingSession, source: &Value) -> Result<Swap> {
    convert_swap(session, &assets(session).await.unwrap_or_default(), source).await
}

/// What a swap's status on `/v1` says.
struct Progress<'a> {
    /// GraphQL's name for the status.
    status: &'a str,
    /// How many legs are confirmed as funded. The initiator's is the first.
    confirmed_legs: u8,
    is_live: bool,
}

impl<'a> Progress<'a> {
    fn of(status: &'a str) -> Self {
        let live = |status, confirmed_legs| Self { status, confirmed_legs, is_live: true };
        let ended = |status| Self { status, confirmed_legs: 0, is_live: false };
        match status {
            "agreed" => live("ACCEPTED", 0),
            "initiator_funded" => live("INITIATOR_LOCKED", 1),
            "counterparty_funded" => live("BOTH_LOCKED", 2),
            "initiator_claimed" => live("SETTLING", 2),
            "counterparty_claimed" => live("COMPLETED", 2),
            "refunding" => ended("SETTLING"),
            "refunded" => ended("REFUNDED"),
            "expired" => ended("EXPIRED"),
            "failed" => ended("FAILED"),
            other => ended(other),
        }
    }
}

async fn convert_swap(session: &TradingSession, assets: &[Asset], source: &Value) -> Result<Swap> {
    let me = user_id(session).await?;
    let maker = source.text("makerId")?;
    let initiator = source.text("initiatorUserId")?;
    let is_taker = source.text("takerId")? == me;
    let Progress { status, confirmed_legs, is_live } = Progress::of(source.text("status")?);
    let read_leg = |name: LegName| -> Result<Leg> {
        let key = |field: &str| format!("{name}{field}");
        let owned = |field: &str| source.optional_text(&key(field)).map(sanitize);
        let mut funds = funds_of(assets, source, &key("AssetId"), &key("Amount"))?;
        funds.chain = Some(chain_name(source.text(&key("Chain"))?, session.settings().network()));
        let rank = if (name == LegName::A) == (initiator == maker) { 1 } else { 2 };
        let [fund_tx, claim_tx, refund_tx] = ["FundTx", "ClaimTx", "RefundTx"].map(owned);
        let lock = match () {
            () if claim_tx.is_some() => LockState::Claimed,
            () if refund_tx.is_some() => LockState::Refunded,
            () if is_short(source, name, confirmed_legs >= rank) => LockState::Short,
            () if confirmed_legs >= rank => LockState::Funded,
            () if fund_tx.is_some() || is_under_way(source, name) => LockState::Unconfirmed,
            () => LockState::Unfunded,
        };
        Ok(Leg {
            name,
            funds,
            lock,
            timelock: source.time(&key("Timelock")),
            contract: owned("HtlcAddress"),
            held: held(source, name),
            payout_address: owned("PayoutAddress"),
            claim_address: owned("ClaimTo"),
            refund_address: owned("RefundAddress"),
            fund_tx,
            claim_tx,
            refund_tx,
        })
    };
    let (mine, theirs) = if is_taker {
        (read_leg(LegName::B)?, read_leg(LegName::A)?)
    } else {
        (read_leg(LegName::A)?, read_leg(LegName::B)?)
    };
    let hashlock = hash::parse_hex("hashlock", source.text("hashlock")?, 32)
        .map_err(|_| unreadable("hashlock"))?;
    let has_fee = is_taker && source.optional_text("feeAmount").is_some_and(|fee| fee != "0");
    let fee_asset =
        if source.optional_text("feeAssetId").is_some() { "feeAssetId" } else { "bAssetId" };

    let swap = Swap {
        id: segment(source.text("id")?)?.to_owned(),
        request: source.optional_text("rfqId").map(str::to_owned),
        deal: source.text("threadId")?.to_owned(),
        status: sanitize(status).to_uppercase(),
        is_live,
        is_initiator: (is_taker || maker == me).then_some(initiator == me),
        mine,
        theirs,
        takes_addresses: true,
        public_secret: source
            .optional_text("secretCiphertext")
            .map(hash::normalize)
            .filter(|secret| hash::hashlock_of(secret) == hashlock),
        hashlock: Some(hashlock),
        fee: has_fee.then(|| funds_of(assets, source, fee_asset, "feeAmount")).transpose()?,
        deal_url: source.optional_text("dealUrl").map(|url| url.replace(char::is_control, "")),
        earlier_funding: None,
        is_secret_released: false,
        source: source.clone(),
    };
    session.add_local_state(swap).await
}

/// The entry of the swap's timeline for the funding of `leg`.
fn funding_timeline(swap: &Value, leg: LegName) -> &Value {
    &swap["timeline"][format!("fund{}", leg.to_string().to_uppercase())]
}

/// Whether some client has reserved the funding, or the watcher has seen it sent.
fn is_under_way(swap: &Value, leg: LegName) -> bool {
    !swap["meta"]["fundIntent"][leg.to_string()]["at"].is_null()
        || funding_timeline(swap, leg).optional_text("sentAt").is_some()
}

/// What a Bitcoin escrow holds, in satoshis.
fn held(swap: &Value, leg: LegName) -> Option<u128> {
    let outputs = swap.list(&format!("{leg}FundOutpoints")).ok().filter(|list| !list.is_empty())?;
    Some(outputs.iter().filter_map(|output| output["value"].as_u64()).map(u128::from).sum())
}

/// Whether a leg holds less than was agreed. Bitcoin legs list their outputs, and for the rest the
/// timeline marks a short funding.
fn is_short(swap: &Value, leg: LegName, is_confirmed: bool) -> bool {
    if let Some(held) = held(swap, leg) {
        let due = swap.optional_text(&format!("{leg}Amount")).and_then(|due| due.parse().ok());
        return due.is_none_or(|due| held < due);
    }
    let timeline = funding_timeline(swap, leg);
    !is_confirmed
        && timeline.optional_text("shortAt").is_some()
        && timeline.optional_text("doneAt").is_none()
}
