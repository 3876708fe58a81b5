//! What a handler knows of the call it serves.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::{About, Grant, JsonObject};

/// How far a long call has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// Steps finished. It grows with every report of one call.
    pub done: u64,
    /// Steps in all.
    pub total: u64,
    /// What is happening, in a few words.
    pub message: String,
}

/// A deal to put to the person behind the client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    /// The deal, in plain words.
    pub text: String,
    /// Unguessable, and good for this deal and caller once. Keep it out of every result that a
    /// model reads.
    pub ticket: String,
}

/// What came of a [`Question`].
///
/// A front end that can ask in mid-call does so, and approves with the question's own ticket.
/// One that must end the call to ask answers `Unanswered`, sends the question with its ticket
/// in place of the resulting error, and on the client's repeat approves with the ticket that
/// came back. The guard judges the ticket either way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The person said yes.
    Approved {
        /// The ticket of the question they were shown.
        ticket: String,
    },
    /// The person, or the client in their name, said no.
    Declined,
    /// Nobody has answered.
    Unanswered,
}

type Asker = dyn Fn(Question) -> BoxFuture<'static, Answer> + Send + Sync;

/// The tool and the checked arguments of a call that changes something.
pub(crate) struct Invocation {
    pub(crate) about: About,
    pub(crate) arguments: JsonObject,
}

/// One call's link back to its caller. The default is the local user's, is never cancelled and
/// reports to nobody.
#[derive(Clone, Default)]
pub struct Call {
    cancellation: CancellationToken,
    listener: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    asker: Option<Arc<Asker>>,
    caller: Option<Arc<str>>,
    grant: Grant,
    /// The arguments that were sent as `null`, which the check has dropped.
    pub(crate) null_arguments: Vec<String>,
    pub(crate) invocation: Option<Arc<Invocation>>,
}

impl Call {
    /// A call that the caller cancels through `cancellation`.
    pub fn new(cancellation: CancellationToken) -> Self {
        Self { cancellation, ..Self::default() }
    }

    /// Names who calls. Journal rows, request ids, approvals and limits belong to that name.
    #[must_use]
    pub fn by(mut self, caller: &str) -> Self {
        self.caller = Some(caller.into());
        self
    }

    /// Who calls: `local`, unless the front end said otherwise.
    pub fn caller(&self) -> &str {
        self.caller.as_deref().unwrap_or("local")
    }

    /// Sets what the caller may do on the server's machine. A nested call that is made with a
    /// clone of this one has the same grant.
    #[must_use]
    pub fn with_grant(self, grant: Grant) -> Self {
        Self { grant, ..self }
    }

    /// What the caller may do on the server's machine.
    pub fn grant(&self) -> &Grant {
        &self.grant
    }

    /// Whether the caller sent `argument` as `null`. That counts as absent, but a tool may want to
    /// tell a caller who meant to clear something.
    pub fn sent_null(&self, argument: &str) -> bool {
        self.null_arguments.iter().any(|name| name == argument)
    }

    /// Lets the guard ask for approval in the client. Set it only if the client can ask.
    #[must_use]
    pub fn on_question<Asked>(
        mut self,
        asker: impl Fn(Question) -> Asked + Send + Sync + 'static,
    ) -> Self
    where
        Asked: Future<Output = Answer> + Send + 'static,
    {
        self.asker = Some(Arc::new(move |question| asker(question).boxed()));
        self
    }

    pub(crate) async fn ask(&self, question: Question) -> Answer {
        let Some(asker) = &self.asker else { return Answer::Unanswered };
        self.cancellation.run_until_cancelled(asker(question)).await.unwrap_or(Answer::Unanswered)
    }

    pub(crate) fn invoking(mut self, about: About, arguments: JsonObject) -> Self {
        self.invocation = Some(Arc::new(Invocation { about, arguments }));
        self
    }

    /// Passes progress to `listener`, which must not block.
    #[must_use]
    pub fn on_progress(mut self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.listener = Some(Arc::new(listener));
        self
    }

    /// Tells the caller how far the call has come, if it asked to know.
    pub fn report(&self, progress: Progress) {
        if let Some(listener) = &self.listener {
            listener(progress);
        }
    }

    /// The same call, for work that must be seen through even if the caller gives up.
    #[must_use]
    pub fn uncancellable(self) -> Self {
        Self { cancellation: CancellationToken::new(), ..self }
    }

    /// Whether the caller has given up.
    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    /// Resolves when the caller gives up.
    pub async fn cancelled(&self) {
        self.cancellation.cancelled().await;
    }
}
