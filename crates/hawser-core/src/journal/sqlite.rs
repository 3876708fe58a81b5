//! The store on SQLite: `journal.sqlite` in Hawser's home.

use std::error::Error;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::types::Value as Sql;
use rusqlite::{Connection, OptionalExtension, Params, TransactionBehavior, params};
use serde::Serialize;
use serde_json::Value;

use super::process_lock::ProcessLock;
use super::{Approval, Durability, Filter, Record, Scope, Store, Transaction, Work, upgrade};
use crate::environment::{create_private_folder, private_file};
use crate::{ToolError, random};

const FILE: &str = "journal.sqlite";
const FORMAT: u32 = 2;
/// The tables of format 1. A new journal starts with these too, and is upgraded.
const TABLES: &str = "
    CREATE TABLE records (
        id TEXT NOT NULL UNIQUE, at INTEGER NOT NULL, caller TEXT NOT NULL, service TEXT NOT NULL,
        place TEXT NOT NULL, tool TEXT NOT NULL, request_id TEXT, fingerprint TEXT NOT NULL,
        outcome TEXT NOT NULL, held INTEGER NOT NULL, body TEXT NOT NULL);
    CREATE INDEX records_by_request ON records (request_id) WHERE request_id IS NOT NULL;
    CREATE INDEX records_by_outcome ON records (outcome, fingerprint);
    CREATE INDEX records_held ON records (at) WHERE held = 1;
    CREATE TABLE approvals (
        id TEXT PRIMARY KEY, expires_at INTEGER NOT NULL, ticket TEXT NOT NULL, body TEXT NOT NULL);
    CREATE INDEX approvals_by_expiry ON approvals (expires_at);
    CREATE TABLE notes (
        caller TEXT, service TEXT, place TEXT, key TEXT, body TEXT NOT NULL,
        PRIMARY KEY (caller, service, place, key)) WITHOUT ROWID;";
/// A Hawser of format 1 that is still running fails on the new columns, so it can add no deal that
/// the running totals miss.
const UPGRADE_TO_2: &str = "
    DROP INDEX records_held;
    ALTER TABLE records DROP COLUMN held;
    ALTER TABLE records ADD COLUMN held_until INTEGER;
    ALTER TABLE records ADD COLUMN deal TEXT;
    ALTER TABLE records ADD COLUMN approval_id TEXT;
    CREATE INDEX records_held ON records (held_until) WHERE held_until IS NOT NULL;
    CREATE INDEX records_by_deal ON records (deal) WHERE deal IS NOT NULL;
    CREATE INDEX records_by_approval ON records (approval_id) WHERE approval_id IS NOT NULL;";

pub(super) struct Sqlite {
    home: PathBuf,
    open: Mutex<Option<(Connection, ProcessLock)>>,
}

impl Sqlite {
    pub(super) fn new(home: PathBuf) -> Self {
        Self { home, open: Mutex::new(None) }
    }
}

fn open(home: &Path) -> Result<(Connection, ProcessLock), Box<dyn Error>> {
    create_private_folder(home)?;
    // SQLite does not wait for a rival that is switching a new file to write-ahead logging.
    let opening = private_file().create(true).open(home.join("journal.lock"))?;
    opening.lock()?;
    let path = home.join(FILE);
    // Closing any handle on the file would drop the locks SQLite holds on it in this process.
    if !path.try_exists()? {
        // SQLite gives its side files the permissions of this one.
        private_file().create_new(true).open(&path)?;
    }
    let mut connection = Connection::open(&path)?;
    connection.busy_timeout(Duration::from_secs(20))?;
    let format: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if format > FORMAT {
        return Err(
            format!("it has format {format}, from a newer Hawser; upgrade to use it").into()
        );
    }
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.pragma_update(None, "fullfsync", true)?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if format == 0 {
        transaction.execute_batch(TABLES)?;
    }
    let process_lock = ProcessLock::acquire(home.join("journal.owners"), random::hex::<12>()?)?;
    if format < 2 {
        transaction.execute_batch(UPGRADE_TO_2)?;
        let mut statements = Statements { connection: &transaction, process_lock: &process_lock };
        upgrade::from_format_1(&mut statements)?;
        transaction.pragma_update(None, "user_version", FORMAT)?;
    }
    transaction.commit()?;
    Ok((connection, process_lock))
}

fn fault(cause: impl Display) -> ToolError {
    ToolError::internal(format!("The journal cannot be used: {cause}."))
        .hint("Check the disk and the permissions of HAWSER_HOME. Do not delete the journal.")
}

impl Store for Sqlite {
    fn transact(&self, durability: Durability, work: Work<'_>) -> Result<(), ToolError> {
        let mut slot = self.open.lock();
        let (connection, process_lock) = match &mut *slot {
            Some(open) => open,
            None => slot.insert(open(&self.home).map_err(|cause| {
                fault(format_args!("{}: {cause}", self.home.join(FILE).display()))
            })?),
        };
        let pragma = match durability {
            Durability::Crash => "PRAGMA synchronous = NORMAL",
            Durability::PowerCut => "PRAGMA synchronous = FULL",
        };
        connection.execute_batch(pragma).map_err(fault)?;
        let transaction =
            connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(fault)?;
        work(&mut Statements { connection: &transaction, process_lock })?;
        transaction.commit().map_err(fault)
    }
}

struct Statements<'a> {
    connection: &'a Connection,
    process_lock: &'a ProcessLock,
}

impl Statements<'_> {
    fn execute(&self, sql: &str, values: impl Params) -> Result<(), ToolError> {
        let mut statement = self.connection.prepare_cached(sql).map_err(fault)?;
        statement.execute(values).map(drop).map_err(fault)
    }

    fn pairs(&self, sql: &str, values: impl Params) -> Result<Vec<(String, String)>, ToolError> {
        let mut statement = self.connection.prepare_cached(sql).map_err(fault)?;
        let rows = statement.query_map(values, |row| Ok((row.get(0)?, row.get(1)?)));
        rows.and_then(Iterator::collect).map_err(fault)
    }
}

fn body(value: &impl Serialize) -> Result<String, ToolError> {
    serde_json::to_string(value).map_err(fault)
}

impl Transaction for Statements<'_> {
    fn owner(&self) -> &str {
        &self.process_lock.name
    }

    fn is_alive(&mut self, owner: &str) -> bool {
        self.process_lock.is_alive(owner)
    }

    fn records(&mut self, filter: &Filter) -> Result<Vec<Record>, ToolError> {
        let mut sql = "SELECT id, body FROM records WHERE true".to_owned();
        let mut values = Vec::new();
        for (test, wanted) in filter.text_tests() {
            sql += &format!(" AND {test} ?");
            values.push(Sql::Text(wanted));
        }
        for (test, time) in filter.time_bounds() {
            sql += &format!(" AND {test} ?");
            values.push(Sql::Integer(time));
        }
        sql += &filter.other_conditions();
        sql += " ORDER BY at DESC LIMIT ?";
        values.push(Sql::Integer(filter.limit.map_or(-1, i64::from)));
        let read = |(id, body): (String, String)| {
            serde_json::from_str(&body).map_err(|cause| fault(format_args!("record {id}: {cause}")))
        };
        self.pairs(&sql, rusqlite::params_from_iter(values))?.into_iter().map(read).collect()
    }

    fn tools(&mut self) -> Result<Vec<String>, ToolError> {
        let sql = "SELECT DISTINCT tool FROM records";
        let mut statement = self.connection.prepare_cached(sql).map_err(fault)?;
        let rows = statement.query_map([], |row| row.get(0));
        rows.and_then(Iterator::collect).map_err(fault)
    }

    fn write_record(&mut self, record: &Record) -> Result<(), ToolError> {
        self.execute(
            "INSERT INTO records VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)
             ON CONFLICT (id) DO UPDATE SET
                at = ?2, outcome = ?9, body = ?10, held_until = ?11, deal = ?12, approval_id = ?13",
            params![
                record.id,
                record.at.as_microsecond(),
                record.caller,
                record.scope.service,
                record.scope.place,
                record.tool,
                record.request_id,
                record.fingerprint,
                record.outcome.name(),
                body(record)?,
                record.held_until().map(Timestamp::as_microsecond),
                record.deal_key(),
                record.approval_id,
            ],
        )
    }

    fn remove_record(&mut self, id: &str) -> Result<(), ToolError> {
        self.execute("DELETE FROM records WHERE id = ?", [id])
    }

    fn approvals(&mut self, now: Timestamp) -> Result<Vec<Approval>, ToolError> {
        let sql = "SELECT ticket, body FROM approvals WHERE expires_at > ? ORDER BY expires_at";
        let read = |(ticket, body): (String, String)| {
            Ok(Approval { ticket, ..serde_json::from_str(&body).map_err(fault)? })
        };
        self.pairs(sql, [now.as_microsecond()])?.into_iter().map(read).collect()
    }

    fn save_approval(&mut self, approval: &Approval) -> Result<(), ToolError> {
        let expiry = approval.expires_at.as_microsecond();
        self.execute(
            "INSERT OR REPLACE INTO approvals VALUES (?, ?, ?, ?)",
            params![approval.id, expiry, approval.ticket, body(approval)?],
        )
    }

    fn note(&mut self, caller: &str, scope: &Scope, key: &str) -> Result<Option<Value>, ToolError> {
        let sql = "SELECT body FROM notes WHERE (caller, service, place, key) = (?, ?, ?, ?)";
        let mut statement = self.connection.prepare_cached(sql).map_err(fault)?;
        let found =
            statement.query_row([caller, &scope.service, &scope.place, key], |row| row.get(0));
        let text: Option<String> = found.optional().map_err(fault)?;
        text.map(|text| serde_json::from_str(&text).map_err(fault)).transpose()
    }

    fn save_note(
        &mut self,
        caller: &str,
        scope: &Scope,
        key: &str,
        note: &Value,
    ) -> Result<(), ToolError> {
        self.execute(
            "INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?, ?)",
            [caller, &scope.service, &scope.place, key, &body(note)?],
        )
    }
}
