//! Preparing the transaction that locks the user's leg.

use hawser_core::{About, Effect, Reach};
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::build::{BuildStep, Sign, ToSign};
use super::checked::Checked;
use super::reserve::note_and_reserve;
use super::review::review;
use crate::escrow::bitcoin::Payment;
use crate::escrow::evm::EvmEscrow;
use crate::escrow::material::Material;
use crate::escrow::pins::Pins;
use crate::model::chain::{Chain, lock_hours};
use crate::model::hash::prefixed;
use crate::model::safety::{GRAPHQL_GAP, before, check_readable, unsafe_to_fund};
use crate::model::swap::{Leg, Role, Swap};
use crate::session::WriteSession;
use crate::tools::report::{LockTerms, Report, Reported, report};
use crate::venue::rest::{Build, signing_material};
use crate::{Result, venue};

pub(crate) const BUILD_FUND: About = About {
    name: "build_fund",
    toolset: "settle",
    effect: Effect::CommitsFunds,
    reach: Reach::NONE,
    idempotent: false,
    description: "Checks a swap against the approved deal (amounts, chains, payout address, fee, \
                  timelocks, the other side's lock), then gives what the user's wallet must sign \
                  to lock their leg. `verified` says that Hawser rebuilt it. Never fund without \
                  this tool.",
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct BuildFund {
    #[serde(flatten)]
    step: BuildStep,
    /// False if a browser wallet will sign at dealUrl. By default an EVM funding is reserved, which
    /// stops other clients for 30 minutes.
    reserve: Option<bool>,
}

/// What the wallet needs to fund, or with txHash what came of reporting the funding.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Fund {
    ToSign(Box<FundingToSign>),
    /// On GraphQL, which builds no transactions.
    Manual(ManualFunding),
    Reported(Report),
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FundingToSign {
    #[serde(flatten)]
    to_sign: ToSign,
    /// What the user pays on top of their leg.
    #[serde(skip_serializing_if = "Option::is_none")]
    fee: Option<String>,
    /// From when the user can take the leg back. RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    refundable_from: Option<Timestamp>,
    /// Warns of an earlier funding that the wallet may have sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ManualFunding {
    sign: Sign,
    /// The trade's id.
    swap_id: String,
    /// What to lock, such as "2 ETH on ethereum".
    moves: String,
    /// The user's role, for create_htlc.
    role: Option<Role>,
    /// The hashlock to lock under, with 0x.
    hashlock: String,
    /// When the lock is to end, in Unix seconds.
    timelock: Option<i64>,
    /// What to do next.
    next: &'static str,
    /// Warns of an earlier funding that the wallet may have sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

pub(crate) async fn build_fund(session: WriteSession, input: BuildFund) -> Result<Fund> {
    let step = input.step;
    let mut swap = venue::swap(&session, &step.id).await?;
    step.check(&session, &swap.mine)?;
    if let Some(transaction) = &step.tx_hash {
        let funded = Reported::Fund(LockTerms::default());
        return Box::pin(report(&session, &swap, funded, transaction)).await.map(Fund::Reported);
    }
    let now = session.now().await?;
    if session.is_graphql() {
        propose_timelocks(&mut swap, now);
    }
    swap.legs().into_iter().try_for_each(check_readable)?;
    Box::pin(review(&session, &mut swap, now)).await?;
    let prepared = Box::pin(prepare(&session, &swap)).await?;
    session.start_attended_funding(&swap.id).await?;
    Box::pin(note_and_reserve(&session, &swap, input.reserve != Some(false))).await?;
    if swap.takes_addresses {
        Box::pin(session.remember(&swap)).await?;
    }
    Ok(prepared)
}

async fn prepare(session: &WriteSession, swap: &Swap) -> Result<Fund> {
    let leg = &swap.mine;
    let warning =
        swap.earlier_funding.as_ref().map(|earlier| earlier.warning(swap.takes_addresses));
    if session.is_graphql() {
        let hashlock = match &swap.hashlock {
            Some(hashlock) if !swap.initiates() => hashlock.clone(),
            _ => session.hashlock_for(&swap.deal, None).await?,
        };
        return Ok(Fund::Manual(ManualFunding {
            sign: Sign::Manual,
            swap_id: swap.id.clone(),
            moves: leg.funds.to_string(),
            role: swap.role(),
            hashlock: prefixed(&hashlock),
            timelock: leg.timelock.map(Timestamp::as_second),
            next: "Hawser builds no transaction on this API. Have the user's wallet lock the \
                   amount under this hashlock and timelock, then record it with create_htlc.",
            warning,
        }));
    }
    let answer = signing_material(session, &swap.id, leg.name, Build::Fund).await?;
    let material = check(swap, session.pins(leg), &answer).map_err(|it| unsafe_to_fund(&it))?;
    let is_chain_checked = !swap.initiates() && swap.theirs.on_chain.shows_funds();
    Ok(Fund::ToSign(Box::new(FundingToSign {
        to_sign: ToSign::new(
            material.on_chain_of(leg),
            is_chain_checked,
            swap,
            leg,
            BUILD_FUND.name,
        ),
        fee: swap.fee.as_ref().map(ToString::to_string),
        refundable_from: leg.timelock,
        warning,
    })))
}

/// Rebuilds the funding from the swap, which has been compared with the approved deal, and compares
/// the venue's `answer` with that.
fn check(swap: &Swap, pins: Option<Pins>, answer: &Value) -> Result<Checked, Vec<String>> {
    let leg = &swap.mine;
    let in_transaction = |problems: Vec<String>| -> Vec<String> {
        let place = "in the transaction that Hashlock built";
        problems.iter().map(|problem| format!("{place}, {problem}")).collect()
    };
    match pins {
        Some(Pins::Evm(pins)) => {
            let calls = EvmEscrow::of(swap, leg, &pins).map_err(|problem| vec![problem])?.fund();
            Material::read(answer).and_then(|given| calls.check(&given)).map_err(in_transaction)?;
            let checked = Checked::own(&calls.material(), answer);
            Ok(match pins.token(&leg.funds.token) {
                Some(_) => checked,
                None => checked.unverified(format!(
                    "{} is not pinned, so its contract and decimals are the venue's word. The user \
                     can pin it under [hashlock.chains].",
                    leg.funds.token
                )),
            })
        }
        Some(Pins::Bitcoin(pins)) => {
            let payment =
                Payment::of(swap, leg.held.unwrap_or(0), &pins).map_err(|problem| vec![problem])?;
            Material::read(answer)
                .and_then(|given| payment.check(&given))
                .map_err(in_transaction)?;
            Ok(Checked::own(&payment.material(), answer))
        }
        None => Checked::undecoded(leg.family(), answer).map_err(in_transaction),
    }
}

/// Fills in the timelocks that are not set. On GraphQL each side picks its own as it funds.
fn propose_timelocks(swap: &mut Swap, now: Timestamp) {
    let hours = |leg: &Leg| {
        leg.funds
            .known_chain()
            .or(Chain::mainnet_of(&leg.funds.token))
            .map_or(4, |chain| lock_hours(chain.name))
    };
    let later = |hours| now.checked_add(SignedDuration::from_hours(hours)).unwrap_or(now);
    if swap.initiates() {
        let long = *swap
            .mine
            .timelock
            .get_or_insert(later(hours(&swap.mine).max(hours(&swap.theirs)) + 2));
        swap.theirs.timelock.get_or_insert(before(long, GRAPHQL_GAP));
    } else if let Some(long) = swap.theirs.timelock {
        // Two hours to claim in where the initiator's lock allows it, and never under the gap.
        let preferred = before(long, SignedDuration::from_hours(2)).max(later(2));
        swap.mine
            .timelock
            .get_or_insert(preferred.min(before(long, GRAPHQL_GAP)).min(later(hours(&swap.mine))));
    }
}
