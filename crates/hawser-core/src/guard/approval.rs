//! Getting a person's yes: in the client where it can ask, otherwise outside it.

use std::str::FromStr;

use jiff::{SignedDuration, Timestamp};

use super::{Guard, Limits, limits};
use crate::journal::{Approval, Decision, Durability, Record, Transaction};
use crate::{Answer, Call, ErrorCode, Question, ToolError, random, suggest};

/// How long an approval lasts: long enough to find a terminal, and short enough that the market is
/// still the one approved.
const LIFETIME: SignedDuration = SignedDuration::from_mins(10);

/// Where a person approves a deal: the value of `HAWSER_APPROVAL`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ApprovalMode {
    /// In the client where it can ask, otherwise outside it.
    #[default]
    Ask,
    /// Only on the terminal or in the console.
    Outside,
    /// Nowhere. Limits still hold.
    Off,
}

impl FromStr for ApprovalMode {
    type Err = ToolError;

    fn from_str(text: &str) -> Result<Self, ToolError> {
        match text.trim().to_ascii_lowercase().as_str() {
            "ask" => Ok(Self::Ask),
            "outside" => Ok(Self::Outside),
            "off" => Ok(Self::Off),
            _ => Err(ToolError::validation(suggest::unknown(
                "approval mode",
                text,
                ["ask", "outside", "off"],
            ))),
        }
    }
}

/// Gives the id of an approval for exactly this deal, asking for one if there is none.
pub(super) async fn request(
    guard: &Guard,
    call: &Call,
    record: &Record,
    fingerprint: String,
    limits: &Limits,
) -> Result<String, ToolError> {
    let record = record.clone();
    let limits = limits.clone();
    let now = guard.journal.now();
    let approval = guard.journal.transact(Durability::Crash, move |tx| {
        // Nobody is asked about a deal that the limits would refuse.
        let limit_shares = limits::check(tx, &record, &limits, now)?;
        let is_reusable =
            |known: &Approval| known.fingerprint == fingerprint && known.decision != Decision::Used;
        if let Some(known) = tx.approvals(now)?.into_iter().find(is_reusable) {
            // The limits themselves may have changed since the first asking.
            let known = Approval { limit_shares, ..known };
            tx.save_approval(&known)?;
            return Ok(known);
        }
        let approval = Approval {
            id: format!("a-{}", random::hex::<6>()?),
            caller: record.caller,
            scope: record.scope,
            tool: record.tool,
            summary: record.summary.unwrap_or_default(),
            hold: record.hold,
            limit_shares,
            fingerprint,
            decision: Decision::Waiting,
            expires_at: now + LIFETIME,
            ticket: random::hex::<24>()?,
        };
        tx.save_approval(&approval)?;
        Ok(approval)
    });
    let approval = approval.await?;
    let answer = match approval.decision {
        Decision::Approved => return Ok(approval.id),
        Decision::Denied => return Err(denied(&approval.id)),
        _ if guard.approval == ApprovalMode::Ask => {
            let text = [vec![approval.summary.clone()], approval.limit_use()].concat().join("\n");
            call.ask(Question { text, ticket: approval.ticket.clone() }).await
        }
        _ => Answer::Unanswered,
    };
    let (code, lead) = match answer {
        Answer::Approved { ticket } if ticket == approval.ticket => return Ok(approval.id),
        Answer::Declined => (ErrorCode::ApprovalDenied, "The client declined this deal"),
        _ => (ErrorCode::ApprovalRequired, "A person must approve this deal"),
    };
    let command = guard.command(&format!("approve {}", approval.id));
    Err(ToolError::new(code, format!("{lead}. Nothing was sent.\n{}", approval.summary))
        .hint(format!(
            "If the user wants the deal, they approve it in Hawser's console or run this in their \
             own terminal, and you then make the same call again. Never run it for them: {command}"
        ))
        .detail("approval_id", approval.id)
        .detail("command", command)
        .detail("expires_at", approval.expires_at.to_string()))
}

/// Uses the record's approval up, in the transaction that records the write. It may have
/// expired or been denied while the person was being asked.
pub(super) fn mark_used(
    tx: &mut dyn Transaction,
    record: &Record,
    now: Timestamp,
) -> Result<(), ToolError> {
    let Some(id) = &record.approval_id else { return Ok(()) };
    match tx.approvals(now)?.into_iter().find(|approval| approval.id == *id) {
        Some(Approval { decision: Decision::Denied, .. }) => Err(denied(id)),
        None | Some(Approval { decision: Decision::Used, .. }) => Err(ToolError::new(
            ErrorCode::ApprovalRequired,
            "The approval has expired or been used. Nothing was sent.",
        )
        .hint("Make the same call again to ask anew.")),
        Some(approval) => tx.save_approval(&Approval { decision: Decision::Used, ..approval }),
    }
}

fn denied(id: &str) -> ToolError {
    ToolError::new(ErrorCode::ApprovalDenied, "A person denied this deal. Nothing was sent.")
        .detail("approval_id", id)
}
