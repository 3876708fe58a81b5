//! Preparing what the user's wallet signs: the funding, the claim and the refund.

mod address;
mod broadcast;
mod build;
mod checked;
mod claim;
mod fund;
mod presign;
mod reserve;
mod review;
mod spend;

pub(super) use address::{SET_SWAP_ADDRESS, set_swap_address};
pub(super) use broadcast::{BROADCAST_TX, broadcast_tx};
pub(super) use claim::{BUILD_CLAIM, BUILD_REFUND, build_claim, build_refund};
pub(super) use fund::{BUILD_FUND, build_fund};
