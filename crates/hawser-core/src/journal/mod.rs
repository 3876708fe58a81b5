//! The durable record of writes and approvals, shared by every process of one user, and what a
//! person can ask of it.

mod approval;
mod filter;
mod notes;
#[cfg(feature = "postgres")]
mod postgres;
mod process_lock;
mod record;
pub(crate) mod refusals;
pub(crate) mod settled;
mod shared;
mod sqlite;
pub(crate) mod standing;
mod store;
mod total;
mod upgrade;
pub(crate) mod usage;

use std::path::PathBuf;
use std::sync::Arc;

pub use approval::{Approval, Decision, LimitShare};
pub use filter::Filter;
use jiff::Timestamp;
pub use record::{Binding, Hold, Outcome, Record, Scope};
pub use standing::{Asset, Bounds, Exchange, Side, StandingApproval};
pub use store::{Durability, Store, Transaction, Work};

use crate::{ErrorCode, ToolError, suggest};

/// A handle on the journal, cheap to clone. Nothing is opened before the first transaction.
#[derive(Clone)]
pub struct Journal {
    store: Arc<dyn Store>,
    clock: Arc<dyn Fn() -> Timestamp + Send + Sync>,
}

impl Journal {
    /// The SQLite journal in the folder `home`.
    pub fn in_home(home: impl Into<PathBuf>) -> Self {
        Self::on(Arc::new(sqlite::Sqlite::new(home.into())))
    }

    /// A journal on any store.
    pub fn on(store: Arc<dyn Store>) -> Self {
        Self { store, clock: Arc::new(Timestamp::now) }
    }

    /// Takes the time from `clock`, so that a test need not wait for an expiry.
    #[must_use]
    pub fn with_clock(mut self, clock: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        self.clock = Arc::new(clock);
        self
    }

    /// The time by which expiries are judged.
    pub fn now(&self) -> Timestamp {
        (self.clock)()
    }

    /// Runs `work` as one transaction, off the runtime's thread.
    pub async fn transact<T: Send + 'static>(
        &self,
        durability: Durability,
        work: impl FnOnce(&mut dyn Transaction) -> Result<T, ToolError> + Send + 'static,
    ) -> Result<T, ToolError> {
        let store = self.store.clone();
        let run = move || {
            let mut value = None;
            store.transact(durability, Box::new(|tx| work(tx).map(|done| value = Some(done))))?;
            value.ok_or_else(|| ToolError::internal("The journal's store skipped a transaction."))
        };
        tokio::task::spawn_blocking(run)
            .await
            .map_err(|cause| ToolError::internal(format!("The journal stopped: {cause}")))?
    }

    /// The matching writes, newest first. Those of dead processes show as unknown.
    pub async fn log(&self, filter: Filter) -> Result<Vec<Record>, ToolError> {
        let now = self.now();
        self.transact(Durability::Crash, move |tx| {
            close_orphaned_records(tx)?;
            refusals::record_expiries(tx, now)?;
            tx.records(&filter)
        })
        .await
    }

    /// The name of every tool that has written, in order.
    pub async fn tools(&self) -> Result<Vec<String>, ToolError> {
        let mut tools = self.transact(Durability::Crash, |tx| tx.tools()).await?;
        tools.sort();
        Ok(tools)
    }

    /// The writes that wait for a person to say what became of them.
    pub async fn unknown_outcomes(&self) -> Result<Vec<Record>, ToolError> {
        self.log(Filter { outcomes: vec![Outcome::Unknown], ..Filter::default() }).await
    }

    /// Records a person's finding on an unknown outcome. A write that did not happen frees its
    /// request id and its share of the limits.
    pub async fn settle(&self, id: &str, happened: bool) -> Result<Record, ToolError> {
        let id = id.trim().to_owned();
        let now = self.now();
        self.transact(Durability::PowerCut, move |tx| {
            close_orphaned_records(tx)?;
            let filter = Filter { id: Some(id.clone()), ..Filter::default() };
            let Some(mut record) = tx.records(&filter)?.pop() else {
                return Err(missing("No write has the id", &id));
            };
            if record.outcome != Outcome::Unknown {
                let outcome = record.outcome.name();
                return Err(ToolError::invalid_state(format!(
                    "Write {id} needs no settling: its outcome is '{outcome}'."
                )));
            }
            record.outcome = if happened { Outcome::Done } else { Outcome::Failed };
            record.settled_at = Some(now);
            record.error = None;
            tx.save_record(&record)?;
            if happened {
                settled::remember(tx, &record)?;
            }
            Ok(record)
        })
        .await
    }

    /// The deals that wait for a person, oldest first.
    pub async fn waiting_approvals(&self) -> Result<Vec<Approval>, ToolError> {
        let mut approvals = self.open_approvals().await?;
        approvals.retain(|approval| approval.decision == Decision::Waiting);
        Ok(approvals)
    }

    /// The deals on which a person can still decide or change their mind, oldest first.
    pub async fn open_approvals(&self) -> Result<Vec<Approval>, ToolError> {
        let now = self.now();
        self.transact(Durability::Crash, move |tx| {
            let open = tx.approvals(now)?.into_iter().filter(|it| it.decision != Decision::Used);
            open.map(|approval| usage::with_current_shares(tx, approval, now)).collect()
        })
        .await
    }

    /// One approval that is neither used nor expired, to show before [`Self::decide`].
    pub async fn approval(&self, id: &str) -> Result<Approval, ToolError> {
        let id = id.to_owned();
        let now = self.now();
        self.transact(Durability::Crash, move |tx| open_approval(tx, &id, now)).await
    }

    /// Records a person's yes or no. It can be changed until the call goes through.
    pub async fn decide(&self, id: &str, approved: bool) -> Result<Approval, ToolError> {
        let id = id.to_owned();
        let now = self.now();
        self.transact(Durability::PowerCut, move |tx| {
            let mut approval = open_approval(tx, &id, now)?;
            approval.decision = if approved { Decision::Approved } else { Decision::Denied };
            tx.save_approval(&approval)?;
            if !approved {
                refusals::record_denial(tx, &approval, "A person denied it.", now)?;
            }
            Ok(approval)
        })
        .await
    }
}

fn missing(problem: &str, id: &str) -> ToolError {
    ToolError::new(ErrorCode::NotFound, format!("{problem} '{}'.", suggest::excerpt(id)))
        .hint("`hawser approvals` lists what is waiting.")
}

fn open_approval(
    tx: &mut dyn Transaction,
    id: &str,
    now: Timestamp,
) -> Result<Approval, ToolError> {
    match tx.approvals(now)?.into_iter().find(|approval| approval.id == id.trim()) {
        None => Err(missing("No approval that is still valid has the id", id)),
        Some(approval) if approval.decision == Decision::Used => Err(ToolError::invalid_state(
            format!("Approval {id} has been used: the call was made."),
        )),
        Some(approval) => usage::with_current_shares(tx, approval, now),
    }
}

/// Ends the records of calls whose process is gone.
pub(crate) fn close_orphaned_records(tx: &mut dyn Transaction) -> Result<(), ToolError> {
    let running =
        Filter { outcomes: vec![Outcome::Checking, Outcome::Sending], ..Filter::default() };
    for record in tx.records(&running)? {
        if !tx.is_alive(&record.owner) {
            close_unfinished(tx, record)?;
        }
    }
    Ok(())
}

/// Ends the record of a call that stopped without an outcome.
pub(crate) fn close_unfinished(tx: &mut dyn Transaction, record: Record) -> Result<(), ToolError> {
    match record.outcome {
        Outcome::Checking => tx.remove_record(&record.id),
        Outcome::Sending => tx.save_record(&Record { outcome: Outcome::Unknown, ..record }),
        _ => Ok(()),
    }
}
