//! The two ways in which funds come back: the claim and the refund. Neither needs the journal.

use hawser_core::{About, Effect, ErrorCode, Id, Reach, ToolError};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::build::{BuildStep, MaterialOnly, Sign, ToSign};
use super::presign::{Presign, Presigning};
use super::spend::{self, Payout};
use crate::api::rest::segment;
use crate::escrow::bitcoin::Branch;
use crate::model::hash;
use crate::model::swap::{Leg, LockState, Swap};
use crate::model::text::format_time;
use crate::session::WriteSession;
use crate::tools::report::{Report, Reported, report};
use crate::venue::rest::{Build, signing_material};
use crate::{Result, VenueKind, venue};

pub(crate) const BUILD_CLAIM: About = About {
    name: "build_claim",
    toolset: "settle",
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: false,
    description: "Gives what the user's wallet must sign to claim the other side's leg. It lets \
                  the secret out, so it refuses until both legs are funded in full, and with under \
                  30 minutes left. Send the claim at once.",
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct BuildClaim {
    #[serde(flatten)]
    step: BuildStep,
    /// The 32-byte secret, in hex. Leave it out if Hawser drew it or it is on record.
    secret: Option<Id>,
    #[serde(flatten)]
    presign: Presign,
}

/// What the wallet needs to claim, or with txHash what came of reporting the claim.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Claim {
    ToSign(ToSign),
    /// On GraphQL, which builds no transactions.
    Manual(ManualClaim),
    Reported(Report),
    Presigning(Presigning),
    MaterialOnly(MaterialOnly),
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ManualClaim {
    sign: Sign,
    /// The trade's id.
    swap_id: String,
    /// What the claim takes, such as "7000 USDC on ethereum".
    moves: String,
    /// The escrow's address, if the venue has it.
    contract_address: Option<String>,
    /// The secret, with 0x.
    preimage: String,
    /// When the lock ends. RFC 3339.
    #[schemars(with = "Option<String>")]
    deadline: Option<Timestamp>,
    /// What to do next.
    next: &'static str,
}

pub(crate) async fn build_claim(session: WriteSession, input: BuildClaim) -> Result<Claim> {
    session.use_reserved_requests();
    let step = input.step;
    let given = hash::parse_optional("secret", input.secret.as_deref())?;
    let swap = match (Box::pin(read_swap(&session, &step)).await, given.clone()) {
        (Ok(swap), _) => swap,
        (Err(failure), Some(given))
            if !input.presign.is_asked() && !session.is_private_secret(&given).await? =>
        {
            return Box::pin(claim_without_swap(&session, &step, given, failure)).await;
        }
        (Err(failure), _) => return Err(failure),
    };
    let leg = &swap.theirs;
    step.check(&session, leg)?;
    if let Some(transaction) = &step.tx_hash {
        let claimed = Reported::Claim { secret: given };
        return Box::pin(report(&session, &swap, claimed, transaction)).await.map(Claim::Reported);
    } else if input.presign.is_asked() {
        return Box::pin(input.presign.run(&session, &swap, Branch::Claim))
            .await
            .map(Claim::Presigning);
    }
    let secret = Box::pin(session.release_secret(&swap, given)).await?;
    if session.is_graphql() {
        return Ok(Claim::Manual(ManualClaim {
            sign: Sign::Manual,
            swap_id: swap.id.clone(),
            moves: leg.funds.to_string(),
            contract_address: leg.contract.clone(),
            preimage: hash::prefixed(secret.expose()),
            deadline: leg.timelock,
            next: "Have the user's wallet claim with this preimage now, then record it with \
                   withdraw_htlc.",
        }));
    }
    let answer = Box::pin(ask_venue(&session, &swap, leg, Build::Claim(&secret))).await;
    let payout = Payout::Claim(secret.to_bytes());
    Box::pin(to_sign(&session, &swap, payout, answer, BUILD_CLAIM.name)).await.map(Claim::ToSign)
}

/// The swap from the venue or, if that fails, as it is remembered.
async fn read_swap(session: &WriteSession, step: &BuildStep) -> Result<Swap> {
    match venue::swap(&session.with_optional_notes(), &step.id).await {
        Err(failure) if step.tx_hash.is_none() => {
            session.remembered_swap(&step.id).await.ok_or(failure)
        }
        outcome => outcome,
    }
}

/// Asks the venue for its transaction. It is not waited for long where Hawser can build its own.
async fn ask_venue(
    session: &WriteSession,
    swap: &Swap,
    leg: &Leg,
    build: Build<'_>,
) -> Result<Value> {
    let asking = signing_material(session, &swap.id, leg.name, build);
    if leg.contract.is_none() || session.pins(leg).is_none() {
        return asking.await;
    }
    tokio::time::timeout(session.timeout() / 2, asking).await.unwrap_or_else(|_| {
        Err(ToolError::new(ErrorCode::UpstreamRpcError, "Hashlock did not answer in time."))
    })
}

/// Makes the result from the venue's `answer`. `tool` is the one that was called.
async fn to_sign(
    session: &WriteSession,
    swap: &Swap,
    payout: Payout,
    answer: Result<Value>,
    tool: &str,
) -> Result<ToSign> {
    let leg = swap.leg_for(payout.branch().step());
    // A refusal stands for a leg that is empty, and on paper, where the venue is the chain.
    let is_empty = match leg.lock {
        LockState::Claimed | LockState::Refunded => true,
        LockState::Unfunded => leg.contract.is_none() && swap.local.sent_outputs.is_empty(),
        _ => false,
    };
    let answer = match answer {
        Err(refusal) if is_empty || session.venue() == VenueKind::Paper => return Err(refusal),
        answer => answer,
    };
    let material = spend::prepare(session, swap, payout, answer).await?;
    Ok(ToSign::new(material, leg.on_chain.shows_funds(), swap, leg, tool))
}

/// Builds a claim with the caller's secret, after reading the swap ended in `failure`.
async fn claim_without_swap(
    session: &WriteSession,
    step: &BuildStep,
    given: String,
    failure: ToolError,
) -> Result<Claim> {
    let leg = step.leg_without_swap(session, failure.clone())?;
    let id = segment(&step.id)?;
    let secret = session.release_without_swap(id, given).await?.ok_or(failure)?;
    let answer = signing_material(session, id, leg, Build::Claim(&secret)).await?;
    let material = spend::prepare_without_swap(session, Payout::Claim(secret.to_bytes()), answer)?;
    Ok(Claim::MaterialOnly(material.into()))
}

pub(crate) const BUILD_REFUND: About = About {
    name: "build_refund",
    toolset: "settle",
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Gives what the user's wallet must sign to take their leg back after its \
                  timelock.",
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct BuildRefund {
    #[serde(flatten)]
    step: BuildStep,
    #[serde(flatten)]
    presign: Presign,
}

/// What the wallet needs to refund, or with txHash what came of reporting the refund.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Refund {
    ToSign(ToSign),
    Reported(Report),
    Presigning(Presigning),
    MaterialOnly(MaterialOnly),
}

pub(crate) async fn build_refund(session: WriteSession, input: BuildRefund) -> Result<Refund> {
    session.use_reserved_requests();
    let BuildRefund { step, presign } = input;
    let swap = match Box::pin(read_swap(&session, &step)).await {
        Ok(swap) => swap,
        Err(failure) if presign.is_asked() => return Err(failure),
        Err(failure) => {
            let leg = step.leg_without_swap(&session, failure)?;
            let answer = signing_material(&session, &step.id, leg, Build::Refund).await?;
            let material = spend::prepare_without_swap(&session, Payout::Refund, answer)?;
            return Ok(Refund::MaterialOnly(material.into()));
        }
    };
    let leg = &swap.mine;
    step.check(&session, leg)?;
    if let Some(transaction) = &step.tx_hash {
        return Box::pin(report(&session, &swap, Reported::Refund, transaction))
            .await
            .map(Refund::Reported);
    } else if presign.is_asked() {
        return Box::pin(presign.run(&session, &swap, Branch::Refund))
            .await
            .map(Refund::Presigning);
    }
    // Either clock is enough, the venue's or this one, so that neither can hold a refund up.
    match (Box::pin(ask_venue(&session, &swap, leg, Build::Refund)).await, leg.timelock) {
        (Err(error), Some(end)) if session.now().await? < end => {
            let message = format!("{error} The timelock is {}.", format_time(end));
            Err(ToolError { message, ..error }.detail("refund_at", end.to_string()))
        }
        (answer, _) => {
            let built = to_sign(&session, &swap, Payout::Refund, answer, BUILD_REFUND.name);
            Box::pin(built).await.map(Refund::ToSign)
        }
    }
}
