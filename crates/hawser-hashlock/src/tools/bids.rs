//! Waits for the bids on a request, and says how it stands.

use std::time::Duration;

use hawser_core::{Amount, ToolError};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::Instant;

use crate::api::rest;
use crate::model::deal::{Side, Terms};
use crate::model::market::{Bid, Book, Rfq};
use crate::model::quote::LiveQuote;
use crate::model::thread::Party;
use crate::session::TradingSession;
use crate::{Result, venue};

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

impl Bids {
    /// Stands for the bids of a request that is open and could not be read.
    pub(super) fn unread(id: &str, error: &ToolError) -> Self {
        Self {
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
        }
    }

    /// Changes the advice if the best bid is worse than `limit` for a user on `side`.
    pub(super) fn compare_with_limit(&mut self, side: Side, limit: &Amount) {
        if self.best_bid.as_ref().is_some_and(|bid| side.is_worse(&bid.price, limit)) {
            self.next = "The best bid is outside the user's limit_price. Look again with \
                         swap_status, or ask the user. Do not move the limit yourself."
                .to_owned();
        }
    }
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
    pub(super) bids: Bids,
    /// ACTIVE or QUOTES_RECEIVED while the request is open, and otherwise how it closed.
    rfq_status: String,
}

/// Polls until there is a bid, the request closes or the time is up.
pub(super) async fn wait_for_bid(
    session: &TradingSession,
    id: &str,
    seconds: f64,
) -> Result<RequestStatus> {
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
