//! Calls that wait for an outside peer. They give up their turn meanwhile, so that what they began
//! is committed and the peer's answers can come in.

use std::sync::Arc;
use std::time::Duration;

use hawser_core::{Call, ToolError};
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use super::{NetworkTxn, SavedNetwork};
use crate::errors::Failure;

const PATIENCE: Duration = Duration::from_secs(30);

/// A waiting call's result so far.
pub(crate) struct Wait {
    pub(crate) result: Value,
    /// Whether this is the last look, since time has run out or the call was cancelled.
    pub(crate) is_over: bool,
}

pub(super) type Sequel =
    Box<dyn FnMut(&mut NetworkTxn<'_>, &mut Wait) -> Result<bool, Failure> + Send>;

impl NetworkTxn<'_> {
    /// Holds the call's result back until `is_done`, which gets a turn after each later commit.
    pub(crate) fn then_wait(
        &mut self,
        is_done: impl FnMut(&mut NetworkTxn<'_>, &mut Wait) -> Result<bool, Failure> + Send + 'static,
    ) {
        self.sequel = Some(Box::new(is_done));
    }
}

impl SavedNetwork {
    /// Runs a tool's `work` as a transaction, and then whatever it left to wait for.
    pub(crate) async fn perform(
        self: Arc<Self>,
        call: Call,
        work: impl FnOnce(&mut NetworkTxn<'_>) -> Result<Value, Failure> + Send + 'static,
    ) -> Result<Value, ToolError> {
        let mut commits = self.commits();
        let first = self.clone().transact(call.clone(), |txn| Ok((work(txn)?, txn.sequel.take())));
        let (result, mut sequel) = first.await?;
        let (mut wait, deadline) = (Wait { result, is_over: false }, Instant::now() + PATIENCE);
        while let Some(mut is_done) = sequel {
            wait.is_over = tokio::select! {
                biased;
                () = call.cancelled() => true,
                () = sleep_until(deadline) => true,
                _ = commits.changed() => false,
            };
            let look = self.clone().transact(Call::default(), move |txn| {
                let has_ended = is_done(txn, &mut wait)? || wait.is_over;
                Ok((wait, (!has_ended).then_some(is_done)))
            });
            (wait, sequel) = look.await?;
        }
        Ok(wait.result)
    }
}
