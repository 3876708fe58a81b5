//! Finds which of a swap's two assets is the base. Only its request says, and the API gives
//! requests one by one, so every cheaper source is tried first.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::read::side;
use crate::api::rest::{Pages, get_one};
use crate::model::VenueKind;
use crate::model::deal::{Funds, Side};
use crate::model::fields::Fields;
use crate::model::swap::{LegName, Swap};
use crate::session::TradingSession;
use crate::{Result, files};

/// The taker's side of each request, by its id. This is the stored form of the cache.
type Sides = BTreeMap<String, Side>;

/// Sets `history.taker_side` on as many of `swaps` as `max_reads` requests allow. What the venue
/// says is kept on disk, so that a later call gets further.
pub(super) async fn add_taker_sides(
    session: &TradingSession,
    swaps: &mut [Swap],
    max_reads: usize,
) -> Result<()> {
    for swap in swaps.iter_mut() {
        swap.history.taker_side = noted_side(session, swap).await?;
    }
    let unknown: Vec<_> = swaps.iter_mut().filter(|it| it.history.taker_side.is_none()).collect();
    if unknown.is_empty() {
        return Ok(());
    }
    let path = session.cache_file("sides").await?;
    let mut sides: Sides = files::read_cache(path.clone()).await.unwrap_or_default();
    let known_before = sides.len();
    let missing = |leg: LegName| -> BTreeSet<String> {
        let own = unknown.iter().filter(|swap| swap.mine.name == leg);
        own.filter_map(|swap| swap.request.clone()).filter(|id| !sides.contains_key(id)).collect()
    };
    let opened = missing(LegName::B);
    let quoted = missing(LegName::A);
    // The paper market has no rate limit.
    let max_reads = if session.venue() == VenueKind::Paper { usize::MAX } else { max_reads };
    if let Err(error) = read_sides(session, &mut sides, opened, quoted, max_reads).await {
        tracing::debug!(%error, "the base tokens of some trades are not known");
    }
    for swap in unknown {
        swap.history.taker_side = swap.request.as_ref().and_then(|id| sides.get(id)).copied();
    }
    if sides.len() > known_before {
        files::write_cache(path, sides).await;
    }
    Ok(())
}

/// The taker's side, if the request was opened or quoted on through Hawser.
async fn noted_side(session: &TradingSession, swap: &Swap) -> Result<Option<Side>> {
    let Some(request) = &swap.request else { return Ok(None) };
    if swap.mine.name == LegName::A {
        return session.quoted_side(request).await;
    }
    let pair = session.note::<[Funds; 2]>(&format!("rfq:{request}")).await?;
    let gives_base = |[base, _]: [Funds; 2]| base.asset == swap.mine.funds.asset;
    Ok(pair.map(|pair| if gives_base(pair) { Side::Sell } else { Side::Buy }))
}

/// Reads the requests that the user `opened` from their list, and the rest singly.
async fn read_sides(
    session: &TradingSession,
    sides: &mut Sides,
    mut opened: BTreeSet<String>,
    quoted: BTreeSet<String>,
    mut reads_left: usize,
) -> Result<()> {
    let mut pages = Pages::new(session, "/rfqs/mine", "rfqs");
    // Paging stops once it has cost as much as reading what is still missing.
    let mut pages_read = 0;
    while pages_read + 1 < opened.len()
        && reads_left > 0
        && let Some(page) = pages.next().await?
    {
        pages_read += 1;
        reads_left -= 1;
        let read = |rfq: &Value| Some((rfq.optional_text("id")?.to_owned(), side(rfq).ok()?));
        sides.extend(page.iter().filter_map(read));
        opened.retain(|id| !sides.contains_key(id));
    }
    for id in opened.into_iter().chain(quoted).take(reads_left) {
        match get_one(session, "rfq", &id).await.and_then(|found| side(&found["rfq"])) {
            Ok(side) => drop(sides.insert(id, side)),
            // The others would fail in the same way.
            Err(error) if error.is_retryable => return Err(error),
            Err(_) => {}
        }
    }
    Ok(())
}
