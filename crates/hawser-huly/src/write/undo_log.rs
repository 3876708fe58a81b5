//! The undo log: what each step of a write replaces, kept in the journal's notes.
//!
//! A step's entry is saved before the step is sent, so a write that is cut off can be undone too. An
//! entry whose step never arrived does no harm, since an undo looks at what is there.

use hawser_core::journal::{Durability, Filter, Journal, Record, Scope};
use hawser_core::{Call, ToolError};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::change::Change;
use crate::Result;

const VERSION: u64 = 1;

/// One caller's writes to one workspace.
#[derive(Clone)]
pub(crate) struct UndoLog {
    journal: Journal,
    caller: String,
    scope: Scope,
}

/// The changes of one step. It has none once the step is known to have failed.
#[derive(Serialize, Deserialize)]
struct Entry {
    version: u64,
    changes: Vec<Change>,
}

impl UndoLog {
    pub(crate) fn new(journal: &Journal, call: &Call, scope: &Scope) -> Self {
        Self { journal: journal.clone(), caller: call.caller().to_owned(), scope: scope.clone() }
    }

    /// The journal's row of the write `id`, if this caller made it in this workspace.
    pub(crate) async fn write(&self, id: &str) -> Result<Option<Record>> {
        let filter =
            Filter { id: Some(id.to_owned()), ..Filter::within(&self.caller, &self.scope) };
        Ok(self.journal.log(filter).await?.pop())
    }

    /// The changes of each step of the write `id`, in order.
    pub(crate) async fn steps(&self, id: &str) -> Result<Vec<Vec<Change>>> {
        let Self { journal, caller, scope } = self.clone();
        let id = id.to_owned();
        let read = journal.transact(Durability::Crash, move |tx| {
            let mut steps = Vec::new();
            while let Some(note) = tx.note(&caller, &scope, &key(&id, steps.len()))? {
                if note["version"].as_u64() > Some(VERSION) {
                    return Err(ToolError::invalid_state(format!(
                        "A newer Hawser recorded the write {id}."
                    )));
                }
                let entry: Entry = serde_json::from_value(note).map_err(|cause| {
                    ToolError::internal(format!("The record of the write {id} is damaged: {cause}"))
                })?;
                steps.push(entry.changes);
            }
            Ok(steps)
        });
        read.await
    }

    async fn save(&self, id: &str, step: usize, changes: Vec<Change>) -> Result<()> {
        let Self { journal, caller, scope } = self.clone();
        let key = key(id, step);
        let note = json!(Entry { version: VERSION, changes });
        journal
            .transact(Durability::Crash, move |tx| tx.save_note(&caller, &scope, &key, &note))
            .await
    }
}

fn key(id: &str, step: usize) -> String {
    format!("undo:{id}:{step}")
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Recorded {
    Nothing,
    Undoable,
    Permanent,
}

impl Recorded {
    fn of(changes: &[Change]) -> Self {
        match changes {
            [] => Self::Nothing,
            _ if changes.iter().any(Change::is_permanent) => Self::Permanent,
            _ => Self::Undoable,
        }
    }
}

/// Adds the steps of one write to the log.
pub(super) struct Recorder {
    pub(super) log: UndoLog,
    id: String,
    /// Held while an entry is saved, so that the entries' numbers have no gap.
    steps: tokio::sync::Mutex<Vec<Recorded>>,
}

impl Recorder {
    /// A recorder for the write `id`. A repeat goes on after the entries of its earlier tries.
    pub(super) async fn open(log: UndoLog, id: String, is_repeat: bool) -> Result<Self> {
        let earlier = if is_repeat { log.steps(&id).await? } else { Vec::new() };
        let steps = Vec::from_iter(earlier.iter().map(|changes| Recorded::of(changes))).into();
        Ok(Self { log, id, steps })
    }

    /// Saves the changes of a step, and gives its number unless it has none.
    pub(super) async fn record(&self, changes: Vec<Change>) -> Result<Option<usize>> {
        if changes.is_empty() {
            return Ok(None);
        }
        let mut steps = self.steps.lock().await;
        let number = steps.len();
        let recorded = Recorded::of(&changes);
        self.log.save(&self.id, number, changes).await?;
        steps.push(recorded);
        Ok(Some(number))
    }

    /// Empties the entry of a step that did not happen.
    pub(super) async fn retract(&self, number: Option<usize>) -> Result<()> {
        let Some(number) = number else { return Ok(()) };
        self.steps.lock().await[number] = Recorded::Nothing;
        self.log.save(&self.id, number, Vec::new()).await
    }

    /// The last line of the write's result, or nothing if it cannot be undone.
    pub(super) async fn undo_line(&self) -> String {
        let steps = self.steps.lock().await;
        let can_undo = steps.contains(&Recorded::Undoable) && !steps.contains(&Recorded::Permanent);
        if can_undo { format!("\nUndo: {}", self.id) } else { String::new() }
    }
}
