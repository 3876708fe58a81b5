//! Spreading independent work over the cores.

use rayon::prelude::*;

/// Fewer items than this are not worth waking the threads for.
const LEAST_ITEMS: usize = 4;

/// Applies `work` to each item, and gives the results in the items' order.
pub(crate) fn map<T: Send, U: Send>(items: Vec<T>, work: impl Fn(T) -> U + Send + Sync) -> Vec<U> {
    if items.len() < LEAST_ITEMS {
        return items.into_iter().map(work).collect();
    }
    // One at a time, since a hub's share can outweigh all the others.
    items.into_par_iter().with_max_len(1).map(work).collect()
}
