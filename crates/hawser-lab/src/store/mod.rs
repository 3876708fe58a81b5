//! One network on disk: an SQLite file of keyed records, changed by one transaction per call.
//!
//! The file is in write-ahead mode and is not synced at each commit. A commit survives the death
//! of the process; a power cut can lose the last few, but only whole.

mod commit_marker;
mod difference;
mod durability;
mod fingerprint;

use std::borrow::Borrow;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hawser_core::{ErrorCode, ToolError};
use hawser_regtest::{Change, Records};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Rows, Transaction, params};

use self::commit_marker::CommitMarker;
pub(crate) use self::fingerprint::FileState;
use self::fingerprint::Fingerprint;
use crate::errors::{file_error, path_too_long};

const FILE_NAME: &str = "network.db";
/// "HWSR", where SQLite's header has room for the name of the application.
const APPLICATION_ID: u32 = 0x4857_5352;
/// The newest version of the tables and of the spec record. A file has the first until its spec
/// needs a later one, so that an older Hawser opens all that it can read.
const FORMAT: u32 = 2;
const FIRST_FORMAT: u32 = 1;
/// The key of the spec's record.
pub(crate) const SPEC_KEY: &str = "layout";

/// The tables. SQLite notices broken structure but not changed contents, so each record has a checksum, and
/// their sum shows a record that has gone missing.
const TABLES: &str = "
    CREATE TABLE records (key TEXT PRIMARY KEY, checksum INTEGER NOT NULL, value BLOB NOT NULL);
    CREATE TABLE totals (commits INTEGER NOT NULL, checksums INTEGER NOT NULL);
    INSERT INTO totals VALUES (0, 0);";

/// Why a network's file cannot be used.
#[derive(Debug)]
pub(crate) enum Unreadable {
    Damaged(String),
    Newer(u32),
    /// Nothing is known to be wrong with it: it is locked, say, or descriptors have run out.
    Unavailable(String),
}

impl From<rusqlite::Error> for Unreadable {
    fn from(cause: rusqlite::Error) -> Self {
        use rusqlite::ErrorCode::{
            CannotOpen, DatabaseBusy, DatabaseLocked, DiskFull, FileLockingProtocolFailed,
            OutOfMemory, PermissionDenied, ReadOnly, SystemIoFailure,
        };
        match cause.sqlite_error_code() {
            Some(
                CannotOpen
                | DatabaseBusy
                | DatabaseLocked
                | DiskFull
                | FileLockingProtocolFailed
                | OutOfMemory
                | PermissionDenied
                | ReadOnly
                | SystemIoFailure,
            ) => Self::Unavailable(cause.to_string()),
            _ => Self::Damaged(cause.to_string()),
        }
    }
}

impl Unreadable {
    pub(crate) fn report(&self, folder: &Path) -> ToolError {
        let path = folder.join(FILE_NAME);
        if let (Self::Unavailable(_), Some(error)) = (self, path_too_long(&path)) {
            return error;
        }
        let shown = path.display();
        let error = match self {
            Self::Damaged(cause) => ToolError::invalid_state(format!(
                "The network's file {shown} is damaged, and has been left as it is: {}.",
                cause.trim_end_matches('.')
            ))
            .hint("Put back a copy of its folder, or remove it with delete_network."),
            Self::Newer(format) => ToolError::invalid_state(format!(
                "The network's file {shown} has format {format}, from a newer Hawser, and has \
                 been left as it is."
            ))
            .hint("Upgrade Hawser to use this network."),
            Self::Unavailable(cause) => ToolError::new(
                ErrorCode::Unavailable,
                format!("The network's file {shown} cannot be opened just now: {cause}."),
            )
            .hint("Close any program that has it open, check its permissions and the disk's free space, and try again."),
        };
        error.detail("path", path.to_string_lossy())
    }
}

pub(crate) struct Store {
    path: PathBuf,
    database: Connection,
    commit_marker: CommitMarker,
    /// Its files, as this store last left them.
    fingerprint: Fingerprint,
    /// Changes that could not be written yet, and that go before the next.
    deferred: Vec<Change>,
}

impl Drop for Store {
    fn drop(&mut self) {
        // Closing would otherwise fold this store's log into another's file, or delete that one's.
        if self.is_replaced() {
            self.database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).ok();
        }
    }
}

impl Store {
    /// Writes a new file in `folder`, which nobody else may see until this returns.
    pub(crate) fn create(
        folder: &Path,
        changes: impl Iterator<Item = Change>,
    ) -> Result<(), ToolError> {
        let path = folder.join(FILE_NAME);
        let write = || -> Result<(), Box<dyn std::error::Error>> {
            let mut database = Connection::open(&path)?;
            database.execute_batch(&format!(
                "PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF;
                 PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FIRST_FORMAT};
                 {TABLES}"
            ))?;
            apply(database.transaction()?, changes)?;
            database.pragma_update(None, "journal_mode", "WAL")?;
            database.close().map_err(|(_, cause)| cause)?;
            Ok(File::options().write(true).open(&path)?.sync_all()?)
        };
        write().map_err(|cause| file_error(&path, cause))
    }

    /// Reads and verifies every record. Nothing is written before the first commit.
    pub(crate) fn open(folder: &Path) -> Result<(Self, Records), Unreadable> {
        let store = Self::open_verified_before(folder)?;
        let structure: String =
            store.database.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
        if structure != "ok" {
            return Err(Unreadable::Damaged(structure.replace('\n', " ")));
        }
        let (records, commits) = read_records(&store.database)?;
        store.commit_marker.check(commits)?;
        Ok((store, records))
    }

    /// Opens a file that this lab has written or verified, without reading its records.
    pub(crate) fn open_verified_before(folder: &Path) -> Result<Self, Unreadable> {
        let path = folder.join(FILE_NAME);
        check_header(&path)?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let database = Connection::open_with_flags(&path, flags)?;
        database.busy_timeout(Duration::ZERO)?;
        database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        database.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = NORMAL;")?;
        // Again, since an upgrade may still be in the write-ahead log.
        check_format(database.pragma_query_value(None, "user_version", |row| row.get(0))?)?;
        let commit_marker = CommitMarker::new(folder);
        let fingerprint = Fingerprint::of(&path);
        Ok(Self { path, database, commit_marker, fingerprint, deferred: Vec::new() })
    }

    /// Whether anything else has moved, replaced or changed its files since it opened them.
    pub(crate) fn is_replaced(&self) -> bool {
        Fingerprint::of(&self.path) != self.fingerprint
    }

    /// When the file in `folder` last changed.
    pub(crate) fn written_at(folder: &Path) -> Option<SystemTime> {
        folder.join(FILE_NAME).metadata().ok()?.modified().ok()
    }

    /// What tells the file in `folder` from any other that has been there.
    pub(crate) fn file_state(folder: &Path) -> Option<FileState> {
        FileState::of(&folder.join(FILE_NAME))
    }

    /// Whether nothing has been committed since [`create`](Self::create).
    pub(crate) fn is_as_created(&self) -> bool {
        self.database.query_row("SELECT commits = 1 FROM totals", [], |row| row.get(0)) == Ok(true)
    }

    /// Every record as last committed.
    pub(crate) fn records(&self) -> Result<Records, Unreadable> {
        Ok(read_records(&self.database)?.0)
    }

    /// The committed records whose keys start with any of `prefixes`.
    pub(crate) fn records_under(&self, prefixes: &[String]) -> Result<Records, Unreadable> {
        let query = "SELECT key, checksum, value FROM records WHERE key BETWEEN ?1 AND ?2";
        let mut statement = self.database.prepare_cached(query)?;
        let mut records = Records::new();
        for prefix in prefixes {
            records.extend(verified(statement.query(key_range(prefix))?)?.0);
        }
        Ok(records)
    }

    /// Whether it has changes that are not committed yet.
    pub(crate) fn has_deferred(&self) -> bool {
        !self.deferred.is_empty()
    }

    /// Applies all of `changes` or none.
    pub(crate) fn commit(&mut self, changes: Vec<Change>) -> Result<(), ToolError> {
        if changes.is_empty() { Ok(()) } else { self.write(&changes) }
    }

    /// Commits changes that nobody has been told of. If the disk is full they wait for the next
    /// commit, so that the network can still be read.
    pub(crate) fn commit_when_possible(&mut self, changes: Vec<Change>) {
        if !changes.is_empty() && self.write(&changes).is_err() {
            self.deferred.extend(changes);
        }
    }

    fn write(&mut self, changes: &[Change]) -> Result<(), ToolError> {
        if self.is_replaced() {
            let message = format!("{} was replaced during this call.", self.path.display());
            return Err(ToolError::new(ErrorCode::Unavailable, message).hint("Call again."));
        }
        let commits = (self.database.transaction())
            .and_then(|transaction| apply(transaction, self.deferred.iter().chain(changes)));
        self.fingerprint = Fingerprint::of(&self.path);
        let commits = commits.map_err(|cause| file_error(&self.path, cause))?;
        self.deferred.clear();
        self.commit_marker.save(commits);
        // From now on the log is folded into the file on closing, which leaves that file whole.
        self.database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false).ok();
        Ok(())
    }
}

/// The changes that write `records`.
pub(crate) fn puts(records: Records) -> impl Iterator<Item = Change> {
    records.into_iter().map(|(key, value)| Change::Put(key, value))
}

/// Checks that the file is a network's. It is read without SQLite, which would take an emptied file for a new one and delete its log.
fn check_header(path: &Path) -> Result<(), Unreadable> {
    let mut header = [0; 100];
    (File::open(path).and_then(|mut file| file.read_exact(&mut header))).map_err(|cause| {
        match cause.kind() {
            ErrorKind::NotFound => Unreadable::Damaged("it is missing".into()),
            ErrorKind::UnexpectedEof => Unreadable::Damaged("it is cut short".into()),
            _ => Unreadable::Unavailable(cause.to_string()),
        }
    })?;
    let number = |at: usize| u32::from_be_bytes([0, 1, 2, 3].map(|index| header[at + index]));
    if !header.starts_with(b"SQLite format 3\0") || number(68) != APPLICATION_ID {
        return Err(Unreadable::Damaged("it does not start as a network's file does".into()));
    }
    check_format(number(60))
}

/// The format that a spec's record says that it needs.
pub(crate) fn format_of_spec(record: &[u8]) -> u32 {
    #[derive(serde::Deserialize)]
    struct Versioned {
        format: u32,
    }
    serde_json::from_slice(record).map_or(FIRST_FORMAT, |Versioned { format }| format)
}

pub(crate) fn check_format(format: u32) -> Result<(), Unreadable> {
    if format > FORMAT { Err(Unreadable::Newer(format)) } else { Ok(()) }
}

fn checksum(key: &str, value: &[u8]) -> i64 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key.as_bytes());
    hasher.update(value);
    hasher.finalize().into()
}

/// The records, and the number of commits that made them.
fn read_records(database: &Connection) -> Result<(Records, i64), Unreadable> {
    let mut statement = database.prepare("SELECT key, checksum, value FROM records")?;
    let (records, sum) = verified(statement.query([])?)?;
    let (commits, checksums): (i64, i64) =
        database.query_row("SELECT commits, checksums FROM totals", [], |row| row.try_into())?;
    if sum != checksums {
        return Err(Unreadable::Damaged("some of its records are missing".into()));
    }
    Ok((records, commits))
}

/// The records in rows of a key, a checksum and a value, and the sum of their checksums.
fn verified(mut rows: Rows<'_>) -> Result<(Records, i64), Unreadable> {
    let (mut records, mut sum) = (Vec::new(), 0);
    while let Some(row) = rows.next()? {
        let (key, stored, value): (String, i64, Vec<u8>) = row.try_into()?;
        if stored != checksum(&key, &value) {
            return Err(Unreadable::Damaged(format!("the record {key:?} fails its checksum")));
        }
        sum += stored;
        records.push((key, value));
    }
    Ok((Records::from_iter(records), sum))
}

/// The least and the greatest key that start with `prefix`.
fn key_range(prefix: &str) -> [String; 2] {
    [prefix.to_owned(), format!("{prefix}{}", char::MAX)]
}

/// Commits `changes`, and returns the number of commits so far.
fn apply(
    transaction: Transaction<'_>,
    changes: impl Iterator<Item = impl Borrow<Change>>,
) -> rusqlite::Result<i64> {
    let mut difference = 0;
    for change in changes {
        difference += match change.borrow() {
            Change::RemovePrefix(prefix) => remove(&transaction, prefix)?,
            Change::Put(key, value) => put(&transaction, key, value)?,
        };
    }
    let commits = transaction
        .prepare_cached(
            "UPDATE totals SET commits = commits + 1, checksums = checksums + ?1 RETURNING commits",
        )?
        .query_one([difference], |row| row.get(0))?;
    transaction.commit().map(|()| commits)
}

/// Removes the records under `prefix`, and returns the change in the sum of checksums.
fn remove(transaction: &Transaction<'_>, prefix: &str) -> rusqlite::Result<i64> {
    transaction
        .prepare_cached("DELETE FROM records WHERE key BETWEEN ?1 AND ?2 RETURNING -checksum")?
        .query_map(key_range(prefix), |row| row.get::<_, i64>(0))?
        .sum()
}

/// Writes a record, and returns the change in the sum of checksums. A record is replaced where it lies, so that only
/// the pages that differ are written, and none of the index's.
fn put(transaction: &Transaction<'_>, key: &str, value: &[u8]) -> rusqlite::Result<i64> {
    let old: Option<i64> = transaction
        .prepare_cached("SELECT checksum FROM records WHERE key = ?1")?
        .query_row([key], |row| row.get(0))
        .optional()?;
    let write = match old {
        Some(_) => "UPDATE records SET checksum = ?2, value = ?3 WHERE key = ?1",
        None => "INSERT INTO records VALUES (?1, ?2, ?3)",
    };
    if key == SPEC_KEY
        && let format @ 2.. = format_of_spec(value)
    {
        transaction.pragma_update(None, "user_version", format)?;
    }
    let new = checksum(key, value);
    transaction.prepare_cached(write)?.execute(params![key, new, value])?;
    Ok(new - old.unwrap_or(0))
}
