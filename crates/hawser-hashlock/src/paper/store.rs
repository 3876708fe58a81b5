//! The market's tables. A row is a JSON body beside the columns that it is looked up by, and every
//! query goes through an index, so that a call costs the same however much has been traded.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::{Result, not_found};
use super::market::{Event, State, StoredReply};
use super::requests::{Message, Rfq, Thread};
use super::swap::Swap;
use super::wallets::USER;

/// `due_at` is when the traders or the clock next have something to do with the row, in Unix
/// seconds. It is null once the row can no longer change by itself.
const SCHEMA: &str = "
    CREATE TABLE state (id INTEGER PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE rfqs (
        seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, is_own INTEGER NOT NULL,
        is_open INTEGER NOT NULL, due_at INTEGER, body TEXT NOT NULL);
    CREATE INDEX own_rfqs ON rfqs (seq) WHERE is_own;
    CREATE INDEX open_rfqs ON rfqs (seq) WHERE is_open AND NOT is_own;
    CREATE INDEX due_rfqs ON rfqs (due_at) WHERE due_at IS NOT NULL;
    CREATE TABLE threads (
        seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, rfq_id TEXT NOT NULL, body TEXT NOT NULL);
    CREATE INDEX threads_by_rfq ON threads (rfq_id);
    CREATE TABLE messages (seq INTEGER PRIMARY KEY, thread_id TEXT NOT NULL, body TEXT NOT NULL);
    CREATE INDEX messages_by_thread ON messages (thread_id);
    CREATE TABLE swaps (
        seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, thread_id TEXT NOT NULL,
        hashlock TEXT NOT NULL, is_followed INTEGER NOT NULL, due_at INTEGER, body TEXT NOT NULL);
    CREATE INDEX swaps_by_thread ON swaps (thread_id);
    CREATE INDEX swaps_by_hashlock ON swaps (hashlock);
    CREATE INDEX followed_swaps ON swaps (seq) WHERE is_followed;
    CREATE INDEX due_swaps ON swaps (due_at) WHERE due_at IS NOT NULL;
    CREATE TABLE escrows (address TEXT PRIMARY KEY, swap_id TEXT NOT NULL);
    CREATE TABLE events (id INTEGER PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE replies (key TEXT PRIMARY KEY, at INTEGER NOT NULL, body TEXT NOT NULL);
    CREATE INDEX replies_by_time ON replies (at);
";

/// A row, and the number that orders its table. Cursors are these numbers.
pub(super) struct Numbered<T> {
    pub(super) number: i64,
    pub(super) row: T,
}

/// A row that has something to do at `at`.
pub(super) struct Due<T> {
    pub(super) at: Timestamp,
    pub(super) row: T,
}

pub(super) struct Store(Connection);

impl Store {
    pub(super) fn new(connection: Connection) -> Self {
        Self(connection)
    }

    pub(super) fn create_tables(&self) -> Result<()> {
        self.run(SCHEMA)
    }

    /// Runs statements that have no parameters, such as `COMMIT`.
    pub(super) fn run(&self, sql: &str) -> Result<()> {
        Ok(self.0.execute_batch(sql)?)
    }

    fn change(&self, sql: &str, parameters: impl Params) -> Result<()> {
        self.0.prepare_cached(sql)?.execute(parameters)?;
        Ok(())
    }

    /// The rows of a query that selects a number and a body.
    fn numbered<T: DeserializeOwned>(
        &self,
        sql: &str,
        parameters: impl Params,
    ) -> Result<Vec<Numbered<T>>> {
        let mut statement = self.0.prepare_cached(sql)?;
        let mut rows = statement.query(parameters)?;
        let mut found = Vec::new();
        while let Some(row) = rows.next()? {
            let body: String = row.get(1)?;
            found.push(Numbered { number: row.get(0)?, row: serde_json::from_str(&body)? });
        }
        Ok(found)
    }

    fn all<T: DeserializeOwned>(&self, sql: &str, parameters: impl Params) -> Result<Vec<T>> {
        Ok(self.numbered(sql, parameters)?.into_iter().map(|found| found.row).collect())
    }

    fn one<T: DeserializeOwned>(&self, sql: &str, parameters: impl Params) -> Result<Option<T>> {
        Ok(self.all(sql, parameters)?.pop())
    }

    fn first_due<T: DeserializeOwned>(&self, sql: &str, by: Timestamp) -> Result<Option<Due<T>>> {
        let found = self.numbered(sql, [by.as_second()])?.pop();
        Ok(found.map(|Numbered { number, row }| Due {
            at: Timestamp::from_second(number).unwrap_or(by),
            row,
        }))
    }

    pub(super) fn state(&self) -> Result<Option<State>> {
        self.one("SELECT id, body FROM state", [])
    }

    pub(super) fn save_state(&self, state: &State) -> Result<()> {
        self.change("REPLACE INTO state VALUES (1, ?)", [body(state)?])
    }

    pub(super) fn rfq(&self, id: &str) -> Result<Rfq> {
        self.one("SELECT seq, body FROM rfqs WHERE id = ?", [id])?
            .ok_or_else(|| not_found("request"))
    }

    /// Saves a request. An open one is due `now`, so that the traders look at it.
    pub(super) fn save_rfq(&self, rfq: &Rfq, now: Timestamp) -> Result<()> {
        let due_at = rfq.is_open().then(|| now.as_second());
        self.change(
            "INSERT INTO rfqs (id, is_own, is_open, due_at, body) VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT (id) DO UPDATE SET is_open = ?3, due_at = ?4, body = ?5",
            params![rfq.id, rfq.creator_id == USER, rfq.is_open(), due_at, body(rfq)?],
        )
    }

    pub(super) fn remove_rfq(&self, id: &str) -> Result<()> {
        self.change("DELETE FROM rfqs WHERE id = ?", [id])
    }

    /// Sets when a request is next due, unless it has closed.
    pub(super) fn schedule_rfq(&self, id: &str, at: Timestamp) -> Result<()> {
        self.change(
            "UPDATE rfqs SET due_at = ? WHERE id = ? AND is_open",
            params![due_second(at), id],
        )
    }

    pub(super) fn first_due_rfq(&self, by: Timestamp) -> Result<Option<Due<Rfq>>> {
        self.first_due(
            "SELECT due_at, body FROM rfqs WHERE due_at <= ? ORDER BY due_at LIMIT 1",
            by,
        )
    }

    /// The user's requests numbered below `before`, newest first.
    pub(super) fn own_rfqs(&self, before: i64, limit: i64) -> Result<Vec<Numbered<Rfq>>> {
        self.numbered(
            "SELECT seq, body FROM rfqs INDEXED BY own_rfqs WHERE is_own AND seq < ?
             ORDER BY seq DESC LIMIT ?",
            [before, limit],
        )
    }

    /// The traders' open requests, newest first. There are never more than a few.
    pub(super) fn traders_rfqs(&self) -> Result<Vec<Rfq>> {
        self.all(
            "SELECT seq, body FROM rfqs INDEXED BY open_rfqs WHERE is_open AND NOT is_own
             ORDER BY seq DESC",
            [],
        )
    }

    pub(super) fn thread(&self, id: &str) -> Result<Thread> {
        self.one("SELECT seq, body FROM threads WHERE id = ?", [id])?
            .ok_or_else(|| not_found("thread"))
    }

    pub(super) fn threads_of(&self, rfq: &str) -> Result<Vec<Thread>> {
        self.all("SELECT seq, body FROM threads WHERE rfq_id = ? ORDER BY seq", [rfq])
    }

    /// Saves a thread, and makes its request due `now`.
    pub(super) fn save_thread(&self, thread: &Thread, now: Timestamp) -> Result<()> {
        self.change(
            "INSERT INTO threads (id, rfq_id, body) VALUES (?1, ?2, ?3)
             ON CONFLICT (id) DO UPDATE SET body = ?3",
            params![thread.id, thread.rfq_id, body(thread)?],
        )?;
        self.schedule_rfq(&thread.rfq_id, now)
    }

    /// The latest 100 messages of a thread, oldest first.
    pub(super) fn messages_of(&self, thread: &str) -> Result<Vec<Message>> {
        let mut messages = self.all(
            "SELECT seq, body FROM messages WHERE thread_id = ? ORDER BY seq DESC LIMIT 100",
            [thread],
        )?;
        messages.reverse();
        Ok(messages)
    }

    pub(super) fn add_message(&self, message: &Message) -> Result<()> {
        self.change(
            "INSERT INTO messages (thread_id, body) VALUES (?, ?)",
            params![message.thread_id, body(message)?],
        )
    }

    pub(super) fn swap(&self, id: &str) -> Result<Swap> {
        self.one("SELECT seq, body FROM swaps WHERE id = ?", [id])?.ok_or_else(|| not_found("swap"))
    }

    pub(super) fn swap_of_thread(&self, thread: &str) -> Result<Option<Swap>> {
        self.one("SELECT seq, body FROM swaps WHERE thread_id = ?", [thread])
    }

    pub(super) fn swap_with_hashlock(&self, hashlock: &str) -> Result<Option<Swap>> {
        self.one(
            "SELECT seq, body FROM swaps WHERE hashlock = ? ORDER BY seq DESC LIMIT 1",
            [hashlock],
        )
    }

    pub(super) fn swap_with_escrow(&self, address: &str) -> Result<Option<Swap>> {
        self.one(
            "SELECT seq, body FROM escrows JOIN swaps ON id = swap_id WHERE address = ?",
            [address],
        )
    }

    /// Saves a swap, and makes it due `now`.
    pub(super) fn save_swap(&self, swap: &Swap, now: Timestamp) -> Result<()> {
        self.change(
            "INSERT INTO swaps (id, thread_id, hashlock, is_followed, due_at, body)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT (id) DO UPDATE SET hashlock = ?3, is_followed = ?4, due_at = ?5, body = ?6",
            params![
                swap.id,
                swap.thread_id,
                swap.hashlock,
                swap.is_followed(now),
                now.as_second(),
                body(swap)?
            ],
        )?;
        for address in swap.legs.iter().filter_map(|leg| leg.htlc_address.as_ref()) {
            self.change("INSERT OR IGNORE INTO escrows VALUES (?, ?)", [address, &swap.id])?;
        }
        Ok(())
    }

    /// Sets when a swap is next due, and whether the lab's chain is still read for it.
    pub(super) fn schedule_swap(&self, swap: &Swap, now: Timestamp) -> Result<()> {
        let due_at = swap.next_timer(now).map(due_second);
        self.change(
            "UPDATE swaps SET due_at = ?, is_followed = ? WHERE id = ?",
            params![due_at, swap.is_followed(now), swap.id],
        )
    }

    pub(super) fn first_due_swap(&self, by: Timestamp) -> Result<Option<Due<Swap>>> {
        self.first_due(
            "SELECT due_at, body FROM swaps WHERE due_at <= ? ORDER BY due_at LIMIT 1",
            by,
        )
    }

    /// The swaps numbered below `before`, newest first.
    pub(super) fn swaps(&self, before: i64, limit: i64) -> Result<Vec<Numbered<Swap>>> {
        self.numbered(
            "SELECT seq, body FROM swaps WHERE seq < ? ORDER BY seq DESC LIMIT ?",
            [before, limit],
        )
    }

    /// The swaps that have an unsettled leg on the lab's chain.
    pub(super) fn followed_swaps(&self) -> Result<Vec<Swap>> {
        self.all("SELECT seq, body FROM swaps INDEXED BY followed_swaps WHERE is_followed", [])
    }

    /// Makes every open request and unsettled swap due `now`.
    pub(super) fn wake_all(&self, now: Timestamp) -> Result<()> {
        self.change("UPDATE rfqs SET due_at = ? WHERE due_at IS NOT NULL", [now.as_second()])?;
        self.change("UPDATE swaps SET due_at = ? WHERE due_at IS NOT NULL", [now.as_second()])
    }

    pub(super) fn add_event(&self, event: &Event) -> Result<()> {
        self.change("INSERT INTO events (body) VALUES (?)", [body(event)?])
    }

    /// The events after the one numbered `after`, or else the newest, oldest first.
    pub(super) fn events(&self, after: Option<i64>, limit: i64) -> Result<Vec<Numbered<Event>>> {
        let after = match after {
            Some(after) => after,
            None => {
                let sql = "SELECT id FROM events ORDER BY id DESC LIMIT 1 OFFSET ?";
                self.0.query_row(sql, [limit], |row| row.get(0)).optional()?.unwrap_or(0)
            }
        };
        self.numbered(
            "SELECT id, body FROM events WHERE id > ? ORDER BY id LIMIT ?",
            [after, limit],
        )
    }

    /// The reply that was given under an idempotency key.
    pub(super) fn reply(&self, key: &str) -> Result<Option<StoredReply>> {
        self.one("SELECT at, body FROM replies WHERE key = ?", [key])
    }

    pub(super) fn save_reply(&self, key: &str, at: Timestamp, reply: &StoredReply) -> Result<()> {
        self.change(
            "REPLACE INTO replies VALUES (?, ?, ?)",
            params![key, at.as_second(), body(reply)?],
        )
    }

    pub(super) fn remove_replies_until(&self, time: Timestamp) -> Result<()> {
        self.change("DELETE FROM replies WHERE at <= ?", [time.as_second()])
    }
}

/// The first whole second that is not before `time`. A row that came due any earlier would find
/// nothing to do, and be due again at once.
fn due_second(time: Timestamp) -> i64 {
    time.as_second() + i64::from(time.subsec_nanosecond() > 0)
}

fn body(row: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(row)?)
}
