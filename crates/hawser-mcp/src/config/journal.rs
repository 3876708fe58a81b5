//! The one guard, and so the one journal connection, of a process.

use std::fmt;
use std::sync::{Arc, OnceLock};

use hawser_core::guard::Guard;

use super::Config;

/// Shared by every copy of a [`Config`]. It is no setting, so it takes no part in comparisons.
#[derive(Clone, Default)]
pub struct GuardSlot(Arc<OnceLock<Guard>>);

impl Config {
    /// The guard that every service writes through. Nothing is opened before its first use.
    pub fn guard(&self) -> &Guard {
        self.guard.0.get_or_init(|| Guard::new(&self.home, self.approval))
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
