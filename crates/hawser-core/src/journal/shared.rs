//! A journal that servers on several hosts share.

use super::Journal;
use crate::ToolError;
use crate::http::HttpSettings;

impl Journal {
    /// The journal in the PostgreSQL database at `url`, the value of `HAWSER_DATABASE_URL`. This
    /// opens nothing. An error never quotes the URL.
    pub fn on_database(url: &str, tls: &HttpSettings) -> Result<Self, ToolError> {
        on_postgres(url, tls)
            .map_err(|problem| ToolError::validation(format!("HAWSER_DATABASE_URL {problem}.")))
    }

    /// Whether servers on other hosts may share it. They do not see this host's files.
    pub fn spans_hosts(&self) -> bool {
        self.store.spans_hosts()
    }
}

#[cfg(feature = "postgres")]
fn on_postgres(url: &str, tls: &HttpSettings) -> Result<Journal, String> {
    Ok(Journal::on(std::sync::Arc::new(super::postgres::Postgres::new(url, tls)?)))
}

/// Refuses the setting. Falling back on SQLite would let each server send the same order.
#[cfg(not(feature = "postgres"))]
fn on_postgres(_: &str, _: &HttpSettings) -> Result<Journal, String> {
    Err("is set, but this build of Hawser lacks the feature 'postgres'".to_owned())
}
