//! Refusing to build a network that would not fit in memory.

use hawser_core::{ErrorCode, ToolError};
use sysinfo::System;

/// What the lab holds at the height of building, rounded up. `cargo xtask bench public-graph`
/// measures their sum.
const BYTES_PER_NODE: u64 = 30_000;
const BYTES_PER_CHANNEL: u64 = 120_000;
const MB: u64 = 1_000_000;
/// A network under this size is built without asking the system.
const ALWAYS_BUILT_BYTES: u64 = 50 * MB;

/// Fails with an estimate if that many built-in nodes and channels need more memory than is free.
pub(crate) fn check_fits(nodes: usize, channels: usize) -> Result<(), ToolError> {
    check_against(nodes as u64, channels as u64, free_bytes)
}

fn check_against(nodes: u64, channels: u64, free: impl FnOnce() -> u64) -> Result<(), ToolError> {
    let needed = nodes * BYTES_PER_NODE + channels * BYTES_PER_CHANNEL;
    let free = if needed < ALWAYS_BUILT_BYTES { needed } else { free() };
    if needed <= free {
        return Ok(());
    }
    let (needed, free) = (needed.div_ceil(MB), free / MB);
    let message = format!(
        "{nodes} nodes and {channels} channels need about {needed} MB of memory, and {free} MB \
         are free."
    );
    Err(ToolError::new(ErrorCode::LimitExceeded, message)
        .hint("Build a smaller network, or free some memory, as by stopping other networks.")
        .detail("neededMegabytes", needed)
        .detail("freeMegabytes", free))
}

/// What the system, and a container's limit if there is one, could still give.
fn free_bytes() -> u64 {
    let mut system = System::new();
    system.refresh_memory();
    let in_container = system.cgroup_limits().map(|it| it.total_memory.saturating_sub(it.rss));
    system.available_memory().min(in_container.unwrap_or(u64::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_public_network_is_refused_with_an_estimate_where_it_would_not_fit() {
        let refusal = check_against(15_000, 50_000, || 2_000 * MB).unwrap_err();
        assert_eq!(
            refusal.message,
            "15000 nodes and 50000 channels need about 6450 MB of memory, and 2000 MB are free."
        );
        assert_eq!(check_against(15_000, 50_000, || 8_000 * MB), Ok(()));
        assert_eq!(check_against(3, 2, || 0), Ok(()));
        assert!(free_bytes() > 0);
    }
}
