//! Reads a thread together with its request, its messages and its swap.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::read::{read_rfq, read_thread, threads};
use super::swap::read_swap;
use super::views::{MessageView, RfqView, ThreadView};
use crate::Result;
use crate::api::rest::assets::assets;
use crate::api::rest::{get_one, user_id};
use crate::model::fields::Fields;
use crate::model::market::Rfq;
use crate::model::swap::Swap;
use crate::model::thread::Thread;
use crate::session::TradingSession;
use crate::venue::Reply;

/// A request as the venue gave it. The journal stores it with a write on one of its threads, since
/// the reply does not repeat it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StoredRfq(Value);

/// A thread as it stands.
pub(crate) struct ThreadState {
    pub(crate) thread: Thread,
    pub(crate) view: ThreadView,
    /// The swap, once both sides have agreed.
    pub(crate) swap: Option<Swap>,
}

impl ThreadState {
    /// Reads the `thread` and `swap` of an answer about a thread on `rfq`.
    async fn read(session: &TradingSession, rfq: &Rfq, answer: &Value) -> Result<Self> {
        Ok(Self {
            thread: read_thread(rfq, &answer["thread"], &user_id(session).await?)?,
            view: ThreadView::new(rfq, &answer["thread"]),
            swap: match &answer["swap"] {
                Value::Null => None,
                source => Some(read_swap(session, source).await?),
            },
        })
    }

    /// Reads the reply to a write on a thread of `rfq`.
    pub(crate) async fn of_reply(
        session: &TradingSession,
        rfq: &StoredRfq,
        reply: &Reply,
    ) -> Result<Self> {
        Self::read(session, &read_rfq(&assets(session).await?, &rfq.0)?, &reply.body).await
    }
}

/// All that the venue shows of one thread.
pub(crate) struct FoundThread {
    pub(crate) state: ThreadState,
    pub(crate) rfq: Rfq,
    pub(crate) rfq_view: RfqView,
    pub(crate) stored_rfq: StoredRfq,
    /// Oldest first.
    pub(crate) messages: Vec<MessageView>,
}

pub(crate) async fn thread(session: &TradingSession, id: &str) -> Result<FoundThread> {
    let found = get_one(session, "thread", id).await?;
    let assets = assets(session).await?;
    let rfq = read_rfq(&assets, &found["rfq"])?;
    let messages = found.list("messages").unwrap_or_default();
    Ok(FoundThread {
        state: ThreadState::read(session, &rfq, &found).await?,
        rfq_view: RfqView::new(&assets, &found["rfq"])?,
        stored_rfq: StoredRfq(found["rfq"].clone()),
        messages: messages.iter().map(|message| MessageView::new(&rfq, message)).collect(),
        rfq,
    })
}

/// Every thread on a request, as the tools show them.
pub(crate) async fn thread_views(session: &TradingSession, rfq: &Rfq) -> Result<Vec<ThreadView>> {
    Ok(threads(session, rfq).await?.iter().map(|thread| ThreadView::new(rfq, thread)).collect())
}
