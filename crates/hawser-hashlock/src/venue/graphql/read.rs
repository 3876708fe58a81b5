//! GraphQL's objects in Hawser's form. The API tells neither an object's chains nor the user's
//! id, so both are noted when a write reveals them.

use futures_util::{StreamExt, stream};
use hawser_core::{ToolError, suggest};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;
use crate::api::graphql::{query, token};
use crate::model::chain::{Chain, TOKENS};
use crate::model::deal::{Funds, Side, Terms};
use crate::model::fields::{Fields, unreadable};
use crate::model::market::{Bid, Book, Rfq, not_found};
use crate::model::status::{RfqStatus, TradeStatus};
use crate::model::swap::{Leg, LegName, LockState, Swap, SwapHistory};
use crate::model::text::sanitize;
use crate::model::write::LegStatus;
use crate::model::{hash, money};
use crate::session::TradingSession;
use crate::venue::{SwapList, UnreadableSwap};

const MAX_PAGES: u32 = 50;

/// Finds the token that a user names.
pub(crate) fn resolve(token: &str, chain: Option<Chain>) -> Result<Funds> {
    let symbol = token.to_uppercase();
    let Some(chain) =
        chain.filter(|_| Chain::mainnet_of(token).is_some()).or(Chain::mainnet_of(token))
    else {
        let known: std::collections::BTreeSet<_> =
            TOKENS.iter().map(|token| token.symbol).collect();
        return Err(ToolError::validation(suggest::unknown("token", token, known)));
    };
    let chains: Vec<_> =
        TOKENS.iter().filter(|token| token.symbol == symbol).map(|token| token.chain).collect();
    if !chains.contains(&chain.name) {
        return Err(ToolError::validation(format!(
            "{symbol} is not traded on {}, only on {}.",
            chain.name,
            chains.join(" and ")
        )));
    }
    Ok(Funds { chain: Some(chain.name.to_owned()), ..funds_of(&symbol) })
}

fn funds_of(symbol: &str) -> Funds {
    let token = sanitize(symbol).to_uppercase();
    let decimals =
        TOKENS.iter().find(|known| known.symbol == token).map_or(18, |known| known.decimals);
    Funds { token, chain: None, amount: None, asset: None, decimals }
}

/// Whether `user` is the account's own id. `None` where that is not known.
pub(super) async fn is_me(session: &TradingSession, user: Option<&str>) -> Result<Option<bool>> {
    let Some(user) = user else { return Ok(None) };
    if token::account_ids(session).iter().any(|claimed| hash::is_same(claimed, user)) {
        return Ok(Some(true));
    }
    let noted = session.note::<String>("user").await?.or_else(|| session.known_user_id());
    Ok(noted.map(|me| me == user))
}

pub(crate) async fn rfq(session: &TradingSession, id: &str) -> Result<Rfq> {
    let source = match query(session, "GetRFQ", json!({"id": id})).await {
        Err(error) if error.details.contains_key("forbidden") => Value::Null,
        source => source?,
    };
    if source.is_null() {
        return Err(not_found("request", id));
    }
    let mut base = funds_of(source.text("baseToken")?);
    let mut quote = funds_of(source.text("quoteToken")?);
    if let Some([opened_base, opened_quote]) =
        session.note::<[Funds; 2]>(&format!("rfq:{id}")).await?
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
        owner: source.optional_text("userId").map(str::to_owned),
        side: Side::deserialize(&source["side"]).map_err(|_| unreadable("side"))?,
        base,
        quote,
        size,
        status: RfqStatus::named(source.text("status")?),
        is_private: false,
        expires_at: source.time("expiresAt"),
    })
}

async fn list(session: &TradingSession, operation: &str, variables: Value) -> Result<Vec<Value>> {
    match query(session, operation, variables).await? {
        Value::Array(items) => Ok(items),
        Value::Null => Ok(Vec::new()),
        _ => Err(unreadable("list")),
    }
}

pub(crate) async fn quotes(session: &TradingSession, request: &str) -> Result<Vec<Value>> {
    list(session, "GetQuotes", json!({"rfqId": request})).await
}

pub(crate) async fn legs(session: &TradingSession, trade: &str) -> Result<Vec<Value>> {
    list(session, "GetHTLCs", json!({"tradeId": trade})).await
}

pub(crate) fn leg_statuses(legs: &[Value]) -> Vec<LegStatus> {
    let status = |leg: &Value| LegStatus {
        id: leg.optional_text("id").map(str::to_owned),
        status: leg.optional_text("status").map(str::to_owned),
    };
    legs.iter().map(status).collect()
}

pub(crate) async fn book(session: &TradingSession, rfq: &Rfq) -> Result<Book> {
    let quotes = quotes(session, &rfq.id).await?;
    let bid = |source: &Value| {
        let price = source.amount("price")?;
        let size = source.amount("amount")?;
        let expires_at = source.time("expiresAt");
        let is_readable = expires_at.is_some() || source["expiresAt"].is_null();
        let id = source.optional_text("id")?.to_owned();
        let total = money::total(&price, &size).ok()?;
        (is_readable && source["status"] == "PENDING").then(|| Bid {
            id,
            price,
            size,
            total,
            expires_at,
            expiry_text: source.optional_text("expiresAt").map(str::to_owned),
            created_at: source.time("createdAt"),
            is_firm: true,
            thread: None,
        })
    };
    Ok(Book {
        seen: quotes.len(),
        bids: quotes.iter().filter_map(bid).collect(),
        threads: Vec::new(),
    })
}

pub(crate) async fn swap(session: &TradingSession, id: &str) -> Result<Swap> {
    match query(session, "GetTrade", json!({"id": id})).await? {
        Value::Null => Err(not_found("trade", id)),
        trade => with_legs(session, trade).await,
    }
}

pub(crate) async fn swaps(session: &TradingSession) -> Result<SwapList> {
    let mut trades = Vec::new();
    for page in 1..=MAX_PAGES {
        let found = query(session, "ListTrades", json!({"page": page, "pageSize": 100})).await?;
        let items = found.list("trades")?;
        trades.extend_from_slice(items);
        if items.is_empty()
            || found["total"].as_u64().is_some_and(|total| trades.len() as u64 >= total)
        {
            return Ok(with_all_legs(session, trades).await);
        }
    }
    let mut list = with_all_legs(session, trades).await;
    let too_long = format!("there are more than {MAX_PAGES} pages. list_my_trades goes further.");
    list.unreadable.push(UnreadableSwap::rest_of_list(&ToolError::invalid_state(too_long)));
    Ok(list)
}

async fn with_all_legs(session: &TradingSession, trades: Vec<Value>) -> SwapList {
    let read = |trade: Value| async move {
        with_legs(session, trade.clone()).await.map_err(|error| UnreadableSwap::new(&trade, &error))
    };
    let mut list = SwapList::default();
    let mut swaps = stream::iter(trades).map(read).buffered(4);
    while let Some(swap) = swaps.next().await {
        match swap {
            Ok(swap) => list.swaps.push(swap),
            Err(unreadable) => list.unreadable.push(unreadable),
        }
    }
    list
}

/// Reads a trade's legs and makes a swap of them.
async fn with_legs(session: &TradingSession, trade: Value) -> Result<Swap> {
    let id = trade.text("id")?.to_owned();
    let status = TradeStatus::named(trade.text("status")?);
    let is_complete = status == TradeStatus::Completed;
    let legs = if is_complete { Vec::new() } else { legs(session, &id).await? };
    let mut request = session.note::<String>(&format!("trade:{id}")).await?;
    let is_initiator = match (
        is_me(session, trade.optional_text("initiatorId")).await?,
        is_me(session, trade.optional_text("counterpartyId")).await?,
    ) {
        (Some(true), _) => Some(true),
        (_, Some(true)) => Some(false),
        _ => None,
    };
    let [mut base, mut quote] =
        [("baseToken", "baseAmount"), ("quoteToken", "quoteAmount")].map(|(token, amount)| Funds {
            amount: trade.amount(amount),
            ..funds_of(trade.optional_text(token).unwrap_or("?"))
        });
    if let Some(request) = &request
        && let Some([opened_base, opened_quote]) =
            session.note::<[Funds; 2]>(&format!("rfq:{request}")).await?
    {
        (base.chain, quote.chain) = (opened_base.chain, opened_quote.chain);
    }
    // Equal amounts identify the request, but prove nothing about its chains.
    if request.is_none() && is_initiator == Some(false) {
        request = session.note(&quoted_key(&base, &quote)).await?;
    }
    // A trade's side is its initiator's. Without one, neither amount can be given to a leg.
    let side = Side::deserialize(&trade["side"]).unwrap_or_else(|_| {
        (base.amount, quote.amount) = (None, None);
        Side::Sell
    });
    let Terms { give, get, .. } = Terms::new(side, base, quote, true);
    let hashlock = of_role(&legs, "INITIATOR")
        .and_then(|leg| leg.optional_text("hashlock"))
        .map(hash::normalize);
    let [long, short] = [(LegName::B, "INITIATOR", give), (LegName::A, "COUNTERPARTY", get)].map(
        |(name, role, funds)| match of_role(&legs, role) {
            Some(source) => leg(Leg::unfunded(name, funds), source, hashlock.as_deref()),
            None if is_complete => Leg { lock: LockState::Claimed, ..Leg::unfunded(name, funds) },
            None => Leg::unfunded(name, funds),
        },
    );
    // The backend may hold a preimage that nobody else has seen. Only a claim publishes it.
    let is_claimed = [&long, &short].iter().any(|leg| leg.lock == LockState::Claimed);
    let public_secret = legs
        .iter()
        .filter_map(|leg| leg.optional_text("preimage"))
        .map(hash::normalize)
        .find(|secret| is_claimed && Some(hash::hashlock_of(secret)) == hashlock);
    let (mine, theirs) = if is_initiator == Some(false) { (short, long) } else { (long, short) };
    let swap = Swap {
        deal: id.clone(),
        id,
        request,
        is_live: !status.is_final(),
        status,
        is_initiator,
        mine,
        theirs,
        takes_addresses: false,
        hashlock,
        public_secret,
        fee: None,
        taker_fee: None,
        deal_url: None,
        earlier_funding: None,
        is_secret_released: false,
        local: Default::default(),
        history: SwapHistory {
            initiator_id: trade.optional_text("initiatorId").map(str::to_owned),
            counterparty_id: trade.optional_text("counterpartyId").map(str::to_owned),
            created_at: trade.time("createdAt"),
            updated_at: None,
            taker_side: Side::deserialize(&trade["side"]).ok(),
        },
    };
    session.add_local_state(swap).await
}

/// The key of the note that names the request on which these amounts were quoted. A trade does not
/// name its request, so a maker finds it this way.
pub(crate) fn quoted_key(base: &Funds, quote: &Funds) -> String {
    let [base, quote] =
        [base, quote].map(|funds| format!("{} {}", funds.size().unwrap_or_default(), funds.token));
    format!("quoted:{base} for {quote}")
}

/// The leg of `role`. A role can have an invalidated record beside its real one, which is
/// preferred.
fn of_role<'a>(legs: &'a [Value], role: &str) -> Option<&'a Value> {
    let own = legs
        .iter()
        .filter(|leg| leg.optional_text("role").is_some_and(|own| own.eq_ignore_ascii_case(role)));
    own.max_by_key(|leg| leg["status"] != "INVALIDATED")
}

fn leg(blank: Leg, source: &Value, hashlock: Option<&str>) -> Leg {
    let is_short = source.optional_text("amount").is_some()
        && source.amount("amount").map(|held| held.value()) < blank.funds.size();
    let is_same_lock = source
        .optional_text("hashlock")
        .is_none_or(|own| Some(hash::normalize(own).as_str()) == hashlock);
    let deal_chain = blank.funds.known_chain().and_then(|chain| chain.evm_id);
    let is_same_chain = deal_chain.zip(source["chainId"].as_u64()).is_none_or(|(a, b)| a == b);
    let lock = match source.optional_text("status") {
        Some("WITHDRAWN") => LockState::Claimed,
        Some("REFUNDED") => LockState::Refunded,
        Some("UNDER_FUNDED") => LockState::Short,
        Some("ACTIVE" | "EXPIRED") if is_short => LockState::Short,
        Some("ACTIVE") if is_same_lock && is_same_chain => LockState::Funded,
        Some("PENDING") | None if source.optional_text("txHash").is_none() => LockState::Unfunded,
        _ => LockState::Unconfirmed,
    };
    let owned = |key| source.optional_text(key).map(sanitize);
    Leg {
        lock,
        timelock: source.time("timelock"),
        contract: owned("contractAddress"),
        payout_address: owned("receiver"),
        fund_tx: owned("txHash"),
        ..blank
    }
}
