//! Bitcoin Core's error codes.

pub(crate) const MISCELLANEOUS: i32 = -1;
pub(crate) const WRONG_TYPE: i32 = -3;
pub(crate) const WALLET_ERROR: i32 = -4;
pub(crate) const INVALID_ADDRESS_OR_KEY: i32 = -5;
pub(crate) const INSUFFICIENT_FUNDS: i32 = -6;
pub(crate) const INVALID_PARAMETER: i32 = -8;
pub(crate) const DESERIALIZATION_ERROR: i32 = -22;
pub(crate) const VERIFY_ERROR: i32 = -25;
pub(crate) const REJECTED: i32 = -26;
pub(crate) const ALREADY_IN_CHAIN: i32 = -27;
