//! What Hawser has verified of a swap, and what it has not. These only inform: the checks that stop
//! a funding or a claim are made when that is built.

use serde::Serialize;

use crate::Result;
use crate::escrow::pins::Pins;
use crate::model::swap::{Leg, LockState, OnChain, Swap};
use crate::model::{VenueKind, hash};
use crate::session::WriteSession;

/// One finding, in a sentence for the user.
#[derive(Clone, Serialize)]
pub(super) struct Check {
    verdict: Verdict,
    text: String,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Verified,
    /// Hawser has not checked it, or cannot.
    NotVerified,
    /// Hawser has checked it, and it is wrong.
    Failed,
}

fn verified(text: impl Into<String>) -> Check {
    Check { verdict: Verdict::Verified, text: text.into() }
}

fn not_verified(text: impl Into<String>) -> Check {
    Check { verdict: Verdict::NotVerified, text: text.into() }
}

fn failed(text: impl Into<String>) -> Check {
    Check { verdict: Verdict::Failed, text: text.into() }
}

/// The findings on a swap that has just been read.
pub(super) async fn of(session: &WriteSession, swap: &Swap) -> Vec<Check> {
    if swap.is_initiator.is_none() {
        return vec![not_verified("Hawser cannot tell which side is yours, so it checks nothing.")];
    }
    let contradiction = |problem| failed(format!("The venue's record is wrong: {problem}."));
    let mut checks: Vec<_> = swap.local.contradictions.iter().map(contradiction).collect();
    if swap.local.is_offline {
        checks.push(not_verified(
            "The venue does not give this swap, so it is shown from Hawser's own record.",
        ));
    }
    match against_own_records(session, swap).await {
        Ok(found) => checks.extend(found),
        Err(error) => {
            checks.push(not_verified(format!("Hawser's records cannot be read. {error}")))
        }
    }
    checks.push(funding(session, swap));
    checks.push(escrow(session, swap, &swap.mine));
    checks.push(escrow(session, swap, &swap.theirs));
    checks
}

async fn against_own_records(session: &WriteSession, swap: &Swap) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    if swap.local.is_remembered {
        checks.push(verified(
            "The amounts, addresses and timelocks are those that Hawser stored with your funding.",
        ));
    } else {
        checks.push(terms(session, swap).await?);
        if swap.takes_addresses {
            let Swap { mine, theirs, .. } = swap;
            for (purpose, leg, shown) in
                [("payout", theirs, &theirs.payout_address), ("refund", mine, &mine.refund_address)]
            {
                checks.push(address(session, swap, purpose, leg, shown.as_deref()).await?);
            }
        }
    }
    if let Some(hashlock) = swap.hashlock.as_ref().filter(|_| swap.initiates()) {
        checks.push(secret(session, swap, hashlock).await?);
    }
    Ok(checks)
}

async fn terms(session: &WriteSession, swap: &Swap) -> Result<Check> {
    let approved = session.approved_terms(swap.request.as_ref().unwrap_or(&swap.id)).await?;
    Ok(match approved.last() {
        None => {
            not_verified("The deal was not agreed through Hawser: its terms are the venue's word.")
        }
        Some(_) if approved.iter().any(|known| known.is_same_as(&swap.terms())) => {
            verified("The amounts and chains are those agreed through Hawser.")
        }
        Some(last) => failed(format!(
            "The terms are not those agreed through Hawser, which give {} for {}.",
            last.give, last.get
        )),
    })
}

async fn address(
    session: &WriteSession,
    swap: &Swap,
    purpose: &str,
    leg: &Leg,
    shown: Option<&str>,
) -> Result<Check> {
    let Some(shown) = shown else {
        return Ok(not_verified(format!("Your {purpose} address is not set yet.")));
    };
    let approved = session.approved_addresses(&swap.id, leg.name).await?;
    let subject = format!("Your {purpose} address {shown}");
    Ok(if session.is_listed(leg, shown) {
        verified(format!("{subject} is listed in config.toml."))
    } else if approved.iter().any(|known| hash::is_same(known, shown)) {
        verified(format!("{subject} was set through Hawser."))
    } else if approved.is_empty() {
        not_verified(format!("{subject} was not set through Hawser."))
    } else {
        failed(format!("{subject} is not the one that was set through Hawser."))
    })
}

async fn secret(session: &WriteSession, swap: &Swap, hashlock: &str) -> Result<Check> {
    let own = session.own_hashlock(hashlock).await?;
    Ok(match own {
        Some(own) if own.deal.as_ref().is_some_and(|deal| *deal != swap.deal) => {
            failed("The hashlock is that of another deal of yours.")
        }
        Some(own) if own.is_released => {
            verified("The hashlock is yours. Its secret has been let out for a claim.")
        }
        Some(own) if own.holds_private_secret() => {
            verified("The hashlock is yours. Hawser holds its secret, and has not let it out.")
        }
        _ => {
            not_verified("Hawser does not hold the hashlock's secret. Without it you cannot claim.")
        }
    })
}

/// Whether the user's funding was compared with Hawser's own, which `build_fund` does.
fn funding(session: &WriteSession, swap: &Swap) -> Check {
    let leg = &swap.mine;
    match session.pins(leg) {
        _ if !swap.takes_addresses => {
            not_verified("The GraphQL API builds no transactions, so Hawser checks none.")
        }
        None => not_verified("Hawser cannot decode the transactions of your leg's chain."),
        Some(Pins::Evm(pins)) if pins.token(&leg.funds.token).is_none() => not_verified(format!(
            "{} is not pinned, so its contract and decimals are the venue's word.",
            leg.funds.token
        )),
        Some(_) if swap.local.is_remembered => verified(
            "The funding that Hawser gave out was rebuilt from the deal and pinned addresses.",
        ),
        Some(_) if leg.lock == LockState::Unfunded => {
            not_verified("Your funding is not built yet. Hawser checks it then.")
        }
        Some(_) => not_verified("Your funding was not built by Hawser."),
    }
}

/// What the chain's reader shows of `leg`.
fn escrow(session: &WriteSession, swap: &Swap, leg: &Leg) -> Check {
    let is_own = leg.name == swap.mine.name;
    let name = if is_own { "your escrow" } else { "the other side's escrow" };
    match &leg.on_chain {
        OnChain::NotRead if session.venue() == VenueKind::Paper => {
            not_verified(format!("The state of {name} is the paper market's word."))
        }
        OnChain::NotRead => not_verified(format!(
            "The state of {name} is the venue's word: no chain reader shows it."
        )),
        OnChain::Unreadable(error) => {
            not_verified(format!("The reader of {name} has failed. {error}"))
        }
        OnChain::Read { problem: None, .. } => {
            verified(format!("The chain shows {name} holding the whole amount."))
        }
        OnChain::Read { lock: LockState::Claimed, .. } => {
            verified(format!("The chain shows {name} as claimed."))
        }
        OnChain::Read { lock: LockState::Refunded, .. } => {
            verified(format!("The chain shows {name} as refunded."))
        }
        OnChain::Read { lock, problem: Some(problem) } => {
            let text = format!("The chain does not show {name} as agreed: {problem}.");
            // The user's own can be topped up.
            if *lock == LockState::Short && !is_own { failed(text) } else { not_verified(text) }
        }
    }
}
