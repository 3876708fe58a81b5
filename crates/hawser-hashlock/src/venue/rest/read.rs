//! The requests and threads of `/v1` in Hawser's form. Amounts become decimals here.

use hawser_core::{Amount, ToolError};
use serde_json::Value;

use crate::Result;
use crate::api::rest::assets::{Asset, assets, decimal_amount, funds_of};
use crate::api::rest::{get, get_one, segment, user_id};
use crate::model::deal::{Funds, Side};
use crate::model::fields::{Fields, unreadable};
use crate::model::market::{Bid, Book, Rfq};
use crate::model::money;
use crate::model::status::RfqStatus;
use crate::model::thread::{Counter, Party, Thread};
use crate::session::TradingSession;

pub(super) fn side(rfq: &Value) -> Result<Side> {
    match rfq.text("direction")? {
        "sell_base" => Ok(Side::Sell),
        "buy_base" => Ok(Side::Buy),
        _ => Err(unreadable("direction")),
    }
}

pub(super) fn rfq_status(rfq: &Value) -> Result<RfqStatus> {
    Ok(match rfq.text("status")? {
        "open" => RfqStatus::Active,
        "negotiating" => RfqStatus::QuotesReceived,
        "agreed" => RfqStatus::Accepted,
        other => RfqStatus::named(other),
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
    if base.chain.is_none() || quote.chain.is_none() {
        return Err(ToolError::invalid_state(
            "The request is for a token that Hashlock does not list, so its amounts cannot be read.",
        )
        .hint("A swap that was agreed on it is still in list_swaps."));
    }
    Ok(Rfq {
        id: segment(source.text("id")?)?.to_owned(),
        owner: source.optional_text("creatorId").map(str::to_owned),
        side: side(source)?,
        size: base.amount.clone().ok_or_else(|| unreadable("baseAmount"))?,
        base,
        quote,
        status: rfq_status(source)?,
        is_private: source["visibility"] == "private",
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

/// Converts a thread on `rfq`. `me` is the account's id.
pub(crate) fn read_thread(rfq: &Rfq, source: &Value, me: &str) -> Result<Thread> {
    let by = if source["pendingBy"] == source["makerId"] { Party::Maker } else { Party::Taker };
    let is_maker =
        source["makerId"] == me || source["takerId"] != me && !source["takerId"].is_null();
    Ok(Thread {
        id: segment(source.text("id")?)?.to_owned(),
        user: if is_maker { Party::Maker } else { Party::Taker },
        is_open: source["status"] == "open",
        is_agreed: source["status"] == "agreed",
        expires_at: source.time("expiresAt"),
        total: total_of(rfq, source, "currentQuoteAmount"),
        counter: total_of(rfq, source, "pendingAmount").map(|total| Counter { total, by }),
        has_maker_accepted: source["makerAccepted"] != false,
        has_taker_accepted: source["takerAccepted"] == true,
        counterparty: source
            .optional_text(if is_maker { "takerId" } else { "makerId" })
            .map(str::to_owned),
        has_hashlock: source.optional_text("hashlock").is_some(),
        created_at: source.time("createdAt"),
    })
}

/// Every thread on a request, as the API gives them.
pub(crate) async fn threads(session: &TradingSession, rfq: &Rfq) -> Result<Vec<Value>> {
    let found = get(session, &format!("/rfqs/{}/threads", rfq.id), Value::Null).await?;
    Ok(found.list("threads")?.to_vec())
}

pub(crate) async fn book(session: &TradingSession, rfq: &Rfq) -> Result<Book> {
    let threads = threads(session, rfq).await?;
    let me = user_id(session).await?;
    let bid = |source: &Value| {
        let thread = read_thread(rfq, source, &me).ok()?;
        let total = thread.maker_total()?.clone();
        let maker_initiates = rfq.terms(&rfq.size, &total, false).user_initiates();
        Some(Bid {
            id: thread.id.clone(),
            price: money::unit_price(&total, &rfq.size)?,
            size: rfq.size.clone(),
            total,
            expires_at: rfq.expires_at,
            expiry_text: source.optional_text("expiresAt").map(str::to_owned),
            created_at: thread.created_at,
            is_firm: thread.binds_maker(maker_initiates),
            thread: Some(thread),
        })
    };
    Ok(Book {
        seen: threads.len(),
        bids: threads.iter().filter_map(bid).collect(),
        threads: threads.iter().filter_map(|source| read_thread(rfq, source, &me).ok()).collect(),
    })
}
