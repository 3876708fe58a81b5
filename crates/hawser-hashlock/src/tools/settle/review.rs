//! Compares a swap with the deal that was approved, before it is funded.

use hawser_core::Output;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::Result;
use crate::api::rest;
use crate::model::deal::Terms;
use crate::model::fields::Fields;
use crate::model::hash;
use crate::model::safety::{funding_problems, unsafe_to_fund};
use crate::model::swap::Swap;
use crate::model::text::sanitize;
use crate::session::WriteSession;

/// Refuses a swap that is unsafe or differs from the approved deal, and asks a person about
/// whatever in it nobody has approved. It clears `swap.request` if another swap has used that
/// request's approval.
pub(super) async fn review(session: &WriteSession, swap: &mut Swap, now: Timestamp) -> Result<()> {
    swap.request = own_request(session, swap).await?;
    let mut review = Review { problems: funding_problems(swap, now), unapproved: Vec::new() };
    review.check_terms(session, swap).await?;
    if swap.takes_addresses {
        review.check_hashlock(session, swap).await?;
        review.check_addresses(session, swap).await?;
    }
    if !review.problems.is_empty() {
        return Err(unsafe_to_fund(&review.problems));
    }
    if !review.unapproved.is_empty() && session.is_real(&swap.terms()) {
        approve(session, swap, review.unapproved).await?;
        // A person may take minutes to answer.
        let problems = funding_problems(swap, session.now().await?);
        if !problems.is_empty() {
            return Err(unsafe_to_fund(&problems));
        }
    }
    Ok(())
}

/// The request whose approval and share of the limits this swap may use. The first swap that is
/// prepared on a request takes them, and any other is a deal of its own.
async fn own_request(session: &WriteSession, swap: &Swap) -> Result<Option<String>> {
    let Some(request) = &swap.request else { return Ok(None) };
    let id = json!(swap.id);
    let first =
        session.change_note(format!("swap-of:{request}"), |known| known.unwrap_or(id)).await?;
    Ok((first == swap.id).then(|| request.clone()))
}

struct Review {
    /// What contradicts the approved deal, or safety.
    problems: Vec<String>,
    /// What nobody has approved here, as when the deal was made in a browser.
    unapproved: Vec<String>,
}

impl Review {
    async fn check_terms(&mut self, session: &WriteSession, swap: &Swap) -> Result<()> {
        let key = format!("approved:{}", swap.request.as_ref().unwrap_or(&swap.id));
        let approved = session.note::<Vec<Terms>>(&key).await?.unwrap_or_default();
        let terms = swap.terms();
        match approved.last() {
            _ if approved.iter().any(|known| known.is_same_as(&terms)) => {}
            None => self.unapproved.push("Its terms were not agreed through Hawser.".to_owned()),
            Some(last) => self.problems.push(format!(
                "it gives {} for {}, but the approved deal gives {} for {}",
                terms.give, terms.get, last.give, last.get
            )),
        }
        Ok(())
    }

    /// Checks that an initiator's hashlock is the user's own, since whoever knows the secret can
    /// take the initiator's leg.
    async fn check_hashlock(&mut self, session: &WriteSession, swap: &Swap) -> Result<()> {
        let Some(hashlock) = swap.hashlock.as_ref().filter(|_| swap.initiates()) else {
            return Ok(());
        };
        let sent = session.note::<String>(&format!("hashlock:{}", swap.deal)).await?;
        match session.own_hashlock(hashlock).await?.and_then(|own| own.deal) {
            Some(deal) if deal == swap.deal => {}
            // The user brought it, through a server on another host.
            None if session.journal_spans_hosts()
                && sent.as_ref().is_some_and(|sent| hash::is_same(sent, hashlock)) =>
            {
                session.mark_own(hashlock).await?;
            }
            None if sent.is_none() => {
                session.mark_own(hashlock).await?;
                self.unapproved.push(format!(
                    "Its hashlock {hashlock} was not sent by Hawser: fund only if you hold its \
                     secret."
                ));
            }
            _ => self
                .problems
                .push("its hashlock is not the one that was sent for this deal".to_owned()),
        }
        Ok(())
    }

    async fn check_addresses(&mut self, session: &WriteSession, swap: &Swap) -> Result<()> {
        let Swap { mine, theirs, .. } = swap;
        for (purpose, leg, address) in [
            ("payout", theirs, &theirs.payout_address),
            ("claim", theirs, &theirs.claim_address),
            ("refund", mine, &mine.refund_address),
        ] {
            let Some(address) = address else { continue };
            let approved = session
                .note::<Vec<String>>(&format!("addresses:{}:{}", swap.id, leg.name))
                .await?
                .unwrap_or_default();
            if approved.iter().any(|known| hash::is_same(known, address)) {
                continue;
            }
            if !approved.is_empty() && purpose != "claim" {
                self.problems.push(format!(
                    "its {purpose} address {address} is not the one that was approved"
                ));
            } else if !is_login(session, address).await? {
                self.unapproved.push(format!("Its {purpose} address is {address}."));
            }
        }
        Ok(())
    }
}

/// Whether `address` is one of the account's login wallets.
async fn is_login(session: &WriteSession, address: &str) -> Result<bool> {
    let me = rest::get(session, "/me", Value::Null).await?;
    let mut wallets = me["wallets"].as_object().into_iter().flat_map(|wallets| wallets.values());
    Ok(wallets.any(|wallet| {
        wallet.optional_text("login").is_some_and(|login| hash::is_same(login, address))
    }))
}

/// Asks a person to approve the swap, unless these exact facts were approved before.
async fn approve(session: &WriteSession, swap: &Swap, unapproved: Vec<String>) -> Result<()> {
    let key = format!("reviewed:{}", swap.id);
    let facts = json!([swap.terms(), unapproved]);
    if session.note::<Value>(&key).await?.as_ref() == Some(&facts) {
        return Ok(());
    }
    let action = format!("Fund swap {}. {}", sanitize(&swap.id), unapproved.join(" "));
    let deal = session.deal(
        &action,
        &swap.terms(),
        Some(swap.request.as_ref().unwrap_or(&swap.id)),
        facts.clone(),
    );
    let approved =
        session.guard.write(&session.call, session.scope().await?, |attempt| async move {
            // Nothing is sent here, so an earlier try left nothing behind.
            attempt.never_arrived();
            session.commit(&attempt, deal, Value::Null).await?;
            session.set_note(key, facts).await?;
            Ok(Output::Markdown("Approved for funding.".to_owned()))
        });
    approved.await.map(drop)
}
