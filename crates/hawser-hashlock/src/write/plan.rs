//! A write that a tool has checked and means to send.

use hawser_core::guard::Deal;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use crate::api::WriteRequest;
use crate::model::deal::Terms;
use crate::model::fields::without_nulls;

/// A request to send, and what the guard must know of it.
pub(crate) struct Plan {
    pub(super) request: WriteRequest,
    pub(super) deal: Option<Deal>,
    pub(super) approval_note: Option<ApprovalNote>,
    pub(super) has_secret_body: bool,
    pub(super) expires_at: Option<Timestamp>,
}

/// An item for the list in the note under `key`, from which `build_fund` learns what was approved.
pub(super) struct ApprovalNote {
    pub(super) key: String,
    pub(super) item: Value,
}

impl Plan {
    /// A plan to send `body`, without its null fields, to a GraphQL operation or a REST route.
    pub(crate) fn new(target: impl Into<String>, body: Value) -> Self {
        let body = without_nulls(body);
        Self {
            request: WriteRequest { target: target.into(), body, context: Value::Null },
            deal: None,
            approval_note: None,
            has_secret_body: false,
            expires_at: None,
        }
    }

    /// Sets what is needed to make a result of the reply. The journal stores it, so its form must
    /// stay readable.
    pub(crate) fn context(mut self, context: impl Serialize) -> Self {
        self.request.context = json!(context);
        self
    }

    /// Makes the write a deal, which must fit the limits and be approved.
    pub(crate) fn deal(self, deal: Deal) -> Self {
        Self { deal: Some(deal), ..self }
    }

    /// Adds `item` to the list under `key` once the deal is approved, and before it is sent.
    pub(crate) fn note_when_approved(self, key: String, item: impl Serialize) -> Self {
        Self { approval_note: Some(ApprovalNote { key, item: json!(item) }), ..self }
    }

    /// Notes, once the deal is approved, that `terms` were approved for the request `rfq`.
    pub(crate) fn note_approved_terms(self, rfq: &str, terms: &Terms) -> Self {
        self.note_when_approved(format!("approved:{rfq}"), terms)
    }

    /// Refuses the write if its approval takes until `expiry`.
    pub(crate) fn expires_at(self, expiry: Option<Timestamp>) -> Self {
        Self { expires_at: self.expires_at.into_iter().chain(expiry).min(), ..self }
    }

    /// Keeps the body out of the journal.
    pub(crate) fn secret_body(self) -> Self {
        Self { has_secret_body: true, ..self }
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
