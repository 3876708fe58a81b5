//! The two ways in which funds come back: the claim and the refund. Neither needs the journal.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::build::{BuildStep, Sign, ToSign};
use crate::api::rest::segment;
use crate::model::hash;
use crate::model::text::format_time;
use crate::session::WriteSession;
use crate::tools::report::{Report, Step, report};
use crate::tools::results::VenueObject;
use crate::venue::rest::{Build, signing_material};
use crate::{Result, venue};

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
}

/// What the wallet needs to claim, or with txHash what came of reporting the claim.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Claim {
    ToSign(ToSign),
    /// On GraphQL, which builds no transactions.
    Manual(ManualClaim),
    Reported(Report),
    /// If the swap could not be read: the venue's own signing material, passed on as it is.
    MaterialOnly(VenueObject),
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
    let swap = match (venue::swap(&session.with_optional_notes(), &step.id).await, given.clone()) {
        (Ok(swap), _) => swap,
        (Err(failure), Some(given)) if !session.is_private_secret(&given).await? => {
            return claim_without_swap(&session, &step, given, failure).await;
        }
        (Err(failure), _) => return Err(failure),
    };
    let leg = &swap.theirs;
    step.check(&session, leg)?;
    if let Some(transaction) = &step.tx_hash {
        let claimed = Step::Claim { secret: given };
        return report(&session, &swap, claimed, transaction).await.map(Claim::Reported);
    }
    let secret = session.release_secret(&swap, given).await?;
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
    let material = signing_material(&session, &swap.id, leg.name, Build::Claim(&secret)).await?;
    Ok(Claim::ToSign(ToSign::new(material, &swap, leg, BUILD_CLAIM.name)))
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
    let material = signing_material(session, id, leg, Build::Claim(&secret)).await?;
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

/// What the wallet needs to refund, or with txHash what came of reporting the refund.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Refund {
    ToSign(ToSign),
    Reported(Report),
    /// If the swap could not be read: the venue's own signing material, passed on as it is.
    MaterialOnly(VenueObject),
}

pub(crate) async fn build_refund(session: WriteSession, step: BuildStep) -> Result<Refund> {
    session.use_reserved_requests();
    let swap = match venue::swap(&session.with_optional_notes(), &step.id).await {
        Ok(swap) => swap,
        Err(failure) => {
            let leg = step.leg_without_swap(&session, failure)?;
            let material = signing_material(&session, &step.id, leg, Build::Refund).await?;
            return Ok(Refund::MaterialOnly(material.into()));
        }
    };
    let leg = &swap.mine;
    step.check(&session, leg)?;
    if let Some(transaction) = &step.tx_hash {
        return report(&session, &swap, Step::Refund, transaction).await.map(Refund::Reported);
    }
    // The venue judges the time, so that a slow clock here cannot hold a refund up.
    match (signing_material(&session, &swap.id, leg.name, Build::Refund).await, leg.timelock) {
        (Ok(material), _) => {
            Ok(Refund::ToSign(ToSign::new(material, &swap, leg, BUILD_REFUND.name)))
        }
        (Err(error), Some(end)) => {
            let message = format!("{error} The timelock is {}.", format_time(end));
            Err(ToolError { message, ..error }.detail("refund_at", end.to_string()))
        }
        (Err(error), None) => Err(error),
    }
}
