//! The account on `/v1`: its description, its events and the nonces of its wallet proofs.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::Result;
use crate::api::rest::get;
use crate::model::fields::{Fields, unreadable};
use crate::model::text::sanitize;
use crate::session::TradingSession;

/// The venue's own description of the account.
pub(crate) async fn description(session: &TradingSession) -> Result<Value> {
    get(session, "/me", Value::Null).await
}

/// One page of events.
#[derive(Serialize, JsonSchema)]
pub(crate) struct EventPage {
    /// The events, with each field as the venue gives it.
    events: Vec<Event>,
    /// What to give as `after` in the next call, as the venue gives it.
    cursor: Value,
}

// Amounts are left out: an event has them in base units, and does not name the asset.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Event {
    /// Equal for an event that comes twice.
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<Value>,
    /// What happened, such as swap.funded.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    kind: Option<Value>,
    /// When it happened.
    #[serde(skip_serializing_if = "Option::is_none")]
    created_at: Option<Value>,
    /// The request it concerns.
    #[serde(skip_serializing_if = "Option::is_none")]
    rfq_id: Option<Value>,
    /// The thread it concerns.
    #[serde(skip_serializing_if = "Option::is_none")]
    thread_id: Option<Value>,
    /// The swap it concerns.
    #[serde(skip_serializing_if = "Option::is_none")]
    swap_id: Option<Value>,
    /// The status it led to.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Value>,
}

impl Event {
    fn new(source: &Value) -> Self {
        let field = |key: &str| source.get(key).cloned();
        Self {
            id: field("id"),
            kind: field("type"),
            created_at: field("createdAt"),
            rfq_id: field("rfqId"),
            thread_id: field("threadId"),
            swap_id: field("swapId"),
            status: field("status"),
        }
    }
}

pub(crate) async fn events(
    session: &TradingSession,
    after: Option<&str>,
    limit: u32,
) -> Result<EventPage> {
    let page = get(session, "/events", json!({"after": after, "limit": limit})).await?;
    Ok(EventPage {
        events: page.list("events")?.iter().map(Event::new).collect(),
        cursor: page["cursor"].clone(),
    })
}

/// A new nonce, checked so that it cannot add a line to a text that gets signed.
pub(crate) async fn nonce(session: &TradingSession, purpose: &str) -> Result<String> {
    let found = get(session, "/wallets/nonce", json!({"purpose": purpose})).await?;
    let nonce = found.optional_text("nonce").filter(|nonce| sanitize(nonce) == *nonce);
    nonce.map(str::to_owned).ok_or_else(|| unreadable("nonce"))
}
