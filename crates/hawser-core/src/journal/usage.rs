//! What earlier deals count for against the limits and the standing approvals.
//!
//! The sums are kept as running totals, so that a check costs the same however many deals there
//! are. They follow from the records alone: [`save`] is the only code that changes one, by the
//! difference that saving a record makes to its deal.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use rust_decimal::Decimal;

use super::total::{Total, TotalKey};
use super::{Approval, Filter, Hold, LimitShare, Record, Scope, Transaction};
use crate::{Amount, ToolError};

/// Stores `record`, and brings the totals into line with it.
pub(super) fn save<Tx: Transaction + ?Sized>(
    tx: &mut Tx,
    record: &Record,
) -> Result<(), ToolError> {
    let Some(deal) = record.deal_key() else { return tx.write_record(record) };
    // A write goes by its own id until the backend has named its deal.
    let deals = BTreeSet::from([deal, record.id.as_str()]);
    let mut changes = BTreeMap::<TotalKey, Total>::new();
    for deal in &deals {
        for (key, amount) in shares_of_deal(tx, &record.scope, deal)? {
            *changes.entry(key).or_default() -= amount.into();
        }
    }
    tx.write_record(record)?;
    for deal in &deals {
        for (key, amount) in shares_of_deal(tx, &record.scope, deal)? {
            *changes.entry(key).or_default() += amount.into();
        }
    }
    changes.into_iter().try_for_each(|(key, change)| key.add(tx, change))
}

/// The records of one deal, of every caller.
pub(crate) fn records_of_deal<Tx: Transaction + ?Sized>(
    tx: &mut Tx,
    scope: &Scope,
    deal: &str,
) -> Result<Vec<Record>, ToolError> {
    let filter = Filter { caller: None, deal: Some(deal.to_owned()), ..Filter::within("", scope) };
    tx.records(&filter)
}

/// What one deal adds to each total: the most that any of its writes named.
fn shares_of_deal<Tx: Transaction + ?Sized>(
    tx: &mut Tx,
    scope: &Scope,
    deal: &str,
) -> Result<BTreeMap<TotalKey, Decimal>, ToolError> {
    let mut shares = BTreeMap::<_, Decimal>::new();
    for (key, amount) in records_of_deal(tx, scope, deal)?.iter().flat_map(shares_of_record) {
        let most = shares.entry(key).or_default();
        *most = amount.max(*most);
    }
    Ok(shares)
}

fn shares_of_record(record: &Record) -> Vec<(TotalKey, Decimal)> {
    let Record { caller, scope, .. } = record;
    let mut shares = Vec::new();
    let hold = record.hold.as_ref().filter(|_| record.held_until().is_some());
    for (token, amount) in hold.iter().flat_map(|hold| &hold.amounts) {
        let Some(amount) = amount.as_ref().map(Amount::value) else { continue };
        shares.push((TotalKey::account(scope, token), amount));
        if !record.is_rehearsal {
            shares.push((TotalKey::caller(caller, scope, token), amount));
            shares.push((TotalKey::caller_in_account(caller, scope, token), amount));
        }
    }
    if let Some((id, size)) = record.standing_share() {
        shares.push((TotalKey::standing(id), size));
    }
    shares
}

/// Takes out of the daily totals each write whose time is up. A write passes through here once.
pub(crate) fn age(tx: &mut dyn Transaction, now: Timestamp) -> Result<(), ToolError> {
    let due = tx.records(&Filter { held_until: Some(now), ..Filter::default() })?;
    due.into_iter().try_for_each(|record| tx.save_record(&Record { has_aged: true, ..record }))
}

/// The total under `key` once a write of `deal` names `amount`. A deal counts once, at its largest.
pub(super) fn total_with(
    tx: &mut dyn Transaction,
    key: &TotalKey,
    scope: &Scope,
    deal: &str,
    amount: Decimal,
) -> Result<Total, ToolError> {
    let counted = shares_of_deal(tx, scope, deal)?.remove(key).unwrap_or_default();
    let mut total = key.read(tx)?;
    total += amount.max(counted).into();
    total -= counted.into();
    Ok(total)
}

/// A deal that is to be counted, and whose it is.
pub(crate) struct NewDeal<'a> {
    /// The id of its write or its approval.
    pub(crate) id: &'a str,
    pub(crate) caller: &'a str,
    pub(crate) scope: &'a Scope,
    pub(crate) hold: &'a Hold,
    pub(crate) is_rehearsal: bool,
}

impl NewDeal<'_> {
    /// The day's use of `token` with this deal: all of the account's deals, and the caller's in
    /// other accounts. Call [`age`] first.
    pub(crate) fn share(
        &self,
        tx: &mut dyn Transaction,
        token: &str,
        limit: Decimal,
    ) -> Result<LimitShare, ToolError> {
        let Self { id, caller, scope, hold, is_rehearsal } = *self;
        let amount = hold.amounts.get(token).and_then(Option::as_ref).map(Amount::value);
        let account = TotalKey::account(scope, token);
        let deal = hold.deal.as_deref().unwrap_or(id);
        let mut used = total_with(tx, &account, scope, deal, amount.unwrap_or_default())?;
        if !is_rehearsal {
            used += TotalKey::caller(caller, scope, token).read(tx)?;
            used -= TotalKey::caller_in_account(caller, scope, token).read(tx)?;
        }
        Ok(LimitShare {
            token: token.to_owned(),
            used: used.to_decimal().to_string(),
            limit: limit.to_string(),
            is_over: used.exceeds(limit),
        })
    }
}

/// `approval` with its shares as of `now`, since other deals come and go while it waits.
pub(super) fn with_current_shares(
    tx: &mut dyn Transaction,
    mut approval: Approval,
    now: Timestamp,
) -> Result<Approval, ToolError> {
    let Some(hold) = &approval.hold else { return Ok(approval) };
    age(tx, now)?;
    let deal = NewDeal {
        id: &approval.id,
        caller: &approval.caller,
        scope: &approval.scope,
        hold,
        is_rehearsal: approval.is_rehearsal,
    };
    for share in &mut approval.limit_shares {
        let limit = share.limit.parse::<Decimal>().map_err(|cause| {
            ToolError::internal(format!("Approval {} is damaged: {cause}.", approval.id))
        })?;
        *share = deal.share(tx, &share.token, limit)?;
    }
    Ok(approval)
}
