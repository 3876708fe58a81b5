//! Accepting a bid on one of the user's requests.

use hawser_core::{About, Amount, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::contexts::Repeatable;
use super::offers::plan_action;
use super::trade::{Advice, UnknownHandle, is_not_found};
use crate::approval::{BestBid, Commitment, Comparison, Offer};
use crate::model::deal::Side;
use crate::model::market::{Bid, Book, Rfq};
use crate::model::text::sanitize;
use crate::model::thread::{Party, ThreadAction};
use crate::model::write::Write;
use crate::model::{hash, money};
use crate::session::WriteSession;
use crate::write::{Plan, Planned, Recorded, Sent, WriteKind};
use crate::{Result, venue};

pub(super) const SWAP_EXECUTE: About = About {
    name: "swap_execute",
    toolset: "swap",
    effect: Effect::CommitsFunds,
    reach: Reach::NONE,
    idempotent: false,
    description: "Accepts a bid, which cannot be undone. Give exactly one of limit_price and \
                  quote_id. Only an unexpired bid for exactly the requested size is accepted.",
};

#[derive(Deserialize, JsonSchema)]
pub(super) struct SwapExecute {
    /// The request's id, from swap_quote or create_rfq.
    swap_handle: Id,
    /// Take the best bid if it is no worse than this, for one base token: a floor when selling, a
    /// ceiling when buying.
    limit_price: Option<String>,
    /// Take this very bid.
    quote_id: Option<Id>,
    /// Under an API key, for an initiator who keeps their own secret. Leave it out and Hawser draws
    /// one.
    hashlock: Option<Id>,
    /// True if the user means a quote_id that is over 10% worse than the best bid.
    allow_worse_price: Option<bool>,
}

/// The deal, or why no bid was accepted.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Execution {
    Accepted(Box<Accepted>),
    Refused(Refusal),
    Unknown(UnknownHandle),
}

/// A bid was accepted.
#[derive(Serialize, JsonSchema)]
pub(super) struct Accepted {
    /// The id of the swap or trade. Null if the venue has yet to make it.
    trade_id: Option<String>,
    /// The request's id.
    rfq_id: String,
    /// Quote tokens for one base token.
    accepted_price: Amount,
    /// How much of the base token.
    accepted_amount: Amount,
    /// On GraphQL the quote's status. Elsewhere ACCEPTED, or PENDING while there is no swap.
    status: String,
    /// What to do next.
    next: &'static str,
    /// The swap's page, as the venue gives it.
    #[serde(rename = "dealUrl", skip_serializing_if = "Option::is_none")]
    deal_url: Option<String>,
    /// The swap's hashlock, as the venue gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    hashlock: Option<String>,
    /// True if the reply was lost, and Hawser found the trade by reading.
    #[serde(skip_serializing_if = "Option::is_none")]
    recovered: Option<bool>,
}

/// Nothing was sent. As upstream, this is a result and not an error.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "outcome", rename_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum Refusal {
    /// The request is closed.
    SwapNotOpen {
        #[serde(flatten)]
        advice: Advice,
        /// How it closed.
        rfq_status: String,
    },
    /// Both limit_price and quote_id were given.
    InvalidExecutionParams(Advice),
    /// Neither limit_price nor quote_id was given.
    ConfirmationRequired(Advice),
    /// The bid is gone, has expired or is for another size.
    QuoteNotAvailable {
        #[serde(flatten)]
        advice: Advice,
        /// The id that was given.
        quote_id: String,
    },
    /// The limit is not a plain decimal above zero.
    InvalidLimitPrice {
        #[serde(flatten)]
        advice: Advice,
        /// The limit that was given.
        limit_price: String,
    },
    /// No bid is within the limit.
    NoAcceptableFill {
        #[serde(flatten)]
        advice: Advice,
        /// The price of the best bid, if there is one.
        best_price: Option<Amount>,
        /// The limit that was given.
        limit_price: String,
        /// The user's side.
        side: Side,
        /// How many quotes the request has, whether they fit or not.
        bids_seen: usize,
    },
}

/// The bid that a write accepts. The journal stores it as the write's context.
#[derive(Serialize, Deserialize)]
struct ChosenBid {
    rfq_id: String,
    price: Amount,
    amount: Amount,
    /// Who opened the request, which is the user.
    owner: Option<String>,
}

pub(super) async fn swap_execute(
    Repeatable(session): Repeatable,
    input: SwapExecute,
) -> Result<Recorded<Execution>> {
    let plan = plan_execution(&session, &input);
    session.write(WriteKind::Ordinary, plan, |sent| finish_execution(&session, sent)).await
}

async fn plan_execution(session: &WriteSession, input: &SwapExecute) -> Result<Planned<Execution>> {
    let handle = &input.swap_handle;
    let hashlock = hash::parse_optional("hashlock", input.hashlock.as_deref())?;
    if hashlock.is_some() && session.is_graphql() {
        return Err(ToolError::validation(
            "On the GraphQL API the hashlock is given at funding, to create_htlc.",
        ));
    }
    let unknown = || Ok(Planned::Answer(Execution::Unknown(UnknownHandle::new(handle))));
    let refuse = |refusal| Ok(Planned::Answer(Execution::Refused(refusal)));
    let rfq = match venue::rfq(session, handle).await {
        Err(error) if is_not_found(&error) => return unknown(),
        rfq => rfq?,
    };
    let now = session.now().await?;
    if !rfq.is_open(now) {
        let next = "The request is closed. list_swaps shows whether it became a swap.";
        let rfq_status = rfq.status_at(now).to_string();
        return refuse(Refusal::SwapNotOpen { advice: Advice::new(handle, next), rfq_status });
    }
    let book = venue::book(session, &rfq).await?;
    // A maker is shown its own thread, and its limit would be read the wrong way round.
    if book.bids.iter().filter_map(|bid| bid.thread.as_ref()).any(|it| it.user == Party::Maker) {
        return unknown();
    }
    let bid = match choose_bid(&rfq, &book, input) {
        Ok(bid) => bid,
        Err(refusal) => return refuse(*refusal),
    };
    let comparison = Comparison {
        best_bid: BestBid::in_book(&book),
        allows_worse_price: input.allow_worse_price == Some(true),
    };
    let plan = match &bid.thread {
        None => plan_accept_quote(session, &rfq, bid, comparison).await?,
        Some(thread) => {
            let action = match thread.maker_counter() {
                Some(_) => ThreadAction::AcceptProposal,
                None => ThreadAction::AcceptTerms,
            };
            plan_action(session, &rfq, thread, action, &bid.total, hashlock, comparison).await?
        }
    };
    let chosen = ChosenBid {
        rfq_id: rfq.id,
        price: bid.price.clone(),
        amount: bid.size.clone(),
        owner: rfq.owner,
    };
    Ok(plan.context(chosen).into())
}

async fn plan_accept_quote(
    session: &WriteSession,
    rfq: &Rfq,
    bid: &Bid,
    comparison: Comparison,
) -> Result<Plan> {
    let action = format!("Accept quote {}. This cannot be undone.", sanitize(&bid.id));
    let offer = Offer {
        size: &bid.size,
        commitment: Commitment::Agreement,
        comparison,
        details: json!(bid.id),
        ..Offer::new(action, rfq, Party::Taker, &bid.total)
    };
    let write = Write::AcceptQuote { rfq_id: rfq.id.clone(), quote_id: bid.id.clone() };
    Ok(session.plan_offer(write, offer).await?.expires_at(bid.expires_at))
}

/// The bid that the caller's `quote_id` or `limit_price` picks.
fn choose_bid<'a>(rfq: &Rfq, book: &'a Book, input: &SwapExecute) -> Result<&'a Bid, Box<Refusal>> {
    let advice = |next| Advice::new(&rfq.id, next);
    let limit = input.limit_price.as_deref().filter(|limit| !limit.trim().is_empty());
    let refusal = match (limit, &input.quote_id) {
        (Some(limit), None) => return best_within(rfq, book, limit),
        (None, Some(id)) => match book.bids.iter().find(|bid| bid.id == **id) {
            Some(bid) => return Ok(bid),
            None => Refusal::QuoteNotAvailable {
                advice: advice(
                    "That bid is gone, has expired or is for another size. See swap_status.",
                ),
                quote_id: id.to_string(),
            },
        },
        (Some(_), Some(_)) => {
            Refusal::InvalidExecutionParams(advice("Give limit_price or quote_id, not both."))
        }
        (None, None) => Refusal::ConfirmationRequired(advice(
            "Show the user the bid, then give its quote_id or their limit_price.",
        )),
    };
    Err(Box::new(refusal))
}

/// The best firm bid, if it is no worse than `limit` for one base token.
fn best_within<'a>(rfq: &Rfq, book: &'a Book, limit: &str) -> Result<&'a Bid, Box<Refusal>> {
    let bound = Amount::try_from(limit.to_owned())
        .and_then(|limit| money::total(&limit, &rfq.size).map_err(|error| error.message));
    let bound = bound.map_err(|problem| Refusal::InvalidLimitPrice {
        advice: Advice::new(&rfq.id, &format!("limit_price: {problem}")),
        limit_price: limit.to_owned(),
    })?;
    let is_within = |bid: &&Bid| !rfq.side.is_worse(&bid.total, &bound);
    let best = book.bids.first();
    best.filter(|bid| bid.is_firm).filter(is_within).ok_or_else(|| {
        let next = match book.bids.iter().find(is_within) {
            Some(soft) => &format!(
                "Only bid {} is within the limit, and it does not bind its maker yet. Wait. If the \
                 user will be bound while the maker is not, give it as quote_id.",
                sanitize(&soft.id)
            ),
            None => {
                "No bid is within the limit. Wait, or ask the user. Do not move the limit yourself."
            }
        };
        Box::new(Refusal::NoAcceptableFill {
            advice: Advice::new(&rfq.id, next),
            best_price: best.map(|bid| bid.price.clone()),
            limit_price: limit.to_owned(),
            side: rfq.side,
            bids_seen: book.seen,
        })
    })
}

async fn finish_execution(session: &WriteSession, sent: Sent) -> Result<Execution> {
    let chosen: ChosenBid = sent.context()?;
    let acceptance = venue::acceptance(session, &sent.reply)?;
    let trade = acceptance.trade_id.as_deref();
    if let Some(trade) = trade.filter(|_| session.is_graphql()) {
        venue::note_made(session, &sent.attempt, "trade", trade).await?;
        session.set_note(format!("trade:{trade}"), &chosen.rfq_id).await?;
        session.note_user_id(chosen.owner.as_deref()).await?;
    }
    let next = if trade.is_some() {
        "The deal is agreed, and nothing is locked yet. list_swaps gives the next action and its \
         deadline."
    } else {
        "You are bound, and there is no swap yet: the maker may still have to accept, and need \
         not. Watch list_swaps, or get_thread where it is listed."
    };
    Ok(Execution::Accepted(Box::new(Accepted {
        trade_id: acceptance.trade_id,
        rfq_id: chosen.rfq_id,
        accepted_price: chosen.price,
        accepted_amount: chosen.amount,
        status: acceptance.status,
        next,
        deal_url: acceptance.deal_url,
        hashlock: acceptance.hashlock,
        recovered: sent.reply.is_recovered.then_some(true),
    })))
}
