//! Times as numbers.

use std::time::SystemTime;

/// The whole seconds from 1970 to `time`, or 0 for an earlier time.
pub fn unix_seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs()
}
