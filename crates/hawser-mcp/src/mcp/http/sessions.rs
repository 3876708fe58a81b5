//! Sessions, for clients older than 2026-07-28.
//!
//! A session's id holds the one thing there is to remember, whether its client shows forms. So
//! an idle session costs nothing, never expires, and works after a restart and on any server
//! behind a load balancer. The id grants nothing: all that is kept here is kept by caller.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use hawser_core::random;
use hyper::StatusCode;
use hyper::header::HeaderMap;
use rmcp::model::RequestId;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::callers::Caller;
use super::headers::SESSION;
use super::lock;
use super::reply::Refusal;

const WITH_FORMS: &str = "-forms";
const RANDOM_BYTES: usize = 16;
/// How many ended sessions are remembered as ended.
const MOST_ENDED: usize = 256;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Session {
    caller: Arc<str>,
    id: String,
}

impl Session {
    pub(super) fn new_id(has_forms: bool) -> Result<String, Refusal> {
        let id = random::hex::<RANDOM_BYTES>().map_err(|error| Refusal::busy(error.message))?;
        Ok(if has_forms { id + WITH_FORMS } else { id })
    }

    pub(super) fn has_forms(&self) -> bool {
        self.id.ends_with(WITH_FORMS)
    }
}

type Table<Key, Item> = Arc<Mutex<HashMap<Key, Item>>>;

/// An entry of a table, which is removed when this is dropped.
pub(super) struct Listed<Key: Eq + Hash, Item>(Table<Key, Item>, Key);

impl<Key: Clone + Eq + Hash, Item> Listed<Key, Item> {
    fn new(table: &Table<Key, Item>, key: Key, item: Item) -> Self {
        lock(table).insert(key.clone(), item);
        Self(table.clone(), key)
    }
}

impl<Key: Eq + Hash, Item> Drop for Listed<Key, Item> {
    fn drop(&mut self) {
        lock(&self.0).remove(&self.1);
    }
}

#[derive(Default)]
pub(super) struct Sessions {
    ended: Mutex<VecDeque<Session>>,
    running: Table<(Session, RequestId), CancellationToken>,
    questions: Table<(Arc<str>, RequestId), oneshot::Sender<Value>>,
}

impl Sessions {
    /// The session that `headers` name, if they name one.
    pub(super) fn resume(
        &self,
        caller: &Caller,
        headers: &HeaderMap,
    ) -> Result<Option<Session>, Refusal> {
        let Some(id) = headers.get(SESSION) else { return Ok(None) };
        let id = id.to_str().unwrap_or_default().to_owned();
        let digits = id.strip_suffix(WITH_FORMS).unwrap_or(&id);
        let is_ours =
            digits.len() == 2 * RANDOM_BYTES && digits.bytes().all(|b| b.is_ascii_hexdigit());
        let session = Session { caller: caller.name.clone(), id };
        if !is_ours || lock(&self.ended).contains(&session) {
            let reason = "There is no such session. Send initialize for a new one.";
            return Err(Refusal::new(StatusCode::NOT_FOUND, reason));
        }
        Ok(Some(session))
    }

    pub(super) fn end(&self, caller: &Caller, headers: &HeaderMap) -> Result<(), Refusal> {
        let Some(session) = self.resume(caller, headers)? else { return Ok(()) };
        lock(&self.running)
            .iter()
            .filter(|(key, _)| key.0 == session)
            .for_each(|(_, call)| call.cancel());
        let mut ended = lock(&self.ended);
        ended.truncate(MOST_ENDED - 1);
        ended.push_front(session);
        Ok(())
    }

    /// Lets [`Self::cancel`] find the request while the result is kept.
    pub(super) fn running(
        &self,
        session: Session,
        id: RequestId,
        cancellation: &CancellationToken,
    ) -> Listed<(Session, RequestId), CancellationToken> {
        Listed::new(&self.running, (session, id), cancellation.clone())
    }

    pub(super) fn cancel(&self, session: Session, id: RequestId) {
        if let Some(call) = lock(&self.running).get(&(session, id)) {
            call.cancel();
        }
    }

    /// Has `send` put a question under a new id, and waits for `caller` to post the answer.
    pub(super) async fn ask(&self, caller: &Caller, send: impl FnOnce(RequestId)) -> Option<Value> {
        let id = RequestId::String(random::hex::<RANDOM_BYTES>().ok()?.into());
        let (sender, answer) = oneshot::channel();
        let _listed = Listed::new(&self.questions, (caller.name.clone(), id.clone()), sender);
        send(id);
        answer.await.ok()
    }

    pub(super) fn answer(&self, caller: &Caller, id: RequestId, result: Value) {
        if let Some(asker) = lock(&self.questions).remove(&(caller.name.clone(), id)) {
            drop(asker.send(result));
        }
    }
}
