//! The journal's rows as the commands and the console give them: field by field, so that the
//! stored form can change and this one stay.

use hawser_core::journal::{Approval, Record, StandingApproval};
use serde_json::{Value, json};

pub(crate) fn write(record: &Record) -> Value {
    let result = record.result.clone().map(|result| {
        let text = result.text();
        result.structured().map_or_else(|| json!({ "text": text }), Value::Object)
    });
    json!({
        "id": record.id, "at": record.at, "caller": record.caller,
        "service": record.scope.service, "place": record.scope.place, "tool": record.tool,
        "request_id": record.request_id, "arguments": record.arguments, "outcome": record.outcome,
        "summary": record.summary, "approval_id": record.approval_id, "result": result,
        "error": record.error, "settled_at": record.settled_at,
    })
}

pub(crate) fn approval(approval: &Approval) -> Value {
    let Approval { id, caller, scope, tool, summary, expires_at, .. } = approval;
    json!({
        "id": id, "caller": caller, "service": scope.service, "place": scope.place, "tool": tool,
        "summary": summary, "limit_use": approval.limit_use(),
        "limit_shares": approval.limit_shares, "fits": approval.fits(),
        "decision": approval.decision, "expires_at": expires_at,
        "is_paper": approval.is_rehearsal,
    })
}

pub(crate) fn standing(standing: &StandingApproval) -> Value {
    let StandingApproval { id, bounds, used } = standing;
    json!({
        "id": id, "caller": bounds.caller, "service": bounds.service,
        "is_paper": bounds.is_rehearsal, "summary": bounds.to_string(), "side": bounds.side,
        "base_token": bounds.base.token, "base_chain": bounds.base.chain,
        "quote_token": bounds.quote.token, "quote_chain": bounds.quote.chain,
        "max_size": bounds.max_size, "min_price": bounds.min_price, "max_price": bounds.max_price,
        "total": bounds.total, "used": used.to_string(), "expires_at": bounds.expires_at,
    })
}
