//! Checks that a call still owns its record. A server that loses its connection to a shared journal
//! looks dead to the others, which may then take over its calls. When it is back, it must not send
//! those calls as well.

use crate::journal::{Filter, Outcome, Record, Transaction};
use crate::{ErrorCode, ToolError};

/// The error to give, unless the journal still shows `claimed` as its call left it.
pub(super) fn check_lost(
    tx: &mut dyn Transaction,
    claimed: &Record,
) -> Result<Option<ToolError>, ToolError> {
    let stored = tx.records(&Filter { id: Some(claimed.id.clone()), ..Filter::default() })?.pop();
    if stored.is_some_and(|it| it.owner == claimed.owner && it.outcome == claimed.outcome) {
        return Ok(None);
    }
    let (code, consequence) = match claimed.outcome {
        Outcome::Checking => (ErrorCode::Unavailable, "nothing was sent"),
        _ => (ErrorCode::OutcomeUnknown, "nothing more was sent"),
    };
    let message =
        format!("This server was cut off from the journal in mid-call, so {consequence}.");
    Ok(Some(ToolError::new(code, message).hint("Call again with the same client_request_id.")))
}
