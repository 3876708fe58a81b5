//! The requests on which the user has quoted. `/v1` has no list of them, so Hawser keeps one.
//!
//! The log is a series of journal notes of a fixed length, so that an entry costs the same however
//! many came before, and a reader can stop where all older ones have expired.

use hawser_core::journal::Durability;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{TradingSession, WriteSession};
use crate::Result;
use crate::model::deal::Side;
use crate::model::market::Rfq;
use crate::model::write::NewRequest;

const LATEST_KEY: &str = "quote-log";
const ENTRIES_PER_NOTE: usize = 50;

/// A request on which a quote was about to be sent. Only the venue knows whether one stands.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct QuotedRequest {
    /// Counts up from 0 through the whole log.
    pub(crate) number: usize,
    pub(crate) rfq_id: String,
    pub(crate) expires_at: Timestamp,
    /// Whether the request is missing from the list of open ones even while it is open.
    pub(crate) is_private: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct LogNote {
    /// How many full notes come before this one.
    index: usize,
    entries: Vec<QuotedRequest>,
    /// The latest expiry in this note and in all before it.
    last_expiry: Timestamp,
}

fn full_note_key(index: usize) -> String {
    format!("{LATEST_KEY}:{index}")
}

fn side_key(rfq: &str) -> String {
    format!("taker-side:{rfq}")
}

impl WriteSession {
    /// Adds `rfq` to the log. This comes before the quote is sent, so that one whose reply is lost
    /// is listed too.
    pub(crate) async fn log_quote(&self, rfq: &Rfq) -> Result<()> {
        let longest = SignedDuration::from_secs(NewRequest::MAX_SECONDS.into());
        let now = self.now().await?;
        let expires_at = rfq.expires_at.unwrap_or(now.checked_add(longest).unwrap_or(now));
        let mut entry = QuotedRequest {
            number: 0,
            rfq_id: rfq.id.clone(),
            expires_at,
            is_private: rfq.is_private,
        };
        let side = rfq.side;
        let logged = self.with_notes(Durability::Crash, move |notes| {
            let mut note: LogNote = notes.read(LATEST_KEY)?.unwrap_or_default();
            if note.entries.len() >= ENTRIES_PER_NOTE {
                notes.save(&full_note_key(note.index), &note)?;
                note.index += 1;
                note.entries.clear();
            }
            notes.save(&side_key(&entry.rfq_id), &side)?;
            entry.number = note.index * ENTRIES_PER_NOTE + note.entries.len();
            note.last_expiry = note.last_expiry.max(entry.expires_at);
            note.entries.push(entry);
            notes.save(LATEST_KEY, &note)
        });
        logged.await
    }
}

impl TradingSession {
    /// The unexpired requests among about the last `depth` entries, newest first, each once.
    pub(crate) async fn quoted_requests(&self, depth: usize) -> Result<Vec<QuotedRequest>> {
        let mut next = self.note::<LogNote>(LATEST_KEY).await?;
        if next.is_none() {
            return Ok(Vec::new());
        }
        let now = self.now().await?;
        let mut entries = Vec::new();
        while let Some(note) = next.filter(|note| now < note.last_expiry) {
            entries.extend(note.entries.into_iter().rev());
            next = match note.index.checked_sub(1).filter(|_| entries.len() < depth) {
                Some(index) => self.note(&full_note_key(index)).await?,
                None => None,
            };
        }
        let mut seen = std::collections::HashSet::new();
        entries.retain(|entry| now < entry.expires_at && seen.insert(entry.rfq_id.clone()));
        Ok(entries)
    }

    /// The taker's side of a request on which the user has quoted.
    pub(crate) async fn quoted_side(&self, rfq: &str) -> Result<Option<Side>> {
        self.note(&side_key(rfq)).await
    }
}
