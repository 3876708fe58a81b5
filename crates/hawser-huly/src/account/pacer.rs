//! Shares an account's [`Pace`] among the processes of one home, through a small locked file.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::time::Duration;

use hawser_core::{ErrorCode, ToolError};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::pace::{Decision, Pace, RateLimit, RequestNumber};
use super::shared_file;
use crate::Result;
use crate::input::date;

/// How often a waiting request looks whether the count has fallen.
const POLL_INTERVAL: i64 = 250;
/// How many milliseconds to wait for the file, which is held for microseconds. A process that was
/// suspended while holding it must not stop the others.
const LOCK_TRIES: u32 = 100;
/// The file is padded to this length, so that one write replaces all of it.
const FILE_BYTES: usize = 512;

pub(crate) struct Pacer {
    state: Mutex<State>,
}

struct State {
    /// `None` in a home that cannot be written to. Reads work there, paced by this process alone.
    file: Option<File>,
    pace: Pace,
}

impl Pacer {
    pub(crate) fn open(home: &Path, server: &str, account: &str) -> Self {
        let file = shared_file::open(home, &format!("{server} {account}"), "pace-v1").inspect_err(
            |error| tracing::warn!(%error, "other processes' requests are not counted"),
        );
        Self { state: Mutex::new(State { file: file.ok(), pace: Pace::default() }) }
    }

    /// Waits until a request may be sent. Fails at once if Huly asks for a pause past `deadline`.
    pub(crate) async fn admit(&self, deadline: Instant) -> Result<RequestNumber> {
        let mut reserved = None;
        loop {
            let decision = self.update(|pace| pace.decide(date::now(), &mut reserved)).await;
            let time_to = |until: i64, most: i64| {
                Duration::from_millis((until - date::now()).clamp(1, most).unsigned_abs())
            };
            match decision {
                Decision::Send(request) => return Ok(request),
                Decision::Wait { until } => tokio::time::sleep(time_to(until, POLL_INTERVAL)).await,
                Decision::Paused { until } => {
                    let pause = time_to(until, i64::MAX);
                    if Instant::now() + pause > deadline {
                        return Err(rate_limited(pause));
                    }
                    tokio::time::sleep(pause).await;
                }
            }
        }
    }

    /// Takes in the count that came with the reply to `request`.
    pub(crate) async fn observe(&self, request: RequestNumber, count: Option<RateLimit>) {
        self.update(|pace| pace.observe(date::now(), request, count)).await;
    }

    async fn update<T>(&self, mut change: impl FnMut(&mut Pace) -> T) -> T {
        for _ in 0..LOCK_TRIES {
            if let Some(result) = self.state.lock().try_update(&mut change) {
                return result;
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        change(&mut self.state.lock().pace)
    }
}

impl State {
    /// Applies `change` to the shared pace, or gives `None` while another process is doing so.
    fn try_update<T>(&mut self, change: impl FnOnce(&mut Pace) -> T) -> Option<T> {
        let file = match self.file.as_ref().map(|file| (file, file.try_lock())) {
            Some((file, Ok(()))) => file,
            Some((_, Err(TryLockError::WouldBlock))) => return None,
            _ => return Some(change(&mut self.pace)),
        };
        // A new file is empty, and this process's own pace then starts it.
        if let Ok(shared) = read(file) {
            self.pace = shared;
        }
        let result = change(&mut self.pace);
        if let Err(error) = write(file, &self.pace).and(file.unlock()) {
            tracing::warn!(%error, "other processes' requests are no longer counted");
            self.file = None;
        }
        Some(result)
    }
}

fn read(mut file: &File) -> io::Result<Pace> {
    let mut bytes = [0; FILE_BYTES];
    file.rewind()?;
    file.read_exact(&mut bytes)?;
    Ok(serde_json::from_slice(&bytes)?)
}

fn write(mut file: &File, pace: &Pace) -> io::Result<()> {
    let mut bytes = serde_json::to_vec(pace)?;
    bytes.resize(FILE_BYTES, b' ');
    file.rewind()?;
    file.write_all(&bytes)
}

fn rate_limited(pause: Duration) -> ToolError {
    let seconds = pause.as_secs() + 1;
    let message = format!("Huly's rate limit is used up for the next {seconds} s.");
    ToolError::new(ErrorCode::RateLimited, message).detail("retry_after", seconds)
}
