//! The lists of `/v1`, with their filters and cursors.

use std::str::FromStr;

use serde::Deserialize;
use serde_json::{Value, json};

use super::assets::Asset;
use super::error::{Result, refusal};
use super::market::Market;
use super::requests::{Direction, Rfq};
use super::store::Numbered;

/// The paging arguments of a query. They come as text over HTTP, and as they are from paper's own
/// client.
#[derive(Deserialize)]
pub(super) struct Paging {
    limit: Option<Value>,
    cursor: Option<Value>,
    /// The cursor of `GET /events`.
    after: Option<Value>,
}

/// The filters of `GET /rfqs`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Filters {
    base_asset_id: Option<String>,
    quote_asset_id: Option<String>,
    direction: Option<Direction>,
    /// On either side.
    asset_id: Option<String>,
    /// On either side.
    chain: Option<String>,
    verified: Option<Value>,
    /// A part of either side's symbol, or its whole address.
    q: Option<String>,
    sort: Option<Sort>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Sort {
    New,
    Expiring,
}

/// Reads a number or a boolean of a query.
fn read<T: FromStr>(name: &str, value: Option<&Value>) -> Result<Option<T>> {
    let parse = |value: &Value| match value {
        Value::String(text) => text.parse(),
        other => other.to_string().parse(),
    };
    value.map(parse).transpose().map_err(|_| refusal(400, format_args!("invalid {name}")))
}

impl Paging {
    fn limit(&self, default: u32) -> Result<i64> {
        Ok(read("limit", self.limit.as_ref())?.unwrap_or(default).max(1).into())
    }

    /// One page of a list. `fetch` gives up to a number of rows that are numbered below a bound,
    /// the highest first.
    fn page<T>(
        &self,
        key: &str,
        fetch: impl FnOnce(i64, i64) -> Result<Vec<Numbered<T>>>,
        show: impl Fn(&T) -> Value,
    ) -> Result<Value> {
        let limit = self.limit(20)?;
        let before = read("cursor", self.cursor.as_ref())?.unwrap_or(i64::MAX);
        let mut rows = fetch(before, limit + 1)?;
        let has_more = rows.len() as i64 > limit;
        rows.truncate(limit as usize);
        let cursor = rows.last().filter(|_| has_more).map(|last| last.number.to_string());
        let items = Vec::from_iter(rows.iter().map(|found| show(&found.row)));
        Ok(json!({key: items, "nextCursor": cursor}))
    }
}

impl Filters {
    fn admit(&self, rfq: &Rfq, assets: [Asset; 2]) -> bool {
        let either = |wanted: &Option<String>, has: fn(Asset, &str) -> bool| {
            wanted.as_deref().is_none_or(|wanted| assets.iter().any(|asset| has(*asset, wanted)))
        };
        let is_named = |asset: Asset, text: &str| {
            asset.symbol.contains(&text.to_uppercase())
                || asset.address().is_some_and(|address| address.eq_ignore_ascii_case(text))
        };
        self.base_asset_id.as_ref().is_none_or(|id| *id == rfq.base_asset_id)
            && self.quote_asset_id.as_ref().is_none_or(|id| *id == rfq.quote_asset_id)
            && self.direction.is_none_or(|direction| direction == rfq.direction)
            && either(&self.asset_id, |asset, id| asset.id() == id)
            && either(&self.chain, |asset, chain| asset.chain_key() == chain)
            && either(&self.q, is_named)
    }
}

impl Market {
    /// The requests that the user can quote on. The user's own are not among them.
    pub(super) fn list_open_rfqs(&self, paging: &Paging, filters: &Filters) -> Result<Value> {
        let mut rfqs = self.store.traders_rfqs()?;
        // Every asset here is verified.
        let wants_verified = read("verified", filters.verified.as_ref())?.unwrap_or(true);
        rfqs.retain(|rfq| wants_verified && self.gives(rfq).is_ok_and(|it| filters.admit(rfq, it)));
        if filters.sort == Some(Sort::Expiring) {
            rfqs.sort_by_key(|rfq| rfq.expires_at);
        }
        let fetch = |before, limit| {
            let numbered =
                (1..).zip(rfqs).map(|(place, row): (i64, _)| Numbered { number: -place, row });
            Ok(numbered.filter(|found| found.number < before).take(limit as usize).collect())
        };
        paging.page("rfqs", fetch, |rfq| json!(rfq))
    }

    pub(super) fn list_own_rfqs(&self, paging: &Paging) -> Result<Value> {
        paging.page("rfqs", |before, limit| self.store.own_rfqs(before, limit), |rfq| json!(rfq))
    }

    pub(super) fn list_swaps(&self, paging: &Paging) -> Result<Value> {
        let fetch = |before, limit| self.store.swaps(before, limit);
        paging.page("swaps", fetch, |swap| swap.to_json(self.now))
    }

    /// The events after the cursor, or without one the newest.
    pub(super) fn list_events(&self, paging: &Paging) -> Result<Value> {
        let after = read("cursor", paging.after.as_ref())?;
        let found = self.store.events(after, paging.limit(100)?)?;
        let cursor = found.last().map(|last| last.number).or(after).unwrap_or(0);
        let events = found.iter().map(|Numbered { number, row }| {
            let mut event = json!(row);
            event["id"] = (*number).into();
            event
        });
        Ok(json!({"cursor": cursor.to_string(), "events": Value::from_iter(events)}))
    }
}
