//! How much one caller may ask for, so that one runaway agent does not cost the others.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hyper::StatusCode;
use tokio::time::Instant;

use super::callers::Caller;
use super::lock;
use super::reply::Refusal;
use crate::config::HttpConfig;

const MINUTE: Duration = Duration::from_secs(60);
/// For everyone but the server's owner, unless the configuration says otherwise.
const USUAL_PER_MINUTE: u32 = 6000;

pub(super) struct Limits {
    per_minute: Option<u32>,
    at_once: usize,
    callers: Mutex<HashMap<Arc<str>, Usage>>,
}

struct Usage {
    /// Each request moves this on by its share of a minute. It may run a minute ahead.
    paid_until: Instant,
    /// One more reference for each request under way.
    room: Room,
}

/// A place among a caller's requests under way, until it is dropped.
pub(super) type Room = Arc<()>;

impl Limits {
    pub(super) fn new(config: &HttpConfig) -> Self {
        let at_once = config.concurrent_requests as usize;
        Self { per_minute: config.requests_per_minute, at_once, callers: Mutex::default() }
    }

    pub(super) fn admit(&self, caller: &Caller) -> Result<Room, Refusal> {
        let (mut callers, now) = (lock(&self.callers), Instant::now());
        if !callers.contains_key(&caller.name) {
            callers.retain(|_, usage| usage.paid_until > now || Arc::strong_count(&usage.room) > 1);
        }
        let usage = callers
            .entry(caller.name.clone())
            .or_insert_with(|| Usage { paid_until: now, room: Room::default() });
        let refuse = |limit: String, pause| {
            let reason = format!("A caller may have {limit}. This one was not run.");
            Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, reason).retry_after(pause))
        };
        if Arc::strong_count(&usage.room) > self.at_once {
            return refuse(format!("{} requests under way", self.at_once), Duration::from_secs(1));
        }
        if let Some(most) = self.per_minute.or((!caller.is_owner()).then_some(USUAL_PER_MINUTE)) {
            let paid_until = usage.paid_until.max(now) + MINUTE / most.max(1);
            if paid_until > now + MINUTE {
                return refuse(format!("{most} requests a minute"), paid_until - (now + MINUTE));
            }
            usage.paid_until = paid_until;
        }
        Ok(usage.room.clone())
    }
}
