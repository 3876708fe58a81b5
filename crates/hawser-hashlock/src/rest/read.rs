//! The objects of `/v1` in Hawser's form. Base units end here.

use hawser_core::Amount;
use serde_json::{Value, json};

use super::assets::{Asset, chain_name, human, part_of};
use super::{assets, get, get_one, pages, segment, user_id};
use crate::deal::{Part, Side};
use crate::desk::Desk;
use crate::fields::{Fields, plain, unreadable};
use crate::market::{Bid, Book, Rfq};
use crate::swap::{Leg, Lock, Swap};
use crate::{Result, hash, money};

fn side(rfq: &Value) -> Result<Side> {
    match rfq.text("direction")? {
        "sell_base" => Ok(Side::Sell),
        "buy_base" => Ok(Side::Buy),
        _ => Err(unreadable("direction")),
    }
}

fn rfq_status(rfq: &Value) -> Result<String> {
    Ok(match rfq.text("status")? {
        "open" => "ACTIVE".to_owned(),
        "negotiating" => "QUOTES_RECEIVED".to_owned(),
        "agreed" => "ACCEPTED".to_owned(),
        other => plain(other).to_uppercase(),
    })
}

fn pair(assets: &[Asset], rfq: &Value) -> Result<(Part, Part)> {
    Ok((
        part_of(assets, rfq, "baseAssetId", "baseAmount")?,
        part_of(assets, rfq, "quoteAssetId", "askAmount")?,
    ))
}

pub(crate) fn read_rfq(assets: &[Asset], source: &Value) -> Result<Rfq> {
    let (base, quote) = pair(assets, source)?;
    Ok(Rfq {
        id: segment(source.text("id")?)?.to_owned(),
        owner: source.maybe("creatorId").map(str::to_owned),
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

pub(crate) async fn rfq(desk: &Desk, id: &str) -> Result<Rfq> {
    let found = get_one(desk, "rfq", id).await?;
    read_rfq(&assets(desk).await?, &found["rfq"])
}

/// A request with the fields that GraphQL gives one, and its chains.
pub(crate) fn rfq_view(assets: &[Asset], source: &Value) -> Result<Value> {
    let (base, quote) = pair(assets, source)?;
    let view = json!({
        "id": source.text("id")?, "userId": source["creatorId"], "baseToken": base.token, "quoteToken": quote.token,
        "side": side(source)?, "amount": base.amount, "isBlind": source["isBlind"] == true, "status": rfq_status(source)?,
        "expiresAt": source["expiresAt"], "createdAt": source["createdAt"], "quotesCount": source["quotesCount"],
        "baseChain": base.chain, "quoteChain": quote.chain, "visibility": source.maybe("visibility").unwrap_or("public"),
    });
    Ok(view.with(json!({"askTotal": quote.amount}).present()))
}

pub(crate) fn total_of(rfq: &Rfq, source: &Value, key: &str) -> Option<Amount> {
    human(source.maybe(key), rfq.quote.decimals)
}

/// The maker's standing total, and whether it is a counter that is still pending.
pub(crate) fn offer(rfq: &Rfq, thread: &Value) -> Option<(Amount, bool)> {
    let is_pending =
        thread.maybe("pendingAmount").is_some() && thread["pendingBy"] == thread["makerId"];
    let key = if is_pending { "pendingAmount" } else { "currentQuoteAmount" };
    Some((total_of(rfq, thread, key).filter(|_| thread["status"] == "open")?, is_pending))
}

pub(crate) async fn book(desk: &Desk, rfq: &Rfq) -> Result<Book> {
    let found = get(desk, &format!("/rfqs/{}/threads", rfq.id), Value::Null).await?;
    let threads = found.list("threads")?;
    let bid = |thread: &Value| {
        let (total, _) = offer(rfq, thread)?;
        let (id, price) = (thread.maybe("id")?.to_owned(), money::unit_price(&total, &rfq.size)?);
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

pub(crate) fn thread_view(rfq: &Rfq, thread: &Value) -> Value {
    let total = total_of(rfq, thread, "currentQuoteAmount");
    json!({
        "id": thread["id"], "rfqId": rfq.id, "takerId": thread["takerId"], "makerId": thread["makerId"], "status": thread["status"],
        "total": total, "price": total.as_ref().and_then(|total| money::unit_price(total, &rfq.size)),
        "pendingTotal": total_of(rfq, thread, "pendingAmount"), "pendingBy": thread["pendingBy"], "quoteToken": rfq.quote.token,
        "takerAccepted": thread["takerAccepted"], "makerAccepted": thread["makerAccepted"], "hashlock": thread["hashlock"],
        "dealUrl": thread["dealUrl"], "untrustedName": thread.maybe("counterpartyName").map(plain),
        "counterpartyStats": thread["counterpartyStats"],
    }).present()
}

pub(crate) async fn swap(desk: &Desk, id: &str) -> Result<Swap> {
    read_swap(desk, &get_one(desk, "swap", id).await?["swap"]).await
}

pub(crate) async fn swaps(desk: &Desk) -> Result<Vec<Swap>> {
    let sources = pages(desk, "/swaps", "swaps", usize::MAX).await?;
    let (mut swaps, assets) = (Vec::new(), assets(desk).await.unwrap_or_default());
    for source in sources {
        swaps.push(swap_among(desk, &assets, &source).await?);
    }
    Ok(swaps)
}

/// Without the registry a swap has no amounts, which stops its funding but no claim or refund.
pub(crate) async fn read_swap(desk: &Desk, source: &Value) -> Result<Swap> {
    swap_among(desk, &assets(desk).await.unwrap_or_default(), source).await
}

async fn swap_among(desk: &Desk, assets: &[Asset], source: &Value) -> Result<Swap> {
    let me = user_id(desk).await?;
    let (maker, initiator) = (source.text("makerId")?, source.text("initiatorUserId")?);
    let is_taker = source.text("takerId")? == me;
    // How many legs the backend vouches for. The initiator's is the first.
    let (status, confirmed, is_live) = match source.text("status")? {
        "agreed" => ("ACCEPTED", 0, true),
        "initiator_funded" => ("INITIATOR_LOCKED", 1, true),
        "counterparty_funded" => ("BOTH_LOCKED", 2, true),
        "initiator_claimed" => ("SETTLING", 2, true),
        "counterparty_claimed" => ("COMPLETED", 2, true),
        "refunding" => ("SETTLING", 0, false),
        "refunded" => ("REFUNDED", 0, false),
        "expired" => ("EXPIRED", 0, false),
        "failed" => ("FAILED", 0, false),
        other => (other, 0, false),
    };
    let read_leg = |name: &'static str| -> Result<Leg> {
        let key = |field: &str| format!("{name}{field}");
        let owned = |field: &str| source.maybe(&key(field)).map(plain);
        let mut part = part_of(assets, source, &key("AssetId"), &key("Amount"))?;
        part.chain = Some(chain_name(source.text(&key("Chain"))?, desk.settings.network()));
        let rank = if (name == "a") == (initiator == maker) { 1 } else { 2 };
        let (fund_tx, claim_tx, refund_tx) = (owned("FundTx"), owned("ClaimTx"), owned("RefundTx"));
        let lock = match () {
            () if claim_tx.is_some() => Lock::Claimed,
            () if refund_tx.is_some() => Lock::Refunded,
            () if is_short(source, name, confirmed >= rank) => Lock::Short,
            () if confirmed >= rank => Lock::Funded,
            () if fund_tx.is_some() || is_under_way(source, name) => Lock::Unconfirmed,
            () => Lock::Unfunded,
        };
        Ok(Leg {
            name,
            part,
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
    let (mine, theirs) =
        if is_taker { (read_leg("b")?, read_leg("a")?) } else { (read_leg("a")?, read_leg("b")?) };
    let hashlock = hash::hex_of("hashlock", source.text("hashlock")?, 32)
        .map_err(|_| unreadable("hashlock"))?;
    let has_fee = is_taker && source.maybe("feeAmount").is_some_and(|fee| fee != "0");
    let fee_asset = if source.maybe("feeAssetId").is_some() { "feeAssetId" } else { "bAssetId" };

    let swap = Swap {
        id: segment(source.text("id")?)?.to_owned(),
        request: source.maybe("rfqId").map(str::to_owned),
        deal: source.text("threadId")?.to_owned(),
        status: plain(status).to_uppercase(),
        is_live,
        is_initiator: (is_taker || maker == me).then_some(initiator == me),
        mine,
        theirs,
        takes_addresses: true,
        public_secret: source
            .maybe("secretCiphertext")
            .map(hash::bare)
            .filter(|secret| hash::lock_of(secret) == hashlock),
        hashlock: Some(hashlock),
        fee: has_fee.then(|| part_of(assets, source, fee_asset, "feeAmount")).transpose()?,
        deal_url: source.maybe("dealUrl").map(|url| url.replace(char::is_control, "")),
        earlier_funding: None,
        is_secret_released: false,
        source: source.clone(),
    };
    desk.recall(swap).await
}

fn funding_turn<'a>(swap: &'a Value, leg: &str) -> &'a Value {
    &swap["timeline"][format!("fund{}", leg.to_uppercase())]
}

/// Whether some client has reserved the funding, or the watcher has seen it sent.
fn is_under_way(swap: &Value, leg: &str) -> bool {
    !swap["meta"]["fundIntent"][leg]["at"].is_null()
        || funding_turn(swap, leg).maybe("sentAt").is_some()
}

fn held(swap: &Value, leg: &str) -> Option<u128> {
    let outputs = swap.list(&format!("{leg}FundOutpoints")).ok().filter(|list| !list.is_empty())?;
    Some(outputs.iter().filter_map(|output| output["value"].as_u64()).map(u128::from).sum())
}

/// Bitcoin legs list their outputs. For the rest, the timeline marks a short funding.
fn is_short(swap: &Value, leg: &str, is_confirmed: bool) -> bool {
    if let Some(held) = held(swap, leg) {
        let due = swap.maybe(&format!("{leg}Amount")).and_then(|due| due.parse().ok());
        return due.is_none_or(|due| held < due);
    }
    let turn = funding_turn(swap, leg);
    !is_confirmed && turn.maybe("shortAt").is_some() && turn.maybe("doneAt").is_none()
}
