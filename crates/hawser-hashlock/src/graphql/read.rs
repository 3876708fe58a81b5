//! GraphQL's objects in Hawser's form. The API tells neither an object's chains nor the user's
//! id, so both are noted when a write reveals them.

use futures_util::{StreamExt, TryStreamExt, stream};
use hawser_core::{ToolError, suggest};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{claimed_ids, query};
use crate::chain::{Chain, TOKENS};
use crate::deal::{Part, Side, Terms};
use crate::desk::Desk;
use crate::fields::{Fields, plain, unreadable};
use crate::market::{Bid, Book, Rfq, not_found};
use crate::swap::{Leg, Lock, Swap};
use crate::{Result, hash, money};

const MOST_PAGES: u32 = 50;

pub(crate) fn resolve(token: &str, chain: Option<Chain>) -> Result<Part> {
    let symbol = token.to_uppercase();
    let Some(chain) = chain.filter(|_| Chain::home_of(token).is_some()).or(Chain::home_of(token))
    else {
        let known: std::collections::BTreeSet<_> = TOKENS.iter().map(|token| token.0).collect();
        return Err(ToolError::validation(suggest::unknown("token", token, known)));
    };
    let chains: Vec<_> =
        TOKENS.iter().filter(|token| token.0 == symbol).map(|token| token.1).collect();
    if !chains.contains(&chain.name) {
        return Err(ToolError::validation(format!(
            "{symbol} is not traded on {}, only on {}.",
            chain.name,
            chains.join(" and ")
        )));
    }
    Ok(Part { chain: Some(chain.name.to_owned()), ..part(&symbol) })
}

fn part(symbol: &str) -> Part {
    let token = plain(symbol).to_uppercase();
    let decimals = TOKENS.iter().find(|known| known.0 == token).map_or(18, |known| known.2);
    Part { token, chain: None, amount: None, asset: None, decimals }
}

/// Notes an object that the user made, and the user's id, which it shows.
pub(crate) async fn remember(
    desk: &Desk,
    key: String,
    note: Value,
    user: Option<&str>,
) -> Result<()> {
    desk.set_note(key, note).await?;
    match user.filter(|_| !desk.cache.user_id.initialized()) {
        Some(user) => desk
            .set_note("user".to_owned(), json!(user))
            .await
            .map(|()| drop(desk.cache.user_id.set(user.to_owned()))),
        None => Ok(()),
    }
}

/// The user's id in a write's reply. An object that was read back could be a stranger's.
pub(crate) fn author<'a>(reply: &'a Value, key: &str) -> Option<&'a str> {
    reply.maybe(key).filter(|_| reply["recovered"] != true)
}

/// None where it cannot be told.
pub(super) async fn is_me(desk: &Desk, user: Option<&str>) -> Result<Option<bool>> {
    let Some(user) = user else { return Ok(None) };
    if claimed_ids(desk).iter().any(|claimed| hash::same(claimed, user)) {
        return Ok(Some(true));
    }
    let noted = desk.note::<String>("user").await?.or_else(|| desk.cache.user_id.get().cloned());
    Ok(noted.map(|me| me == user))
}

pub(crate) async fn rfq(desk: &Desk, id: &str) -> Result<Rfq> {
    let source = match query(desk, "GetRFQ", json!({"id": id})).await {
        Err(error) if error.details.contains_key("forbidden") => Value::Null,
        source => source?,
    };
    if source.is_null() {
        return Err(not_found("request", id));
    }
    let (mut base, mut quote) = (part(source.text("baseToken")?), part(source.text("quoteToken")?));
    if let Some([opened_base, opened_quote]) = desk.note::<[Part; 2]>(&format!("rfq:{id}")).await?
        && (&opened_base.token, &opened_quote.token) == (&base.token, &quote.token)
    {
        (base, quote) = (opened_base, opened_quote);
    }
    let size = source.amount("amount").ok_or_else(|| unreadable("amount"))?;
    if base.size().is_some_and(|opened| opened != size.value()) {
        return Err(ToolError::invalid_state(format!(
            "Request {id} was opened for {base}, and Hashlock now shows {size}."
        )));
    }
    Ok(Rfq {
        id: id.to_owned(),
        owner: source.maybe("userId").map(str::to_owned),
        side: Side::deserialize(&source["side"]).map_err(|_| unreadable("side"))?,
        base,
        quote,
        size,
        status: plain(source.text("status")?),
        expires_at: source.time("expiresAt"),
    })
}

async fn list(desk: &Desk, operation: &str, variables: Value) -> Result<Vec<Value>> {
    match query(desk, operation, variables).await? {
        Value::Array(items) => Ok(items),
        Value::Null => Ok(Vec::new()),
        _ => Err(unreadable("list")),
    }
}

pub(crate) async fn quotes(desk: &Desk, request: &str) -> Result<Vec<Value>> {
    list(desk, "GetQuotes", json!({"rfqId": request})).await
}

pub(crate) async fn legs(desk: &Desk, trade: &str) -> Result<Vec<Value>> {
    list(desk, "GetHTLCs", json!({"tradeId": trade})).await
}

pub(crate) async fn book(desk: &Desk, rfq: &Rfq) -> Result<Book> {
    let quotes = quotes(desk, &rfq.id).await?;
    let bid = |source: &Value| {
        let (price, size, expires_at) =
            (source.amount("price")?, source.amount("amount")?, source.time("expiresAt"));
        let is_readable = expires_at.is_some() || source["expiresAt"].is_null();
        let (id, total) = (source.maybe("id")?.to_owned(), money::total(&price, &size).ok()?);
        (is_readable && source["status"] == "PENDING").then(|| Bid {
            id,
            price,
            size,
            total,
            expires_at,
            source: source.clone(),
        })
    };
    Ok(Book { seen: quotes.len(), bids: quotes.iter().filter_map(bid).collect() })
}

pub(crate) async fn swap(desk: &Desk, id: &str) -> Result<Swap> {
    match query(desk, "GetTrade", json!({"id": id})).await? {
        Value::Null => Err(not_found("trade", id)),
        trade => with_legs(desk, trade).await,
    }
}

pub(crate) async fn swaps(desk: &Desk) -> Result<Vec<Swap>> {
    let mut trades = Vec::new();
    for page in 1..=MOST_PAGES {
        let found = query(desk, "ListTrades", json!({"page": page, "pageSize": 100})).await?;
        let items = found.list("trades")?;
        trades.extend_from_slice(items);
        if items.is_empty()
            || found["total"].as_u64().is_some_and(|total| trades.len() as u64 >= total)
        {
            return stream::iter(trades)
                .map(|trade| with_legs(desk, trade))
                .buffered(4)
                .try_collect()
                .await;
        }
    }
    Err(ToolError::invalid_state("The account has too many trades to read at once.")
        .hint("Use list_my_trades with a status."))
}

async fn with_legs(desk: &Desk, trade: Value) -> Result<Swap> {
    let (id, status) = (trade.text("id")?.to_owned(), plain(trade.text("status")?));
    let is_complete = status == "COMPLETED";
    let legs = if is_complete { Vec::new() } else { legs(desk, &id).await? };
    let mut request = desk.note::<String>(&format!("trade:{id}")).await?;
    let is_initiator = match (
        is_me(desk, trade.maybe("initiatorId")).await?,
        is_me(desk, trade.maybe("counterpartyId")).await?,
    ) {
        (Some(true), _) => Some(true),
        (_, Some(true)) => Some(false),
        _ => None,
    };
    let [mut base, mut quote] =
        [("baseToken", "baseAmount"), ("quoteToken", "quoteAmount")].map(|(token, amount)| Part {
            amount: trade.amount(amount),
            ..part(trade.maybe(token).unwrap_or("?"))
        });
    if let Some(request) = &request
        && let Some([opened_base, opened_quote]) =
            desk.note::<[Part; 2]>(&format!("rfq:{request}")).await?
    {
        (base.chain, quote.chain) = (opened_base.chain, opened_quote.chain);
    }
    // Equal amounts point to a request, but prove nothing about its chains.
    if request.is_none() && is_initiator == Some(false) {
        request = desk.note(&quoted_key(&base, &quote)).await?;
    }
    // A trade's side is its initiator's. Without one, neither amount can be given to a leg.
    let side = Side::deserialize(&trade["side"]).unwrap_or_else(|_| {
        (base.amount, quote.amount) = (None, None);
        Side::Sell
    });
    let Terms { give, get, .. } = Terms::new(side, base, quote, true);
    let hashlock =
        of_role(&legs, "INITIATOR").and_then(|leg| leg.maybe("hashlock")).map(hash::bare);
    let [long, short] =
        [("b", "INITIATOR", give), ("a", "COUNTERPARTY", get)].map(|(name, role, part)| {
            match of_role(&legs, role) {
                Some(source) => leg(Leg::unfunded(name, part), source, hashlock.as_deref()),
                None if is_complete => Leg { lock: Lock::Claimed, ..Leg::unfunded(name, part) },
                None => Leg::unfunded(name, part),
            }
        });
    // The backend may hold a preimage that nobody else has seen. Only a claim publishes it.
    let is_claimed = [&long, &short].iter().any(|leg| leg.lock == Lock::Claimed);
    let public_secret = legs
        .iter()
        .filter_map(|leg| leg.maybe("preimage"))
        .map(hash::bare)
        .find(|secret| is_claimed && Some(hash::lock_of(secret)) == hashlock);
    let (mine, theirs) = if is_initiator == Some(false) { (short, long) } else { (long, short) };
    let swap = Swap {
        deal: id.clone(),
        id,
        request,
        is_live: !matches!(
            status.as_str(),
            "COMPLETED" | "REFUNDED" | "FAILED" | "CANCELLED" | "EXPIRED"
        ),
        status,
        is_initiator,
        mine,
        theirs,
        takes_addresses: false,
        hashlock,
        public_secret,
        fee: None,
        deal_url: None,
        earlier_funding: None,
        is_secret_released: false,
        source: trade,
    };
    desk.recall(swap).await
}

/// A trade does not name its request, so a maker's is found by the amounts that were quoted.
pub(crate) fn quoted_key(base: &Part, quote: &Part) -> String {
    let [base, quote] =
        [base, quote].map(|part| format!("{} {}", part.size().unwrap_or_default(), part.token));
    format!("quoted:{base} for {quote}")
}

/// A role can have an invalidated record beside its real one.
fn of_role<'a>(legs: &'a [Value], role: &str) -> Option<&'a Value> {
    let own = legs
        .iter()
        .filter(|leg| leg.maybe("role").is_some_and(|own| own.eq_ignore_ascii_case(role)));
    own.max_by_key(|leg| leg["status"] != "INVALIDATED")
}

fn leg(blank: Leg, source: &Value, hashlock: Option<&str>) -> Leg {
    let is_short = source.maybe("amount").is_some()
        && source.amount("amount").map(|held| held.value()) < blank.part.size();
    let is_same_lock =
        source.maybe("hashlock").is_none_or(|own| Some(hash::bare(own).as_str()) == hashlock);
    let lock = match source.maybe("status") {
        Some("WITHDRAWN") => Lock::Claimed,
        Some("REFUNDED") => Lock::Refunded,
        Some("UNDER_FUNDED") => Lock::Short,
        Some("ACTIVE" | "EXPIRED") if is_short => Lock::Short,
        Some("ACTIVE") if is_same_lock => Lock::Funded,
        Some("PENDING") | None if source.maybe("txHash").is_none() => Lock::Unfunded,
        _ => Lock::Unconfirmed,
    };
    let owned = |key| source.maybe(key).map(plain);
    Leg {
        lock,
        timelock: source.time("timelock"),
        contract: owned("contractAddress"),
        fund_tx: owned("txHash"),
        ..blank
    }
}
