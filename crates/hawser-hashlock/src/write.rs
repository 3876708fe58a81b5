//! The one path by which anything is changed at a venue.

use hawser_core::guard::{Attempt, Deal, Write};
use hawser_core::http::{Response, StatusCode};
use hawser_core::{ErrorCode, Output, ToolError};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::desk::Desk;
use crate::fields::Fields;
use crate::{Result, graphql, rest};

/// Kept out of the journal. A limit price would tell a reader how far the user would go.
const SECRETS: &[&str] = &[
    "preimage",
    "secret",
    "signed",
    "signature",
    "authorization",
    "buyerSignature",
    "limit_price",
];

/// A write as it goes out. The journal stores it, for whoever must find out what became of it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Wire {
    /// A GraphQL operation, or a method and a path.
    pub(crate) target: String,
    pub(crate) body: Value,
    /// What is needed to read the reply, or to find the write without one.
    pub(crate) context: Value,
}

/// What a tool means to do, after its checks.
#[derive(Default)]
pub(crate) struct Plan {
    wire: Wire,
    deal: Option<Deal>,
    approves: Option<(String, Value)>,
    is_secret: bool,
    until: Option<Timestamp>,
    /// The result, where nothing is to be sent.
    answer: Option<Value>,
}

impl Plan {
    pub(crate) fn send(target: impl Into<String>, body: Value) -> Self {
        Self {
            wire: Wire { target: target.into(), body: body.present(), context: Value::Null },
            ..Self::default()
        }
    }

    pub(crate) fn answer(answer: Value) -> Self {
        Self { answer: Some(answer), ..Self::default() }
    }

    pub(crate) fn context(mut self, context: Value) -> Self {
        self.wire.context = context;
        self
    }

    pub(crate) fn deal(self, deal: Deal) -> Self {
        Self { deal: Some(deal), ..self }
    }

    /// Adds `item` to the list under `key` once the deal is approved, and before it is sent.
    pub(crate) fn approves(self, key: String, item: Value) -> Self {
        Self { approves: Some((key, item)), ..self }
    }

    /// Holds the write back if an approval takes until `expiry`.
    pub(crate) fn until(self, expiry: Option<Timestamp>) -> Self {
        Self { until: self.until.into_iter().chain(expiry).min(), ..self }
    }

    /// Keeps the body out of the journal.
    pub(crate) fn secret(self) -> Self {
        Self { is_secret: true, ..self }
    }
}

/// A write that happened.
pub(crate) struct Sent {
    pub(crate) reply: Value,
    pub(crate) context: Value,
    pub(crate) attempt: Attempt,
}

pub(crate) enum Kind {
    Plain,
    /// Calls of equal meaning are the same call, however they are spelled.
    Meaning(Value),
    /// It gets funds back, so no failed lookup may stop it.
    Recovery,
}

/// The conclusion of a write whose reply is its result.
pub(crate) async fn reply(sent: Sent) -> Result<Value> {
    Ok(sent.reply)
}

impl Desk {
    /// Plans a write, sends it through the guard and concludes from the reply. A repeat is
    /// answered without planning, since the first call may have changed what the checks see.
    pub(crate) async fn write<Concluded: Future<Output = Result<Value>>>(
        &self,
        kind: Kind,
        plan: impl Future<Output = Result<Plan>>,
        conclude: impl FnOnce(Sent) -> Concluded,
    ) -> Result<Value> {
        let scope = match (self.scope().await, &kind) {
            (Err(_), Kind::Recovery) => self.scope_of(None),
            (scope, _) => scope,
        };
        let mut write = Write::from(scope?).hiding(SECRETS);
        if let Kind::Meaning(meaning) = kind {
            write = write.meaning(meaning);
        }
        let output = self.guard.write(&self.call, write, |attempt| async move {
            let wire = match attempt.earlier().map(serde_json::from_value::<Wire>) {
                Some(Ok(wire)) => wire,
                // A secret body is not stored, but the same arguments give it again.
                Some(Err(_)) => plan.await?.wire,
                None => {
                    let plan = plan.await?;
                    if let Some(answer) = plan.answer {
                        return Ok(output(answer));
                    }
                    self.record(&attempt, plan).await?
                }
            };
            let reply = match self.is_graphql() {
                true => graphql::mutate(self, &attempt, &wire).await?,
                false => rest::write(self, &attempt, &wire).await?,
            };
            // From here on the write has happened, and no error may say otherwise.
            let concluded = conclude(Sent { reply, context: wire.context, attempt }).await;
            concluded
                .map(output)
                .map_err(|error| unknown(format!("Hashlock took the call, but: {error}")))
        });
        Ok(output.await?.structured().unwrap_or_default().into())
    }

    async fn record(&self, attempt: &Attempt, plan: Plan) -> Result<Wire> {
        let memo = if plan.is_secret { Value::Null } else { json!(plan.wire) };
        match plan.deal {
            Some(deal) => self.commit(attempt, deal, memo).await?,
            None => attempt.sending(memo).await?,
        }
        if let Some(expiry) = plan.until
            && self.now().await? >= expiry
        {
            return Err(ToolError::new(
                ErrorCode::RfqExpired,
                "The offer expired before the deal was approved. Nothing was sent.",
            ));
        }
        if let Some((key, item)) = plan.approves {
            self.add_note(key, item).await?;
        }
        Ok(plan.wire)
    }

    /// Deals that have lapsed are looked for only when the day's limit is in the way.
    pub(crate) async fn commit(&self, attempt: &Attempt, deal: Deal, memo: Value) -> Result<()> {
        match attempt.committing(deal.clone(), memo.clone()).await {
            Err(error)
                if error.code == ErrorCode::LimitExceeded
                    && error.details.contains_key("per_day") => {}
            outcome => return outcome,
        }
        let scope = self.scope().await?;
        let held = self.guard.held(&self.call, &scope).await?;
        let requests: std::collections::BTreeSet<_> =
            held.into_iter().filter_map(|record| record.hold?.deal).collect();
        for request in requests {
            self.release_if_lapsed(&request).await?;
        }
        attempt.committing(deal, memo).await
    }

    pub(crate) async fn release_if_lapsed(&self, request: &str) -> Result<()> {
        if !self.settings.limits.is_empty() && self.has_lapsed(request).await.unwrap_or(false) {
            self.guard.release(&self.call, &self.scope().await?, request).await?;
        }
        Ok(())
    }
}

pub(crate) fn output(value: Value) -> Output {
    match value {
        Value::Object(object) => Output::Json(object),
        Value::Array(items) => Output::List { key: "htlcs".to_owned(), items },
        other => Output::Json([("result".to_owned(), other)].into_iter().collect()),
    }
}

pub(crate) fn unknown(cause: impl std::fmt::Display) -> ToolError {
    ToolError::new(ErrorCode::OutcomeUnknown, format!("{cause} The call may have taken effect."))
        .hint("Make the same call again, with the same client_request_id if it had one: for a deal, Hawser then finds out what happened and places no second order. A cancellation or the record of a transaction may also be repeated under a new id.")
}

/// Marks a reply that was read back rather than received.
pub(crate) fn recovered(reply: Value) -> Value {
    reply.with(json!({"recovered": true}))
}

/// A backend's own words: cut short, and without anything long enough to be a secret.
pub(crate) fn quoted(message: &str) -> String {
    let words = message.split_inclusive(|c: char| !c.is_ascii_alphanumeric());
    let safe = words.map(|word| if word.len() >= 64 { "(hidden) " } else { word });
    safe.flat_map(str::chars).filter(|c| !c.is_control()).take(400).collect()
}

/// The error that a status means by itself.
pub(crate) fn status_error(response: &Response, message: Option<&str>) -> ToolError {
    let status = response.status;
    let (code, usual) = match status.as_u16() {
        300..=399 => (
            ErrorCode::UpstreamRpcError,
            "a redirect, which Hawser never follows with a credential. Check the configured address",
        ),
        401 | 403 => (ErrorCode::Unauthorized, "the credential was refused"),
        429 => (ErrorCode::RateLimited, "too many requests"),
        400 | 422 if message.is_some() => (ErrorCode::ValidationError, ""),
        404 if message.is_some() => (ErrorCode::TradeNotFound, ""),
        409 if message.is_some() => (ErrorCode::InvalidState, ""),
        _ => (
            ErrorCode::UpstreamRpcError,
            "not an answer of its API. A proxy, an outage or a wrong address may be the cause",
        ),
    };
    let words = message.map_or(usual.to_owned(), quoted);
    let mut error = ToolError::new(
        code,
        format!("Hashlock answered {status}: {}.", words.trim_end_matches('.')),
    )
    .detail("status", status.as_u16());
    error.is_retryable &= !status.is_redirection();
    match response.retry_after() {
        Some(pause) => error.detail("retry_after_seconds", pause.as_secs()),
        None => error,
    }
}

/// Whether the status proves that a write was turned away.
pub(crate) fn is_refusal(status: StatusCode) -> bool {
    matches!(status.as_u16(), 301 | 307 | 308 | 400..=407 | 409..=431)
}

/// Whether the object was made about when a write was sent, allowing for a skewed clock.
pub(crate) fn is_from_then(object: &Value, sent_at: Timestamp) -> bool {
    object
        .time("createdAt")
        .is_some_and(|made| (-30..=600).contains(&made.duration_since(sent_at).as_secs()))
}

pub(crate) fn only<T>(candidates: impl IntoIterator<Item = T>) -> Option<T> {
    let mut candidates = candidates.into_iter();
    candidates.next().filter(|_| candidates.next().is_none())
}
