//! Lists and single reads of the requests and threads on `/v1`, as the tools show them.

use std::collections::BTreeSet;

use hawser_core::{ToolError, suggest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::encode::direction;
use super::views::RfqView;
use crate::Result;
use crate::api::rest::assets::{Asset, assets, check_network};
use crate::api::rest::{Pages, get, get_one};
use crate::model::chain::Chain;
use crate::model::deal::Side;
use crate::model::fields::Fields;
use crate::model::single;
use crate::session::TradingSession;

/// The order of the open requests.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RfqOrder {
    New,
    Expiring,
}

/// Which open requests to list. A token is a verified symbol, or an address or id.
#[derive(Default)]
pub(crate) struct RfqFilter<'a> {
    pub(crate) base_token: Option<&'a str>,
    pub(crate) quote_token: Option<&'a str>,
    /// The start of either token's symbol, or its address.
    pub(crate) search: Option<&'a str>,
    /// The requester's.
    pub(crate) side: Option<Side>,
    /// Either token's.
    pub(crate) chain: Option<Chain>,
    pub(crate) only_verified: bool,
    pub(crate) order: Option<RfqOrder>,
}

/// Some requests, and how many among them could not be read.
#[derive(Default)]
pub(crate) struct RfqList {
    pub(crate) rfqs: Vec<RfqView>,
    pub(crate) unreadable: usize,
}

impl RfqList {
    fn add(&mut self, assets: &[Asset], source: &Value) {
        match RfqView::new(assets, source) {
            Ok(rfq) => self.rfqs.push(rfq),
            Err(_) => self.unreadable += 1,
        }
    }
}

/// The open requests that match, until there are more than `enough`. The venue is given as much of
/// the filter as it takes, and all of it is applied here.
pub(crate) async fn open_requests(
    session: &TradingSession,
    filter: &RfqFilter<'_>,
    enough: usize,
) -> Result<RfqList> {
    filter.chain.map_or(Ok(()), |chain| check_network(session, chain))?;
    let assets = assets(session).await?;
    let named = |token: Option<&str>| token.map(|token| assets_named(&assets, token)).transpose();
    let bases = named(filter.base_token)?;
    let quotes = named(filter.quote_token)?;
    let only_id = |named: &Option<Vec<&Asset>>| Some(single(named.as_ref()?)?.id.clone());
    let query = json!({
        "baseAssetId": only_id(&bases),
        "quoteAssetId": only_id(&quotes),
        "direction": filter.side.map(direction),
        "chain": filter.chain.map(|chain| chain.key_on(session.settings().network())),
        "verified": filter.only_verified.then_some("true"),
        "q": filter.search,
        "sort": filter.order,
    });
    let is_among = |named: &Option<Vec<&Asset>>, id: &Value| {
        named.as_ref().is_none_or(|named| named.iter().any(|asset| *id == asset.id))
    };
    let matches = |rfq: &&Value| {
        let ids = [&rfq["baseAssetId"], &rfq["quoteAssetId"]];
        let pair = ids.map(|id| assets.iter().find(|asset| *id == asset.id));
        let either = |test: &dyn Fn(&Asset) -> bool| pair.into_iter().flatten().any(test);
        is_among(&bases, ids[0])
            && is_among(&quotes, ids[1])
            && filter.side.is_none_or(|side| rfq["direction"] == direction(side))
            && filter.chain.is_none_or(|chain| either(&|asset| asset.chain == chain.name))
            && filter.search.is_none_or(|text| either(&|asset| asset.matches_search(text)))
            && (!filter.only_verified || pair.iter().all(|it| it.is_some_and(|it| it.is_verified)))
    };
    let mut list = RfqList::default();
    let mut pages = Pages::new(session, "/rfqs", "rfqs").filtered(query);
    while list.rfqs.len() <= enough
        && let Some(page) = pages.next().await?
    {
        page.iter().filter(matches).for_each(|source| list.add(&assets, source));
    }
    Ok(list)
}

/// The assets that `token` names on any chain, or on the one that follows a `/`.
fn assets_named<'a>(assets: &'a [Asset], token: &str) -> Result<Vec<&'a Asset>> {
    let (name, chain) = Chain::split_token(token, None)?;
    let is_meant = |asset: &&Asset| {
        asset.is_named(name) && chain.is_none_or(|chain| chain.name == asset.chain)
    };
    let named: Vec<_> = assets.iter().filter(is_meant).collect();
    if named.is_empty() {
        let verified = assets.iter().filter(|asset| asset.is_verified);
        let known: BTreeSet<_> = verified.map(|asset| asset.symbol.as_str()).collect();
        return Err(ToolError::validation(suggest::unknown("token", token, known)));
    }
    Ok(named)
}

/// One page of the user's own requests, and the cursor of the next.
pub(crate) async fn own_requests(
    session: &TradingSession,
    limit: Option<u32>,
    cursor: Option<&str>,
) -> Result<(RfqList, Option<String>)> {
    let page = get(session, "/rfqs/mine", json!({"limit": limit, "cursor": cursor})).await?;
    let assets = assets(session).await?;
    let mut list = RfqList::default();
    page.list("rfqs")?.iter().for_each(|source| list.add(&assets, source));
    Ok((list, page.optional_text("nextCursor").map(str::to_owned)))
}

pub(crate) async fn rfq_view(session: &TradingSession, id: &str) -> Result<RfqView> {
    let found = get_one(session, "rfq", id).await?;
    RfqView::new(&assets(session).await?, &found["rfq"])
}
