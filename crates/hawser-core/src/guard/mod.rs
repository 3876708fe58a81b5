//! Every write to an outside system passes here: it is recorded before it is sent, sent at most
//! once, and, if it commits funds, held to the limits and put to a person.
//!
//! ```no_run
//! # use hawser_core::{guard::Guard, journal::Scope, Call, Output, ToolError};
//! # async fn find(_: &serde_json::Value) -> Result<Option<Output>, ToolError> { Ok(None) }
//! # async fn send(_: &str) -> Result<Output, ToolError> { Ok(Output::Markdown("".into())) }
//! # async fn create(guard: Guard, call: Call, scope: Scope) -> Result<Output, ToolError> {
//! guard.write(&call, scope, |attempt| async move {
//!     if let Some(memo) = attempt.earlier() {
//!         match find(&memo["id"]).await? {
//!             Some(output) => return Ok(output),
//!             None => attempt.never_arrived(),
//!         }
//!     }
//!     // Refusals up to here leave no trace.
//!     attempt.sending(serde_json::json!({"id": "drawn-beforehand"})).await?;
//!     // A lost reply must come back as `OutcomeUnknown`. Any other error says that nothing
//!     // happened, and frees the request id.
//!     send("drawn-beforehand").await
//! }).await
//! # }
//! ```

mod approval;
mod attempt;
mod claim;
mod deal;
mod limits;
mod ownership;

use std::path::PathBuf;
use std::time::Duration;

pub use approval::ApprovalMode;
pub use attempt::Attempt;
use claim::Claim;
pub use deal::Deal;
pub use limits::{Limit, Limits};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::journal::{Durability, Journal, Scope};
use crate::{Call, ErrorCode, Output, ToolError, environment};

/// How long a repeat waits for the call that it repeats. It is less than clients wait for an
/// answer.
const REPEAT_TIMEOUT: Duration = Duration::from_secs(45);
const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// The guard, cheap to clone.
#[derive(Clone)]
pub struct Guard {
    journal: Journal,
    approval: ApprovalMode,
    home: PathBuf,
}

/// How a write is recorded. A bare [`Scope`] will do for most.
pub struct Write {
    scope: Scope,
    secrets: &'static [&'static str],
    meaning: Option<Value>,
}

impl From<Scope> for Write {
    fn from(scope: Scope) -> Self {
        Self { scope, secrets: &[], meaning: None }
    }
}

impl Write {
    /// Keeps these arguments out of the journal.
    #[must_use]
    pub fn hiding(mut self, secrets: &'static [&'static str]) -> Self {
        self.secrets = secrets;
        self
    }

    /// Compares calls by `meaning` rather than by their arguments, so that another spelling of
    /// the same order is still the same call.
    #[must_use]
    pub fn meaning(mut self, meaning: Value) -> Self {
        self.meaning = Some(meaning);
        self
    }
}

impl Guard {
    /// A guard on the SQLite journal in `home`, an absolute path.
    pub fn new(home: impl Into<PathBuf>, approval: ApprovalMode) -> Self {
        let home = home.into();
        Self { journal: Journal::in_home(&home), approval, home }
    }

    /// Uses another journal.
    #[must_use]
    pub fn with_journal(self, journal: Journal) -> Self {
        Self { journal, ..self }
    }

    /// The journal it writes to.
    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// Runs `work`, unless the call's `client_request_id` already has a result. The tool, its
    /// arguments and the id are taken from `call`.
    pub async fn write<Worked>(
        &self,
        call: &Call,
        write: impl Into<Write>,
        work: impl FnOnce(Attempt) -> Worked,
    ) -> Result<Output, ToolError>
    where
        Worked: Future<Output = Result<Output, ToolError>>,
    {
        let (new_record, commits_funds) =
            claim::new_record(call, write.into(), self.journal.now())?;
        let deadline = tokio::time::Instant::now() + REPEAT_TIMEOUT;
        // Made first, so that a call dropped at any later point gives its claim back.
        let attempt = Attempt::new(self.clone(), call.clone(), new_record.clone());
        // A write that nothing can repeat has nothing to claim.
        while commits_funds || new_record.request_id.is_some() {
            let new_record = new_record.clone();
            let attempt = attempt.clone();
            let claim = self.journal.transact(Durability::Crash, move |tx| {
                let claim = claim::claim(tx, new_record, commits_funds)?;
                if let Claim::Acquired(record) = &claim {
                    attempt.adopt(record);
                }
                Ok(claim)
            });
            match claim.await? {
                Claim::Acquired(_) => break,
                Claim::Replay(output) => return Ok(output),
                Claim::Settled { write_id } => return Err(claim::settled_by_hand(&write_id)),
                Claim::InProgress
                    if call.is_cancelled() || tokio::time::Instant::now() > deadline =>
                {
                    let message = "The same call is still under way, so this one sent nothing.";
                    return Err(ToolError::new(ErrorCode::Unavailable, message)
                        .hint("Call again with the same client_request_id to get its result."));
                }
                Claim::InProgress => tokio::time::sleep(POLL_INTERVAL).await,
            }
        }
        let outcome = work(attempt.clone()).await;
        attempt.finish(outcome, new_record).await
    }

    fn command(&self, arguments: &str) -> String {
        let program = std::env::current_exe().unwrap_or_else(|_| "hawser".into());
        environment::command_line(&program, &self.home, arguments)
    }
}

/// A hash that is equal for equal JSON, in whatever order its keys came.
fn fingerprint(mut value: Value) -> String {
    value.sort_all_objects();
    hex::encode(Sha256::digest(value.to_string()))
}
