//! How many blocks a daemon wants on top of a channel's funding.

use super::flags;
use crate::CONFIRMATIONS;
use crate::spec::{Implementation, LauncherKind, NodeSpec, is_older};

/// A peer forgets a channel whose funding has not confirmed after this many blocks.
const MOST_CONFIRMATIONS: u32 = 2_016;
/// The flags that set the number, in LND, Core Lightning and Eclair's versions.
const FLAGS: [&str; 4] = [
    "bitcoin.defaultchanconfs",
    "funding-confirms",
    "channel.mindepth-blocks",
    "channel.min-depth-blocks",
];

/// The confirmations after which `node` takes a channel of `capacity` satoshis for open. It is
/// never under [`CONFIRMATIONS`], which a channel needs to be announced.
pub fn confirmations(launcher: LauncherKind, node: &NodeSpec, capacity: u64) -> u32 {
    let flags = node.is_daemon().then(|| flags(launcher, node).ok()).flatten().unwrap_or_default();
    let last = flags.iter().rfind(|flag| FLAGS.contains(&flag.own_name()));
    let chosen = last.and_then(|flag| flag.value.as_ref()?.parse::<u32>().ok());
    // Before 0.13 Eclair waits until miners have earned a multiple of the capacity, and one more.
    let scale = match node.implementation {
        Implementation::Eclair if is_older(node.version(), "0.12") => Some((15, 625_000_000)),
        Implementation::Eclair if is_older(node.version(), "0.13") => Some((10, 312_500_000)),
        _ => None,
    };
    let scaled = scale.map(|(multiple, reward)| {
        u32::try_from(capacity.saturating_mul(multiple).div_ceil(reward) + 1).unwrap_or(u32::MAX)
    });
    chosen.max(scaled).unwrap_or(0).clamp(CONFIRMATIONS, MOST_CONFIRMATIONS)
}
