//! Compares a swap with what was approved, and asks a person about the rest, before it is funded.

use hawser_core::Output;
use serde_json::{Value, json};

use crate::Result;
use crate::model::hash;
use crate::model::swap::{Leg, Swap};
use crate::model::text::sanitize;
use crate::session::WriteSession;

/// What stands in the way of funding a swap.
pub(crate) struct Review {
    /// What contradicts the approved deal, or safety.
    pub(crate) problems: Vec<String>,
    /// What nobody has approved here, as when the deal was made in a browser.
    pub(crate) unapproved: Vec<String>,
}

impl Review {
    pub(crate) async fn check_terms(&mut self, session: &WriteSession, swap: &Swap) -> Result<()> {
        let request = swap.request.as_ref().unwrap_or(&swap.id);
        let approved = session.approved_terms(request).await?;
        let terms = swap.terms();
        match approved.last() {
            None => self.unapproved.push("Its terms were not agreed through Hawser.".to_owned()),
            Some(last) if !approved.iter().any(|known| known.is_same_as(&terms)) => {
                self.problems.push(format!(
                    "it gives {} for {}, but the approved deal gives {} for {}",
                    terms.give, terms.get, last.give, last.get
                ));
            }
            Some(_) if session.was_released(request).await? => self.unapproved.push(
                "Its request had closed, so the deal no longer counted against your limits."
                    .to_owned(),
            ),
            Some(_) => {
                session.guard.mark_taken(&session.scope().await?, vec![request.clone()]).await?;
            }
        }
        Ok(())
    }

    /// Checks each address of the user's. That the venue calls one the account's own login wallet
    /// counts for nothing, since that is only its word.
    pub(crate) async fn check_addresses(
        &mut self,
        session: &WriteSession,
        swap: &Swap,
    ) -> Result<()> {
        let Swap { mine, theirs, .. } = swap;
        for (purpose, leg, address) in [
            ("payout", theirs, &theirs.payout_address),
            ("claim", theirs, &theirs.claim_address),
            ("refund", mine, &mine.refund_address),
        ] {
            let Some(address) = address.as_ref().filter(|it| !session.is_listed(leg, it)) else {
                continue;
            };
            let approved = session.approved_addresses(&swap.id, leg.name).await?;
            if approved.iter().any(|known| hash::is_same(known, address)) {
                continue;
            }
            if !approved.is_empty() && purpose != "claim" {
                self.problems.push(format!(
                    "its {purpose} address {address} is not the one that was approved"
                ));
            } else {
                self.unapproved.push(format!("Its {purpose} address is {address}."));
            }
        }
        Ok(())
    }
}

impl WriteSession {
    /// Whether the configuration lists `address` as the user's on the chain of `leg`.
    pub(crate) fn is_listed(&self, leg: &Leg, address: &str) -> bool {
        self.settings().policy.addresses.contains(leg.funds.known_chain(), address)
    }

    /// Asks a person to approve the swap, unless these exact facts were approved before.
    pub(crate) async fn approve_funding(&self, swap: &Swap, unapproved: Vec<String>) -> Result<()> {
        let key = format!("reviewed:{}", swap.id);
        let terms = swap.terms();
        let facts = json!([terms, unapproved]);
        if self.note::<Value>(&key).await?.as_ref() == Some(&facts) {
            return Ok(());
        }
        let action = format!("Fund swap {}. {}", sanitize(&swap.id), unapproved.join(" "));
        let request = swap.request.as_ref().unwrap_or(&swap.id);
        let lines = Vec::from_iter(terms.describe_rates());
        let deal = self.deal_with_facts(&action, &terms, Some(request), facts.clone(), lines);
        let approved = self.guard.write(&self.call, self.scope().await?, |attempt| async move {
            // Nothing is sent here, so an earlier try left nothing behind.
            attempt.never_arrived();
            self.commit(&attempt, deal, Value::Null).await?;
            self.set_note(key, facts).await?;
            Ok(Output::Markdown("Approved for funding.".to_owned()))
        });
        approved.await.map(drop)
    }
}
