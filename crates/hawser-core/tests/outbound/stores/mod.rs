//! One suite for both of the journal's stores.
//!
//! The PostgreSQL tests need the feature `postgres`, and are ignored unless asked for. They take
//! the URL of a scratch database from `HAWSER_TEST_DATABASE_URL`, and each leaves a schema of its
//! own there.

mod deals;
#[cfg(feature = "postgres")]
mod postgres;
mod shop;
mod standing;
mod suite;
mod upgrade;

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
    ($file:ident: $($case:ident),* $(,)?) => {$(
        mod $case {
            use super::*;

            #[tokio::test]
            async fn on_sqlite() {
                $file::$case(Place::new(None)).await;
            }

            #[cfg(feature = "postgres")]
            #[tokio::test]
            #[ignore = "needs HAWSER_TEST_DATABASE_URL"]
            async fn on_postgres() {
                $file::$case(postgres::Database::new().await.place()).await;
            }
        }
    )*};
}

on_both_stores!(
    suite: every_filter_selects_its_records,
    any_text_is_kept_whole_and_apart,
    approvals_keep_their_tickets_until_they_expire,
    a_failed_or_panicking_transaction_leaves_nothing,
    transactions_of_many_servers_take_turns,
    only_a_dead_servers_writes_become_unknown,
);

on_both_stores!(
    deals: a_repeat_of_an_order_settled_as_done_is_never_new,
    a_waiting_deal_follows_the_limits_and_the_deals_that_lapse,
    an_approval_ends_with_its_offer,
    what_is_denied_expired_or_over_a_limit_leaves_a_row,
    an_offer_counts_for_as_long_as_it_can_bind,
    a_write_that_was_turned_away_keeps_its_approval,
    running_totals_equal_a_count_of_every_record,
);

on_both_stores!(
    standing: a_standing_approval_covers_only_what_is_within_every_bound,
    a_standing_approval_runs_out_and_gets_back_what_lapsed,
    a_standing_approval_lifts_no_limit_and_no_denial,
);

on_both_stores!(upgrade: a_journal_of_format_1_keeps_its_rows_limits_and_settled_writes);
