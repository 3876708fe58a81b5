//! The checks before the two steps that can lose money for good: funding, and releasing the secret.

use hawser_core::ToolError;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::fields::Fields;
use super::money;
use super::swap::{LockState, Swap};
use super::text::{format_time, sanitize};
use crate::Result;

/// The least time left in which to claim. A claim that is still unconfirmed when the lock ends has
/// published the secret for nothing.
pub(crate) const CLAIM_MARGIN: SignedDuration = SignedDuration::from_mins(30);
/// The least time left in which to fund: time to confirm, and then the claim's margin.
pub(crate) const FUNDING_MARGIN: SignedDuration = SignedDuration::from_hours(1);
/// How much longer the initiator's lock must last. `/v1` promises two hours.
const V1_GAP: SignedDuration = SignedDuration::from_mins(115);
pub(crate) const GRAPHQL_GAP: SignedDuration = SignedDuration::from_mins(30);
/// The longest that the user's funds may be locked: Bitcoin's 24 hours, the gap and a spare hour.
const MAX_LOCK: SignedDuration = SignedDuration::from_hours(27);
pub(crate) const MAX_FEE_BPS: u32 = 30;

pub(crate) fn before(time: Timestamp, margin: SignedDuration) -> Timestamp {
    time.checked_sub(margin).unwrap_or(Timestamp::MIN)
}

pub(crate) fn unsafe_to_fund(problems: &[String]) -> ToolError {
    ToolError::invalid_state(format!(
        "This swap must not be funded as it stands: {}.",
        problems.join("; ")
    ))
    .hint("Tell the user. A swap that is never funded lapses at no cost.")
    .detail("problems", problems)
}

/// Every reason in the swap itself not to fund it.
pub(crate) fn funding_problems(swap: &Swap, now: Timestamp) -> Vec<String> {
    let Swap { mine, theirs, .. } = swap;
    let mut problems = Vec::new();
    let mut require =
        |is_fine: bool, problem: &str| problems.extend((!is_fine).then(|| problem.to_owned()));
    require(swap.is_initiator.is_some(), "it is not known which side is yours");
    require(swap.is_live, &format!("it is {}", swap.status));
    require(
        mine.lock == LockState::Unfunded || swap.needs_top_up(),
        "your leg has been funded already, or its funding is on its way",
    );
    require(
        mine.funds.amount.is_some() && theirs.funds.amount.is_some(),
        "its amounts cannot be read",
    );
    if swap.initiates() {
        require(swap.public_secret.is_none(), "its secret is public already");
    } else {
        require(
            theirs.lock != LockState::Short,
            "the other side's lock is short of the agreed amount",
        );
        require(
            matches!(theirs.lock, LockState::Funded | LockState::Short),
            "the other side's lock is not confirmed",
        );
        require(swap.hashlock.is_some(), "it has no hashlock");
    }
    if swap.takes_addresses {
        require(
            theirs.payout_address.is_some(),
            "your payout address is not set (use set_swap_address)",
        );
    }
    if let (Some(fee), Some(size)) = (&swap.fee, &mine.funds.amount) {
        let is_small = fee.size().is_some_and(|fee| fee <= money::share(size, MAX_FEE_BPS));
        require(
            is_small && fee.asset == mine.funds.asset,
            &format!("its fee of {fee} is not within {MAX_FEE_BPS} basis points of your leg"),
        );
    }
    let [Some(long), Some(short)] = swap.legs().map(|leg| leg.timelock) else {
        require(false, "its timelocks cannot be read");
        return problems;
    };
    let gap = if swap.takes_addresses { V1_GAP } else { GRAPHQL_GAP };
    require(
        short <= before(long, gap),
        &format!(
            "the initiator's timelock ({}) does not outlast the other ({}) by {} minutes",
            format_time(long),
            format_time(short),
            gap.as_mins()
        ),
    );
    require(
        now <= before(short, FUNDING_MARGIN),
        &format!("the shorter timelock ({}) is less than an hour away", format_time(short)),
    );
    let own = if swap.initiates() { long } else { short };
    require(
        before(own, MAX_LOCK) <= now,
        &format!("your timelock ({}) is more than 27 hours away", format_time(own)),
    );
    problems
}

/// Checks a funding transaction against the user's leg, as far as it can be read without decoding
/// contract calls.
pub(crate) fn check_material(swap: &Swap, material: &Value) -> Result<()> {
    let funds = &swap.mine.funds;
    let units = |amount: Option<&hawser_core::Amount>| {
        amount
            .and_then(|amount| money::to_units(amount, funds.decimals).parse::<u128>().ok())
            .unwrap_or(0)
    };
    let fee = units(swap.fee.as_ref().and_then(|fee| fee.amount.as_ref()));
    let lacking = units(funds.amount.as_ref()).saturating_sub(swap.mine.held.unwrap_or(0));
    let number = |value: &Value| match value {
        Value::Null => Some(0),
        Value::String(text) => match text.strip_prefix("0x") {
            Some("") => Some(0),
            Some(digits) => u128::from_str_radix(digits, 16).ok(),
            None => text.parse().ok(),
        },
        _ => value.as_u64().map(u128::from),
    };
    let values = material.list("txs").unwrap_or_default().iter().map(|tx| &tx["value"]);
    let paid = values
        .chain([&material["amountSats"], &material["feeAmountSats"]])
        .try_fold(0_u128, |sum, value| sum.checked_add(number(value)?));
    let mut problems = Vec::new();
    if paid.is_none_or(|paid| paid > lacking.saturating_add(fee))
        || number(&material["feeAmountSats"]) > Some(fee)
    {
        problems.push(format!(
            "the transaction that Hashlock built pays more than is due for {funds} or its fee"
        ));
    }
    if let (Some(built), Some(chain)) = (material["chainId"].as_u64(), funds.known_chain())
        && chain.evm_id != Some(built)
    {
        problems.push(format!(
            "the transaction that Hashlock built is for chain id {built}, not {}",
            chain.name
        ));
    }
    if let (Some(built), Some(escrow)) = (material.optional_text("payTo"), &swap.mine.contract)
        && built != escrow
    {
        problems.push(format!(
            "the payment that Hashlock built goes to {}, not to the swap's escrow",
            sanitize(built)
        ));
    }
    if problems.is_empty() { Ok(()) } else { Err(unsafe_to_fund(&problems)) }
}

/// Checks that a secret that is still private may be released. `swap` must be freshly read.
pub(crate) fn check_release(swap: &Swap, now: Timestamp) -> Result<()> {
    // Once a claim has been built, the other side may know the secret, and not claiming could
    // lose both legs.
    let margin = if swap.is_secret_released { SignedDuration::ZERO } else { CLAIM_MARGIN };
    let problem = if swap.theirs.lock == LockState::Short {
        "the other side's lock is short of the agreed amount".to_owned()
    } else if !swap.is_locked_in_full() {
        "the two legs are not both funded in full".to_owned()
    } else if swap.theirs.timelock.is_none_or(|end| now > before(end, margin)) {
        format!("less than {} minutes are left to claim", CLAIM_MARGIN.as_mins())
    } else {
        return Ok(());
    };
    Err(withheld(swap, &problem))
}

/// The error that refuses to release the secret.
pub(crate) fn withheld(swap: &Swap, problem: &str) -> ToolError {
    let refund = swap
        .mine
        .timelock
        .map(|end| format!(" Whatever you locked can be refunded from {}.", format_time(end)));
    let message = format!("The secret stays private: {problem}.{}", refund.unwrap_or_default());
    let hint = "Follow list_swaps. Do not publish the secret another way: the other side could \
                take both legs.";
    ToolError::invalid_state(message)
        .hint(hint)
        .detail("refund_at", serde_json::json!(swap.mine.timelock))
}
