//! Counting a call's steps for its caller.

use std::sync::Arc;

use hawser_core::{Call, Progress, ToolError};
use parking_lot::Mutex;

use crate::errors::cancelled;

/// Reports one call's progress. Clones share the count, so that it only ever grows.
#[derive(Clone, Default)]
pub(crate) struct ProgressTracker {
    call: Call,
    count: Arc<Mutex<Count>>,
}

#[derive(Default)]
struct Count {
    done: u64,
    total: u64,
}

impl ProgressTracker {
    pub(crate) fn new(call: Call) -> Self {
        Self { call, count: Arc::default() }
    }

    /// A call that is cancelled with this one, and whose progress nobody hears.
    pub(crate) fn quiet_call(&self) -> Call {
        self.call.clone().on_progress(drop)
    }

    /// Adds to the steps that are still to come.
    pub(crate) fn add_steps(&self, steps: u64) {
        self.count.lock().total += steps;
    }

    /// Reports that `steps` more are done.
    pub(crate) fn report(&self, steps: u64, message: &str) {
        let mut count = self.count.lock();
        count.done += steps;
        let progress = Progress { done: count.done, total: count.total, message: message.into() };
        self.call.report(progress);
    }

    /// Reports that `steps` more are done, or fails if the call has been cancelled.
    pub(crate) fn advance(&self, steps: u64, message: &str) -> Result<(), ToolError> {
        self.check_cancelled()?;
        self.report(steps, message);
        Ok(())
    }

    /// Reports that a wait of unknown length goes on.
    pub(crate) fn report_waiting(&self, message: &str) {
        let mut count = self.count.lock();
        count.total = (count.total + 1).max(count.done + 2);
        drop(count);
        self.report(1, message);
    }

    pub(crate) fn check_cancelled(&self) -> Result<(), ToolError> {
        if self.call.is_cancelled() { Err(cancelled()) } else { Ok(()) }
    }
}
