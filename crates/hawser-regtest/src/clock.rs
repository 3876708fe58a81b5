//! Where a network's time comes from.

use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

/// The latest time that a network can have, in Unix seconds: 30 days short of the most that a
/// block header holds, since block times and gossip timestamps run a little ahead of the clock.
pub(crate) const LATEST_TIME: u64 = u32::MAX as u64 - 30 * 24 * 60 * 60;

/// A source of time for a [`Network`](crate::Network).
///
/// No block can be mined while it is before regtest's genesis block, in February 2011. LDK also
/// compares an offer's expiry with the system's time, so a clock that is behind the system's
/// shortens the life of offers.
pub trait Clock: Debug + Send + Sync {
    /// The time since the Unix epoch.
    fn now(&self) -> Duration;
}

/// The system's clock, which a network uses unless it is given another.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Duration {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }
}

/// A clock that moves only when it is set. Its clones share one time.
#[derive(Clone, Debug)]
pub struct ManualClock(Arc<AtomicU64>);

impl ManualClock {
    /// A clock that stands at `unix_seconds`.
    pub fn new(unix_seconds: u64) -> Self {
        Self(Arc::new(unix_seconds.into()))
    }

    /// Sets the time, forwards or backwards.
    pub fn set(&self, unix_seconds: u64) {
        self.0.store(unix_seconds, Ordering::Relaxed);
    }

    /// Moves the time forwards.
    pub fn advance(&self, seconds: u64) {
        self.set(self.now().as_secs().saturating_add(seconds));
    }
}

impl Clock for ManualClock {
    fn now(&self) -> Duration {
        Duration::from_secs(self.0.load(Ordering::Relaxed))
    }
}

/// One network's time: its [`Clock`] plus an offset, unless a mock time has stopped it. The chain
/// and the nodes share it.
pub(crate) struct NetworkClock {
    source: Arc<dyn Clock>,
    offset_seconds: AtomicU64,
    /// In Unix seconds, or 0 for none.
    mock_time: AtomicU64,
}

impl NetworkClock {
    pub(crate) fn new(source: Arc<dyn Clock>, offset_seconds: u64) -> Arc<Self> {
        Arc::new(Self { source, offset_seconds: offset_seconds.into(), mock_time: 0.into() })
    }

    pub(crate) fn now(&self) -> Duration {
        let now = self.source.now().saturating_add(Duration::from_secs(self.offset_seconds()));
        self.mock_time().map_or(now, Duration::from_secs).min(Duration::from_secs(LATEST_TIME))
    }

    /// The time as block headers and gossip carry it.
    pub(crate) fn timestamp(&self) -> u32 {
        to_timestamp(self.now())
    }

    pub(crate) fn offset_seconds(&self) -> u64 {
        self.offset_seconds.load(Ordering::Relaxed)
    }

    pub(crate) fn advance(&self, seconds: u64) {
        self.offset_seconds.fetch_add(seconds, Ordering::Relaxed);
        self.set_mock_time(self.mock_time().map(|time| time.saturating_add(seconds)));
    }

    pub(crate) fn mock_time(&self) -> Option<u64> {
        Some(self.mock_time.load(Ordering::Relaxed)).filter(|time| *time != 0)
    }

    pub(crate) fn set_mock_time(&self, unix_seconds: Option<u64>) {
        self.mock_time.store(unix_seconds.unwrap_or(0), Ordering::Relaxed);
    }
}

/// The system's time, for the few values that LDK compares with it whatever the network's time.
pub(crate) fn system_timestamp() -> u32 {
    to_timestamp(SystemClock.now())
}

fn to_timestamp(time: Duration) -> u32 {
    u32::try_from(time.as_secs()).unwrap_or(u32::MAX)
}
