//! Amounts of payments, which a caller gives in satoshis or in millisatoshis.

use hawser_core::ToolError;

use crate::operations::payments::{ALL_MSAT, to_msat};

/// The millisatoshis that the arguments `amount` and `amountMsat` give, if either is set.
pub(super) fn given_msat(sats: Option<u64>, msat: Option<u64>) -> Result<Option<u64>, ToolError> {
    match (sats.map(to_msat).transpose()?, msat) {
        (_, Some(msat)) if msat > ALL_MSAT => {
            Err(ToolError::validation(format!("{msat} msat is more than can exist.")))
        }
        (Some(one), Some(other)) if one != other => Err(ToolError::validation(format!(
            "amount is {one} msat and amountMsat is {other}. Give only one of them."
        ))),
        (from_sats, msat) => Ok(from_sats.or(msat)),
    }
}

/// "2 sats", or "1500 msat" for what is no whole number of satoshis.
pub(super) fn in_words(msat: u64) -> String {
    whole_sats(msat).map_or_else(|| format!("{msat} msat"), |sats| format!("{sats} sats"))
}

/// The same in satoshis, if that loses nothing.
pub(super) fn whole_sats(msat: u64) -> Option<u64> {
    msat.is_multiple_of(1000).then_some(msat / 1000)
}
