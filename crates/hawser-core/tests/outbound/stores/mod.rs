//! One suite for both of the journal's stores.
//!
//! The PostgreSQL tests need the feature `postgres`, and are ignored unless asked for. They take
//! the URL of a scratch database from `HAWSER_TEST_DATABASE_URL`, and each leaves a schema of its
//! own there.

#[cfg(feature = "postgres")]
mod postgres;
mod suite;

use hawser_core::ToolError;
use hawser_core::http::HttpSettings;
use hawser_core::journal::{Durability, Journal, Transaction};

/// An empty journal that any number of servers can open.
struct Place {
    home: tempfile::TempDir,
    url: Option<String>,
}

impl Place {
    fn new(url: Option<String>) -> Self {
        Self { home: tempfile::tempdir().unwrap(), url }
    }

    /// The journal as one more server has it. To the others, dropping it is that server's death.
    fn server(&self) -> Journal {
        match &self.url {
            Some(url) => Journal::on_database(url, &HttpSettings::default()).unwrap(),
            None => Journal::in_home(self.home.path()),
        }
    }
}

async fn within<T: Send + 'static>(
    journal: &Journal,
    work: impl FnOnce(&mut dyn Transaction) -> Result<T, ToolError> + Send + 'static,
) -> T {
    journal.transact(Durability::PowerCut, work).await.unwrap()
}

macro_rules! on_both_stores {
    ($($case:ident),* $(,)?) => {$(
        mod $case {
            use super::*;

            #[tokio::test]
            async fn on_sqlite() {
                suite::$case(Place::new(None)).await;
            }

            #[cfg(feature = "postgres")]
            #[tokio::test]
            #[ignore = "needs HAWSER_TEST_DATABASE_URL"]
            async fn on_postgres() {
                suite::$case(postgres::Database::new().await.place()).await;
            }
        }
    )*};
}

on_both_stores!(
    every_filter_selects_its_records,
    any_text_is_kept_whole_and_apart,
    approvals_keep_their_tickets_until_they_expire,
    a_failed_or_panicking_transaction_leaves_nothing,
    transactions_of_many_servers_take_turns,
    only_a_dead_servers_writes_become_unknown,
);
