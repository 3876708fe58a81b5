//! A value that is read from elsewhere at a bounded rate, however many pages ask for it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hawser_core::ToolError;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;

/// How long a page waits for a read. A slower one goes on, and a later request gets its result: a
/// browser has few connections, and a stalled venue must not use them up.
const MAX_WAIT: Duration = Duration::from_millis(1500);

/// What is known of the value. It has neither a value nor an error during the first read.
#[derive(Clone, Serialize)]
pub(super) struct Reading<T> {
    /// The last that could be read. It stays after an error, since its deadlines still hold.
    value: Option<T>,
    /// When that was.
    read_at: Option<Timestamp>,
    /// Why the last read failed.
    error: Option<ToolError>,
}

struct State<T> {
    reading: Reading<T>,
    is_reading: bool,
    last_ended: Option<Instant>,
}

pub(super) struct Polled<T>(Arc<Mutex<State<T>>>);

impl<T> Default for Polled<T> {
    fn default() -> Self {
        let reading = Reading { value: None, read_at: None, error: None };
        Self(Arc::new(Mutex::new(State { reading, is_reading: false, last_ended: None })))
    }
}

impl<T: Clone + Send + 'static> Polled<T> {
    /// Runs `read` unless another runs or has ended within `pause`, and gives what is known.
    pub(super) async fn get(
        &self,
        pause: Duration,
        read: impl Future<Output = Result<T, ToolError>> + Send + 'static,
    ) -> Reading<T> {
        if self.0.lock().start(pause) {
            let state = self.0.clone();
            let task = tokio::spawn(async move {
                // In a task of its own, so that a panic too ends the read.
                let outcome = tokio::spawn(read).await;
                let outcome = outcome.unwrap_or_else(|it| Err(ToolError::internal(it.to_string())));
                state.lock().end(outcome);
            });
            drop(tokio::time::timeout(MAX_WAIT, task).await);
        }
        self.0.lock().reading.clone()
    }
}

impl<T> State<T> {
    /// Whether a read is due. If so, it counts as started.
    fn start(&mut self, pause: Duration) -> bool {
        let is_due = !self.is_reading && self.last_ended.is_none_or(|at| at.elapsed() >= pause);
        self.is_reading |= is_due;
        is_due
    }

    fn end(&mut self, outcome: Result<T, ToolError>) {
        self.is_reading = false;
        self.last_ended = Some(Instant::now());
        match outcome {
            Ok(value) => {
                let read_at = Some(Timestamp::now());
                self.reading = Reading { value: Some(value), read_at, error: None };
            }
            Err(error) => self.reading.error = Some(error),
        }
    }
}
