//! The market as a whole: its clock, ids and events, and how one request is answered.

use jiff::{SignedDuration, Timestamp};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::error::{MarketError, Result};
use super::options::Options;
use super::store::Store;
use crate::model::chain::Network;

/// How long an idempotency key is remembered.
const KEY_LIFETIME_SECONDS: i64 = 86_400;

/// A simulated market that answers as `/v1` does. The fake of that API is built on it too.
pub struct Market {
    /// The chains that it serves.
    pub network: Network,
    pub(super) now: Timestamp,
    pub(super) options: Options,
    pub(super) state: State,
    pub(super) store: Store,
}

/// What the market stores besides its rows.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct State {
    /// How far the market's clock is ahead of the real one.
    lead_seconds: i64,
    /// Whether the simulated traders have stopped acting.
    pub(super) is_silent: bool,
    /// When the market was made. It is part of every id, so that a new market's ids never meet an
    /// old one's notes.
    epoch: i64,
    last_id: u64,
    /// The user's proven wallets, each as a family and an address.
    pub(super) proven: Vec<(String, String)>,
    /// The fee rate of the lab's chain when it was last read, in satoshis for a virtual byte.
    #[serde(default)]
    pub(super) lab_fee_rate: u64,
}

/// An entry of `GET /events`. Its id is the number of its row.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Event {
    #[serde(rename = "type")]
    kind: String,
    created_at: Timestamp,
    #[serde(flatten)]
    subject: Subject,
}

/// What an event is about.
#[derive(Serialize, Deserialize)]
pub(super) enum Subject {
    #[serde(rename = "rfqId")]
    Rfq(String),
    #[serde(rename = "threadId")]
    Thread(String),
    #[serde(rename = "swapId")]
    Swap(String),
}

/// An HTTP status and a body.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredReply {
    pub(crate) status: u16,
    pub(crate) body: Value,
}

impl StoredReply {
    pub(super) fn refusal(status: u16, reason: &str) -> Self {
        Self { status, body: json!({"error": reason}) }
    }

    /// The reply that tells the client of `outcome`. A storage error stays an error.
    pub(super) fn of(outcome: Result<Value>) -> Result<Self> {
        match outcome {
            Ok(body) => Ok(Self { status: 200, body }),
            Err(MarketError::Refused { status, reason }) => Ok(Self::refusal(status, &reason)),
            Err(error) => Err(error),
        }
    }
}

impl Market {
    pub(super) fn new(store: Store, state: State, options: Options) -> Self {
        Self { network: Network::Paper, now: Timestamp::default(), options, state, store }
    }

    /// An empty market that is kept in memory.
    pub fn in_memory() -> std::io::Result<Self> {
        let create = || -> Result<Store> {
            let store = Store::new(Connection::open_in_memory()?);
            store.create_tables()?;
            Ok(store)
        };
        let store = create().map_err(std::io::Error::other)?;
        Ok(Self::new(store, State::default(), Options::default()))
    }

    /// Sets the market's clock from the real time.
    pub fn set_time(&mut self, real_time: Timestamp) {
        if self.state.epoch == 0 {
            self.state.epoch = real_time.as_millisecond();
        }
        let second = real_time.as_second().saturating_add(self.state.lead_seconds);
        self.now = Timestamp::from_second(second).unwrap_or(real_time);
    }

    /// Stops or restarts the simulated traders.
    pub fn set_silent(&mut self, is_silent: bool) -> std::io::Result<()> {
        self.silence(is_silent).map_err(std::io::Error::other)
    }

    /// Answers one request with an HTTP status and a body. `target` is a method and a path, the
    /// `body` of a GET or a DELETE is its query, and `key` is an idempotency key.
    pub fn serve(&mut self, target: &str, body: &Value, key: Option<String>) -> (u16, Value) {
        match self.answer(target, body, key.as_deref()) {
            Ok(reply) => (reply.status, reply.body),
            Err(error) => (500, json!({"error": error.to_string()})),
        }
    }

    /// As [`Self::serve`], but a storage error is an error. A refused request changes nothing.
    pub(super) fn answer(
        &mut self,
        target: &str,
        body: &Value,
        key: Option<&str>,
    ) -> Result<StoredReply> {
        self.tick()?;
        let key = key.map(|key| format!("{target} {key}"));
        if let Some(key) = &key {
            self.store.remove_replies_until(self.after(-KEY_LIFETIME_SECONDS))?;
            if let Some(reply) = self.store.reply(key)? {
                return Ok(reply);
            }
        }
        self.store.run("SAVEPOINT request")?;
        let outcome = self.route(target, body);
        if outcome.is_err() {
            self.store.run("ROLLBACK TO request")?;
        }
        self.store.run("RELEASE request")?;
        let reply = StoredReply::of(outcome)?;
        if let Some(key) = key.filter(|_| reply.status != 409) {
            self.store.save_reply(&key, self.now, &reply)?;
        }
        if !target.starts_with("GET") {
            self.tick()?;
        }
        Ok(reply)
    }

    pub(super) fn silence(&mut self, is_silent: bool) -> Result<()> {
        if self.state.is_silent == is_silent {
            return Ok(());
        }
        // What fell due before the change is done under the old setting.
        self.run_due()?;
        self.state.is_silent = is_silent;
        if is_silent { Ok(()) } else { self.store.wake_all(self.now) }
    }

    /// Moves the clock forward, and lets everything happen that falls due on the way.
    pub(super) fn advance(&mut self, seconds: i64) -> Result<()> {
        self.state.lead_seconds = self.state.lead_seconds.saturating_add(seconds);
        self.now = self.after(seconds);
        self.tick()
    }

    pub(super) fn after(&self, seconds: i64) -> Timestamp {
        later(self.now, seconds)
    }

    pub(super) fn new_id(&mut self, kind: &str) -> String {
        self.state.last_id += 1;
        format!("{kind}-{:06x}-{}", self.state.epoch & 0xff_ffff, self.state.last_id)
    }

    pub(super) fn add_event(&self, kind: &str, subject: Subject) -> Result<()> {
        self.store.add_event(&Event { kind: kind.to_owned(), created_at: self.now, subject })
    }
}

/// The time `seconds` after `time`, or `time` itself if there is none.
pub(super) fn later(time: Timestamp, seconds: i64) -> Timestamp {
    time.checked_add(SignedDuration::from_secs(seconds)).unwrap_or(time)
}
