//! Running work that blocks.

use hawser_core::ToolError;
use tokio::sync::oneshot;

use crate::errors::cancelled;

/// Runs `work` on a thread where it may take its time. A panic becomes an error.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ToolError> + Send + 'static,
) -> Result<T, ToolError> {
    let (sender, receiver) = oneshot::channel();
    run(Box::new(move || drop(sender.send(work())))).await?;
    receiver.await.map_err(|_| cancelled())?
}

/// The part of [`blocking`] that is not generic, so that a task's code is compiled only once.
async fn run(work: Box<dyn FnOnce() + Send>) -> Result<(), ToolError> {
    tokio::task::spawn_blocking(work).await.map_err(|failure| match failure.try_into_panic() {
        Ok(payload) => ToolError::from_panic(&*payload),
        Err(_) => cancelled(),
    })
}
