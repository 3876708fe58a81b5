//! What the journal needs of a database. Stores hold no rules of their own, so they all behave
//! alike.

use jiff::Timestamp;
use serde_json::Value;

use super::{Approval, Filter, Record, Scope, usage};
use crate::ToolError;

/// What a committed transaction must survive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// The death of the process.
    Crash,
    /// A power cut.
    PowerCut,
}

/// The body of a transaction.
pub type Work<'a> = Box<dyn FnOnce(&mut dyn Transaction) -> Result<(), ToolError> + 'a>;

/// A database. It is called only on threads that may block, and opens nothing until then.
pub trait Store: Send + Sync {
    /// Runs `work` as if no other transaction of any process ran meanwhile, and commits unless
    /// it fails.
    fn transact(&self, durability: Durability, work: Work<'_>) -> Result<(), ToolError>;

    /// Whether processes on other hosts may share it.
    fn spans_hosts(&self) -> bool {
        false
    }
}

/// The reads and writes of one transaction.
pub trait Transaction {
    /// This process's name among those that share the store.
    fn owner(&self) -> &str;
    /// Whether the process of that name still runs. In doubt, it does.
    fn is_alive(&mut self, owner: &str) -> bool;
    /// The matching records, newest first.
    fn records(&mut self, filter: &Filter) -> Result<Vec<Record>, ToolError>;
    /// Each tool that has a record, once.
    fn tools(&mut self) -> Result<Vec<String>, ToolError>;
    /// Adds a record, or replaces the one with its id, and counts it against the limits.
    fn save_record(&mut self, record: &Record) -> Result<(), ToolError> {
        usage::save(self, record)
    }
    /// The store's part of [`Self::save_record`], which nothing else may call.
    fn write_record(&mut self, record: &Record) -> Result<(), ToolError>;
    /// Removes the record of a write that was never sent.
    fn remove_record(&mut self, id: &str) -> Result<(), ToolError>;
    /// The approvals that expire after `now`, oldest first.
    fn approvals(&mut self, now: Timestamp) -> Result<Vec<Approval>, ToolError>;
    /// Adds an approval, or replaces the one with its id.
    fn save_approval(&mut self, approval: &Approval) -> Result<(), ToolError>;
    /// What a service noted under `key`.
    fn note(&mut self, caller: &str, scope: &Scope, key: &str) -> Result<Option<Value>, ToolError>;
    /// Adds or replaces a note.
    fn save_note(
        &mut self,
        caller: &str,
        scope: &Scope,
        key: &str,
        note: &Value,
    ) -> Result<(), ToolError>;
}
