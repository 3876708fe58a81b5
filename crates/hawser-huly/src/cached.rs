//! A value that is loaded on first use.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use hawser_core::ToolError;
use parking_lot::Mutex;

use crate::Result;

type Load<T> = Shared<BoxFuture<'static, Result<Arc<T>>>>;

/// A lazily loaded value. Concurrent callers share one load, and its failure too. The next caller
/// after a failure loads again.
pub(crate) struct Cached<T>(Mutex<Option<Load<T>>>);

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Send + Sync + 'static> Cached<T> {
    pub(crate) async fn get(
        &self,
        load: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<Arc<T>> {
        self.get_if(|_| true, load).await
    }

    /// As [`Self::get`], but loads again unless the value still `is_good`.
    pub(crate) fn get_if(
        &self,
        is_good: impl Fn(&T) -> bool,
        load: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Load<T> {
        let mut slot = self.0.lock();
        slot.take_if(|pending| {
            pending.peek().is_some_and(|loaded| !loaded.as_deref().is_ok_and(&is_good))
        });
        let start = || {
            // A task of its own, so that a login finishes even if its caller goes away.
            let task = tokio::spawn(load);
            let loaded = async {
                task.await.map_err(|cause| ToolError::internal(cause.to_string()))?.map(Arc::new)
            };
            loaded.boxed().shared()
        };
        slot.get_or_insert_with(start).clone()
    }

    pub(crate) fn forget(&self) {
        self.0.lock().take();
    }
}
