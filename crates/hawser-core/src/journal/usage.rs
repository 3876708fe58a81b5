//! What the last 24 hours count for against the limits. It is derived from the records themselves,
//! so a write that failed gives its share back with no bookkeeping to go wrong.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use rust_decimal::Decimal;

use super::{Approval, Filter, Hold, LimitShare, Outcome, Record, Scope, Transaction};
use crate::{Amount, ToolError};

const DAY: SignedDuration = SignedDuration::from_hours(24);

/// The matching writes that count against the limits at `now`.
pub(crate) fn counted(
    tx: &mut dyn Transaction,
    filter: Filter,
    now: Timestamp,
) -> Result<Vec<Record>, ToolError> {
    let mut records = tx.records(&Filter { since: Some(now - DAY), only_held: true, ..filter })?;
    records.retain(|record| record.outcome != Outcome::Failed);
    Ok(records)
}

/// The writes with which a new deal shares its limits.
pub(crate) struct Usage<'a> {
    scope: &'a Scope,
    records: Vec<Record>,
}

impl<'a> Usage<'a> {
    pub(crate) fn read(
        tx: &mut dyn Transaction,
        caller: &str,
        scope: &'a Scope,
        now: Timestamp,
    ) -> Result<Self, ToolError> {
        let service = Some(scope.service.clone());
        let mut records = counted(tx, Filter { service, ..Filter::default() }, now)?;
        records.retain(|other| other.caller == caller || other.scope == *scope);
        Ok(Self { scope, records })
    }

    /// The day's use of `token` with `hold`, of the write or approval `id`. Each deal counts once,
    /// at the most that any of its writes named.
    pub(crate) fn share(&self, id: &str, hold: &Hold, token: &str, limit: Decimal) -> LimitShare {
        let held = self.records.iter();
        let held = held.filter_map(|it| Some((&it.scope, it.id.as_str(), it.hold.as_ref()?)));
        let mut deals = BTreeMap::<_, Decimal>::new();
        for (scope, id, hold) in held.chain([(self.scope, id, hold)]) {
            let amount = hold.amounts.get(token).and_then(Option::as_ref).map(Amount::value);
            let most = deals.entry((&scope.place, hold.deal.as_deref().unwrap_or(id))).or_default();
            *most = amount.unwrap_or_default().max(*most);
        }
        let used = deals.into_values().fold(Decimal::ZERO, Decimal::saturating_add).normalize();
        LimitShare {
            token: token.to_owned(),
            used: used.to_string(),
            limit: limit.to_string(),
            is_over: used > limit,
        }
    }
}

/// `approval` with its shares as of `now`, since other deals come and go while it waits.
pub(super) fn with_current_shares(
    tx: &mut dyn Transaction,
    mut approval: Approval,
    now: Timestamp,
) -> Result<Approval, ToolError> {
    if let Some(hold) = approval.hold.as_ref().filter(|_| !approval.limit_shares.is_empty()) {
        let usage = Usage::read(tx, &approval.caller, &approval.scope, now)?;
        for share in &mut approval.limit_shares {
            let limit = share.limit.parse::<Decimal>().map_err(|cause| {
                ToolError::internal(format!("Approval {} is damaged: {cause}.", approval.id))
            })?;
            *share = usage.share(&approval.id, hold, &share.token, limit);
        }
    }
    Ok(approval)
}
