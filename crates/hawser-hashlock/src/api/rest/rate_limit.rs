//! Keeps every process that shares a home inside the account's rate limit.
//!
//! Each answer of `/v1` says how many requests are left in the current window. That count is kept
//! in a file and lowered before each request. Ordinary calls leave a fifth of the window unused, so
//! that a claim or a refund finds room. The file is only advice: if it cannot be used, requests go
//! out, and the venue's own 429 is the limit.

use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::time::Duration;

use hawser_core::environment::{create_private_folder, private_file};
use hawser_core::http::{Response, StatusCode};
use hawser_core::{ErrorCode, ToolError};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::api::Client;

const FORMAT: u32 = 1;
const WINDOW: SignedDuration = SignedDuration::from_secs(60);
/// One in this many requests of a window is kept for claims and refunds.
const RESERVED_SHARE: u32 = 5;
/// The longest that an ordinary call waits for room. Clients give up on a call after a minute.
const MAX_WAIT: Duration = Duration::from_secs(25);
/// Answers give the window's end in whole seconds, so two ends this close are of one window.
const ROUNDING: SignedDuration = SignedDuration::from_secs(2);

/// How a call shares the rate limit.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Priority {
    /// It leaves the reserve alone, and fails if it would have to wait long.
    #[default]
    Ordinary,
    /// It leaves the reserve alone, and waits for as long as that takes.
    Background,
    /// It is never held back.
    Urgent,
}

/// What is left of the current window. This is the stored form of the file.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Budget {
    format: u32,
    /// The requests in a window, or 0 if the venue has not said.
    limit: u32,
    remaining: u32,
    resets_at: Timestamp,
}

impl Budget {
    /// Counts one request, or gives the time until there is room for it.
    fn take(&mut self, priority: Priority, now: Timestamp) -> Option<Duration> {
        let left = self.resets_at.duration_since(now);
        // An end that is further off than a window means that the clock was set back.
        if !left.is_positive() || left > WINDOW + ROUNDING {
            if self.limit == 0 {
                return None;
            }
            self.remaining = self.limit;
            self.resets_at = now.checked_add(WINDOW).unwrap_or(now);
        } else if priority != Priority::Urgent && self.remaining <= self.limit / RESERVED_SHARE {
            return Some(left.unsigned_abs());
        }
        self.remaining = self.remaining.saturating_sub(1);
        None
    }

    /// Takes in what an answer has said. Requests that are still on their way are not in its count,
    /// so within one window the lower count stands.
    fn merge(&mut self, told: Self) {
        let is_same_window = told.resets_at.duration_since(self.resets_at).abs() <= ROUNDING;
        *self = Self {
            format: FORMAT,
            limit: if told.limit == 0 { self.limit } else { told.limit },
            remaining: match is_same_window {
                true => told.remaining.min(self.remaining),
                false => told.remaining,
            },
            resets_at: told.resets_at,
        };
    }

    /// What an answer says of the budget, if anything.
    fn of(response: &Response, now: Timestamp) -> Option<Self> {
        let number = |name: &str| response.headers.get(name)?.to_str().ok()?.parse::<u32>().ok();
        let reset = number("ratelimit-reset").map(|seconds| Duration::from_secs(seconds.into()));
        let (remaining, pause) = match response.status {
            StatusCode::TOO_MANY_REQUESTS => (0, response.retry_after().or(reset)?),
            _ => (number("ratelimit-remaining")?, reset?),
        };
        Some(Self {
            format: FORMAT,
            limit: number("ratelimit-limit").unwrap_or(0),
            remaining,
            resets_at: now.checked_add(pause.min(WINDOW.unsigned_abs())).ok()?,
        })
    }
}

/// Waits until the call may send one more request, and counts it.
pub(super) async fn admit(client: &Client) -> Result<()> {
    let priority = client.priority();
    let mut waited = Duration::ZERO;
    loop {
        let now = client.real_time();
        let taken = update(client, false, move |budget| budget.take(priority, now)).await;
        let Some(pause) = taken.flatten() else { return Ok(()) };
        waited += pause;
        if priority == Priority::Ordinary && waited > MAX_WAIT {
            let seconds = pause.as_secs() + 1;
            let message = format!(
                "The account has used its requests to Hashlock for this minute, but for those kept \
                 for claims and refunds. There is room again in {seconds} seconds."
            );
            return Err(ToolError::new(ErrorCode::RateLimited, message)
                .detail("retry_after_seconds", seconds));
        }
        tokio::time::sleep(pause).await;
    }
}

/// Stores what an answer says of the rate limit.
pub(super) async fn observe(client: &Client, response: &Response) {
    if let Some(told) = Budget::of(response, client.real_time()) {
        update(client, true, move |budget| budget.merge(told)).await;
    }
}

/// Changes the stored budget. It gives `None` if the file is missing or cannot be used.
async fn update<T: Send + 'static>(
    client: &Client,
    creates: bool,
    change: impl FnOnce(&mut Budget) -> T + Send + 'static,
) -> Option<T> {
    let path = client.shared_file("rate-limit", client.settings().credential().unwrap_or_default());
    let changed = tokio::task::spawn_blocking(move || update_file(&path, creates, change));
    match changed.await.ok()? {
        Ok(outcome) => Some(outcome),
        Err(cause) => {
            if cause.kind() != io::ErrorKind::NotFound {
                tracing::debug!(%cause, "the count of requests cannot be shared");
            }
            None
        }
    }
}

/// Rewrites the file in place and without a sync, since this runs twice for each request. A file
/// that a crash has damaged counts as empty.
fn update_file<T>(
    path: &Path,
    creates: bool,
    change: impl FnOnce(&mut Budget) -> T,
) -> io::Result<T> {
    if let Some(folder) = path.parent().filter(|_| creates) {
        create_private_folder(folder)?;
    }
    let mut file = private_file().create(creates).open(path)?;
    file.lock()?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let stored: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
    if stored["format"].as_u64() > Some(FORMAT.into()) {
        return Err(io::Error::other("it is from a newer Hawser"));
    }
    let before = Budget::deserialize(stored).unwrap_or_default();
    let mut budget = before;
    let outcome = change(&mut budget);
    if budget != before {
        let bytes = serde_json::to_vec(&budget)?;
        file.rewind()?;
        file.write_all(&bytes)?;
        file.set_len(bytes.len() as u64)?;
    }
    Ok(outcome)
}
