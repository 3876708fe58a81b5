//! Countering and accepting on `/v1`, where a price is a total for the whole size.

use hawser_core::{About, Amount, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::contexts::Repeatable;
use super::negotiate::swap_view;
use super::results::SwapView;
use crate::approval::{BestBid, Commitment, Comparison, Offer};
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

/// A total in the base units of the request's quote token.
pub(super) fn base_units(rfq: &Rfq, total: &Amount) -> Result<Units> {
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
pub(super) struct ThreadInput {
    /// The thread's id.
    id: Id,
    /// Quote tokens for the WHOLE size, as a human decimal. When accepting, the total that the user
    /// saw.
    total: Amount,
    /// For an initiator who keeps their own secret. Leave it out and Hawser draws one.
    hashlock: Option<Id>,
    /// True if the user means a total that is over 10% worse than a bid in hand.
    allow_worse_price: Option<bool>,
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
    input: ThreadInput,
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
    offer: ThreadInput,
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
    input: ThreadInput,
) -> Result<Recorded<ThreadUpdate>> {
    act(&session, ThreadAction::AcceptTerms, &input).await
}

async fn act(
    session: &WriteSession,
    action: ThreadAction,
    offer: &ThreadInput,
) -> Result<Recorded<ThreadUpdate>> {
    let hashlock = hash::parse_optional("hashlock", offer.hashlock.as_deref())?;
    let total = offer.total.value().to_string();
    let normalized = json!([offer.id, total, hashlock, action == ThreadAction::AcceptProposal]);
    let plan = async {
        let FoundThread { state, rfq, stored_rfq, .. } = rest::thread(session, &offer.id).await?;
        rfq.check_open(session.now().await?)?;
        let thread = state.thread;
        let best_bid = match thread.user {
            Party::Taker => BestBid::in_book(&venue::book(session, &rfq).await?),
            Party::Maker => BestBid::of_taker(&thread),
        };
        let comparison =
            Comparison { best_bid, allows_worse_price: offer.allow_worse_price == Some(true) };
        let plan = plan_action(session, &rfq, &thread, action, &offer.total, hashlock, comparison);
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
    comparison: Comparison,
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
    // The approval of a maker's quote covers its acceptance, but not a hashlock of the caller's:
    // whoever knows that secret could take the user's leg.
    let is_preapproved = (thread.user, action) == (Party::Maker, ThreadAction::AcceptTerms)
        && hashlock.is_none()
        && !thread.has_maker_accepted
        && terms.user_initiates()
        && session.approved_terms(&rfq.id).await?.last().is_some_and(|it| it.is_same_as(&terms));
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
    let is_other_side_bound = match (action, thread.user) {
        (ThreadAction::Propose | ThreadAction::TakeProposal, _) => false,
        (ThreadAction::AcceptProposal, _) => terms.user_initiates() || thread.has_hashlock,
        (ThreadAction::AcceptTerms, Party::Taker) => thread.has_maker_accepted,
        (ThreadAction::AcceptTerms, Party::Maker) => thread.has_taker_accepted,
    };
    let mut offer = Offer {
        thread: Some(thread),
        comparison,
        is_preapproved,
        details: json!([id, hashlock]),
        ..Offer::new(action.summary().to_owned(), rfq, thread.user, total)
    };
    if is_other_side_bound {
        offer.commitment = Commitment::Agreement;
    }
    session.plan_offer(write, offer).await
}
