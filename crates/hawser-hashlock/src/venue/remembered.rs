//! Adds the swaps that were funded here to a list from which the venue has left them out.

use super::{SwapList, UnreadableSwap};
use crate::Result;
use crate::model::VenueKind;
use crate::model::swap::LockState;
use crate::session::TradingSession;

/// Completes `listed`. If the venue gave no list, the remembered swaps stand in for it, and an
/// unreadable entry says why. With none of those either, the venue's failure is the result.
pub(super) async fn with_remembered(
    session: &TradingSession,
    listed: Result<SwapList>,
) -> Result<SwapList> {
    if session.venue() != VenueKind::V1 {
        return listed;
    }
    let (mut list, failure) = match listed {
        Ok(list) => (list, None),
        Err(error) => (SwapList::default(), Some(error)),
    };
    for id in session.unsettled_ids().await {
        if list.swaps.iter().any(|swap| swap.id == id) {
            continue;
        }
        let shown = if failure.is_none() { super::swap(session, &id).await.ok() } else { None };
        let swap = match shown {
            None => session.remembered_swap(&id).await,
            shown => shown,
        };
        list.swaps.extend(swap.filter(|swap| swap.mine.lock != LockState::Unfunded));
    }
    match failure {
        Some(error) if list.swaps.is_empty() => return Err(error),
        Some(error) => list.unreadable.push(UnreadableSwap {
            id: None,
            cause: format!("Only the swaps that were funded here are listed: {error}"),
            timelock: None,
        }),
        None => {}
    }
    Ok(list)
}
