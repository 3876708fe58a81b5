//! Notes in the journal: what Hawser knows of a deal and the venue does not return.
//!
//! A power cut may lose the latest notes. That is safe: without its notes, a deal is taken to be
//! on mainnet and not approved.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hawser_core::ToolError;
use hawser_core::journal::Durability;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{TradingSession, WriteSession};
use crate::Result;
use crate::model::funding::Funding;
use crate::model::swap::Swap;

/// How long a claim or a refund waits for the journal before it goes on without.
const JOURNAL_TIMEOUT: Duration = Duration::from_secs(2);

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
    pub(crate) async fn note<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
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

    async fn read_note<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let caller = self.call.caller().to_owned();
        let scope = self.scope().await?;
        let name = key.to_owned();
        let note =
            self.journal.transact(Durability::Crash, move |tx| tx.note(&caller, &scope, &name));
        note.await?.map(serde_json::from_value).transpose().map_err(|cause| {
            ToolError::internal(format!("The journal's note '{key}' is damaged: {cause}."))
        })
    }

    /// The latest funding of `swap` that was prepared or reported here.
    pub(super) async fn funding_note(&self, swap: &Swap) -> Result<Option<Funding>> {
        self.note(&funding_key(&swap.id)).await
    }
}

impl WriteSession {
    /// Replaces the note under `key` in one transaction, and gives the new one.
    pub(crate) async fn change_note(
        &self,
        key: String,
        change: impl FnOnce(Option<Value>) -> Value + Send + 'static,
    ) -> Result<Value> {
        let caller = self.call.caller().to_owned();
        let scope = self.scope().await?;
        let changed = self.journal.transact(Durability::Crash, move |tx| {
            let before = tx.note(&caller, &scope, &key)?;
            let after = change(before.clone());
            if before.as_ref() != Some(&after) {
                tx.save_note(&caller, &scope, &key, &after)?;
            }
            Ok(after)
        });
        changed.await
    }

    pub(crate) async fn set_note(&self, key: String, note: impl Serialize) -> Result<()> {
        let note = json!(note);
        self.change_note(key, |_| note).await.map(drop)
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
