//! What a handler knows of the call it serves.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

/// How far a long call has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// Steps finished. It grows with every report of one call.
    pub done: u64,
    /// Steps in all.
    pub total: u64,
    /// What is happening, in a few words.
    pub message: String,
}

/// One call's link back to its caller. The default is never cancelled and reports to nobody.
#[derive(Clone, Default)]
pub struct Call {
    cancellation: CancellationToken,
    listener: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl Call {
    /// A call that the caller cancels through `cancellation`.
    pub fn new(cancellation: CancellationToken) -> Self {
        Self { cancellation, listener: None }
    }

    /// Passes progress to `listener`, which must not block.
    #[must_use]
    pub fn on_progress(mut self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.listener = Some(Arc::new(listener));
        self
    }

    /// Tells the caller how far the call has come, if it asked to know.
    pub fn report(&self, progress: Progress) {
        if let Some(listener) = &self.listener {
            listener(progress);
        }
    }

    /// Whether the caller has given up.
    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    /// Resolves when the caller gives up.
    pub async fn cancelled(&self) {
        self.cancellation.cancelled().await;
    }
}
