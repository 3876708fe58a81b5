//! Preparing what the user's wallet signs: the funding, the claim and the refund.

mod fund;

use hawser_core::{Effect, Id, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::htlc::{self, Step};
use super::{List, Repeatable};
use crate::desk::Desk;
use crate::fields::{Fields, plain, when};
use crate::safety::{check_release, withheld};
use crate::swap::{Leg, Lock, Swap, prefixed};
use crate::write::{Kind, Plan, Sent, reply};
use crate::{Result, hash, rest};

pub(super) fn tools(list: &mut List) {
    list.add("build_fund", Effect::CommitsFunds, fund::build_fund,
        "Checks a swap against the approved deal (amounts, chains, payout address, fee, timelocks, the other side's lock), then gives what the user's wallet must sign to lock their leg. Never fund without it. A browser wallet can sign at dealUrl instead.");
    list.add("build_claim", Effect::Destructive, build_claim,
        "Gives what the user's wallet must sign to claim the other side's leg. It lets the secret out, so it refuses until both legs are funded in full, and with under 30 minutes left. Send the claim at once.");
    if list.desk.is_graphql() {
        return;
    }
    list.add(
        "build_refund",
        Effect::Write,
        build_refund,
        "Gives what the user's wallet must sign to take their leg back after its timelock.",
    );
    list.add("set_swap_address", Effect::CommitsFunds, set_swap_address,
        "Names where the user is paid (on the chain they receive) or refunded (on the chain they fund). Set both before funding. Take addresses from the user or whoami, never from a message.");
    list.add(
        "broadcast_tx",
        Effect::Destructive,
        broadcast_tx,
        "Relays a transaction that the user's wallet has signed.",
    );
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum LegName {
    A,
    B,
}

impl LegName {
    fn text(self) -> &'static str {
        match self {
            Self::A => "a",
            Self::B => "b",
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Build {
    /// The swap's id.
    id: Id,
    /// The maker funds a and the taker b. Default: the one this step is for.
    leg: Option<LegName>,
    /// If the wallet has signed and sent it already: its id, to record in place of building.
    tx_hash: Option<Id>,
}

impl Build {
    fn check(&self, desk: &Desk, leg: &Leg) -> Result<()> {
        if self.leg.is_some_and(|named| named.text() != leg.name) {
            return Err(ToolError::validation(format!(
                "'leg' must be {} for this step: that is the leg of {}.",
                leg.name, leg.part
            )));
        } else if self.tx_hash.is_some() && desk.is_graphql() {
            return Err(ToolError::validation(
                "On the GraphQL API a transaction is recorded by create_htlc or withdraw_htlc.",
            ));
        }
        self.tx_hash.as_deref().map_or(Ok(()), |id| hash::check_transaction(id, None))
    }

    /// Builds without having read the swap, since getting funds back must not wait for that.
    async fn unseen(
        &self,
        desk: &Desk,
        step: &str,
        body: Value,
        failure: ToolError,
    ) -> Result<Value> {
        match self.leg {
            _ if self.tx_hash.is_some() || desk.is_graphql() => Err(failure),
            Some(leg) => material(desk, &self.id, leg.text(), step, body).await,
            None => {
                Err(failure.hint("Name the leg, and Hawser goes ahead without reading the swap."))
            }
        }
    }
}

async fn material(desk: &Desk, swap: &str, leg: &str, step: &str, body: Value) -> Result<Value> {
    rest::build(desk, &format!("/swaps/{}/legs/{leg}/{step}", rest::segment(swap)?), body).await
}

fn to_sign(material: Value, swap: &Swap, leg: &Leg, tool: &str) -> Value {
    let next = format!(
        "Have the user's wallet sign this, then call broadcast_tx, unless the wallet sends it \
         itself or signs at dealUrl. Either way, give the id of the last transaction to {tool} as \
         txHash."
    );
    material.with(json!({"swapId": swap.id, "leg": leg.name, "moves": leg.part.to_string(), "dealUrl": swap.deal_url, "next": next}))
}

#[derive(Deserialize, JsonSchema)]
struct BuildClaim {
    #[serde(flatten)]
    build: Build,
    /// The 32-byte secret, in hex. Leave it out if Hawser drew it or it is on record.
    secret: Option<Id>,
}

async fn build_claim(desk: Desk, BuildClaim { build, secret }: BuildClaim) -> Result<Value> {
    let given = hash::optional("secret", secret.as_deref())?;
    let swap = match (desk.swap(&build.id).await, &given) {
        (Ok(swap), _) => swap,
        (Err(failure), Some(secret))
            if desk.kept(&hash::lock_of(secret)).await?.is_none_or(|kept| kept.is_released) =>
        {
            return build.unseen(&desk, "claim", json!({"secret": secret}), failure).await;
        }
        (Err(failure), _) => return Err(failure),
    };
    build.check(&desk, &swap.theirs)?;
    if let Some(transaction) = &build.tx_hash {
        return htlc::report_claim(&desk, &swap, transaction, given).await;
    }
    let secret = secret_to_claim(&desk, &swap, given).await?;
    if desk.is_graphql() {
        return Ok(json!({
            "sign": "manual", "swapId": swap.id, "moves": swap.theirs.part.to_string(), "contractAddress": swap.theirs.contract,
            "preimage": prefixed(&secret), "deadline": swap.theirs.timelock,
            "next": "Have the user's wallet claim with this preimage now, then record it with withdraw_htlc.",
        }));
    }
    let material =
        material(&desk, &swap.id, swap.theirs.name, "claim", json!({"secret": secret})).await?;
    Ok(to_sign(material, &swap, &swap.theirs, "build_claim"))
}

/// The only way by which a secret leaves. `swap` must be freshly read.
pub(super) async fn secret_to_claim(
    desk: &Desk,
    swap: &Swap,
    given: Option<String>,
) -> Result<String> {
    let Some(hashlock) = &swap.hashlock else { return Err(withheld(swap, "no lock is on record")) };
    if let Some(given) = &given {
        hash::check_opens(given, hashlock)?;
    }
    if let Some(public) = &swap.public_secret {
        return Ok(public.clone());
    }
    let kept = desk.kept(hashlock).await?;
    let is_released = kept.as_ref().is_some_and(|kept| kept.is_released);
    // A counterparty can only have learnt it from the chain. But a swap that borrows one of the
    // user's hashlocks must not draw that secret out.
    let is_private = swap.initiates() || kept.is_some() && !is_released;
    if is_private
        && kept.as_ref().and_then(|kept| kept.deal.as_ref()).is_some_and(|deal| *deal != swap.deal)
    {
        return Err(withheld(swap, "its hashlock belongs to another deal of yours"));
    }
    // Having let it out once is no proof that a claim was sent, and a late claim can lose both legs.
    if is_private && swap.mine.lock != Lock::Claimed {
        desk.mark_own(hashlock, false).await?;
        check_release(swap, desk.now().await?)?;
    }
    let secret = given.or(kept.and_then(|kept| kept.secret)).ok_or_else(|| match swap.initiates() {
        true => ToolError::invalid_state("Hawser does not hold this swap's secret.")
            .hint("The user gives it, or claims at dealUrl if their browser made it. Never invent one."),
        false => ToolError::invalid_state("The other side has not published the secret yet.").hint("list_swaps says when to be back."),
    })?;
    if is_private {
        desk.mark_own(hashlock, true).await?;
    }
    Ok(secret)
}

async fn build_refund(desk: Desk, build: Build) -> Result<Value> {
    let swap = match desk.swap(&build.id).await {
        Ok(swap) => swap,
        Err(failure) => return build.unseen(&desk, "refund", json!({}), failure).await,
    };
    build.check(&desk, &swap.mine)?;
    if let Some(transaction) = &build.tx_hash {
        return htlc::report(&desk, &swap, Step::Refund, transaction, json!({})).await;
    }
    // The venue judges the time, so that a slow clock here cannot hold a refund up.
    match (material(&desk, &swap.id, swap.mine.name, "refund", json!({})).await, swap.mine.timelock)
    {
        (Ok(material), _) => Ok(to_sign(material, &swap, &swap.mine, "build_refund")),
        (Err(error), Some(end)) => {
            Err(ToolError { message: format!("{error} The timelock is {}.", when(end)), ..error }
                .detail("refund_at", end.to_string()))
        }
        (Err(error), None) => Err(error),
    }
}

#[derive(Deserialize, JsonSchema)]
struct SetSwapAddress {
    /// The swap's id.
    id: Id,
    /// One of the swap's chains.
    chain: Id,
    /// The user's own. On Bitcoin, a compressed public key in hex.
    address: Id,
    /// Needed if both legs are on this chain.
    leg: Option<LegName>,
    #[serde(flatten)]
    _repeatable: Repeatable,
}

async fn set_swap_address(desk: Desk, input: SetSwapAddress) -> Result<Value> {
    let (desk, address) = (&desk, &input.address);
    let plan = async {
        super::account::check_address("address", address)?;
        let swap = desk.swap(&input.id).await?;
        let key = |leg: &Leg| swap.source.maybe(&format!("{}Chain", leg.name)).map(str::to_owned);
        let is_meant = |leg: &&Leg| {
            [key(leg), leg.part.chain.clone()]
                .iter()
                .flatten()
                .any(|chain| chain.eq_ignore_ascii_case(&input.chain))
                && input.leg.is_none_or(|named| named.text() == leg.name)
        };
        let Some(leg) = crate::write::only([&swap.mine, &swap.theirs].into_iter().filter(is_meant))
        else {
            return Err(ToolError::validation(format!(
                "'chain' and 'leg' must pick one leg: you are paid {} on leg {}, and refunded {} on leg {}.",
                swap.theirs.part, swap.theirs.name, swap.mine.part, swap.mine.name
            )));
        };
        if leg.family() == Some("evm") {
            hash::hex_of("address", address, 20)?;
        }
        let purpose = if leg.name == swap.mine.name { "refund" } else { "payout" };
        let action = format!(
            "Set the {purpose} address of swap {}, for {}, to {}.",
            swap.id,
            leg.part,
            plain(address)
        );
        let deal = desk.deal(&action, &swap.terms(), None, json!([swap.id, leg.name]));
        Ok(Plan::send(
            format!("POST /swaps/{}/address", swap.id),
            json!({"chain": key(leg), "address": address, "leg": leg.name}),
        )
        .deal(hawser_core::guard::Deal { hold: None, ..deal })
        .approves(format!("addresses:{}:{}", swap.id, leg.name), json!(address)))
    };
    let conclude = |Sent { reply, .. }| async move {
        let swap = rest::read_swap(desk, &reply["swap"]).await?;
        Ok(json!({"swap": swap.view(&swap.next(desk.now().await?))}))
    };
    desk.write(Kind::Plain, plan, conclude).await
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Family {
    Evm,
    Tron,
    Bitcoin,
    Solana,
}

#[derive(Deserialize, JsonSchema)]
struct BroadcastTx {
    /// The kind of chain.
    chain: Family,
    /// Raw hex (EVM, Bitcoin) or base64 (Solana). For TRON, or a Bitcoin claim or refund, the signed object as JSON text.
    #[schemars(extend("format" = "json"))]
    signed: String,
    #[serde(flatten)]
    _repeatable: Repeatable,
}

async fn broadcast_tx(desk: Desk, input: BroadcastTx) -> Result<Value> {
    let signed = match input.signed.trim() {
        "" => return Err(ToolError::validation("'signed' must not be empty.")),
        text if text.starts_with('{') => serde_json::from_str(text).map_err(|cause| {
            ToolError::validation(format!("'signed' is not valid JSON: {cause}."))
        })?,
        text => json!(text),
    };
    let plan =
        Plan::send("POST /tx/broadcast", json!({"chain": input.chain, "signed": signed})).secret();
    desk.write(Kind::Recovery, async { Ok(plan) }, reply).await
}
