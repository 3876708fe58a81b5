//! Huly's limit on each account's requests, with its penalty.

use std::time::Duration;

use serde_json::{Value, json};

/// So many requests in any window of this length. A real server allows 1,500 in 30 seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RateLimit {
    /// The request that makes this many is the first to be refused.
    pub requests: usize,
    /// The window's length.
    pub window: Duration,
}

/// One account's recent requests.
#[derive(Default)]
pub(super) struct Counter {
    times: Vec<i64>,
    /// The refusals since the window was last empty.
    refusals: usize,
    pub(super) all_refusals: usize,
}

impl Counter {
    /// Counts a request, and gives its reply's `rateLimit`. A refused request counts too. After twice
    /// the limit in refusals, requests are dated five windows ahead, which bars the account that long.
    pub(super) fn count(&mut self, limit: RateLimit, now: i64) -> Value {
        let window = limit.window.as_millis() as i64;
        self.times.retain(|time| time + window > now);
        if self.times.is_empty() {
            self.refusals = 0;
        }
        let penalty = if self.refusals > 2 * limit.requests { 5 * window } else { 0 };
        if self.times.len() <= limit.requests {
            self.times.push(now + penalty);
        }
        let current = self.times.len();
        let remaining = limit.requests.saturating_sub(current);
        let mut reply = json!({
            "limit": limit.requests, "current": current, "remaining": remaining, "reset": now + window,
        });
        if remaining == 0 {
            self.refusals += 1;
            self.all_refusals += 1;
            reply["retryAfter"] = (self.times[0] + window + 1 - now).into();
        }
        reply
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_that_keeps_asking_is_barred_for_five_windows() {
        let limit = RateLimit { requests: 10, window: Duration::from_secs(30) };
        let mut counter = Counter::default();
        let mut pause = |now| counter.count(limit, now)["retryAfter"].as_i64();
        assert_eq!([0; 10].map(&mut pause)[8..], [None, Some(30_001)]);
        let longest = (1..100).filter_map(|second| pause(second * 1000)).max();
        assert!(longest > Some(150_000), "{longest:?}");
        assert_eq!(pause(400_000), None);
    }
}
