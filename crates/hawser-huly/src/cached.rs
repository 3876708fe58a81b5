//! A value that is loaded on first use.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use hawser_core::ToolError;

use crate::Result;

type Attempt<T> = Shared<BoxFuture<'static, Result<Arc<T>>>>;

/// Concurrent callers share one attempt to load, and its failure too. The next caller after a
/// failure tries afresh.
pub(crate) struct Cached<T>(Mutex<Option<Attempt<T>>>);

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
    ) -> Attempt<T> {
        let mut slot = lock(&self.0);
        slot.take_if(|attempt| {
            attempt.peek().is_some_and(|loaded| !loaded.as_deref().is_ok_and(&is_good))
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
        lock(&self.0).take();
    }
}

/// No lock in this crate guards anything that a panic could leave half done.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
