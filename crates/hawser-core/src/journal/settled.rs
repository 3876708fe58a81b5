//! Remembers the writes that a person has settled as done. Their caller was last told that the
//! outcome was unknown, so its next identical call is most likely a repeat and not a new order.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Record, Transaction, notes};
use crate::ToolError;

/// How long an identical call is still taken for a repeat, once its caller has been told.
const REPEAT_WINDOW: SignedDuration = SignedDuration::from_hours(24);

/// A write that was settled as done.
#[derive(Serialize, Deserialize)]
pub(crate) struct SettledWrite {
    pub(crate) id: String,
    pub(crate) sent_at: Timestamp,
    /// When a call was first refused as its repeat.
    pub(crate) reported_at: Option<Timestamp>,
}

fn key(record: &Record) -> String {
    format!("settled:{}", json!([record.caller, record.scope, record.fingerprint]))
}

/// Notes that a person has settled `record` as done.
pub(super) fn remember(tx: &mut dyn Transaction, record: &Record) -> Result<(), ToolError> {
    let settled = SettledWrite { id: record.id.clone(), sent_at: record.at, reported_at: None };
    notes::save(tx, &key(record), &settled)
}

/// The settled write that the call of `record` is identical to.
pub(crate) fn find(
    tx: &mut dyn Transaction,
    record: &Record,
    now: Timestamp,
) -> Result<Option<SettledWrite>, ToolError> {
    let settled: Option<SettledWrite> = notes::read(tx, &key(record))?;
    Ok(settled.filter(|it| it.reported_at.is_none_or(|at| now.duration_since(at) < REPEAT_WINDOW)))
}

/// Notes that the caller of `record` is being told that the identical write happened.
pub(crate) fn mark_reported(
    tx: &mut dyn Transaction,
    record: &Record,
    now: Timestamp,
) -> Result<(), ToolError> {
    match find(tx, record, now)?.filter(|settled| settled.reported_at.is_none()) {
        Some(it) => notes::save(tx, &key(record), &SettledWrite { reported_at: Some(now), ..it }),
        None => Ok(()),
    }
}
