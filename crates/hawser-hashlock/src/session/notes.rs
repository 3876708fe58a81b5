//! Notes in the journal: what Hawser knows of a deal and the venue does not return.
//!
//! A power cut may lose the latest notes. That is safe: without its notes, a deal is taken to be
//! on mainnet and not approved.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hawser_core::ToolError;
use hawser_core::journal::{Durability, Scope, Transaction};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{TradingSession, WriteSession};
use crate::Result;
use crate::model::funding::Funding;
use crate::model::swap::Swap;

/// How long a claim or a refund waits for the journal before it goes on without.
const JOURNAL_TIMEOUT: Duration = Duration::from_secs(2);

/// One caller's notes on one account, within a transaction of the journal.
pub(crate) struct Notes<'a> {
    pub(crate) tx: &'a mut dyn Transaction,
    caller: &'a str,
    scope: &'a Scope,
}

impl Notes<'_> {
    pub(crate) fn read<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>> {
        let note = self.tx.note(self.caller, self.scope, key)?;
        note.map(serde_json::from_value).transpose().map_err(|cause| {
            ToolError::internal(format!("The journal's note '{key}' is damaged: {cause}."))
        })
    }

    pub(crate) fn save(&mut self, key: &str, note: &impl Serialize) -> Result<()> {
        self.tx.save_note(self.caller, self.scope, key, &json!(note))
    }
}

/// The state of a session that goes on without its notes if the journal fails.
#[derive(Clone, Default)]
pub(super) struct OptionalNotes {
    /// Set at the first failure, so that a call waits for a stalled journal only once.
    has_failed: Arc<AtomicBool>,
}

/// Waits briefly for `work` on the journal. A failure or a timeout is logged and gives `None`.
pub(super) async fn best_effort<T>(
    purpose: &str,
    work: impl Future<Output = Result<T>>,
) -> Option<T> {
    let cause = match tokio::time::timeout(JOURNAL_TIMEOUT, work).await {
        Ok(Ok(value)) => return Some(value),
        Ok(Err(error)) => error.message,
        Err(timeout) => timeout.to_string(),
    };
    tracing::warn!(%cause, "going on without the journal, which failed to {purpose}");
    None
}

impl TradingSession {
    /// The same session, in which a note that cannot be read counts as missing. It is for reading
    /// a swap to claim or to refund, which a failed journal must not stop.
    pub(crate) fn with_optional_notes(&self) -> Self {
        Self { optional_notes: Some(OptionalNotes::default()), ..self.clone() }
    }

    /// The same session, in which every note counts as missing.
    pub(super) fn without_notes(&self) -> Self {
        let notes = OptionalNotes { has_failed: Arc::new(true.into()) };
        Self { optional_notes: Some(notes), ..self.clone() }
    }

    /// The note under `key`.
    pub(crate) async fn note<T: DeserializeOwned + Send + 'static>(
        &self,
        key: &str,
    ) -> Result<Option<T>> {
        let Some(OptionalNotes { has_failed }) = &self.optional_notes else {
            return self.read_note(key).await;
        };
        if has_failed.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let note = best_effort("read a note", self.read_note(key)).await;
        has_failed.store(note.is_none(), Ordering::Relaxed);
        Ok(note.flatten())
    }

    async fn read_note<T: DeserializeOwned + Send + 'static>(
        &self,
        key: &str,
    ) -> Result<Option<T>> {
        let key = key.to_owned();
        self.transact(Durability::Crash, move |notes| notes.read(&key)).await
    }

    async fn transact<T: Send + 'static>(
        &self,
        durability: Durability,
        work: impl FnOnce(&mut Notes<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let caller = self.call.caller().to_owned();
        let scope = self.scope().await?;
        let done = self.journal.transact(durability, move |tx| {
            work(&mut Notes { tx, caller: &caller, scope: &scope })
        });
        done.await
    }

    /// The latest funding of `swap` that was prepared or reported here.
    pub(super) async fn funding_note(&self, swap: &Swap) -> Result<Option<Funding>> {
        self.note(&funding_key(&swap.id)).await
    }
}

impl WriteSession {
    /// Runs `work` on the notes, in one transaction.
    pub(crate) async fn with_notes<T: Send + 'static>(
        &self,
        durability: Durability,
        work: impl FnOnce(&mut Notes<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.transact(durability, work).await
    }

    pub(crate) async fn set_note(&self, key: String, note: impl Serialize) -> Result<()> {
        let note = json!(note);
        self.with_notes(Durability::Crash, move |notes| notes.save(&key, &note)).await
    }

    /// Notes `text` unless `key` has a note already, and gives the one that stands.
    pub(crate) async fn note_first(&self, key: String, text: String) -> Result<String> {
        let noted = self.with_notes(Durability::Crash, move |notes| match notes.read(&key)? {
            Some(first) => Ok(first),
            None => notes.save(&key, &text).map(|()| text),
        });
        noted.await
    }

    /// Notes the latest funding of the swap `id`.
    pub(crate) async fn note_funding(&self, id: &str, funding: Funding) -> Result<()> {
        self.set_note(funding_key(id), funding).await
    }

    /// Notes the account's id where a write's reply has shown it. GraphQL has no query for it.
    pub(crate) async fn note_user_id(&self, id: Option<&str>) -> Result<()> {
        if let Some(id) = id.filter(|_| self.known_user_id().is_none()) {
            self.set_note("user".to_owned(), id).await?;
            self.cache_user_id(id);
        }
        Ok(())
    }
}

fn funding_key(swap: &str) -> String {
    format!("funding:{swap}")
}
