//! The one guard, and so the one journal connection, of a process.

use std::fmt;
use std::sync::{Arc, OnceLock};

use hawser_core::guard::Guard;
use hawser_core::journal::Journal;

use super::{Config, ConfigError};

/// The guard that all clones of a [`Config`] share. It is no setting, so comparisons ignore it.
#[derive(Clone, Default)]
pub struct GuardSlot {
    guard: Arc<OnceLock<Guard>>,
    /// The journal on PostgreSQL, if one is configured.
    shared_journal: Option<Journal>,
}

impl Config {
    /// The guard that every service writes through. Nothing is opened before its first use.
    pub fn guard(&self) -> &Guard {
        self.guard.guard.get_or_init(|| {
            let journal =
                self.guard.shared_journal.clone().unwrap_or_else(|| Journal::in_home(&self.home));
            Guard::new(&self.home, self.approval).with_journal(journal)
        })
    }

    /// Uses the PostgreSQL journal at `url`, if given. The URL is not kept, as it may hold a password.
    pub(super) fn choose_journal(&mut self, url: Option<String>) -> Result<(), ConfigError> {
        let journal = url.map(|url| Journal::on_database(&url, &self.outbound)).transpose();
        self.guard.shared_journal = journal.map_err(|fault| ConfigError(fault.message))?;
        Ok(())
    }
}

impl fmt::Debug for GuardSlot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("GuardSlot")
    }
}

impl PartialEq for GuardSlot {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
