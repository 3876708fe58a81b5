//! The results, and parts of results, that several tools share.
//!
//! In every result type, a field of type `Value` is the venue's, passed on unread.

use hawser_core::{Amount, JsonObject};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::Result;
use crate::model::hash::prefixed;
use crate::model::next_step::{Action, NextStep};
use crate::model::swap::{Leg, LegName, LockState, Role, Swap};
use crate::session::TradingSession;
use crate::write::Sent;

/// The venue's own object, passed on as it is. Hawser does not check its fields.
#[derive(Serialize, JsonSchema)]
pub(crate) struct VenueObject(JsonObject);

impl From<Value> for VenueObject {
    /// Anything but an object gives an empty one.
    fn from(value: Value) -> Self {
        Self(if let Value::Object(fields) = value { fields } else { JsonObject::new() })
    }
}

/// The venue's own reply, passed on as it is. Hawser does not check its fields.
#[derive(Serialize, JsonSchema)]
pub(crate) struct VenueReply {
    #[serde(flatten)]
    body: VenueObject,
    /// True if the reply was lost, and this is the matching object that Hawser found by reading.
    #[serde(skip_serializing_if = "Option::is_none")]
    recovered: Option<bool>,
}

impl VenueReply {
    /// Makes the result of a write whose reply is passed on.
    pub(super) async fn of(Sent { reply, .. }: Sent) -> Result<Self> {
        Ok(Self { body: reply.body.into(), recovered: reply.is_recovered.then_some(true) })
    }
}

/// A swap, seen from the user's side, with what it needs next.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SwapView {
    /// The swap's or trade's id.
    id: String,
    /// The request it came from, where that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    rfq_id: Option<String>,
    /// One of the statuses that list_my_trades takes, or an unknown one of the venue's.
    status: String,
    /// The user's role. Absent where Hawser cannot tell which side is the user's.
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<Role>,
    #[serde(flatten)]
    legs: Legs,
    /// SHA-256 of the secret, with 0x.
    #[serde(skip_serializing_if = "Option::is_none")]
    hashlock: Option<String>,
    /// What the user pays on top of their leg, such as "0.0016 ETH on ethereum".
    #[serde(skip_serializing_if = "Option::is_none")]
    fee: Option<String>,
    /// The swap's page, where a browser wallet can sign.
    #[serde(skip_serializing_if = "Option::is_none")]
    deal_url: Option<String>,
    /// What the user should do.
    #[serde(rename = "next_action")]
    next_action: Action,
    /// When to have done it, or for a wait when to be back. RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    deadline: Option<Timestamp>,
    /// The action and its deadline in words.
    next: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Legs {
    /// The user's side is known.
    BySide {
        /// The leg that the user funds.
        give: LegView,
        /// The leg that the user claims.
        get: LegView,
    },
    /// The user's side is not known.
    #[serde(rename_all = "camelCase")]
    ByRole {
        /// The leg that is funded first.
        initiator_leg: LegView,
        /// The leg that is funded second.
        counterparty_leg: LegView,
    },
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct LegView {
    /// The maker funds a and the taker b.
    leg: LegName,
    /// A verified token's symbol, or else its address.
    token: String,
    /// Its chain, where that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    chain: Option<String>,
    /// The agreed amount, where it can be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    amount: Option<Amount>,
    /// The state of the escrow.
    state: LockState,
    /// From when the funder can take it back. RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    timelock: Option<Timestamp>,
    /// The escrow's address.
    #[serde(skip_serializing_if = "Option::is_none")]
    contract_address: Option<String>,
    /// Who can claim it. On Bitcoin, a public key.
    #[serde(skip_serializing_if = "Option::is_none")]
    payout_address: Option<String>,
    /// On Bitcoin, where the claim pays.
    #[serde(skip_serializing_if = "Option::is_none")]
    claim_address: Option<String>,
    /// Where a refund goes.
    #[serde(skip_serializing_if = "Option::is_none")]
    refund_address: Option<String>,
    /// The transaction that funded it.
    #[serde(skip_serializing_if = "Option::is_none")]
    fund_tx: Option<String>,
    /// The transaction that claimed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    claim_tx: Option<String>,
    /// The transaction that refunded it.
    #[serde(skip_serializing_if = "Option::is_none")]
    refund_tx: Option<String>,
}

impl SwapView {
    pub(super) fn new(swap: Swap, next: NextStep) -> Self {
        let role = swap.role();
        let [mine, theirs] = [swap.mine, swap.theirs].map(LegView::from);
        Self {
            id: swap.id,
            rfq_id: swap.request,
            status: swap.status.to_string(),
            role,
            legs: match role {
                Some(_) => Legs::BySide { give: mine, get: theirs },
                None => Legs::ByRole { initiator_leg: mine, counterparty_leg: theirs },
            },
            hashlock: swap.hashlock.as_deref().map(prefixed),
            fee: swap.fee.as_ref().map(ToString::to_string),
            deal_url: swap.deal_url,
            next_action: next.action,
            deadline: next.deadline,
            next: next.advice,
        }
    }

    /// The swap with the step that is due at the venue's present time.
    pub(super) async fn now(session: &TradingSession, swap: Swap) -> Result<Self> {
        let next = swap.next_step(session.now().await?);
        Ok(Self::new(swap, next))
    }
}

impl From<Leg> for LegView {
    fn from(leg: Leg) -> Self {
        Self {
            leg: leg.name,
            token: leg.funds.token,
            chain: leg.funds.chain,
            amount: leg.funds.amount,
            state: leg.lock,
            timelock: leg.timelock,
            contract_address: leg.contract,
            payout_address: leg.payout_address,
            claim_address: leg.claim_address,
            refund_address: leg.refund_address,
            fund_tx: leg.fund_tx,
            claim_tx: leg.claim_tx,
            refund_tx: leg.refund_tx,
        }
    }
}
