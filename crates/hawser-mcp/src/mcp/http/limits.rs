//! Rate and concurrency limits for each caller, so that one runaway agent does not cost the others.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::callers::Caller;
use super::error::HttpError;
use crate::config::HttpConfig;

const MINUTE: Duration = Duration::from_secs(60);
/// The rate of every caller but the server's owner, unless the configuration sets one.
const DEFAULT_PER_MINUTE: u32 = 6000;

pub(super) struct Limits {
    per_minute: Option<u32>,
    max_concurrent: usize,
    callers: Mutex<HashMap<Arc<str>, Usage>>,
}

struct Usage {
    /// The theoretical arrival time of the generic cell rate algorithm. Each request moves it on by
    /// its share of a minute, and it may be up to a minute ahead of the clock.
    next_arrival: Instant,
    /// Cloned for each request, so that its reference count tells how many are under way.
    permit: RequestPermit,
}

impl Usage {
    fn under_way(&self) -> usize {
        Arc::strong_count(&self.permit.0) - 1
    }
}

/// Counts a request as under way until it is dropped.
#[derive(Clone, Default)]
pub(super) struct RequestPermit(Arc<()>);

impl Limits {
    pub(super) fn new(config: &HttpConfig) -> Self {
        Self {
            per_minute: config.requests_per_minute,
            max_concurrent: config.concurrent_requests as usize,
            callers: Mutex::default(),
        }
    }

    /// Counts one request of `caller`, or refuses it with 429.
    pub(super) fn acquire(&self, caller: &Caller) -> Result<RequestPermit, HttpError> {
        let mut callers = self.callers.lock();
        let now = Instant::now();
        if !callers.contains_key(&caller.name) {
            callers.retain(|_, usage| usage.next_arrival > now || usage.under_way() > 0);
        }
        let usage = callers
            .entry(caller.name.clone())
            .or_insert_with(|| Usage { next_arrival: now, permit: RequestPermit::default() });
        if usage.under_way() >= self.max_concurrent {
            let limit = format!("{} requests under way", self.max_concurrent);
            return Err(too_many_requests(&limit, Duration::from_secs(1)));
        }
        if let Some(rate) = self.per_minute.or((!caller.is_owner()).then_some(DEFAULT_PER_MINUTE)) {
            let next_arrival = usage.next_arrival.max(now) + MINUTE / rate.max(1);
            if next_arrival > now + MINUTE {
                let limit = format!("{rate} requests a minute");
                return Err(too_many_requests(&limit, next_arrival - (now + MINUTE)));
            }
            usage.next_arrival = next_arrival;
        }
        Ok(usage.permit.clone())
    }
}

fn too_many_requests(limit: &str, retry_after: Duration) -> HttpError {
    let reason = format!("A caller may have {limit}. This one was not run.");
    HttpError::new(StatusCode::TOO_MANY_REQUESTS, reason).retry_after(retry_after)
}
