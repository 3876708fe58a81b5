//! The stream that tells the page when to look at the lab again.

use futures_util::{Stream, stream};

use crate::config::Config;

/// `changed` after each change, and `stopped` each second while no lab runs. It starts none, so
/// an open page does not undo `hawser lab stop`.
#[cfg(feature = "lab")]
pub(super) fn follow(config: &Config) -> impl Stream<Item = Option<&'static str>> + use<> {
    use std::time::Duration;

    use hawser_lab::LabWatch;

    let start = (crate::services::lab_client(config), None::<LabWatch>);
    stream::unfold(start, |(lab, watch)| async {
        let mut watch = match watch {
            Some(watch) => Some(watch),
            None => lab.watch().await,
        };
        if let Some(open) = &mut watch
            && open.changed().await
        {
            return Some((Some("changed"), (lab, watch)));
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
        // One that is being replaced by a newer binary is back by now.
        let watch = lab.watch().await;
        Some((watch.is_none().then_some("stopped"), (lab, watch)))
    })
}

#[cfg(not(feature = "lab"))]
pub(super) fn follow(_: &Config) -> impl Stream<Item = Option<&'static str>> + use<> {
    stream::pending()
}
