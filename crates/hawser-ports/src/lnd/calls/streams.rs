//! What the streams of invoices and payments share.

use futures_util::stream::{self, StreamExt};

use crate::lnd::methods::Stream;

/// The most items that one look at the network gives, so that a backlog holds no lock for long.
pub(super) const BACKLOG_PAGE: usize = 100;

/// `items` up to and including the first that `is_last`.
pub(super) fn ending_with<T: Send + 'static>(
    items: Stream<T>,
    is_last: fn(&T) -> bool,
) -> Stream<T> {
    let next = move |rest: Option<Stream<T>>| async move {
        let mut rest = rest?;
        let item = rest.next().await?;
        let goes_on = !item.as_ref().is_ok_and(is_last);
        Some((item, goes_on.then_some(rest)))
    };
    stream::unfold(Some(items), next).boxed()
}
