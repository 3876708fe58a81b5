//! The rows of the deals that were put to a person and never sent.

use jiff::Timestamp;

use super::{Approval, Decision, Outcome, Record, Transaction, notes};
use crate::{ErrorCode, ToolError};

/// The note with the time up to which expired approvals have their rows.
const RECORDED_UNTIL: &str = "expiries-recorded-until";

/// Records that the deal was turned down, as `message` says.
pub(crate) fn record_denial(
    tx: &mut dyn Transaction,
    approval: &Approval,
    message: &str,
    now: Timestamp,
) -> Result<(), ToolError> {
    let error = ToolError::new(ErrorCode::ApprovalDenied, message);
    save(tx, approval, Outcome::Denied, error, now)
}

/// Records each approval that has run out unused since the last time. No process need be running
/// when one does, so this is done before the rows are read.
pub(super) fn record_expiries(tx: &mut dyn Transaction, now: Timestamp) -> Result<(), ToolError> {
    let since = notes::read(tx, RECORDED_UNTIL)?.unwrap_or(Timestamp::UNIX_EPOCH);
    let mut expired = tx.approvals(since)?;
    expired.retain(|approval| approval.expires_at <= now);
    for approval in &expired {
        let message = match approval.decision {
            Decision::Waiting => "Nobody approved it in time. Nothing was sent.",
            Decision::Approved => {
                "It was approved, and not called again in time. Nothing was sent."
            }
            Decision::Denied | Decision::Used => continue,
        };
        let error = ToolError::new(ErrorCode::ApprovalRequired, message);
        save(tx, approval, Outcome::Expired, error, approval.expires_at)?;
    }
    if expired.is_empty() { Ok(()) } else { notes::save(tx, RECORDED_UNTIL, &now) }
}

/// Saves an approval's row. It has one for each outcome, however often that is reached.
fn save(
    tx: &mut dyn Transaction,
    approval: &Approval,
    outcome: Outcome,
    error: ToolError,
    at: Timestamp,
) -> Result<(), ToolError> {
    tx.save_record(&Record {
        id: format!("{}-{}", approval.id, outcome.name()),
        arguments: approval.arguments.clone(),
        outcome,
        error: Some(error),
        summary: Some(approval.summary.clone()),
        approval_id: Some(approval.id.clone()),
        ..Record::new(&approval.caller, approval.scope.clone(), &approval.tool, at)?
    })
}
