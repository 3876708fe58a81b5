//! Bitcoin Core's error codes, apart from those for a rejected transaction.

pub(super) const MISCELLANEOUS: i32 = -1;
pub(super) const WRONG_TYPE: i32 = -3;
pub(super) const WALLET_ERROR: i32 = -4;
pub(super) const INVALID_ADDRESS_OR_KEY: i32 = -5;
pub(super) const INSUFFICIENT_FUNDS: i32 = -6;
pub(super) const INVALID_PARAMETER: i32 = -8;
pub(crate) const DESERIALIZATION_ERROR: i32 = -22;
