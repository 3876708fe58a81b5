//! Matches a call against the journal. It is a new write, a repeat of a finished or running one, or
//! a retry of one whose outcome is unknown.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Write, fingerprint};
use crate::argument::REQUEST_ID;
use crate::journal::{Filter, Outcome, Record, Transaction, close_orphaned_records, settled};
use crate::{Call, Effect, Output, ToolError, suggest};

const MAX_REQUEST_ID_BYTES: usize = 256;
/// The length at which a stored argument is cut. The journal says what was done, and is no copy of
/// every document and file.
const MAX_STORED_ARGUMENT_BYTES: usize = 1000;

/// What the journal says about a call.
pub(super) enum Claim {
    /// The call may go ahead with this record: a new one in `Checking`, or an earlier one back in
    /// `Sending`.
    Acquired(Box<Record>),
    /// The write is done, and this was its result.
    Replay(Output),
    /// A person has settled the write as done, so it has no result.
    Settled { write_id: String },
    /// The same call is running. Ask again shortly.
    InProgress,
}

/// The record that the call would get, and whether it commits funds.
pub(super) fn new_record(
    call: &Call,
    write: Write,
    now: Timestamp,
) -> Result<(Record, bool), ToolError> {
    let Some(invocation) = &call.invocation else {
        return Err(ToolError::internal("A tool marked as a read tried to write."));
    };
    let mut arguments = invocation.arguments.clone();
    let request_id = arguments.shift_remove(REQUEST_ID);
    let request_id =
        request_id.as_ref().and_then(Value::as_str).map(str::trim).filter(|id| !id.is_empty());
    if request_id.is_some_and(|id| id.len() > MAX_REQUEST_ID_BYTES) {
        return Err(ToolError::validation(format!(
            "'{REQUEST_ID}' must be at most {MAX_REQUEST_ID_BYTES} bytes long."
        )));
    }
    let tool = invocation.about.name;
    let meaning = write.meaning.unwrap_or_else(|| arguments.clone().into());
    for (name, value) in &mut arguments {
        if write.secrets.contains(&name.as_str()) {
            *value = "(hidden)".into();
        } else if value.to_string().len() > MAX_STORED_ARGUMENT_BYTES {
            *value = suggest::excerpt(value.as_str().unwrap_or(&value.to_string())).into();
        }
    }
    let record = Record {
        request_id: request_id.map(str::to_owned),
        arguments,
        fingerprint: fingerprint(json!([tool, meaning])),
        outcome: Outcome::Checking,
        ..Record::new(call.caller(), write.scope, tool, now)?
    };
    Ok((record, invocation.about.effect == Effect::CommitsFunds))
}

/// Finds the record of an earlier try of the same write, or saves `new_record`.
pub(super) fn claim(
    tx: &mut dyn Transaction,
    new_record: Record,
    commits_funds: bool,
) -> Result<Claim, ToolError> {
    close_orphaned_records(tx)?;
    let in_scope = Filter::within(&new_record.caller, &new_record.scope);
    let mut earlier = None;
    if let Some(id) = &new_record.request_id {
        let same_id = tx.records(&Filter { request_id: Some(id.clone()), ..in_scope.clone() })?;
        earlier = same_id.into_iter().find(|record| !record.outcome.is_void());
        // A call that is still being checked may yet be refused, which would free the id.
        if let Some(other) = &earlier
            && other.fingerprint != new_record.fingerprint
            && other.outcome != Outcome::Checking
        {
            return Err(ToolError::validation(format!(
                "{REQUEST_ID} '{id}' was used for a call of {} with other arguments. Nothing was sent.",
                other.tool
            ))
            .hint("Use a new id for a new write, or the earlier arguments to get that result."));
        }
    }
    // A request id that was matched to another call's unknown outcome stays an alias of that write,
    // however it ends.
    let alias =
        new_record.request_id.as_ref().map(|id| format!("same-as:{}:{id}", new_record.fingerprint));
    if let Some(alias) = alias.as_ref().filter(|_| earlier.is_none() && commits_funds)
        && let Some(Value::String(id)) = tx.note(&new_record.caller, &new_record.scope, alias)?
    {
        let found = tx.records(&Filter { id: Some(id), ..in_scope.clone() })?;
        earlier = found.into_iter().find(|record| !record.outcome.is_void());
    }
    if earlier.is_none() && commits_funds {
        let outcomes = vec![Outcome::Checking, Outcome::Sending, Outcome::Unknown];
        let fingerprint = Some(new_record.fingerprint.clone());
        earlier = tx.records(&Filter { fingerprint, outcomes, ..in_scope })?.pop();
        // Once the caller knows that the settled write happened, a new id means a second order.
        if earlier.is_none()
            && let Some(settled) = settled::find(tx, &new_record, new_record.at)?
            && (settled.reported_at.is_none() || new_record.request_id.is_none())
        {
            earlier = tx.records(&Filter { id: Some(settled.id), ..Filter::default() })?.pop();
        }
        if let Some((alias, record)) = alias.zip(earlier.as_ref())
            && matches!(record.outcome, Outcome::Unknown | Outcome::Done)
        {
            tx.save_note(&new_record.caller, &new_record.scope, &alias, &json!(record.id))?;
        }
    }
    let mut record = match earlier {
        None => new_record,
        Some(record) => match record.outcome {
            Outcome::Done => {
                if let Some(result) = record.result {
                    return Ok(Claim::Replay(result));
                }
                settled::mark_reported(tx, &record, new_record.at)?;
                return Ok(Claim::Settled { write_id: record.id });
            }
            Outcome::Unknown => Record { outcome: Outcome::Sending, ..record },
            // A client that lost its connection sends the call again, and means it once.
            _ if new_record.request_id.is_none() => {
                return Err(ToolError::invalid_state(
                    "An identical call is under way, so this one sent nothing.",
                )
                .hint("Read what it did. To place the same order twice, give each its own client_request_id."));
            }
            _ => return Ok(Claim::InProgress),
        },
    };
    record.owner = tx.owner().to_owned();
    tx.save_record(&record)?;
    Ok(Claim::Acquired(Box::new(record)))
}

pub(super) fn settled_by_hand(write_id: &str) -> ToolError {
    ToolError::invalid_state(
        "A person confirmed that this write happened, but its reply was lost. It was not sent again.",
    )
    .hint(
        "Read the current state. Do not repeat the write. Only if the user wants a second one as \
         well, call with a new client_request_id.",
    )
    .detail("write_id", write_id)
}
