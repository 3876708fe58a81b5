//! Sessions, for clients older than 2026-07-28.
//!
//! A session's id holds the one thing there is to remember: whether its client shows forms. So
//! an idle session costs nothing, never expires, and works after a restart and on any server
//! behind a load balancer. The id grants nothing, since every table here is also keyed by caller.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode};
use hawser_core::random;
use parking_lot::Mutex;
use rmcp::model::RequestId;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::callers::Caller;
use super::error::HttpError;
use super::headers::SESSION;

const FORMS_SUFFIX: &str = "-forms";
const RANDOM_BYTES: usize = 16;
/// How many ended sessions are remembered, so that their ids get 404.
const MAX_ENDED: usize = 256;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Session {
    caller: Arc<str>,
    id: String,
}

impl Session {
    pub(super) fn new_id(supports_forms: bool) -> Result<String, HttpError> {
        let id =
            random::hex::<RANDOM_BYTES>().map_err(|error| HttpError::unavailable(error.message))?;
        Ok(if supports_forms { id + FORMS_SUFFIX } else { id })
    }

    pub(super) fn supports_forms(&self) -> bool {
        self.id.ends_with(FORMS_SUFFIX)
    }
}

type Table<Key, Item> = Arc<Mutex<HashMap<Key, Item>>>;

/// An entry of a table, which is removed when this is dropped.
pub(super) struct Registration<Key: Eq + Hash, Item> {
    table: Table<Key, Item>,
    key: Key,
}

impl<Key: Clone + Eq + Hash, Item> Registration<Key, Item> {
    fn new(table: &Table<Key, Item>, key: Key, item: Item) -> Self {
        table.lock().insert(key.clone(), item);
        Self { table: table.clone(), key }
    }
}

impl<Key: Eq + Hash, Item> Drop for Registration<Key, Item> {
    fn drop(&mut self) {
        self.table.lock().remove(&self.key);
    }
}

#[derive(Default)]
pub(super) struct Sessions {
    ended: Mutex<VecDeque<Session>>,
    /// The requests under way that a notification can cancel.
    running: Table<(Session, RequestId), CancellationToken>,
    /// The elicitation requests that wait for an answer, by caller and id.
    questions: Table<(Arc<str>, RequestId), oneshot::Sender<Value>>,
}

impl Sessions {
    /// The session that `headers` name, if they name one. An ended or made-up id gets 404.
    pub(super) fn resume(
        &self,
        caller: &Caller,
        headers: &HeaderMap,
    ) -> Result<Option<Session>, HttpError> {
        let Some(id) = headers.get(SESSION) else { return Ok(None) };
        let id = id.to_str().unwrap_or_default().to_owned();
        let digits = id.strip_suffix(FORMS_SUFFIX).unwrap_or(&id);
        let is_well_formed =
            digits.len() == 2 * RANDOM_BYTES && digits.bytes().all(|b| b.is_ascii_hexdigit());
        let session = Session { caller: caller.name.clone(), id };
        if !is_well_formed || self.ended.lock().contains(&session) {
            let reason = "There is no such session. Send initialize for a new one.";
            return Err(HttpError::new(StatusCode::NOT_FOUND, reason));
        }
        Ok(Some(session))
    }

    /// Ends `session`, and cancels its requests.
    pub(super) fn end(&self, session: Session) {
        for ((owner, _), request) in self.running.lock().iter() {
            if *owner == session {
                request.cancel();
            }
        }
        let mut ended = self.ended.lock();
        ended.truncate(MAX_ENDED - 1);
        ended.push_front(session);
    }

    /// Lets [`Self::cancel`] find a request until the registration is dropped.
    pub(super) fn register(
        &self,
        session: Session,
        id: RequestId,
        cancellation: &CancellationToken,
    ) -> Registration<(Session, RequestId), CancellationToken> {
        Registration::new(&self.running, (session, id), cancellation.clone())
    }

    pub(super) fn cancel(&self, session: Session, id: RequestId) {
        if let Some(request) = self.running.lock().get(&(session, id)) {
            request.cancel();
        }
    }

    /// Calls `send` with a new request id, and waits for `caller` to post the result for that id.
    pub(super) async fn ask(&self, caller: &Caller, send: impl FnOnce(RequestId)) -> Option<Value> {
        let id = RequestId::String(random::hex::<RANDOM_BYTES>().ok()?.into());
        let (sender, result) = oneshot::channel();
        let key = (caller.name.clone(), id.clone());
        let _registration = Registration::new(&self.questions, key, sender);
        send(id);
        result.await.ok()
    }

    /// Passes a posted result to the [`Self::ask`] that waits for it, if one does.
    pub(super) fn answer(&self, caller: &Caller, id: RequestId, result: Value) {
        if let Some(asker) = self.questions.lock().remove(&(caller.name.clone(), id)) {
            drop(asker.send(result));
        }
    }
}
