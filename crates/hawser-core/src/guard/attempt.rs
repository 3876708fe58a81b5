//! One try at a write: recorded before it is sent, and again with its outcome.

use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use super::approval::{self, Permit};
use super::{ApprovalMode, Deal, Guard, limits, ownership};
use crate::journal::standing::{self, Coverage};
use crate::journal::{Durability, Filter, Outcome, Record, close_unfinished};
use crate::{Call, ErrorCode, Output, ToolError};

/// A handler's link to the record of its write.
#[derive(Clone)]
pub struct Attempt(Arc<Shared>);

struct Shared {
    guard: Guard,
    call: Call,
    state: Mutex<State>,
}

#[derive(Clone)]
struct State {
    record: Record,
    /// Whether the journal shows the record as ours and under way.
    is_open: bool,
    /// Whether an earlier call may have made this write.
    is_in_doubt: bool,
}

/// A deal that is about to be recorded, with what lets it through if it needs approval.
struct Commitment {
    record: Record,
    deal: Deal,
    permit: Option<Permit>,
}

impl Attempt {
    pub(super) fn new(guard: Guard, call: Call, record: Record) -> Self {
        let state = Mutex::new(State { record, is_open: false, is_in_doubt: false });
        Self(Arc::new(Shared { guard, call, state }))
    }

    pub(super) fn adopt(&self, record: &Record) {
        let is_in_doubt = record.outcome == Outcome::Sending;
        *self.state() = State { record: record.clone(), is_open: true, is_in_doubt };
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock()
    }

    /// The record's id. It is the same for every try at one write, so it can serve as an
    /// idempotency key.
    pub fn id(&self) -> String {
        self.state().record.id.clone()
    }

    /// The call that makes this try, for its progress and cancellation.
    pub fn call(&self) -> &Call {
        &self.0.call
    }

    /// When the write was first sent.
    pub fn sent_at(&self) -> Timestamp {
        self.state().record.at
    }

    /// The memo of an earlier try whose outcome is unknown. The handler should then ask the
    /// backend, and return the result if the write is there. Any error leaves it unknown.
    pub fn earlier(&self) -> Option<Value> {
        let state = self.state();
        state.is_in_doubt.then(|| state.record.memo.clone())
    }

    /// Declares that the earlier try did not happen and no longer can, so that this one may be
    /// sent, or fail for good.
    pub fn never_arrived(&self) {
        self.state().is_in_doubt = false;
    }

    /// Gives the backend's name for the deal that this write opened.
    pub fn opened(&self, deal: &str) {
        if let Some(hold) = &mut self.state().record.hold {
            hold.deal = Some(deal.to_owned());
        }
    }

    /// Records the write durably. Send it only after this succeeds. `memo` is what a later call
    /// needs to find the write at the backend, and holds no secret. A write of several steps
    /// may call this again to replace the memo.
    pub async fn sending(&self, memo: Value) -> Result<(), ToolError> {
        self.record(memo, None).await
    }

    /// As [`Self::sending`], for a deal: it must first fit the limits and be approved.
    pub async fn committing(&self, deal: Deal, memo: Value) -> Result<(), ToolError> {
        let guard = &self.0.guard;
        let record = self.record_of(&deal)?;
        self.state().record.summary.clone_from(&record.summary);
        let permit = match self.needs_approval(&deal) {
            true => Some(approval::request(guard, &self.0.call, &record, &deal).await?),
            false => None,
        };
        self.record(memo, Some(Commitment { record, deal, permit })).await
    }

    /// Whether releasing lapsed deals could change what becomes of `deal`: a daily limit or a
    /// standing approval has no room for it, or a person will be shown the day's use.
    pub async fn depends_on_earlier_deals(&self, deal: &Deal) -> Result<bool, ToolError> {
        let record = self.record_of(deal)?;
        if record.hold.is_none() {
            return Ok(false);
        }
        let needs_approval = self.needs_approval(deal);
        let deal = deal.clone();
        let journal = &self.0.guard.journal;
        let now = journal.now();
        let depends = journal.transact(Durability::Crash, move |tx| {
            let shares = limits::check(tx, &record, &deal, now)?.shares;
            let is_over = shares.iter().any(|share| share.is_over);
            if is_over || !needs_approval {
                return Ok(is_over);
            }
            let coverage = deal.exchange.map(|it| standing::coverage(tx, &record, &it, now));
            Ok(match coverage.transpose()? {
                Some(Coverage::Covered { .. }) => false,
                Some(Coverage::Full) => true,
                Some(Coverage::Outside) | None => !shares.is_empty(),
            })
        });
        depends.await
    }

    fn needs_approval(&self, deal: &Deal) -> bool {
        deal.is_real && !deal.is_preapproved && self.0.guard.approval != ApprovalMode::Off
    }

    fn record_of(&self, deal: &Deal) -> Result<Record, ToolError> {
        Ok(Record {
            summary: Some(deal.summary.clone()),
            hold: deal.hold.clone().filter(|_| deal.is_real),
            binding: deal.binding,
            has_aged: false,
            is_rehearsal: deal.is_rehearsal,
            ..self.record_to_send()?
        })
    }

    fn record_to_send(&self) -> Result<Record, ToolError> {
        let state = self.state();
        if state.is_in_doubt {
            Err(ToolError::new(
                ErrorCode::OutcomeUnknown,
                "The same call was sent before and its outcome is unknown, so it was not sent again.",
            ))
        } else if state.record.outcome == Outcome::Checking && self.0.call.is_cancelled() {
            Err(ToolError::new(ErrorCode::Cancelled, "The call was cancelled before it was sent."))
        } else {
            Ok(state.record.clone())
        }
    }

    async fn record(&self, memo: Value, deal: Option<Commitment>) -> Result<(), ToolError> {
        let journal = &self.0.guard.journal;
        let plain = self.record_to_send()?;
        let now = journal.now();
        let attempt = self.clone();
        let saved = journal.transact(Durability::PowerCut, move |tx| {
            let is_claimed = attempt.state().is_open;
            if is_claimed && let Some(error) = ownership::check_lost(tx, &plain)? {
                attempt.state().is_open = false;
                return Err(error);
            }
            let record = match deal {
                None => plain,
                Some(Commitment { mut record, deal, permit }) => {
                    if let Some(refusal) = limits::check(tx, &record, &deal, now)?.refusal() {
                        return Err(refusal);
                    }
                    if let Some(permit) = permit {
                        approval::apply(tx, permit, &mut record, &deal, now)?;
                    }
                    record
                }
            };
            let owner = tx.owner().to_owned();
            let record = Record { at: now, outcome: Outcome::Sending, owner, memo, ..record };
            tx.save_record(&record)?;
            attempt.state().is_open = true;
            Ok(record)
        });
        let record = saved.await?;
        self.state().record = record;
        Ok(())
    }

    /// Records how the call ended. `new_record` is the record it would have had by itself.
    pub(super) async fn finish(
        self,
        outcome: Result<Output, ToolError>,
        new_record: Record,
    ) -> Result<Output, ToolError> {
        let State { mut record, is_open, is_in_doubt } = self.state().clone();
        if !is_open {
            return outcome;
        }
        let was_sent = record.outcome == Outcome::Sending;
        let is_unsent_deal = !was_sent && record.summary.is_some();
        let outcome = outcome.map_err(|error| {
            if was_sent && (is_in_doubt || error.code == ErrorCode::OutcomeUnknown) {
                self.unknown(error, &record.id)
            } else {
                error
            }
        });
        record.result = outcome.clone().ok();
        record.error = outcome.clone().err();
        record.outcome = match &outcome {
            Ok(_) => Outcome::Done,
            Err(error) if error.code == ErrorCode::OutcomeUnknown => Outcome::Unknown,
            Err(error) if error.code == ErrorCode::LimitExceeded && is_unsent_deal => {
                Outcome::OverLimit
            }
            Err(_) => Outcome::Failed,
        };
        let now = self.0.guard.journal.now();
        // Losing this to a power cut leaves the outcome unknown, which is safe.
        let saved = self.0.guard.journal.transact(Durability::Crash, move |tx| {
            if !was_sent && record.outcome != Outcome::OverLimit {
                return tx.remove_record(&record.id);
            }
            if record.outcome == Outcome::Failed
                && record.error.as_ref().is_some_and(|error| error.is_retryable)
            {
                approval::give_back(tx, &record, now)?;
            }
            // A call that recovered another's write must get that result under its own id too.
            let has_own_request_id =
                new_record.request_id.is_some() && new_record.request_id != record.request_id;
            if has_own_request_id && record.outcome == Outcome::Done {
                let result = record.result.clone();
                let memo = json!({"same_as": record.id});
                tx.save_record(&Record { outcome: Outcome::Done, result, memo, ..new_record })?;
            }
            tx.save_record(&record)
        });
        match saved.await {
            Ok(()) => self.state().is_open = false,
            // The caller still needs to hear what the backend said.
            Err(error) => tracing::error!(%error, "a write's outcome was not recorded"),
        }
        outcome
    }

    fn unknown(&self, cause: ToolError, id: &str) -> ToolError {
        let error = match cause.code {
            ErrorCode::OutcomeUnknown => cause,
            _ => ToolError::new(
                ErrorCode::OutcomeUnknown,
                format!(
                    "The same call was sent before, and what became of it is still unknown: {cause}"
                ),
            ),
        };
        let command = self.0.guard.command(&format!("settle {id}"));
        let hint = format!("{} A person who has checked can run: {command}", error.recovery_hint);
        error.hint(hint).detail("write_id", id).detail("command", command)
    }
}

/// Closes the record of a handler that panicked or was dropped, so that its write does not look
/// under way.
impl Drop for Shared {
    fn drop(&mut self) {
        let state = self.state.get_mut();
        // Without a runtime the process is ending, and the next one finds the record orphaned.
        if let (true, Ok(runtime)) = (state.is_open, tokio::runtime::Handle::try_current()) {
            let filter = Filter { id: Some(state.record.id.clone()), ..Filter::default() };
            let journal = self.guard.journal.clone();
            runtime.spawn(async move {
                let closed = journal.transact(Durability::Crash, move |tx| {
                    tx.records(&filter)?
                        .into_iter()
                        .try_for_each(|record| close_unfinished(tx, record))
                });
                if let Err(error) = closed.await {
                    tracing::error!(%error, "an abandoned write was not recorded");
                }
            });
        }
    }
}
