//! A write that a tool has checked and means to send.

use hawser_core::guard::Deal;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::stored::StoredWrite;
use crate::approval::Approved;
use crate::model::write::Write;

/// A write to send, and what the guard must know of it.
pub(crate) struct Plan {
    pub(super) stored: StoredWrite,
    pub(super) deal: Option<Deal>,
    pub(super) approved: Option<Approved>,
    pub(super) expires_at: Option<Timestamp>,
}

impl Plan {
    pub(crate) fn new(write: Write) -> Self {
        Self {
            stored: StoredWrite { write, context: Value::Null },
            deal: None,
            approved: None,
            expires_at: None,
        }
    }

    /// Sets what is needed to make a result of the reply. The journal stores it, so its form must
    /// stay readable.
    pub(crate) fn context(mut self, context: impl Serialize) -> Self {
        self.stored.context = json!(context);
        self
    }

    /// Makes the write a deal, which must fit the limits and be approved.
    pub(crate) fn deal(self, deal: Deal) -> Self {
        Self { deal: Some(deal), ..self }
    }

    /// Has `build_fund` take this for approved, unless the venue refuses the write.
    pub(crate) fn approves(self, approved: Approved) -> Self {
        Self { approved: Some(approved), ..self }
    }

    /// Refuses the write if its approval takes until `expiry`.
    pub(crate) fn expires_at(self, expiry: Option<Timestamp>) -> Self {
        Self { expires_at: self.expires_at.into_iter().chain(expiry).min(), ..self }
    }
}

/// What a tool's checks came to.
pub(crate) enum Planned<T> {
    Send(Box<Plan>),
    /// Nothing is to be sent, and this is the result.
    Answer(T),
}

impl<T> From<Plan> for Planned<T> {
    fn from(plan: Plan) -> Self {
        Self::Send(Box::new(plan))
    }
}
