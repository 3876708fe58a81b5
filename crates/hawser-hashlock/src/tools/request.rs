//! Opening a request for quote, and quoting on someone else's.

use hawser_core::{Amount, Effect, Id, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{List, Repeatable, negotiate};
use crate::chain::Chain;
use crate::deal::{Side, Terms};
use crate::desk::Desk;
use crate::fields::{Fields, plain};
use crate::write::{Kind, Plan, Sent};
use crate::{Result, Venue, graphql, money, rest};

pub(super) const USUAL_EXPIRY: u32 = 300;

pub(super) fn tools(list: &mut List) {
    list.add(
        "create_rfq",
        Effect::CommitsFunds,
        create_rfq,
        include_str!("create_rfq.txt").trim_end(),
    );
    list.add("respond_rfq", Effect::CommitsFunds, respond_rfq,
        "Quotes on someone else's request, as a maker. The quote is binding: the taker can accept it without asking again.");
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Order {
    /// The token to buy or sell, such as ETH. An unverified token goes by its contract address.
    base_token: Id,
    /// The token it is priced in, such as USDC.
    quote_token: Id,
    /// What the user does with the base token.
    side: Side,
    /// How much of the base token, such as "0.5".
    amount: Amount,
    /// Omitted: the token's mainnet, or under a test API key its testnet.
    base_chain: Option<Chain>,
    /// As baseChain.
    quote_chain: Option<Chain>,
    /// Seconds that the request stays open. Default 300.
    #[schemars(range(min = 1, max = 86400))]
    pub(super) expires_in: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
struct CreateRfq {
    #[serde(flatten)]
    order: Order,
    /// A Ghost Auction, which hides the requester from the bidders. Not offered under an API key.
    #[serde(rename = "isBlind")]
    is_blind: Option<bool>,
    #[serde(flatten)]
    _repeatable: Repeatable,
}

async fn create_rfq(desk: Desk, input: CreateRfq) -> Result<Value> {
    open(&desk, &input.order, input.is_blind).await
}

pub(super) async fn open(desk: &Desk, order: &Order, is_blind: Option<bool>) -> Result<Value> {
    let legs = [(&order.base_token, order.base_chain), (&order.quote_token, order.quote_chain)]
        .map(|(token, chain)| {
            let network = desk.settings.network();
            let home = Chain::home_of(token).and_then(|home| Chain::keyed(home.key, network));
            (token.to_uppercase(), chain.or(home).map(|chain| chain.name))
        });
    let seconds = order.expires_in.unwrap_or(USUAL_EXPIRY);
    let meaning = json!([
        legs,
        order.side,
        order.amount.value().to_string(),
        seconds,
        is_blind == Some(true)
    ]);
    let conclude = |Sent { reply, mut context, attempt }| async move {
        let view = match desk.is_graphql() {
            true => reply,
            false => rest::rfq_view(&rest::assets(desk).await?, &reply["rfq"])?
                .with(json!({"recovered": reply["recovered"]}).present()),
        };
        attempt.opened(view.text("id")?);
        if desk.is_graphql() && view["recovered"] == true {
            // The match was made without chains, so it could be a mainnet request.
            for part in context.as_array_mut().into_iter().flatten() {
                part["chain"] = Value::Null;
            }
        }
        let key = format!("rfq:{}", view.text("id")?);
        graphql::remember(desk, key, context, graphql::author(&view, "userId")).await?;
        Ok(view)
    };
    desk.write(Kind::Meaning(meaning), plan(desk, order, is_blind), conclude).await
}

async fn plan(desk: &Desk, order: &Order, is_blind: Option<bool>) -> Result<Plan> {
    if is_blind == Some(true) && desk.venue() == Venue::V1 {
        return Err(ToolError::validation(
            "Hashlock's /v1 API has no blind requests, so nothing was sent.",
        )
        .hint("Ask the user whether a public request will do."));
    }
    let base = desk.resolve(&order.base_token, order.base_chain).await;
    let base = base.and_then(|base| {
        money::check_decimals("amount", &order.amount, &base.token, base.decimals).map(|()| base)
    });
    let (base, quote) = match (base, desk.resolve(&order.quote_token, order.quote_chain).await) {
        (Err(first), Err(second)) if first != second => {
            return Err(ToolError { message: format!("{first} {second}"), ..first });
        }
        (base, quote) => (base?, quote?),
    };
    if base.is_same_as(&quote) {
        return Err(ToolError::validation(format!("Both sides are {base}.")));
    } else if [&base, &quote].iter().all(|part| part.chain.as_deref() == Some("tron")) {
        return Err(ToolError::validation("Hashlock offers no pair with both sides on TRON."));
    }
    let seconds = order.expires_in.unwrap_or(USUAL_EXPIRY);
    let plan = if desk.is_graphql() {
        // The backend has no default chain for SUI.
        let chain = |named: Option<Chain>, token: &str| {
            named.map(|chain| chain.name).or((token == "SUI").then_some("sui"))
        };
        Plan::send(
            "CreateRFQ",
            json!({
                "baseToken": base.token, "baseChain": chain(order.base_chain, &base.token),
                "quoteToken": quote.token, "quoteChain": chain(order.quote_chain, &quote.token),
                "side": order.side, "amount": order.amount, "expiresIn": order.expires_in, "isBlind": is_blind,
            }),
        )
    } else {
        Plan::send(
            "POST /rfqs",
            json!({
                "direction": if order.side == Side::Sell { "sell_base" } else { "buy_base" },
                "baseAssetId": base.asset, "baseAmount": money::to_units(&order.amount, base.decimals),
                "quoteAssetId": quote.asset, "ttlSeconds": seconds, "visibility": "public",
                // Only the paper market gets this far with it.
                "isBlind": is_blind.filter(|is_blind| *is_blind),
            }),
        )
    };
    let kind = if is_blind == Some(true) { "blind" } else { "public" };
    let mut action = format!("Open a {kind} request for quotes, for {seconds} seconds.");
    if order.base_chain.and(order.quote_chain).is_none() {
        action += " A chain was not named, which means mainnet.";
    }
    let base = base.sized(&order.amount);
    let context = json!([base, quote]);
    let terms = Terms::new(order.side, base, quote, true);
    Ok(plan.context(context).deal(desk.deal(&action, &terms, None, Value::Null)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RespondRfq {
    /// From list_open_rfqs.
    rfq_id: Id,
    /// Quote tokens for ONE base token.
    price: Amount,
    /// How much of the base token. Under an API key, the request's whole size.
    amount: Amount,
    /// Seconds that the quote stands. GraphQL only: elsewhere it stands as long as the request.
    #[schemars(range(min = 1, max = 86400))]
    expires_in: Option<u32>,
    #[serde(flatten)]
    _repeatable: Repeatable,
}

async fn respond_rfq(desk: Desk, input: RespondRfq) -> Result<Value> {
    let (desk, RespondRfq { rfq_id, price, amount, expires_in, .. }) = (&desk, &input);
    let plan = async {
        if expires_in.is_some() && desk.venue() == Venue::V1 {
            return Err(ToolError::validation("On Hashlock's /v1 API a quote cannot expire: it binds for as long as the request is open. Nothing was sent.")
                .hint("Leave expiresIn out if the user accepts that."));
        }
        let rfq = desk.rfq(rfq_id).await?;
        rfq.check_open(desk.now().await?)?;
        money::check_decimals("amount", amount, &rfq.base.token, rfq.base.decimals)?;
        let total = money::total(price, amount)?;
        if amount.value() > rfq.size.value() {
            return Err(ToolError::validation(format!(
                "'amount' is {amount}, more than the {} {} requested.",
                rfq.size, rfq.base.token
            )));
        } else if !desk.is_graphql() && amount.value() < rfq.size.value() {
            return Err(ToolError::validation(format!(
                "This venue has no partial quotes: 'amount' must be the whole {} {}.",
                rfq.size, rfq.base.token
            )));
        } else if !desk.is_graphql() {
            return negotiate::plan_quote(desk, &rfq, &total, *expires_in);
        }
        let terms = rfq.terms(amount, &total, false);
        let lifetime =
            expires_in.map(|seconds| format!(", for {seconds} seconds")).unwrap_or_default();
        let action = format!(
            "Quote {price} {} per {} on request {}{lifetime}. The quote is binding.",
            rfq.quote.token,
            rfq.base.token,
            plain(rfq_id)
        );
        let key = graphql::quoted_key(&rfq.base.sized(amount), &rfq.quote.sized(&total));
        Ok(Plan::send(
            "SubmitQuote",
            json!({"rfqId": rfq_id, "price": price, "amount": amount, "expiresIn": expires_in}),
        )
        .context(key.into())
        .until(rfq.expires_at)
        .deal(desk.deal(&action, &terms, Some(rfq_id), Value::Null))
        .approves(format!("approved:{rfq_id}"), json!(terms)))
    };
    let conclude = |sent: Sent| async move {
        if !desk.is_graphql() {
            return negotiate::quote_result(sent);
        }
        desk.set_note(sent.context.as_str().unwrap_or_default().to_owned(), json!(rfq_id)).await?;
        let key = format!("quote:{}", sent.reply.text("id")?);
        graphql::remember(desk, key, json!(rfq_id), graphql::author(&sent.reply, "marketMakerId"))
            .await?;
        Ok(sent.reply)
    };
    let meaning =
        json!([rfq_id, price.value().to_string(), amount.value().to_string(), expires_in]);
    desk.write(Kind::Meaning(meaning), plan, conclude).await
}
