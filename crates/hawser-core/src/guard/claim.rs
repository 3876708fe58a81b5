//! Decides whether a call is new, a repeat, or the heir of one whose outcome is unknown.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Write, fingerprint};
use crate::argument::REQUEST_ID;
use crate::journal::{Filter, Outcome, Record, Transaction, bury_orphans};
use crate::{Call, Effect, Output, ToolError, random, suggest};

const LONGEST_REQUEST_ID: usize = 256;
/// The journal says what was done. It is no copy of every document and file.
const LONGEST_STORED_ARGUMENT: usize = 1000;

pub(super) enum Claim {
    /// A new record in `Checking`, or an earlier one back in `Sending`.
    Ours(Box<Record>),
    Replay(Output),
    Busy,
}

/// The record that the call would get, and whether it commits funds.
pub(super) fn draft(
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
    if request_id.is_some_and(|id| id.len() > LONGEST_REQUEST_ID) {
        return Err(ToolError::validation(format!(
            "'{REQUEST_ID}' must be at most {LONGEST_REQUEST_ID} bytes long."
        )));
    }
    let tool = invocation.about.name;
    let meaning = write.meaning.unwrap_or_else(|| arguments.clone().into());
    for (name, value) in &mut arguments {
        if write.secrets.contains(&name.as_str()) {
            *value = "(hidden)".into();
        } else if value.to_string().len() > LONGEST_STORED_ARGUMENT {
            *value = suggest::excerpt(value.as_str().unwrap_or(&value.to_string())).into();
        }
    }
    let record = Record {
        id: format!("w-{}", random::hex::<8>()?),
        at: now,
        caller: call.caller().to_owned(),
        scope: write.scope,
        tool: tool.to_owned(),
        request_id: request_id.map(str::to_owned),
        arguments,
        fingerprint: fingerprint(json!([tool, meaning])),
        outcome: Outcome::Checking,
        owner: String::new(),
        memo: Value::Null,
        result: None,
        error: None,
        summary: None,
        approval_id: None,
        hold: None,
        settled_at: None,
    };
    Ok((record, invocation.about.effect == Effect::CommitsFunds))
}

pub(super) fn claim(
    tx: &mut dyn Transaction,
    fresh: Record,
    commits_funds: bool,
) -> Result<Claim, ToolError> {
    bury_orphans(tx)?;
    let ours = Filter::within(&fresh.caller, &fresh.scope);
    let mut earlier = None;
    if let Some(id) = &fresh.request_id {
        let same_id = tx.records(&Filter { request_id: Some(id.clone()), ..ours.clone() })?;
        earlier = same_id.into_iter().find(|record| record.outcome != Outcome::Failed);
        // A call that is still being checked may yet be refused, which would free the id.
        if let Some(other) = &earlier
            && other.fingerprint != fresh.fingerprint
            && other.outcome != Outcome::Checking
        {
            return Err(ToolError::validation(format!(
                "{REQUEST_ID} '{id}' was used for a call of {} with other arguments. Nothing was sent.",
                other.tool
            ))
            .hint("Use a new id for a new write, or the earlier arguments to get that result."));
        }
    }
    // An id that met another call's unknown outcome goes on meaning that write, however it ends.
    let alias = fresh.request_id.as_ref().map(|id| format!("same-as:{}:{id}", fresh.fingerprint));
    if let Some(alias) = alias.as_ref().filter(|_| earlier.is_none() && commits_funds)
        && let Some(Value::String(id)) = tx.note(&fresh.caller, &fresh.scope, alias)?
    {
        let found = tx.records(&Filter { id: Some(id), ..ours.clone() })?;
        earlier = found.into_iter().find(|record| record.outcome != Outcome::Failed);
    }
    if earlier.is_none() && commits_funds {
        let outcomes = vec![Outcome::Checking, Outcome::Sending, Outcome::Unknown];
        let fingerprint = Some(fresh.fingerprint.clone());
        earlier = tx.records(&Filter { fingerprint, outcomes, ..ours })?.pop();
        if let Some((alias, record)) = alias.zip(earlier.as_ref())
            && record.outcome == Outcome::Unknown
        {
            tx.save_note(&fresh.caller, &fresh.scope, &alias, &json!(record.id))?;
        }
    }
    let mut record = match earlier {
        None => fresh,
        Some(record) => match record.outcome {
            Outcome::Done => return record.result.map(Claim::Replay).ok_or_else(settled_by_hand),
            Outcome::Unknown => Record { outcome: Outcome::Sending, ..record },
            // A client that lost its connection sends the call again, and means it once.
            _ if fresh.request_id.is_none() => {
                return Err(ToolError::invalid_state(
                    "An identical call is under way, so this one sent nothing.",
                )
                .hint("Read what it did. To place the same order twice, give each its own client_request_id."));
            }
            _ => return Ok(Claim::Busy),
        },
    };
    record.owner = tx.owner().to_owned();
    tx.save_record(&record)?;
    Ok(Claim::Ours(Box::new(record)))
}

fn settled_by_hand() -> ToolError {
    ToolError::invalid_state("A person confirmed that this write happened, but its reply was lost.")
        .hint("Read the current state. Do not repeat the write.")
}
