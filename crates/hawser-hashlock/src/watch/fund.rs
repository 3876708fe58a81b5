//! The watcher's funding of the user's leg.
//!
//! A swap has at most one signed funding. It is in the journal before it leaves, and from then on
//! only those same bytes are sent, which a chain takes once. A watcher that is killed before that
//! has paid nothing, since a signer does not send.

use hawser_core::ToolError;

use super::steps::{Steps, family_of};

use crate::escrow::pins::Pins;
use crate::model::funding::Funding;
use crate::model::safety::{funding_problems, unsafe_to_fund};
use crate::model::swap::{LockState, Step, Swap};
use crate::model::text::sanitize;
use crate::session::SignedFunding;
use crate::{Result, venue};

impl Steps<'_> {
    pub(super) async fn fund(&self) -> Result<Option<String>> {
        let swap = self.swap;
        if swap.mine.lock == LockState::Short {
            return Err(ToolError::invalid_state(
                "Your lock is short, and the watcher sends no second payment. Top it up yourself.",
            ));
        }
        self.check_unattended()?;
        if self.session.start_unattended_funding(swap).await?.is_none() {
            let built = self.tools.build(Step::Fund, swap).await?;
            let transactions = self.sign(Step::Fund, &built).await?;
            self.session.store_signed_funding(&swap.id, transactions).await?;
        }
        self.send_funding().await
    }

    /// Refuses a funding whose return would rest on the venue's word.
    fn check_unattended(&self) -> Result<()> {
        let Swap { mine, theirs, .. } = self.swap;
        if !self.swap.initiates() {
            // The user's own chain shows the secret, if the venue holds it back.
            self.require_reading(theirs, "funds second")?;
            self.require_reading(mine, "funds second")?;
        }
        match self.session.pins(theirs) {
            Some(Pins::Evm(pins))
                if pins.token(&theirs.funds.token).is_none() && !self.is_paper() =>
            {
                Err(ToolError::invalid_state(format!(
                    "The contract of {}, which you would get, is only the venue's word. Pin it \
                     under [hashlock.chains], or take this step yourself.",
                    theirs.funds.token
                )))
            }
            _ => Ok(()),
        }
    }

    /// Sends a funding whose sending was cut off. It was noted as on its way, so the swap waits.
    pub(super) async fn resume_funding(&self) -> Result<Option<String>> {
        let swap = self.swap;
        let may_be_unsent = swap.mine.lock == LockState::Unconfirmed
            && !swap.local.is_offline
            && !shows_a_funding(swap)
            && swap.can_be_funded(self.session.now().await?);
        if !may_be_unsent {
            return Ok(None);
        }
        match self.session.signed_funding(&swap.id).await? {
            Some(SignedFunding { is_tried: true, is_sent: false, .. }) => self.send_funding().await,
            _ => Ok(None),
        }
    }

    /// Sends the stored funding, if it is still safe. Hours may have passed since it was signed.
    async fn send_funding(&self) -> Result<Option<String>> {
        let mut swap = venue::swap(self.session, &self.swap.id).await?;
        let Some(stored) = self.session.signed_funding(&swap.id).await? else {
            return Err(ToolError::invalid_state("The funding has been taken over by hand."));
        };
        if shows_a_funding(&swap) {
            // If it is this one there is no need to send, and if it is another there must be none.
            return match swap.mine.lock {
                LockState::Unfunded => Err(ToolError::invalid_state(
                    "A funding was seen on its way and has not arrived. The watcher sends no other, \
                     so look in your wallet.",
                )),
                _ => Ok(None),
            };
        }
        let is_noted_here = swap.earlier_funding.as_ref().is_some_and(Funding::was_sent);
        if stored.is_tried && is_noted_here && swap.mine.lock == LockState::Unconfirmed {
            swap.mine.lock = LockState::Unfunded;
        }
        if !swap.initiates() {
            self.require_reading(&swap.theirs, "funds second")?;
        }
        let problems = funding_problems(&swap, self.session.now().await?);
        if !problems.is_empty() {
            return Err(unsafe_to_fund(&problems));
        }
        self.session.mark_funding_tried(&swap.id).await?;
        let mut last = Ok(String::new());
        for transaction in &stored.transactions {
            // A token's approval that an earlier try got through may be refused now.
            if !stored.is_tried {
                last?;
            }
            last = self.tools.broadcast(family_of(&swap.mine), transaction).await;
        }
        let id = last?;
        self.session.mark_funding_sent(&swap.id).await?;
        // The venue finds it on chain anyway. On paper a report would be a step of its own.
        if !self.is_paper()
            && let Err(error) = self.tools.report_funding(&swap, &id).await
        {
            tracing::warn!(%error, "a funding was sent, and the venue was not told");
        }
        Ok(Some(format!("Sent the funding, as transaction {}.", sanitize(&id))))
    }
}

/// Whether the venue or the chain has seen any funding of the user's leg.
fn shows_a_funding(swap: &Swap) -> bool {
    let leg = &swap.mine;
    leg.on_chain.shows_funds()
        || leg.fund_tx.is_some()
        || leg.sent_at.is_some()
        || !leg.outputs.is_empty()
}
