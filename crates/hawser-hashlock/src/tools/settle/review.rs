//! Compares a swap with the deal that was approved, before it is funded.

use jiff::Timestamp;

use crate::Result;
use crate::approval::Review;
use crate::model::hash;
use crate::model::safety::{funding_problems, unsafe_to_fund};
use crate::model::swap::Swap;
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
        review.check_other_lock(session, swap).await?;
    }
    if !review.problems.is_empty() {
        return Err(unsafe_to_fund(&review.problems));
    }
    if !review.unapproved.is_empty() && session.is_real(&swap.terms()) {
        session.approve_funding(swap, review.unapproved).await?;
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
    let first = session.note_first(format!("swap-of:{request}"), swap.id.clone()).await?;
    Ok((first == swap.id).then(|| request.clone()))
}

impl Review {
    /// Checks that the initiator's lock has not paid for another swap already. A Bitcoin escrow's
    /// address does not depend on the swap, so one payment would show as the funding of both.
    async fn check_other_lock(&mut self, session: &WriteSession, swap: &Swap) -> Result<()> {
        let is_funding_second = !swap.initiates() && self.problems.is_empty();
        let lock = swap.hashlock.as_ref().zip(swap.theirs.timelock);
        let Some((hashlock, end)) = lock.filter(|_| is_funding_second) else { return Ok(()) };
        let key = format!("swap-of-lock:{hashlock}:{}", end.as_second());
        let first = session.note_first(key, swap.id.clone()).await?;
        if first != swap.id {
            self.problems.push(format!(
                "the other side's lock has the hashlock and timelock of swap {first}, so one \
                 escrow could count for both"
            ));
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
            None if sent.is_some_and(|sent| hash::is_same(&sent, hashlock)) => {
                let folder = session.folder().join("secrets");
                self.problems.push(format!(
                    "the file with its secret is missing from {}, and without it you could not claim",
                    folder.display()
                ));
            }
            _ => self
                .problems
                .push("its hashlock is not the one that was sent for this deal".to_owned()),
        }
        Ok(())
    }
}
