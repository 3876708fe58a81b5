//! The taker's short way: ask for bids, look at them or cancel, under one handle.

use std::time::Duration;

use hawser_core::{About, Amount, Effect, ErrorCode, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::contexts::Repeatable;
use super::request::{self, Order};
use super::results::SwapView;
use crate::api::rest;
use crate::model::deal::Terms;
use crate::model::fields::{Fields, unreadable};
use crate::model::market::{Bid, Book, Rfq};
use crate::model::quote::LiveQuote;
use crate::model::thread::Party;
use crate::model::write::{NewRequest, Write};
use crate::session::TradingSession;
use crate::write::{Plan, Recorded, Sent, WriteKind};
use crate::{Result, VenueKind, venue};

const POLL_INTERVAL: Duration = Duration::from_millis(2500);
const MAX_WAIT_SECONDS: f64 = 25.0;

#[derive(Serialize, JsonSchema)]
pub(super) struct Bids {
    /// The request's id.
    swap_handle: String,
    /// QUOTED if there is a bid to accept. A closed request is CLOSED, but on GraphQL stays OPEN.
    status: BidStatus,
    /// The best bid that can be accepted as it stands.
    best_bid: Option<BidView>,
    /// How many quotes the request has, whether they fit or not.
    bids_seen: usize,
    /// Whether the request is open.
    still_open: bool,
    /// What to do next.
    next: String,
    #[serde(flatten)]
    deal: Option<DealView>,
}

/// What `/v1` and the paper market show of a request besides its bids.
#[derive(Serialize, JsonSchema)]
struct DealView {
    /// What the user would give at the best bid, such as "2 ETH on ethereum".
    give: String,
    /// What the user would get. The quote token has no amount until there is a bid.
    get: String,
    /// What the fees would be.
    fee: String,
    /// The user's own quote, on someone else's request.
    #[serde(skip_serializing_if = "Option::is_none")]
    my_quote: Option<LiveQuote>,
    /// The swap that the request became.
    #[serde(skip_serializing_if = "Option::is_none")]
    trade_id: Option<String>,
}

impl DealView {
    async fn read(
        session: &TradingSession,
        rfq: &Rfq,
        book: &Book,
        best: Option<&Bid>,
    ) -> Result<Self> {
        let own = book.threads.iter().find(|thread| thread.user == Party::Maker);
        let agreed = book.threads.iter().find(|thread| thread.is_agreed);
        let total = agreed
            .and_then(|thread| thread.total.as_ref())
            .or_else(|| own?.maker_total())
            .or(best.map(|bid| &bid.total));
        let is_taker = own.is_none() && is_own_request(session, rfq).await?;
        let terms = match total {
            Some(total) => rfq.terms(&rfq.size, total, is_taker),
            None => Terms::new(rfq.side, rfq.base.clone(), rfq.quote.clone(), is_taker),
        };
        let swap = match agreed {
            Some(thread) => venue::rest::thread(session, &thread.id).await?.state.swap,
            None => None,
        };
        Ok(Self {
            give: terms.give.to_string(),
            get: terms.get.to_string(),
            fee: terms.describe_fee(session.venue()),
            my_quote: own.and_then(|thread| LiveQuote::new(rfq, thread)),
            trade_id: swap.map(|swap| swap.id),
        })
    }
}

/// Whether the user opened the request. One that names no owner is taken for the user's.
async fn is_own_request(session: &TradingSession, rfq: &Rfq) -> Result<bool> {
    let me = rest::user_id(session).await?;
    Ok(rfq.owner.as_ref().is_none_or(|owner| *owner == me))
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum BidStatus {
    Open,
    Quoted,
    Closed,
}

#[derive(Serialize, JsonSchema)]
struct BidView {
    /// What swap_execute takes: a quote's id, or on /v1 a thread's.
    quote_id: String,
    /// Quote tokens for one base token.
    price: Amount,
    /// How much of the base token.
    amount: Amount,
    /// When the bid ends, if it does.
    expires_at: Option<String>,
    /// Whether the maker is bound. If not, accepting the bid binds the user alone, until the maker
    /// accepts too. Such a bid is best only when there is no other.
    is_firm: bool,
}

impl BidView {
    fn new(bid: &Bid) -> Self {
        Self {
            quote_id: bid.id.clone(),
            price: bid.price.clone(),
            amount: bid.size.clone(),
            is_firm: bid.is_firm,
            expires_at: bid
                .expiry_text
                .clone()
                .or_else(|| bid.expires_at.map(|end| end.to_string())),
        }
    }
}

/// A request's best bid and its status.
#[derive(Serialize, JsonSchema)]
pub(super) struct RequestStatus {
    #[serde(flatten)]
    bids: Bids,
    /// ACTIVE or QUOTES_RECEIVED while the request is open, and otherwise how it closed.
    rfq_status: String,
}

/// Polls until there is a bid, the request closes or the time is up.
async fn wait_for_bid(session: &TradingSession, id: &str, seconds: f64) -> Result<RequestStatus> {
    let deadline = Instant::now() + Duration::from_secs_f64(seconds.clamp(0.0, MAX_WAIT_SECONDS));
    loop {
        let rfq = venue::rfq(session, id).await?;
        let book = venue::book(session, &rfq).await?;
        let now = session.now().await?;
        let is_open = rfq.is_open(now);
        // A maker is shown its own thread alone, which is no bid for it to accept.
        let own = book.threads.iter().find(|thread| thread.user == Party::Maker);
        let best = book.bids.first().filter(|_| is_open && own.is_none());
        if is_open && best.is_none() && own.is_none() && Instant::now() < deadline {
            let next_poll = deadline.min(Instant::now() + POLL_INTERVAL);
            tokio::select! {
                () = tokio::time::sleep_until(next_poll) => continue,
                () = session.call.cancelled() => {}
            }
        }
        let deal = match session.is_graphql() {
            true => None,
            false => Some(DealView::read(session, &rfq, &book, best).await?),
        };
        let next = match (is_open, best) {
            _ if deal.as_ref().is_some_and(|deal| deal.trade_id.is_some()) => {
                "The request became a swap. swap_status with its trade_id says what to do next."
            }
            (true, None) if own.is_some() => {
                "This is someone else's request, and my_quote is the user's own quote on it."
            }
            (true, _) if book.bids.iter().any(Bid::awaits_maker) => {
                "The user has accepted a bid and is bound. Its maker has yet to accept, and need \
                 not. Watch list_swaps, or withdraw with swap_cancel."
            }
            (true, Some(bid)) if !bid.is_firm => {
                "The only bids do not bind their makers yet. Look again with swap_status."
            }
            (true, Some(_)) => "Show the user the bid. swap_execute accepts it.",
            (true, None) => {
                "No bid fits yet. Look again with swap_status, or withdraw with swap_cancel."
            }
            (false, _) => {
                "The request is closed. If a bid was accepted, list_swaps says what to do next."
            }
        };
        let bids = Bids {
            swap_handle: id.to_owned(),
            status: match best {
                Some(_) => BidStatus::Quoted,
                None if is_open || session.is_graphql() => BidStatus::Open,
                None => BidStatus::Closed,
            },
            best_bid: best.map(BidView::new),
            bids_seen: book.seen,
            still_open: is_open,
            next: next.to_owned(),
            deal,
        };
        return Ok(RequestStatus { bids, rfq_status: rfq.status_at(now).to_string() });
    }
}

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
    /// Hide the requester from the bidders. Default true, but under an API key every request is
    /// public.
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
    /// "public" on /v1, where no request is private.
    #[serde(skip_serializing_if = "Option::is_none")]
    visibility: Option<&'static str>,
}

pub(super) async fn swap_quote(
    Repeatable(session): Repeatable,
    mut input: SwapQuote,
) -> Result<Quoted> {
    input.order.expires_in.get_or_insert(NewRequest::DEFAULT_SECONDS);
    let is_v1 = session.venue() == VenueKind::V1;
    let opened =
        request::open(&session, &input.order, Some(input.private.unwrap_or(!is_v1))).await?;
    let id = opened.id().ok_or_else(|| unreadable("id"))?;
    // The request is open by now, so whatever fails, the result carries its handle.
    let mut bids = match wait_for_bid(&session, id, input.max_wait_seconds.unwrap_or(20.0)).await {
        Ok(status) => status.bids,
        Err(error) => Bids {
            swap_handle: id.to_owned(),
            status: BidStatus::Open,
            best_bid: None,
            bids_seen: 0,
            still_open: true,
            deal: None,
            next: format!(
                "The request is open, but its bids could not be read: {error} Use swap_status; do \
                 not open it again."
            ),
        },
    };
    if let Some((bid, limit)) = bids.best_bid.as_ref().zip(input.limit_price.as_ref())
        && input.order.side.is_worse(&bid.price, limit)
    {
        bids.next = "The best bid is outside the user's limit_price. Look again with swap_status, \
                     or ask the user. Do not move the limit yourself."
            .to_owned();
    }
    Ok(Quoted { bids, limit_price: input.limit_price, visibility: is_v1.then_some("public") })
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
        let status = reply.body.get("rfq").unwrap_or(&reply.body).text("status")?.to_uppercase();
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
