//! Quoting, countering and accepting on `/v1`, where a price is a total for the whole size.

use hawser_core::{About, Amount, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::contexts::Repeatable;
use super::negotiate::swap_view;
use super::results::SwapView;
use crate::model::fields::Fields;
use crate::model::market::Rfq;
use crate::model::money::Units;
use crate::model::thread::{Party, Thread, ThreadAction};
use crate::model::write::{Negotiation, Write};
use crate::model::{hash, money};
use crate::session::WriteSession;
use crate::venue::rest::{self, FoundThread, ThreadState, ThreadView};
use crate::write::{Plan, Recorded, Sent, WriteKind};
use crate::{Result, venue};

/// The most decimals that the API takes in a total, whatever the asset has.
pub(super) const MAX_DECIMALS: u32 = 8;

pub(super) const QUOTE_RFQ: About = About {
    name: "quote_rfq",
    toolset: "negotiate",
    effect: Effect::CommitsFunds,
    reach: Reach::NONE,
    idempotent: false,
    description: "As respond_rfq, but names the total for the whole request rather than a unit \
                  price. The quote is binding.",
};

#[derive(Deserialize, JsonSchema)]
pub(super) struct QuoteRfq {
    /// The request's id.
    id: Id,
    /// Quote tokens for the WHOLE size, as a human decimal.
    total: Amount,
}

/// A quote on /v1 or on paper, with the fields that GraphQL gives one, and its thread.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct QuoteView {
    /// The quote's id.
    id: String,
    #[serde(flatten)]
    terms: QuoteTerms,
    /// The user's id, as the venue gives it.
    market_maker_id: Value,
    /// Whether the taker has accepted it.
    status: QuoteStatus,
    /// When it was made, as the venue gives it.
    created_at: Value,
    /// When it ends, as the venue gives it. Null if it stands as long as the request.
    expires_at: Value,
    /// The id of its thread, as the venue gives it.
    thread_id: Value,
    /// The deal's page, as the venue gives it.
    deal_url: Value,
    /// What to do next.
    next: &'static str,
}

/// What was quoted. The journal stores it as the write's context.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct QuoteTerms {
    /// The request's id.
    rfq_id: String,
    /// Quote tokens for one base token, rounded.
    price: Option<Amount>,
    /// How much of the base token.
    amount: Amount,
    /// Quote tokens for the whole size.
    total: Amount,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum QuoteStatus {
    Pending,
    Accepted,
}

impl QuoteView {
    /// Makes the result of a write that [`plan_quote`] planned.
    pub(super) async fn of(sent: Sent) -> Result<Self> {
        let quote = &sent.reply.body["quote"];
        let thread = &sent.reply.body["thread"];
        let is_accepted = quote["status"] == "accepted";
        Ok(Self {
            id: quote.text("id")?.to_owned(),
            terms: sent.context()?,
            market_maker_id: quote["makerId"].clone(),
            status: if is_accepted { QuoteStatus::Accepted } else { QuoteStatus::Pending },
            created_at: quote["createdAt"].clone(),
            expires_at: quote["expiresAt"].clone(),
            thread_id: thread["id"].clone(),
            deal_url: thread["dealUrl"].clone(),
            next: if thread["makerAccepted"] == false {
                "You would be the initiator, so the quote binds only after accept_terms on this \
                 thread."
            } else {
                "Watch get_thread or list_swaps for the taker's answer."
            },
        })
    }
}

pub(super) async fn quote_rfq(
    Repeatable(session): Repeatable,
    input: QuoteRfq,
) -> Result<Recorded<QuoteView>> {
    let plan = async {
        let rfq = venue::rfq(&session, &input.id).await?;
        rfq.check_open(session.now().await?)?;
        plan_quote(&session, &rfq, &input.total, None).await
    };
    let normalized = json!([input.id, input.total.value().to_string()]);
    session.write(WriteKind::Normalized(normalized), plan, QuoteView::of).await
}

/// Plans a quote of `total` on `rfq`. Only the paper market takes `expires_in`.
pub(super) async fn plan_quote(
    session: &WriteSession,
    rfq: &Rfq,
    total: &Amount,
    expires_in: Option<u32>,
) -> Result<Plan> {
    let terms = rfq.terms(&rfq.size, total, false);
    let action =
        format!("Quote on request {}. The quote binds you while the request is open.", rfq.id);
    let write = Write::QuoteTotal {
        rfq_id: rfq.id.clone(),
        quote_amount: base_units(rfq, total)?,
        expires_in,
    };
    session.log_quote(rfq).await?;
    let quoted = QuoteTerms {
        rfq_id: rfq.id.clone(),
        price: money::unit_price(total, &rfq.size),
        amount: rfq.size.clone(),
        total: total.clone(),
    };
    Ok(Plan::new(write)
        .context(quoted)
        .expires_at(rfq.expires_at)
        .deal(session.deal(&action, &terms, Some(&rfq.id), Value::Null))
        .note_approved_terms(&rfq.id, &terms))
}

/// A total in the base units of the request's quote token.
fn base_units(rfq: &Rfq, total: &Amount) -> Result<Units> {
    money::check_decimals("total", total, &rfq.quote.token, rfq.quote.decimals.min(MAX_DECIMALS))
        .map_err(|error| error.hint("Round the total."))?;
    Ok(Units::of(total, rfq.quote.decimals))
}

impl ThreadAction {
    /// The sentence that puts it to the person who approves.
    fn summary(self) -> &'static str {
        match self {
            Self::Propose => "Counter with these terms. The other side can then bind you to them.",
            Self::TakeProposal => "Put the other side's counter on the table.",
            Self::AcceptProposal => "Accept the other side's counter. This cannot be undone.",
            Self::AcceptTerms => "Accept these terms. This cannot be undone.",
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Offer {
    /// The thread's id.
    id: Id,
    /// Quote tokens for the WHOLE size, as a human decimal. When accepting, the total that the user
    /// saw.
    total: Amount,
    /// For an initiator who keeps their own secret. Leave it out and Hawser draws one.
    hashlock: Option<Id>,
}

/// A negotiation after the user's action.
#[derive(Serialize, JsonSchema)]
pub(super) struct ThreadUpdate {
    thread: ThreadView,
    /// The swap. Null until both sides have agreed.
    swap: Option<SwapView>,
    /// What to do next.
    next: &'static str,
}

pub(super) const PROPOSE_PRICE: About = About {
    name: "propose_price",
    toolset: "negotiate",
    effect: Effect::CommitsFunds,
    reach: Reach::NONE,
    idempotent: false,
    description: "Counters with another total. It is binding: the other side can take it without \
                  asking again.",
};

pub(super) async fn propose_price(
    Repeatable(session): Repeatable,
    input: Offer,
) -> Result<Recorded<ThreadUpdate>> {
    act(&session, ThreadAction::Propose, &input).await
}

pub(super) const ACCEPT_PROPOSAL: About = About {
    name: "accept_proposal",
    toolset: "negotiate",
    effect: Effect::CommitsFunds,
    reach: Reach::NONE,
    idempotent: false,
    description: "Takes the other side's counter. This alone agrees nothing: with accept, it also \
                  agrees the deal, which cannot be undone.",
};

#[derive(Deserialize, JsonSchema)]
pub(super) struct AcceptProposal {
    #[serde(flatten)]
    offer: Offer,
    /// Also agree the deal at this total. Default false.
    accept: Option<bool>,
}

pub(super) async fn accept_proposal(
    Repeatable(session): Repeatable,
    input: AcceptProposal,
) -> Result<Recorded<ThreadUpdate>> {
    let agrees = input.accept == Some(true);
    let action = if agrees { ThreadAction::AcceptProposal } else { ThreadAction::TakeProposal };
    act(&session, action, &input.offer).await
}

pub(super) const ACCEPT_TERMS: About = About {
    name: "accept_terms",
    toolset: "negotiate",
    effect: Effect::CommitsFunds,
    reach: Reach::NONE,
    idempotent: false,
    description: "Agrees to the total on the table, which cannot be undone. Once both sides have, \
                  the swap exists.",
};

pub(super) async fn accept_terms(
    Repeatable(session): Repeatable,
    input: Offer,
) -> Result<Recorded<ThreadUpdate>> {
    act(&session, ThreadAction::AcceptTerms, &input).await
}

async fn act(
    session: &WriteSession,
    action: ThreadAction,
    offer: &Offer,
) -> Result<Recorded<ThreadUpdate>> {
    let hashlock = hash::parse_optional("hashlock", offer.hashlock.as_deref())?;
    let total = offer.total.value().to_string();
    let normalized = json!([offer.id, total, hashlock, action == ThreadAction::AcceptProposal]);
    let plan = async {
        let FoundThread { state, rfq, stored_rfq, .. } = rest::thread(session, &offer.id).await?;
        rfq.check_open(session.now().await?)?;
        let plan = plan_action(session, &rfq, &state.thread, action, &offer.total, hashlock);
        Ok(plan.await?.context(stored_rfq))
    };
    let finish = |sent: Sent| async move {
        let state = ThreadState::of_reply(session, &sent.context()?, &sent.reply).await?;
        Ok(ThreadUpdate {
            next: state.thread.advice(),
            thread: state.view,
            swap: swap_view(session, state.swap).await?,
        })
    };
    session.write(WriteKind::Normalized(normalized), plan, finish).await
}

/// Plans `action` at `total` on a thread of `rfq`. `hashlock` is the caller's own, if any.
pub(super) async fn plan_action(
    session: &WriteSession,
    rfq: &Rfq,
    thread: &Thread,
    action: ThreadAction,
    total: &Amount,
    hashlock: Option<String>,
) -> Result<Plan> {
    let counter = thread.counter.as_ref().map(|counter| &counter.total);
    let standing = match action {
        ThreadAction::Propose => Some(total),
        ThreadAction::TakeProposal | ThreadAction::AcceptProposal => counter,
        ThreadAction::AcceptTerms => thread.total.as_ref(),
    };
    if standing.map(Amount::value) != Some(total.value()) {
        let standing = standing
            .map_or("nothing".to_owned(), |standing| format!("{standing} {}", rfq.quote.token));
        return Err(ToolError::invalid_state(format!(
            "The offer is {standing} in all, not {total}. Nothing was sent."
        ))
        .hint("Read get_thread and show the user the terms as they stand."));
    }
    let id = &thread.id;
    let quote_amount = base_units(rfq, total)?;
    let terms = rfq.terms(&rfq.size, total, thread.user == Party::Taker);
    // The venue picks the initiator, and ignores the other side's hashlock. So one goes with every
    // agreement, except from a server that keeps no secrets and does not expect to need one.
    let can_draw = !session.journal_spans_hosts() || terms.user_initiates();
    let hashlock = match (action, hashlock) {
        (ThreadAction::TakeProposal, Some(_)) => {
            return Err(ToolError::validation(
                "A hashlock is given only when agreeing. Leave it out, or set accept.",
            ));
        }
        (ThreadAction::TakeProposal, None) => None,
        (_, None) if !can_draw => None,
        (_, given) => Some(session.hashlock_for(id, given).await?),
    };
    let write = Write::Negotiate(Negotiation {
        thread: id.clone(),
        action,
        quote_amount,
        hashlock: hashlock.clone(),
        earlier_counter: counter.map(|counter| Units::of(counter, rfq.quote.decimals)),
    });
    Ok(Plan::new(write)
        .expires_at(rfq.expires_at)
        .deal(session.deal(action.summary(), &terms, Some(&rfq.id), json!([id, hashlock])))
        .note_approved_terms(&rfq.id, &terms))
}
