//! A funding that Hawser has prepared or been told of, which the venue may not show yet.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::text::{format_time, sanitize};

/// How long a reported transaction counts as pending. `/v1` waits as long for it to show on chain.
const REPORT_LIFETIME: SignedDuration = SignedDuration::from_mins(30);

/// The latest funding that was built or reported here. Stored in the journal's notes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Funding {
    pub(crate) at: Timestamp,
    /// `None` if it was only prepared.
    pub(crate) transaction: Option<String>,
}

impl Funding {
    /// Whether a transaction was reported so recently that it may still confirm.
    pub(crate) fn is_pending(&self, now: Timestamp) -> bool {
        self.transaction.is_some() && now.duration_since(self.at) < REPORT_LIFETIME
    }

    /// The sentence that warns against funding a second time.
    pub(crate) fn warning(&self) -> String {
        let at = format_time(self.at);
        match &self.transaction {
            Some(id) => format!(
                "Transaction {} was reported at {at}, and Hashlock has not seen it. Unless the \
                 wallet shows that it failed, do not fund again.",
                sanitize(id)
            ),
            None => format!(
                "A funding was prepared at {at}. If the wallet sent it, do not fund again: record \
                 it with create_htlc."
            ),
        }
    }
}
