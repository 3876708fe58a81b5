//! The event stream that tells the page when to read the lab again.

use futures_util::{Stream, stream};
use serde::Serialize;

use crate::config::Config;

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "lab"), expect(dead_code, reason = "only a lab has events"))]
pub(super) enum LabEvent {
    /// A network has changed.
    Changed,
    /// No lab is running. It is repeated each second.
    Stopped,
}

/// Follows the lab's events, with `None` for a moment that has none. It starts no lab, so an open
/// page does not undo `hawser lab stop`.
#[cfg(feature = "lab")]
pub(super) fn follow(config: &Config) -> impl Stream<Item = Option<LabEvent>> + use<> {
    use std::time::Duration;

    use hawser_lab::LabWatch;

    let start = (crate::services::lab::client(config), None::<LabWatch>);
    stream::unfold(start, |(lab, watch)| async {
        let mut watch = match watch {
            Some(watch) => Some(watch),
            None => lab.watch().await,
        };
        if let Some(open) = &mut watch
            && open.changed().await
        {
            return Some((Some(LabEvent::Changed), (lab, watch)));
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
        // A lab that was being replaced by a newer binary is back by now.
        let watch = lab.watch().await;
        Some((watch.is_none().then_some(LabEvent::Stopped), (lab, watch)))
    })
}

#[cfg(not(feature = "lab"))]
pub(super) fn follow(_: &Config) -> impl Stream<Item = Option<LabEvent>> + use<> {
    stream::pending()
}
