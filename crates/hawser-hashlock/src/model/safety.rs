//! The checks before the two steps that can lose money for good: funding, and releasing the secret.

use hawser_core::ToolError;
use jiff::{SignedDuration, Timestamp};

use super::chain::Family;
use super::deal::{Funds, Terms};
use super::money;
use super::swap::{Leg, LockState, OnChain, Swap};
use super::text::format_time;
use crate::Result;

/// The least time left in which to claim. A claim that is still unconfirmed when the lock ends has
/// published the secret for nothing.
pub(crate) const CLAIM_MARGIN: SignedDuration = SignedDuration::from_mins(30);
/// The least time left in which to fund second: time to confirm, and then the claim's margin.
const SECOND_FUNDING_MARGIN: SignedDuration = SignedDuration::from_hours(1);
/// The least time left in which to fund first: time to confirm, and then the other side's margin.
const FIRST_FUNDING_MARGIN: SignedDuration = SignedDuration::from_mins(90);
/// The same on Bitcoin, whose three confirmations can take an hour.
const BITCOIN_FUNDING_MARGIN: SignedDuration = SignedDuration::from_hours(2);
/// The least that a Bitcoin leg may hold, in satoshis. The venue does not count a smaller escrow.
pub(crate) const SMALLEST_BITCOIN_LEG: u64 = 1_000;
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
    .hint(
        "Tell the user. A swap that is never funded lapses with no funds lost, though Hashlock may \
         count it against the account as a deal walked away from.",
    )
    .detail("problems", problems)
}

/// How long before the shorter timelock the user must have funded.
pub(crate) fn funding_margin(swap: &Swap) -> SignedDuration {
    match swap.mine.family() {
        // On GraphQL each side picks its timelock as it funds.
        _ if !swap.takes_addresses => SECOND_FUNDING_MARGIN,
        Some(Family::Bitcoin) => BITCOIN_FUNDING_MARGIN,
        _ if swap.initiates() => FIRST_FUNDING_MARGIN,
        _ => SECOND_FUNDING_MARGIN,
    }
}

/// Refuses terms that `/v1` would agree and could never settle.
pub(crate) fn check_leg_sizes(terms: &Terms) -> Result<()> {
    match size_problem(terms) {
        Some(problem) => Err(ToolError::validation(format!("This deal cannot settle: {problem}."))),
        None => Ok(()),
    }
}

fn size_problem(terms: &Terms) -> Option<String> {
    let smallest = rust_decimal::Decimal::from(SMALLEST_BITCOIN_LEG)
        / rust_decimal::Decimal::from(100_000_000);
    let is_too_small = |funds: &&Funds| {
        funds.known_chain().is_some_and(|chain| chain.family == Family::Bitcoin)
            && funds.size().is_some_and(|size| size < smallest)
    };
    let funds = [&terms.give, &terms.get].into_iter().find(is_too_small)?;
    Some(format!("{funds} is under the 1,000 satoshis (0.00001 BTC) that an escrow must hold"))
}

/// Fails if a reader that is set for `leg` could not read it.
pub(crate) fn check_readable(leg: &Leg) -> Result<()> {
    match &leg.on_chain {
        OnChain::Unreadable(error) => Err(ToolError::clone(error)),
        _ => Ok(()),
    }
}

/// Why the other side's lock cannot be relied on, if its chain was read and does not show it.
fn chain_problem(swap: &Swap) -> Option<String> {
    let OnChain::Read { problem: Some(problem), .. } = &swap.theirs.on_chain else { return None };
    Some(format!("the chain does not show the other side's lock as agreed: {problem}"))
}

/// Every reason in the swap itself not to fund it.
pub(crate) fn funding_problems(swap: &Swap, now: Timestamp) -> Vec<String> {
    let Swap { mine, theirs, .. } = swap;
    let mut problems = swap.local.contradictions.clone();
    problems.extend(chain_problem(swap).filter(|_| !swap.initiates()));
    problems.extend(size_problem(&swap.terms()).filter(|_| swap.takes_addresses));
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
        require(!swap.is_secret_released, "its secret has been released for a claim");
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
    let margin = funding_margin(swap);
    let least = match margin.as_mins() {
        60 => "an hour".to_owned(),
        minutes => format!("{minutes} minutes"),
    };
    require(
        now <= before(short, margin),
        &format!("the shorter timelock ({}) is less than {least} away", format_time(short)),
    );
    let own = if swap.initiates() { long } else { short };
    require(
        before(own, MAX_LOCK) <= now,
        &format!("your timelock ({}) is more than 27 hours away", format_time(own)),
    );
    problems
}

/// Checks that a secret that is still private may be released. `swap` must be freshly read.
pub(crate) fn check_release(swap: &Swap, now: Timestamp) -> Result<()> {
    let Swap { mine, theirs, local, .. } = swap;
    let has_time = |margin| theirs.timelock.is_some_and(|end| now <= before(end, margin));
    // Once a claim has been built, the other side may know the secret, and not claiming could lose
    // both legs. So nothing that the venue says can stop another.
    if swap.is_secret_released {
        let has_ended = !has_time(SignedDuration::ZERO);
        return if has_ended {
            Err(withheld(swap, "the other side's lock has ended"))
        } else {
            Ok(())
        };
    }
    check_readable(theirs).map_err(|error| ToolError {
        message: format!("The secret stays private until the other side's lock is read. {error}"),
        ..error
    })?;
    check_evidence(swap).map_err(|problem| withheld(swap, &problem))?;
    let is_mine_locked = matches!(mine.lock, LockState::Funded | LockState::Claimed);
    let problem = if theirs.lock == LockState::Short {
        "the other side's lock is short of the agreed amount".to_owned()
    } else if !(swap.is_live
        && theirs.lock == LockState::Funded
        && (is_mine_locked || local.is_offline))
    {
        "the two legs are not both funded in full".to_owned()
    } else if !has_time(CLAIM_MARGIN) {
        format!("less than {} minutes are left to claim", CLAIM_MARGIN.as_mins())
    } else {
        return Ok(());
    };
    Err(withheld(swap, &problem))
}

/// Checks that the other side's lock is shown by its chain, or else by a venue that has answered
/// and has not contradicted itself.
fn check_evidence(swap: &Swap) -> Result<(), String> {
    if swap.theirs.on_chain.is_read() {
        chain_problem(swap).map_or(Ok(()), Err)
    } else if swap.local.is_offline {
        Err("Hashlock does not answer, and no reader is set for the other side's chain".to_owned())
    } else {
        swap.local.contradictions.first().cloned().map_or(Ok(()), Err)
    }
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
