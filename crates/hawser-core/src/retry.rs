//! The schedule on which a failed request is tried again. Whether a retry is safe is for the
//! caller to decide.

use std::time::Duration;

use tokio::time::Instant;

const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(800)];
const RECONNECT_PAUSE: Duration = Duration::from_millis(10);
/// The longest pause that is waited out. A backend that asks for more has its answer passed on.
const MAX_PAUSE: Duration = Duration::from_secs(10);

/// The pauses before the second and third tries of one request.
#[derive(Debug)]
pub struct Backoff {
    pauses: std::array::IntoIter<Duration, 2>,
    deadline: Instant,
}

impl Backoff {
    /// A schedule under which no try starts later than `time` from now.
    pub fn within(time: Duration) -> Self {
        Self { pauses: PAUSES.into_iter(), deadline: Instant::now() + time }
    }

    /// As [`Self::within`], with the second try almost at once. It suits a long-lived connection,
    /// whose usual failure is that it has closed and only needs opening again.
    pub fn reconnecting_within(time: Duration) -> Self {
        Self { pauses: [RECONNECT_PAUSE, PAUSES[1]].into_iter(), ..Self::within(time) }
    }

    /// Waits until the next try is due, or returns `false` at once if there is to be none.
    /// `retry_after` is the pause that the backend asked for, which replaces the usual one.
    pub async fn wait(&mut self, retry_after: Option<Duration>) -> bool {
        let Some(usual) = self.pauses.next() else { return false };
        let pause = retry_after.unwrap_or(usual);
        if pause > MAX_PAUSE || Instant::now() + pause > self.deadline {
            return false;
        }
        tokio::time::sleep(pause).await;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The milliseconds, on the paused clock, at which each retry starts.
    async fn retries(mut backoff: Backoff, retry_after: Option<Duration>) -> Vec<u128> {
        let start = Instant::now();
        let mut times = Vec::new();
        while backoff.wait(retry_after).await {
            times.push(start.elapsed().as_millis());
        }
        times
    }

    #[tokio::test(start_paused = true)]
    async fn there_are_at_most_two_retries_and_none_after_the_deadline() {
        let seconds = Duration::from_secs;
        assert_eq!(retries(Backoff::within(seconds(30)), None).await, [200, 1000]);
        assert_eq!(retries(Backoff::reconnecting_within(seconds(30)), None).await, [10, 810]);
        assert_eq!(retries(Backoff::within(seconds(3)), Some(seconds(2))).await, [2000]);
        assert!(retries(Backoff::within(seconds(30)), Some(Duration::MAX)).await.is_empty());
    }
}
