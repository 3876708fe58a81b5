//! Caps per trade and per rolling day. Use is derived from the records themselves, so a write
//! that failed gives its share back with no bookkeeping to go wrong.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use rust_decimal::Decimal;

use super::Guard;
use crate::journal::{Durability, Filter, LimitShare, Outcome, Record, Scope, Transaction};
use crate::{Amount, Call, ErrorCode, ToolError};

const DAY: SignedDuration = SignedDuration::from_hours(24);

/// The caps on one token.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limit {
    /// The most in one deal.
    pub per_trade: Option<Decimal>,
    /// The most in any 24 hours.
    pub per_day: Option<Decimal>,
}

/// Caps by token. Within a service they span all of one caller's venues and accounts, and all who
/// share the account in use.
pub type Limits = BTreeMap<String, Limit>;

impl Guard {
    /// The caller's writes in `scope` that count against today's limits.
    pub async fn held(&self, call: &Call, scope: &Scope) -> Result<Vec<Record>, ToolError> {
        let (filter, now) = (Filter::within(call.caller(), scope), self.journal.now());
        self.journal.transact(Durability::Crash, move |tx| counted(tx, filter, now)).await
    }

    /// Stops counting `deal`, which the backend shows as cancelled or expired.
    pub async fn release(&self, call: &Call, scope: &Scope, deal: &str) -> Result<(), ToolError> {
        let (filter, now) = (Filter::within(call.caller(), scope), self.journal.now());
        let deal = deal.to_owned();
        self.journal
            .transact(Durability::Crash, move |tx| {
                for mut record in counted(tx, filter, now)? {
                    if let Some(hold) = &mut record.hold
                        && hold.deal.as_ref() == Some(&deal)
                    {
                        hold.is_released = true;
                        tx.save_record(&record)?;
                    }
                }
                Ok(())
            })
            .await
    }
}

fn counted(
    tx: &mut dyn Transaction,
    filter: Filter,
    now: Timestamp,
) -> Result<Vec<Record>, ToolError> {
    let mut records = tx.records(&Filter { since: Some(now - DAY), only_held: true, ..filter })?;
    records.retain(|record| record.outcome != Outcome::Failed);
    Ok(records)
}

/// Refuses a record that would break a limit, or says how much of each daily one it uses.
pub(super) fn check(
    tx: &mut dyn Transaction,
    record: &Record,
    limits: &Limits,
    now: Timestamp,
) -> Result<Vec<LimitShare>, ToolError> {
    let Some(hold) = record.hold.as_ref().filter(|_| !limits.is_empty()) else {
        return Ok(Vec::new());
    };
    if !hold.amounts.keys().any(|token| limits.contains_key(token)) {
        let tokens = Vec::from_iter(hold.amounts.keys().map(String::as_str)).join(" or ");
        return Err(exceeded(format!("Limits are set, and none of them is for {tokens}.")));
    }
    let service = Some(record.scope.service.clone());
    let mut records = counted(tx, Filter { service, ..Filter::default() }, now)?;
    records.retain(|other| other.caller == record.caller || other.scope == record.scope);
    records.push(record.clone());
    let mut shares = Vec::new();
    for (token, amount) in &hold.amounts {
        let (Some(limit), Some(amount)) = (limits.get(token), amount) else { continue };
        let refusal = |name: &str, most: Decimal, problem: String| {
            exceeded(format!("{problem} the {name} limit of {most} {token}."))
                .detail("token", token.as_str())
                .detail(name, most.to_string())
        };
        if let Some(most) = limit.per_trade.filter(|most| amount.value() > *most) {
            return Err(refusal("per_trade", most, format!("{amount} {token} is over")));
        }
        if let Some(most) = limit.per_day {
            let total = total(&records, token);
            if total > most {
                let problem = format!("This deal would make {total} {token} in 24 hours, over");
                return Err(refusal("per_day", most, problem));
            }
            let (used, limit) = (total.to_string(), most.to_string());
            shares.push(LimitShare { token: token.clone(), used, limit });
        }
    }
    Ok(shares)
}

/// Each deal counts once, at the most that any of its writes named.
fn total(records: &[Record], token: &str) -> Decimal {
    let mut deals = BTreeMap::<_, Decimal>::new();
    for record in records {
        let Some(hold) = &record.hold else { continue };
        let amount = hold.amounts.get(token).and_then(Option::as_ref).map(Amount::value);
        let deal = (&record.scope.place, hold.deal.as_ref().unwrap_or(&record.id));
        let most = deals.entry(deal).or_default();
        *most = amount.unwrap_or_default().max(*most);
    }
    deals.into_values().fold(Decimal::ZERO, Decimal::saturating_add).normalize()
}

fn exceeded(problem: String) -> ToolError {
    ToolError::new(ErrorCode::LimitExceeded, format!("{problem} Nothing was sent.")).hint(
        "No approval lifts a limit. Ask for less, or tell the user: limits are in config.toml.",
    )
}
