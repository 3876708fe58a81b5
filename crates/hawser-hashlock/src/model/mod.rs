//! Deals, swaps and the rules for them, in one form for every venue. Nothing here does I/O.

pub(crate) mod chain;
pub(crate) mod deal;
pub(crate) mod fields;
pub(crate) mod funding;
pub(crate) mod hash;
pub(crate) mod market;
pub(crate) mod money;
pub(crate) mod next_step;
pub(crate) mod quote;
pub(crate) mod remembered;
pub(crate) mod safety;
pub(crate) mod status;
pub(crate) mod swap;
pub(crate) mod text;
pub(crate) mod thread;
pub(crate) mod trade;
pub(crate) mod write;

use serde::Serialize;

/// Where trades go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum VenueKind {
    /// The older API.
    Graphql,
    /// The REST API.
    V1,
    /// The built-in simulation.
    Paper,
}

/// The one candidate, or `None` if there are none or several.
pub(crate) fn single<T>(candidates: impl IntoIterator<Item = T>) -> Option<T> {
    let mut candidates = candidates.into_iter();
    candidates.next().filter(|_| candidates.next().is_none())
}
