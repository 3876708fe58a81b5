//! Amounts as `/v1` writes them.

use serde::{Deserialize, Serialize};

/// A whole number of an asset's base units. In JSON it is a string.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(super) struct Units(pub(super) u128);

impl Units {
    /// The amount in satoshis. One that does not fit is more than any escrow can hold.
    pub(super) fn sats(self) -> u64 {
        self.0.try_into().unwrap_or(u64::MAX)
    }
}

impl TryFrom<String> for Units {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self).map_err(|_| "an amount is a whole number of base units")
    }
}

impl From<Units> for String {
    fn from(units: Units) -> Self {
        units.0.to_string()
    }
}
