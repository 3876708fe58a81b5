//! The tables, and their format's version.

use super::Durability;
use super::session::{Session, fault};
use crate::ToolError;
use crate::journal::upgrade;

const FORMAT: i32 = 2;
/// The tables of format 1. A new journal starts with these too, and is upgraded.
const TABLES: &str = "
    CREATE TABLE hawser_format (version INTEGER NOT NULL);
    CREATE TABLE hawser_records (
        id TEXT PRIMARY KEY, at BIGINT NOT NULL, caller TEXT NOT NULL, service TEXT NOT NULL,
        place TEXT NOT NULL, tool TEXT NOT NULL, request_id TEXT, fingerprint TEXT NOT NULL,
        outcome TEXT NOT NULL, held BOOLEAN NOT NULL, body TEXT NOT NULL);
    CREATE INDEX ON hawser_records (at);
    CREATE INDEX ON hawser_records (request_id) WHERE request_id IS NOT NULL;
    CREATE INDEX ON hawser_records (outcome, fingerprint);
    CREATE TABLE hawser_approvals (
        id TEXT PRIMARY KEY, expires_at BIGINT NOT NULL, ticket TEXT NOT NULL, body TEXT NOT NULL);
    CREATE INDEX ON hawser_approvals (expires_at);
    CREATE TABLE hawser_notes (
        caller TEXT, service TEXT, place TEXT, key TEXT, body TEXT NOT NULL,
        PRIMARY KEY (caller, service, place, key));
    INSERT INTO hawser_format VALUES (1);";
const UPGRADE_TO_2: &str = "
    ALTER TABLE hawser_records DROP COLUMN held,
        ADD COLUMN held_until BIGINT, ADD COLUMN deal TEXT, ADD COLUMN approval_id TEXT;
    CREATE INDEX ON hawser_records (held_until) WHERE held_until IS NOT NULL;
    CREATE INDEX ON hawser_records (deal) WHERE deal IS NOT NULL;
    CREATE INDEX ON hawser_records (approval_id) WHERE approval_id IS NOT NULL;
    UPDATE hawser_format SET version = 2;";

/// Creates or upgrades the tables. Of servers that start together, one does.
pub(super) fn prepare(session: &mut Session) -> Result<(), ToolError> {
    session.lock(Durability::PowerCut)?;
    let find = "SELECT FROM pg_class WHERE relname = 'hawser_format' AND pg_table_is_visible(oid)";
    if session.query(find, &[])?.is_empty() {
        session.run(TABLES)?;
    }
    if format(session)? == 1 {
        session.run(UPGRADE_TO_2)?;
        upgrade::from_format_1(session)?;
    }
    session.commit()
}

fn format(session: &Session) -> Result<i32, ToolError> {
    session.value("SELECT max(version) FROM hawser_format", &[])
}

/// Checks the tables' version. It runs in every transaction, since a newer server may upgrade the
/// tables while this one runs.
pub(super) fn check(session: &Session) -> Result<(), ToolError> {
    match format(session)? {
        FORMAT => Ok(()),
        format => Err(fault(format_args!("it has format {format}, from a newer Hawser"))
            .hint("Upgrade this server.")),
    }
}
