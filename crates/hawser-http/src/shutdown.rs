//! The signal that a server is stopping, and the tasks that it waits for.

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// The handle through which a server's handlers take part in its shutdown. Clones share one state.
#[derive(Clone, Default)]
pub struct Shutdown {
    token: CancellationToken,
    tasks: TaskTracker,
}

impl Shutdown {
    /// The token that is cancelled when the server starts to stop. Cancelling it stops the server.
    pub fn token(&self) -> &CancellationToken {
        &self.token
    }

    /// Runs `work` in a task that the server waits for before it exits.
    /// Unlike a handler, the task is not dropped when its client disconnects.
    pub fn spawn<Work>(&self, work: Work) -> JoinHandle<Work::Output>
    where
        Work: Future<Output: Send> + Send + 'static,
    {
        self.tasks.spawn(work)
    }

    pub(crate) async fn wait_for_tasks(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }
}
