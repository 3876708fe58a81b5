//! JSON with amounts as bitcoind writes them. Core Lightning needs all eight decimals.

use std::io::{self, Write};

use bitcoin::Amount;
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{CompactFormatter, Formatter, Serializer};

/// An amount, or a feerate for 1,000 virtual bytes, that is written in BTC.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Btc(#[serde(with = "bitcoin::amount::serde::as_btc")] pub(crate) Amount);

struct EightDecimals;

impl Formatter for EightDecimals {
    fn write_f64<W: ?Sized + Write>(&mut self, writer: &mut W, value: f64) -> io::Result<()> {
        let fixed = format!("{value:.8}");
        // A number that is no amount, such as the difficulty, may need more.
        if fixed.parse() == Ok(value) {
            writer.write_all(fixed.as_bytes())
        } else {
            CompactFormatter.write_f64(writer, value)
        }
    }
}

/// `value` as one line of JSON, with its line end.
pub(super) fn bitcoind_text(value: &Value) -> String {
    let mut bytes = Vec::new();
    // Writing a `Value` to a vector cannot fail.
    value.serialize(&mut Serializer::with_formatter(&mut bytes, EightDecimals)).ok();
    format!("{}\n", String::from_utf8_lossy(&bytes))
}

#[cfg(test)]
mod tests {
    #[test]
    fn amounts_have_eight_decimals_and_other_numbers_lose_nothing() {
        let numbers = serde_json::json!([0.000_001, 50.0, 20_999_999.999_999_99, 4.656e-10, 7]);
        let text = "[0.00000100,50.00000000,20999999.99999999,4.656e-10,7]\n";
        assert_eq!(super::bitcoind_text(&numbers), text);
    }
}
