//! Sends a step at most once, however many replies are lost.

use hawser_core::{ErrorCode, ToolError, random};
use serde_json::Value;

use super::step::Condition;
use super::{Change, Step, Writer};
use crate::Result;
use crate::account::status_of;
use crate::input::date;

impl Writer {
    /// Runs `send` with `changes` in the undo log, and takes them out if they are known not to have
    /// happened.
    pub(super) async fn recording<T>(
        &self,
        changes: Vec<Change>,
        send: impl Future<Output = Result<T>>,
        is_done: fn(&T) -> bool,
    ) -> Result<T> {
        self.begin().await?;
        let entry = self.state.recorder.record(changes).await?;
        let outcome = send.await;
        let may_be_done = match &outcome {
            Ok(result) => is_done(result),
            Err(error) => error.code == ErrorCode::OutcomeUnknown,
        };
        if !may_be_done {
            self.state.recorder.retract(entry).await?;
        }
        outcome
    }

    /// Sends `step`, with retries. Gives the transaction's result, which is null if only its
    /// postcondition was seen, or `None` if its condition failed.
    pub(super) async fn send(&self, step: &Step) -> Result<Option<Value>> {
        let mut retries = self.retries();
        let mut may_be_applied = self.earlier().is_some();
        loop {
            let error = match self.try_once(step, may_be_applied).await {
                Ok(result) => return Ok(result),
                Err(error) => error,
            };
            may_be_applied |= error.code == ErrorCode::OutcomeUnknown;
            if !retries.wait(&error).await {
                let code = ErrorCode::OutcomeUnknown;
                return Err(if may_be_applied {
                    ToolError::new(code, error.message)
                } else {
                    self.explain_forbidden(error)
                });
            }
        }
    }

    async fn try_once(&self, step: &Step, may_be_applied: bool) -> Result<Option<Value>> {
        if may_be_applied && self.is_applied(step).await? {
            return Ok(Some(Value::Null));
        }
        let mut tx = step.to_send();
        self.stamp(&mut tx)?;
        let outcome = match self.transact(&self.state.attempt, &tx).await {
            Ok(result) if result["success"] == false => Ok(None),
            // A duplicate key from a slow first try, or a trigger that failed after the change.
            Err(error) if status_of(&error) == Some("UnknownError") => Err(error),
            outcome => return outcome.map(Some),
        };
        match self.is_applied(step).await {
            Ok(true) => Ok(Some(Value::Null)),
            Ok(false) => outcome,
            Err(error) => Err(ToolError::new(ErrorCode::OutcomeUnknown, error.message)),
        }
    }

    async fn is_applied(&self, step: &Step) -> Result<bool> {
        let Some(Condition { find, exists }) = &step.postcondition else { return Ok(false) };
        Ok(self.exists(find.clone()).await? == *exists)
    }

    fn stamp(&self, tx: &mut Value) -> Result<()> {
        tx["_id"] = fresh_id()?.into();
        tx["space"] = "core:space:Tx".into();
        tx["modifiedBy"] = self.me.social_id.as_str().into();
        tx["modifiedOn"] = date::now().into();
        let inner = tx.get_mut("txes").and_then(Value::as_array_mut);
        inner.into_iter().flatten().try_for_each(|inner| self.stamp(inner))
    }
}

/// A new id in Huly's form: 24 hex digits, of which the first eight are the time.
pub(super) fn fresh_id() -> Result<String> {
    Ok(format!("{:08x}{}", date::now() / 1000, random::hex::<8>()?))
}
