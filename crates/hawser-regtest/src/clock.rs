//! The wall clock, which tests can set back to act out a network left idle.

use std::time::{Duration, SystemTime};

#[cfg(test)]
thread_local! {
    pub(crate) static SET_BACK: std::cell::Cell<Duration> = const { std::cell::Cell::new(Duration::ZERO) };
}

pub(crate) fn now() -> Duration {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    #[cfg(test)]
    let now = now - SET_BACK.get();
    now
}

/// The time as block headers and gossip carry it.
pub(crate) fn timestamp() -> u32 {
    u32::try_from(now().as_secs()).unwrap_or(u32::MAX)
}
