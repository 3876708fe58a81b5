//! Running totals of amounts, stored as notes.

use std::ops::{AddAssign, SubAssign};

use rust_decimal::Decimal;
use serde_json::json;

use super::{Scope, Transaction};
use crate::ToolError;

/// The decimal places of a [`Total`], which are as many as an amount can have.
const PLACES: u32 = Decimal::MAX_SCALE;
const ONE: i128 = 10_i128.pow(PLACES);

/// An exact sum of amounts. A `Decimal` would round a large sum of fine amounts, and taking them
/// out again would then leave an error that stays for good.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Total {
    whole: i128,
    /// From 0 to just under [`ONE`].
    fraction: i128,
}

impl Total {
    fn new(whole: i128, fraction: i128) -> Self {
        let whole = whole.saturating_add(fraction.div_euclid(ONE));
        Self { whole, fraction: fraction.rem_euclid(ONE) }
    }

    pub(super) fn exceeds(self, limit: Decimal) -> bool {
        self > limit.into()
    }

    /// The nearest `Decimal`, for showing.
    pub(super) fn to_decimal(self) -> Decimal {
        let part =
            |units, scale| Decimal::try_from_i128_with_scale(units, scale).unwrap_or(Decimal::MAX);
        part(self.whole, 0).saturating_add(part(self.fraction, PLACES).normalize()).normalize()
    }
}

impl From<Decimal> for Total {
    fn from(amount: Decimal) -> Self {
        let unit = 10_i128.pow(amount.scale());
        Self::new(amount.mantissa() / unit, amount.mantissa() % unit * (ONE / unit))
    }
}

impl AddAssign for Total {
    fn add_assign(&mut self, other: Self) {
        *self = Self::new(self.whole.saturating_add(other.whole), self.fraction + other.fraction);
    }
}

impl SubAssign for Total {
    fn sub_assign(&mut self, other: Self) {
        *self = Self::new(self.whole.saturating_sub(other.whole), self.fraction - other.fraction);
    }
}

/// Names a total by the key of its note.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TotalKey {
    caller: String,
    scope: Scope,
    name: String,
}

impl TotalKey {
    /// The day's deals in one account, of every caller.
    pub(super) fn account(scope: &Scope, token: &str) -> Self {
        Self { caller: String::new(), scope: scope.clone(), name: format!("total:account:{token}") }
    }

    /// The day's deals of one caller, in every account of the service.
    pub(super) fn caller(caller: &str, scope: &Scope, token: &str) -> Self {
        let scope = Scope::new(&scope.service, []);
        Self { caller: caller.to_owned(), scope, name: format!("total:caller:{token}") }
    }

    /// The day's deals of one caller in one account, which both other totals include.
    pub(super) fn caller_in_account(caller: &str, scope: &Scope, token: &str) -> Self {
        Self {
            caller: caller.to_owned(),
            scope: scope.clone(),
            name: format!("total:both:{token}"),
        }
    }

    /// The deals made under one standing approval.
    pub(super) fn standing(id: &str) -> Self {
        Self { caller: String::new(), scope: Scope::JOURNAL, name: format!("total:standing:{id}") }
    }

    pub(super) fn read<Tx: Transaction + ?Sized>(&self, tx: &mut Tx) -> Result<Total, ToolError> {
        let Some(note) = tx.note(&self.caller, &self.scope, &self.name)? else {
            return Ok(Total::default());
        };
        let part = |index: usize| note.get(index)?.as_str()?.parse::<i128>().ok();
        part(0).zip(part(1)).map(|(whole, fraction)| Total::new(whole, fraction)).ok_or_else(|| {
            ToolError::internal(format!("The journal's note '{}' is damaged.", self.name))
        })
    }

    pub(super) fn add<Tx: Transaction + ?Sized>(
        &self,
        tx: &mut Tx,
        change: Total,
    ) -> Result<(), ToolError> {
        if change == Total::default() {
            return Ok(());
        }
        let mut total = self.read(tx)?;
        total += change;
        // JSON numbers are too short for either part.
        let note = json!([total.whole.to_string(), total.fraction.to_string()]);
        tx.save_note(&self.caller, &self.scope, &self.name, &note)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn taking_out_a_huge_amount_leaves_the_fine_ones_exact() {
        let fine = Decimal::new(1, 18);
        let mut total = Total::from(fine);
        total += Decimal::MAX.into();
        total += Decimal::MAX.into();
        assert!(total.exceeds(Decimal::MAX));
        total -= Decimal::MAX.into();
        total -= Decimal::MAX.into();
        assert_eq!(total.to_decimal(), fine);
        total += Decimal::new(25, 1).into();
        total -= Decimal::new(7, 1).into();
        assert_eq!(total.to_decimal().to_string(), "1.800000000000000001");
        assert!(total.exceeds(Decimal::new(18, 1)));
    }
}
