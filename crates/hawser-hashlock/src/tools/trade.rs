//! The taker's short way: ask for bids, look at them or cancel, under one handle.

use hawser_core::{About, Amount, Effect, ErrorCode, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bids::{Bids, RequestStatus, wait_for_bid};
use super::contexts::Repeatable;
use super::request::{self, Order};
use super::results::SwapView;
use crate::api::rest;
use crate::model::fields::unreadable;
use crate::model::write::{NewRequest, Write};
use crate::session::TradingSession;
use crate::write::{Plan, Recorded, Sent, WriteKind};
use crate::{Result, VenueKind, venue};

#[derive(Serialize, JsonSchema)]
pub(super) struct Advice {
    /// The handle that was given.
    swap_handle: String,
    /// What to do next.
    next: String,
}

impl Advice {
    pub(super) fn new(handle: &str, next: &str) -> Self {
        Self { swap_handle: handle.to_owned(), next: next.to_owned() }
    }
}

/// The account has nothing under this handle. As upstream, this is a result and not an error.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "outcome", rename_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum UnknownHandle {
    SwapNotFound(Advice),
}

impl UnknownHandle {
    pub(super) fn new(handle: &str) -> Self {
        let next =
            "This account has no such request. Check the handle, or open one with swap_quote.";
        Self::SwapNotFound(Advice::new(handle, next))
    }
}

/// Whether the error means that the account has no such object.
pub(super) fn is_not_found(error: &ToolError) -> bool {
    error.code == ErrorCode::TradeNotFound || error.details.contains_key("forbidden")
}

pub(super) const SWAP_QUOTE: About = About {
    name: "swap_quote",
    toolset: "swap",
    effect: Effect::CommitsFunds,
    reach: Reach::NONE,
    idempotent: false,
    description: "Opens a request for quote and waits briefly for the first bid. It accepts \
                  nothing: swap_execute does. Side, chains and amount follow the rules of \
                  create_rfq. Restate the order and get the user's yes first.",
};

#[derive(Deserialize, JsonSchema)]
pub(super) struct SwapQuote {
    #[serde(flatten)]
    order: Order,
    /// The user's worst price for one base token. Never sent or stored: give it again to
    /// swap_execute.
    limit_price: Option<Amount>,
    /// Hide the requester from the bidders. Default true on GraphQL and false on paper. Under an
    /// API key every request is public.
    private: Option<bool>,
    /// How long to wait for a bid, up to 25. Default 20.
    max_wait_seconds: Option<f64>,
}

/// The request that was opened, with its best bid so far.
#[derive(Serialize, JsonSchema)]
pub(super) struct Quoted {
    #[serde(flatten)]
    bids: Bids,
    /// The limit that was given, to give again to swap_execute.
    limit_price: Option<Amount>,
    /// "public" on /v1, where no request is private, and on paper unless one was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    visibility: Option<&'static str>,
    /// A chain that may not be the one meant, or on paper what /v1 would have refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

pub(super) async fn swap_quote(
    Repeatable(session): Repeatable,
    mut input: SwapQuote,
) -> Result<Quoted> {
    input.order.expires_in.get_or_insert(NewRequest::DEFAULT_SECONDS);
    let is_blind = input.private.unwrap_or(session.is_graphql());
    // Journals have paper's requests as blind by default, and a repeat must still match them.
    let is_recorded_blind = input.private.unwrap_or(session.venue() != VenueKind::V1);
    let opened = request::open(&session, &input.order, Some(is_blind), is_recorded_blind).await?;
    let id = opened.text("id").ok_or_else(|| unreadable("id"))?;
    // The request is open by now, so whatever fails, the result carries its handle.
    let mut bids = match wait_for_bid(&session, id, input.max_wait_seconds.unwrap_or(20.0)).await {
        Ok(status) => status.bids,
        Err(error) => Bids::unread(id, &error),
    };
    if let Some(limit) = &input.limit_price {
        bids.compare_with_limit(input.order.side, limit);
    }
    let visibility = (!session.is_graphql() && !is_blind).then_some("public");
    let warning = opened.text("warning").filter(|_| !session.is_graphql()).map(str::to_owned);
    Ok(Quoted { bids, limit_price: input.limit_price, visibility, warning })
}

pub(super) const SWAP_STATUS: About = About {
    name: "swap_status",
    toolset: "swap",
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Shows the best bid on a request, waiting briefly if there is none. Given a \
                  swap's id, shows that swap and its next action.",
};

#[derive(Deserialize, JsonSchema)]
pub(super) struct SwapStatus {
    /// The request's id, from swap_quote or create_rfq, or a swap's id.
    swap_handle: Id,
    /// How long to wait for a bid, up to 25. Default 15.
    max_wait_seconds: Option<f64>,
}

/// The state of whatever the handle names.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum HandleStatus {
    Request(Box<RequestStatus>),
    Swap {
        #[serde(flatten)]
        swap: Box<SwapView>,
        /// The handle that was given.
        swap_handle: String,
    },
    Unknown(UnknownHandle),
}

pub(super) async fn swap_status(
    session: TradingSession,
    input: SwapStatus,
) -> Result<HandleStatus> {
    let handle = &input.swap_handle;
    match wait_for_bid(&session, handle, input.max_wait_seconds.unwrap_or(15.0)).await {
        Err(error) if is_not_found(&error) => {}
        status => return status.map(Box::new).map(HandleStatus::Request),
    }
    match venue::swap(&session, handle).await {
        Ok(swap) => {
            let swap = Box::new(SwapView::now(&session, swap).await?);
            Ok(HandleStatus::Swap { swap, swap_handle: handle.to_string() })
        }
        Err(error) if is_not_found(&error) || session.is_graphql() => {
            Ok(HandleStatus::Unknown(UnknownHandle::new(handle)))
        }
        Err(error) => Err(error),
    }
}

pub(super) const SWAP_CANCEL: About = About {
    name: "swap_cancel",
    toolset: "swap",
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Withdraws a request on which no bid has been accepted.",
};

#[derive(Deserialize, JsonSchema)]
pub(super) struct SwapCancel {
    /// The request's id, from swap_quote or create_rfq.
    swap_handle: Id,
}

/// What came of cancelling.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Cancellation {
    Cancelled(Recorded<Cancelled>),
    Unknown(UnknownHandle),
}

/// The request was withdrawn.
#[derive(Serialize, JsonSchema)]
pub(super) struct Cancelled {
    /// The request's id.
    swap_handle: String,
    /// The request's status at the venue, in upper case.
    status: String,
    /// What to do next.
    next: &'static str,
}

pub(super) async fn swap_cancel(
    Repeatable(session): Repeatable,
    input: SwapCancel,
) -> Result<Cancellation> {
    let session = &session;
    let handle = &input.swap_handle;
    let plan = async {
        let rfq_id = if session.is_graphql() { handle } else { rest::segment(handle)? };
        Ok(Plan::new(Write::CancelRequest { rfq_id: rfq_id.to_owned() }))
    };
    let finish = |Sent { reply, .. }| async move {
        let status = reply.request_status()?.to_string();
        // If this fails, it is tried again when a limit is next reached.
        if let Err(error) = session.release_if_lapsed(handle).await {
            tracing::warn!(%error, "a cancelled request still counts against the limits");
        }
        let next = "Nothing more is needed for this request.";
        Ok(Cancelled { swap_handle: handle.to_string(), status, next })
    };
    match session.write(WriteKind::FundsRecovery, plan, finish).await {
        Err(error) if is_not_found(&error) => Ok(Cancellation::Unknown(UnknownHandle::new(handle))),
        outcome => outcome.map(Cancellation::Cancelled),
    }
}
