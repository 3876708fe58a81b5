//! Listing pairs, requests, trades and what each swap needs next.

use std::collections::BTreeMap;

use hawser_core::{About, Amount, Effect, Id, JsonObject, NoArguments, Reach, ToolError};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::results::{SwapView, VenueObject};
use crate::api::rest::assets::assets;
use crate::api::{graphql, rest};
use crate::model::chain::TOKENS;
use crate::model::deal::Side;
use crate::model::fields::{Fields, unreadable};
use crate::model::money;
use crate::model::status::TradeStatus;
use crate::model::swap::{LegName, Swap};
use crate::model::text::sanitize;
use crate::session::TradingSession;
use crate::venue::rest::RfqView;
use crate::{Result, VenueKind, paper, venue};

const DEFAULT_PAGE_SIZE: u32 = 20;

pub(super) const LIST_SUPPORTED_PAIRS: About = About {
    name: "list_supported_pairs",
    toolset: "rfq",
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the tokens that can be traded, each as SYMBOL/chain. A request pairs two \
                  of them.",
};

/// What can be traded.
#[derive(Serialize, JsonSchema)]
pub(super) struct Pairs {
    /// Each token, as SYMBOL/chain.
    pairs: Vec<String>,
    /// On paper: the fixed price of each token, in dollars.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    reference_prices_usd: Option<JsonObject>,
}

pub(super) async fn list_supported_pairs(session: TradingSession, _: NoArguments) -> Result<Pairs> {
    let pairs = if session.is_graphql() {
        TOKENS.iter().map(|token| format!("{}/{}", token.symbol, token.chain)).collect()
    } else {
        let assets = assets(&session).await?;
        let verified = assets.iter().filter(|asset| asset.is_verified && asset.is_enabled);
        verified.map(|asset| format!("{}/{}", asset.symbol, asset.chain)).collect()
    };
    let reference_prices_usd = (session.venue() == VenueKind::Paper).then(paper::reference_prices);
    Ok(Pairs { pairs, reference_prices_usd })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Paging {
    /// From 1, the default.
    #[schemars(range(min = 1))]
    page: Option<u32>,
    /// Default 20.
    #[schemars(range(min = 1, max = 100))]
    page_size: Option<u32>,
}

impl Paging {
    fn number(&self) -> u32 {
        self.page.unwrap_or(1)
    }

    fn size(&self) -> u32 {
        self.page_size.unwrap_or(DEFAULT_PAGE_SIZE)
    }

    /// How many items come before the page.
    fn skipped(&self) -> usize {
        (self.number() as usize - 1).saturating_mul(self.size() as usize)
    }

    /// The items of `all` that are on the page.
    fn select<'a, T>(&self, all: &'a [T]) -> impl Iterator<Item = &'a T> + use<'a, T> {
        all.iter().skip(self.skipped()).take(self.size() as usize)
    }

    /// GraphQL's variables for this page of the objects in `status`.
    fn variables(&self, status: impl Serialize) -> Value {
        json!({"status": status, "page": self.number(), "pageSize": self.size()})
    }
}

pub(super) const LIST_OPEN_RFQS: About = About {
    name: "list_open_rfqs",
    toolset: "rfq",
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the requests that a maker can quote on now.",
};

/// One page of open requests.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
#[serde(rename_all_fields = "camelCase")]
pub(super) enum OpenRfqs {
    /// On GraphQL.
    Graphql {
        /// The venue's own requests. Hawser changes only their tokens and amount, in which it
        /// puts `?` for spaces and punctuation.
        rfqs: Vec<VenueObject>,
        /// How many are open.
        total: u64,
        /// The page's number, as the venue gives it.
        #[serde(skip_serializing_if = "Option::is_none")]
        page: Option<Value>,
        /// The page's size, as the venue gives it.
        #[serde(skip_serializing_if = "Option::is_none")]
        page_size: Option<Value>,
    },
    /// On /v1 and on paper.
    Rest {
        /// The requests.
        rfqs: Vec<RfqView>,
        /// How many are open. Null while hasMore is true.
        total: Option<usize>,
        /// Whether there is a further page.
        has_more: bool,
        /// The page's number.
        page: u32,
        /// The most that a page holds.
        page_size: u32,
    },
}

pub(super) async fn list_open_rfqs(session: TradingSession, paging: Paging) -> Result<OpenRfqs> {
    if session.is_graphql() {
        return open_rfqs_on_graphql(&session, &paging).await;
    }
    let end = paging.skipped().saturating_add(paging.size() as usize);
    let found = rest::pages(&session, "/rfqs", "rfqs", end).await?;
    let assets = assets(&session).await?;
    let has_more = found.len() > end;
    Ok(OpenRfqs::Rest {
        rfqs: paging.select(&found).map(|rfq| RfqView::new(&assets, rfq)).collect::<Result<_>>()?,
        total: (!has_more).then_some(found.len()),
        has_more,
        page: paging.number(),
        page_size: paging.size(),
    })
}

/// Joins two pages into one, since a request stays open after its first quote under another status.
async fn open_rfqs_on_graphql(session: &TradingSession, paging: &Paging) -> Result<OpenRfqs> {
    let page = |status: &str| graphql::query(session, "ListRFQs", paging.variables(status));
    let active = page("ACTIVE").await?;
    let quoted = page("QUOTES_RECEIVED").await?;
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
    Ok(OpenRfqs::Graphql {
        rfqs: rfqs.into_iter().map(sanitize_rfq).collect(),
        total,
        page: active.get("page").cloned(),
        page_size: active.get("pageSize").cloned(),
    })
}

/// Sanitizes the fields of GraphQL's request that its opener chose.
fn sanitize_rfq(mut rfq: Value) -> VenueObject {
    for key in ["baseToken", "quoteToken", "amount"] {
        if let Some(Value::String(text)) = rfq.get_mut(key) {
            *text = sanitize(text);
        }
    }
    rfq.into()
}

pub(super) const LIST_MY_TRADES: About = About {
    name: "list_my_trades",
    toolset: "swap",
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the user's trades with their amounts, price and status.",
};

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListMyTrades {
    /// Only trades in this state.
    status: Option<TradeStatus>,
    #[serde(flatten)]
    paging: Paging,
}

/// One page of the user's trades.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Trades {
    /// On GraphQL: the venue's own page, passed on as it is, with trades and total.
    Graphql(VenueObject),
    /// On /v1 and on paper.
    Rest {
        /// The trades.
        trades: Vec<TradeView>,
        /// How many match, on all pages.
        total: usize,
    },
}

/// A swap with the fields that GraphQL gives a trade.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct TradeView {
    /// The swap's id.
    id: String,
    /// Who locks first, as the venue gives it.
    initiator_id: Value,
    /// Who locks second, as the venue gives it.
    counterparty_id: Value,
    /// The token that was bought or sold.
    base_token: String,
    /// The token it was priced in.
    quote_token: String,
    /// What the taker did with the base token.
    side: Side,
    /// How much of the base token, where it can be read.
    base_amount: Option<Amount>,
    /// How much of the quote token, where it can be read.
    quote_amount: Option<Amount>,
    /// Quote tokens for one base token, rounded.
    price: Option<Amount>,
    /// One of the statuses that this tool takes, or an unknown one of the venue's.
    status: String,
    /// When it was agreed, as the venue gives it.
    created_at: Value,
}

pub(super) async fn list_my_trades(session: TradingSession, input: ListMyTrades) -> Result<Trades> {
    let status = json!(input.status);
    if session.is_graphql() {
        return match graphql::query(&session, "ListTrades", input.paging.variables(status)).await? {
            page @ Value::Object(_) => Ok(Trades::Graphql(page.into())),
            _ => Err(unreadable("trades")),
        };
    }
    let mut swaps = venue::rest::swaps(&session).await?;
    swaps.retain(|swap| input.status.as_ref().is_none_or(|status| *status == swap.status));
    let mut trades = Vec::new();
    for swap in input.paging.select(&swaps) {
        trades.push(trade_view(&session, swap).await);
    }
    Ok(Trades::Rest { trades, total: swaps.len() })
}

/// Shows a swap as a trade. Only its request says which asset is the base, so where that cannot
/// be read, the taker's is taken for it.
async fn trade_view(session: &TradingSession, swap: &Swap) -> TradeView {
    let side = match &swap.request {
        Some(request) => venue::rfq(session, request).await.map_or(Side::Sell, |rfq| rfq.side),
        None => Side::Sell,
    };
    let is_base_mine = (side == Side::Sell) == (swap.mine.name == LegName::B);
    let legs = if is_base_mine { [&swap.mine, &swap.theirs] } else { [&swap.theirs, &swap.mine] };
    let [base, quote] = legs.map(|leg| leg.funds.clone());
    let amounts = quote.amount.as_ref().zip(base.amount.as_ref());
    TradeView {
        id: swap.id.clone(),
        initiator_id: json!(swap.history.initiator_id),
        counterparty_id: json!(swap.history.counterparty_id),
        price: amounts.and_then(|(total, size)| money::unit_price(total, size)),
        base_token: base.token,
        quote_token: quote.token,
        side,
        base_amount: base.amount,
        quote_amount: quote.amount,
        status: swap.status.to_string(),
        created_at: json!(swap.history.created_at),
    }
}

pub(super) const LIST_SWAPS: About = About {
    name: "list_swaps",
    toolset: "swap",
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the user's swaps, the most urgent first, each with its next action and \
                  deadline. Call it first in a new chat, and after any pause.",
};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Cursor {
    /// How many. Default 20.
    #[schemars(range(min = 1, max = 100))]
    pub(super) limit: Option<u32>,
    /// The nextCursor of the page before.
    pub(super) cursor: Option<Id>,
}

/// One page of the user's swaps.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SwapPage {
    /// The swaps, the most urgent first.
    swaps: Vec<SwapView>,
    /// How many still need something, on all pages.
    open: usize,
    /// How many there are, on all pages.
    total: usize,
    /// The cursor of the next page. Null on the last.
    next_cursor: Option<String>,
    /// The time by which the deadlines were judged. RFC 3339.
    #[schemars(with = "String")]
    now: Timestamp,
}

pub(super) async fn list_swaps(session: TradingSession, input: Cursor) -> Result<SwapPage> {
    let skipped: usize = input
        .cursor
        .as_deref()
        .unwrap_or("0")
        .parse()
        .map_err(|_| ToolError::validation("'cursor' is not a nextCursor of list_swaps."))?;
    let size = input.limit.unwrap_or(DEFAULT_PAGE_SIZE) as usize;
    let swaps = venue::swaps_by_urgency(&session).await?;
    let total = swaps.len();
    let open = swaps.iter().filter(|(_, next)| next.is_open()).count();
    let page = swaps.into_iter().skip(skipped).take(size);
    let end = skipped.saturating_add(size);
    Ok(SwapPage {
        swaps: page.map(|(swap, next)| SwapView::new(swap, next)).collect(),
        open,
        total,
        next_cursor: (end < total).then(|| end.to_string()),
        now: session.now().await?,
    })
}
