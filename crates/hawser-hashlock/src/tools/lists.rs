//! Listing pairs, requests, trades and what each swap needs next.

use hawser_core::{Effect, Id, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{List, Nothing};
use crate::chain::TOKENS;
use crate::deal::Side;
use crate::desk::Desk;
use crate::fields::{Fields, plain};
use crate::swap::Swap;
use crate::{Result, Venue, graphql, money, paper, rest};

const USUAL_PAGE: u32 = 20;

pub(super) fn tools(list: &mut List) {
    list.set("rfq").add(
        "list_supported_pairs",
        Effect::Read,
        list_supported_pairs,
        "Lists the tokens that can be traded, each as SYMBOL/chain. A request pairs two of them.",
    );
    list.add(
        "list_open_rfqs",
        Effect::Read,
        list_open_rfqs,
        "Lists the requests that a maker can quote on now.",
    );
    list.set("swap").add("list_swaps", Effect::Read, list_swaps,
        "Lists the user's swaps, the most urgent first, each with its next action and deadline. Call it first in a new chat, and after any pause.");
    list.add(
        "list_my_trades",
        Effect::Read,
        list_my_trades,
        "Lists the user's trades with their amounts, price and status.",
    );
}

async fn list_supported_pairs(desk: Desk, _: Nothing) -> Result<Value> {
    if desk.is_graphql() {
        return Ok(json!({"pairs": TOKENS.map(|(symbol, chain, _)| format!("{symbol}/{chain}"))}));
    }
    let assets = rest::assets(&desk).await?;
    let verified = assets.iter().filter(|asset| asset.is_verified && asset.is_enabled);
    let pairs: Vec<_> = verified.map(|asset| format!("{}/{}", asset.symbol, asset.chain)).collect();
    let prices = (desk.venue() == Venue::Paper).then(paper::reference_prices);
    Ok(json!({"pairs": pairs, "reference_prices_usd": prices}).present())
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Paging {
    /// From 1, the default.
    #[schemars(range(min = 1))]
    page: Option<u32>,
    /// Default 20.
    #[schemars(range(min = 1, max = 100))]
    page_size: Option<u32>,
}

impl Paging {
    fn variables(&self) -> Value {
        json!({"page": self.page.unwrap_or(1), "pageSize": self.page_size.unwrap_or(USUAL_PAGE)})
    }

    /// How many items come before the page, and how many are on it.
    fn window(&self) -> (usize, usize) {
        let size = self.page_size.unwrap_or(USUAL_PAGE) as usize;
        ((self.page.unwrap_or(1) as usize - 1).saturating_mul(size), size)
    }
}

async fn list_open_rfqs(desk: Desk, paging: Paging) -> Result<Value> {
    if desk.is_graphql() {
        return open_on_graphql(&desk, &paging).await;
    }
    let (skipped, size) = paging.window();
    let end = skipped.saturating_add(size);
    let (found, assets) =
        (rest::pages(&desk, "/rfqs", "rfqs", end).await?, rest::assets(&desk).await?);
    let rfqs = found
        .iter()
        .skip(skipped)
        .take(size)
        .map(|rfq| rest::rfq_view(&assets, rfq))
        .collect::<Result<Vec<_>>>()?;
    let has_more = found.len() > end;
    Ok(json!({"rfqs": rfqs, "total": (!has_more).then_some(found.len()), "hasMore": has_more})
        .with(paging.variables()))
}

/// A request stays open after its first quote, under another status. A page holds both kinds.
async fn open_on_graphql(desk: &Desk, paging: &Paging) -> Result<Value> {
    let page = |status: &str| {
        graphql::query(desk, "ListRFQs", json!({"status": status}).with(paging.variables()))
    };
    let (active, quoted) = (page("ACTIVE").await?, page("QUOTES_RECEIVED").await?);
    let mut rfqs = active.list("rfqs")?.to_vec();
    let mut total = [&active, &quoted]
        .iter()
        .filter_map(|page| page["total"].as_u64())
        .fold(0, u64::saturating_add);
    for rfq in quoted.list("rfqs")? {
        if rfqs.iter().any(|known| known["id"] == rfq["id"]) {
            total = total.saturating_sub(1);
        } else {
            rfqs.push(rfq.clone());
        }
    }
    // Whoever opened a request chose these.
    for rfq in &mut rfqs {
        for key in ["baseToken", "quoteToken", "amount"] {
            if let Some(Value::String(text)) = rfq.get_mut(key) {
                *text = plain(text);
            }
        }
    }
    Ok(active.with(json!({"rfqs": rfqs, "total": total})))
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum TradeStatus {
    Proposed,
    Accepted,
    Funding,
    Funded,
    InitiatorLocked,
    BothLocked,
    Executing,
    Settling,
    Completed,
    Refunded,
    Failed,
    Cancelled,
    Expired,
}

#[derive(Deserialize, JsonSchema)]
struct ListMyTrades {
    /// Only trades in this state.
    status: Option<TradeStatus>,
    #[serde(flatten)]
    paging: Paging,
}

async fn list_my_trades(desk: Desk, input: ListMyTrades) -> Result<Value> {
    let status = json!(input.status);
    if desk.is_graphql() {
        return graphql::query(
            &desk,
            "ListTrades",
            json!({"status": status}).with(input.paging.variables()),
        )
        .await;
    }
    let mut swaps = rest::swaps(&desk).await?;
    swaps.retain(|swap| status.is_null() || status == swap.status);
    let (skipped, size) = input.paging.window();
    let mut trades = Vec::new();
    for swap in swaps.iter().skip(skipped).take(size) {
        trades.push(trade_view(&desk, swap).await);
    }
    Ok(json!({"trades": trades, "total": swaps.len()}))
}

/// A swap does not say which asset is the base. Where its request is gone, the taker's is.
async fn trade_view(desk: &Desk, swap: &Swap) -> Value {
    let side = match &swap.request {
        Some(request) => desk.rfq(request).await.map_or(Side::Sell, |rfq| rfq.side),
        None => Side::Sell,
    };
    let is_base_mine = (side == Side::Sell) == (swap.mine.name == "b");
    let (base, quote) = if is_base_mine {
        (&swap.mine.part, &swap.theirs.part)
    } else {
        (&swap.theirs.part, &swap.mine.part)
    };
    let source = &swap.source;
    let other = if source["initiatorUserId"] == source["makerId"] { "takerId" } else { "makerId" };
    json!({
        "id": swap.id, "initiatorId": source["initiatorUserId"], "counterpartyId": source[other],
        "baseToken": base.token, "quoteToken": quote.token, "side": side, "baseAmount": base.amount, "quoteAmount": quote.amount,
        "price": quote.amount.as_ref().zip(base.amount.as_ref()).and_then(|(total, size)| money::unit_price(total, size)),
        "status": swap.status, "createdAt": source["createdAt"],
    })
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Cursor {
    /// How many. Default 20.
    #[schemars(range(min = 1, max = 100))]
    pub(super) limit: Option<u32>,
    /// The nextCursor of the page before.
    pub(super) cursor: Option<Id>,
}

async fn list_swaps(desk: Desk, input: Cursor) -> Result<Value> {
    let skipped: usize = input
        .cursor
        .as_deref()
        .unwrap_or("0")
        .parse()
        .map_err(|_| ToolError::validation("'cursor' is not a nextCursor of list_swaps."))?;
    let size = input.limit.unwrap_or(USUAL_PAGE) as usize;
    let swaps = desk.swaps_by_urgency().await?;
    let page: Vec<_> =
        swaps.iter().skip(skipped).take(size).map(|(swap, next)| swap.view(next)).collect();
    let end = skipped.saturating_add(size);
    Ok(json!({
        "swaps": page, "open": swaps.iter().filter(|(_, next)| next.is_open()).count(), "total": swaps.len(),
        "nextCursor": (end < swaps.len()).then(|| end.to_string()), "now": desk.now().await?,
    }))
}
