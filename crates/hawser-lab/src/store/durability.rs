//! Commits that outlast a loss of power.

use hawser_core::ToolError;
use hawser_regtest::Change;

use super::Store;

impl Store {
    /// Commits, and waits until the disk has this commit and all before it.
    pub(crate) fn commit_and_sync(&mut self, changes: Vec<Change>) -> Result<(), ToolError> {
        (self.database.execute_batch("PRAGMA synchronous = FULL"))
            .map_err(|cause| ToolError::file(&self.path, cause))?;
        let outcome = self.commit(changes);
        // If this fails, later commits are only slower.
        self.database.execute_batch("PRAGMA synchronous = NORMAL").ok();
        outcome
    }
}
