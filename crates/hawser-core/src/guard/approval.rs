//! Getting a person's yes: in the client where it can ask, otherwise outside it.

use std::str::FromStr;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{Deal, Guard, limits};
use crate::journal::settled::{self, SettledWrite};
use crate::journal::standing::{self, Coverage};
use crate::journal::{Approval, Decision, Durability, Record, Transaction, refusals};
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

/// What lets a deal through.
pub(super) enum Permit {
    /// The approval with this id, for exactly this deal.
    Exact(String),
    /// A standing approval. Which one is decided as the write is recorded.
    Standing,
}

/// What the journal says of a deal that needs approval.
enum Finding {
    OverLimit(ToolError),
    Covered,
    ToDecide(Box<Approval>),
}

/// Finds or saves the approval that a deal needs. A refusal is no error here, since that would
/// undo what it changes in a waiting approval.
fn find(
    tx: &mut dyn Transaction,
    record: Record,
    deal: &Deal,
    now: Timestamp,
) -> Result<Finding, ToolError> {
    let Record { caller, scope, fingerprint: call, hold, .. } = &record;
    let mut fingerprint = super::fingerprint(json!([caller, scope, call, hold, deal.terms]));
    let mut summary = deal.summary.clone();
    let identical = settled::find(tx, &record, now)?;
    if let Some(SettledWrite { id, sent_at, .. }) = &identical {
        // A yes that was given without this warning does not count.
        fingerprint = super::fingerprint(json!([fingerprint, id]));
        summary += &format!(
            "\nWarning: this would be a SECOND order. The same one was sent at {sent_at:.0} as \
             {id}, and a person confirmed that it happened."
        );
    }
    let check = limits::check(tx, &record, deal, now)?;
    let refusal = check.refusal();
    let is_reusable =
        |known: &Approval| known.fingerprint == fingerprint && known.decision != Decision::Used;
    let mut known = tx.approvals(now)?.into_iter().find(is_reusable);
    if let Some(known) = &mut known {
        // The limits and the market may have changed since the first asking.
        known.limit_shares.clone_from(&check.shares);
        known.limit_problem = check.fixed_problem.map(|problem| problem.message);
        if known.decision == Decision::Waiting {
            known.summary.clone_from(&summary);
        }
        tx.save_approval(known)?;
    }
    // Nobody is asked about a deal that the limits refuse.
    if let Some(refusal) = refusal {
        return Ok(Finding::OverLimit(refusal));
    }
    let is_decided = known.as_ref().is_some_and(|known| known.decision != Decision::Waiting);
    if let Some(exchange) = deal.exchange.as_ref().filter(|_| !is_decided && identical.is_none())
        && let Coverage::Covered { .. } = standing::coverage(tx, &record, exchange, now)?
    {
        // The question that was waiting has no use now, and a yes to it would allow a second order.
        if let Some(known) = known {
            tx.save_approval(&Approval { decision: Decision::Used, ..known })?;
        }
        return Ok(Finding::Covered);
    }
    if let Some(known) = known {
        return Ok(Finding::ToDecide(Box::new(known)));
    }
    let approval = Approval {
        id: format!("a-{}", random::hex::<6>()?),
        caller: record.caller,
        scope: record.scope,
        tool: record.tool,
        arguments: record.arguments,
        is_rehearsal: record.is_rehearsal,
        summary,
        hold: record.hold,
        limit_shares: check.shares,
        limit_problem: None,
        fingerprint,
        decision: Decision::Waiting,
        expires_at: deal.expires_at.unwrap_or(Timestamp::MAX).min(now + LIFETIME),
        ticket: random::hex::<24>()?,
    };
    tx.save_approval(&approval)?;
    Ok(Finding::ToDecide(Box::new(approval)))
}

/// Gives what lets this deal through, asking a person if nothing does.
pub(super) async fn request(
    guard: &Guard,
    call: &Call,
    record: &Record,
    deal: &Deal,
) -> Result<Permit, ToolError> {
    let record = record.clone();
    let deal = deal.clone();
    let now = guard.journal.now();
    let found = guard.journal.transact(Durability::Crash, move |tx| find(tx, record, &deal, now));
    match found.await? {
        Finding::OverLimit(refusal) => Err(refusal),
        Finding::Covered => Ok(Permit::Standing),
        Finding::ToDecide(approval) => ask(guard, call, *approval).await.map(Permit::Exact),
    }
}

/// Gives the approval's id if the answer is yes.
async fn ask(guard: &Guard, call: &Call, approval: Approval) -> Result<String, ToolError> {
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
        Answer::Declined => {
            let declined = approval.clone();
            let now = guard.journal.now();
            let recorded = guard.journal.transact(Durability::Crash, move |tx| {
                refusals::record_denial(tx, &declined, "The client declined it.", now)
            });
            recorded.await?;
            (ErrorCode::ApprovalDenied, "The client declined this deal")
        }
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

/// Puts `permit` to use for `record`, in the transaction that records the write. It may have
/// expired, been withdrawn or been used since it was found.
pub(super) fn apply(
    tx: &mut dyn Transaction,
    permit: Permit,
    record: &mut Record,
    deal: &Deal,
    now: Timestamp,
) -> Result<(), ToolError> {
    if let Permit::Exact(id) = permit {
        mark_used(tx, &id, now)?;
        record.approval_id = Some(id);
        return Ok(());
    }
    let coverage = deal.exchange.as_ref().map(|it| standing::coverage(tx, record, it, now));
    let Some(Coverage::Covered { id, size }) = coverage.transpose()? else {
        return Err(ask_anew("The standing approval has ended or has no room left."));
    };
    record.approval_id = Some(id);
    record.standing_size = Some(size);
    Ok(())
}

/// Makes the approval of a write that did not happen good for one more call, until its expiry.
pub(super) fn give_back(
    tx: &mut dyn Transaction,
    record: &Record,
    now: Timestamp,
) -> Result<(), ToolError> {
    let is_its_own = |approval: &Approval| record.approval_id.as_ref() == Some(&approval.id);
    match tx.approvals(now)?.into_iter().find(is_its_own) {
        Some(used) => tx.save_approval(&Approval { decision: Decision::Approved, ..used }),
        None => Ok(()),
    }
}

fn ask_anew(problem: &str) -> ToolError {
    ToolError::new(ErrorCode::ApprovalRequired, format!("{problem} Nothing was sent."))
        .hint("Make the same call again to ask anew.")
}

fn mark_used(tx: &mut dyn Transaction, id: &str, now: Timestamp) -> Result<(), ToolError> {
    match tx.approvals(now)?.into_iter().find(|approval| approval.id == id) {
        Some(Approval { decision: Decision::Denied, .. }) => Err(denied(id)),
        None | Some(Approval { decision: Decision::Used, .. }) => {
            Err(ask_anew("The approval has expired or been used."))
        }
        Some(approval) => tx.save_approval(&Approval { decision: Decision::Used, ..approval }),
    }
}

fn denied(id: &str) -> ToolError {
    ToolError::new(ErrorCode::ApprovalDenied, "A person denied this deal. Nothing was sent.")
        .detail("approval_id", id)
}
