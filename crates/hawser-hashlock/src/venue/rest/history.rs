//! Lists the user's swaps without reading the whole history each time.
//!
//! The API has one list, with no filter. After a first reading of a long one, an index on disk
//! names the swaps that are unfinished. Later lists read the newest page and those swaps alone.

use std::collections::HashSet;

use hawser_core::{ErrorCode, ToolError};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::swap::convert_swap;
use crate::api::rest::assets::assets;
use crate::api::rest::{PAGE_SIZE, Pages, get_one, user_id};
use crate::model::fields::Fields;
use crate::model::swap::{LockState, Swap};
use crate::session::TradingSession;
use crate::venue::{Extent, SwapList, UnreadableSwap};
use crate::{Result, files};

/// How long after its last timelock a swap with an empty escrow is still read again. A late funding
/// would have to be refunded.
const LATE_FUNDING: SignedDuration = SignedDuration::from_hours(7 * 24);

/// What the last complete list showed. This is the stored form of its file.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Index {
    /// The swap that came first.
    newest: String,
    total: usize,
    unfinished: Vec<String>,
}

/// What is left of a list once its first pages have been read.
struct Remainder {
    /// The unfinished swaps in it.
    unfinished: Vec<String>,
    finished: usize,
}

impl Index {
    /// What follows the swaps in `read`, if reading the rest by this index takes no more requests
    /// than paging on.
    fn remainder_after(&self, read: &[Value]) -> Option<Remainder> {
        let newer = read.iter().position(|swap| swap["id"] == self.newest)?;
        let left = (newer + self.total).checked_sub(read.len())?;
        let seen: HashSet<_> = read.iter().filter_map(|swap| swap.optional_text("id")).collect();
        let unfinished: Vec<_> =
            self.unfinished.iter().filter(|id| !seen.contains(id.as_str())).cloned().collect();
        let finished = left.checked_sub(unfinished.len())?;
        (left > 0 && unfinished.len() <= left.div_ceil(PAGE_SIZE))
            .then_some(Remainder { unfinished, finished })
    }
}

pub(super) async fn swaps(session: &TradingSession, extent: Extent) -> Result<SwapList> {
    let mut pages = Pages::new(session, "/swaps", "swaps");
    let mut sources = pages.next().await?.unwrap_or_default();
    // Without the account's id no swap can be read, and its failure is the whole list's.
    user_id(session).await?;
    let is_long = pages.has_more();
    let path = session.cache_file("swaps").await?;
    let index = if is_long { files::read_cache::<Index>(path.clone()).await } else { None };
    let mut list = SwapList::default();
    let mut is_complete = true;
    let has_time = || extent.has_time(session.real_time());
    while pages.has_more() && has_time() {
        if covers(&sources, extent)
            && let Some(rest) = index.as_ref().and_then(|index| index.remainder_after(&sources))
        {
            list.unread = rest.finished;
            for id in rest.unfinished.into_iter().take_while(|_| has_time()) {
                match get_one(session, "swap", &id).await {
                    Ok(found) => sources.push(found["swap"].clone()),
                    Err(error) => {
                        list.unreadable.push(UnreadableSwap::new(&json!({"id": id}), &error));
                    }
                }
            }
            break;
        }
        match pages.next().await {
            Ok(page) => sources.extend(page.unwrap_or_default()),
            Err(error) => {
                list.unreadable.push(UnreadableSwap::rest_of_list(&error));
                is_complete = false;
                break;
            }
        }
    }
    let assets = assets(session).await.unwrap_or_default();
    for source in sources.iter().take_while(|_| has_time()) {
        match convert_swap(session, &assets, source).await {
            Ok(swap) => list.swaps.push(swap),
            Err(error) => list.unreadable.push(UnreadableSwap::new(source, &error)),
        }
    }
    if !has_time() {
        let error = ToolError::new(ErrorCode::UpstreamRpcError, "Hashlock's list took too long.");
        list.unreadable.push(UnreadableSwap::rest_of_list(&error));
    } else if is_long
        && is_complete
        && let Some(updated) = index_of(&sources, &list, session.now().await?)
        && index.as_ref() != Some(&updated)
    {
        files::write_cache(path, updated).await;
    }
    Ok(list)
}

/// Whether the first swaps of the list hold all that `extent` asks for. The API does not promise an
/// order, so they must be seen to be newest first.
fn covers(read: &[Value], extent: Extent) -> bool {
    let times: Option<Vec<_>> = read.iter().map(|swap| swap.time("createdAt")).collect();
    times.is_some_and(|times| {
        times.len() >= extent.newest
            && times.is_sorted_by(|newer, older| newer >= older)
            && extent.since.is_none_or(|since| times.last().is_some_and(|last| *last < since))
    })
}

/// The index of a complete list. There is none if a swap has no id to read it by.
fn index_of(sources: &[Value], list: &SwapList, now: Timestamp) -> Option<Index> {
    let readable = list.swaps.iter().filter(|swap| !is_finished(swap, now));
    let unreadable = list.unreadable.iter().map(|swap| swap.id.clone());
    Some(Index {
        newest: sources.first()?.optional_text("id")?.to_owned(),
        total: list.swaps.len() + list.unreadable.len() + list.unread,
        unfinished: readable
            .map(|swap| Some(swap.id.clone()))
            .chain(unreadable)
            .collect::<Option<_>>()?,
    })
}

/// Whether the swap can never again need anything of the user.
fn is_finished(swap: &Swap, now: Timestamp) -> bool {
    let is_paid = swap.theirs.lock == LockState::Claimed;
    let is_long_over = swap
        .legs()
        .iter()
        .all(|leg| leg.timelock.is_some_and(|end| now.duration_since(end) > LATE_FUNDING));
    !swap.next_step(now).is_open()
        && (is_paid || swap.mine.lock == LockState::Refunded || is_long_over)
}
