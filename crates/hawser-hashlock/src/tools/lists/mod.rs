//! Listing pairs, requests, trades and what each swap needs next.

mod paging;
mod pairs;
mod requests;
mod swaps;
mod trades;

pub(super) use paging::{MAX_ITEM_BYTES, fitting};
pub(super) use pairs::{LIST_SUPPORTED_PAIRS, list_supported_pairs};
pub(super) use requests::{
    LIST_MY_RFQS, LIST_OPEN_RFQS, list_my_rfqs, list_open_rfqs, list_open_rfqs_on_graphql,
};
pub(super) use swaps::{LIST_SWAPS, list_swaps};
pub(super) use trades::{LIST_MY_TRADES, list_my_trades};
