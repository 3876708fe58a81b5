//! LDK's log. It is kept in memory and not saved.

use std::collections::VecDeque;
use std::sync::Arc;

use lightning::util::logger::{Level, Logger, Record};
use parking_lot::Mutex;

const MOST_LINES: usize = 200;

/// Keeps LDK's last lines, and passes all of them to `tracing`. They go there at debug level or
/// below, since LDK logs ordinary events as errors.
pub(crate) struct Log {
    name: String,
    lines: Mutex<VecDeque<String>>,
}

impl Log {
    pub(crate) fn named(name: &str) -> Arc<Self> {
        Arc::new(Self { name: name.to_owned(), lines: Mutex::default() })
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        self.lines.lock().iter().cloned().collect()
    }
}

impl Logger for Log {
    fn log(&self, record: Record<'_>) {
        if record.level < Level::Info {
            tracing::trace!(target: "ldk", node = self.name, "{}", record.args);
            return;
        }
        tracing::debug!(target: "ldk", node = self.name, "{}", record.args);
        let mut lines = self.lines.lock();
        if lines.len() >= MOST_LINES {
            lines.pop_front();
        }
        lines.push_back(format!("{} {}", record.level, record.args));
    }
}
