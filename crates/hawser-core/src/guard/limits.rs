//! Caps per trade and per rolling day.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rust_decimal::Decimal;

use super::{Deal, Guard};
use crate::journal::usage::{self, NewDeal};
use crate::journal::{
    Approval, Binding, Durability, Filter, LimitShare, Record, Scope, Transaction, standing,
};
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
    /// The caller's writes in `scope` that count against a daily limit or a standing approval. A
    /// write that counts against both is given twice.
    pub async fn held(&self, call: &Call, scope: &Scope) -> Result<Vec<Record>, ToolError> {
        let filter = Filter::within(call.caller(), scope);
        let now = self.journal.now();
        let held = self.journal.transact(Durability::Crash, move |tx| {
            usage::age(tx, now)?;
            let mut held = tx.records(&Filter { only_held: true, ..filter.clone() })?;
            for standing in standing::in_force(tx, now)? {
                let made = tx.records(&Filter { approval_id: Some(standing.id), ..filter.clone() });
                held.extend(made?.into_iter().filter(|it| it.standing_share().is_some()));
            }
            Ok(held)
        });
        held.await
    }

    /// `approval` as it would stand under `limits`, or `None` if those hold its deal as the limits
    /// of its last asking did. Nothing is stored: a server enforces the limits that it was given.
    pub async fn under_other_limits(
        &self,
        approval: Approval,
        limits: Limits,
    ) -> Result<Option<Approval>, ToolError> {
        let now = self.journal.now();
        let record = Record {
            id: approval.id.clone(),
            hold: approval.hold.clone(),
            is_rehearsal: approval.is_rehearsal,
            ..Record::new(&approval.caller, approval.scope.clone(), &approval.tool, now)?
        };
        let deal = Deal { limits, ..Deal::default() };
        let checked =
            self.journal.transact(Durability::Crash, move |tx| check(tx, &record, &deal, now));
        let LimitCheck { shares, fixed_problem } = checked.await?;
        let limit_problem = fixed_problem.map(|problem| problem.message);
        let cap = |share: &LimitShare| (share.token.clone(), share.limit.clone());
        let is_same = limit_problem == approval.limit_problem
            && shares.iter().map(cap).eq(approval.limit_shares.iter().map(cap));
        Ok((!is_same).then_some(Approval { limit_shares: shares, limit_problem, ..approval }))
    }

    /// Stops counting `deals`, which the backend shows as cancelled or expired.
    pub async fn release(&self, scope: &Scope, deals: Vec<String>) -> Result<(), ToolError> {
        self.change_deals(scope, deals, |record| {
            record.hold.iter_mut().for_each(|hold| hold.is_released = true);
        })
        .await
    }

    /// Notes that the offers on `deals` have been taken. They count for a day from now at most,
    /// however long they could have stood.
    pub async fn mark_taken(&self, scope: &Scope, deals: Vec<String>) -> Result<(), ToolError> {
        let now = self.journal.now();
        self.change_deals(scope, deals, move |record| {
            if let Binding::OfferUntil(end) = record.binding {
                record.binding = Binding::TakenBy(end.min(now));
            }
        })
        .await
    }

    async fn change_deals(
        &self,
        scope: &Scope,
        deals: Vec<String>,
        change: impl Fn(&mut Record) + Send + 'static,
    ) -> Result<(), ToolError> {
        let scope = scope.clone();
        let changed = self.journal.transact(Durability::Crash, move |tx| {
            for deal in deals {
                for mut record in usage::records_of_deal(tx, &scope, &deal)? {
                    change(&mut record);
                    tx.save_record(&record)?;
                }
            }
            Ok(())
        });
        changed.await
    }
}

/// How a deal stands against the limits.
#[derive(Default)]
pub(super) struct LimitCheck {
    /// How much of each daily limit it would use.
    pub(super) shares: Vec<LimitShare>,
    /// The limit that it breaks whatever else has been traded.
    pub(super) fixed_problem: Option<Problem>,
}

/// A limit that refuses a deal.
#[derive(Clone)]
pub(super) struct Problem {
    pub(super) message: String,
    details: Vec<(&'static str, String)>,
}

impl Problem {
    fn over(lead: String, name: &'static str, most: String, token: &str) -> Self {
        Self {
            message: format!("{lead} the {name} limit of {most} {token}."),
            details: vec![("token", token.to_owned()), (name, most)],
        }
    }
}

impl LimitCheck {
    /// The error for a deal that does not fit.
    pub(super) fn refusal(&self) -> Option<ToolError> {
        let daily = self.shares.iter().find(|share| share.is_over).map(|share| {
            let lead =
                format!("This deal would make {} {} in 24 hours, over", share.used, share.token);
            Problem::over(lead, "per_day", share.limit.clone(), &share.token)
        });
        let Problem { message, details } = self.fixed_problem.clone().or(daily)?;
        let error = ToolError::new(
            ErrorCode::LimitExceeded,
            format!("{message} Nothing was sent."),
        )
        .hint(
            "No approval lifts a limit. Ask for less, or tell the user: limits are in config.toml.",
        );
        Some(details.into_iter().fold(error, |error, (name, value)| error.detail(name, value)))
    }
}

/// Holds `record`, which would make `deal`, to the deal's limits.
pub(super) fn check(
    tx: &mut dyn Transaction,
    record: &Record,
    deal: &Deal,
    now: Timestamp,
) -> Result<LimitCheck, ToolError> {
    let mut check = LimitCheck::default();
    let Some(hold) = &record.hold else { return Ok(check) };
    let limits = &deal.limits;
    if let Some(token) = deal.token_to_limit.as_ref().filter(|it| !limits.contains_key(*it)) {
        let message =
            format!("The token that a deal gives must have a limit, and {token} has none.");
        check.fixed_problem = Some(Problem { message, details: vec![("token", token.clone())] });
    } else if !limits.is_empty() && !hold.amounts.keys().any(|token| limits.contains_key(token)) {
        let tokens = Vec::from_iter(hold.amounts.keys().map(String::as_str)).join(" or ");
        let message = format!("Limits are set, and none of them is for {tokens}.");
        check.fixed_problem = Some(Problem { message, details: Vec::new() });
    }
    usage::age(tx, now)?;
    let Record { id, caller, scope, .. } = record;
    let new_deal = NewDeal { id, caller, scope, hold, is_rehearsal: record.is_rehearsal };
    for (token, amount) in &hold.amounts {
        let (Some(limit), Some(amount)) = (limits.get(token), amount) else { continue };
        if let Some(most) = limit.per_trade.filter(|most| amount.value() > *most) {
            let lead = format!("{amount} {token} is over");
            let problem = Problem::over(lead, "per_trade", most.to_string(), token);
            check.fixed_problem.get_or_insert(problem);
        }
        if let Some(most) = limit.per_day {
            check.shares.push(new_deal.share(tx, token, most)?);
        }
    }
    Ok(check)
}
