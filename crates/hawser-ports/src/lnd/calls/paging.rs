//! LND's way of paging through invoices and payments, whose indexes count from 1.

/// Which of a node's invoices or payments a request asks for.
pub(super) struct Page {
    /// The index after which the page starts, or if reversed, before which it ends. 0 is the edge.
    pub(super) index_offset: u64,
    pub(super) most: u64,
    pub(super) is_reversed: bool,
    /// The earliest and the latest creation time, in Unix seconds. 0 is no limit.
    pub(super) dates: (u64, u64),
}

impl Page {
    /// The page of the items that `pick` gives for the indexes up to `count`, oldest first.
    pub(super) fn collect<T>(&self, count: usize, pick: impl Fn(usize) -> Option<T>) -> Vec<T> {
        let most = usize::try_from(self.most).unwrap_or(usize::MAX);
        let offset = usize::try_from(self.index_offset).unwrap_or(usize::MAX);
        if !self.is_reversed {
            return (offset.saturating_add(1)..=count).filter_map(pick).take(most).collect();
        }
        let last = offset.checked_sub(1).map_or(count, |before| before.min(count));
        let mut items: Vec<_> = (1..=last).rev().filter_map(pick).take(most).collect();
        items.reverse();
        items
    }

    pub(super) fn includes_date(&self, created_at: u64) -> bool {
        let (start, end) = self.dates;
        created_at >= start && (end == 0 || created_at <= end)
    }
}
