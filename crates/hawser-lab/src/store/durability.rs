//! Commits that outlast a loss of power.

use hawser_core::ToolError;
use hawser_regtest::Change;

use super::Store;
use crate::errors::file_error;

impl Store {
    /// Commits, and waits until the disk has this commit and all before it.
    pub(crate) fn commit_and_sync(&mut self, changes: Vec<Change>) -> Result<(), ToolError> {
        (self.database.execute_batch("PRAGMA synchronous = FULL"))
            .map_err(|cause| file_error(&self.path, cause))?;
        let has_changes = !(changes.is_empty() && self.deferred.is_empty());
        let outcome = if has_changes { self.write(&changes) } else { Ok(()) };
        // If this fails, later commits are only slower.
        self.database.execute_batch("PRAGMA synchronous = NORMAL").ok();
        outcome
    }
}
