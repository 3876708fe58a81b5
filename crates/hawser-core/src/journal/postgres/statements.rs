//! The reads and writes of a transaction.

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::session::{Parameter, Session, fault};
use crate::ToolError;
use crate::journal::{Approval, Filter, Record, Scope, Transaction};

/// Escapes a key for PostgreSQL, whose text cannot hold a NUL. Different keys stay different.
fn key(text: &str) -> String {
    text.replace('\\', r"\\").replace('\0', r"\0")
}

fn texts(values: &[String]) -> Vec<Parameter<'_>> {
    values.iter().map(|value| (value as _, Type::TEXT)).collect()
}

fn body(value: &impl Serialize) -> Result<String, ToolError> {
    serde_json::to_string(value).map_err(fault)
}

fn read<T: DeserializeOwned>(row: &Row) -> Result<T, ToolError> {
    serde_json::from_str(row.try_get("body").map_err(fault)?).map_err(fault)
}

impl Transaction for Session {
    fn owner(&self) -> &str {
        &self.name
    }

    fn is_alive(&mut self, owner: &str) -> bool {
        let Ok(lock) = owner.parse::<i64>() else { return false };
        let is_held = "SELECT NOT pg_try_advisory_xact_lock_shared($1)";
        owner == self.name || self.value(is_held, &[(&lock, Type::INT8)]).unwrap_or(true)
    }

    fn records(&mut self, filter: &Filter) -> Result<Vec<Record>, ToolError> {
        let mut sql = "SELECT body FROM hawser_records WHERE true".to_owned();
        let mut values = Vec::new();
        for (test, wanted) in filter.text_tests() {
            values.push(key(&wanted));
            sql += &format!(" AND {test} ${}", values.len());
        }
        for (test, time) in filter.time_bounds() {
            sql += &format!(" AND {test} {time}");
        }
        sql += &filter.other_conditions();
        sql += " ORDER BY at DESC";
        if let Some(limit) = filter.limit {
            sql += &format!(" LIMIT {limit}");
        }
        self.query(&sql, &texts(&values))?.iter().map(read).collect()
    }

    fn tools(&mut self) -> Result<Vec<String>, ToolError> {
        let rows = self.query("SELECT DISTINCT tool FROM hawser_records", &[])?;
        rows.iter().map(|row| row.try_get("tool").map_err(fault)).collect()
    }

    fn write_record(&mut self, record: &Record) -> Result<(), ToolError> {
        let sql = "INSERT INTO hawser_records
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
            ON CONFLICT (id) DO UPDATE SET
                at = $2, outcome = $9, body = $10, held_until = $11, deal = $12, approval_id = $13";
        let values: [Parameter; 13] = [
            (&key(&record.id), Type::TEXT),
            (&record.at.as_microsecond(), Type::INT8),
            (&key(&record.caller), Type::TEXT),
            (&key(&record.scope.service), Type::TEXT),
            (&key(&record.scope.place), Type::TEXT),
            (&key(&record.tool), Type::TEXT),
            (&record.request_id.as_deref().map(key), Type::TEXT),
            (&key(&record.fingerprint), Type::TEXT),
            (&record.outcome.name(), Type::TEXT),
            (&body(record)?, Type::TEXT),
            (&record.held_until().map(Timestamp::as_microsecond), Type::INT8),
            (&record.deal_key().map(key), Type::TEXT),
            (&record.approval_id.as_deref().map(key), Type::TEXT),
        ];
        self.query(sql, &values).map(drop)
    }

    fn remove_record(&mut self, id: &str) -> Result<(), ToolError> {
        self.query("DELETE FROM hawser_records WHERE id = $1", &texts(&[key(id)])).map(drop)
    }

    fn approvals(&mut self, now: Timestamp) -> Result<Vec<Approval>, ToolError> {
        let sql =
            "SELECT ticket, body FROM hawser_approvals WHERE expires_at > $1 ORDER BY expires_at";
        let approval = |row: &Row| {
            Ok(Approval { ticket: row.try_get("ticket").map_err(fault)?, ..read(row)? })
        };
        self.query(sql, &[(&now.as_microsecond(), Type::INT8)])?.iter().map(approval).collect()
    }

    fn save_approval(&mut self, approval: &Approval) -> Result<(), ToolError> {
        let sql = "INSERT INTO hawser_approvals VALUES ($1, $2, $3, $4)
            ON CONFLICT (id) DO UPDATE SET expires_at = $2, ticket = $3, body = $4";
        let values: [Parameter; 4] = [
            (&approval.id, Type::TEXT),
            (&approval.expires_at.as_microsecond(), Type::INT8),
            (&approval.ticket, Type::TEXT),
            (&body(approval)?, Type::TEXT),
        ];
        self.query(sql, &values).map(drop)
    }

    fn note(
        &mut self,
        caller: &str,
        scope: &Scope,
        name: &str,
    ) -> Result<Option<Value>, ToolError> {
        let sql =
            "SELECT body FROM hawser_notes WHERE (caller, service, place, key) = ($1, $2, $3, $4)";
        let values = [caller, &scope.service, &scope.place, name].map(key);
        self.query(sql, &texts(&values))?.first().map(read).transpose()
    }

    fn save_note(
        &mut self,
        caller: &str,
        scope: &Scope,
        name: &str,
        note: &Value,
    ) -> Result<(), ToolError> {
        let sql = "INSERT INTO hawser_notes VALUES ($1, $2, $3, $4, $5)
            ON CONFLICT (caller, service, place, key) DO UPDATE SET body = $5";
        let values = [key(caller), key(&scope.service), key(&scope.place), key(name), body(note)?];
        self.query(sql, &texts(&values)).map(drop)
    }
}
