//! What has happened to a node: its latest events, which are saved, and its log, which is not.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use lightning::util::logger::{Level, Logger};
use serde::{Deserialize, Serialize};

use super::parts::lock;
use crate::Error;
use crate::records::{Change, Record, Records};

const MOST_KEPT: usize = 200;

/// Something that happened to a node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NodeEvent {
    /// Its place among all the node's events, from 0.
    pub number: u64,
    /// When, in Unix seconds.
    pub time: u64,
    /// The node's block height then.
    pub height: u32,
    /// Its kind, such as `channel_closed` or `payment_forwarded`.
    pub kind: String,
    /// What happened, in words.
    pub text: String,
}

#[derive(Default)]
pub(crate) struct History {
    pub(crate) events: VecDeque<NodeEvent>,
    unsaved: usize,
}

impl History {
    pub(crate) fn add(&mut self, height: u32, kind: &str, text: String) {
        let number = self.events.back().map_or(0, |last| last.number.saturating_add(1));
        let time = crate::clock::now().as_secs();
        push_bounded(&mut self.events, NodeEvent { number, time, height, kind: kind.into(), text });
        self.unsaved += 1;
    }

    /// Keys go round in a ring, so a new event overwrites the oldest.
    pub(super) fn save(&mut self, prefix: &str, changes: &mut Vec<Change>) {
        let unsaved = self.events.iter().rev().take(std::mem::take(&mut self.unsaved));
        changes.extend(unsaved.map(|event| {
            Change::json(format!("{prefix}event/{}", event.number % MOST_KEPT as u64), event)
        }));
    }

    pub(super) fn restore(prefix: &str, records: &Records) -> Result<Self, Error> {
        let prefix = format!("{prefix}event/");
        let events = Record::under(records, &prefix).map(|(_, record)| record.json());
        let mut events: Vec<NodeEvent> = events.collect::<Result<_, _>>()?;
        events.sort_by_key(|event| event.number);
        Ok(Self { events: events.into(), unsaved: 0 })
    }
}

/// Keeps LDK's last lines, and passes all to `tracing`, quietly: it calls ordinary events errors.
pub(crate) struct Log {
    name: String,
    lines: Mutex<VecDeque<String>>,
}

impl Log {
    pub(crate) fn named(name: &str) -> Arc<Self> {
        Arc::new(Self { name: name.to_owned(), lines: Mutex::default() })
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        lock(&self.lines).iter().cloned().collect()
    }
}

impl Logger for Log {
    fn log(&self, record: lightning::util::logger::Record<'_>) {
        if record.level >= Level::Info {
            tracing::debug!(target: "ldk", node = self.name, "{}", record.args);
            push_bounded(&mut lock(&self.lines), format!("{} {}", record.level, record.args));
        } else {
            tracing::trace!(target: "ldk", node = self.name, "{}", record.args);
        }
    }
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() >= MOST_KEPT {
        queue.pop_front();
    }
    queue.push_back(item);
}
