//! Caps per trade and per rolling day.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rust_decimal::Decimal;

use super::Guard;
use crate::journal::usage::{Usage, counted};
use crate::journal::{Durability, Filter, LimitShare, Record, Scope, Transaction};
use crate::{Call, ErrorCode, ToolError};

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
        let filter = Filter::within(call.caller(), scope);
        let now = self.journal.now();
        self.journal.transact(Durability::Crash, move |tx| counted(tx, filter, now)).await
    }

    /// Stops counting `deal`, which the backend shows as cancelled or expired.
    pub async fn release(&self, call: &Call, scope: &Scope, deal: &str) -> Result<(), ToolError> {
        let filter = Filter::within(call.caller(), scope);
        let now = self.journal.now();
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
    let usage = Usage::read(tx, &record.caller, &record.scope, now)?;
    let mut shares = Vec::new();
    for (token, amount) in &hold.amounts {
        let (Some(limit), Some(amount)) = (limits.get(token), amount) else { continue };
        let error = |name: &str, most: Decimal, problem: String| {
            exceeded(format!("{problem} the {name} limit of {most} {token}."))
                .detail("token", token.as_str())
                .detail(name, most.to_string())
        };
        if let Some(most) = limit.per_trade.filter(|most| amount.value() > *most) {
            return Err(error("per_trade", most, format!("{amount} {token} is over")));
        }
        if let Some(most) = limit.per_day {
            let share = usage.share(&record.id, hold, token, most);
            if share.is_over {
                let problem =
                    format!("This deal would make {} {token} in 24 hours, over", share.used);
                return Err(error("per_day", most, problem));
            }
            shares.push(share);
        }
    }
    Ok(shares)
}

fn exceeded(problem: String) -> ToolError {
    ToolError::new(ErrorCode::LimitExceeded, format!("{problem} Nothing was sent.")).hint(
        "No approval lifts a limit. Ask for less, or tell the user: limits are in config.toml.",
    )
}
