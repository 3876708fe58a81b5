//! A short channel id as the engine, Core Lightning and Eclair write it: `block x transaction x output`.

use serde::{Deserialize, Deserializer};

/// Writes a short channel id, as in `108x1x0`.
pub fn text(short_id: u64) -> String {
    format!("{}x{}x{}", short_id >> 40, (short_id >> 16) & 0xff_ffff, short_id & 0xffff)
}

/// Reads a short channel id, as in `108x1x0`.
pub fn parse(written: &str) -> Result<u64, String> {
    let parts: Result<Vec<u64>, _> = written.split('x').map(str::parse).collect();
    match parts.as_deref() {
        Ok(&[block @ ..0x100_0000, transaction @ ..0x100_0000, output @ ..0x1_0000]) => {
            Ok((block << 40) | (transaction << 16) | output)
        }
        _ => Err(format!("'{written:.40}' is not a short channel id")),
    }
}

/// Reads a field that holds a short channel id.
pub(super) fn deserialize<'de, D: Deserializer<'de>>(field: D) -> Result<u64, D::Error> {
    parse(&String::deserialize(field)?).map_err(serde::de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::{parse, text};

    #[test]
    fn a_short_id_is_three_numbers_that_each_fit_their_place() {
        assert_eq!(parse("1x2x3"), Ok(0x0000_0100_0002_0003));
        assert_eq!(parse(&text(u64::MAX)), Ok(u64::MAX));
        for wrong in ["", "1x2", "1x2x3x4", "1x2x65536", "16777216x0x0", "0x1eed"] {
            assert!(parse(wrong).is_err(), "{wrong}");
        }
    }
}
