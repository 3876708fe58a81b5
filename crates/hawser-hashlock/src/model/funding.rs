//! A funding that Hawser has prepared or learnt of, which the venue may not show yet.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::hash;
use super::swap::EscrowOutput;
use super::text::{format_time, sanitize};

/// How long a sent transaction counts as pending, and a reservation lasts. Both are `/v1`'s own.
const PENDING_FOR: SignedDuration = SignedDuration::from_mins(30);

/// The latest funding that was built, sent or seen. Stored in the journal's notes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Funding {
    at: Timestamp,
    /// Its id, if it was sent or reported here.
    transaction: Option<String>,
    /// Whether Hawser reserved it at the venue.
    #[serde(default)]
    is_reserved: bool,
    /// Whether the venue saw it on its way. The venue does not say when one is dropped.
    #[serde(skip)]
    is_seen: bool,
}

impl Funding {
    pub(crate) fn prepared(at: Timestamp, is_reserved: bool) -> Self {
        Self { at, transaction: None, is_reserved, is_seen: false }
    }

    pub(crate) fn sent(at: Timestamp, transaction: &str) -> Self {
        Self { transaction: Some(transaction.to_owned()), ..Self::prepared(at, false) }
    }

    pub(crate) fn seen(at: Timestamp) -> Self {
        Self { is_seen: true, ..Self::prepared(at, false) }
    }

    pub(crate) fn at(&self) -> Timestamp {
        self.at
    }

    pub(crate) fn was_sent(&self) -> bool {
        self.is_seen || self.transaction.is_some()
    }

    /// Whether it was sent so recently that it may still confirm.
    pub(crate) fn is_pending(&self, now: Timestamp) -> bool {
        self.was_sent() && now.duration_since(self.at) < PENDING_FOR
    }

    /// Whether a reservation that the venue shows at `now` is this funding's.
    pub(crate) fn holds_reservation(&self, now: Timestamp) -> bool {
        self.is_reserved && now.duration_since(self.at) <= PENDING_FOR
    }

    /// Whether it has arrived as one of an escrow's `outputs`.
    pub(crate) fn is_among(&self, outputs: &[EscrowOutput]) -> bool {
        let is_listed = |id: &str| outputs.iter().any(|output| hash::is_same(&output.txid, id));
        self.transaction.as_deref().is_some_and(is_listed)
    }

    /// The sentence that warns against funding a second time. `is_v1` tells which tool takes the
    /// id of a transaction.
    pub(crate) fn warning(&self, is_v1: bool) -> String {
        let at = format_time(self.at);
        let sent = match &self.transaction {
            Some(id) => format!("Transaction {} was sent or reported at {at}", sanitize(id)),
            None if self.is_seen => format!("A funding was seen on its way at {at}"),
            None => {
                let record = match is_v1 {
                    true => "give its id to build_fund as txHash",
                    false => "record it with create_htlc",
                };
                return format!(
                    "A funding was prepared at {at}. If the wallet sent it, do not fund again: \
                     {record}."
                );
            }
        };
        format!(
            "{sent}, and Hashlock has not recorded it. Unless the wallet shows that it failed, do \
             not fund again."
        )
    }
}
