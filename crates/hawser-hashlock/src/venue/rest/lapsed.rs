//! Finds the deals that can no longer cost anything, in few requests however many are asked about.

use std::collections::HashSet;

use jiff::SignedDuration;

use super::history::swaps;
use super::read::rfq_status;
use crate::Result;
use crate::api::rest::{Pages, get_one};
use crate::model::fields::Fields;
use crate::model::safety::before;
use crate::model::status::{RfqStatus, TradeStatus};
use crate::session::TradingSession;
use crate::venue::{Extent, SwapList};

/// The most requests that are read singly in one call.
const MAX_LOOKUPS: usize = 20;
/// How far the list of open requests is read to rule requests out.
const MAX_LISTED: usize = 499;
/// No deal counts for longer: a request lasts a week at most, and its swap a day more.
const MAX_AGE: SignedDuration = SignedDuration::from_hours(9 * 24);

pub(super) async fn lapsed(session: &TradingSession, requests: &[String]) -> Result<Vec<String>> {
    let recent = Extent::since(before(session.now().await?, MAX_AGE));
    let mut candidates: Vec<_> = requests.iter().collect();
    let mut closed = Vec::new();
    if candidates.len() > MAX_LOOKUPS {
        let mut pages = Pages::new(session, "/rfqs", "rfqs");
        let listed = pages.read_more_than(MAX_LISTED).await?;
        let open: HashSet<_> = listed.iter().filter_map(|rfq| rfq.optional_text("id")).collect();
        let swaps = swaps(session, recent).await?;
        candidates.retain(|request| !open.contains(request.as_str()) && is_free(&swaps, request));
        if !pages.has_more() {
            let public = quoted_in_public(session, &candidates).await?;
            candidates.retain(|request| !public.contains(*request));
            closed.extend(public);
        }
    }
    for request in candidates.into_iter().take(MAX_LOOKUPS) {
        // A request that cannot be read goes on counting.
        let status = get_one(session, "rfq", request).await.and_then(|it| rfq_status(&it["rfq"]));
        if matches!(status, Ok(RfqStatus::Cancelled | RfqStatus::Expired | RfqStatus::Accepted)) {
            closed.push(request.clone());
        }
    }
    if !closed.is_empty() {
        // Read after the requests, so that a swap agreed meanwhile is not missed.
        let swaps = swaps(session, recent).await?;
        closed.retain(|request| is_free(&swaps, request));
    }
    Ok(closed)
}

/// Those of `requests` that are known to be other people's and public. The list of open requests
/// holds such a one for as long as it is open.
async fn quoted_in_public(
    session: &TradingSession,
    requests: &[&String],
) -> Result<HashSet<String>> {
    let mut public = HashSet::new();
    for request in requests {
        if session.quoted_side(request).await?.is_some() {
            public.insert((*request).clone());
        }
    }
    for entry in session.quoted_requests(usize::MAX).await?.iter().filter(|entry| entry.is_private)
    {
        public.remove(&entry.rfq_id);
    }
    Ok(public)
}

/// Whether the user has no swap on `request`, or only one that expired unfunded.
fn is_free(list: &SwapList, request: &str) -> bool {
    // A swap that does not name its request, or cannot be read, could be this one's.
    let mut own =
        list.swaps.iter().filter(|swap| swap.request.as_deref().is_none_or(|id| id == request));
    list.unreadable.is_empty()
        && own.all(|swap| swap.status == TradeStatus::Expired && swap.mine.fund_tx.is_none())
}
