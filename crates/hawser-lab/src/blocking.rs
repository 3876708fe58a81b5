//! Running work that blocks.

use hawser_core::ToolError;

use crate::errors::cancelled;

/// Runs `work` on a thread where it may take its time. A panic becomes an error.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ToolError> + Send + 'static,
) -> Result<T, ToolError> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|failure| {
        Err(match failure.try_into_panic() {
            Ok(payload) => ToolError::from_panic(&*payload),
            Err(_) => cancelled(),
        })
    })
}
