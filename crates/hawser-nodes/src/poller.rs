//! Waiting for something that another program does in its own time.

use std::time::Duration;

use hawser_core::{ErrorCode, ToolError};
use tokio::time::Instant;

/// Paces a polling loop, often at first and then less and less, up to a timeout. The default
/// timeout is 45 seconds.
pub struct Poller {
    since: Instant,
    limit: Duration,
}

impl Default for Poller {
    fn default() -> Self {
        Self::seconds(45)
    }
}

impl Poller {
    /// A poller that times out `seconds` from now.
    pub fn seconds(seconds: u64) -> Self {
        Self { since: Instant::now(), limit: Duration::from_secs(seconds) }
    }

    /// Sleeps until the next poll is due. Gives `false`, at once, after the timeout.
    pub async fn tick(&self) -> bool {
        let waited = self.since.elapsed();
        if waited < self.limit {
            let pause = (waited / 16).clamp(Duration::from_millis(10), Duration::from_secs(1));
            tokio::time::sleep(pause).await;
        }
        waited < self.limit
    }

    /// As [`tick`](Self::tick), with an error that says what is `still_missing`.
    pub async fn tick_or_timeout(&self, still_missing: &str) -> Result<(), ToolError> {
        if self.tick().await {
            return Ok(());
        }
        let message = format!("After {} seconds, {still_missing}.", self.limit.as_secs());
        Err(ToolError::new(ErrorCode::Unavailable, message)
            .hint("get_node_events shows the end of a daemon's log."))
    }
}
