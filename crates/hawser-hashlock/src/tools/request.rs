//! Opening a request for quote, and quoting on someone else's.

use hawser_core::guard::Deal;
use hawser_core::journal::Binding;
use hawser_core::{About, Amount, Effect, Id, Reach, ToolError};
use rust_decimal::RoundingStrategy;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::contexts::Repeatable;
use super::offers::MAX_DECIMALS;
use super::quote::{QuoteOptions, QuoteView, plan_quote};
use super::results::VenueReply;
use crate::approval::{Commitment, Offer};
use crate::model::chain::Chain;
use crate::model::deal::{Funds, Side, Terms};
use crate::model::market::Rfq;
use crate::model::money;
use crate::model::safety::check_leg_sizes;
use crate::model::text::sanitize;
use crate::model::thread::Party;
use crate::model::write::{NewRequest, Write};
use crate::session::WriteSession;
use crate::venue::rest::RfqView;
use crate::write::{Plan, Recorded, Sent, WriteKind};
use crate::{Result, VenueKind, venue};

const BLIND_ON_PAPER: &str = "Paper took this blind request, but /v1 has none and would refuse it.";

pub(super) const CREATE_RFQ: About = About {
    name: "create_rfq",
    toolset: "rfq",
    effect: Effect::CommitsFunds,
    reach: Reach::NONE,
    idempotent: false,
    description: include_str!("create_rfq.txt").trim_ascii_end(),
};

/// The same tool on `/v1`, which has no blind requests, no Sui and no mixed networks.
pub(super) const CREATE_RFQ_ON_V1: About =
    About { description: include_str!("create_rfq_v1.txt").trim_ascii_end(), ..CREATE_RFQ };

/// The longest that a request stays open on GraphQL.
const MAX_GRAPHQL_SECONDS: u32 = 86_400;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Order {
    /// The token to buy or sell, such as ETH or ETH/base. An unverified token goes by its contract
    /// address.
    base_token: Id,
    /// The token it is priced in, such as USDC.
    quote_token: Id,
    /// SELL: sell X, swap X for Y, exchange X to Y, convert X to Y, liquidate X, cash out X; sat,
    /// çıkar, boşalt, X karşılığı Y. BUY: buy X with Y, acquire X, pay Y for X, get X using Y; al,
    /// topla.
    pub(super) side: Side,
    /// How much of the base token, as typed, such as "0.5": never wei or sats. Never send a dollar
    /// size: get a token amount, or convert and confirm.
    amount: Amount,
    /// A named chain wins (Sepolia, mainnet, signet, Sui testnet). Omitted: the token's MAINNET, or
    /// under a test API key its testnet. Always name a SUI leg's chain. For test, testnet, demo,
    /// test mode or sınama, every leg goes to its testnet. If one leg alone is on a testnet, the
    /// other stays on mainnet. An API key has no Sui, and one network for both legs. In doubt, ask.
    base_chain: Option<Chain>,
    /// As baseChain.
    quote_chain: Option<Chain>,
    /// Seconds that the request stays open. Default 300. For quick, urgent, hızlı or acele,
    /// 60-120; for leave open, take your time or uzun süre, 600-1800. On GraphQL at most 86400.
    #[schemars(range(min = 1, max = NewRequest::MAX_SECONDS))]
    pub(super) expires_in: Option<u32>,
}

/// A token, and its chain if the caller named one.
type NamedToken<'a> = (&'a str, Option<Chain>);

impl Order {
    /// The base and the quote. A chain may be an argument of its own, or follow the token.
    fn tokens(&self) -> Result<[NamedToken<'_>; 2]> {
        Ok([
            Chain::split_token(&self.base_token, self.base_chain)?,
            Chain::split_token(&self.quote_token, self.quote_chain)?,
        ])
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct CreateRfq {
    #[serde(flatten)]
    order: Order,
    /// A Ghost Auction, which hides the requester from the bidders. True for ghost, blind,
    /// anonymous, hide identity, private auction, gizli or kimliğimi gizle. Not offered under an
    /// API key.
    #[serde(rename = "isBlind")]
    is_blind: Option<bool>,
}

/// The request that was opened.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum OpenedRfq {
    /// On GraphQL: the venue's own request, passed on as it is, with its id.
    Graphql(VenueReply),
    Rest {
        #[serde(flatten)]
        rfq: Box<RfqView>,
        /// True if the reply was lost, and this is the matching request that Hawser found.
        #[serde(skip_serializing_if = "Option::is_none")]
        recovered: Option<bool>,
        /// A chain that may not be the one meant, or on paper what /v1 would have refused.
        #[serde(skip_serializing_if = "Option::is_none")]
        warning: Option<String>,
    },
}

pub(super) async fn create_rfq(
    Repeatable(session): Repeatable,
    input: CreateRfq,
) -> Result<Recorded<OpenedRfq>> {
    open(&session, &input.order, input.is_blind, input.is_blind == Some(true)).await
}

/// Opens a request for `order`. `is_recorded_blind` is what a repeat of the call is recognised by.
pub(super) async fn open(
    session: &WriteSession,
    order: &Order,
    is_blind: Option<bool>,
    is_recorded_blind: bool,
) -> Result<Recorded<OpenedRfq>> {
    let network = session.settings().network();
    let normalize = |(token, chain): NamedToken<'_>| {
        let default = Chain::mainnet_of(token).and_then(|main| Chain::from_key(main.key, network));
        json!([token.to_uppercase(), chain.or(default).map(|chain| chain.name)])
    };
    let [base, quote] = order.tokens()?.map(normalize);
    let amount = order.amount.value().to_string();
    let seconds = order.expires_in.unwrap_or(NewRequest::DEFAULT_SECONDS);
    let normalized = json!([[base, quote], order.side, amount, seconds, is_recorded_blind]);
    let plan = plan_request(session, order, is_blind);
    session
        .write(WriteKind::Normalized(normalized), plan, |sent| finish_request(session, order, sent))
        .await
}

async fn finish_request(session: &WriteSession, order: &Order, sent: Sent) -> Result<OpenedRfq> {
    if !session.is_graphql() {
        let rfq = venue::rest::opened_rfq(session, &sent.reply).await?;
        sent.attempt.opened(&rfq.id);
        venue::note_made(session, &sent.attempt, "rfq", &rfq.id).await?;
        let pair: [Funds; 2] = sent.context()?;
        session.set_note(format!("rfq:{}", rfq.id), &pair).await?;
        let recovered = sent.reply.is_recovered.then_some(true);
        let blind = rfq.is_blind.then(|| BLIND_ON_PAPER.to_owned());
        let warning = default_chain_warning(session, order, &pair).await.or(blind);
        return Ok(OpenedRfq::Rest { rfq: Box::new(rfq), recovered, warning });
    }
    let id = sent.reply.id()?;
    sent.attempt.opened(id);
    venue::note_made(session, &sent.attempt, "rfq", id).await?;
    let mut pair: [Funds; 2] = sent.context()?;
    if sent.reply.is_recovered {
        // The match was made without chains, so it could be a mainnet request.
        pair = pair.map(|funds| Funds { chain: None, ..funds });
    }
    session.set_note(format!("rfq:{id}"), pair).await?;
    session.note_user_id(sent.reply.author("userId")).await?;
    VenueReply::of(sent).await.map(OpenedRfq::Graphql)
}

/// The base and the quote that `order` names. If both are wrong, the error says so of both.
async fn resolve_pair(session: &WriteSession, order: &Order) -> Result<[Funds; 2]> {
    let [(base_token, base_chain), (quote_token, quote_chain)] = order.tokens()?;
    let base = venue::resolve(session, base_token, base_chain).await;
    let base = base.and_then(|base| {
        money::check_decimals("amount", &order.amount, &base.token, base.decimals).map(|()| base)
    });
    let quote = venue::resolve(session, quote_token, quote_chain).await;
    let [base, quote] = match (base, quote) {
        (Err(first), Err(second)) if first != second => {
            return Err(ToolError { message: format!("{first} {second}"), ..first });
        }
        (base, quote) => [base?, quote?],
    };
    if base.is_same_as(&quote) {
        return Err(ToolError::validation(format!("Both sides are {base}.")));
    } else if [&base, &quote].iter().all(|funds| funds.chain.as_deref() == Some("tron")) {
        return Err(ToolError::validation("Hashlock offers no pair with both sides on TRON."));
    }
    Ok([base, quote])
}

/// Warns of a token that went to its default chain, although it also trades on the chain that was
/// named for the other leg. The caller may have meant that one for both.
async fn default_chain_warning(
    session: &WriteSession,
    order: &Order,
    [base, quote]: &[Funds; 2],
) -> Option<String> {
    let (argument, funds, other) = match order.tokens().ok()?.map(|(_, chain)| chain) {
        [Some(named), None] => ("quoteChain", quote, named),
        [None, Some(named)] => ("baseChain", base, named),
        _ => return None,
    };
    // One leg on a testnet leaves the other on mainnet, as the tool's description says.
    let own =
        funds.known_chain().filter(|own| *own != other && own.is_test() == other.is_test())?;
    venue::resolve(session, &funds.token, Some(other)).await.ok()?;
    Some(format!(
        "This is a cross-chain request: with no '{argument}', {} is on {}. If the user means the \
         one on {}, cancel it and name both chains.",
        funds.token, own.name, other.name
    ))
}

async fn plan_request(
    session: &WriteSession,
    order: &Order,
    is_blind: Option<bool>,
) -> Result<Plan> {
    if is_blind == Some(true) && session.venue() == VenueKind::V1 {
        return Err(ToolError::validation(
            "Hashlock's /v1 API has no blind requests, so nothing was sent.",
        )
        .hint("Ask the user whether a public request will do."));
    }
    let [base, quote] = resolve_pair(session, order).await?;
    let seconds = order.expires_in.unwrap_or(NewRequest::DEFAULT_SECONDS);
    if session.is_graphql() && seconds > MAX_GRAPHQL_SECONDS {
        return Err(ToolError::validation(format!(
            "'expiresIn' must be at most {MAX_GRAPHQL_SECONDS} on the GraphQL API."
        )));
    }
    let [(_, base_chain), (_, quote_chain)] = order.tokens()?;
    let plan = Plan::new(Write::OpenRequest(Box::new(NewRequest {
        side: order.side,
        amount: order.amount.clone(),
        base: base.clone(),
        quote: quote.clone(),
        base_chain: base_chain.map(|chain| chain.name.to_owned()),
        quote_chain: quote_chain.map(|chain| chain.name.to_owned()),
        expires_in: order.expires_in,
        is_blind,
    })));
    let kind = if is_blind == Some(true) { "blind" } else { "public" };
    let mut action = format!("Open a {kind} request for quotes, for {seconds} seconds.");
    if base_chain.and(quote_chain).is_none() {
        action += " A chain was not named, which means mainnet.";
    }
    let base = base.with_amount(&order.amount);
    let plan = plan.context([&base, &quote]);
    let terms = Terms::new(order.side, base, quote, true);
    if !session.is_graphql() {
        check_leg_sizes(&terms)?;
    }
    let binds = "Binds: nothing yet. Accepting a bid is a deal of its own.".to_owned();
    Ok(plan.deal(Deal {
        binding: Binding::RequestFor { seconds },
        exchange: terms.exchange(),
        ..session.deal_with_facts(&action, &terms, None, Value::Null, vec![binds])
    }))
}

pub(super) const RESPOND_RFQ: About = About {
    name: "respond_rfq",
    toolset: "rfq",
    effect: Effect::CommitsFunds,
    reach: Reach::NONE,
    idempotent: false,
    description: "Quotes on someone else's request, as a maker. The quote is binding: the taker \
                  can accept it without asking again.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct RespondRfq {
    /// From list_open_rfqs.
    rfq_id: Id,
    /// Quote tokens for ONE base token. Under an API key, a total with too many decimals is rounded
    /// in the user's favour.
    price: Amount,
    /// How much of the base token. Under an API key, the request's whole size.
    amount: Amount,
    /// Seconds that the quote stands. GraphQL only: elsewhere it stands as long as the request.
    #[schemars(range(min = 1, max = 86400))]
    expires_in: Option<u32>,
    /// Under an API key, where the user would be the initiator: also accept, so that the quote
    /// binds at once. Hawser draws the secret. Default false.
    accept: Option<bool>,
}

/// The quote that was made.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum SubmittedQuote {
    /// On GraphQL: the venue's own quote, passed on as it is, with its id.
    Graphql(VenueReply),
    Rest(Box<QuoteView>),
}

pub(super) async fn respond_rfq(
    Repeatable(session): Repeatable,
    input: RespondRfq,
) -> Result<Recorded<SubmittedQuote>> {
    let session = &session;
    let RespondRfq { rfq_id, price, amount, expires_in, .. } = &input;
    let finish = |sent: Sent| async move {
        if !session.is_graphql() {
            return Ok(SubmittedQuote::Rest(Box::new(QuoteView::of(session, sent).await?)));
        }
        session.set_note(sent.context()?, rfq_id).await?;
        venue::note_made(session, &sent.attempt, "quote", sent.reply.id()?).await?;
        session.note_user_id(sent.reply.author("marketMakerId")).await?;
        VenueReply::of(sent).await.map(SubmittedQuote::Graphql)
    };
    let normalized =
        json!([rfq_id, price.value().to_string(), amount.value().to_string(), expires_in]);
    session.write(WriteKind::Normalized(normalized), plan_response(session, &input), finish).await
}

/// Rounds a total to the decimals that `/v1` takes, so that the maker's price is no worse than the
/// one it named.
fn round_for_maker(rfq: &Rfq, total: &Amount) -> Result<Amount> {
    let decimals = rfq.quote.decimals.min(MAX_DECIMALS);
    let strategy = match rfq.side {
        Side::Sell => RoundingStrategy::ToZero,
        Side::Buy => RoundingStrategy::AwayFromZero,
    };
    money::amount(total.value().round_dp_with_strategy(decimals, strategy)).ok_or_else(|| {
        ToolError::validation(format!(
            "The total of {total} {} is nothing at {decimals} decimals.",
            rfq.quote.token
        ))
    })
}

async fn plan_response(session: &WriteSession, input: &RespondRfq) -> Result<Plan> {
    let RespondRfq { rfq_id, price, amount, expires_in, accept } = input;
    if expires_in.is_some() && session.venue() == VenueKind::V1 {
        let message = "On Hashlock's /v1 API a quote cannot expire: it binds for as long as the \
                       request is open. Nothing was sent.";
        return Err(
            ToolError::validation(message).hint("Leave expiresIn out if the user accepts that.")
        );
    }
    let rfq = venue::rfq(session, rfq_id).await?;
    rfq.check_open(session.now().await?)?;
    money::check_decimals("amount", amount, &rfq.base.token, rfq.base.decimals)?;
    let total = money::total(price, amount)?;
    if amount.value() > rfq.size.value() {
        return Err(ToolError::validation(format!(
            "'amount' is {amount}, more than the {} {} requested.",
            rfq.size, rfq.base.token
        )));
    } else if !session.is_graphql() && amount.value() < rfq.size.value() {
        return Err(ToolError::validation(format!(
            "This venue has no partial quotes: 'amount' must be the whole {} {}.",
            rfq.size, rfq.base.token
        )));
    } else if !session.is_graphql() {
        let options = QuoteOptions { expires_in: *expires_in, accepts: *accept == Some(true) };
        return plan_quote(session, &rfq, &round_for_maker(&rfq, &total)?, options).await;
    }
    let action = format!("Quote on request {}.", sanitize(rfq_id));
    let offer = Offer {
        size: amount,
        commitment: Commitment::Option { seconds: *expires_in },
        ..Offer::new(action, &rfq, Party::Maker, &total)
    };
    let note_key =
        venue::graphql::quoted_key(&rfq.base.with_amount(amount), &rfq.quote.with_amount(&total));
    let write = Write::QuotePrice {
        rfq_id: rfq_id.to_string(),
        price: price.clone(),
        amount: amount.clone(),
        expires_in: *expires_in,
    };
    Ok(session.plan_offer(write, offer).await?.context(note_key))
}
