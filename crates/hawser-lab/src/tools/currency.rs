//! Prices in national currencies, which a BOLT 12 offer may have.

use rust_decimal::Decimal;

/// ISO 4217's currencies whose minor unit is not a hundredth, by their number of decimals.
const UNUSUAL_DECIMALS: [(u32, &str); 3] = [
    (0, "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF"),
    (3, "BHD IQD JOD KWD LYD OMR TND"),
    (4, "CLF UYW"),
];

/// An amount in a currency's minor unit as people write it: 1050 USD is `10.50`.
pub(super) fn in_major_units(minor_units: u64, currency: &str) -> String {
    let listed =
        UNUSUAL_DECIMALS.iter().find(|(_, codes)| codes.split(' ').any(|it| it == currency));
    let decimals = listed.map_or(2, |(decimals, _)| *decimals);
    Decimal::from_i128_with_scale(minor_units.into(), decimals).to_string()
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_currency_has_its_own_decimals() {
        let written = ["USD", "JPY", "KWD"].map(|currency| super::in_major_units(1050, currency));
        assert_eq!(written, ["10.50", "1050", "1.050"]);
    }
}
