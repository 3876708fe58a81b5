//! Waiting for what another program does in its own time.

use std::time::Duration;

use hawser_core::{ErrorCode, ToolError};
use hawser_nodes::Poller;

/// How long a daemon gets for one step, unless the step says otherwise.
pub(crate) const USUAL_TIMEOUT: Duration = Duration::from_secs(45);

/// Paces a loop that looks until something is so.
///
/// Where no other program takes part, nothing can change between two looks. The wait is then over
/// at once, and the call stays in its transaction.
pub(crate) struct Wait(Option<Poller>);

impl Wait {
    pub(super) fn for_others(timeout: Duration) -> Self {
        Self(Some(Poller::seconds(timeout.as_secs())))
    }

    pub(super) fn for_nobody() -> Self {
        Self(None)
    }

    /// Sleeps until the next look is due, and says whether there is time for it.
    pub(crate) async fn tick(&self) -> bool {
        match &self.0 {
            Some(poller) => poller.tick().await,
            None => false,
        }
    }

    /// As [`tick`](Self::tick), with an error that says what is `still_missing`, a clause.
    pub(crate) async fn tick_or_timeout(&self, still_missing: &str) -> Result<(), ToolError> {
        match &self.0 {
            Some(poller) => poller.tick_or_timeout(still_missing).await,
            None => Err(ToolError::new(ErrorCode::Unavailable, format!("So far {still_missing}."))),
        }
    }
}
