//! The last look before funds are locked.

use hawser_core::Output;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Build, material, to_sign};
use crate::chain::{Chain, lock_hours};
use crate::deal::Terms;
use crate::desk::Desk;
use crate::fields::Fields;
use crate::recall::Funding;
use crate::safety::{GRAPHQL_GAP, before, check_material, funding_problems, unsafe_to_fund};
use crate::swap::{Leg, Swap, prefixed};
use crate::tools::htlc::{self, Step};
use crate::{Result, hash, rest};

pub(super) async fn build_fund(desk: Desk, build: Build) -> Result<Value> {
    let mut swap = desk.swap(&build.id).await?;
    build.check(&desk, &swap.mine)?;
    if let Some(transaction) = &build.tx_hash {
        return htlc::report(&desk, &swap, Step::Fund, transaction, json!({})).await;
    }
    let now = desk.now().await?;
    if desk.is_graphql() {
        propose_timelocks(&mut swap, now);
    }
    swap.request = own_request(&desk, &swap).await?;
    let mut review = Review { problems: funding_problems(&swap, now), unseen: Vec::new() };
    review.terms(&desk, &swap).await?;
    if swap.takes_addresses {
        review.hashlock(&desk, &swap).await?;
        review.addresses(&desk, &swap).await?;
    }
    if !review.problems.is_empty() {
        return Err(unsafe_to_fund(&review.problems));
    }
    if !review.unseen.is_empty() && desk.is_real(&swap.terms()) {
        approve(&desk, &swap, review.unseen).await?;
        // A person may take minutes to answer.
        let problems = funding_problems(&swap, desk.now().await?);
        if !problems.is_empty() {
            return Err(unsafe_to_fund(&problems));
        }
    }
    let warning = json!({"warning": swap.earlier_funding.as_ref().map(Funding::warning)});
    let prepared = prepare(&desk, &swap).await?;
    desk.note_funding(&swap, None).await?;
    Ok(prepared.with(warning.present()))
}

async fn prepare(desk: &Desk, swap: &Swap) -> Result<Value> {
    if desk.is_graphql() {
        let hashlock = match &swap.hashlock {
            Some(hashlock) if !swap.initiates() => hashlock.clone(),
            _ => desk.hashlock_for(&swap.deal, None).await?,
        };
        return Ok(json!({
            "sign": "manual", "swapId": swap.id, "moves": swap.mine.part.to_string(), "role": swap.role(),
            "hashlock": prefixed(&hashlock), "timelock": swap.mine.timelock.map(Timestamp::as_second),
            "next": "This API builds no transaction. Have the user's wallet lock the amount under this hashlock and timelock, then record it with create_htlc.",
        }));
    }
    let material = material(desk, &swap.id, swap.mine.name, "fund", json!({})).await?;
    check_material(swap, &material)?;
    let facts = json!({"fee": swap.fee.as_ref().map(ToString::to_string), "refundableFrom": swap.mine.timelock});
    Ok(to_sign(material, swap, &swap.mine, "build_fund").with(facts.present()))
}

/// The request whose approval and share of the limits this swap may use. The first swap that is
/// prepared on a request takes them, and any other is a deal of its own.
async fn own_request(desk: &Desk, swap: &Swap) -> Result<Option<String>> {
    let Some(request) = &swap.request else { return Ok(None) };
    let id = json!(swap.id);
    let first = desk.change_note(format!("swap-of:{request}"), |known| known.unwrap_or(id)).await?;
    Ok((first == swap.id).then(|| request.clone()))
}

/// On GraphQL each side picks its own timelock as it funds.
fn propose_timelocks(swap: &mut Swap, now: Timestamp) {
    let hours = |leg: &Leg| {
        leg.part
            .known_chain()
            .or(Chain::home_of(&leg.part.token))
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
        let roomy = before(long, SignedDuration::from_hours(2)).max(later(2));
        swap.mine
            .timelock
            .get_or_insert(roomy.min(before(long, GRAPHQL_GAP)).min(later(hours(&swap.mine))));
    }
}

struct Review {
    /// What contradicts the approved deal, or safety.
    problems: Vec<String>,
    /// What nobody has approved here, as when the deal was made in a browser.
    unseen: Vec<String>,
}

impl Review {
    async fn terms(&mut self, desk: &Desk, swap: &Swap) -> Result<()> {
        let key = format!("approved:{}", swap.request.as_ref().unwrap_or(&swap.id));
        let (approved, terms) =
            (desk.note::<Vec<Terms>>(&key).await?.unwrap_or_default(), swap.terms());
        match approved.last() {
            _ if approved.iter().any(|known| known.is_same_as(&terms)) => {}
            None => self.unseen.push("Its terms were not agreed through Hawser.".to_owned()),
            Some(last) => self.problems.push(format!(
                "it gives {} for {}, but the approved deal gives {} for {}",
                terms.give, terms.get, last.give, last.get
            )),
        }
        Ok(())
    }

    /// Whoever knows the secret can take the initiator's leg, so it must be the user's own.
    async fn hashlock(&mut self, desk: &Desk, swap: &Swap) -> Result<()> {
        let Some(hashlock) = swap.hashlock.as_ref().filter(|_| swap.initiates()) else {
            return Ok(());
        };
        let sent = desk.note::<String>(&format!("hashlock:{}", swap.deal)).await?;
        match desk.kept(hashlock).await?.and_then(|kept| kept.deal) {
            Some(deal) if deal == swap.deal => {}
            // The user brought it, through a server on another host.
            None if desk.guard.journal().spans_hosts()
                && sent.as_ref().is_some_and(|sent| crate::hash::same(sent, hashlock)) =>
            {
                desk.mark_own(hashlock, false).await?;
            }
            None if sent.is_none() => {
                desk.mark_own(hashlock, false).await?;
                self.unseen.push(format!("Its hashlock {hashlock} was not sent by Hawser: fund only if you hold its secret."));
            }
            _ => self
                .problems
                .push("its hashlock is not the one that was sent for this deal".to_owned()),
        }
        Ok(())
    }

    async fn addresses(&mut self, desk: &Desk, swap: &Swap) -> Result<()> {
        let (mine, theirs) = (&swap.mine, &swap.theirs);
        for (purpose, leg, address) in [
            ("payout", theirs, &theirs.payout_address),
            ("claim", theirs, &theirs.claim_address),
            ("refund", mine, &mine.refund_address),
        ] {
            let Some(address) = address else { continue };
            let approved = desk
                .note::<Vec<String>>(&format!("addresses:{}:{}", swap.id, leg.name))
                .await?
                .unwrap_or_default();
            if approved.iter().any(|known| hash::same(known, address)) {
                continue;
            }
            if !approved.is_empty() && purpose != "claim" {
                self.problems.push(format!(
                    "its {purpose} address {address} is not the one that was approved"
                ));
            } else if !is_login(desk, address).await? {
                self.unseen.push(format!("Its {purpose} address is {address}."));
            }
        }
        Ok(())
    }
}

async fn is_login(desk: &Desk, address: &str) -> Result<bool> {
    let me = rest::get(desk, "/me", Value::Null).await?;
    let mut wallets = me["wallets"].as_object().into_iter().flat_map(|wallets| wallets.values());
    Ok(wallets.any(|wallet| wallet.maybe("login").is_some_and(|login| hash::same(login, address))))
}

/// Puts the swap to a person, once for these very facts.
async fn approve(desk: &Desk, swap: &Swap, unseen: Vec<String>) -> Result<()> {
    let (key, facts) = (format!("reviewed:{}", swap.id), json!([swap.terms(), unseen]));
    if desk.note::<Value>(&key).await?.as_ref() == Some(&facts) {
        return Ok(());
    }
    let action = format!("Fund swap {}. {}", crate::fields::plain(&swap.id), unseen.join(" "));
    let deal = desk.deal(
        &action,
        &swap.terms(),
        Some(swap.request.as_ref().unwrap_or(&swap.id)),
        facts.clone(),
    );
    let approved = desk.guard.write(&desk.call, desk.scope().await?, |attempt| async move {
        // Nothing is sent here, so an earlier try left nothing behind.
        attempt.never_arrived();
        desk.commit(&attempt, deal, Value::Null).await?;
        desk.set_note(key, facts).await?;
        Ok(Output::Markdown("Approved for funding.".to_owned()))
    });
    approved.await.map(drop)
}
