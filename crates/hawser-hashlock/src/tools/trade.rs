//! The taker's short way: ask, look, accept or cancel, under one handle.

use std::time::Duration;

use hawser_core::{Amount, Effect, ErrorCode, Id, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::negotiate::{self, Move};
use super::request::{self, Order, USUAL_EXPIRY};
use super::{List, Repeatable};
use crate::deal::Side;
use crate::desk::Desk;
use crate::fields::{Fields, plain};
use crate::market::{Bid, Book, Rfq};
use crate::write::{Kind, Plan, Sent};
use crate::{Result, Venue, graphql, hash, money, rest};

const POLL: Duration = Duration::from_millis(2500);
const LONGEST_WAIT: f64 = 25.0;

pub(super) fn tools(list: &mut List) {
    list.add("swap_quote", Effect::CommitsFunds, swap_quote,
        "Opens a request for quote and waits briefly for the first bid. It accepts nothing: swap_execute does. Side, chains and amount follow the rules of create_rfq. Restate the order and get the user's yes first.");
    list.add("swap_status", Effect::Read, swap_status,
        "Shows the best bid on a request, waiting briefly if there is none. Given a swap's id, shows that swap and its next action.");
    list.add("swap_execute", Effect::CommitsFunds, swap_execute,
        "Accepts a bid, which cannot be undone. Give exactly one of limit_price and quote_id. Only an unexpired bid for exactly the requested size is accepted.");
    list.add(
        "swap_cancel",
        Effect::Write,
        swap_cancel,
        "Withdraws a request on which no bid has been accepted.",
    );
}

#[derive(Deserialize, JsonSchema)]
struct SwapQuote {
    #[serde(flatten)]
    order: Order,
    /// The user's worst price for one base token. Never sent or stored: give it again to swap_execute.
    limit_price: Option<Amount>,
    /// Hide the requester from the bidders. Default true, but under an API key every request is public.
    private: Option<bool>,
    /// How long to wait for a bid, up to 25. Default 20.
    max_wait_seconds: Option<f64>,
    #[serde(flatten)]
    _repeatable: Repeatable,
}

async fn swap_quote(desk: Desk, mut input: SwapQuote) -> Result<Value> {
    input.order.expires_in.get_or_insert(USUAL_EXPIRY);
    let is_v1 = desk.venue() == Venue::V1;
    let opened = request::open(&desk, &input.order, Some(input.private.unwrap_or(!is_v1))).await?;
    let id = opened.text("id")?;
    // The request is open by now, so whatever fails, the answer carries its handle.
    let result = match watch(&desk, id, input.max_wait_seconds.unwrap_or(20.0)).await {
        Ok((_, result)) => result,
        Err(error) => json!({
            "swap_handle": id, "status": "OPEN", "best_bid": null, "bids_seen": 0, "still_open": true,
            "next": format!("The request is open, but its bids could not be read: {error} Use swap_status; do not open it again."),
        }),
    };
    let visibility = json!({"visibility": is_v1.then_some("public")}).present();
    Ok(result.with(json!({"limit_price": input.limit_price})).with(visibility))
}

/// Polls until there is a bid, the request closes or the time is up. Gives the request's status too.
async fn watch(desk: &Desk, id: &str, seconds: f64) -> Result<(String, Value)> {
    let give_up = Instant::now() + Duration::from_secs_f64(seconds.clamp(0.0, LONGEST_WAIT));
    loop {
        let rfq = desk.rfq(id).await?;
        let (book, now) = (desk.book(&rfq).await?, desk.now().await?);
        let is_open = rfq.is_open(now);
        let best = book.bids.first().filter(|_| is_open);
        if is_open && best.is_none() && Instant::now() < give_up {
            tokio::select! {
                () = tokio::time::sleep_until(give_up.min(Instant::now() + POLL)) => continue,
                () = desk.call.cancelled() => {}
            }
        }
        let next = match (is_open, best) {
            (true, Some(_)) => "Show the user the bid. swap_execute accepts it.",
            (true, None) => {
                "No bid fits yet. Look again with swap_status, or withdraw with swap_cancel."
            }
            (false, _) => {
                "The request is closed. If a bid was accepted, list_swaps says what to do next."
            }
        };
        return Ok((
            rfq.status_at(now).to_owned(),
            json!({
                "swap_handle": id, "status": if best.is_some() { "QUOTED" } else { "OPEN" }, "best_bid": best.map(Bid::view),
                "bids_seen": book.seen, "still_open": is_open, "next": next,
            }),
        ));
    }
}

fn refusal(outcome: &str, handle: &str, next: &str) -> Value {
    json!({"outcome": outcome, "swap_handle": handle, "next": next})
}

fn no_such_handle(handle: &str) -> Value {
    refusal(
        "SWAP_NOT_FOUND",
        handle,
        "This account has no such request. Check the handle, or open one with swap_quote.",
    )
}

fn is_missing(error: &ToolError) -> bool {
    error.code == ErrorCode::TradeNotFound || error.details.contains_key("forbidden")
}

#[derive(Deserialize, JsonSchema)]
struct SwapStatus {
    /// The request's id, from swap_quote or create_rfq, or a swap's id.
    swap_handle: Id,
    /// How long to wait for a bid, up to 25. Default 15.
    max_wait_seconds: Option<f64>,
}

async fn swap_status(desk: Desk, input: SwapStatus) -> Result<Value> {
    let handle = &input.swap_handle;
    match watch(&desk, handle, input.max_wait_seconds.unwrap_or(15.0)).await {
        Ok((status, result)) => Ok(result.with(json!({"rfq_status": status}))),
        Err(error) if is_missing(&error) => match desk.swap(handle).await {
            Ok(swap) => {
                Ok(swap.view(&swap.next(desk.now().await?)).with(json!({"swap_handle": handle})))
            }
            Err(error) if is_missing(&error) || desk.is_graphql() => Ok(no_such_handle(handle)),
            Err(error) => Err(error),
        },
        Err(error) => Err(error),
    }
}

#[derive(Deserialize, JsonSchema)]
struct SwapExecute {
    /// The request's id, from swap_quote or create_rfq.
    swap_handle: Id,
    /// Take the best bid if it is no worse than this, for one base token: a floor when selling, a ceiling when buying.
    limit_price: Option<String>,
    /// Take this very bid.
    quote_id: Option<Id>,
    /// Under an API key, for an initiator who keeps their own secret. Leave it out and Hawser draws one.
    hashlock: Option<Id>,
    #[serde(flatten)]
    _repeatable: Repeatable,
}

async fn swap_execute(desk: Desk, input: SwapExecute) -> Result<Value> {
    let desk = &desk;
    let conclude = |Sent { reply, context, .. }| async move {
        let (trade, status) = match desk.is_graphql() {
            true => (reply["trade"].maybe("id"), reply.text("status")?),
            false => {
                reply["swap"].maybe("id").map_or((None, "PENDING"), |id| (Some(id), "ACCEPTED"))
            }
        };
        if let Some(trade) = trade.filter(|_| desk.is_graphql()) {
            graphql::remember(
                desk,
                format!("trade:{trade}"),
                context["rfq_id"].clone(),
                context.maybe("owner"),
            )
            .await?;
        }
        let next = match trade {
            Some(_) => {
                "The deal is agreed, and nothing is locked yet. list_swaps gives the next action and its deadline."
            }
            None => {
                "You are bound, and the swap is not on record yet. Watch list_swaps, or get_thread where it is listed."
            }
        };
        let extras = json!({"dealUrl": reply["swap"]["dealUrl"], "hashlock": reply["swap"]["hashlock"], "recovered": reply["recovered"]});
        Ok(json!({
            "trade_id": trade, "rfq_id": context["rfq_id"], "accepted_price": context["price"],
            "accepted_amount": context["amount"], "status": status, "next": next,
        })
        .with(extras.present()))
    };
    desk.write(Kind::Plain, plan_execution(desk, &input), conclude).await
}

async fn plan_execution(desk: &Desk, input: &SwapExecute) -> Result<Plan> {
    let handle = &input.swap_handle;
    let hashlock = hash::optional("hashlock", input.hashlock.as_deref())?;
    if hashlock.is_some() && desk.is_graphql() {
        return Err(ToolError::validation(
            "On the GraphQL API the hashlock is given at funding, to create_htlc.",
        ));
    }
    let rfq = match desk.rfq(handle).await {
        Err(error) if is_missing(&error) => return Ok(Plan::answer(no_such_handle(handle))),
        rfq => rfq?,
    };
    let now = desk.now().await?;
    if !rfq.is_open(now) {
        let refusal = refusal(
            "SWAP_NOT_OPEN",
            handle,
            "The request is closed. list_swaps shows whether it became a swap.",
        );
        return Ok(Plan::answer(refusal.with(json!({"rfq_status": rfq.status_at(now)}))));
    }
    let book = desk.book(&rfq).await?;
    // A maker is shown its own thread, and its limit would be read the wrong way round.
    if !desk.is_graphql() {
        let me = rest::user_id(desk).await?;
        if book.bids.iter().any(|bid| bid.source["makerId"] == me) {
            return Ok(Plan::answer(no_such_handle(handle)));
        }
    }
    let bid = match choose(&rfq, &book, input) {
        Ok(bid) => bid,
        Err(refusal) => return Ok(Plan::answer(refusal)),
    };
    let context =
        json!({"rfq_id": rfq.id, "price": bid.price, "amount": bid.size, "owner": rfq.owner});
    if !desk.is_graphql() {
        let is_counter = rest::offer(&rfq, &bid.source).is_some_and(|(_, is_pending)| is_pending);
        let step = if is_counter { Move::Take { accept: true } } else { Move::Accept };
        return Ok(negotiate::plan(desk, &rfq, &bid.source, step, &bid.total, hashlock)
            .await?
            .context(context));
    }
    let terms = rfq.terms(&bid.size, &bid.total, true);
    let action = format!(
        "Accept quote {} at {} {} per {}. This cannot be undone.",
        plain(&bid.id),
        bid.price,
        rfq.quote.token,
        rfq.base.token
    );
    Ok(Plan::send("AcceptQuote", json!({"quoteId": bid.id}))
        .context(context)
        .until(rfq.expires_at)
        .until(bid.expires_at)
        .deal(desk.deal(&action, &terms, Some(&rfq.id), json!(bid.id)))
        .approves(format!("approved:{}", rfq.id), json!(terms)))
}

/// The bid to accept, or the result that says why there is none.
fn choose<'a>(rfq: &Rfq, book: &'a Book, input: &SwapExecute) -> Result<&'a Bid, Value> {
    let refuse = |outcome: &str, next: &str, more| refusal(outcome, &rfq.id, next).with(more);
    match (input.limit_price.as_deref().filter(|limit| !limit.trim().is_empty()), &input.quote_id) {
        (Some(_), Some(_)) => Err(refuse(
            "INVALID_EXECUTION_PARAMS",
            "Give limit_price or quote_id, not both.",
            Value::Null,
        )),
        (None, None) => Err(refuse(
            "CONFIRMATION_REQUIRED",
            "Show the user the bid, then give its quote_id or their limit_price.",
            Value::Null,
        )),
        (None, Some(id)) => book.bids.iter().find(|bid| bid.id == **id).ok_or_else(|| {
            refuse(
                "QUOTE_NOT_AVAILABLE",
                "That bid is gone, has expired or is for another size. See swap_status.",
                json!({"quote_id": id}),
            )
        }),
        (Some(limit), None) => {
            let bound = Amount::try_from(limit.to_owned())
                .and_then(|limit| money::total(&limit, &rfq.size).map_err(|error| error.message));
            let bound = bound.map_err(|problem| {
                refuse(
                    "INVALID_LIMIT_PRICE",
                    &format!("limit_price: {problem}"),
                    json!({"limit_price": limit}),
                )
            })?;
            let is_within = |bid: &&Bid| {
                if rfq.side == Side::Sell {
                    bid.total.value() >= bound.value()
                } else {
                    bid.total.value() <= bound.value()
                }
            };
            book.bids.first().filter(is_within).ok_or_else(|| {
                let best = book.bids.first().map(|bid| &bid.price);
                let facts = json!({"best_price": best, "limit_price": limit, "side": rfq.side, "bids_seen": book.seen});
                refusal("NO_ACCEPTABLE_FILL", &rfq.id, "No bid is within the limit. Wait, or ask the user. Do not move the limit yourself.").with(facts)
            })
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct SwapCancel {
    /// The request's id, from swap_quote or create_rfq.
    swap_handle: Id,
    #[serde(flatten)]
    _repeatable: Repeatable,
}

async fn swap_cancel(desk: Desk, input: SwapCancel) -> Result<Value> {
    let (desk, handle) = (&desk, &input.swap_handle);
    let plan = async {
        Ok(match desk.is_graphql() {
            true => Plan::send("CancelRFQ", json!({"id": handle})),
            false => Plan::send(format!("POST /rfqs/{}/cancel", rest::segment(handle)?), json!({})),
        })
    };
    let conclude = |Sent { reply, .. }| async move {
        let status = reply.get("rfq").unwrap_or(&reply).text("status")?.to_uppercase();
        // A release that fails here is made up for when a limit is next reached.
        if let Err(error) = desk.release_if_lapsed(handle).await {
            tracing::warn!(%error, "a cancelled request still counts against the limits");
        }
        Ok(
            json!({"swap_handle": handle, "status": status, "next": "Nothing more is needed for this request."}),
        )
    };
    match desk.write(Kind::Recovery, plan, conclude).await {
        Err(error) if is_missing(&error) => Ok(no_such_handle(handle)),
        outcome => outcome,
    }
}
