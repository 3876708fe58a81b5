//! The pages of GraphQL's lists that tools pass on.

use serde::Serialize;
use serde_json::{Value, json};

use crate::Result;
use crate::api::graphql::query;
use crate::model::fields::{Fields, unreadable};
use crate::model::status::{RfqStatus, TradeStatus};
use crate::model::text::sanitize;
use crate::session::TradingSession;

/// One page of open requests, with the venue's own objects.
pub(crate) struct RfqPage {
    pub(crate) rfqs: Vec<Value>,
    pub(crate) total: u64,
    pub(crate) page: Option<Value>,
    pub(crate) page_size: Option<Value>,
}

fn variables(status: impl Serialize, page: u32, size: u32) -> Value {
    json!({"status": status, "page": page, "pageSize": size})
}

/// Joins two pages into one, since a request stays open after its first quote under another status.
pub(crate) async fn open_requests(
    session: &TradingSession,
    page: u32,
    size: u32,
) -> Result<RfqPage> {
    let active = query(session, "ListRFQs", variables(RfqStatus::Active, page, size)).await?;
    let quoted =
        query(session, "ListRFQs", variables(RfqStatus::QuotesReceived, page, size)).await?;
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
    rfqs.iter_mut().for_each(sanitize_rfq);
    Ok(RfqPage {
        rfqs,
        total,
        page: active.get("page").cloned(),
        page_size: active.get("pageSize").cloned(),
    })
}

/// Sanitizes the fields of a request that its opener chose.
fn sanitize_rfq(rfq: &mut Value) {
    for key in ["baseToken", "quoteToken", "amount"] {
        if let Some(Value::String(text)) = rfq.get_mut(key) {
            *text = sanitize(text);
        }
    }
}

/// One page of the user's trades, as the venue gives it.
pub(crate) async fn trade_page(
    session: &TradingSession,
    status: Option<TradeStatus>,
    page: u32,
    size: u32,
) -> Result<Value> {
    let found = query(session, "ListTrades", variables(status, page, size)).await?;
    if found.is_object() { Ok(found) } else { Err(unreadable("trades")) }
}
