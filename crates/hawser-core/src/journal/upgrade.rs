//! The part of an upgrade from format 1 that is the same in every store.

use jiff::Timestamp;

use super::record::DAY;
use super::{Filter, Outcome, Transaction, settled};
use crate::ToolError;

/// Derives what format 2 keeps beside the records: the running totals, and the writes that were
/// settled as done. The store has added its columns, and they are still empty.
pub(super) fn from_format_1(tx: &mut dyn Transaction) -> Result<(), ToolError> {
    let now = Timestamp::now();
    // Older writes count for nothing, and a repeat of one is not to be expected.
    let recent = tx.records(&Filter { since: Some(now - DAY * 7), ..Filter::default() })?;
    for record in recent.iter().rev() {
        if record.held_until().is_some_and(|end| now < end) {
            tx.save_record(record)?;
        }
        if record.outcome == Outcome::Done && record.settled_at.is_some() {
            settled::remember(tx, record)?;
        }
    }
    Ok(())
}
