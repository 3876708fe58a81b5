//! The parts that the lab's results share.

use schemars::JsonSchema;
use serde::Serialize;

use crate::executor::NetworkHandle;
use crate::network::view::NetworkView;

// Polar's usual result. Its fields follow these two.
#[derive(Serialize, JsonSchema)]
pub(super) struct Success<Fields = Nothing> {
    /// Always true.
    success: bool,
    /// What happened, for people.
    message: String,
    #[serde(flatten)]
    fields: Fields,
}

/// Polar's usual result: `success`, a `message` for people, then `fields`.
pub(super) fn success<Fields>(message: impl Into<String>, fields: Fields) -> Success<Fields> {
    Success { success: true, message: message.into(), fields }
}

// No more fields.
#[derive(Serialize, JsonSchema)]
pub(super) struct Nothing {}

// The fields that say which node a result is about.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct AboutNode {
    network_id: u32,
    node_name: String,
}

impl AboutNode {
    pub(super) fn new(network: &NetworkHandle, node_name: &str) -> Self {
        Self { network_id: network.id(), node_name: node_name.to_owned() }
    }
}

// A result that shows a whole network.
#[derive(Serialize, JsonSchema)]
pub(super) struct WithNetwork {
    pub(super) network: NetworkView,
}

// The field of a result whose effect some daemon is slow to see.
#[derive(Serialize, JsonSchema)]
pub(super) struct Warning {
    /// Which daemon has not caught up in time. What was done stays done.
    pub(super) warning: Option<String>,
}

/// One page of a list.
pub(super) struct Page<T> {
    pub(super) items: Vec<T>,
    /// How to get the items that come after it, if any do.
    pub(super) omitted: Option<String>,
}

/// The page of at most `size` items that starts at `offset`. `noun` is what one item is called.
pub(super) fn page<T>(all: Vec<T>, offset: Option<usize>, size: usize, noun: &str) -> Page<T> {
    let total = all.len();
    let start = offset.unwrap_or(0).min(total);
    let items: Vec<_> = all.into_iter().skip(start).take(size).collect();
    let omitted = omitted(total, start + items.len(), noun);
    Page { items, omitted }
}

/// How to get the items of a list from `next` on, if it has any.
pub(super) fn omitted(total: usize, next: usize, noun: &str) -> Option<String> {
    let rest = total.checked_sub(next).filter(|rest| *rest > 0)?;
    Some(format!("{}: call again with offset {next}.", count(rest, &format!("more {noun}"))))
}

/// "1 block", "6 blocks".
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
