//! The objects of the GraphQL API.

mod read;
mod recover;

pub(crate) use read::{book, legs, quoted_key, quotes, resolve, rfq, swap, swaps};
pub(super) use recover::find;
