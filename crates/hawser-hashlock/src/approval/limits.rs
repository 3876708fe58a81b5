//! Counts deals against the limits, and stops counting those that have lapsed.

use std::collections::HashSet;

use hawser_core::guard::{Attempt, Deal};
use hawser_core::journal::Filter;
use serde_json::Value;

use crate::session::WriteSession;
use crate::{Result, venue};

impl WriteSession {
    /// Has the guard approve and record a deal. Lapsed deals are released first if they could
    /// refuse it, or would be shown to a person as still counting.
    pub(crate) async fn commit(&self, attempt: &Attempt, deal: Deal, memo: Value) -> Result<()> {
        if attempt.depends_on_earlier_deals(&deal).await? {
            self.release_lapsed(self.counted_requests().await?).await?;
        }
        attempt.committing(deal, memo).await
    }

    /// The requests on which the caller has a deal that counts, oldest first.
    async fn counted_requests(&self) -> Result<Vec<String>> {
        let mut held = self.guard.held(&self.call, &self.scope().await?).await?;
        held.sort_by_key(|record| record.at);
        let mut seen = HashSet::new();
        let requests = held.into_iter().filter_map(|record| record.hold?.deal);
        Ok(requests.filter(|request| seen.insert(request.clone())).collect())
    }

    /// Stops counting the deal on `request`, if it counts and can no longer cost anything.
    pub(crate) async fn release_if_lapsed(&self, request: &str) -> Result<()> {
        match self.holds_on(request).await?.contains(&HoldState::Counted) {
            true => self.release_lapsed(vec![request.to_owned()]).await,
            false => Ok(()),
        }
    }

    async fn release_lapsed(&self, requests: Vec<String>) -> Result<()> {
        if requests.is_empty() {
            return Ok(());
        }
        // A deal that cannot be looked up goes on counting.
        let lapsed = venue::lapsed(self, &requests).await.unwrap_or_default();
        self.guard.release(&self.scope().await?, lapsed).await
    }

    /// Whether the deal on `request` has been released. The venue can reopen a request that had
    /// closed, so a swap may come of it all the same.
    pub(crate) async fn was_released(&self, request: &str) -> Result<bool> {
        Ok(self.holds_on(request).await?.contains(&HoldState::Released))
    }

    /// The state of each of the caller's writes on `request`.
    async fn holds_on(&self, request: &str) -> Result<Vec<HoldState>> {
        let within = Filter::within(self.call.caller(), &self.scope().await?);
        let records = self.guard.journal().log(Filter { deal: Some(request.to_owned()), ..within });
        let holds = records.await?.into_iter().filter_map(|record| record.hold);
        Ok(holds
            .map(|hold| if hold.is_released { HoldState::Released } else { HoldState::Counted })
            .collect())
    }
}

#[derive(PartialEq, Eq)]
enum HoldState {
    Counted,
    Released,
}
