//! Quoting on `/v1`, where a price is a total for the whole size.

use hawser_core::{About, Amount, Effect, Id, Reach};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::contexts::Repeatable;
use super::offers::base_units;
use crate::approval::{Commitment, Offer};
use crate::model::market::Rfq;
use crate::model::money::{self, Units};
use crate::model::thread::{Party, ThreadAction};
use crate::model::write::{Negotiation, Write};
use crate::session::WriteSession;
use crate::venue::rest::PlacedQuote;
use crate::write::{Plan, Recorded, Sent, WriteKind};
use crate::{Result, VenueKind, venue};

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
    /// Where the user would be the initiator: also accept, so that the quote binds at once. Hawser
    /// draws the secret. Default false.
    accept: Option<bool>,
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
    market_maker_id: Option<String>,
    /// Whether the taker has accepted it.
    status: QuoteStatus,
    /// When it was made, as the venue gives it.
    created_at: Option<String>,
    /// When it ends, as the venue gives it. Null if it stands as long as the request.
    expires_at: Option<String>,
    /// The id of its thread, as the venue gives it.
    thread_id: String,
    /// The deal's page, as the venue gives it.
    deal_url: Option<String>,
    /// What to do next.
    next: String,
    /// On paper: what /v1 would have refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<&'static str>,
}

/// What the journal stores as the context of a quote's write.
#[derive(Serialize, Deserialize)]
struct QuoteContext {
    #[serde(flatten)]
    terms: QuoteTerms,
    /// The total, if the quote is to be accepted too.
    amount_to_accept: Option<Units>,
}

/// What was quoted.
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
    pub(super) async fn of(session: &WriteSession, sent: Sent) -> Result<Self> {
        let quote = PlacedQuote::of(&sent.reply)?;
        let QuoteContext { terms, amount_to_accept } = sent.context()?;
        let watch = "Watch get_thread or list_swaps for the taker's answer.";
        let not_binding = "You would be the initiator, so the quote binds only after accept_terms \
                           on this thread.";
        let next = match amount_to_accept {
            _ if quote.is_binding => watch.to_owned(),
            None => not_binding.to_owned(),
            Some(amount) => match accept_quote(session, &sent, &quote.thread_id, amount).await {
                Ok(()) => watch.to_owned(),
                Err(error) => format!("{not_binding} Accepting it here did not succeed: {error}"),
            },
        };
        let warning = (session.venue() == VenueKind::Paper && quote.expires_at.is_some()).then_some(
            "Paper lets this quote expire. On /v1 none can: it binds while the request is open.",
        );
        Ok(Self {
            id: quote.id,
            terms,
            market_maker_id: quote.maker_id,
            status: if quote.is_accepted { QuoteStatus::Accepted } else { QuoteStatus::Pending },
            created_at: quote.created_at,
            expires_at: quote.expires_at,
            thread_id: quote.thread_id,
            deal_url: quote.deal_url,
            next,
            warning,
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
        let options = QuoteOptions { expires_in: None, accepts: input.accept == Some(true) };
        plan_quote(&session, &rfq, &input.total, options).await
    };
    let normalized = json!([input.id, input.total.value().to_string()]);
    session
        .write(WriteKind::Normalized(normalized), plan, |sent| QuoteView::of(&session, sent))
        .await
}

/// What a quote can have besides its total.
pub(super) struct QuoteOptions {
    /// Only the paper market takes it.
    pub(super) expires_in: Option<u32>,
    /// Whether to accept as well, if the quote needs that to bind.
    pub(super) accepts: bool,
}

/// Plans a quote of `total` on `rfq`.
pub(super) async fn plan_quote(
    session: &WriteSession,
    rfq: &Rfq,
    total: &Amount,
    options: QuoteOptions,
) -> Result<Plan> {
    let quote_amount = base_units(rfq, total)?;
    let mut offer = Offer::new(format!("Quote on request {}.", rfq.id), rfq, Party::Maker, total);
    offer.commitment = match offer.terms().user_initiates() && !options.accepts {
        true => Commitment::OptionOnceAccepted,
        false => Commitment::Option { seconds: options.expires_in },
    };
    session.log_quote(rfq).await?;
    let context = QuoteContext {
        terms: QuoteTerms {
            rfq_id: rfq.id.clone(),
            price: money::unit_price(total, &rfq.size),
            amount: rfq.size.clone(),
            total: total.clone(),
        },
        amount_to_accept: options.accepts.then(|| quote_amount.clone()),
    };
    let write =
        Write::QuoteTotal { rfq_id: rfq.id.clone(), quote_amount, expires_in: options.expires_in };
    Ok(session.plan_offer(write, offer).await?.context(context))
}

/// Accepts the user's own quote, as a second step of the write that made it. Accepting a named
/// total twice changes nothing, so a repeat of that write may come here again.
async fn accept_quote(
    session: &WriteSession,
    sent: &Sent,
    thread: &str,
    quote_amount: Units,
) -> Result<()> {
    let write = Write::Negotiate(Negotiation {
        thread: thread.to_owned(),
        action: ThreadAction::AcceptTerms,
        quote_amount,
        hashlock: Some(session.hashlock_for(thread, None).await?),
        earlier_counter: None,
    });
    venue::send(session, &sent.attempt, &write).await.map(drop)
}
