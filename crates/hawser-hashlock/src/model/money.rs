//! Exact conversions between human decimals and base units.

use hawser_core::{Amount, ToolError};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Result;

/// An amount in a token's base units, as `/v1` takes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Units(String);

impl Units {
    /// `amount` must have passed [`check_decimals`].
    pub(crate) fn of(amount: &Amount, decimals: u32) -> Self {
        Self(to_units(amount, decimals))
    }

    /// Whether a field of the venue's holds this amount.
    pub(crate) fn is(&self, field: &Value) -> bool {
        *field == self.0
    }
}

pub(crate) fn amount(value: Decimal) -> Option<Amount> {
    Amount::try_from(value.normalize().to_string()).ok()
}

pub(crate) fn check_decimals(name: &str, amount: &Amount, token: &str, most: u32) -> Result<()> {
    if amount.value().scale() > most {
        return Err(ToolError::validation(format!(
            "'{name}' is {amount}, but {token} takes at most {most} decimals here."
        )));
    }
    Ok(())
}

/// The integer text of an amount that has passed [`check_decimals`].
pub(crate) fn to_units(amount: &Amount, decimals: u32) -> String {
    let value = amount.value();
    format!("{}{}", value.mantissa(), "0".repeat(decimals.saturating_sub(value.scale()) as usize))
}

/// Base units as a decimal. It moves the point in the text, so that no size can overflow.
pub(crate) fn from_units(units: &str, decimals: u32) -> Option<String> {
    if units.is_empty() || decimals > 77 || !units.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let padded = format!("{:0>1$}", units.trim_start_matches('0'), decimals as usize + 1);
    let (whole, fraction) = padded.split_at(padded.len() - decimals as usize);
    Some(match fraction.trim_end_matches('0') {
        "" => whole.to_owned(),
        fraction => format!("{whole}.{fraction}"),
    })
}

/// Price times size. The library's own product would round without saying so.
pub(crate) fn total(price: &Amount, size: &Amount) -> Result<Amount> {
    let [a, b] = [price, size].map(Amount::value);
    let product = a.mantissa().checked_mul(b.mantissa());
    let text = product.and_then(|product| from_units(&product.to_string(), a.scale() + b.scale()));
    text.and_then(|text| Amount::try_from(text).ok()).ok_or_else(|| {
        ToolError::validation(format!("{price} times {size} has too many digits to be exact."))
    })
}

/// The price of one base token. It is rounded, so it is only shown: decisions compare totals.
pub(crate) fn unit_price(total: &Amount, size: &Amount) -> Option<Amount> {
    amount(total.value().checked_div(size.value())?.round_dp(18))
}

/// `bps` ten-thousandths of `size`.
pub(crate) fn share(size: &Amount, bps: u32) -> Decimal {
    size.value().saturating_mul(Decimal::new(bps.into(), 4)).normalize()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn parse(text: &str) -> Amount {
        Amount::try_from(text.to_owned()).unwrap()
    }

    #[test]
    fn known_values() {
        assert_eq!(to_units(&parse("0.10"), 18), "100000000000000000");
        assert_eq!(to_units(&parse("200"), 6), "200000000");
        assert_eq!(from_units("1", 8).unwrap(), "0.00000001");
        assert_eq!(from_units("0", 0).unwrap(), "0");
        assert_eq!(from_units("-1", 8), None);
        assert_eq!(total(&parse("3450.10"), &parse("0.3")).unwrap().to_string(), "1035.03");
        assert!(total(&parse("1.000000000000000001"), &parse("1.000000000000000001")).is_err());
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]
        #[test]
        fn units_survive_the_round_trip(units in 1..10_u128.pow(27), decimals in 0..=18_u32) {
            let human = parse(&from_units(&units.to_string(), decimals).unwrap());
            prop_assert_eq!(to_units(&human, decimals), units.to_string());
        }
    }
}
